"""From a count trie to a back-off model, order by order, under any smoothing method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from nlpcore.core import columns
from nlpcore.core.arrays import Int64s
from nlpcore.core.columns import Column
from nlpcore.core.errors import warn
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_all, run_chunks
from nlpcore.core.workspace import Workspace
from nlpcore.lm import trie
from nlpcore.lm.counting import cutoffs
from nlpcore.lm.counting.count_trie import CountTrie
from nlpcore.lm.smoothing import _smoothing
from nlpcore.lm.symbols import START
from nlpcore.lm.trie import NO_BACKOFFS, BackoffLevel, BackoffTrie, CountLevel
from nlpcore.text.vocabulary import Vocabulary


class Order(NamedTuple):
    """One order, about to be smoothed."""

    number: int
    level: CountLevel
    above: CountLevel | None
    predicted_words: int  # all but <s>
    workspace: Workspace


class Formula(NamedTuple):
    """How a method treats one order. A count c in a context h gives the probability

        share * (c - discount) / (the counts in h + extra + extra_per_word * the words seen in h)

    and what that leaves of 1 goes to the order below.
    """

    counts: Column
    discounts: Sequence[float] = (0.0,)  # for counts of 1, 2, ...; the last for all larger ones
    share: float = 1.0
    extra: float = 0.0  # without interpolation, only in contexts that would have nothing left
    extra_per_word: float = 0.0
    interpolates: bool = True  # whether the words seen in h get some of what is left, too
    is_fallback: bool = False


class Smoothing(ABC):
    """One instance serves one estimation, which asks about the orders from the lowest up."""

    fallback: ClassVar[str] = ""  # what is done where discounts cannot be estimated
    default_prune: ClassVar[Sequence[int]] = (0,)

    def prepare(self, counts: CountTrie) -> list[float]:
        """Learn from all the counts at once. Returns the weight of each order, if there are any."""
        return []

    @abstractmethod
    def formula(self, order: Order) -> Formula: ...

    def finish(self, levels: list[BackoffLevel], workspace: Workspace) -> BackoffTrie:
        return BackoffTrie(levels, has_suffixes=True)


class Estimate(NamedTuple):
    trie: BackoffTrie
    vocabulary: Vocabulary
    discounts: list[list[float]]


def estimate(
    counts: CountTrie, method: Smoothing, thresholds: Sequence[int], workspace: Workspace
) -> Estimate:
    """Smooth and prune. This empties ``counts.levels``, to free each level once it is used."""
    pending = counts.levels
    predicted_words = int(cutoffs.kept_words(pending[0], thresholds[0]).sum()) - 1
    pending[0] = _without_start(pending[0])
    lower: Column = np.array([1 / predicted_words])
    levels: list[BackoffLevel] = []
    masks, discounts, fallbacks = [], [], []
    with Progress("Smoothing", "n-grams", sum(map(len, pending))) as progress:
        for number, threshold in enumerate(thresholds, 1):
            level = pending.pop(0)
            order = Order(
                number, level, pending[0] if pending else None, predicted_words, workspace
            )
            formula = method.formula(order)
            logprobs, lower, backoffs = _smooth(order, formula, threshold, lower)
            if levels:
                levels[-1].backoffs = backoffs
            levels.append(BackoffLevel(level.parents, level.words, logprobs, NO_BACKOFFS))
            masks.append(cutoffs.kept(number, level, threshold, workspace))
            discounts.append(list(formula.discounts))
            if formula.is_fallback and len(level):
                fallbacks.append(number)
            progress.advance(len(level))

    if fallbacks:
        orders = ("orders " if len(fallbacks) > 1 else "order ") + ", ".join(map(str, fallbacks))
        warn(
            f"the corpus is too small or too regular to estimate discounts for {orders}, "
            f"so {method.fallback}"
        )
    levels[0].logprobs[START : START + 1] = np.zeros(1)  # a placeholder, with KenLM's value
    trie.prune(levels, masks, workspace)
    vocabulary = counts.vocabulary if masks[0] is None else counts.vocabulary.only(masks[0][:])
    return Estimate(method.finish(levels, workspace), vocabulary, discounts)


def counts_of_counts(counts: Column, largest: int) -> Int64s:
    """n[r], the number of n-grams with count r, for r from 0 to `largest`."""
    chunks = columns.chunks(len(counts))
    tallies = map_all(lambda chunk: _smoothing.tally_counts(counts[chunk], largest), chunks)
    return sum(tallies, np.zeros(largest + 1, np.int64))


def _without_start(unigrams: CountLevel) -> CountLevel:
    """``<s>`` is a context but never a prediction."""
    counts = unigrams.counts[:].copy()
    counts[START] = 0
    return replace(unigrams, counts=counts)


def _smooth(
    order: Order, formula: Formula, threshold: int, lower: Column
) -> tuple[Column, Column, Column]:
    """This order's log and plain probabilities, and the back-off weights of the order below."""
    level, workspace = order.level, order.workspace
    logprobs = workspace.zeros(len(level), np.float32)
    backoffs = workspace.zeros(len(lower), np.float32)
    # The next order needs doubles: Katz subtracts sums of these from 1.
    probabilities = workspace.zeros(0 if order.above is None else len(level), np.float64)
    of_suffixes = workspace.gather(lower, level.suffixes)

    def smooth_chunk(chunk: slice) -> None:
        parents = level.parents[chunk]
        kept = (level.counts[chunk] > threshold).view(np.uint8)
        found, weights = _smoothing.smooth(
            parents, formula.counts[chunk], kept, of_suffixes(chunk), formula, order.predicted_words
        )
        logprobs[chunk] = _smoothing.log10(found)
        backoffs[parents[0] : parents[-1] + 1] = _smoothing.log10(weights)
        if order.above is not None:
            probabilities[chunk] = found

    run_chunks(smooth_chunk, level.context_chunks())
    return logprobs, probabilities, backoffs
