from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from nlpcore.core._native cimport Memory, highest_bit, reserve


cdef void sign(const uint64_t *hashes, size_t count, uint32_t *signature) noexcept nogil


# Open addressing over hashes, which are never 0.
cdef struct HashSet:
    Memory memory
    int shift
    size_t mask


cdef inline int clear(HashSet *items, size_t count) except -1 nogil:
    # Each collision is a mispredicted branch, so a table that fits the cache is left emptier.
    items.shift = (60 if count < 4096 else 61) - highest_bit(count | 1)
    items.mask = (~<uint64_t> 0) >> items.shift
    memset(reserve(&items.memory, 8 * (items.mask + 1)), 0, 8 * (items.mask + 1))
    return 0


cdef inline uint64_t *slot_of(const HashSet *items, uint64_t hash) noexcept nogil:
    cdef uint64_t *slots = <uint64_t *> items.memory.data
    cdef size_t at = hash >> items.shift
    while (slots[at] != hash) & (slots[at] != 0):
        at = (at + 1) & items.mask
    return slots + at
