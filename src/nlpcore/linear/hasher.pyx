"""The rows of weights that belong to words and their n-grams, found as fastText finds them.

The features of a text are its words, its n-grams of words, and the n-grams of characters in each
``<word>`` (Joulin et al. 2017; Bojanowski et al. 2017). An n-gram has the row of the bucket that
its hash falls in. The hashes are part of fastText's file format, and of ours.
"""

cimport cython
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from nlpcore.core._native cimport Memory, Span, load64, reserve, select
from nlpcore.core._simd cimport LONGEST_SUBWORD, SUBWORD_BATCH, Buckets, Rows, simd
from nlpcore.text.word_table cimport WordTable

import numpy as np

from nlpcore.core.arrays import check_indices
from nlpcore.core.checks import check_integer


cdef extern from "ngram_buckets.h" nogil:
    const uint32_t FNV_BASIS "NC_FNV_BASIS"
    uint32_t load32 "nc_load32"(const void *address)
    uint32_t fnv_step "nc_fnv_step"(uint32_t hash, uint32_t byte)
    uint32_t bucket_of "nc_bucket_of"(const Buckets *buckets, uint64_t hash)
    uint32_t find_row "nc_find_row"(const Buckets *buckets, uint32_t bucket, int32_t *row)

cdef enum:
    NGRAM_MULTIPLIER = 116049371
    WIDENED = 16  # bytes

cdef bytes HIGH_BIT_BYTES = b"\x80" * WIDENED + bytes(WIDENED)
cdef const char *HIGH_BITS = HIGH_BIT_BYTES

MOST_BUCKETS = 1 << 28


@cython.final
cdef class Hasher:
    """Finds rows in a table of `height` rows.

    Args:
        buckets: How many buckets the hashes fall in.
        word_ngrams: The most words in an n-gram.
        character_ngrams: The fewest and the most characters in an n-gram, or None.
        dictionary: fastText's words and then its labels. Without one, words are hashed too.
        word_count: How many of those are words. Their rows come before the buckets'.
        kept: The buckets that have rows, in ascending order, if not all do.
    """

    def __cinit__(
        self, buckets, word_ngrams, character_ngrams, WordTable dictionary, word_count, kept
    ):
        self.dictionary = dictionary
        self.longest_word = 0 if dictionary is None else dictionary.words.lengths().max(initial=0)
        self.word_ngrams = check_integer("word_ngrams", word_ngrams, 1, LONGEST_NGRAM)
        self.buckets.first_row = check_integer(
            "the number of words", word_count, 0, 0 if dictionary is None else len(dictionary)
        )
        if character_ngrams is not None:
            if np.shape(character_ngrams) != (2,):
                raise TypeError(f"character_ngrams is a pair, as (2, 4), not {character_ngrams}")
            shortest, longest = character_ngrams
            longest = check_integer("the longest of character_ngrams", longest, 1, LONGEST_SUBWORD)
            shortest = check_integer("the shortest of character_ngrams", shortest, 1, longest)
            self.buckets.shortest, self.buckets.longest = shortest, longest
        is_hashing = dictionary is None or word_ngrams > 1 or character_ngrams is not None
        self.buckets.count = check_integer("buckets", buckets, int(is_hashing), MOST_BUCKETS)
        self.buckets.inverse = UINT64_MAX // max(self.buckets.count, 1u)
        self.height = word_count + (buckets if kept is None else len(kept))
        if kept is not None:
            self.kept, self.kept_before = ranked_bits(kept, buckets)
            self.buckets.kept, self.buckets.kept_before = &self.kept[0], &self.kept_before[0]

    cdef void find_words(
        self, const char *data, size_t size, const Span *spans, size_t count, Word *words
    ) noexcept nogil:
        """Write each word's own row, and its hash if that is needed."""
        cdef int32_t ids[BLOCK]
        cdef Span sought[BLOCK]
        cdef bint has_dictionary = self.dictionary is not None, is_label
        cdef size_t sought_count = 0, i, at
        cdef int32_t row
        cdef uint32_t hash
        if self.word_ngrams > 1 or not has_dictionary:
            for i in range(count):
                hash = FNV_BASIS
                for at in range(spans[i].start, spans[i].end):
                    hash = fnv_step(hash, data[at])
                words[i].hash = hash
        if not has_dictionary:
            # The product keeps a word apart from the n-gram of the same characters.
            for i in range(count):
                hash = bucket_of(&self.buckets, <uint64_t> words[i].hash * NGRAM_MULTIPLIER)
                if not find_row(&self.buckets, hash, &words[i].row):
                    words[i].row = NO_ROW
            return
        # A sentence of Chinese is one word, and too long to be worth looking up.
        for i in range(count):
            if spans[i].end - spans[i].start <= self.longest_word:
                sought[sought_count] = spans[i]
                sought_count += 1
        if sought_count:
            self.dictionary.find_spans(data, size, sought, sought_count, NO_ROW, ids)
        at = 0
        for i in range(count):
            row = NO_ROW
            if spans[i].end - spans[i].start <= self.longest_word:
                row, at = ids[at], at + 1
            is_label = row >= <int32_t> self.buckets.first_row or (
                looks_like_label(data, spans[i]) and row == NO_ROW
            )
            words[i].row = IS_LABEL if is_label else row

    cdef int find_subwords(
        self, const char *data, size_t size, const Span *spans, const Word *words, size_t count,
        Memory *memory, TakeRows take, void *taker,
    ) except -1 nogil:
        """Pass the rows of each word's character n-grams to `take`.

        Many short words are hashed at once. A long one is cut into windows from its own start, so
        what `take` gets of a word never depends on the other words.
        """
        if not self.buckets.longest:
            return 0
        cdef uint32_t firsts[BLOCK + 1]
        cdef uint32_t starts[SUBWORD_BATCH + 1]
        cdef int32_t found[SUBWORD_BATCH + 1]
        cdef const uint32_t *characters = spell(data, size, spans, words, count, memory, firsts)
        cdef size_t window = SUBWORD_BATCH // (self.buckets.longest - self.buckets.shortest + 1)
        cdef size_t first = 0, last, at, length, i, start, stop
        cdef Rows rows = Rows(NULL, NULL, 0, 0)
        while first < count:
            last, at = first + 1, firsts[first]
            while last < count and firsts[last + 1] - at <= window:
                last += 1
            while at < firsts[last]:
                length = min(window, firsts[last] - at)
                starts[length] = simd().subword_rows(
                    &self.buckets, characters + at, length, found, starts
                )
                start = 0
                for i in range(first, last):
                    stop = starts[min(firsts[i + 1] - at, length)]
                    rows.indices, rows.count = &found[start], stop - start
                    rows.readable, start = starts[length] - start, stop
                    take(taker, i, &rows)
                at += length
            first = last
        return 0

    cdef size_t find_word_ngrams(
        self, const uint32_t *hashes, size_t count, OpenNgrams *open_ngrams, int32_t *rows
    ) noexcept nogil:
        """List the rows of the n-grams that end at a text's next words, and return their number."""
        cdef Buckets buckets = self.buckets
        cdef uint64_t *ngrams = open_ngrams.hashes
        cdef size_t size = 0, open_count = open_ngrams.count, most = self.word_ngrams - 1, i, n
        cdef uint64_t word
        if most:
            for i in range(count):
                word = <int64_t> <int32_t> hashes[i]  # fastText extends the sign.
                for n in range(open_count, 0, -1):
                    ngrams[n] = ngrams[n - 1] * NGRAM_MULTIPLIER + word
                    size += find_row(&buckets, bucket_of(&buckets, ngrams[n]), rows + size)
                ngrams[0], open_count = word, min(open_count + 1, most)
        open_ngrams.count = open_count
        return size


