"""Drawing words with probability proportional to p^(1 / temperature), exactly.

A draw picks among the successors of all suffixes of the context, hidden ones included, and is
repeated if the pick is hidden. That needs only each list's total, which depends on its own
context alone, so the long lists are summed once.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, M_LN10, exp, log
from libc.stdint cimport int32_t, uint32_t

from nlpcore.lm._states cimport Context, State, backed_off, step
from nlpcore.lm._symbols cimport END, MAX_ORDER, START
from nlpcore.lm.prediction._successors cimport fill_logprobs, is_hidden, successors
from nlpcore.lm.storage._packed cimport PackedTrie, Range, logprob_at, word_at

import numpy as np

cdef enum:
    SHORT_LIST = 16  # a list up to this long is cheaper to sum again than to cache
    # At a low temperature hidden words can hold nearly all the mass, so after this many rejections
    # the whole distribution is computed.
    MOST_REJECTIONS = 64
    RANDOM_BLOCK = 256


# A list of log probabilities, as running sums of their powers relative to the largest.
cdef struct Urn:
    const double *sums
    size_t size
    double log_total  # ln of the total of the powers themselves


@cython.final
cdef class Sampler:
    cdef PackedTrie trie
    cdef double exponent  # ln(10) / temperature
    cdef object generator
    cdef double[::1] uniforms
    cdef size_t uniforms_left
    cdef float[::1] scratch  # a value for each word
    cdef dict long_lists
    cdef double short_lists[MAX_ORDER][SHORT_LIST]

    def __cinit__(self, PackedTrie trie not None, double temperature, generator):
        self.trie, self.exponent, self.generator = trie, M_LN10 / temperature, generator
        self.scratch = np.empty(trie.vocabulary_size, np.float32)
        self.long_lists = {}

    def sentence(self, State state not None, size_t most_words):
        """The ids of the words drawn before ``</s>``."""
        cdef Context context
        cdef int32_t word
        cdef list words = []
        state.read(self.trie, &context)
        while <size_t> len(words) < most_words and (word := self.draw(&context)) != END:
            PyErr_CheckSignals()
            words.append(word)
            step(self.trie, context.entries, context.length, word, &context)
        return words

    cdef int32_t draw(self, const Context *context) except -1:
        cdef Urn urns[MAX_ORDER]
        cdef double sums[MAX_ORDER]
        cdef double largest = -INFINITY, total = 0
        cdef size_t used, index
        cdef uint32_t word
        for used in range(context.length + 1):
            urns[used] = self.urn_of(context, used)
            sums[used] = urns[used].log_total + self.exponent * backed_off(
                self.trie, context.entries, context.length, used, 0
            )
            largest = max(largest, sums[used])
        for used in range(context.length + 1):
            total += exp(sums[used] - largest)
            sums[used] = total

        if not total > 0:
            return self.draw_from_all(context)
        for _ in range(MOST_REJECTIONS):
            used = self.pick(Urn(&sums[0], context.length + 1, 0))
            word = index = self.pick(urns[used])
            if used:
                index += successors(self.trie, context, used).start
                word = word_at(&self.trie.levels[used + 1], index)
            if word != START and word < self.trie.vocabulary_size:
                if not is_hidden(self.trie, context, used, word):
                    return word
        return self.draw_from_all(context)

    cdef int32_t draw_from_all(self, const Context *context) except -1:
        cdef double[::1] sums = np.empty(self.trie.vocabulary_size)
        fill_logprobs(self.trie, context, &self.scratch[0])
        cdef Urn urn = self.sum_scratch(sums.shape[0], &sums[0])
        if not urn.log_total > -INFINITY:
            raise ValueError("the model gives every word probability 0 in some context")
        return self.pick(urn)

    cdef Urn urn_of(self, const Context *context, size_t used) except *:
        cdef Range found = Range(0, self.trie.vocabulary_size)
        cdef size_t i
        if used:
            found = successors(self.trie, context, used)
            found.size = min(found.size, self.trie.vocabulary_size)
        key = <size_t> found.start * MAX_ORDER + used
        if found.size > SHORT_LIST and key in self.long_lists:
            return (<LongList> self.long_lists[key]).urn
        if used:
            for i in range(found.size):
                self.scratch[i] = logprob_at(&self.trie.levels[used + 1], found.start + i)
        else:
            for i in range(found.size):
                self.scratch[i] = -INFINITY if i == START else self.trie.unigrams[i].logprob
        if found.size <= SHORT_LIST:
            return self.sum_scratch(found.size, self.short_lists[used])
        cdef LongList kept = LongList()
        kept.sums = np.empty(found.size)
        kept.urn = self.sum_scratch(found.size, &kept.sums[0])
        self.long_lists[key] = kept
        return kept.urn

    cdef Urn sum_scratch(self, size_t size, double *sums) noexcept:
        cdef double largest = -INFINITY, total = 0
        cdef size_t i
        for i in range(size):
            largest = max(largest, self.scratch[i])
        if largest == -INFINITY:
            return Urn(sums, size, -INFINITY)
        for i in range(size):
            total += exp(self.exponent * (self.scratch[i] - largest))
            sums[i] = total
        return Urn(sums, size, self.exponent * largest + log(total))

    cdef size_t pick(self, Urn urn) except? 0:
        """The first item whose running sum passes a uniform share of the total."""
        cdef size_t low = 0, high = urn.size - 1, middle
        if not self.uniforms_left:
            self.uniforms, self.uniforms_left = self.generator.random(RANDOM_BLOCK), RANDOM_BLOCK
        self.uniforms_left -= 1
        cdef double target = self.uniforms[self.uniforms_left] * urn.sums[high]
        while low < high:
            middle = (low + high) // 2
            if urn.sums[middle] > target:
                high = middle
            else:
                low = middle + 1
        return low


@cython.final
cdef class LongList:
    cdef double[::1] sums
    cdef Urn urn
