"""Sets of a segment's rows, as bits."""

from libc.stdint cimport int64_t, uint32_t

from nlpcore.core._native cimport count_bits, load64
from nlpcore.core._views cimport start_of

import numpy as np

from nlpcore.similarity.bounds import padded


def no_rows(row_count):
    return np.zeros(padded(row_count) // 32, np.uint32)


def all_rows(size_t row_count):
    bits = no_rows(row_count)
    bits[:row_count // 32], bits[row_count // 32] = 0xFFFFFFFF, (1u << row_count % 32) - 1
    return bits


def add_rows(uint32_t[::1] bits, const uint32_t[::1] rows):
    set_bits(start_of(bits), start_of(rows), rows.shape[0])


def has_rows(const uint32_t[::1] bits, const uint32_t[::1] rows):
    result = np.empty(rows.shape[0], np.bool_)
    cdef unsigned char[::1] found = result
    cdef Py_ssize_t i
    for i in range(rows.shape[0]):
        found[i] = has_bit(start_of(bits), rows[i])
    return result


def count_rows(const uint32_t[::1] bits):
    cdef Py_ssize_t count = 0, i
    for i in range(0, bits.shape[0], 2):
        count += count_bits(load64(&bits[i]))
    return count


def count_by_group(const uint32_t[::1] bits, const uint32_t[::1] rows, const int64_t[::1] starts):
    """How many of each group of `rows` are in the set."""
    result = np.empty(starts.shape[0] - 1, np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            counts[i] = count_in(&bits[0], start_of(rows) + starts[i], starts[i + 1] - starts[i])
    return result