cdef inline bint looks_like_label(const char *data, Span span) noexcept nogil:
    return (
        data[span.start] == b"_" and span.end - span.start >= 9
        and not memcmp(data + span.start, b"__label__", 9)
    )


cdef const uint32_t *spell(
    const char *data, size_t size, const Span *spans, const Word *words, size_t count,
    Memory *memory, uint32_t *firsts,
) except NULL nogil:
    """Lay out each ``<word>`` as ``csrc/simd/subwords.h`` asks, from the position `firsts` gets."""
    cdef const uint8_t *text = <const uint8_t *> data
    cdef size_t at = 2 + 2 * LONGEST_SUBWORD, i
    for i in range(count):
        at += spans[i].end - spans[i].start + 3
    cdef uint32_t *characters = <uint32_t *> reserve(memory, at * sizeof(uint32_t))
    characters[0], at = 0, 1
    for i in range(count):
        firsts[i] = at
        if words[i].row == IS_LABEL or is_end_mark(data, spans[i]):
            continue
        characters[at] = b"<"
        if widen_ascii(text, size, spans[i], characters + at + 1):
            at += 1 + spans[i].end - spans[i].start
        else:
            at += 1 + pack_characters(text, spans[i], characters + at + 1)
        characters[at], characters[at + 1] = b">", 0
        at += 2
    firsts[count] = at
    memset(characters + at, 0, 2 * LONGEST_SUBWORD * sizeof(uint32_t))
    return characters


cdef inline bint widen_ascii(
    const uint8_t *data, size_t size, Span span, uint32_t *out
) noexcept nogil:
    """Write a short word of ASCII without a loop over its length, and return whether it is one."""
    cdef uint8_t word[WIDENED]
    cdef size_t length = span.end - span.start
    cdef int i
    if length > WIDENED or span.start + WIDENED > size:
        return False
    memcpy(word, data + span.start, WIDENED)
    for i in range(WIDENED):
        out[i] = word[i]
    cdef const char *mask = HIGH_BITS + WIDENED - length
    return not (load64(word) & load64(mask) | load64(&word[8]) & load64(mask + 8))


cdef inline size_t pack_characters(const uint8_t *data, Span span, uint32_t *out) noexcept nogil:
    """Write the bytes of each character as one integer, and return the number of characters."""
    cdef size_t at = span.start, count = 0
    cdef uint32_t character = 0, shift = 0, byte, is_first
    while at + 4 <= span.end and (character := load32(data + at)) & 0xF0 == 0xE0:  # as in Chinese
        out[count] = character & 0xFFFFFF
        count, at = count + 1, at + 3
    # Characters of one and two bytes mix unpredictably, so this loop has no branch.
    for at in range(at, span.end):
        byte = data[at]
        is_first = (byte & 0xC0) != 0x80
        count += is_first
        shift = select(is_first, 0, (shift + 8) & 31)
        character = select(is_first, 0, character) | byte << shift
        out[count - 1] = character
    return count


cdef ranked_bits(kept, size_t buckets):
    """A bit for each kept bucket, and how many are set before each word of them."""
    check_indices("its kept buckets", kept, buckets)
    if (np.diff(kept) <= 0).any():
        raise ValueError("it lists a bucket twice, or out of order")
    bits = np.zeros(buckets // 64 + 1, np.uint64)
    np.bitwise_or.at(bits, kept // 64, np.uint64(1) << (kept % 64).astype(np.uint64))
    return bits, np.bitwise_count(bits).cumsum(dtype=np.uint32) - np.bitwise_count(bits)
