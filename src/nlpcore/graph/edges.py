"""Edges between numbered nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float64s, Int32s, Int64s
from nlpcore.graph import _arranging


class Edges(NamedTuple):
    nodes: NDArray[Any]  # what each number stands for
    sources: Int32s
    targets: Int32s
    weights: Float64s | None

    def both_ways(self) -> "Edges":
        """A loop stays one edge."""
        others = self.sources != self.targets
        sources = np.concatenate([self.sources, self.targets[others]])
        targets = np.concatenate([self.targets, self.sources[others]])
        weights = (
            None if self.weights is None else np.concatenate([self.weights, self.weights[others]])
        )
        return Edges(self.nodes, sources, targets, weights)


def number_integers(columns: Sequence[NDArray[np.integer[Any]]]) -> tuple[Int64s, list[Int32s]]:
    """The distinct values in ascending order, and the columns as their indices.

    Columns of int32 that lie in one piece are overwritten.
    """
    filled = [column for column in columns if len(column)]
    low, high = (
        min((int(c.min()) for c in filled), default=0),
        max((int(c.max()) for c in filled), default=0),
    )
    if low < 0 or high >= min(4 * sum(map(len, columns)) + 2**20, 2**31):
        values, indices = np.unique(np.concatenate(columns), return_inverse=True)
        return values.astype(np.int64), np.split(
            indices.astype(np.int32), np.cumsum(list(map(len, columns)))[:-1]
        )
    numbered = [np.ascontiguousarray(column, np.int32) for column in columns]
    is_used = np.zeros(high + 1, np.uint8)
    for column in numbered:
        _arranging.mark(is_used, column)
    if not is_used.all():
        ids = is_used.cumsum(dtype=np.int32) - 1
        for column in numbered:
            _arranging.renumber(column, ids)
    return np.flatnonzero(is_used), numbered
