"""Files of texts."""

import codecs
import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import call
from typing import Any, Self, TypeAlias

import numpy as np

from nlpcore.core import files, modelfile
from nlpcore.core.arrays import Int64s
from nlpcore.core.bad_records import Skipped, is_skipping, reject
from nlpcore.core.checks import check_choice
from nlpcore.core.errors import DamagedFileError, InputError
from nlpcore.core.files import PathLike, Place
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_ahead
from nlpcore.core.urls import Url
from nlpcore.formats.folders import FORMATS, format_of, names_many, text_files_in
from nlpcore.formats.lines import LineFile
from nlpcore.formats.records.base import BadRecord, Batch, Needs, Records
from nlpcore.formats.records.textual import Lines

KENLM_MAGIC = b"mmap lm http://kheafield.com/code"
_ARPA_HEADER = re.compile(rb"\\data\\\s*\n\s*ngram\s+\d+\s*=")
_STARTS = {
    "jsonl": re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"[^"\n]*"\s*:'),
    "wet": re.compile(rb"WARC/\d\.\d+\r?\n"),
}

# With its tokens and their ids, a chunk of this size stays in a 1 MiB cache.
CHUNK_BYTES = 256 << 10


@dataclass(frozen=True)
class Chunked:
    """Texts from a function that yields them in packed chunks of about a given size."""

    chunks: Callable[[int], Iterator[Strings]]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(chunk.tolist() for chunk in self.chunks(CHUNK_BYTES))


class FirstTexts:
    """Shows the first texts of a job to a check, which returns False while it needs to see more."""

    def __init__(self, check: Callable[[Strings], bool]) -> None:
        self._check, self._is_checked = check, False

    def checked(self, texts: Strings) -> Strings:
        self._is_checked = self._is_checked or self._check(texts)
        return texts


