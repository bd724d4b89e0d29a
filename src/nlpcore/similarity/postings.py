"""The rows of a sparse matrix that have the largest dot products with a query, exactly.

A search first bounds every row's product from above in 16-bit arithmetic, from an inverted index:
for each term, the rows that have it and their impacts, which are the weights' magnitudes as shares
of the term's largest, rounded up. A frequent ("dense") term has a byte for every row, which vector
instructions add. Only rows with high bounds are scored in full. ``bounds.pyx`` proves the bound.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import (
    Float32s,
    Int32s,
    Int64s,
    UInt8s,
    UInt32s,
    aligned_zeros,
    offsets_of,
)
from nlpcore.core.errors import InputError
from nlpcore.similarity import _postings
from nlpcore.similarity.bounds import dense_rows_of, padded

MAX_ROWS = 2**31 - 1


class Postings(NamedTuple):
    # The matrix in CSR form. No row has a term twice.
    offsets: Int64s
    terms: Int32s
    weights: Float32s
    # The next three have an item for each term.
    largest: Float32s
    dense_rows: Int32s  # its row of `dense`, or -1
    starts: Int64s  # where its postings start in `rows` and `impacts`; a dense term has none
    rows: UInt32s
    impacts: NDArray[np.uint16]
    dense: UInt8s

    @classmethod
    def of(cls, offsets: Int64s, terms: Int32s, weights: Float32s, df: UInt32s) -> Self:
        """`df` is the number of rows that have each term."""
        size = len(offsets) - 1
        if size > MAX_ROWS:
            raise InputError(f"at most {MAX_ROWS:,} rows can be searched")
        dense_rows = dense_rows_of(df, size)
        is_dense = dense_rows >= 0
        starts, width = offsets_of(df * ~is_dense), padded(size)
        postings = cls(
            offsets,
            terms,
            weights,
            np.zeros(len(df), np.float32),
            dense_rows,
            starts,
            np.empty(starts[-1], np.uint32),
            np.empty(starts[-1], np.uint16),
            aligned_zeros(int(is_dense.sum()) * width, np.uint8).reshape(-1, width),
        )
        _postings.fill(postings)
        return postings
