"""Common Crawl's WET files: WARC records (ISO 28500) that each hold the text of one page.

A record is a version line, header lines, a blank line, Content-Length bytes and two line endings.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np

from nlpcore.core import files
from nlpcore.core.arrays import Int64s
from nlpcore.core.errors import DamagedFileError, InputError
from nlpcore.core.files import PathLike
from nlpcore.core.strings import MAX_TEXT_BYTES, Strings
from nlpcore.formats import values
from nlpcore.formats.records._splicing import between, from_bytes, spliced, whole
from nlpcore.formats.records._warc import frames, header
from nlpcore.formats.records.base import (
    BadRecord,
    Batch,
    Changes,
    Columns,
    Needs,
    Parser,
    Records,
    Writer,
)
from nlpcore.formats.unpacking import read_blocks

# Any header is a field under its own name, and these under a short one too.
HEADERS = {
    "url": b"warc-target-uri",
    "id": b"warc-record-id",
    "date": b"warc-date",
    "language": b"warc-identified-content-language",
}

_ABOUT_THE_BODY = re.compile(rb"(?im)^(?:content-length|warc-(?:block|payload)-digest):.*\n")


class Pages(NamedTuple):
    """The records of a batch."""

    heads: Strings  # Each is a version line and the headers, with their line endings.
    bodies: Strings


class Wet(Records):
    """Added fields become headers. The first record, which describes the file, is copied too."""

    def __init__(self, path: PathLike, needs: Needs) -> None:
        super().__init__(files.display_name(path), needs)
        if needs.field != "text":
            raise self.no_such_field(self.name, ["text"])
        self._path, self.unseen = path, set(needs.others) - {"text"}
        self._description = b""

    def parsers(self, chunk_bytes: int) -> Iterator[Parser]:
        pending, count = bytearray(), 0
        for block in chain(read_blocks(self._path, chunk_bytes), [b""]):
            pending += block
            found, used = frames(pending, is_last=not block)
            if used:
                data, pending = pending, pending[used:]
                if len(found):
                    yield partial(self._batch, whole(data), found, count)
            count += len(found)
            if len(pending) > MAX_TEXT_BYTES:
                raise DamagedFileError(f"{self.name}, record {count + 1}: it has no end")

    def rendered(self, batch: Batch, changes: Changes) -> list[bytes]:
        """Each record on its own, so that gzip can make a member of each."""
        pages = batch.records if changes.texts is None else _with_bodies(batch.records, changes)
        added: list[Strings | bytes] = []
        for name, kind in changes.types.items():
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
                raise ValueError(f"a WARC header cannot be named {name!r}")
            column = values.spelt(changes.added[name], kind, "", values.on_one_line)
            added += f"{name}: ".encode(), column, b"\r\n"
        parts = [pages.heads, *added, b"\r\n", pages.bodies, b"\r\n\r\n"]
        return spliced(parts, changes.kept)[1].to_bytes()

    @contextmanager
    def writer(self, stream: BinaryIO, types: Mapping[str, type]) -> Iterator[Writer]:
        stream.write(self._description)
        yield stream.writelines

    def _batch(self, data: Strings, found: Int64s, count: int) -> Batch:
        heads, bodies = between(data, *found.T[:2]), between(data, *found.T[2:])
        kinds = header(heads, b"warc-type")
        is_good = np.array([kind == "conversion" for kind in kinds])
        is_good[bodies.not_utf8()] = False
        bad = []
        for row in np.flatnonzero(~is_good).tolist():
            head, body = (part.part(row, row + 1).to_bytes()[0] for part in (heads, bodies))
            record = b"%b\r\n%b\r\n\r\n" % (head, body) if head else body
            if kinds[row] != "warcinfo":
                where = f"{self.name}, record {count + row + 1}"
                bad.append(BadRecord(InputError(f"{where}: {_problem(head, kinds[row])}"), record))
            elif count + row == 0:
                self._description = record
        pages = Pages(heads.only(is_good), bodies.only(is_good))
        taken = (name for name in self.added if _has(pages.heads, name.lower().encode()))
        self._check_new(self.name, taken)
        return Batch([pages.bodies], pages, bad, self._others(pages))

    def _others(self, pages: Pages) -> Columns:
        columns: dict[str, list[str] | list[str | None]] = {}
        for name in self.needs.others:
            if not _has(pages.heads, key := name.lower().encode()):
                key = HEADERS.get(name.lower(), key)
            columns[name] = pages.bodies.tolist() if name == "text" else header(pages.heads, key)
            if columns[name].count(None) < len(pages.heads):  # type: ignore[arg-type]
                self.unseen.discard(name)
        if self.unseen and len(pages.heads):
            names = re.findall(r"(?m)^([^:\n]+):", pages.heads[0].lower())
            short = [name for name, key in HEADERS.items() if key.decode() in names]
            self.sample_fields = ["text", *short, *names]
        return columns


def _has(heads: Strings, name: bytes) -> bool:
    return header(heads, name).count(None) < len(heads)


def _problem(head: bytes, kind: str | None) -> str:
    if not head:
        return "it is cut short, or its header or Content-Length is wrong"
    if kind != "conversion":
        return f"it is a {kind or 'untyped':.40} record, and WET has only texts"
    return "not valid utf-8"


def _with_bodies(pages: Pages, changes: Changes) -> Pages:
    """A record with another body gets its length, and loses the digests, which are optional."""
    assert changes.texts is not None
    columns = (strings.to_bytes() for strings in (*pages, changes.texts))
    heads = [
        head
        if old == new
        else _ABOUT_THE_BODY.sub(b"", head) + b"Content-Length: %d\r\n" % len(new)
        for head, old, new in zip(*columns, strict=True)
    ]
    return Pages(from_bytes(heads), changes.texts)
