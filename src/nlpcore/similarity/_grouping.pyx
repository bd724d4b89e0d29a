"""Sorting rows into bins, linking those with equal keys, and the union-find of a window."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from nlpcore.core._native cimport highest_bit, mix, prefetch
from nlpcore.core._views cimport start_of

import numpy as np

cdef enum:
    AHEAD = 16  # prefetch distance, in rows


def scatter(const int64_t[::1] words, const int64_t[::1] lengths, size_t count, int64_t window):
    """Rows in the order of their bins, and where each of the `count` bins starts and ends.

    The rows have the `lengths` in turn, over and over.
    """
    result, bound_array = np.empty(words.shape[0], np.int64), np.zeros(count + 2, np.int64)
    cdef int64_t[::1] ordered = result, bounds = bound_array
    cdef Py_ssize_t at = 0, row = 0, length
    cdef int64_t *end
    cdef size_t number
    with nogil:
        while at < words.shape[0]:
            bounds[bin_of(words[at], count, window) + 2] += lengths[row]
            at, row = at + lengths[row], row + 1 if row + 1 < lengths.shape[0] else 0
        for number in range(count):
            bounds[number + 2] += bounds[number + 1]
        at = row = 0
        while at < words.shape[0]:
            end, length = &bounds[bin_of(words[at], count, window) + 1], lengths[row]
            memcpy(&ordered[end[0]], &words[at], 8 * length)
            end[0] += length
            at, row = at + length, row + 1 if row + 1 < lengths.shape[0] else 0
    return result, bound_array[:count + 1]


def joined_bytes(pieces):
    """The bytes of some flat arrays. `numpy.concatenate` would let go of the GIL for each one."""
    cdef int64_t[:, ::1] spans = np.empty((len(pieces), 2), np.int64)  # an address and a size
    cdef Py_ssize_t size = 0, i
    cdef Py_buffer buffer
    for i, piece in enumerate(pieces):
        PyObject_GetBuffer(piece, &buffer, PyBUF_SIMPLE)
        spans[i, 0], spans[i, 1] = <size_t> buffer.buf, buffer.len
        size += buffer.len
        PyBuffer_Release(&buffer)  # `pieces` keeps the array alive.
    result = np.empty(size, np.uint8)
    cdef uint8_t[::1] data = result
    cdef uint8_t *out = start_of(data)
    with nogil:
        for i in range(spans.shape[0]):
            memcpy(out, <void *> <size_t> spans[i, 0], spans[i, 1])
            out += spans[i, 1]
    return result


def keyed(const uint64_t[::1] keys, const uint8_t[::1] counts, int64_t first, int64_t[:, ::1] rows):
    """Fill `rows` with each key and the index of its record."""
    cdef Py_ssize_t done = 0, record, _
    with nogil:
        for record in range(counts.shape[0]):
            for _ in range(counts[record]):
                rows[done, 0], rows[done, 1], done = keys[done], first + record, done + 1


def link(int64_t[:, ::1] rows):
    """Move the first row of each key to the front, and return their number.

    Also returns an edge from each other row's record to the first row's, with its later end first.
    """
    cdef Py_ssize_t size = rows.shape[0], distinct = 0, count = 0, row
    cdef int shift = 62 - highest_bit(size | 1)
    cdef size_t mask = (~<uint64_t> 0) >> shift, at
    cdef uint32_t[::1] slots = np.zeros(mask + 1, np.uint32)  # a first row's number, from 1
    result = np.empty((size, 2), np.int64)
    cdef int64_t[:, ::1] edges = result
    cdef int64_t key, record, other
    with nogil:
        for row in range(size):
            prefetch(&slots[mix(~rows[min(row + AHEAD, size - 1), 0]) >> shift])
            key, record = rows[row, 0], rows[row, 1]
            at = mix(~key) >> shift
            while slots[at] and rows[slots[at] - 1, 0] != key:
                at = (at + 1) & mask
            if slots[at]:
                other = rows[slots[at] - 1, 1]
                edges[count, 0], edges[count, 1] = max(record, other), min(record, other)
                count += 1
            else:
                rows[distinct, 0], rows[distinct, 1] = key, record
                slots[at] = distinct = distinct + 1
    return distinct, result[:count]


def unite(int64_t[::1] parents, int64_t first, const int64_t[:, ::1] edges):
    """Join the ends of each edge, where `parents` is the forest of the records from `first` on.

    A parent is never later than its child, and may lie before the window. -1 marks a record that
    no edge has touched. Returns the edges that this leaves between records before the window.
    """
    result = np.empty((edges.shape[0], 2), np.int64)
    cdef int64_t[:, ::1] left = result
    cdef Py_ssize_t count = 0, edge
    cdef int64_t one, other
    with nogil:
        for edge in range(edges.shape[0]):
            one = root_of(&parents[0], first, edges[edge, 0])
            other = root_of(&parents[0], first, edges[edge, 1])
            one, other = max(one, other), min(one, other)
            if one >= first:
                parents[one - first] = other
            elif one != other:
                left[count, 0], left[count, 1], count = one, other, count + 1
    return result[:count]


cdef inline int64_t root_of(int64_t *parents, int64_t first, int64_t record) noexcept nogil:
    """The record's root, or its first ancestor before the window. This halves the path."""
    cdef int64_t parent
    if record >= first and parents[record - first] < 0:
        parents[record - first] = record
    while record >= first and (parent := parents[record - first]) != record:
        if parent >= first:
            parents[record - first] = parent = parents[parent - first]
        record = parent
    return record


def flatten(int64_t[::1] parents, int64_t first):
    """Make each parent a root, or a record before the window."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(parents.shape[0]):
            if parents[row] >= first:
                parents[row] = parents[parents[row] - first]
