"""Merging sorted runs of n-grams, in pairs, without a branch on which run is ahead."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np


# Keys, and beside each the index that it had in the input.
cdef struct Items:
    uint64_t *keys
    uint32_t *sources


def merge_runs(
    uint64_t[::1] keys,
    const uint32_t[::1] counts,
    const uint32_t[::1] suffixes,
    const int64_t[::1] bounds,
):
    """Run i is ``keys[bounds[i]:bounds[i + 1]]``, which this overwrites. There is at least one key.

    Returns the columns of a level in which equal keys have their counts added, and the index in
    it of each input.
    """
    cdef size_t size = keys.shape[0], runs = bounds.shape[0] - 1, width = 1, first, i
    cdef uint64_t[::1] spare_keys = np.empty(size, np.uint64)
    cdef uint32_t[:, ::1] sources = np.empty((2, size), np.uint32)
    cdef Items current = Items(&keys[0], &sources[0, 0])
    cdef Items spare = Items(&spare_keys[0], &sources[1, 0])
    level, node_array = np.zeros((4, size), np.uint32), np.empty(size, np.uint32)
    cdef uint32_t[:, ::1] out = level
    cdef uint32_t[::1] nodes = node_array
    cdef uint32_t source, node = 0
    cdef uint64_t key, previous
    with nogil:
        for i in range(size):
            current.sources[i] = i
        while width < runs:
            first = 0
            while first < runs:
                merge_pair(
                    current, spare, bounds[first],
                    bounds[min(first + width, runs)], bounds[min(first + 2 * width, runs)],
                )
                first += 2 * width
            current, spare, width = spare, current, 2 * width

        previous = current.keys[0]
        for i in range(size):
            key, source = current.keys[i], current.sources[i]
            node += key != previous
            previous, nodes[source] = key, node
            out[0, node], out[1, node], out[3, node] = key >> 32, <uint32_t> key, suffixes[source]
            out[2, node] += counts[source]
    parents, words, totals, links = level[:, :node + 1]
    return [parents, words.view(np.int32), totals, links], node_array


cdef void merge_pair(
    Items items, Items out, size_t start, size_t middle, size_t stop
) noexcept nogil:
    cdef size_t left = start, right = middle, at = start, taken
    cdef size_t takes_right
    while left < middle and right < stop:
        takes_right = items.keys[right] < items.keys[left]
        taken = left + ((right - left) & -takes_right)
        out.keys[at], out.sources[at] = items.keys[taken], items.sources[taken]
        left, right, at = left + 1 - takes_right, right + takes_right, at + 1
    taken = left if left < middle else right
    memcpy(out.keys + at, items.keys + taken, (stop - at) * sizeof(uint64_t))
    memcpy(out.sources + at, items.sources + taken, (stop - at) * sizeof(uint32_t))
