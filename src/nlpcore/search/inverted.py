"""The terms of one field of a segment, in order, with the rows and the positions of each."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import (
    Int32s,
    Int64s,
    Mask,
    UInt8s,
    UInt32s,
    UInt64s,
    check_offsets,
    offsets_of,
)
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_chunks, row_slices, run_chunks
from nlpcore.search import _merging
from nlpcore.search._bits import add_rows, all_rows, no_rows
from nlpcore.search._inverting import MAX_POSITIONS, Inversion, check_size, new_arrays
from nlpcore.search._reading import Reader

# Merging so many positions, or weighing so many postings, takes a few milliseconds.
_AT_A_TIME = 1 << 19
_SAMPLES_PER_RANGE = 16
_GOLDEN_RATIO = 1.618034


class Deletions(NamedTuple):
    row_count: int
    live: UInt32s  # a bit for each row
    dead: UInt32s  # the other rows, ascending

    @classmethod
    def none(cls, row_count: int) -> Self:
        return cls(row_count, all_rows(row_count), np.empty(0, np.uint32))

    def and_also(self, rows: UInt32s) -> Self:
        """`rows` are live, distinct and ascending."""
        add_rows(doomed := no_rows(self.row_count), rows)
        dead = np.insert(self.dead, self.dead.searchsorted(rows), rows)
        return self._replace(live=self.live ^ doomed, dead=dead)

    def kept(self) -> Mask:
        bits = np.unpackbits(self.live.view(np.uint8), count=self.row_count, bitorder="little")
        return bits.view(np.bool_)


class Inverted(NamedTuple):
    """Positions run on from each row to the next. A posting is a term's row and its count there."""

    keys: UInt64s  # the start of each term, as ``_sorted.pxd`` has it
    starts: Int64s  # a row for each term and one more: where its part of the next arrays starts
    spellings: UInt8s
    rows: UInt32s  # ascending for each term
    counts: UInt8s  # From 255 up, the positions have to be counted.
    positions: UInt32s  # not descending for each term
    row_starts: UInt32s  # the first position of each row, and the end of the last
    lengths: UInt32s  # of each row, for scoring

    @classmethod
    def of(
        cls, words: Strings, ids: Int32s, places: Int32s, sizes: Int64s, lengths: Int64s
    ) -> Self:
        """Token i is ``words[ids[i]]``, at ``places[i]`` in its text. `sizes` counts tokens."""
        arrays = Inversion(words, ids, places, sizes).arrays()
        return cls._make((*arrays, lengths.astype(np.uint32)))

    @classmethod
    def merged(cls, parts: Sequence[Reader]) -> "Inverted":
        """The live rows of some parts. A term that only deleted rows had is left out."""
        if len(parts) == 1 and not len(parts[0].deletions.dead):
            return parts[0].inverted
        first_rows, row_starts, lengths = _merged_rows(parts)
        sources = _merging.Sources(parts, first_rows, row_starts)
        keys = pairwise(_range_keys([part.inverted for part in parts]))
        ranges = list(map_chunks(lambda ends: _merging.Range(sources, *ends), keys))
        sizes = np.cumsum([(0, 0, 0, 0), *(each.sizes for each in ranges)], 0).tolist()
        check_size(sizes[-1][-1])
        merged = cls._make((*new_arrays(*sizes[-1]), row_starts, lengths))
        run_chunks(lambda i: ranges[i].write(merged, sizes[i]), range(len(ranges)))
        return merged

    def reader(self) -> Reader:
        return Reader(self, Deletions.none(len(self.lengths)))

    def terms(self) -> tuple[Strings, Int64s]:
        """The terms, and how many rows have each."""
        return self.reader().terms()

    def runs(self) -> list[slice]:
        """Cut the terms into chunks of work."""
        return row_slices(self.starts[:, 1], _AT_A_TIME)

    def check(self, row_count: int) -> None:
        """Kernels trust all of this. They are safe with any positions."""
        check_shapes(
            (self.starts, (len(self.keys) + 1, 3)),
            (self.counts, self.rows.shape),
            (self.row_starts, (row_count + 1,)),
            (self.lengths, (row_count,)),
        )
        for column, size in enumerate((len(self.spellings), len(self.rows), len(self.positions))):
            check_offsets(self.starts[:, column], size)
        check_offsets(self.row_starts, min(int(self.row_starts[-1]), MAX_POSITIONS))
        reader = self.reader()
        are_sound = map_chunks(lambda terms: reader.is_sound(terms.start, terms.stop), self.runs())
        if not all(list(are_sound)) or (self.keys[1:] < self.keys[:-1]).any():
            raise ValueError("its postings are out of order")


def check_shapes(*expected: tuple[NDArray[Any], tuple[int, ...]]) -> None:
    if any(array.shape != shape for array, shape in expected):
        raise ValueError("its postings do not fit together")


def _merged_rows(parts: Sequence[Reader]) -> tuple[list[int], UInt32s, UInt32s]:
    """Where each part starts among the live rows, and the starts and lengths of those."""
    columns = list(map(_live_rows, parts))
    first_rows = offsets_of(np.array([len(lengths) for _, lengths in columns])).tolist()
    first_positions = offsets_of(np.array([starts[-1] for starts, _ in columns], np.int64)).tolist()
    check_size(first_positions[-1])
    row_starts, lengths = (
        np.zeros(first_rows[-1] + 1, np.uint32),
        np.empty(first_rows[-1], np.uint32),
    )

    def place(i: int) -> None:
        rows = slice(first_rows[i], first_rows[i + 1])
        np.add(columns[i][0][1:], first_positions[i], out=row_starts[1:][rows])
        lengths[rows] = columns[i][1]

    run_chunks(place, range(len(parts)))
    return first_rows, row_starts, lengths


def _live_rows(part: Reader) -> tuple[UInt32s, UInt32s]:
    starts, lengths = part.inverted.row_starts, part.inverted.lengths
    if not len(part.deletions.dead):
        return starts, lengths
    kept = part.deletions.kept()
    return offsets_of(np.diff(starts)[kept]).astype(np.uint32), lengths[kept]


def _range_keys(parts: Sequence[Inverted]) -> list[int]:
    """Keys between which the parts together have about as many positions as make a chunk."""
    ranges = sum(len(part.positions) for part in parts) // _AT_A_TIME
    cuts: list[int] = []
    if ranges > 1:
        samples = np.sort(np.concatenate([_sampled_keys(parts[i], i) for i in range(len(parts))]))
        cuts = np.unique(samples[::_SAMPLES_PER_RANGE]).tolist()
    return [0, *cuts, 2**64 - 1]


def _sampled_keys(part: Inverted, number: int) -> UInt64s:
    """Those at even steps of positions. Parts are alike, so each starts at another point."""
    step = _AT_A_TIME // _SAMPLES_PER_RANGE
    positions = np.arange(int(number * _GOLDEN_RATIO % 1 * step), len(part.positions), step)
    return part.keys[part.starts[1:, 2].searchsorted(positions, "right")]
