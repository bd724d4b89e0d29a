"""Static interpolation: one back-off model for a weighted average of several.

It has every n-gram that any part has, with exactly the average probability. Other n-grams back
off, with weights that make each context sum to 1, so they only come close to the average. A part
gives probability 0 to a word that it lacks and another part has.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int32s, Mask
from nlpcore.core.checks import check_number
from nlpcore.core.errors import InputError, warn
from nlpcore.core.progress import Progress
from nlpcore.core.workspace import Workspace, fill
from nlpcore.lm import trie
from nlpcore.lm._scoring import score_last_words
from nlpcore.lm.backoff import BackoffModel
from nlpcore.lm.counting.count_trie import CountTrie, WordChoice, merge_tries
from nlpcore.lm.editing import backoffs
from nlpcore.lm.results import probabilities
from nlpcore.lm.scoring import token_scores_batch
from nlpcore.lm.smoothing._smoothing import log10
from nlpcore.lm.symbols import START, UNKNOWN
from nlpcore.lm.trie import BackoffLevel, BackoffTrie, CountLevel, Level
from nlpcore.text.corpus import Corpus
from nlpcore.text.sources import Texts
from nlpcore.text.vocabulary import Vocabulary

_MAX_ITERATIONS = 1000
_TOLERANCE = 1e-6


class Mixture(NamedTuple):
    trie: BackoffTrie
    vocabulary: Vocabulary
    weights: list[float]


def mix(
    models: Sequence[BackoffModel], weights: Sequence[float] | None, held_out: Texts | None
) -> Mixture:
    for model in models:
        model.check_normalised("place in a mixture")
    if len(tokenizers := {str(model.tokenizer) for model in models}) > 1:
        raise ValueError(f"the models have different tokenizers: {sorted(tokenizers)}")
    if held_out is None:
        return _mixed(models, _checked_weights(weights, len(models)))
    if weights is not None:
        raise ValueError("give either weights or held-out text to learn them on")
    return _tuned(models, Corpus.from_texts(held_out, models[0].tokenizer))


def _checked_weights(weights: Sequence[float] | None, count: int) -> list[float]:
    given = [1.0] * count if weights is None else [check_number("a weight", w, 0) for w in weights]
    if len(given) != count or not any(given):
        raise ValueError(f"expected {count} weights, one for each model and not all 0")
    return [weight / sum(given) for weight in given]


def _tuned(models: Sequence[BackoffModel], held_out: Corpus) -> Mixture:
    if not len(held_out):
        raise InputError("the held-out text is empty")
    scores = [token_scores_batch(model, held_out, True, True) for model in models]
    logprobs = np.array([found.logprobs for found in scores], np.float64)
    is_unknown = np.array([found.unknown for found in scores])
    is_foreign: Mask = is_unknown & ~is_unknown.all(axis=0)
    mixture = _mixed(models, _learn_weights(np.where(is_foreign, 0, 10**logprobs)))

    # Backing off is not quite averaging, so where one part has nearly all the weight, it can win.
    # Not by lacking words, though: as <unk> they may look likelier than any real word.
    mixed = BackoffModel(mixture.trie, mixture.vocabulary, models[0].tokenizer)
    gains = logprobs - token_scores_batch(mixed, held_out, True, True).logprobs
    margins = np.minimum(gains.sum(axis=1), gains.sum(axis=1, where=~is_foreign))
    if margins.max() <= 0 or len(models) == 1:
        return mixture
    best = int(margins.argmax())
    warn(
        f"model {best + 1} alone predicts the held-out text better than the mixture with weights "
        f"{', '.join(f'{weight:.3g}' for weight in mixture.weights)}, so it gets all the weight"
    )
    return _mixed(models, [float(index == best) for index in range(len(models))])


def _learn_weights(table: Float64s) -> list[float]:
    """Learn the weights by EM, from each part's probability (rows) of each token (columns)."""
    table = table[:, table.any(axis=0)]
    weights = np.full(len(table), 1 / len(table))
    if not table.size:
        return [float(weight) for weight in weights]
    for _ in range(_MAX_ITERATIONS):
        mixed = np.einsum("m,mt->t", weights, table)
        shares = weights * np.einsum("mt,t->m", table, 1 / mixed)
        previous, weights = weights, shares / shares.sum()
        if np.abs(weights - previous).max() < _TOLERANCE:
            break
    return [float(weight) for weight in weights]


def _mixed(models: Sequence[BackoffModel], weights: list[float]) -> Mixture:
    parts = [(model, weight) for model, weight in zip(models, weights, strict=True) if weight]
    tries = [model.trie() for model, _ in parts]
    if len(parts) == 1:
        return Mixture(tries[0], parts[0][0].vocabulary, weights)
    has_suffixes = all(part.has_suffixes for part in tries)
    shapes, vocabulary = _union(tries, [model for model, _ in parts])
    del tries
    sources = [_Part(m, w, m.vocabulary.ids(vocabulary, UNKNOWN)) for m, w in parts]
    levels = []
    with Progress("Mixing", "n-grams", sum(map(len, shapes))) as progress:
        for order, shape in enumerate(shapes, 1):
            logprobs = _average(shapes[:order], sources)
            unset = np.full(len(shape) if order < len(shapes) else 0, backoffs.UNSET)
            levels.append(BackoffLevel(shape.parents, shape.words, logprobs, unset))
            progress.advance(len(shape))
    levels[0].logprobs[:][START] = 0
    mixture = BackoffTrie(levels, has_suffixes)
    backoffs.renormalise(mixture)
    return Mixture(mixture, vocabulary, weights)


def _union(tries: list[BackoffTrie], models: list[BackoffModel]) -> tuple[list[Level], Vocabulary]:
    """The n-grams of all the tries: their merged counts, where every count and suffix is 0."""
    order = max(len(part.levels) for part in tries)
    nothing = Level(*trie.every_word(0))
    parts = []
    for part, model in zip(tries, models, strict=True):
        shapes = [*part.levels, *[nothing] * (order - len(part.levels))]
        levels = [
            CountLevel(s.parents, s.words, *[np.zeros(len(s), np.uint32)] * 2) for s in shapes
        ]
        parts.append(CountTrie(levels, model.vocabulary, model.tokenizer))
    merged = merge_tries(parts, WordChoice(None, 1), Workspace())
    return [Level(level.parents[:], level.words[:]) for level in merged.levels], merged.vocabulary


class _Part(NamedTuple):
    model: BackoffModel
    weight: float
    own_ids: Int32s  # the part's id for each word of the mixture

    def share(self, rows: Int32s) -> Float64s:
        """The part's weighted probability of the last word of each row."""
        own = self.own_ids.take(rows[:, -len(self.model.sizes) :])
        found = probabilities(score_last_words(self.model.lookup, own))
        return np.where((own[:, -1] == UNKNOWN) & (rows[:, -1] != UNKNOWN), 0, self.weight * found)


def _average(levels: list[Level], parts: list[_Part]) -> Float32s:
    def average(chunk: slice) -> Float32s:
        rows = trie.spell(levels, chunk)
        return np.minimum(log10(np.sum([part.share(rows) for part in parts], axis=0)), 0)

    return fill(np.empty(len(levels[-1]), np.float32), average)[:]
