"""N-grams as sorted columns, one level per order.

N-gram j of a level is n-gram ``parents[j]`` of the level below, followed by ``words[j]``. A level
is sorted by parent and then by word, so the successors of a context are adjacent. Level 1 lists
every word in id order, under parent 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, starmap
from typing import Self, TypeVar

import numpy as np

from nlpcore.core import columns
from nlpcore.core.arrays import Float32s, Int32s, UInt32s, UInt64s, check_indices
from nlpcore.core.columns import Column
from nlpcore.core.errors import InputError
from nlpcore.core.threads import map_all, run_chunks, slices_between
from nlpcore.core.workspace import Workspace, fill
from nlpcore.lm.symbols import MAX_NGRAMS, MAX_ORDER

# Any pass over this many n-grams takes a few milliseconds.
CHUNK_NGRAMS = 1 << 17


@dataclass
class Level:
    parents: Column  # uint32
    words: Column  # int32

    def __len__(self) -> int:
        return len(self.words)

    def window(self, where: slice = slice(None)) -> Self:
        """Some n-grams, or all, in columns that are plain arrays."""
        return replace(self, **{name: column[where] for name, column in vars(self).items()})

    def context_chunks(self) -> list[slice]:
        """Pieces of the level that keep each context's successors together."""
        cuts = columns.search(self.parents, columns.sample(self.parents, CHUNK_NGRAMS))
        return slices_between([*cuts.tolist(), len(self)])


@dataclass
class CountLevel(Level):
    counts: Column  # uint32
    suffixes: Column  # uint32: where the n-gram without its first word is in the level below


# The types of a CountLevel's columns, in order.
COUNT_TYPES = ("u4", "i4", "u4", "u4")


@dataclass
class BackoffLevel(Level):
    logprobs: Column  # float32
    backoffs: Column  # float32, and empty at the top order


@dataclass
class BackoffTrie:
    levels: list[BackoffLevel]
    has_suffixes: bool  # the suffix of every n-gram is known to be in the trie
    penalty: float = 0.0  # log10 of stupid back-off's factor, paid for each word of context dropped

    @property
    def sizes(self) -> list[int]:
        return [len(level) for level in self.levels]

    def unigrams(self) -> Float32s:
        """A row of log probability and back-off weight for each word."""
        level = self.levels[0]
        rows = np.zeros((len(level), 2), np.float32)
        rows[:, 0], rows[: len(level.backoffs), 1] = level.logprobs[:], level.backoffs[:]
        return rows

    def to_trie(self) -> Self:
        return self


AnyLevel = TypeVar("AnyLevel", bound=Level)

NO_BACKOFFS = np.empty(0, np.float32)


def check_size(ngrams: int) -> None:
    if ngrams > MAX_NGRAMS:
        raise InputError(f"an order holds at most {MAX_NGRAMS:,} n-grams")


def every_word(size: int) -> tuple[UInt32s, Int32s]:
    """The parents and words of level 1."""
    return np.zeros(size, np.uint32), np.arange(size, dtype=np.int32)


def unigram_level(unigrams: Float32s, is_top: bool) -> BackoffLevel:
    """The inverse of `BackoffTrie.unigrams`."""
    logprobs, backoffs = unigrams.T.copy()
    return BackoffLevel(*every_word(len(unigrams)), logprobs, NO_BACKOFFS if is_top else backoffs)


def to_keys(parents: UInt32s, words: Int32s) -> UInt64s:
    """One integer for each n-gram, which sorts as a level does."""
    keys = np.empty(len(parents), np.uint64)
    halves = keys.view(np.uint32)
    halves[1::2], halves[::2] = parents, words.view(np.uint32)
    return keys


def from_keys(keys: UInt64s) -> tuple[UInt32s, Int32s]:
    parents, words = keys.view(np.uint32)[1::2], keys.view(np.int32)[::2]
    return (
        fill(np.empty_like(parents), parents.__getitem__)[:],
        fill(np.empty_like(words), words.__getitem__)[:],
    )


