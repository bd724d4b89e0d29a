"""What records are called in a report: by a field, or else by their file and their place in it."""

from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from nlpcore.core import files
from nlpcore.core.arrays import offsets_of
from nlpcore.core.columns import Column, DiskArray
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings
from nlpcore.core.workspace import Workspace
from nlpcore.curation.dedup.frames import Ids, StoredFrame
from nlpcore.formats.readers import CHUNK_BYTES, TextFile
from nlpcore.formats.records.base import Batch, Needs


def id_field_of(sources: Iterable[TextFile], named: str | None) -> str | None:
    """The field that was named, which the first records must have, or else "id" if they have it."""
    field = named or "id"
    for source in sources:
        try:
            parsers = source.records(Needs(source.field, [field])).parsers(CHUNK_BYTES)
            with closing(parsers):  # type: ignore[type-var]
                batch = next((batch for parse in parsers if (batch := parse()).size), None)
        except ValueError:  # The first pass reports whatever is not about the field.
            return named
        if batch is None:  # An earlier job may have dropped all the records of a shard.
            continue
        if any(value is not None for value in batch.fields[field]):
            return field
        if named:
            raise InputError(
                f"the first records of {files.display_name(source.path)} have no {named!r}"
            )
        break
    return named


def ids_of(field: str | None, batch: Batch) -> Ids:
    """A record without an id is called by its file and its number there, from 1."""
    values = enumerate(batch.fields[field] if field else [None] * batch.size, batch.before + 1)
    names = (f"{batch.file_name}:{row}" if x is None else str(x) for row, x in values)
    return Ids(*Strings(names).to_arrays())


class IdTable:
    """The id of any record, by its index among all the frames."""

    def __init__(self, frames: Sequence[StoredFrame], workspace: Workspace) -> None:
        records, size = sum(x.records for x in frames), sum(x.id_bytes for x in frames)
        workspace.expect(2 * (20 * records + size))  # The partners are held too.
        self._data = workspace.zeros(size, np.uint8)
        self._offsets = workspace.zeros(records + 1, np.int64)
        row = start = 0
        for frame in frames:
            ids = frame.load()[1]
            self._data[start : start + frame.id_bytes] = ids.data
            self._offsets[row : row + frame.records + 1] = start + offsets_of(ids.lengths)
            row, start = row + frame.records, start + frame.id_bytes

    def __getitem__(self, index: int) -> str:
        start, stop = memoryview(_bytes(self._offsets, index, index + 2)).cast("q")
        return _bytes(self._data, start, stop).decode(errors="replace")


def _bytes(column: Column, start: int, stop: int) -> bytes:
    return (
        column.read(start, stop) if isinstance(column, DiskArray) else column[start:stop].tobytes()
    )
