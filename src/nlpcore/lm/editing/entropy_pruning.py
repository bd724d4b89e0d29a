"""Entropy pruning (Stolcke 1998).

Dropping hw changes p(w | h) and the back-off weight of h. The relative entropy between the models
before and after is that change, weighted by the probability of h. Each n-gram is judged alone.
"""

import math
from itertools import pairwise

import numpy as np

from nlpcore.core.arrays import Float32s, Mask, UInt32s
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.progress import Progress
from nlpcore.core.threads import run_chunks, shared_pool, slices
from nlpcore.core.workspace import Workspace
from nlpcore.lm import trie
from nlpcore.lm.backoff import BackoffModel
from nlpcore.lm.editing import backoffs
from nlpcore.lm.results import probabilities
from nlpcore.lm.storage._lookup import Lookup
from nlpcore.lm.storage.ngrams import word_nodes
from nlpcore.lm.storage.packed import PackedNgrams
from nlpcore.lm.symbols import END, START
from nlpcore.lm.trie import CHUNK_NGRAMS, BackoffLevel, BackoffTrie

_LEAST_PROBABILITY = 1e-300


@shared_pool()
def entropy_prune(model: BackoffModel, threshold: float | None, size: int | None) -> BackoffTrie:
    model.check_normalised("entropy")
    if (threshold is None) == (size is None):
        raise ValueError("give either a threshold or a size to prune to")
    if size is None:
        least = math.log1p(check_number("threshold", threshold, 0))
    else:
        size = check_integer("size, which includes the unigrams,", size, model.sizes[0])

    source = model.trie()
    levels = [level.window() for level in source.levels]
    worths = _worths(levels, model.lookup)
    has_suffixes = _protect(levels, worths)
    if size is None:
        masks = [worth >= least for worth in worths]
    else:
        masks = _best(worths, size - len(levels[0]))
    for (level, above), mask in zip(pairwise(levels), masks, strict=True):
        # Kept suffixes keep their probabilities, so only a context that loses a word changes.
        level.backoffs = weights = np.where(has_suffixes, level.backoffs[:], backoffs.UNSET)
        weights[above.parents[:][~mask]] = backoffs.UNSET
    trie.prune(levels, [None, *masks], Workspace())
    pruned = BackoffTrie(levels, has_suffixes)
    backoffs.renormalise(pruned)
    return pruned


def _worths(levels: list[BackoffLevel], lookup: Lookup) -> list[Float32s]:
    """For each order above 1, the relative entropy in nats that dropping each n-gram would cost."""
    history = levels[0].logprobs[:].copy()  # the log probability of each n-gram as a context
    history[START] = history[END]  # as many sentences start as end
    worths, workspace = [], Workspace()
    with Progress("Weighing", "n-grams", sum(map(len, levels[1:]))) as progress:
        for order, level in enumerate(levels[1:], 2):
            history = workspace.build(
                len(level), np.float32, workspace.gather(history, level.parents)
            )[:]
            worths.append(_worth(levels[:order], history, lookup))
            history += level.logprobs[:]
            progress.advance(len(level))
    return worths


def _worth(levels: list[BackoffLevel], history: Float32s, lookup: Lookup) -> Float32s:
    worth = np.empty(len(history), np.float32)

    @np.errstate(all="ignore")
    def weigh(chunk: slice) -> None:
        contexts, own, lower, own_left, lower_left = backoffs.masses(levels, chunk, lookup)
        own_left, lower_left = own_left[contexts], lower_left[contexts]
        new_weight = (own_left + own) / (lower_left + lower)
        new_own = np.maximum(new_weight * lower, _LEAST_PROBABILITY)
        change = own * np.log(np.maximum(own, _LEAST_PROBABILITY) / new_own)
        change += own_left * np.log(own_left / lower_left / new_weight)
        worth[chunk] = probabilities(history[chunk]) * np.maximum(change, 0)

    run_chunks(weigh, levels[-1].context_chunks())
    # Absurd weights in a file give NaN, which would let an n-gram outlive its prefix.
    return np.nan_to_num(worth, copy=False, nan=np.inf)


def _protect(levels: list[BackoffLevel], worths: list[Float32s]) -> bool:
    """Make each n-gram worth as much as any that it is the prefix or suffix of, as KenLM needs
    both. Returns whether every suffix exists.
    """
    suffixes = _suffix_nodes(levels)
    for index in reversed(range(1, len(worths))):
        worth, links = worths[index], suffixes[index]
        np.maximum.at(worths[index - 1], levels[index + 1].parents[:], worth)
        np.maximum.at(worths[index - 1], links[links > 0] - 1, worth[links > 0])
    return all(links.all() for links in suffixes)


def _suffix_nodes(levels: list[BackoffLevel]) -> list[UInt32s]:
    """For each order above 1, 1 + the index of each n-gram's suffix, or 0 if that is absent."""
    lookup = PackedNgrams.from_trie(BackoffTrie(levels[:-1] or levels, False)).lookup
    found = [word_nodes(level.words[:]) for level in levels[1:2]]

    def link(order: int, level: BackoffLevel, of_parents: UInt32s) -> UInt32s:
        nodes = np.empty(len(level), np.uint32)

        def link_chunk(chunk: slice) -> None:
            prefixes = of_parents[level.parents[chunk]]
            nodes[chunk] = lookup.find_all(order - 1, prefixes, level.words[chunk])[0]

        run_chunks(link_chunk, slices(len(level), CHUNK_NGRAMS))
        return nodes

    for order, level in enumerate(levels[2:], 3):
        found.append(link(order, level, found[-1]))
    return found


def _best(worths: list[Float32s], count: int) -> list[Mask]:
    """Marks `count` n-grams. Ties go to the lower order, so none outlives its prefix or suffix."""
    if not count or count >= sum(map(len, worths)):
        return [np.full(len(worth), count > 0) for worth in worths]
    least = np.partition(np.concatenate(worths), -count)[-count]
    masks = [worth > least for worth in worths]
    count -= sum(int(mask.sum()) for mask in masks)
    for mask, worth in zip(masks, worths, strict=True):
        tied = np.flatnonzero(worth == least)[:count]
        mask[tied] = True
        count -= len(tied)
    return masks
