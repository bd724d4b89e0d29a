"""Formats that are lines of text. A record is written back as the bytes that were read."""

import codecs
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import numpy as np

from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings
from nlpcore.formats import values
from nlpcore.formats.lines import LineFile
from nlpcore.formats.records._splicing import endings, spliced
from nlpcore.formats.records.base import BadRecord, Batch, Changes, Needs, Parser, Records, Writer


class TextualRecords(Records):
    """Records are rendered as UTF-8, and written in the file's own encoding."""

    def __init__(self, file: LineFile, needs: Needs) -> None:
        super().__init__(file.name, needs)
        self.file = file

    @contextmanager
    def writer(self, stream: BinaryIO, types: Mapping[str, type]) -> Iterator[Writer]:
        encoder = codecs.getincrementalencoder(self.file.encoding)()

        def write(data: bytes) -> None:
            stream.write(data if self.file.encoding == "utf-8" else encoder.encode(data.decode()))

        write(self.file.mark + self._heading(types))
        yield write

    def _heading(self, types: Mapping[str, type]) -> bytes:
        """What goes above the records. It is known once the first batch has been read."""
        return b""

    def _numbered(self, chunk_bytes: int) -> Iterator[tuple[Strings, int]]:
        """Chunks of lines, each with the number of its first.

        Their UTF-8 is left to be checked line by line, so that one bad line spoils no other.
        """
        first = 1
        for lines in self.file.chunks(chunk_bytes, validates=False):
            yield lines, first
            first += len(lines)


class Lines(TextualRecords):
    """Each line is a text. Added fields follow it, after tabs."""

    def parsers(self, chunk_bytes: int) -> Iterator[Parser]:
        for field in self.needs.others:
            raise InputError(f"{self.name} has plain lines, and so no field {field!r}")
        for lines, first in self._numbered(chunk_bytes):
            yield partial(self._batch, lines, first)

    def rendered(self, batch: Batch, changes: Changes) -> bytes:
        parts: list[Strings | bytes] = [batch.records]
        if changes.texts is not None:
            parts = [Strings(map(values.without_breaks, changes.texts.tolist()))]
        for name, kind in changes.types.items():
            parts += b"\t", values.spelt(changes.added[name], kind, "", values.on_one_line)
        return spliced([*parts, endings(batch.records)], changes.kept)[0]

    def _batch(self, lines: Strings, first: int) -> Batch:
        if not (wrong := lines.not_utf8()):
            return Batch([lines], lines)
        raw, good = lines.to_lines(), np.delete(np.arange(len(lines), dtype=np.int32), wrong)
        bad = [BadRecord(self.file.undecodable(first + index), raw[index]) for index in wrong]
        return Batch([lines.take(good)], lines.only(np.isin(range(len(lines)), good)), bad)
