"""Counting and weighing the terms of each row."""

from libc.math cimport log, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from nlpcore.core._topk cimport TopK, topk_entry, topk_index, topk_offer, topk_sort

import numpy as np


# What a count c becomes.
cpdef enum Frequency:
    PRESENT  # 1
    RAW  # c
    SUBLINEAR  # 1 + ln c


ctypedef fused Real:
    float
    double


cdef enum:
    SMALL_COUNTS = 256

cdef double[SMALL_COUNTS] SUBLINEAR_VALUES
for count in range(1, SMALL_COUNTS):
    SUBLINEAR_VALUES[count] = 1 + log(count)


def count_rows(const int32_t[::1] ids, const int64_t[::1] lengths, Py_ssize_t id_count):
    """Each row's distinct ids, in order of first occurrence; their counts; and their offsets."""
    term_array = np.empty(ids.shape[0] + 1, np.int32)
    count_array = np.zeros(ids.shape[0] + 1, np.uint32)
    offset_array = np.empty(lengths.shape[0] + 1, np.int64)
    cdef int32_t[::1] terms = term_array
    # 1 + each id's latest place.
    cdef uint32_t[::1] counts = count_array, places = np.zeros(id_count, np.uint32)
    cdef int64_t[::1] offsets = offset_array
    cdef Py_ssize_t row, at, done = 0
    cdef uint32_t size = 0, first, place, is_new
    with nogil:
        offsets[0] = 0
        for row in range(lengths.shape[0]):
            first = size
            for at in range(done, done + lengths[row]):
                place = places[ids[at]]
                is_new, terms[size] = place <= first, ids[at]
                size += is_new
                place += (size - place) & (0u - is_new)
                places[ids[at]] = place
                counts[place - 1] += 1
            offsets[row + 1], done = size, done + lengths[row]
    return term_array[:size], count_array[:size], offset_array


def copy_rows(
    rows, const int32_t[::1] ids, int64_t first_cell, int64_t[::1] ends, int32_t[::1] terms,
    uint32_t[::1] counts, int64_t[::1] lengths,
):
    """Copy `TermCounts` to the part of larger ones that starts at `first_cell`.

    Term i becomes ``ids[i]``, unless `ids` is None.
    """
    cdef const int64_t[::1] own_offsets = rows.offsets, own_lengths = rows.lengths
    cdef const int32_t[::1] own_terms = rows.terms
    cdef const uint32_t[::1] own_counts = rows.counts
    cdef bint renumbers = ids is not None
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(ends.shape[0]):
            ends[row], lengths[row] = first_cell + own_offsets[row + 1], own_lengths[row]
        for at in range(terms.shape[0]):
            terms[at] = ids[own_terms[at]] if renumbers else own_terms[at]
            counts[at] = own_counts[at]


def renumber(
    int32_t[::1] terms, uint32_t[::1] counts, int64_t[::1] ends, Py_ssize_t first,
    const int32_t[::1] ids,
):
    """Renumber in place the rows that start at cell `first` and have the given `ends`.

    A term whose id is negative is dropped, and the cells after it move up.
    """
    cdef Py_ssize_t row, at, size = first
    with nogil:
        for row in range(ends.shape[0]):
            for at in range(first, ends[row]):
                terms[size], counts[size] = ids[terms[at]], counts[at]
                size += terms[size] >= 0
            first, ends[row] = ends[row], size


def weigh(
    rows, Py_ssize_t start, Py_ssize_t stop, Frequency frequency,
    const double[::1] term_factors, const double[:] row_factors, bint normalises, Real[::1] out,
):
    """For rows `start` to `stop`, write frequency * term factor * row factor.

    With `normalises`, a row is scaled to length 1 before the last factor is applied.
    """
    cdef const int64_t[::1] offsets = rows.offsets
    cdef const int32_t[::1] terms = rows.terms
    cdef const uint32_t[::1] counts = rows.counts
    cdef Py_ssize_t row, at
    cdef double weight, squares, factor
    with nogil:
        for row in range(start, stop):
            squares, factor = 0, row_factors[row]
            for at in range(offsets[row], offsets[row + 1]):
                weight = value_of(frequency, counts[at]) * term_factors[terms[at]]
                out[at], squares = weight, squares + weight * weight
            if normalises and squares:
                factor /= sqrt(squares)
            if factor != 1:
                for at in range(offsets[row], offsets[row + 1]):
                    out[at] *= factor


cdef inline double value_of(Frequency frequency, uint32_t count) noexcept nogil:
    if frequency == SUBLINEAR:
        return SUBLINEAR_VALUES[count] if count < SMALL_COUNTS else 1 + log(count)
    return count if frequency == RAW else 1


def heaviest(const int64_t[::1] offsets, const float[::1] weights, size_t k):
    """The cells of the `k` largest weights of each row, in falling order, row after row."""
    sizes = np.diff(offsets).clip(max=k)
    result = np.empty(sizes.sum(), np.int64)
    cdef int64_t[::1] cells = result
    cdef uint64_t[::1] heap = np.empty(sizes.max(initial=1), np.uint64)
    cdef Py_ssize_t row, done = 0
    cdef size_t i
    cdef TopK best
    if not k:
        return result
    with nogil:
        for row in range(offsets.shape[0] - 1):
            best = TopK(&heap[0], 0, k)
            for i in range(<size_t> (offsets[row + 1] - offsets[row])):
                topk_offer(&best, topk_entry(weights[offsets[row] + i], i))
            topk_sort(&best)
            for i in range(best.size):
                cells[done + i] = offsets[row] + topk_index(heap[i])
            done += best.size
    return result
