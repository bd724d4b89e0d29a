"""Upper bounds on the weights of a field's postings, in the form of ``similarity/bounds.pyx``."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import (
    Float32s,
    Float64s,
    Int32s,
    UInt8s,
    UInt64s,
    aligned_zeros,
)
from nlpcore.search.inverted import Inverted, check_shapes
from nlpcore.similarity.bounds import dense_rows_of, padded


class Impacts(NamedTuple):
    """The first three are the statistics under which the rest were made."""

    mean_length: float
    least_boost: float
    inverse_norms: Float64s  # of each row for a cosine, and otherwise empty
    largest: Float32s  # each term's largest weight, boosts included
    dense_rows: Int32s  # each term's row of `dense` and `ranks`, or -1
    sparse: NDArray[np.uint16]  # for each posting of the other terms
    dense: UInt8s
    ranks: UInt64s  # for every 32 rows, a bit for each, and above those the index of their postings

    @classmethod
    def blank(
        cls, inverted: Inverted, mean_length: float, least_boost: float, inverse_norms: Float64s
    ) -> Self:
        starts, width = inverted.starts[:, 1], padded(len(inverted.lengths))
        dense_rows = dense_rows_of(starts[1:] - starts[:-1], len(inverted.lengths))
        count = int(dense_rows.max(initial=-1)) + 1
        return cls(
            mean_length,
            least_boost,
            inverse_norms,
            np.zeros(len(dense_rows), np.float32),
            dense_rows,
            np.zeros(len(inverted.rows), np.uint16),
            aligned_zeros(count * width, np.uint8).reshape(count, width),
            np.zeros((count, width // 32), np.uint64),
        )

    def check(self, inverted: Inverted, has_norms: bool) -> None:
        count, width = len(self.dense), padded(len(inverted.lengths))
        check_shapes(
            (self.inverse_norms, inverted.lengths.shape if has_norms else (0,)),
            (self.largest, inverted.keys.shape),
            (self.dense_rows, inverted.keys.shape),
            (self.sparse, inverted.rows.shape),
            (self.dense, (count, width)),
            (self.ranks, (count, width // 32)),
        )
        if self.dense_rows.max(initial=-1) >= count or not min(self[:2]) > 0:
            raise ValueError("its impacts are out of range")
