"""Formats that are lines of text. A record is written back as the bytes that were read."""

import codecs
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from typing import BinaryIO

import numpy as np

from nlpcore.core.arrays import Mask
from nlpcore.text._strings import Strings
from nlpcore.text.lines import LineFile
from nlpcore.text.records.base import Added, Batch, Records, Writer


class TextualRecords(Records):
    def __init__(self, file: LineFile, field: str, added: Mapping[str, type] | None) -> None:
        super().__init__(file.name, field, added)
        self.file = file

    @abstractmethod
    def _extended(self, record: bytes, values: Iterable[str | float]) -> bytes:
        """`record`, which lacks its line ending, with a value for each added field."""

    def _heading(self) -> bytes:
        """What goes above the records. It is known once the first batch has been read."""
        return b""

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[Writer]:
        encoder = codecs.getincrementalencoder(self.file.encoding)()
        is_started = False

        def put(data: bytes) -> None:
            nonlocal is_started
            if not is_started:
                data, is_started = self.file.mark + self._heading() + data, True
            stream.write(data if self.file.encoding == "utf-8" else encoder.encode(data.decode()))

        def write(batch: Batch, added: Added, kept: Mask) -> None:
            records = batch.records
            lines = records.to_lines() if isinstance(records, Strings) else records
            columns = [np.asarray(column).tolist() for column in added.values()]
            pieces = []
            for line, *values in compress(zip(lines, *columns, strict=True), kept.tolist()):
                record, ending = split_ending(line)
                pieces += [self._extended(record, values), ending]
            put(b"".join(pieces))

        yield write
        put(b"")


class Lines(TextualRecords):
    """Each line is a text. Added fields follow it, after tabs."""

    def batches(self, chunk_bytes: int) -> Iterator[Batch]:
        return (Batch([lines], lines) for lines in self.file.chunks(chunk_bytes))

    def _extended(self, record: bytes, values: Iterable[str | float]) -> bytes:
        return b"\t".join([record, *(str(value).encode() for value in values)])


def split_ending(line: bytes) -> tuple[bytes, bytes]:
    """The last line of a file may have none, and gets one."""
    return (line[:-2], b"\r\n") if line.endswith(b"\r\n") else (line.removesuffix(b"\n"), b"\n")
