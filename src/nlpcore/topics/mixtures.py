"""Models in which a document is a mix of topics, and a topic a distribution over words."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, joined
from nlpcore.core.errors import InputError
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State
from nlpcore.core.threads import map_chunks, row_slices, run_chunks, slices
from nlpcore.terms.matrices import Matrix, Sparse, as_kind, column_sums, padded
from nlpcore.topics import _expectation, _tokens
from nlpcore.topics.base import TopicModel

# No probability is 0, and no product of two is so small that the CPU slows down.
FLOOR = 1e-15
# Up to here float32 counts exactly.
MAX_COUNT = 1 << 24

_INFERENCE_STEPS = 50
_PRODUCTS_AT_A_TIME = 1 << 23
_CELLS_AT_A_TIME = 1 << 18
_CACHED_CELLS = 1 << 16


class MixtureModel(TopicModel):
    """A topic model that gives probabilities, and so can be judged on held-out text.

    Attributes:
        document_topics_: The mix of each training document. Rows sum to 1, as in `components_`.
    """

    max_iter: int

    def perplexity(self, X: Any) -> float:
        """The perplexity of held-out documents, whose random halves predict each other.

        Words that training never saw are left out. The cut depends on the document alone.
        """
        return math.exp(-self._mean_logprob(as_counts(self._features(X), are_whole=True)))

    def score(self, X: Any, y: object = None) -> float:
        """Minus the natural log of `perplexity`, by which scikit-learn's searches choose."""
        return self._mean_logprob(as_counts(self._features(X)))

    def coherence(self, X: Any, k: int = 10) -> float:
        """The mean of `coherences`."""
        return float(self.coherences(X, k).mean())

    def coherences(self, X: Any, k: int = 10) -> Float64s:
        """For each topic, the mean NPMI of its top `k` words in some documents, pair by pair.

        A pair that shares no document counts as -1, and one that is in every document as 1.
        """
        present = (as_counts(self._features(X)).plain() > 0).tocsc().astype(np.float64)
        columns = self._top_columns(k)
        if columns.shape[1] < 2 or not present.shape[0]:
            raise InputError("coherence needs at least two words and one document")
        firsts, seconds = np.triu_indices(columns.shape[1], 1)
        means = []
        for words in columns:
            shares = (present[:, words].T @ present[:, words]).toarray() / present.shape[0]
            both, each = shares[firsts, seconds], shares.diagonal()
            with np.errstate(divide="ignore", invalid="ignore"):
                npmi = np.log(each[firsts] * each[seconds]) / np.log(both) - 1
            means.append(np.select([both == 0, both == 1], [-1, 1], npmi).mean())
        return np.array(means)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _mean_logprob(self, rows: Sparse) -> float:
        rows = replace(rows, weights=rows.weights * self._fitted["is_seen"][rows.terms])
        if not (tokens := rows.weights.sum(dtype=np.float64)):
            raise InputError("the documents have no word that the model knows")
        half, total = _expectation.halve(rows), 0.0
        for given in half, rows.weights - half:
            mixes = padded(self._infer(replace(rows, weights=given)))
            logs = np.log(_expectation.probabilities(rows, mixes, self._by_word))
            total += float(np.sum(logs * (rows.weights - given), dtype=np.float64))
        return total / float(tokens)

    def _infer(self, rows: Matrix) -> Float32s:
        """EM with the topics fixed, which gives a document the same mix every time."""
        counts, by_word, topics = as_counts(rows), self._by_word, len(self.components_)
        prior = np.maximum(self._fitted["alpha"], FLOOR)
        mixes = padded(np.full((len(counts), topics), 1 / topics))

        def settle(part: slice) -> int:
            expected = np.empty_like(mixes[part])
            for _ in range(_INFERENCE_STEPS):
                _expectation.expect(counts, part.start, mixes[part], by_word, expected)
                smoothed = expected[:, :topics] + prior
                mixes[part, :topics] = (smoothed / smoothed.sum(1, keepdims=True)).clip(FLOOR)
            return len(expected)

        with Progress("Inferring topics", "documents", len(counts)) as progress:
            for done in map_chunks(settle, parts_of(counts, 8 * by_word.shape[1])):
                progress.advance(done)
        return mixes[:, :topics].copy()

    def _learnt(
        self, counts: Sparse, documents: Float32s, words: Float32s, alpha: Any, beta: float
    ) -> State:
        """The fitted state, from counts with a column for each topic and their priors."""
        totals = (column_sums(words) + beta * len(words)).astype(np.float32)
        components = np.empty(words.shape[::-1], np.float32)
        mixes = np.empty(documents.shape, np.float32)

        def transpose(part: slice) -> None:
            components[:, part] = ((words[part] + beta) / totals).clip(FLOOR).T

        def normalise(part: slice) -> None:
            smoothed = documents[part] + np.asarray(alpha, np.float32)
            mixes[part] = smoothed / smoothed.sum(1, keepdims=True)

        run_chunks(transpose, slices(len(words), _CACHED_CELLS // len(totals) + 1))
        run_chunks(normalise, slices(len(mixes), _CELLS_AT_A_TIME // len(totals) + 1))
        return {
            "components": components,
            "documents": mixes,
            "alpha": np.asarray(alpha, np.float32),
            "is_seen": (margins_of(counts)[1] > 0).view(np.uint8),
        }

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        self.document_topics_, self.n_iter_ = self._documents, self.max_iter


def as_counts(rows: Matrix, are_whole: bool = False) -> Sparse:
    counts: Sparse = as_kind(rows, Sparse)

    def check(part: slice) -> None:
        values = counts.weights[part]
        if values.min() < 0:
            raise InputError("Negative values in data: expected a matrix of counts")
        if values.max() > MAX_COUNT:
            raise InputError(f"expected a matrix of counts from 0 to {MAX_COUNT:,}")
        if are_whole and (np.rint(values) != values).any():
            raise InputError("expected a matrix of whole counts, not of weights such as TF-IDF")

    run_chunks(check, slices(len(counts.weights), _CELLS_AT_A_TIME))
    return counts


def margins_of(counts: Sparse) -> tuple[Float64s, Float64s]:
    """The tokens of each document and of each word."""
    lengths, frequencies = [], np.zeros(counts.width)
    # Each part has sums of its own for every word, which are few beside its cells.
    parts = row_slices(counts.offsets, max(_CELLS_AT_A_TIME, 8 * counts.width))
    for part_lengths, part_frequencies in map_chunks(partial(_tokens.margins, counts), parts):
        lengths.append(part_lengths)
        frequencies += part_frequencies
    return joined(lengths, np.float64), frequencies


def parts_of(counts: Sparse, products_per_cell: int) -> list[slice]:
    return row_slices(counts.offsets, _PRODUCTS_AT_A_TIME // products_per_cell + 1)
