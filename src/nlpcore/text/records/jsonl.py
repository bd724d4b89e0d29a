"""One JSON object a line."""

import json
import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import orjson

from nlpcore.core.errors import InputError
from nlpcore.text._strings import Strings
from nlpcore.text.records.base import BadRecord, Batch
from nlpcore.text.records.textual import TextualRecords


class JsonLines(TextualRecords):
    def batches(self, chunk_bytes: int) -> Iterator[Batch]:
        number = 0
        # The parser checks each line's UTF-8, so one bad line spoils no other.
        for chunk in self.file.chunks(chunk_bytes, validates=lambda: False):
            texts, records, bad = [], [], []
            for line in chunk.to_lines():
                number += 1
                if line.isspace():
                    continue
                try:
                    record = self._parse(line, number)
                    texts.append(self._text_of(record, number))
                except InputError as error:
                    bad.append(BadRecord(error, line))
                    continue
                records.append(line)
                if not self.added.keys().isdisjoint(record):
                    self._check_new(f"{self.name}, line {number},", record)
            yield Batch([Strings(texts)], records, bad)

    def _parse(self, line: bytes, number: int) -> Any:
        try:
            return orjson.loads(line)
        except orjson.JSONDecodeError:
            pass
        try:  # Python's own writer emits NaN, Infinity and lone surrogates, which orjson refuses
            record = json.loads(line.decode())
        except UnicodeDecodeError:
            raise self.file.undecodable(number) from None
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", error)
            raise self._error(
                number, f"not JSON ({problem}). JSONL has one object a line"
            ) from None
        if isinstance(record, dict) and isinstance(text := record.get(self.field), str):
            try:
                text.encode()
            except UnicodeEncodeError:
                raise self._error(number, f"{self.field!r} has a lone surrogate") from None
        return record

    def _text_of(self, record: Any, number: int) -> str:
        if not isinstance(record, dict):
            raise self._error(number, "expected one JSON object a line")
        if isinstance(text := record.get(self.field), str):
            return text
        if self.field not in record:
            raise self._no_such_field(f"{self.name}, line {number}", record)
        if text is None and self.allows_null:
            return ""
        raise self._error(number, f"{self.field!r} is {json.dumps(text):.40}, not a string")

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number}: {problem}")

    def _extended(self, record: bytes, values: Iterable[str | float]) -> bytes:
        pieces = [record.rstrip()[:-1]]
        for key, value in zip(self._keys, values, strict=True):
            # JSON has no infinity. The largest number still sorts last.
            pieces += [key, b"1.7976931348623157e308" if value == math.inf else orjson.dumps(value)]
        return b"".join([*pieces, b"}"])

    @cached_property
    def _keys(self) -> list[bytes]:
        return [b", " + orjson.dumps(name) + b": " for name in self.added]
