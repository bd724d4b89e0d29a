"""The prefixes of a prefix filter (Xiao et al., PPJoin, 2008), which spares comparisons exactly.

Put all shingles in one order. If the first that two sets share leaves r shingles in one of them,
they share at most r, so their Jaccard index is at most r / n. A set's prefix is where that still
reaches the threshold. Any order gives the same matches, but with the rarest first, the boilerplate
of a site falls outside the prefixes, or so late in them that the bound rules it out.

Rarity comes from a count-min sketch, whose bytes count exactly at first and then logarithmically
(Morris, 1978). A token is 32 bits of a shingle's hash. Each group's hashes are salted differently,
so that the groups of a bin do not meet.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport Memory, mix, reserve
from nlpcore.core._views cimport start_of
from nlpcore.similarity._grouping cimport bin_of
from nlpcore.similarity._members cimport MEMBER_WORDS, SAME, Member, hashes_of, words_of

import numpy as np

from nlpcore.core.arrays import aligned_zeros

cdef enum:
    LINE = 64  # the cells in a line of the cache
    PREFIX_WORDS = 7

# A cell grows if a random number of 31 bits is below its entry here. Eight steps double a count.
cdef uint32_t[256] ODDS
ODDS[:] = [int(2 ** (31 - max(level - 8, 0) / 8)) if level < 255 else 0 for level in range(256)]


@cython.final
cdef class Rarity:
    """How often each shingle occurs in its group. Too few `cells` cost time, but no match."""

    cdef double threshold
    cdef uint8_t[::1] cells
    cdef uint32_t[::1] least_sizes  # by a hash of the group, at most the size of its smallest set
    cdef size_t lines

    def __init__(self, double threshold, size_t cells):
        self.threshold, self.lines = threshold, cells // LINE + 1
        self.cells = aligned_zeros(LINE * self.lines, np.uint8)
        self.least_sizes = np.full(self.lines, UINT32_MAX, np.uint32)

    def count(self, const int64_t[::1] members):
        """Every member of a bin must be counted before any prefix is chosen."""
        cdef const Member *member
        cdef const Member *uncopied = NULL
        cdef Py_ssize_t at = 0
        with nogil:
            while at < members.shape[0]:
                member = <const Member *> &members[at]
                at += words_of(member)
                if member.size != SAME:
                    self.count_set(member, member.index)
                    uncopied = member
                elif uncopied != NULL:  # One copy is enough to show that the shingles recur.
                    self.count_set(uncopied, member.index)
                    uncopied = NULL

    cdef void count_set(self, const Member *member, int64_t seed) noexcept nogil:
        cdef uint8_t *cells = &self.cells[0]
        cdef uint32_t *least = self.least_size(member.group)
        cdef uint64_t salt = mix(member.group), hash
        # A set draws one number for all its shingles, so those of one passage stay level.
        cdef uint32_t luck = mix(seed) >> 33
        cdef size_t lines = self.lines, first, second
        least[0] = min(least[0], <uint32_t> member.size)
        for hash in hashes_of(member)[:member.size]:
            first, second = first_cell(hash ^ salt, lines), second_cell(hash ^ salt, lines)
            cells[first] += luck < ODDS[cells[first]]
            cells[second] += luck < ODDS[cells[second]]

    def prefixes(self, const int64_t[::1] members, int64_t place):
        """A `Prefix` for each member that may have a match, and the sum of their reaches.

        The members start at `place` in their bin.
        """
        cdef Memory found = Memory(NULL, 0), keys = Memory(NULL, 0)
        cdef size_t at = 0, done = 0, last = 0, size = 0, reaches = 0
        cdef const Member *member
        cdef Prefix *prefix
        try:
            with nogil:
                while at < <size_t> members.shape[0]:
                    member = <const Member *> &members[at]
                    size = size if member.size == SAME else member.size
                    reserve(&found, done + sizeof(Prefix) + 4 * size + 4)
                    prefix = <Prefix *> (found.data + done)
                    if member.size != SAME:
                        self.choose(member, <uint64_t *> reserve(&keys, 8 * size), prefix)
                        prefix.place = place + at + MEMBER_WORDS
                    else:  # If the last one was left out, it is still here, with no reach.
                        memcpy(prefix, found.data + last, done - last)
                    prefix.index, last = member.index, done
                    if prefix.reach:
                        done, reaches = <char *> after(prefix) - found.data, reaches + prefix.reach
                    at += words_of(member)
            return np.frombuffer(bytearray(found.data[:done]), np.int64), reaches
        finally:
            free(found.data)
            free(keys.data)

    cdef void choose(self, const Member *member, uint64_t *keys, Prefix *prefix) noexcept nogil:
        """The shingles that no other set has come first in the order, and need no token."""
        cdef const uint8_t *cells = &self.cells[0]
        cdef size_t size = member.size, lines = self.lines, shared = 0, at
        cdef uint64_t salt = mix(member.group), hash, level, key
        # In one loop, each store's address would wait for a count, and so for a miss of the cache.
        for at in range(size):
            hash = hashes_of(member)[at] ^ salt
            level = min(cells[first_cell(hash, lines)], cells[second_cell(hash, lines)])
            keys[at] = level << 32 | <uint32_t> (hash >> 1)
        for key in keys[:size]:
            keys[shared] = key
            shared += key >> 32 > 1
        # A match shares at least t n shingles, and with a set of m at least (n + m) t / (1 + t).
        cdef double t = self.threshold, fewest = size * t
        cdef size_t length = places_leaving(shared, fewest)
        fewest = max(fewest, (size + self.least_size(member.group)[0]) * t / (1 + t))
        prefix[0] = Prefix(0, 0, -1, 0, size, shared, length, places_leaving(shared, fewest), -1)
        if prefix.reach:
            sort_least(keys, shared, length)
            tokens_of(prefix)[length] = 0  # This may be the padding.
            for at in range(length):
                tokens_of(prefix)[at] = <uint32_t> keys[at]

    cdef inline uint32_t *least_size(self, int64_t group) noexcept nogil:
        return &self.least_sizes[bin_of(~group, self.lines, 0)]


def dropped(const int64_t[::1] prefixes):
    """A row for each that has a partner: its index, its partner, and the bits of its score."""
    result = np.empty((prefixes.shape[0] // PREFIX_WORDS, 3), np.int64)
    cdef int64_t[:, ::1] rows = result
    cdef const Prefix *prefix = <const Prefix *> start_of(prefixes)
    cdef const Prefix *end = <const Prefix *> (start_of(prefixes) + prefixes.shape[0])
    cdef Py_ssize_t count = 0
    with nogil:
        while prefix < end:
            if prefix.partner >= 0:
                rows[count, 0], rows[count, 1] = prefix.index, prefix.partner
                memcpy(&rows[count, 2], &prefix.score, 8)
                count += 1
            prefix = after(prefix)
    return result[:count]


cdef inline size_t places_leaving(size_t count, double fewest) noexcept nogil:
    """How many of `count` places have at least `fewest` from there on, erring upwards."""
    return min(<size_t> max(count + 1 - fewest + 1e-6, 0.0), count)


cdef inline size_t first_cell(uint64_t hash, size_t lines) noexcept nogil:
    return ((hash >> 32) * lines >> 32) * LINE + (hash >> 1) % LINE


cdef inline size_t second_cell(uint64_t hash, size_t lines) noexcept nogil:
    """Another cell in the same line."""
    return first_cell(hash, lines) ^ ((hash >> 7) % LINE | 1)


cdef void sort_least(uint64_t *values, size_t size, size_t wanted) noexcept nogil:
    """Put the `wanted` least values first, in order, by a quicksort that has no branch on them."""
    cdef size_t below, through
    cdef uint64_t pivot
    while wanted and size > 1:
        pivot = values[size // 2]
        below = partition(values, size, pivot)
        sort_least(values, below, min(wanted, below))
        if below >= wanted:
            return
        through = below + partition(values + below, size - below, pivot + 1)
        values, size, wanted = values + through, size - through, wanted - min(through, wanted)


cdef inline size_t partition(uint64_t *values, size_t size, uint64_t pivot) noexcept nogil:
    """Put the values below `pivot` first, and return their number."""
    cdef size_t below = 0, at
    cdef uint64_t value
    for at in range(size):
        value = values[at]
        values[at] = values[below]
        values[below] = value
        below += value < pivot
    return below
