"""The collapsed Gibbs sampler of LDA (Griffiths and Steyvers 2004).

A token of word w in document d is redrawn, with its own counts removed, from

    P(topic k) proportional to (n_dk + alpha_k) (n_wk + beta) / (n_k + V beta).

Documents and words are each cut into parts (Yan, Xu and Qi 2009). In a sweep, each part of the
documents meets the parts of the words in turn, and passes them on around a ring. Blocks that share
no row of counts run at once, so n_dk and n_wk are exact. For n_k, a part of the documents adds up
what each part of the words held when they last met, which is less than a sweep ago. Every draw thus
depends only on the blocks before it in its row and column, and not on the threads.
"""

import math
from collections.abc import Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int64s, offsets_of
from nlpcore.core.config import config, thread_count
from nlpcore.core.errors import InputError
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks, run_chunks
from nlpcore.terms.matrices import Sparse, padded, padded_zeros
from nlpcore.topics import _tokens
from nlpcore.topics._gibbs import Chain
from nlpcore.topics._turns import Turns
from nlpcore.topics.mixtures import MAX_COUNT, margins_of

# Within these, a weight neither overflows nor vanishes in float32.
LEAST_PRIOR, MOST_PRIOR = 1e-6, 1e6

_LEAST_BLOCK = 1024  # the fewest tokens that are worth a turn
_LEAST_SHARED = 1 << 16  # Fewer tokens stay in one block, where n_k is exact too.
_MOST_PARTS = 128
_SLOW_SHARE = 0.03  # This share of the tokens may have to be drawn one at a time.


class Sampler:
    def __init__(
        self, counts: Sparse, alpha: Float64s, beta: float, random: np.random.Generator
    ) -> None:
        self.alpha, self.beta, self._random = alpha, beta, random
        self._lengths, frequencies = margins_of(counts)
        if max(self._lengths.max(), frequencies.max()) > MAX_COUNT:
            raise InputError(
                f"LDA takes at most {MAX_COUNT:,} tokens in a document, or of one word: "
                "split long documents, and drop stop words"
            )
        self._parts = parts = _part_count(self._lengths, frequencies)
        self._documents = padded_zeros(len(counts), len(alpha))
        self._words = padded_zeros(counts.width, len(alpha))
        self._totals = np.zeros((parts, len(alpha)), np.int32)
        self._chain = self._start(counts, frequencies)

    @property
    def document_counts(self) -> Float32s:
        return self._documents[:, : len(self.alpha)]

    @property
    def word_counts(self) -> Float32s:
        return self._words[:, : len(self.alpha)]

    def sweep(self, betas: Sequence[float], progress: Progress) -> None:
        """Draw the topic of every token, once with each of the betas."""
        threads, left = min(thread_count(), self._parts), len(betas)
        turns = Turns(self._parts, self._parts * len(betas), max(self._parts // threads**2, 1))
        arguments = padded(self.alpha[None])[0], np.array(betas, np.float32), self._seed()
        chunks = takewhile(lambda _: turns.left, count())
        with config(threads=threads):
            for _ in map_chunks(lambda _: self._chain.advance(turns, *arguments), chunks):
                before, left = left, math.ceil(turns.left / self._parts**2)
                progress.advance(before - left)

    def improve_priors(self) -> None:
        """A few steps of Minka's fixed point towards the most likely alphas and beta."""
        documents, topics = np.nonzero(self.document_counts)
        in_documents = self.document_counts[documents, topics]
        in_words, repeats = np.unique(self.word_counts[self.word_counts > 0], return_counts=True)
        totals = self._totals.sum(0, np.int64)
        for _ in range(5):
            gains = np.bincount(topics, _rise(self.alpha[topics], in_documents), len(self.alpha))
            alpha = self.alpha * gains / _rise(self.alpha.sum(), self._lengths).sum()
            mass = self.beta * len(self._words)
            ratio = _rise(self.beta, in_words) @ repeats / _rise(mass, totals).sum()
            self.alpha = alpha.clip(LEAST_PRIOR, MOST_PRIOR)
            self.beta = float(
                np.clip(self.beta * ratio / len(self._words), LEAST_PRIOR, MOST_PRIOR)
            )

    def _start(self, counts: Sparse, frequencies: Float64s) -> Chain:
        """Give every token a block and a random topic."""
        parts, topics, seed = self._parts, len(self.alpha), self._seed()
        document_cuts, token_cuts = _even_cuts(self._lengths, parts)
        word_parts = np.arange(parts, dtype=np.uint8).repeat(
            np.diff(_even_cuts(frequencies, parts)[0])
        )
        tokens, sizes = np.empty((token_cuts[-1], 3), np.int32), np.zeros((parts, parts), np.int64)

        def deal(part: int) -> None:
            documents, own = slice(*document_cuts[part : part + 2]), tokens[token_cuts[part] :]
            _tokens.deal(
                counts,
                documents,
                word_parts,
                topics,
                seed + part,
                own,
                sizes[part],
                self._documents,
            )

        run_chunks(deal, range(parts))
        starts = offsets_of(sizes.ravel())

        def tally(part: int) -> None:
            bounds = starts[part:-1:parts], starts[part + 1 :: parts]
            _tokens.tally_words(tokens, *bounds, self._words, self._totals[part])

        run_chunks(tally, range(parts))
        return Chain(tokens, starts, self._documents, self._words, self._totals)

    def _seed(self) -> int:
        return int(self._random.integers(1 << 63))


def _part_count(lengths: Float64s, frequencies: Float64s) -> int:
    """The most parts that are about equal in size and whose blocks are worth a turn."""
    if (tokens := lengths.sum()) < _LEAST_SHARED:
        return 1
    largest = max(_part_for(lengths), _part_for(frequencies))
    return max(int(min(math.sqrt(tokens / _LEAST_BLOCK), tokens / largest, _MOST_PARTS)), 1)


def _part_for(sizes: Float64s) -> float:
    """The fewest tokens in a part of these documents or words.

    Tokens are drawn in groups that share no document and no word, and otherwise at half the speed.
    So all but a few tokens are to come from those that fill at most one place in a group.
    """
    total = sizes.sum()
    large = np.sort(sizes[sizes > total / (_MOST_PARTS * _tokens.GROUP)])[::-1]
    usual = large[large.cumsum() > _SLOW_SHARE * total]
    return float(max(sizes.max(), _tokens.GROUP * usual.max(initial=0)))


def _even_cuts(sizes: Float64s, parts: int) -> tuple[Int64s, Int64s]:
    """Where parts of about equal sums start and end, and the sums up to there."""
    sums = offsets_of(sizes.astype(np.int64))
    cuts = np.append(sums.searchsorted(sums[-1] * np.arange(parts) / parts), len(sizes))
    return cuts, sums[cuts]


def _rise(prior: Any, counts: Any) -> Float64s:
    """How much the digamma function rises from the prior to the prior plus each count."""
    from scipy.special import digamma

    return np.asarray(digamma(prior + counts.astype(np.float64)) - digamma(prior))
