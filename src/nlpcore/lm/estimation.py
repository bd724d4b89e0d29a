"""From a count trie to a back-off model, order by order, under any smoothing method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int64s, UInt32s
from nlpcore.core.errors import warn
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks, run_chunks, slices
from nlpcore.lm import _smoothing, pruning, trie
from nlpcore.lm.symbols import START
from nlpcore.lm.trie import CHUNK_NGRAMS, BackoffLevel, CountLevel
from nlpcore.text.vocabulary import Vocabulary


class Discounted(NamedTuple):
    """What a smoothing method makes of one order."""

    counts: UInt32s
    discounts: list[float]  # taken from counts of 1, 2, ...; the last also from all larger ones
    is_fallback: bool = False


class Smoothing(ABC):
    """One instance serves one estimation, which asks about the orders from the lowest up."""

    interpolates: ClassVar[bool]
    fallback: ClassVar[str] = ""  # what is done where discounts cannot be estimated
    default_prune: ClassVar[Sequence[int]] = (0,)

    @abstractmethod
    def discount(self, order: int, level: CountLevel, above: CountLevel | None) -> Discounted: ...


class Estimate(NamedTuple):
    levels: list[BackoffLevel]
    vocabulary: Vocabulary
    discounts: list[list[float]]


def estimate(
    counts: list[CountLevel], vocabulary: Vocabulary, method: Smoothing, thresholds: Sequence[int]
) -> Estimate:
    """Smooth and prune. This empties the list `counts`, to free each level once it is used."""
    predicted_words = int(pruning.kept_words(counts[0], thresholds[0]).sum()) - 1  # never <s>
    lower = np.array([1 / predicted_words])
    levels: list[BackoffLevel] = []
    masks, discounts, fallbacks = [], [], []
    with Progress("Smoothing", "n-grams", sum(map(len, counts))) as progress:
        for order, threshold in enumerate(thresholds, 1):
            level = counts.pop(0)
            if order == 1:
                level = _without_start(level)
            found = method.discount(order, level, counts[0] if counts else None)
            backoffs = np.zeros(len(lower), np.float32)
            job = _Order(level, found, threshold, method.interpolates, predicted_words)
            logprobs, lower = job.smooth(lower, backoffs, is_top=not counts)
            if levels:
                levels[-1].backoffs = backoffs
            levels.append(BackoffLevel(level.parents, level.words, logprobs, backoffs[:0]))
            masks.append(pruning.kept(order, level, threshold))
            discounts.append(found.discounts)
            fallbacks += [order] if found.is_fallback and len(level) else []
            progress.advance(len(level))

    if fallbacks:
        orders = "order" + "s" * (len(fallbacks) > 1) + " " + ", ".join(map(str, fallbacks))
        warn(
            f"the corpus is too small or too regular to estimate discounts for {orders}, "
            f"so {method.fallback}"
        )
    levels[0].logprobs[START] = 0  # a placeholder, with the value that KenLM gives it
    trie.prune(levels, masks)
    return Estimate(
        levels, vocabulary if masks[0] is None else vocabulary._only(masks[0]), discounts
    )


def counts_of_counts(counts: UInt32s, largest: int) -> Int64s:
    """n[r], the number of n-grams with count r, for r from 0 to `largest`."""
    chunks = (counts[chunk] for chunk in slices(len(counts), 16 * CHUNK_NGRAMS))
    tallies = map_chunks(lambda chunk: _smoothing.tally_counts(chunk, largest), chunks)
    return sum(tallies, np.zeros(largest + 1, np.int64))


def _without_start(unigrams: CountLevel) -> CountLevel:
    """``<s>`` is a context but never a prediction."""
    counts = unigrams.counts.copy()
    counts[START] = 0
    return CountLevel(unigrams.parents, unigrams.words, counts, unigrams.suffixes)


class _Order(NamedTuple):
    level: CountLevel
    discounted: Discounted
    threshold: int
    interpolates: bool
    predicted_words: int

    def smooth(
        self, lower: Float64s, backoffs: Float32s, is_top: bool
    ) -> tuple[Float32s, Float64s]:
        """Fill in the `backoffs` of the order below; return log and plain probabilities."""
        level, discounts = self.level, np.array([0.0, *self.discounted.discounts])
        logprobs = np.empty(len(level), np.float32)
        # The next order needs doubles: Katz subtracts sums of these from 1.
        probabilities = np.empty(0 if is_top else len(level))

        def smooth_chunk(chunk: slice) -> None:
            parents = level.parents[chunk]
            found, weights = _smoothing.smooth(
                parents,
                self.discounted.counts[chunk],
                (level.counts[chunk] > self.threshold).view(np.uint8),
                _smoothing.gather(lower, level.suffixes[chunk]),
                discounts,
                self.interpolates,
                self.predicted_words,
            )
            logprobs[chunk] = _smoothing.log10(found)
            backoffs[parents[0] : parents[-1] + 1] = _smoothing.log10(weights)
            if not is_top:
                probabilities[chunk] = found

        run_chunks(smooth_chunk, level.context_chunks())
        return logprobs, probabilities
