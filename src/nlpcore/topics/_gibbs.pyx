"""The state of LDA's sampler, and its steps from block to block. `gibbs.py` has the method."""

cimport cython
from libc.math cimport rint
from libc.stdint cimport int32_t, int64_t, uint64_t

from nlpcore.core._native cimport mix
from nlpcore.core._simd cimport TOKEN_GROUP, Token, TopicCounts, simd
from nlpcore.core._views cimport corner_of
from nlpcore.topics._turns cimport NO_PART, Gate, Turns

import numpy as np

from nlpcore.core.arrays import aligned_zeros

cdef enum:
    WEIGHTS_AT_A_TIME = 1 << 25  # These take about 15 ms.
    LEAST_WEIGHTS = 32  # A token takes as long as this many topics, even with fewer.


@cython.final
cdef class Chain:
    """Part d of the documents and part w of the words have block d x parts + w of the tokens."""

    cdef int32_t[:, ::1] tokens
    cdef const int64_t[::1] starts
    cdef float[:, ::1] document_counts, word_counts
    cdef int32_t[:, ::1] totals  # [w]: each topic's tokens among those words
    cdef int32_t[:, :, ::1] seen  # [d, w]: `totals[w]` as d left it
    cdef int64_t[:, ::1] known  # [d]: the sum of `seen[d]`
    cdef int64_t[::1] drawn  # [d]: the tokens that are done, of a block that is under way

    def __cinit__(self, tokens, starts, document_counts, word_counts, totals):
        self.tokens, self.starts, self.totals = tokens, starts, totals
        self.document_counts, self.word_counts = document_counts, word_counts
        self.seen = np.tile(totals, (len(totals), 1, 1))
        self.known = np.tile(totals.sum(0, np.int64), (len(totals), 1))
        self.drawn = np.zeros(len(totals), np.int64)

    def advance(
        self, Turns turns not None, const float[::1] alpha, const float[::1] betas, uint64_t seed
    ):
        """Do a chunk's worth of the turns, beside any other threads. Each sweep has its beta."""
        cdef size_t topics = self.totals.shape[1], width = alpha.shape[0]
        cdef double[::1] smoothed = np.empty(topics)
        cdef float[::1] scratch = aligned_zeros((TOKEN_GROUP + 1) * width, np.float32)
        cdef TopicCounts counts = TopicCounts(
            topics, width, &self.document_counts[0, 0], &self.word_counts[0, 0], &alpha[0], 0,
            &smoothed[0], &scratch[0],
        )
        cdef int64_t most = WEIGHTS_AT_A_TIME // max(width, <size_t> LEAST_WEIGHTS), drawn = 0, step
        cdef Gate gate = Gate()
        cdef int part
        with nogil:
            part = turns.exchange(NO_PART, False, &gate.waiter)
            while part != NO_PART:
                step = turns.done[part]
                counts.beta = betas[step // turns.parts]
                drawn += self.resample(&counts, part, step, most, seed)
                part = turns.exchange(
                    part, not self.drawn[part], &gate.waiter if drawn < most else NULL
                )

    cdef int64_t resample(
        self, TopicCounts *counts, int64_t part, int64_t step, int64_t most, uint64_t seed
    ) noexcept nogil:
        """Draw the next tokens of a step's block, at most `most`, and return their number."""
        cdef int64_t parts = self.totals.shape[0], words = (part + step) % parts
        cdef int64_t first = self.starts[part * parts + words] + self.drawn[part]
        cdef int64_t end = self.starts[part * parts + words + 1], count = min(end - first, most)
        cdef int32_t *totals = &self.totals[words, 0]
        cdef int32_t *seen = &self.seen[part, words, 0]
        cdef int64_t *known = &self.known[part, 0]
        cdef double mass = <double> counts.beta * self.word_counts.shape[0]
        cdef size_t topic
        cdef int64_t change
        for topic in range(counts.topics):
            known[topic] += totals[topic] - seen[topic]
            counts.totals[topic] = known[topic] + mass
        simd().sample_topics(
            counts, <Token *> corner_of(self.tokens) + first, count, mix(mix(seed + step) + first)
        )
        for topic in range(counts.topics):
            change = <int64_t> rint(counts.totals[topic] - mass) - known[topic]
            known[topic] += change
            totals[topic] = seen[topic] = totals[topic] + change
        self.drawn[part] = self.drawn[part] + count if first + count < end else 0
        return count
