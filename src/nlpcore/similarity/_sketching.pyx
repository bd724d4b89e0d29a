"""Shingles, the sketches made of them, and the search among fingerprints that share a bucket."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from nlpcore.core._native cimport Memory, Span, check_signals, count_bits, load64, mix, reserve
from nlpcore.core._simd cimport MIN_HASHES, simd
from nlpcore.core._topk cimport topk_entry
from nlpcore.core.strings cimport Strings, Tokens
from nlpcore.similarity._found cimport Found

import numpy as np

SIGNATURE_SIZE = MIN_HASHES

cdef uint64_t BASE = 0xD6E8FEB86659FD93u
cdef uint32_t[MIN_HASHES] MULTIPLIERS
for index in range(MIN_HASHES):
    MULTIPLIERS[index] = mix(index + 1) >> 32 | 1


cdef void sign(const uint64_t *hashes, size_t count, uint32_t *signature) noexcept nogil:
    """The MinHash signature of a set."""
    simd().min_hashes(hashes, count, MULTIPLIERS, signature)


cdef inline uint64_t stir(uint64_t hash, uint64_t more) noexcept nogil:
    hash = mix(hash ^ more)
    return hash ^ hash >> 32


cdef inline uint64_t hash_of(
    const uint8_t *data, size_t size, Span span, uint64_t seed
) noexcept nogil:
    cdef size_t at = span.start, left = span.end - span.start
    cdef uint64_t hash = left * BASE + seed, last = 0
    cdef uint64_t[2] hashes
    # Whether a word has over eight bytes is unpredictable, so it is hashed for either case.
    if 0 < left <= 16 and at + 16 <= size:
        last = (~<uint64_t> 0) >> (-8 * left & 63)
        hashes[0] = stir(hash, load64(data + at) & last)
        hashes[1] = stir(stir(hash, load64(data + at)), load64(data + at + 8) & last)
        return hashes[left > 8]
    while left > 8:
        hash, at, left = stir(hash, load64(data + at)), at + 8, left - 8
    if at > span.start:
        return stir(hash, load64(data + span.end - 8) >> 64 - 8 * left)
    memcpy(&last, data + at, left)
    return stir(hash, last)


# These bits say where a byte is a mark of prose. Every mark closes a word.
cdef enum:
    OPENS = 1
    CLOSES = 2
    CLOSES_NUMBER = 4

cdef uint8_t MARKS[256]
MARKS[:] = [
    OPENS * (sign in "\"',;") + CLOSES * (sign in "\"',;.:!?") + CLOSES_NUMBER * (sign in ",;.:?")
    for sign in map(chr, range(256))
]


cdef inline Span without_punctuation(const uint8_t *text, Span span) noexcept nogil:
    """A word without the quotes before it, and the marks of prose after it.

    All else bears on the meaning, as in ``-5``, ``C++``, ``3.14`` and ``!=``. After a digit, so do
    the marks of ``5!``, ``6'`` and ``6"``.
    """
    cdef bint follows_digit
    if span.start < span.end:  # The usual case of one mark is taken without a branch.
        span.end -= MARKS[text[span.end - 1]] >= CLOSES_NUMBER
    while span.start < span.end and MARKS[text[span.end - 1]]:
        follows_digit = span.end - span.start > 1 and b"0" <= text[span.end - 2] <= b"9"
        if follows_digit and not MARKS[text[span.end - 1]] & CLOSES_NUMBER:
            break
        span.end -= 1
    while span.start < span.end and MARKS[text[span.start]] & OPENS:
        span.start += 1
    return span


cdef size_t hash_words(Tokens tokens, size_t row, bint trims, uint64_t *words) noexcept nogil:
    """Hash a row's words and return their number. A row of punctuation alone is not trimmed."""
    cdef const uint8_t *text = <const uint8_t *> tokens.data
    cdef size_t count = 0, size = tokens.size
    cdef Span span
    for span in tokens.spans[tokens.offsets[row]:tokens.offsets[row + 1]]:
        if trims:
            span = without_punctuation(text, span)
        if span.start < span.end or not trims:
            words[count] = hash_of(text, size, span, 0)
            count += 1
    return hash_words(tokens, row, False, words) if trims and not count else count


def shingles(Tokens tokens not None, size_t size, bint trims):
    """The hashes of each row's distinct runs of `size` words, and their number.

    A shorter row is one shingle, unless it is empty. `trims` ignores the punctuation of prose.
    """
    hash_array = np.empty(tokens.count + 1, np.uint64)
    count_array = np.empty(tokens.rows, np.int64)
    cdef uint64_t[::1] hashes = hash_array, words = np.empty(tokens.count + 1, np.uint64)
    cdef int64_t[::1] counts = count_array
    cdef HashSet seen = HashSet(Memory(NULL, 0), 0, 0)
    cdef size_t done = 0, row, length, width, before, at, i
    cdef uint64_t hash, window, top_power
    cdef uint64_t *slot
    try:
        with nogil:
            for row in range(tokens.rows):
                length, before = hash_words(tokens, row, trims, &words[0]), done
                clear(&seen, length)
                # A shingle is a polynomial in its words' hashes, which rolls along the row.
                width, window, top_power = min(size, length), 0, 1
                for i in range(1, width):
                    window, top_power = window * BASE + words[i - 1], top_power * BASE
                for at in range(length - width + (length > 0)):
                    window = window * BASE + words[at + width - 1]
                    hashes[done] = hash = mix(window) | 1
                    window -= words[at] * top_power
                    slot = slot_of(&seen, hash)
                    done += slot[0] == 0
                    slot[0] = hash
                counts[row] = done - before
    finally:
        free(seen.memory.data)
    return hash_array[:done], count_array


