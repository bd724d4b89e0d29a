"""Where a job keeps its long arrays: in memory, or on disk once they pass a budget.

Code that makes its columns here and passes over them in chunks runs the same either way. Random
access is the exception, so `gather` and `bincount` provide it: on disk they group the indices by
window, visit each window once, and so stay linear in the data whatever the budget.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nlpcore.core import indexing
from nlpcore.core.arrays import Int64s, UInt32s
from nlpcore.core.columns import Column, DiskArray, check_directory, chunks, part
from nlpcore.core.config import config, thread_count
from nlpcore.core.files import PathLike
from nlpcore.core.memory import memory_budget
from nlpcore.core.threads import map_chunks, run_chunks, slices

# What the interpreter and NumPy take, and each thread for the chunks that it has in hand.
_FIXED_BYTES = 128 << 20
_THREAD_BYTES = 64 << 20

# Only this share of the budget is used. The rest is for what malloc keeps after it is freed.
_PLANNED_SHARE = 0.9

ChunkSource: TypeAlias = Callable[[slice], NDArray[Any]]


class Workspace:
    """Makes a job's columns: in memory at first, and on disk once `expect` passes the budget."""

    def __init__(self, memory: int | str | None = None, directory: PathLike | None = None) -> None:
        check_directory(directory)
        budget = memory_budget(memory)
        self._directory = directory
        self._threads = min(thread_count(), max(budget // (3 * _THREAD_BYTES), 1))
        self._least = budget // 4
        self._spare = int(_PLANNED_SHARE * budget) - _FIXED_BYTES - self._threads * _THREAD_BYTES
        self.on_disk = False

    @property
    def room(self) -> int:
        """The bytes that long arrays may take at one time."""
        return max(self._spare, self._least)

    @property
    def thread_share(self) -> int:
        """The bytes that each thread may take while the job has no long arrays."""
        return self.room // self._threads + _THREAD_BYTES

    def set_aside(self, size: int) -> None:
        """Account for memory that stays in use, such as a vocabulary."""
        self._spare -= size

    def expect(self, size: int) -> None:
        """Note that the job would need `size` bytes of long arrays if it stayed in memory."""
        self.on_disk |= size > self.room

    def limited_threads(self) -> AbstractContextManager[None]:
        return config(threads=self._threads)

    def zeros(self, size: int, dtype: DTypeLike) -> Column:
        return DiskArray(size, dtype, self._directory) if self.on_disk else np.zeros(size, dtype)

    def growing(self, dtype: DTypeLike) -> DiskArray:
        return DiskArray(0, dtype, self._directory)

    def build(self, size: int, dtype: DTypeLike, source: ChunkSource) -> Column:
        """A column whose every chunk is ``source(chunk)``."""
        return fill(self.zeros(size, dtype), source)

    def collect(self, pieces: Iterable[NDArray[Any]], most: int, dtype: DTypeLike) -> Column:
        """The pieces end to end. Of the room for `most` items, only what they fill is touched."""
        column, size = self.zeros(most, dtype), 0
        for piece in pieces:
            column[size : size + len(piece)] = piece
            size += len(piece)
        return part(column, slice(size))

    def gather(self, values: Column, indices: Column) -> ChunkSource:
        """``values[indices]``, to be asked for in slices. Items have four or eight bytes."""
        if not self.on_disk or values.nbytes <= self.room:
            table = loaded(values)
            return lambda chunk: indexing.take(table, indices[chunk])

        groups = _Groups(self, indices, len(values), values.dtype.itemsize)
        found = self.zeros(len(indices), values.dtype)

        def answer(window: slice, requests: list[slice]) -> None:
            table = loaded(part(values, window))

            def answer_chunk(request: slice) -> None:
                found[request] = indexing.take(table, groups.indices[request])

            run_chunks(answer_chunk, requests)

        for window, requests in groups:
            answer(window, requests)
        ordered = self.build(
            len(indices),
            values.dtype,
            lambda chunk: indexing.take(found[chunk], groups.places[chunk]),
        )
        return ordered.__getitem__

    def bincount(self, indices: Column, size: int) -> Column:
        """How often each of ``range(size)`` is among `indices`, as uint32."""
        if not self.on_disk:
            return _tally(size, indices, chunks(len(indices)))
        counts = self.zeros(size, np.uint32)
        if counts.nbytes <= self.room:
            counts[:] = _tally(size, indices, chunks(len(indices)))
            return counts
        groups = _Groups(self, indices, size, counts.dtype.itemsize)
        for window, requests in groups:
            counts[window] = _tally(window.stop - window.start, groups.indices, requests)
        return counts


def fill(column: Column, source: ChunkSource) -> Column:
    """Set every chunk of `column` to ``source(chunk)``, on threads."""
    run_chunks(lambda chunk: column.__setitem__(chunk, source(chunk)), chunks(len(column)))
    return column


def loaded(column: Column) -> NDArray[Any]:
    if not isinstance(column, DiskArray):
        return column
    return fill(np.empty(len(column), column.dtype), column.__getitem__)[:]


def _tally(size: int, indices: Column, pieces: list[slice]) -> UInt32s:
    counts, is_shared = np.zeros(size, np.uint32), thread_count() > 1
    run_chunks(lambda piece: indexing.increment(counts, indices[piece], is_shared), pieces)
    return counts


class _Groups:
    """Indices into `size` items, with each chunk of them sorted by the window that they fall in."""

    def __init__(self, workspace: Workspace, indices: Column, size: int, width: int) -> None:
        bits = (workspace.room // width).bit_length() - 1
        self._windows = slices(size, 1 << bits)
        self.indices = workspace.zeros(len(indices), np.uint32)
        self.places = workspace.zeros(len(indices), np.uint32)

        def group(chunk: slice) -> Int64s:
            self.indices[chunk], self.places[chunk], starts = indexing.group_by_window(
                indices[chunk], bits, len(self._windows)
            )
            return starts + int(chunk.start)

        self._starts = list(map_chunks(group, chunks(len(indices))))

    def __iter__(self) -> Iterator[tuple[slice, list[slice]]]:
        """Each window, with the slices of `indices` that fall in it."""
        for number, window in enumerate(self._windows):
            yield window, [slice(*starts[number : number + 2].tolist()) for starts in self._starts]
