"""Rows of 64-bit words, sorted into bins in memory or on disk, to be used a bin at a time."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import itemgetter

import numpy as np

from nlpcore.core.arrays import Int64s, offsets_of
from nlpcore.core.columns import Column, part
from nlpcore.core.config import thread_count
from nlpcore.core.locks import Lock
from nlpcore.core.threads import row_slices
from nlpcore.core.workspace import Workspace
from nlpcore.similarity import _grouping
from nlpcore.similarity.sketches import Frame, firsts_of

# With its tables, work on a block takes up to this many times the block's size.
_OVERHEAD = 4
# A piece of work of this many words takes milliseconds.
_LEAST_WORDS = 1 << 18
# Kernels number the items of a block with 32 bits.
_MOST_WORDS = 1 << 30
# Every piece of work adds to every bin, under the GIL, so that cost is the square of their number.
_PIECES_PER_THREAD = 2
_LEAST_PIECES = 32


def block_words(workspace: Workspace, threads: int = 1) -> int:
    """The largest block that each of some threads may work on. Bins have the rest of the room."""
    return min(workspace.room // (2 * 8 * _OVERHEAD * threads), _MOST_WORDS)


def piece_words(workspace: Workspace, total: int) -> int:
    """A size for the pieces of some work, which gives every thread a few and fits the budget."""
    threads = thread_count()
    even = max(total // max(_PIECES_PER_THREAD * threads, _LEAST_PIECES) + 1, _LEAST_WORDS)
    # Bins are filled by a hash, so some get more than their share.
    return max(min(even, block_words(workspace, threads) // 2, _MOST_WORDS >> 6), 1)


def runs_of(
    frames: Sequence[Frame], words: Sequence[int], step: int
) -> list[list[tuple[int, Frame]]]:
    """Runs of frames that have about `step` of the `words`. A frame comes with its first index."""
    placed = list(zip(firsts_of(frames), frames, strict=False))
    return [placed[run] for run in row_slices(offsets_of(np.array(words, np.int64)), step)]


class Bins:
    """Any number of threads may add rows. A row's first word decides its bin.

    Args:
        total: The most words that will be added.
        count: How many bins there are.
        window: If it is not 0, bin i takes the rows whose first word divided by this is i.
            Otherwise a hash of the word decides.
    """

    def __init__(self, workspace: Workspace, total: int, count: int, window: int = 0) -> None:
        workspace.expect(2 * 8 * total)
        self._file = workspace.growing(np.int64) if workspace.on_disk else None
        self._window, self._lock = window, Lock()
        self._added: list[tuple[int, Column, Int64s]] = []
        self.sizes = np.zeros(max(count, 1), np.int64)  # in words

    def __len__(self) -> int:
        return len(self.sizes)

    def add(self, rows: Int64s, lengths: Int64s | None = None, place: int = 0) -> None:
        """Add a matrix, or rows of the `lengths` end to end. They are read in order of `place`."""
        if not len(rows):
            return
        lengths = np.array(rows.shape[1:], np.int64) if lengths is None else lengths
        words, bounds = _grouping.scatter(rows.ravel(), lengths, len(self), self._window)
        with self._lock:
            self._added.append(
                (place, words if self._file is None else self._file.append(words), bounds)
            )
            self.sizes += np.diff(bounds)

    def __getitem__(self, number: int) -> "Bin":
        """The rows that a bin has so far."""
        with self._lock:
            added = sorted(self._added, key=itemgetter(0))
        spans = ((column, bounds[number], bounds[number + 1]) for _, column, bounds in added)
        return Bin(
            [part(column, slice(start, stop)) for column, start, stop in spans if start < stop]
        )


class Bin:
    """Rows in order, as the pieces that were added together."""

    def __init__(self, pieces: list[Column]) -> None:
        self.pieces = pieces
        self._starts = list(accumulate(map(len, pieces), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def blocks(self, most: int) -> Iterator[tuple[Int64s, int]]:
        """The rows in flat arrays of about `most` words or fewer, with their places."""
        first = 0
        while first < len(self.pieces):
            stop = max(bisect_right(self._starts, self._starts[first] + most) - 1, first + 1)
            block = (
                self.pieces[first][:]
                if stop == first + 1
                else concatenated(self.pieces[first:stop])
            )
            yield block, self._starts[first]
            first = stop


def concatenated(pieces: Sequence[Column]) -> Int64s:
    """A copy, for which only one piece at a time is mapped."""
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return _grouping.joined_bytes(pieces).view(np.int64)
    block, done = np.empty(sum(map(len, pieces)), np.int64), 0
    for piece in pieces:
        block[done : done + len(piece)] = piece[:]
        done += len(piece)
    return block