@dataclass(frozen=True)
class TextFile:
    """The texts of a file, which is read anew, a chunk at a time, on each iteration.

    `path` may be a folder or a pattern, and `more` has any further ones. Unless the format is
    named, `format` is that of `path`, and each of the `files` has its own.
    """

    path: PathLike
    field: str
    encoding: str
    format: str
    is_format_named: bool = True
    more: tuple[PathLike, ...] = ()
    bad_records: str | None = None
    _is_shard: bool = False
    _skipped: Skipped = dataclasses.field(default_factory=Skipped, compare=False, repr=False)

    @property
    def paths(self) -> tuple[PathLike, ...]:
        return self.path, *self.more

    @property
    def is_one_file(self) -> bool:
        return self._is_shard or not (self.more or names_many(self.path))

    @property
    def skips(self) -> bool:
        return is_skipping(self.bad_records)

    @property
    def skipped(self) -> int:
        """How many bad records have been skipped so far."""
        return len(self._skipped)

    def __iter__(self) -> Iterator[str]:
        return iter(Chunked(self.chunks))

    def chunks(self, chunk_bytes: int) -> Iterator[Strings]:
        for batch in self.batches(chunk_bytes):
            yield from filter(len, batch.texts)

    def batches(self, chunk_bytes: int, others: Sequence[str] = ()) -> Iterator[Batch]:
        """The good records of all the files, with the values of some other fields."""
        unseen, records = set(others), None
        for file in self.files():
            records = file.records(Needs(self.field, others))
            yield from self.checked(records, chunk_bytes)
            unseen &= records.unseen
        if unseen and records and records.sample_fields:
            raise records.no_such_field(records.name, records.sample_fields, min(unseen))
        if self.bad_records == "skip":
            self._skipped.report()

    def checked(
        self,
        records: Records,
        chunk_bytes: int,
        reject: Callable[[InputError], None] | None = None,
    ) -> Iterator[Batch]:
        """The batches of one file. Each bad record, and any damage, is raised or else counted.

        Args:
            reject: Takes the place of the method of that name.
        """
        reject = reject or self.reject
        first_bad, bad_count, good_count = None, 0, 0
        try:
            for batch in map_ahead(call, records.parsers(chunk_bytes)):
                for bad in batch.bad:
                    reject(bad.error)
                    first_bad = first_bad or bad.error
                yield batch._replace(file_name=records.name, before=good_count)
                bad_count, good_count = bad_count + len(batch.bad), good_count + batch.size
        except DamagedFileError as damage:
            reject(damage)
            yield Batch([], None, [BadRecord(damage, b"")])
        # One bad record alone may be a shard that was cut near its start.
        if first_bad and not good_count and (bad_count > 1 or not self._is_shard):
            raise InputError(
                f"{first_bad}. No record of this file is good, so none is skipped: "
                "check the field, the format and the encoding, or move the file away"
            )

    def reject(self, error: InputError) -> None:
        """Raise the error about one of the records, unless those are skipped and counted."""
        if self.bad_records is None:
            reject(error)
        elif not self.skips:
            raise error
        self._skipped.add(error)

    def files(self, *outputs: Place) -> list[Self]:
        """Each file on its own, in order, but for any that lie in the folders `outputs`."""
        if self.is_one_file:
            return [self._with_lines_checked()]
        found: list[PathLike] = []
        for path in self.paths:
            if names_many(place := files.place(path)):
                found += text_files_in(place, self.is_format_named, *outputs)
            elif isinstance(place, Url):
                found.append(place.pinned())
            elif files.is_standard_stream(path) or place.stat():
                found.append(path)
        return list(map(self._shard, found))

    def _shard(self, path: PathLike) -> Self:
        format = self.format if self.is_format_named else format_of(path)
        return replace(
            self, path=path, more=(), format=format, _is_shard=True
        )._with_lines_checked()

    def records(self, needs: Needs) -> Records:
        """A pass over one file."""
        if self.format == "parquet":
            from nlpcore.formats.records.parquet import Parquet

            return Parquet(self.path, needs)
        if self.format == "wet":
            from nlpcore.formats.records.wet import Wet

            return Wet(self.path, needs)
        if self.format == "jsonl":
            from nlpcore.formats.records.jsonl import JsonLines

            return JsonLines(self.line_file(), needs)
        if self.format == "lines":
            return Lines(self.line_file(), needs)
        from nlpcore.formats.records.tables import Csv, Tsv

        return (Tsv if self.format == "tsv" else Csv)(self.line_file(), needs)

    def line_file(self) -> LineFile:
        return LineFile(self.path, self.encoding, self._check_is_text, drops_marks=True)

    def with_values(self, field: str) -> Iterator[tuple[str, Any]]:
        """Each text with another field of its record. In CSV and TSV that is a str."""
        for batch in self.batches(CHUNK_BYTES, [field]):
            yield from zip(batch.text_list(), batch.fields.get(field, ()), strict=True)

    def copy(self, target: PathLike, rows: Int64s) -> None:
        """Write the records at some ascending indices, as they are, to a file or a folder."""
        from nlpcore.formats.rewriting import copy_rows

        copy_rows(self, target, np.asarray(rows, np.int64))

    def _with_lines_checked(self) -> Self:
        if self.format == "lines" and not self.is_format_named and self.field != "text":
            raise ValueError(
                f"{files.display_name(self.path)} would be read as plain lines, which have no "
                f"field {self.field!r}: name its format with format="
            )
        return self

    def _check_is_text(self, start: bytes) -> None:
        name = files.display_name(self.path)
        if start.startswith((modelfile.MAGIC, KENLM_MAGIC)) or _ARPA_HEADER.search(start):
            raise InputError(f"{name} is a model, where text was expected")
        if start[257:262] == b"ustar" and b"\0" in start[:100]:
            raise InputError(f"{name} is a tar archive: unpack it first")
        if start.startswith(b"PK\3\4"):
            raise InputError(f"{name} is a zip archive or a workbook: unpack it, or save it as CSV")
        if start.startswith(b"PAR1\x15"):
            raise InputError(f"{name} is Parquet: say so with format=")
        for format, pattern in _STARTS.items():
            if self.format == "lines" and not self.is_format_named and pattern.match(start):
                raise InputError(
                    f"{name} looks like {format.upper()}: say {format} or lines with format="
                )
        # UTF-16 without a byte-order mark is often valid UTF-8, with a NUL after every letter.
        is_utf8 = codecs.lookup(self.encoding).name.startswith("utf-8")
        if is_utf8 and start.count(0) > max(len(start) // 4, 1):
            raise InputError(
                f"{name}, line 1: not utf-8 text. If it is UTF-16, say so with encoding= "
                "(utf-16, or utf-16-le if it has no byte-order mark)"
            )


def read_texts(
    path: PathLike | Iterable[PathLike],
    field: str = "text",
    encoding: str = "utf-8",
    format: str | None = None,
    *,
    bad_records: str | None = None,
) -> TextFile:
    """The texts of some files, as an iterable that can be read many times.

    Args:
        path: A file, a folder, a pattern such as ``"crawl/**/*.zst"``, or several of those. Each
            may be a URL. Files may be compressed (gzip, bzip2, xz, zstd). ``-`` is standard input.
        field: The field or column that holds the text. ``"doc.body"`` is a nested one.
        encoding: The encoding of the files.
        format: ``"lines"``, ``"jsonl"``, ``"csv"``, ``"tsv"``, ``"parquet"`` or ``"wet"``. By
            default each file's suffix decides, and any other suffix means one text a line.
        bad_records: ``"stop"`` at the first, or ``"skip"`` them and count them in the result's
            ``skipped``. By default, as `config` says.
    """
    given = [path] if isinstance(path, str | os.PathLike) else path
    paths = [files.place(path) if files.is_url(path) else path for path in given]
    if not paths:
        raise InputError("the list of files is empty")
    is_skipping(bad_records)  # This refuses an unknown policy now.
    chosen = format_of(paths[0]) if format is None else check_choice("format", format, FORMATS)
    is_named, more = format is not None, tuple(paths[1:])
    texts = TextFile(paths[0], field, encoding, chosen, is_named, more, bad_records)
    return texts._with_lines_checked() if texts.is_one_file else texts


Source: TypeAlias = PathLike | Iterable[PathLike] | TextFile


def as_text_file(
    source: Source,
    field: str = "text",
    encoding: str = "utf-8",
    format: str | None = None,
    bad_records: str | None = None,
) -> TextFile:
    """`read_texts` of a job's input, unless it is the result of that already."""
    if not isinstance(source, TextFile):
        return read_texts(source, field, encoding, format, bad_records=bad_records)
    if (field, encoding, format, bad_records) != ("text", "utf-8", None, None):
        raise ValueError("the source comes from read_texts, so give its options to that call")
    return source


def as_number(value: object, field: str, where: str) -> float:
    try:
        return float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InputError(f"{where}: {field!r} is {value!r:.40}, not a plain number") from None
