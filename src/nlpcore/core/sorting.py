"""Sorting integers on threads."""

import numpy as np

from nlpcore.core.arrays import UInt64s, joined, offsets_of
from nlpcore.core.config import thread_count
from nlpcore.core.threads import map_all, run_chunks

# Every key is sorted twice, which fewer threads would not make up for.
_FEWEST_THREADS = 4


def sorted_keys(pieces: list[UInt64s]) -> UInt64s:
    """All the keys in ascending order. The pieces may be left sorted too.

    Each piece is sorted and cut at the same values, and then each range of values is sorted. The
    ranges are of like size when the first piece is a fair sample of the keys.
    """
    ranges = min(thread_count(), len(pieces))
    if ranges < _FEWEST_THREADS or not len(pieces[0]):
        keys = joined(pieces, np.uint64)
        keys.sort()
        return keys
    run_chunks(np.ndarray.sort, pieces)
    limits = pieces[0][np.arange(1, ranges) * len(pieces[0]) // ranges]
    cuts = map_all(lambda piece: [0, *piece.searchsorted(limits).tolist(), len(piece)], pieces)
    starts = offsets_of(np.diff(cuts).sum(axis=0))
    keys = np.empty(starts[-1], np.uint64)

    def sort_range(i: int) -> None:
        parts = [piece[cut[i] : cut[i + 1]] for piece, cut in zip(pieces, cuts, strict=True)]
        np.concatenate(parts, out=keys[starts[i] : starts[i + 1]]).sort()

    run_chunks(sort_range, range(ranges))
    return keys
