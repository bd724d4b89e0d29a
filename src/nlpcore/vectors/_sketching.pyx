"""Shingles, the sketches made of them, and the search among sketches that share a bucket."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from nlpcore.core._native cimport (
    Memory, Span, check_signals, count_bits, highest_bit, load64, mix, reserve,
)
from nlpcore.core._simd cimport MIN_HASHES, simd
from nlpcore.core._topk cimport topk_entry
from nlpcore.core._views cimport start_of
from nlpcore.text._strings cimport Strings, Tokens
from nlpcore.vectors._found cimport Found

import numpy as np

SIGNATURE_SIZE = MIN_HASHES

cdef uint32_t[MIN_HASHES] MULTIPLIERS
for index in range(MIN_HASHES):
    MULTIPLIERS[index] = mix(index + 1) >> 32 | 1


# Open addressing over hashes, which are never 0.
cdef struct HashSet:
    Memory memory
    int shift
    size_t mask


cdef int clear(HashSet *items, size_t count) except -1 nogil:
    items.shift = 61 - highest_bit(count | 1)
    items.mask = (~<uint64_t> 0) >> items.shift
    memset(reserve(&items.memory, 8 * (items.mask + 1)), 0, 8 * (items.mask + 1))
    return 0


cdef inline uint64_t *slot_of(const HashSet *items, uint64_t hash) noexcept nogil:
    cdef uint64_t *slots = <uint64_t *> items.memory.data
    cdef size_t at = hash >> items.shift
    while (slots[at] != hash) & (slots[at] != 0):
        at = (at + 1) & items.mask
    return slots + at


cdef inline uint64_t stir(uint64_t hash, uint64_t more) noexcept nogil:
    hash = mix(hash ^ more)
    return hash ^ hash >> 32


cdef inline uint64_t hash_of(Strings strings, Span span) noexcept nogil:
    cdef size_t at = span.start, left = span.end - span.start
    cdef uint64_t hash = mix(left), last = 0
    while left > 8:
        hash, at, left = stir(hash, load64(strings.data + at)), at + 8, left - 8
    if left and at + 8 <= strings.size:
        last = load64(strings.data + at) & (~<uint64_t> 0) >> (64 - 8 * left)
    else:
        memcpy(&last, strings.data + at, left)
    return stir(hash, last)


def shingles(Strings texts, Tokens tokens not None, size_t size):
    """The hashes of each row's distinct runs of `size` tokens, and their number.

    A shorter row is one shingle. So is a text without tokens, unless it is empty.
    """
    hash_array = np.empty(tokens.count + tokens.rows + 1, np.uint64)
    count_array = np.empty(tokens.rows, np.int64)
    cdef uint64_t[::1] hashes = hash_array, words = np.empty(tokens.count + 1, np.uint64)
    cdef int64_t[::1] counts = count_array
    cdef HashSet seen = HashSet(Memory(NULL, 0), 0, 0)
    cdef size_t done = 0, row, first, length, before, at, i
    cdef uint64_t hash
    cdef uint64_t *slot
    try:
        with nogil:
            for i in range(tokens.count):
                words[i] = hash_of(tokens, tokens.spans[i])
            for row in range(tokens.rows):
                first, before = tokens.offsets[row], done
                length = tokens.offsets[row + 1] - first
                clear(&seen, length)
                for at in range(first, first + length - min(size, length) + (length > 0)):
                    hash = 0
                    for i in range(min(size, length)):
                        hash = stir(hash, words[at + i])
                    slot = slot_of(&seen, hash | 1)
                    hashes[done] = hash | 1
                    done += slot[0] == 0
                    slot[0] = hash | 1
                if (
                    not length and texts is not None
                    and texts.spans[row].start < texts.spans[row].end
                ):
                    hashes[done] = hash_of(texts, texts.spans[row]) | 1
                    done += 1
                counts[row] = done - before
    finally:
        free(seen.memory.data)
    return hash_array[:done], count_array


def band_keys(const uint64_t[::1] hashes, const int64_t[::1] counts, size_t band_size):
    """For each set, a key for each band of its MinHash signature. An empty set's are -1."""
    result = np.full((counts.shape[0], MIN_HASHES // band_size), -1, np.int64)
    cdef int64_t[:, ::1] keys = result
    cdef uint32_t signature[MIN_HASHES]
    cdef size_t first = 0, row, band, i
    cdef uint64_t key
    with nogil:
        for row in range(<size_t> counts.shape[0]):
            simd().min_hashes(start_of(hashes) + first, counts[row], MULTIPLIERS, signature)
            first += counts[row]
            for band in range(<size_t> keys.shape[1] if counts[row] else 0):
                key = 0
                for i in range(band_size):
                    key = (key + signature[band * band_size + i]) * <uint64_t> 0x9E3779B97F4A7C15u
                keys[row, band] = key >> 1
    return result


def sim_hashes(const uint64_t[::1] hashes, const int64_t[::1] counts):
    """Each bit is the one that most of a set's hashes have."""
    result = np.zeros(counts.shape[0], np.uint64)
    cdef uint64_t[::1] fingerprints = result
    cdef uint64_t lanes[8]  # a byte for each bit
    cdef int64_t ones[64]
    cdef Py_ssize_t first = 0, row, at, bit
    with nogil:
        for row in range(counts.shape[0]):
            memset(ones, 0, sizeof(ones))
            memset(lanes, 0, sizeof(lanes))
            for at in range(counts[row]):
                for bit in range(8):
                    lanes[bit] += (
                        stir(hashes[first + at], 0) >> bit & <uint64_t> 0x0101010101010101u
                    )
                if at % 255 == 254 or at + 1 == counts[row]:
                    for bit in range(64):
                        ones[bit] += <uint8_t> (lanes[bit % 8] >> (bit - bit % 8))
                    memset(lanes, 0, sizeof(lanes))
            for bit in range(64):
                fingerprints[row] |= <uint64_t> (2 * ones[bit] > counts[row]) << bit
            first += counts[row]
    return result


def match(
    const int32_t[:, ::1] buckets, Py_ssize_t bucket_count, const uint64_t[::1] hashes,
    const int64_t[::1] offsets, double least, bint drops,
):
    """Each item with the earlier ones that share a bucket with it and score at least `least`.

    The score is the Jaccard index of two sets of hashes, or without `offsets` minus the Hamming
    distance of two fingerprints. With `drops`, an item with a match is not offered to later ones,
    so copies cost no more than the first. A bucket of -1 is none.
    """
    cdef Py_ssize_t bands = buckets.shape[1], item, band, at
    cdef int32_t[::1] lasts = np.full(bucket_count + 1, -1, np.int32)
    cdef int32_t[::1] tried_for = np.full(buckets.shape[0], -1, np.int32)
    cdef int32_t[:, ::1] earlier = np.empty((buckets.shape[0], bands), np.int32)
    cdef HashSet own = HashSet(Memory(NULL, 0), 0, 0)
    cdef bint are_sets = offsets is not None, is_loaded
    cdef const uint64_t *all_hashes = start_of(hashes)
    cdef Found found = Found()
    cdef size_t before, tries = 0
    cdef int32_t other
    cdef double score
    try:
        with nogil:
            for item in range(buckets.shape[0]):
                before, is_loaded = found.count, False
                for band in range(bands):
                    other = earlier[item, band] = lasts[buckets[item, band] + 1]
                    while other >= 0:
                        if tried_for[other] != item:
                            tried_for[other], tries = item, tries + 1
                            if are_sets and not is_loaded:
                                is_loaded = not clear(&own, offsets[item + 1] - offsets[item])
                                for at in range(offsets[item], offsets[item + 1]):
                                    slot_of(&own, hashes[at])[0] = hashes[at]
                            if are_sets:
                                score = jaccard(&own, all_hashes, &offsets[0], item, other, least)
                            else:
                                score = -<int> count_bits(hashes[item] ^ hashes[other])
                            if score >= least:
                                found.add(item, topk_entry(score, other))
                        other = earlier[other, band]
                for band in range(0 if drops and found.count > before else bands):
                    if buckets[item, band] >= 0:
                        lasts[buckets[item, band] + 1] = item
                if tries > 100_000:
                    tries = check_signals()
    finally:
        free(own.memory.data)
    return found.arrays()


cdef inline double jaccard(
    const HashSet *own, const uint64_t *hashes, const int64_t *offsets, size_t item, size_t other,
    double least,
) noexcept nogil:
    """0 as soon as it must be below `least`."""
    cdef int64_t size = offsets[item + 1] - offsets[item]
    cdef int64_t shared = offsets[other + 1] - offsets[other]
    cdef int64_t together = size + shared, at
    cdef double needed = least * together / (1 + least) - 1e-6
    for at in range(offsets[other], offsets[other + 1]):
        shared -= slot_of(own, hashes[at])[0] == 0
        if min(shared, size) < needed:
            return 0
    return shared / <double> (together - shared)
