"""The statistics of all the live documents, and the weights that follow from them.

A score is computed from these at query time, so a change rewrites no posting. Impacts that were
made under earlier statistics still bound the weights once they are scaled by the drift since.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float64s, Int32s, Int64s
from nlpcore.core.scratch import ScratchPool
from nlpcore.core.threads import run_chunks
from nlpcore.search._querying import Searcher
from nlpcore.search._reading import Reader
from nlpcore.search._weighing import Method, Weigher, sums_of_squares
from nlpcore.search.documents import boosts_of
from nlpcore.search.impacts import Impacts
from nlpcore.search.segments import Part
from nlpcore.text.vocabulary import Vocabulary

SCORINGS = {method.name.lower(): method for method in Method}

# A quality of 0, such as no clicks yet, counts as this share of the least above 0.
_ZERO_SHARE = 0.1
_NO_FLOOR = 1e-300  # below any boost
# Looser impacts than this would leave many more documents to be scored, so they are made again.
_MOST_DRIFT = 1.02


class Scoring(NamedTuple):
    name: str
    k1: float
    b: float

    @property
    def method(self) -> Method:
        return SCORINGS[self.name]

    @property
    def has_norms(self) -> bool:
        """A cosine divides by a norm, which any change to the index changes through the idfs."""
        return self.method in (Method.COSINE, Method.SUBLINEAR)


class Terms(NamedTuple):
    """The terms of some parts."""

    vocabulary: Vocabulary
    dfs: Int64s  # the live documents with each term, in the field where they are most
    ids: list[list[Int32s]]  # for each part and each field, those of its terms


def terms_of(parts: Sequence[Part], prefix: str = "") -> Terms:
    found = [[reader.terms(prefix.encode()) for reader in part.readers] for part in parts]
    vocabulary = Vocabulary()
    ids = [[vocabulary.table.add(terms) for terms, _ in fields] for fields in found]
    dfs = np.zeros((max(map(len, found), default=1), len(vocabulary)), np.int64)
    for fields, part_ids in zip(found, ids, strict=True):
        for field, (_, counts) in enumerate(fields):
            dfs[field, part_ids[field]] += counts
    return Terms(vocabulary, dfs.max(0), ids)


def searcher_of(
    parts: Sequence[Part], scoring: Scoring, field_weights: Sequence[float], workers: ScratchPool
) -> Searcher:
    """Give the parts any impacts that they need, and make their searcher."""
    documents, least_boost = sum(map(len, parts)), least_boost_of(parts)
    mean_lengths = [_mean_length(parts, field, scoring) for field in range(len(field_weights))]
    terms = cache(partial(terms_of, parts))
    views = []
    for number, part in enumerate(parts):
        stored = part.segment.documents
        floor = least_boost if stored.has_zero_quality else _NO_FLOOR
        for field, weight in enumerate(field_weights):
            reader, statistics = part.readers[field], (mean_lengths[field], floor)
            least, most = _drift(reader.impacts, *statistics)
            if most > least * _MOST_DRIFT:
                norms = np.empty(0)
                if scoring.has_norms:
                    dfs = terms().dfs[terms().ids[number][field]]
                    norms = _inverse_roots(sums_of_squares(reader, scoring.method, dfs, documents))
                impacts = Impacts.blank(reader.inverted, *statistics, norms)
                reader, least, most = Reader(reader.inverted, reader.deletions, impacts), 1, 1
                _fill(Weigher(reader, stored.boosts, scoring, *statistics), reader.inverted.runs())
                part.readers[field] = reader
            views.append(
                (Weigher(reader, stored.boosts, scoring, *statistics), weight, least, most)
            )
    hit_makers = [part.segment.hit_maker for part in parts]
    return Searcher(scoring.method, documents, len(field_weights), hit_makers, views, workers)


def least_boost_of(parts: Sequence[Part]) -> float:
    """The boost of a document whose quality is 0, if there is one."""
    if not any(part.segment.documents.has_zero_quality for part in parts):
        return _NO_FLOOR
    least = min(part.least_quality for part in parts)
    floor = np.array([least * _ZERO_SHARE if least < math.inf else 1])
    return float(boosts_of(floor, parts[0].segment.documents.quality_weight)[0])


def _mean_length(parts: Sequence[Part], field: int, scoring: Scoring) -> float:
    """Every document has a text, if only an empty one, but another field may be a rare one."""
    if scoring.method != Method.BM25:
        return 1
    length = sum(part.totals[field][0] for part in parts)
    count = sum(part.totals[field][1] if field else len(part) for part in parts)
    return length / count if length else 1


def _drift(impacts: Impacts | None, mean_length: float, least_boost: float) -> tuple[float, float]:
    """The least and the most by which any weight has been multiplied since the impacts were made.

    BM25's c / (c + k1 (1 - b) + k1 b length / mean) rises with the mean, but less than it does.
    """
    if impacts is None:
        return 0, math.inf
    by_length, by_boost = mean_length / impacts.mean_length, least_boost / impacts.least_boost
    return min(by_length, 1) * min(by_boost, 1), max(by_length, 1) * max(by_boost, 1)


def _fill(weigher: Weigher, runs: list[slice]) -> None:
    run_chunks(lambda terms: weigher.fill(terms.start, terms.stop), runs)


def _inverse_roots(squares: Float64s) -> Float64s:
    inverses: Float64s = 1 / np.sqrt(np.where(squares > 0, squares, 1))
    return inverses
