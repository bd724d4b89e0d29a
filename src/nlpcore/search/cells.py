"""Columns with some bytes for each document."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from nlpcore.core.arrays import Mask, offsets_of, read_only, split_rows
from nlpcore.core.ragged import Ragged
from nlpcore.core.strings import Strings, Tokens
from nlpcore.core.threads import row_slices, run_chunks
from nlpcore.formats import json
from nlpcore.text.encoder import row_lengths

Cells: TypeAlias = Ragged[np.uint8]

_BYTES_AT_A_TIME = 2 << 20


def json_cells(values: list[Any]) -> Cells:
    """Each value as JSON."""
    lines = np.frombuffer(json.dumps_lines(values), np.uint8)
    is_end = lines == ord("\n")
    offsets = np.zeros(len(values) + 1, np.int64)
    offsets[1:] = np.flatnonzero(is_end) - np.arange(len(values))
    return Ragged(lines[~is_end], offsets)


def empty_cells(count: int) -> Cells:
    return Ragged(np.empty(0, np.uint8), read_only(np.zeros(count + 1, np.int64)))


def text_cells(chunk: Strings) -> Cells:
    """A list of tokens is stored with spaces between them."""
    if isinstance(chunk, Tokens):
        chunk = Strings(map(" ".join, split_rows(chunk.tolist(), row_lengths(chunk))))
    return Ragged.from_lengths(*chunk.to_arrays())


def cells_in(cells: Cells, rows: slice) -> Cells:
    offsets = cells.offsets[rows.start : rows.stop + 1]
    return Ragged(cells.values[offsets[0] : offsets[-1]], offsets - offsets[0])


def joined_cells(parts: Sequence[Cells], kept: Sequence[Mask | None]) -> Cells:
    """The cells of some columns, or for one that has a mask, those that it keeps."""
    pieces = [
        piece for cells, mask in zip(parts, kept, strict=True) for piece in _pieces(cells, mask)
    ]
    first_bytes = offsets_of(np.array([len(piece.values) for piece in pieces], np.int64))
    first_rows = offsets_of(np.array(list(map(len, pieces)), np.int64))
    values, offsets = np.empty(first_bytes[-1], np.uint8), np.zeros(first_rows[-1] + 1, np.int64)

    def place(i: int) -> None:
        values[first_bytes[i] : first_bytes[i + 1]] = pieces[i].values
        ends = offsets[first_rows[i] + 1 : first_rows[i + 1] + 1]
        np.add(pieces[i].offsets[1:], first_bytes[i], out=ends)

    run_chunks(place, range(len(pieces)))
    return Ragged(values, read_only(offsets))


def _pieces(cells: Cells, kept: Mask | None) -> Iterator[Cells]:
    """A mask is repeated for each byte, so it is applied to a few rows at a time."""
    if kept is None:
        yield cells
        return
    for rows in row_slices(cells.offsets, _BYTES_AT_A_TIME):
        piece, mask = cells_in(cells, rows), kept[rows]
        yield Ragged.from_lengths(piece.values[mask.repeat(piece.lengths)], piece.lengths[mask])
