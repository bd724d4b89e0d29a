"""Clustering from the bottom up."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from nlpcore.core.arrays import Float32s, Int64s
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.estimator import with_options
from nlpcore.core.storable import State
from nlpcore.similarity._joining import join
from nlpcore.similarity.features import VectorEstimator
from nlpcore.similarity.nearest import Nearest
from nlpcore.terms.matrices import Matrix, as_matrix, grouping
from nlpcore.terms.tfidf import TfidfVectorizer

# These suit TF-IDF. In small steps, centroids form before chains of documents can.
THRESHOLDS = (0.5, 0.4, 0.35, 0.3, 0.27, 0.24, 0.22, 0.2, 0.18, 0.16, 0.14, 0.12, 0.1)
_LEAST_CAP = 20  # the least size limit that a fractional `max_size` gives


@with_options
class ThresholdClustering(VectorEstimator):
    """Joins rows whose cosine reaches a threshold, takes each group's centroid, and repeats.

    Args:
        threshold: A cosine for each round, or one that is repeated until nothing joins.
        max_size: The most rows in a cluster, or as a float their share, but at least 20. The most
            similar pairs join first. None is no limit.
        vectorizer: Turns texts into rows. The default is a plain `TfidfVectorizer`.

    Attributes:
        levels_: The labels after each round that joined something, so that each level's clusters
            lie within the next's. Cluster 0 is the largest.
        thresholds_: The threshold of each level.
        labels_: The last level.
    """

    threshold: float | Sequence[float] = THRESHOLDS
    max_size: float | None = 0.05
    vectorizer: TfidfVectorizer | None = None

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster a matrix or texts."""
        repeats = isinstance(self.threshold, Real)
        pending = [
            check_number("threshold", t, 1e-6, 1) for t in np.atleast_1d(self.threshold).tolist()
        ]
        if not pending:
            raise ValueError("threshold is a number, or a list of at least one")
        rows, vectorizer = self._learn_features(X)
        cap, sums = self._cap(len(rows)), rows.unit()
        labels, levels, thresholds = np.arange(len(rows)), [], []
        while pending:
            threshold = pending.pop(0)
            pairs, cosines = _links(sums, threshold)
            sizes = np.bincount(labels)
            groups = _by_size(join(pairs[np.argsort(-cosines, kind="stable")], sizes, cap), sizes)
            if groups.max() + 1 < len(sums):
                members = grouping(groups, np.arange(len(sums)), groups.max() + 1, len(sums))
                sums = as_matrix(members @ sums.plain())
                levels.append(labels := groups[labels])
                thresholds.append(threshold)
                pending += [threshold] * repeats
        fitted = {"levels": np.array(levels or [labels]), "thresholds": thresholds or [threshold]}
        return self._keep(**fitted, vectorizer=vectorizer, width=rows.width)

    def fit_predict(self, X: Any, y: object = None) -> Int64s:
        """`fit`, and the cluster of each row at the last level."""
        return self.fit(X).labels_

    def summary(self) -> dict[str, Any]:
        return {"levels": len(self.levels_), "clusters": int(self.labels_.max()) + 1}

    def __sklearn_tags__(self) -> Any:
        return replace(super().__sklearn_tags__(), estimator_type="clusterer")

    def _cap(self, rows: int) -> int:
        if self.max_size is None:
            return rows
        if isinstance(self.max_size, Integral):
            return min(check_integer("max_size", self.max_size, 1), rows)
        return max(math.ceil(check_number("max_size", self.max_size, 0, 1) * rows), _LEAST_CAP)

    def _restore(self, fitted: State) -> None:
        self.levels_: Int64s = fitted["levels"]
        self.labels_: Int64s = self.levels_[-1]
        self.thresholds_, self._fitted = fitted["thresholds"], fitted
        self.vectorizer_, self.n_features_in_ = fitted["vectorizer"], fitted["width"]


def _links(rows: Matrix, threshold: float) -> tuple[Int64s, Float32s]:
    """Find the similar pairs. Equal rows are only chained, as all their pairs would be too many."""
    plain, norms = rows.plain(), rows.norms()
    # Rows with the same products with random vectors are equal.
    probes = np.random.default_rng(0).random((rows.width, 2))
    _, firsts, kinds = np.unique(plain @ probes @ [1, 1j], return_index=True, return_inverse=True)
    order, distinct = kinds.argsort(kind="stable"), np.sort(firsts)
    is_copy = (np.diff(kinds[order]) == 0) & (norms[order[1:]] > 0)
    copies = np.column_stack([order[:-1], order[1:]])[is_copy]
    pairs, cosines = Nearest(as_matrix(plain[distinct])).pairs(threshold)
    return np.vstack([copies, distinct[pairs]]), np.append(np.ones(len(copies), "f"), cosines)


def _by_size(roots: Int64s, sizes: Int64s) -> Int64s:
    _, groups = np.unique(roots, return_inverse=True)
    return np.asarray(np.argsort(-np.bincount(groups, sizes), kind="stable").argsort()[groups])
