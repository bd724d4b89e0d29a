"""Gathering and counting at many indices, with prefetching. Indices are not checked."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from nlpcore.core._native cimport prefetch

import numpy as np

cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define nc_increment_atomically(cell) _InterlockedIncrement((volatile long *)(cell))
    #else
    #define nc_increment_atomically(cell) __atomic_fetch_add(cell, 1, __ATOMIC_RELAXED)
    #endif
    """
    void increment_atomically "nc_increment_atomically"(uint32_t *cell)

ctypedef fused Item:
    uint32_t
    uint64_t

cdef enum:
    AHEAD = 64  # prefetch distance, in items


def take(values, const uint32_t[::1] indices):
    """``values[indices]``, for items of four or eight bytes."""
    result = np.empty(indices.shape[0], values.dtype)
    if values.itemsize == 4:
        take_items[uint32_t](values.view(np.uint32), indices, result.view(np.uint32))
    else:
        take_items[uint64_t](values.view(np.uint64), indices, result.view(np.uint64))
    return result


cdef take_items(const Item[::1] values, const uint32_t[::1] indices, Item[::1] out):
    cdef Py_ssize_t size = indices.shape[0], i
    with nogil:
        for i in range(size):
            prefetch(&values[indices[min(i + AHEAD, size - 1)]])
            out[i] = values[indices[i]]


def increment(uint32_t[::1] counts, const uint32_t[::1] indices, bint is_shared=False):
    """Add 1 at each index. With `is_shared`, other threads may be adding to the same `counts`."""
    cdef Py_ssize_t size = indices.shape[0], i
    with nogil:
        for i in range(size):
            prefetch(&counts[indices[min(i + AHEAD, size - 1)]])
            if is_shared:
                increment_atomically(&counts[indices[i]])
            else:
                counts[indices[i]] += 1


def group_by_window(const uint32_t[::1] indices, int window_bits, Py_ssize_t windows):
    """Sort stably by ``index >> window_bits``.

    Returns each index within its window, the place that each went to, and where windows start.
    """
    cdef Py_ssize_t size = indices.shape[0], i, window
    grouped_array, place_array = np.empty((2, size), np.uint32)
    cdef uint32_t[::1] grouped = grouped_array, places = place_array
    start_array = np.zeros(windows + 2, np.int64)
    cdef int64_t[::1] starts = start_array
    with nogil:
        # A counting sort. Counts are stored two cells to the right and the cursors one cell to the
        # right, so that advancing the cursors leaves each window's start in its own cell.
        for i in range(size):
            starts[(indices[i] >> window_bits) + 2] += 1
        for window in range(windows):
            starts[window + 2] += starts[window + 1]
        for i in range(size):
            window = indices[i] >> window_bits
            places[i] = starts[window + 1]
            grouped[places[i]] = indices[i] - (window << window_bits)
            starts[window + 1] += 1
    return grouped_array, place_array, start_array[:windows + 1]
