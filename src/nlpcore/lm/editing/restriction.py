"""A model over fewer words, in which those that stay keep their odds against each other.

Let Z(h) be the probability that one of the kept words follows h, and h' be h without its first
word. The new model is p(w | h) / Z(h). That is again a back-off model, with the weights
a(h) Z(h') / Z(h) in place of a(h). Summing over the kept words w that have an n-gram hw,

    Z(h) = sum p(w | h) + a(h) (Z(h') - sum p(w | h')).
"""

from dataclasses import replace

import numpy as np

from nlpcore.core.arrays import Float64s, Mask
from nlpcore.core.errors import InputError, warn
from nlpcore.core.progress import Progress
from nlpcore.core.threads import run_chunks
from nlpcore.core.workspace import Workspace, fill
from nlpcore.lm import trie
from nlpcore.lm._scoring import score_last_words
from nlpcore.lm.backoff import BackoffModel
from nlpcore.lm.editing import backoffs
from nlpcore.lm.results import probabilities
from nlpcore.lm.storage._lookup import Lookup
from nlpcore.lm.storage.hashed import HashedNgrams
from nlpcore.lm.symbols import MARKERS, START
from nlpcore.lm.trie import NO_BACKOFFS, BackoffLevel, BackoffTrie
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.text.word_lists import WordList, listed_words

_LEAST_PROBABILITY = 1e-99  # ARPA's stand-in for 0


def restrict(model: BackoffModel, words: WordList) -> tuple[BackoffTrie, Vocabulary]:
    model.check_normalised("distribution to restrict")
    is_kept = _kept_words(model.vocabulary, Vocabulary.from_strings(listed_words(words)))
    source = model.trie()
    levels, masks = [level.window() for level in source.levels], [is_kept]
    for level in levels[1:]:
        masks.append(masks[-1][level.parents[:]] & is_kept[level.words[:]])
    trie.prune(levels, masks, Workspace())
    return BackoffTrie(_conditioned(levels), source.has_suffixes), model.vocabulary.only(is_kept)


def _kept_words(known: Vocabulary, listed: Vocabulary) -> Mask:
    ids = known.ids(listed)
    if (ids < len(MARKERS)).all():
        raise InputError(f"the model has none of the listed words, such as {listed.word(0)!r}")
    if (is_unknown := ids < 0).mean() > 0.5:
        warn(
            f"the model lacks {is_unknown.sum():,} of the {len(ids):,} listed words, such as "
            f"{listed.word(int(is_unknown.argmax()))!r}: do they differ from its own in case?"
        )
    is_kept = np.arange(len(known)) < len(MARKERS)
    is_kept[ids[~is_unknown]] = True
    return is_kept


def _conditioned(levels: list[BackoffLevel]) -> list[BackoffLevel]:
    """Divide each context's probabilities by their sum, from the lowest order up."""
    unigrams = levels[0].logprobs[:]
    root = float(_log10(np.delete(probabilities(unigrams), START).sum(keepdims=True))[0])
    logprobs = np.where(np.arange(len(unigrams)) == START, unigrams, unigrams - root).clip(max=0)
    result, log_totals = [replace(levels[0], logprobs=logprobs)], list[BackoffLevel]()
    scores = _lookup(levels[:-1] or levels)
    with Progress("Normalising", "n-grams", sum(map(len, levels[1:]))) as progress:
        for order, level in enumerate(levels[1:], 2):
            contexts = levels[: order - 1]
            shorter = _shorter_totals(contexts, log_totals) if log_totals else 10**root
            own, lower = _sums(levels[:order], scores)
            weights = probabilities(contexts[-1].backoffs[:])
            totals = _log10(own + weights * np.maximum(shorter - lower, 0))
            result[-1].backoffs = (_log10(weights * shorter) - totals).astype(np.float32)
            logprobs = (level.logprobs[:] - totals[level.parents[:]]).clip(max=0)
            result.append(replace(level, logprobs=logprobs.astype(np.float32)))
            values = totals.astype(np.float32), np.zeros(len(totals), np.float32)
            log_totals.append(BackoffLevel(contexts[-1].parents, contexts[-1].words, *values))
            progress.advance(len(level))
    return result


def _sums(levels: list[BackoffLevel], scores: Lookup) -> tuple[Float64s, Float64s]:
    """The sums of p(w | h) and of p(w | h') over the last level's n-grams hw, for each h."""
    own, lower = np.zeros((2, len(levels[-2])))

    def add_up(chunk: slice) -> None:
        found = backoffs.masses(levels, chunk, scores)
        part = slice(first := int(levels[-1].parents[chunk][0]), first + len(found.own_left))
        own[part], lower[part] = (np.bincount(found.contexts, p) for p in (found.own, found.lower))

    run_chunks(add_up, levels[-1].context_chunks())
    return own, lower


def _shorter_totals(contexts: list[BackoffLevel], log_totals: list[BackoffLevel]) -> Float64s:
    """Z(h') for each n-gram h of the last level.

    A context that the model lacks has the Z of its longest suffix. So Z is looked up as a
    probability would be, in a model that has log Z for each n-gram and weights of 1.
    """
    lookup = _lookup(log_totals)
    found = fill(
        np.empty(len(contexts[-1]), np.float32),
        lambda chunk: score_last_words(lookup, trie.spell(contexts, chunk)[:, 1:]),
    )
    return probabilities(found[:])


def _lookup(levels: list[BackoffLevel]) -> Lookup:
    top = replace(levels[-1], backoffs=NO_BACKOFFS)
    return HashedNgrams.from_trie(BackoffTrie([*levels[:-1], top], has_suffixes=False)).lookup


def _log10(values: Float64s) -> Float64s:
    return np.asarray(np.log10(np.maximum(values, _LEAST_PROBABILITY)))
