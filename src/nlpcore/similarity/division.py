"""Dividing rows into their main topics, without being told how many there are.

Spherical k-means maximises J, the total length of the clusters' sums of unit rows. It starts here
with too many clusters. As in Ward's method, the two whose union costs the least of J are joined,
and the rows then move again. That stops when the cheapest union would cost a set share of all that
the clusters gain over a single one. Time is in step with the number of rows.

A row's product with itself lengthens the sum of any small cluster, even a random one. So a
cluster's length is taken as its size times the root of its mean cosine between different rows.
"""

import math
from collections import deque
from dataclasses import replace
from itertools import islice

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int64s
from nlpcore.similarity.centers import Space
from nlpcore.terms.matrices import Matrix, Sparse

_MOST_CLUSTERS = 28
_FIRST_PASSES = 12

# These were chosen on six sets of news, for clusters that match their sections. Even after
# TF-IDF, common words say more about a text's style than its topic, so they are damped further.
_LEAST_SHARE = 0.125
_DAMPING = 0.25  # A term's weights are divided by this power of its document frequency.


def divide(rows: Matrix) -> Int64s:
    """Label rows of which none is all zeros."""
    if isinstance(rows, Sparse):
        factors = np.bincount(rows.terms).clip(1).astype(np.float32) ** -_DAMPING
        rows = replace(rows, weights=rows.weights * factors[rows.terms])
    space = Space(rows, np.zeros(rows.width, np.float32), is_spherical=True)
    count = min(math.ceil(math.sqrt(len(rows))), _MOST_CLUSTERS)
    labels = space.first_labels(count, np.random.default_rng(0))
    sums, passes = space.sums(labels), _FIRST_PASSES
    while True:
        deque(islice(space.passes(labels, sums), passes), 0)
        if (pair := _pair_to_join(sums[:, :count], np.bincount(labels))) is None:
            return labels
        (kept, joined), count, passes = pair, count - 1, 1
        sums[:, kept] += sums[:, joined]
        labels[labels == joined] = kept
        sums[:, joined], labels[labels == count] = sums[:, count], joined  # The last fills the gap.


def _pair_to_join(sums: Float32s, sizes: Int64s) -> tuple[int, int] | None:
    if len(sizes) < 2:
        return None
    products = (sums.T @ sums).astype(np.float64) - np.diag(sizes)
    pair_counts = np.outer(sizes, sizes) - np.diag(sizes)
    # These are the products of the sums if each row were as close to itself as to its fellows.
    gram = products / pair_counts.clip(1) * np.outer(sizes, sizes)
    # A row alone is taken to be as close to itself as the others are to their fellows.
    gram += np.diag(sizes == 1) * products.trace() / max(pair_counts.trace(), 1)
    squares = gram.diagonal()
    lengths = _root(squares)
    costs = lengths[:, None] + lengths - _root(squares[:, None] + squares + 2 * gram)
    np.fill_diagonal(costs, np.inf)
    gain = lengths.sum() - sizes.sum() * _root(products.sum() / pair_counts.sum())
    first, second = sorted(divmod(int(costs.argmin()), len(sizes)))
    rounding = 1e-5 * lengths.sum()  # Equal rows must join, though there is nothing to gain.
    return (first, second) if costs[first, second] < _LEAST_SHARE * gain + rounding else None


def _root(squares: Float64s) -> Float64s:
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
