"""Putting edges and nodes in the order that PageRank wants. The callers vouch for the indices."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

from nlpcore.core._native cimport check_signals, prefetch

import numpy as np

cdef enum:
    AHEAD = 32
    NODES_BETWEEN_SIGNALS = 1 << 18
    CACHED_NODES = 1 << 15


def count_ends(
    const int32_t[::1] sources, const int32_t[::1] targets, uint32_t[::1] out_degrees,
    uint32_t[::1] in_degrees,
):
    cdef Py_ssize_t size = sources.shape[0], i
    cdef Py_ssize_t prefetched = size - 2 * AHEAD if in_degrees.shape[0] > CACHED_NODES else 0
    with nogil:
        for i in range(size):
            if i < prefetched:
                prefetch(&out_degrees[sources[i + 2 * AHEAD]])
                prefetch(&in_degrees[targets[i + 2 * AHEAD]])
            out_degrees[sources[i]] += 1
            in_degrees[targets[i]] += 1


def scatter(
    const int32_t[::1] sources, const int32_t[::1] targets, const double[::1] weights,
    const int32_t[::1] numbers, uint32_t[::1] cursors, int32_t[::1] sorted_sources,
    double[::1] sorted_weights,
):
    """Puts the new number of each source, and its weight, at the cursor of its target."""
    cdef Py_ssize_t size = sources.shape[0], i
    cdef Py_ssize_t prefetched = size - 2 * AHEAD if cursors.shape[0] > CACHED_NODES else 0
    cdef bint is_weighted = weights is not None
    cdef uint32_t place
    with nogil:
        for i in range(size):
            if i < prefetched:
                prefetch(&cursors[targets[i + 2 * AHEAD]])
                prefetch(&numbers[sources[i + AHEAD]])
                prefetch(&sorted_sources[cursors[targets[i + AHEAD]]])
            place = cursors[targets[i]]
            cursors[targets[i]], sorted_sources[place] = place + 1, numbers[sources[i]]
            if is_weighted:
                sorted_weights[place] = weights[i]


def components(const int64_t[::1] offsets, const int32_t[::1] sources):
    """The nodes by strongly connected component, each after all that have edges into it, and where
    the components start. This is Tarjan's algorithm, following edges backwards.
    """
    cdef Py_ssize_t size = offsets.shape[0] - 1
    order_array, start_array = np.empty(size, np.int32), np.zeros(size + 1, np.int32)
    cdef int32_t[::1] order = order_array, starts = start_array
    # 0 before a node is met, then the lowest number that it reaches, and at last INT32_MAX.
    cdef int32_t[::1] lows = np.zeros(size, np.int32)
    cdef int32_t[::1] waiting = np.empty(size, np.int32)
    cdef int32_t[:, ::1] path = np.empty((size, 2), np.int32)  # a node and its number
    cdef int64_t[::1] cursors = np.empty(size, np.int64)
    cdef int32_t root, node, low, other, depth, waits = 0, done = 0, count = 0, met = 0
    cdef int64_t at
    with nogil:
        for root in range(size):
            depth, other = -1, root
            while depth >= 0 or not lows[root]:
                if not lows[other]:
                    depth, met = depth + 1, met + 1
                    if not met % NODES_BETWEEN_SIGNALS:
                        check_signals()
                    path[depth, 0], path[depth, 1], cursors[depth] = other, met, offsets[other]
                    lows[other] = met
                node, at = path[depth, 0], cursors[depth]
                low = lows[node]
                while at < offsets[node + 1] and lows[sources[at]]:
                    low = min(low, lows[sources[at]])
                    at += 1
                lows[node] = low
                if at < offsets[node + 1]:
                    cursors[depth], other = at, sources[at]
                    continue
                waiting[waits], other = node, node
                waits += 1
                if low == path[depth, 1]:
                    while waits and lows[waiting[waits - 1]] >= low:
                        waits -= 1
                        order[done], lows[waiting[waits]] = waiting[waits], INT32_MAX
                        done += 1
                    count += 1
                    starts[count] = done
                depth -= 1
    return order_array, start_array[:count + 1]
