"""Turning counts into probabilities, for a run of whole contexts of one order.

Every method takes a discount from each count and passes the freed mass to the order below.
They differ in the discounts, and in who receives it: every word (interpolation), or only the
words that the context has not seen (backing off).

Most contexts have one or two successors, so the loops run over n-grams or over contexts, and
never over the n-grams of a context, whose end would be mispredicted.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from nlpcore.core._native cimport prefetch
from nlpcore.core._simd cimport simd

import numpy as np

cdef enum:
    AHEAD = 48  # prefetch distance, in items


cdef struct Context:
    double total
    double freed
    double covered  # the lower order's probability of the kept successors
    double successors


def add_continuations(const uint32_t[::1] suffixes, uint32_t[::1] continuations):
    """Count each n-gram as one left extension of its suffix."""
    cdef Py_ssize_t size = suffixes.shape[0], i
    with nogil:
        for i in range(size):
            prefetch(&continuations[suffixes[min(i + AHEAD, size - 1)]])
            continuations[suffixes[i]] += 1


def tally_counts(const uint32_t[::1] counts, uint32_t largest):
    """How many counts are 0, 1, ... `largest`."""
    # Four tables, so that a run of equal counts does not wait on one cell.
    result = np.zeros((4, largest + 2), np.int64)
    cdef int64_t[:, ::1] tallies = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            tallies[i & 3, min(counts[i], largest + 1)] += 1
    return result.sum(axis=0)[:largest + 1]


def gather(const double[::1] values, const uint32_t[::1] indices):
    result = np.empty(indices.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t size = indices.shape[0], i
    with nogil:
        for i in range(size):
            prefetch(&values[indices[min(i + AHEAD, size - 1)]])
            out[i] = values[indices[i]]
    return result


def log10(const double[::1] values):
    result = np.empty(values.shape[0], np.float32)
    cdef float[::1] logs = result
    with nogil:
        simd().log10_floats(&values[0], values.shape[0], &logs[0])
    return result


def smooth(
    const uint32_t[::1] parents,
    const uint32_t[::1] counts,
    const uint8_t[::1] kept,
    const double[::1] lower,
    const double[::1] discounts,
    bint interpolates,
    size_t vocabulary_size,
):
    """The probability of each n-gram, and the back-off weight of ``parents[0]`` to ``parents[-1]``.

    Count c loses ``discounts[c]``, and larger counts the last discount. An n-gram that is not
    `kept` loses everything. `lower` is the probability of each n-gram's suffix.
    """
    cdef Py_ssize_t size = parents.shape[0], i
    cdef uint32_t first = parents[0], last_discount = discounts.shape[0] - 1
    cdef size_t context_count = parents[size - 1] - first + 1, c
    probability_array, weight_array = np.empty(size), np.empty(context_count)
    cdef double[::1] probabilities = probability_array, weights = weight_array
    cdef double[::1] memory = np.zeros(context_count * sizeof(Context) // sizeof(double))
    cdef Context *contexts = <Context *> &memory[0]
    cdef Context *context
    cdef double count, is_kept, share
    with nogil:
        for i in range(size):
            context, count, is_kept = contexts + (parents[i] - first), counts[i], kept[i]
            probabilities[i] = is_kept * (count - discounts[min(counts[i], last_discount)])
            context.total += count
            context.freed += count - probabilities[i]
            if not interpolates:
                context.covered += is_kept * lower[i]
                context.successors += is_kept

        for c in range(context_count):
            context = contexts + c
            if context.total == 0:  # ends a sentence
                weights[c] = 1
            elif interpolates:
                weights[c] = context.freed / context.total
            else:
                weights[c] = katz_weight(context, vocabulary_size)

        for i in range(size):
            c = parents[i] - first
            share = interpolates | (kept[i] ^ 1)
            probabilities[i] = probabilities[i] / contexts[c].total + share * weights[c] * lower[i]
    return probability_array, weight_array


cdef inline double katz_weight(Context *context, size_t vocabulary_size) noexcept nogil:
    """Katz's alpha. It also adjusts the total of a context that his formula cannot normalise."""
    if context.successors == vocabulary_size:
        # No word is left to receive the freed mass, so the successors share it.
        context.total -= context.freed
        return 1
    if context.freed == 0:
        # No count was discounted. One more count, for all unseen words, keeps them possible.
        context.total += 1
        context.freed = 1
    return context.freed / context.total / max(1 - context.covered, 1e-15)
