"""Saying what clusters of texts are about."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.terms.content_words import content_test
from nlpcore.terms.matrices import Sparse, as_kind, as_matrix
from nlpcore.terms.tfidf import TfidfVectorizer


class Cluster(NamedTuple):
    label: int
    size: int
    keywords: list[str]  # the content words whose mean weight is furthest above that of all texts
    central: list[int]  # the rows nearest to the centroid


def describe_clusters(
    matrix: Any,
    labels: ArrayLike,
    vectorizer: TfidfVectorizer,
    *,
    limit: int | None = None,
    keywords: int = 8,
    central: int = 3,
) -> list[Cluster]:
    """The `limit` largest clusters of the rows that a vectorizer made."""
    vocabulary = vectorizer.vocabulary_
    rows, labels = (
        as_kind(as_matrix(matrix, len(vocabulary)), Sparse).unit().plain(),
        np.asarray(labels),
    )
    if labels.shape != rows.shape[:1]:
        raise ValueError(f"expected {rows.shape[0]:,} labels, one for each row")
    usual, is_content = rows.mean(0), content_test(vectorizer.analyzer_)
    names, sizes = np.unique(labels, return_counts=True)
    clusters = []
    for name in names[np.argsort(-sizes, kind="stable")[:limit]].tolist():
        members = np.flatnonzero(labels == name)
        centroid = rows[members].mean(0)
        present = np.flatnonzero(centroid)
        ranked = present[np.argsort((usual - centroid)[present], kind="stable")[: 20 * keywords]]
        terms = list(map(vocabulary.word, ranked.tolist()))
        words = (list(filter(is_content, terms)) or terms)[:keywords]
        nearest = np.argsort(-(rows[members] @ centroid), kind="stable")[:central]
        clusters.append(Cluster(name, len(members), words, members[nearest].tolist()))
    return clusters
