"""Exact percentiles of more scores than fit in memory.

Records are ranked by score, and then in input order. A radix selection finds the score that has a
given rank: each pass over the scores settles its next 16 bits, for all the percentiles at once.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float64s, Int64s, Mask, UInt64s

# What is known of each record of a shard. Every group, such as a language, is ranked on its own.
RANKED = np.dtype([("score", "<f8"), ("group", "<i2")])
NO_GROUP = -1

# Each call yields a shard's records anew, in arrays of `RANKED`.
Scores: TypeAlias = Callable[[], Iterable[NDArray[Any]]]

_DIGIT_BITS = 16
_SIGN = np.uint64(1 << 63)


class Percentile(NamedTuple):
    group: int
    percent: float


class Boundary(NamedTuple):
    """A percentile as one shard sees it."""

    score: float
    position: int  # A record with that very score is below the percentile if it comes before this.

    def is_below(self, scores: Float64s, positions: Int64s) -> Mask:
        return np.where(positions < self.position, scores <= self.score, scores < self.score)


BOTTOM, TOP = Boundary(-math.inf, 0), Boundary(math.inf, sys.maxsize)

Boundaries: TypeAlias = dict[Percentile, Boundary]


def boundaries(shards: Sequence[Scores], wanted: Sequence[Percentile]) -> list[Boundaries]:
    """For each shard, where the lowest share of each group's scores in all the shards ends."""
    selected = _select(shards, wanted)
    ties = {percentile: count for percentile, (_, count) in selected.items() if count}
    found = []
    for scores in shards:
        positions, first = dict.fromkeys(selected, 0), 0
        if ties:
            for chunk in scores():
                for percentile, count in list(ties.items()):
                    is_tied = chunk["score"] == selected[percentile][0]
                    tied = np.flatnonzero(is_tied & (chunk["group"] == percentile.group))[:count]
                    if len(tied):
                        positions[percentile] = first + int(tied[-1]) + 1
                        ties[percentile] -= len(tied)
                    if not ties[percentile]:
                        del ties[percentile]
                first += len(chunk)
        own = {each: Boundary(selected[each][0], position) for each, position in positions.items()}
        found.append(dict.fromkeys(wanted, TOP) | own)
    return found


def ordered_bits(scores: Float64s) -> UInt64s:
    """Integers that sort as the scores do. Both zeros give the same one."""
    bits = (scores + 0.0).view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def from_ordered_bits(keys: UInt64s) -> Float64s:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)


def _select(
    shards: Sequence[Scores], wanted: Sequence[Percentile]
) -> dict[Percentile, tuple[float, int]]:
    """The score at each percentile that has one, and how many equal scores rank before it."""
    known, ranks = dict.fromkeys(wanted, 0), dict[Percentile, int]()
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        tallies = {percentile: np.zeros(1 << _DIGIT_BITS, np.int64) for percentile in known}
        for percentile, keys in _keys_for(shards, list(known)):
            leading = keys >> np.uint64(shift)
            digits = leading[leading >> np.uint64(_DIGIT_BITS) == known[percentile]]
            np.add.at(tallies[percentile], digits.astype(np.uint16), 1)
        for percentile, tally in tallies.items():
            total = int(tally.sum())
            rank = ranks.get(percentile, int(round(percentile.percent * total, 6) // 100))
            if rank >= total:
                del known[percentile]
                continue
            digit = int(tally.cumsum().searchsorted(rank, "right"))
            ranks[percentile] = rank - int(tally[:digit].sum())
            known[percentile] = known[percentile] << _DIGIT_BITS | digit
    scores = from_ordered_bits(np.array(list(known.values()), np.uint64)).tolist()
    return {each: (score, ranks[each]) for each, score in zip(known, scores, strict=True)}


def _keys_for(
    shards: Sequence[Scores], wanted: Sequence[Percentile]
) -> Iterator[tuple[Percentile, UInt64s]]:
    """One pass, which gives each percentile the `ordered_bits` of its group, a chunk at a time."""
    if not (groups := {percentile.group for percentile in wanted}):
        return
    for scores in shards:
        for chunk in scores():
            keys = {each: ordered_bits(chunk["score"][chunk["group"] == each]) for each in groups}
            for percentile in wanted:
                yield percentile, keys[percentile.group]
