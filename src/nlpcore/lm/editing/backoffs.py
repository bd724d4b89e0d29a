"""Back-off weights that make every context sum to 1, for a trie whose probabilities are set."""

from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float64s, Int64s
from nlpcore.core.progress import Progress
from nlpcore.core.threads import run_chunks
from nlpcore.lm import trie
from nlpcore.lm._scoring import score_last_words
from nlpcore.lm.results import probabilities
from nlpcore.lm.storage._lookup import Lookup
from nlpcore.lm.storage.hashed import HashedNgrams
from nlpcore.lm.trie import BackoffLevel, BackoffTrie

# Sums of float32 probabilities are good to about 1e-7, so they cannot show less being left.
LEAST_MASS = 1e-9

UNSET = np.float32(np.nan)


class Masses(NamedTuple):
    """The probability masses of a run of contexts h, where h' is h without its first word."""

    contexts: Int64s  # the index of each n-gram's context within the run
    own: Float64s  # p(w | h)
    lower: Float64s  # p(w | h')
    own_left: Float64s  # for each context, what its n-grams leave of 1
    lower_left: Float64s  # for each context, what the same words leave of 1 under h'


def masses(levels: list[BackoffLevel], chunk: slice, below: Lookup) -> Masses:
    """The masses of a chunk of the last of `levels`. `below` scores the orders below it."""
    parents = levels[-1].parents[chunk]
    contexts = parents.astype(np.int64) - parents[0]
    own = probabilities(levels[-1].logprobs[chunk])
    lower = probabilities(score_last_words(below, trie.spell(levels, chunk)[:, 1:]))
    own_left, lower_left = (
        np.maximum(1 - np.bincount(contexts, p), LEAST_MASS) for p in (own, lower)
    )
    return Masses(contexts, own, lower, own_left, lower_left)


def renormalise(model: BackoffTrie) -> None:
    """Set the weights that are `UNSET`, from the lowest order up, as each rests on those below."""
    with Progress("Normalising", "n-grams", sum(model.sizes[1:])) as progress:
        for order in range(2, len(model.levels) + 1):
            _renormalise_top(model.levels[:order])
            progress.advance(model.sizes[order - 1])


def _renormalise_top(levels: list[BackoffLevel]) -> None:
    backoffs = np.zeros(len(levels[-2]), np.float32)
    below = HashedNgrams.from_trie(BackoffTrie(levels[:-1], has_suffixes=False)).lookup

    def weigh(chunk: slice) -> None:
        found, first = masses(levels, chunk, below), int(levels[-1].parents[chunk][0])
        backoffs[first : first + len(found.own_left)] = np.log10(found.own_left / found.lower_left)

    run_chunks(weigh, levels[-1].context_chunks())
    old = levels[-2].backoffs[:]
    levels[-2].backoffs = np.where(np.isnan(old), backoffs, old)