def digests(Strings texts not None):
    """As `shingles`, but each text is a set of two hashes of all its bytes, unless it is blank."""
    hash_array, count_array = np.empty(2 * texts.count, np.uint64), np.zeros(texts.count, np.int64)
    cdef uint64_t[::1] hashes = hash_array
    cdef int64_t[::1] counts = count_array
    cdef const uint8_t *text = <const uint8_t *> texts.data
    cdef size_t done = 0, row, at
    cdef Span span
    with nogil:
        for row in range(texts.count):
            span = texts.spans[row]
            at = span.start
            while at < span.end and text[at] in b" \t\n\v\f\r":
                at += 1
            if at < span.end:
                hashes[done] = hash_of(text, texts.size, span, 0) | 1
                hashes[done + 1] = hash_of(text, texts.size, span, mix(BASE)) | 1
                counts[row], done = 2, done + 2
    return hash_array[:done], count_array


def bucket_keys(
    const uint64_t[::1] hashes, const int64_t[::1] counts, size_t band_size, int64_t most_exact
):
    """Keys that similar sets are likely to share, and how many of them each set has.

    A set has one key of all its hashes, unless it is empty. With over `most_exact` hashes, it also
    has one for each band of its MinHash signature. A copy of an earlier set needs none of those,
    since the first key links it to that set.
    """
    cdef size_t bands = MIN_HASHES // band_size, first = 0, done = 0, before, row, band, i
    key_array = np.empty(counts.shape[0] * (1 + bands), np.uint64)
    key_count_array = np.zeros(counts.shape[0], np.uint8)
    cdef uint64_t[::1] keys = key_array
    cdef uint8_t[::1] key_counts = key_count_array
    cdef HashSet seen = HashSet(Memory(NULL, 0), 0, 0)
    cdef uint32_t signature[MIN_HASHES]
    cdef uint64_t key
    cdef uint64_t *slot
    with nogil:
        clear(&seen, counts.shape[0])
        for row in range(<size_t> counts.shape[0]):
            if not counts[row]:
                continue
            key, before = 0, done
            for i in range(first, first + counts[row]):
                key += hashes[i]
            keys[done], done = key, done + 1
            if counts[row] > most_exact and not (slot := slot_of(&seen, key | 1))[0]:
                slot[0] = key | 1
                sign(&hashes[first], counts[row], signature)
                for band in range(bands):
                    key = band * BASE
                    for i in range(band * band_size, (band + 1) * band_size):
                        key = (key + signature[i]) * <uint64_t> 0x9E3779B97F4A7C15u
                    keys[done], done = key, done + 1
            key_counts[row] = done - before
            first += counts[row]
        free(seen.memory.data)
    return key_array[:done].copy(), key_count_array


def sim_hashes(const uint64_t[::1] hashes, const int64_t[::1] counts):
    """The SimHash of each set: every bit takes the majority value among the set's hashes."""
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


# An item in a bucket, and the link to the one that came before it there.
cdef struct Link:
    int32_t row
    uint32_t earlier  # 0 if there is none


def hamming_matches(
    const uint64_t[::1] fingerprints, const int32_t[:, ::1] buckets, Py_ssize_t bucket_count,
    unsigned most,
):
    """Each fingerprint with the earlier ones that share a bucket and differ in at most `most` bits.

    Row i of `buckets` has those of fingerprint i, where -1 is none.
    """
    cdef Py_ssize_t bands = buckets.shape[1], row, other, band
    cdef uint32_t[::1] lasts = np.zeros(bucket_count + 1, np.uint32)
    cdef int32_t[::1] tried_for = np.full(buckets.shape[0], -1, np.int32)
    cdef Memory link_memory = Memory(NULL, 0)
    cdef Link *links = NULL
    cdef Found found = Found()
    cdef size_t tries = 0, link_count = 1
    cdef uint32_t link
    try:
        with nogil:
            for row in range(buckets.shape[0]):
                for band in range(bands):
                    link = lasts[buckets[row, band] + 1]
                    while link:
                        other, link = links[link].row, links[link].earlier
                        if tried_for[other] != row:
                            tried_for[other], tries = row, tries + 1
                            if count_bits(fingerprints[row] ^ fingerprints[other]) <= most:
                                found.add(row, topk_entry(0, other))
                links = <Link *> reserve(&link_memory, (link_count + bands) * sizeof(Link))
                for band in range(bands):
                    if buckets[row, band] >= 0:
                        links[link_count] = Link(row, lasts[buckets[row, band] + 1])
                        lasts[buckets[row, band] + 1], link_count = link_count, link_count + 1
                if tries > 100_000:
                    tries = check_signals()
    finally:
        free(link_memory.data)
    return found.arrays()[:2]
