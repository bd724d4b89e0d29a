"""Clustering into levels: stories from the bottom up, within topics from the top down."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise, repeat
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

import numpy as np

from nlpcore.core.arrays import Float32s, Int64s
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.estimator import with_options
from nlpcore.core.storable import State
from nlpcore.core.threads import map_chunks
from nlpcore.similarity._joining import join
from nlpcore.similarity.division import divide
from nlpcore.similarity.features import VectorEstimator
from nlpcore.similarity.nearest import Nearest
from nlpcore.terms.matrices import Matrix, Sparse, as_matrix, grouping
from nlpcore.terms.tfidf import TfidfVectorizer

# These suit TF-IDF. In small steps, centroids form before chains of documents can.
_STORY_THRESHOLDS = 0.5, 0.4, 0.3, 0.25, 0.2
_USUAL_MAX_SIZE = 0.05
_LEAST_CAP = 20  # the least size limit that a fractional `max_size` gives
_MOST_COMPARED = 2000  # Every pair in a topic is compared, so one with more rows is divided.

Level: TypeAlias = tuple[Int64s, float]  # the labels, and their threshold


@with_options
class ThresholdClustering(VectorEstimator):
    """Groups rows into stories and topics, level by level, without a number of clusters.

    Args:
        threshold: A cosine for each round, or one that is repeated until nothing joins. A round
            joins the clusters whose centroids reach it. By default the rows are first divided into
            topics and those into subtopics, within which the rounds go from 0.5 down to 0.2.
        max_size: The most rows in a cluster, or as a float their share, but at least 20. The most
            similar pairs join first. None is no limit. ``"auto"`` is 0.05, but none for topics.
        vectorizer: Turns texts into rows. The default is a plain `TfidfVectorizer`.

    Attributes:
        levels_: The labels at each level, from the finest. Each level's clusters lie within the
            next's. Cluster 0 is the largest.
        thresholds_: The threshold of each level, or 0 for topics.
        labels_: The last level.
    """

    threshold: float | Sequence[float] | None = None
    max_size: float | str | None = "auto"
    vectorizer: TfidfVectorizer | None = None

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster a matrix or texts."""
        thresholds = self._checked_thresholds()
        rows, vectorizer = self._learn_features(X)
        if self.threshold is None:
            most = len(rows) if self.max_size == "auto" else self._cap(len(rows))
            levels = _stories_and_topics(rows.unit(), self._cap(len(rows)), most)
        else:
            repeats = isinstance(self.threshold, Real)
            levels = _rounds(rows.unit(), thresholds, self._cap(len(rows)), repeats)
        counts = [len(rows), *(labels.max() + 1 for labels, _ in levels)]
        changed = [x for x, pair in zip(levels, pairwise(counts), strict=True) if pair[0] > pair[1]]
        labels, thresholds = map(list, zip(*(changed or levels[-1:]), strict=True))
        fitted = {"levels": np.array(labels), "thresholds": thresholds}
        return self._keep(**fitted, vectorizer=vectorizer, width=rows.width)

    def fit_predict(self, X: Any, y: object = None) -> Int64s:
        """`fit`, and the cluster of each row at the last level."""
        return self.fit(X).labels_

    def summary(self) -> dict[str, Any]:
        return {"levels": len(self.levels_), "clusters": int(self.labels_.max()) + 1}

    def __sklearn_tags__(self) -> Any:
        return replace(super().__sklearn_tags__(), estimator_type="clusterer")

    def _checked_thresholds(self) -> list[float]:
        given = np.atleast_1d(_STORY_THRESHOLDS if self.threshold is None else self.threshold)
        if not len(given):
            raise ValueError("threshold is a number, or a list of at least one")
        return [check_number("threshold", value, 1e-6, 1) for value in given.tolist()]

    def _cap(self, rows: int) -> int:
        size = _USUAL_MAX_SIZE if self.max_size == "auto" else self.max_size
        if size is None:
            return rows
        if isinstance(size, Integral):
            return min(check_integer("max_size", size, 1), rows)
        return max(math.ceil(check_number("max_size", size, 0, 1) * rows), _LEAST_CAP)

    def _restore(self, fitted: State) -> None:
        self.levels_: Int64s = fitted["levels"]
        self.labels_: Int64s = self.levels_[-1]
        self.thresholds_, self._fitted = fitted["thresholds"], fitted
        self.vectorizer_, self.n_features_in_ = fitted["vectorizer"], fitted["width"]


def _rounds(sums: Matrix, thresholds: Iterable[float], cap: int, repeats: bool) -> list[Level]:
    """The labels after each round. If it `repeats`, a round that joins something is made again."""
    labels, levels, pending = np.arange(len(sums)), [], list(thresholds)
    while pending:
        threshold = pending.pop(0)
        pairs, cosines = _links(sums, threshold)
        sizes = np.bincount(labels)
        groups = _by_size(join(pairs[np.argsort(-cosines, kind="stable")], sizes, cap), sizes)
        if groups.max() + 1 < len(sums):
            members = grouping(groups, np.arange(len(sums)), groups.max() + 1, len(sums))
            sums, labels = as_matrix(members @ sums.plain()), groups[labels]
            if repeats:
                pending.append(threshold)
        levels.append((labels, threshold))
    return levels


def _stories_and_topics(rows: Matrix, story_cap: int, topic_cap: int) -> list[Level]:
    plain, size = rows.plain(), len(rows)
    # A row of zeros is like no other, so it is in no part, and keeps a cluster to itself.
    parts = [members] if len(members := np.flatnonzero(rows.norms())) else []
    topics: list[Level] = []
    # All parts are divided twice, and then those that are still too large.
    for most in chain([None, None], repeat(min(_MOST_COMPARED, topic_cap))):
        if topics and all(len(part) <= (most or 1) for part in parts):
            break
        parts = list(chain.from_iterable(map_chunks(partial(_divided, plain, most), parts)))
        if all(len(part) <= topic_cap for part in parts):
            topics.insert(0, (_labelled(size, parts, [0] * len(parts)), 0.0))

    def stories_in(part: Int64s) -> list[Level]:
        return _rounds(_only(plain, part), _STORY_THRESHOLDS, story_cap, repeats=False)

    found = list(map_chunks(stories_in, parts))
    stories = [
        (_labelled(size, parts, [levels[index][0] for levels in found]), threshold)
        for index, threshold in enumerate(_STORY_THRESHOLDS)
    ]
    return stories + topics


def _divided(plain: Any, most: int | None, part: Int64s) -> list[Int64s]:
    """The topics in a part. Given `most`, only a larger part is divided, if need be into halves."""
    if len(part) <= (most or 1):
        return [part]
    labels = divide(_only(plain, part))
    if most and not labels.any():
        return np.array_split(part, 2)
    return [part[labels == label] for label in range(labels.max() + 1)]


def _only(plain: Any, members: Int64s) -> Matrix:
    """Some rows, without the columns that none of them uses."""
    rows = as_matrix(plain[members])
    if not isinstance(rows, Sparse):
        return rows
    is_used = np.bincount(rows.terms, minlength=1) > 0
    return replace(
        rows, terms=(is_used.cumsum(dtype=np.int32) - 1)[rows.terms], width=int(is_used.sum())
    )


def _labelled(size: int, parts: list[Int64s], inner: Sequence[Int64s | int]) -> Int64s:
    """The labels of all rows, from those within each part."""
    roots = np.arange(size)
    for part, labels in zip(parts, inner, strict=True):
        roots[part] = part[labels]
    return _by_size(roots, np.ones(size, np.int64))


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