def spell(levels: Sequence[Level], nodes: UInt32s | slice) -> Int32s:
    """The word ids of some n-grams of the last of `levels`, one n-gram a row."""
    found = []
    for level in reversed(levels):
        found.append(level.words[:][nodes])
        nodes = level.parents[:][nodes]
    return np.column_stack(found[::-1])


def prune(levels: list[AnyLevel], masks: Sequence[Column | None], workspace: Workspace) -> None:
    """Keep what the masks mark, in place. None marks a whole level.

    The prefix, suffix and last word of whatever is kept must be kept too.
    """
    new_words = new_parents = None
    for index, mask in enumerate(masks):
        kept = {
            name: column if mask is None or not len(column) else _only(column, mask, workspace)
            for name, column in vars(levels[index]).items()
        }
        new_nodes = None if mask is None else _renumbering(mask, workspace)
        if index == 0 and new_nodes is not None:
            new_words = new_nodes[:].view(np.int32)
        for name, new in (
            ("parents", new_parents),
            ("suffixes", new_parents),
            ("words", new_words),
        ):
            if name in kept and new is not None:
                kept[name] = _renumbered(kept[name], new, workspace)
        levels[index], new_parents = replace(levels[index], **kept), new_nodes


def _kept_chunks(mask: Column) -> list[tuple[slice, slice]]:
    """Each chunk of a mask, with the place that its kept items have among all the kept."""
    chunks = columns.chunks(len(mask))
    ends = accumulate(map_all(lambda chunk: int(np.count_nonzero(mask[chunk])), chunks), initial=0)
    return list(zip(chunks, starmap(slice, pairwise(ends)), strict=True))


def _only(column: Column, mask: Column, workspace: Workspace) -> Column:
    moves = _kept_chunks(mask)
    kept = workspace.zeros(moves[-1][1].stop, column.dtype)

    def keep(move: tuple[slice, slice]) -> None:
        chunk, place = move
        kept[place] = column[chunk].compress(mask[chunk])

    run_chunks(keep, moves)
    return kept


def _renumbering(mask: Column, workspace: Workspace) -> Column:
    """The index that each kept item has among the kept."""
    indices = workspace.zeros(len(mask), np.uint32)

    def number(move: tuple[slice, slice]) -> None:
        chunk, place = move
        indices[chunk] = mask[chunk].cumsum(dtype=np.uint32) + np.uint32(place.start) - np.uint32(1)

    run_chunks(number, _kept_chunks(mask))
    return indices


def _renumbered(indices: Column, new: Column, workspace: Workspace) -> Column:
    if indices.dtype == np.uint32:
        return workspace.build(len(indices), np.uint32, workspace.gather(new, indices))
    return workspace.build(len(indices), indices.dtype, lambda chunk: new[:].take(indices[chunk]))


def check_counts(levels: Sequence[CountLevel], vocabulary_size: int) -> None:
    """Check stored levels for everything that kernels rely on."""
    if not 1 <= len(levels) <= MAX_ORDER or len(levels[0]) != vocabulary_size:
        raise ValueError("its order or its number of words is invalid")
    below = 1
    for level in levels:
        layout = [(column.shape, column.dtype) for column in vars(level).values()]
        if layout != [((len(level),), dtype) for dtype in COUNT_TYPES]:
            raise ValueError("the arrays of an order differ in length or type")
        for chunk in columns.chunks(len(level)):
            window = level.window(slice(chunk.start, chunk.stop + 1))
            parents = window.parents[:]
            if (parents[1:] < parents[:-1]).any():
                raise ValueError("its n-grams are not sorted")
            check_indices("parents", parents, below)
            check_indices("suffixes", window.suffixes[:], below)
            check_indices("words", window.words[:], vocabulary_size)
        below = len(level)
