"""Files of texts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from nlpcore.core import files, modelfile
from nlpcore.core.checks import check_choice
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.text import records
from nlpcore.text._arrow import Column
from nlpcore.text._strings import Strings, pack
from nlpcore.text.lines import decode_lines

FORMATS = ("lines", "jsonl", "csv", "tsv", "parquet")
_FORMAT_OF_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
}

KENLM_MAGIC = b"mmap lm http://kheafield.com/code"
_ARPA_HEADER = re.compile(rb"\\data\\\s*\n\s*ngram\s+\d+\s*=")

# With its tokens and their ids, a chunk of this size stays in a 1 MiB cache.
CHUNK_BYTES = 256 << 10


@dataclass(frozen=True)
class TextFile:
    """The texts of a file, which is read anew, a chunk at a time, on each iteration."""

    path: PathLike
    field: str
    encoding: str
    format: str

    def __iter__(self) -> Iterator[str]:
        return _each(self.chunks(CHUNK_BYTES))

    def chunks(self, chunk_bytes: int) -> Iterator[Strings]:
        if self.format == "parquet":
            return self._parquet_chunks(chunk_bytes)
        name = files.display_name(self.path)
        lines = decode_lines(self._blocks(chunk_bytes), name, self.encoding)
        if self.format == "lines":
            return lines
        if self.format == "jsonl":
            texts = records.jsonl_field(_each(lines), name, self.field)
        else:
            texts = records.table_field(_each(lines), name, self.field, self.format == "tsv")
        return pack(texts, chunk_bytes)

    def _blocks(self, size: int) -> Iterator[bytes]:
        blocks = files.read_blocks(self.path, size)
        if first := next(blocks, b""):
            self._check_is_text(first[:4096])
            yield first
            yield from blocks

    def _check_is_text(self, start: bytes) -> None:
        name = files.display_name(self.path)
        if start.startswith((modelfile.MAGIC, KENLM_MAGIC)) or _ARPA_HEADER.search(start):
            raise InputError(f"{name} is a model, where text was expected")
        # UTF-16 without a byte-order mark is often valid UTF-8, with a NUL after every letter.
        if self.encoding == "utf-8" and start.count(0) > max(len(start) // 4, 1):
            raise InputError(
                f"{name}, line 1: not utf-8 text. If it is UTF-16, say so with encoding= or "
                "--encoding (utf-16, or utf-16-le if it has no byte-order mark)"
            )

    def _parquet_chunks(self, chunk_bytes: int) -> Iterator[Strings]:
        for array in records.parquet_field(self.path, self.field):
            column = Column(array)
            if not column.holds_strings:
                raise InputError(f"{self.path}: {self.field!r} holds {array.type}, not strings")
            yield from column.chunks(chunk_bytes)


def read_texts(
    path: PathLike, field: str = "text", encoding: str = "utf-8", format: str | None = None
) -> TextFile:
    """The texts of a file, as an iterable that can be read many times.

    Args:
        path: The file, which may be compressed (gzip, bzip2, xz, zstd). ``-`` is standard input.
        field: The field or column that holds the text, in formats that have several.
        encoding: The file's encoding.
        format: ``"lines"``, ``"jsonl"``, ``"csv"``, ``"tsv"`` or ``"parquet"``. By default the
            suffix decides, and a file with any other suffix has one text a line.
    """
    if format is None:
        format = _FORMAT_OF_SUFFIX.get(files.format_suffix(path), "lines")
        if format == "lines" and field != "text":
            raise ValueError(
                f"{files.display_name(path)} would be read as plain lines, which have no field "
                f"{field!r}: name its format with format= or --format"
            )
    return TextFile(path, field, encoding, check_choice("format", format, FORMATS))


def _each(chunks: Iterator[Strings]) -> Iterator[str]:
    return chain.from_iterable(chunk.tolist() for chunk in chunks)
