"""N-grams as sorted arrays, one level per order.

N-gram j of a level is n-gram ``parents[j]`` of the level below, followed by ``words[j]``. A level
is sorted by parent and then by word, so the successors of a context are adjacent. Level 1 lists
every word in id order, under parent 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self, TypeVar

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s, Mask, UInt32s, check_indices
from nlpcore.core.threads import map_chunks, slices_between
from nlpcore.lm.symbols import MAX_ORDER

# A few milliseconds of any pass over a level.
CHUNK_NGRAMS = 1 << 17


@dataclass
class Level:
    parents: UInt32s
    words: Int32s

    def __len__(self) -> int:
        return len(self.words)

    def only(self, kept: Mask) -> Self:
        names = [field.name for field in fields(self) if len(getattr(self, field.name))]
        columns = map_chunks(lambda name: getattr(self, name)[kept], names)
        return replace(self, **dict(zip(names, columns, strict=True)))

    def context_chunks(self) -> list[slice]:
        """Pieces of the level that keep each context's successors together."""
        cuts = np.searchsorted(self.parents, self.parents[::CHUNK_NGRAMS])
        return slices_between([*cuts.tolist(), len(self)])


@dataclass
class CountLevel(Level):
    counts: UInt32s
    suffixes: UInt32s  # where the n-gram without its first word is in the level below


@dataclass
class BackoffLevel(Level):
    logprobs: Float32s
    backoffs: Float32s  # empty at the top order


AnyLevel = TypeVar("AnyLevel", bound=Level)


def spell(levels: Sequence[Level], nodes: UInt32s) -> Int32s:
    """The word ids of some n-grams of the last of `levels`, one n-gram a row."""
    rows = np.empty((len(nodes), len(levels)), np.int32)
    for position in reversed(range(len(levels))):
        rows[:, position] = levels[position].words[nodes]
        nodes = levels[position].parents[nodes]
    return rows


def renumbering(kept: Mask) -> UInt32s:
    """The index that each kept item has among the kept."""
    return np.cumsum(kept, dtype=np.uint32) - np.uint32(1)


def prune(levels: list[AnyLevel], kept: Sequence[Mask | None]) -> None:
    """Keep what the masks mark, in place. None marks a whole level.

    The prefix, suffix and last word of whatever is kept must be kept too.
    """
    new_words = new_parents = None
    for index, mask in enumerate(kept):
        level = levels[index] = levels[index] if mask is None else levels[index].only(mask)
        if new_parents is not None:
            level.parents = new_parents[level.parents]
            if isinstance(level, CountLevel):
                level.suffixes = new_parents[level.suffixes]
        new_parents = None if mask is None else renumbering(mask)
        if index == 0 and new_parents is not None:
            new_words = new_parents.view(np.int32)
        if new_words is not None:
            level.words = new_words[level.words]


def check_counts(levels: Sequence[CountLevel], vocabulary_size: int) -> None:
    """Check stored levels for everything that kernels rely on."""
    if not 1 <= len(levels) <= MAX_ORDER or len(levels[0]) != vocabulary_size:
        raise ValueError("its order or its number of words is invalid")
    below = 1
    for level in levels:
        if any(column.shape != (len(level),) for column in vars(level).values()):
            raise ValueError("the arrays of an order differ in length")
        if (level.parents[1:] < level.parents[:-1]).any():
            raise ValueError("its n-grams are not sorted")
        check_indices("parents", level.parents, below)
        check_indices("suffixes", level.suffixes, below)
        check_indices("words", level.words, vocabulary_size)
        below = len(level)
