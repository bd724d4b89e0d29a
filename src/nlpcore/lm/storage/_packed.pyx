"""A trie in as few bits as it needs. The node of an n-gram is 1 + its index in its level.

A level has its words, its coded floats, and for each parent the index of its first child. Those
indices rise almost evenly, so a group of 32 parents stores its first one, and of the others only
their deviation from the straight line to the next group's: six to nine bits a parent in all.

A search is a chain of dependent reads. A batch takes one step of every search at a time, each
prefetching for its next step, so that the cache misses overlap.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t, uint64_t

from nlpcore.core._native cimport prefetch, select
from nlpcore.core._simd cimport NGRAM_BATCH, Queries
from nlpcore.lm.storage._lookup cimport Entry, KeyedLookup

import numpy as np


# The word, if it is there, is one of the `size` from `start` on.
cdef struct Search:
    uint32_t start
    uint32_t size
    uint32_t word
    uint32_t query


@cython.final
cdef class PackedTrie(KeyedLookup):
    def __cinit__(self):
        self.owners = []

    def add(self, packed):
        """Add the next order, a `packed.PackedLevel`, checking that no read can leave it."""
        cdef int order = len(self.owners) + 2
        cdef const uint32_t[:, ::1] groups = packed.groups
        cdef const uint32_t[::1] deviations = packed.deviations
        cdef const uint64_t[::1] words = packed.words, values = packed.values
        cdef Level level
        level.size = packed.size
        level.parent_count = self.levels[order - 1].size if order > 2 else self.vocabulary_size
        level.word_width = (self.vocabulary_size - 1).bit_length()
        level.logprobs, level.backoffs = coding_of(packed.logprobs), coding_of(packed.backoffs)
        widths = np.diff(packed.groups[:, 1].astype(np.int64))
        if (
            order > self.order
            or level.size > UINT32_MAX - 2 * GROUP
            or packed.groups.shape != (group_count(level.parent_count) + 1, 2)
            or not 0 <= widths.min() <= widths.max() <= 32
            or <size_t> deviations.shape[0] < <size_t> groups[groups.shape[0] - 1, 1] + 2
            or <size_t> words.shape[0] < <uint64_t> level.size * level.word_width // 64 + 3
            or <size_t> values.shape[0] < value_position(&level, level.size) // 64 + 3
        ):
            raise ValueError(f"the packed {order}-grams are invalid")
        level.groups = <const Group *> &groups[0, 0]
        level.deviations = <const char *> &deviations[0]
        level.words, level.values = <const char *> &words[0], <const char *> &values[0]
        self.levels[order] = level
        self.owners.append(packed)

    cdef bint is_context(self, int order, Entry entry) noexcept nogil:
        return children_of(&self.levels[order + 1], entry.node).size > 0

    cdef void find(self, const Queries *queries) noexcept nogil:
        cdef Level level = self.levels[queries.order]
        cdef Search searches[NGRAM_BATCH]
        cdef uint64_t keys[NGRAM_BATCH]
        cdef uint32_t nodes[NGRAM_BATCH]
        cdef uint32_t stops[NGRAM_BATCH]
        cdef Search search
        cdef size_t pending, i, kept, end
        cdef uint32_t half, index
        cdef bint is_found

        for i in range(queries.count):
            keys[i] = queries.keys[queries.ends[i]]
        pending = start_searches(&level, keys, queries.count, searches, nodes, stops)
        while pending > 1:
            kept = 0
            for i in range(pending):
                search = searches[i]
                half = search.size // 2
                index = search.start + half
                search.start = select(word_at(&level, index) <= search.word, index, search.start)
                search.size -= half
                prefetch_word(&level, search.start + search.size // 2)
                nodes[search.query], searches[kept] = search.start, search
                kept += search.size > 1
            pending = kept
        if pending:
            nodes[searches[0].query] = search_alone(&level, searches[0])

        for i in range(queries.count):
            index = nodes[i]
            is_found = (index < stops[i]) & (word_at(&level, index) == <uint32_t> keys[i])
            nodes[i] = select(is_found, index + 1, 0)
            prefetch(level.values + value_position(&level, select(is_found, index, 0)) // 8)
        for i in range(queries.count):
            end, index = queries.ends[i], nodes[i] - (nodes[i] != 0)
            queries.nodes[end], queries.logprobs[end] = nodes[i], logprob_at(&level, index)
            queries.backoffs[end] = backoff_at(&level, index)

    def entries(self, int order, size_t start, size_t stop):
        """The words, log probabilities and back-off weights of a range of n-grams."""
        cdef const Level *level = &self.levels[order]
        cdef size_t size = stop - start, i
        result = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.float32)
        cdef int32_t[::1] words = result[0]
        cdef float[::1] logprobs = result[1], backoffs = result[2]
        with nogil:
            for i in range(size):
                words[i], logprobs[i] = word_at(level, start + i), logprob_at(level, start + i)
                backoffs[i] = backoff_at(level, start + i)
        return result

    def child_counts(self, int order):
        """The number of children that each n-gram of the order below has in this order."""
        cdef const Level *level = &self.levels[order]
        result = np.empty(level.parent_count, np.uint32)
        cdef uint32_t[::1] counts = result
        cdef uint32_t parent
        with nogil:
            for parent in range(level.parent_count):
                counts[parent] = children_of(level, parent + 1).size
        return result


def pack_first_children(const uint32_t[::1] first_children):
    """The groups and deviations for an ascending array that ends with the size of the level."""
    cdef size_t last = first_children.shape[0] - 1, groups = group_count(last), g, rank, at = 0
    group_array = np.empty((groups + 1, 2), np.uint32)
    deviation_array = np.zeros(groups * GROUP + 2, np.uint32)
    cdef uint32_t[:, ::1] group_view = group_array
    cdef Group *out = <Group *> &group_view[0, 0]
    cdef uint32_t[::1] bits = deviation_array
    cdef uint32_t deviations[GROUP]
    cdef uint32_t first
    cdef uint64_t children, magnitudes, shifted
    cdef int64_t deviation
    cdef unsigned width
    with nogil:
        for g in range(groups):
            first = first_children[min(g * GROUP, last)]
            children, magnitudes = first_children[min((g + 1) * GROUP, last)] - first, 0
            for rank in range(<size_t> GROUP):
                deviation = <int64_t> (first_children[min(g * GROUP + rank, last)] - first)
                deviation -= <int64_t> (children * rank // GROUP)
                deviations[rank] = <uint32_t> deviation
                magnitudes |= 2 * deviation if deviation >= 0 else -2 * deviation - 1
            width = 0
            while magnitudes >> width and width < 32:  # at 32, sums wrap round to the right value
                width += 1
            out[g] = Group(first, at)
            for rank in range(<size_t> GROUP):
                shifted = <uint32_t> (deviations[rank] + (<uint64_t> 1 << width >> 1))
                shifted <<= rank * width % 32
                bits[at + rank * width // 32] |= <uint32_t> shifted
                bits[at + rank * width // 32 + 1] |= shifted >> 32
            at += width
        out[groups] = Group(first_children[last], at)
    return group_array, deviation_array[:at + 2].copy()


cdef size_t group_count(size_t parents) noexcept:
    # `children_of` reads up to two first children past the last parent's.
    return (parents + 1) // GROUP + 1


cdef Coding coding_of(coding) except *:
    cdef const float[::1] table = coding.table
    cdef unsigned width = coding.width
    if width > 32 or (table.shape[0] and <uint64_t> table.shape[0] != <uint64_t> 1 << width):
        raise ValueError("a table of quantised values is invalid")
    if table.shape[0]:
        return Coding(&table[0], 0, width)
    return Coding(NULL, coding.base, width)


cdef inline void prefetch_word(const Level *level, uint64_t index) noexcept nogil:
    prefetch(level.words + index * level.word_width // 8)


cdef inline uint32_t search_alone(const Level *level, Search search) noexcept nogil:
    """Finish a search that has no others to hide its cache misses, by prefetching both ways."""
    cdef uint32_t half, index
    while search.size > 1:
        half = search.size // 2
        index = search.start + half
        search.size -= half
        prefetch_word(level, search.start + search.size // 2)
        prefetch_word(level, index + search.size // 2)
        search.start = select(word_at(level, index) <= search.word, index, search.start)
    return search.start


cdef inline size_t start_searches(
    const Level *level, const uint64_t *keys, size_t count, Search *searches, uint32_t *starts,
    uint32_t *stops,
) noexcept nogil:
    """Find the children of each prefix, and list the searches that have more than one."""
    cdef size_t pending = 0, i
    cdef Range children
    for i in range(count):
        starts[i] = min(<uint32_t> ((keys[i] >> 32) - 1), level.parent_count)
        prefetch(level.groups + starts[i] // GROUP)
    for i in range(count):
        prefetch(level.deviations + 4 * <size_t> level.groups[starts[i] // GROUP].deviations)
    for i in range(count):
        children = children_of(level, keys[i] >> 32)
        starts[i], stops[i] = children.start, children.start + children.size
        prefetch_word(level, children.start + children.size // 2)
        searches[pending] = Search(children.start, children.size, <uint32_t> keys[i], i)
        pending += children.size > 1
    return pending
