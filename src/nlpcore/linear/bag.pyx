"""A text as a bag of n-grams: the sum of their rows, over their number or its square root.

A word has a row and often dozens of n-grams, and most words recur. So each thread caches the sum of
each word's rows. A sum is the same whether or not it was cached, and so are the results.
"""

cimport cython
from libc.math cimport isfinite, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from nlpcore.core._native cimport Memory, Span, prefetch, select
from nlpcore.core._simd cimport Rows, simd
from nlpcore.core.scratch cimport ScratchPool
from nlpcore.core.strings cimport Tokens
from nlpcore.linear.hasher cimport (
    BLOCK,
    IS_LABEL,
    LONGEST_NGRAM,
    Hasher,
    OpenNgrams,
    Word,
    is_end_mark,
)
from nlpcore.linear.row_table cimport RowTable
from nlpcore.text.word_table cimport SHORT_WORD, WordKey, hash_word_key, make_word_key

import os

import numpy as np

from nlpcore.core.arrays import aligned_zeros
from nlpcore.core.errors import ModelFileError

cdef enum:
    MOST_ENTRIES = 1 << 18
    MOST_CACHED_BYTES = 16 << 20
    LONGEST_CACHED = 48  # bytes; a longer word seldom recurs

# A word of over 12 bytes is known by a 64-bit hash alone, which no text can be written to fool.
cdef uint64_t SEED = int.from_bytes(os.urandom(8), "little")

cdef const char *END_MARK = "</s>"


cdef struct Entry:
    uint32_t hash
    uint32_t is_word  # and not a label
    uint64_t row_count


@cython.final
cdef class WordCache:
    """Slots are direct-mapped, and name entries. Those are used in order, and dropped all at once.

    Entry 0 is never used, so a slot of zeros is empty.
    """

    cdef RowTable table
    cdef WordKey *slots
    cdef Entry *entries
    cdef float *sums
    cdef size_t mask, size, capacity, width
    cdef size_t first_new  # the entry of the first word that the current block lacks
    cdef float[::1] block_sum
    cdef double[::1] text_sum
    cdef list arrays
    cdef Memory characters

    def __cinit__(self, RowTable table not None):
        self.table, self.width, self.size, self.arrays = table, table.width, 1, []
        cdef int fitting = MOST_CACHED_BYTES // (self.width * sizeof(float))
        self.capacity = max(min(fitting, MOST_ENTRIES), 2 * BLOCK)
        self.mask = (1 << (self.capacity - 1).bit_length()) - 1
        self.slots = <WordKey *> self.zeros((self.mask + 2) * sizeof(WordKey))
        self.entries = <Entry *> self.zeros(self.capacity * sizeof(Entry))
        self.sums = <float *> self.zeros(self.capacity * self.width * sizeof(float))
        self.block_sum, self.text_sum = np.zeros(self.width, np.float32), np.zeros(self.width)

    def __dealloc__(self):
        free(self.characters.data)

    cdef void *zeros(self, size_t size) except NULL:
        cdef unsigned char[::1] memory = aligned_zeros(size, np.uint8)
        self.arrays.append(memory)
        return &memory[0]

    cdef int find(
        self, Hasher hasher, const char *data, size_t size, const Span *spans, size_t count,
        int32_t *found,
    ) except -1 nogil:
        """Write the entry of each of a block of words, making those that are missing."""
        cdef WordKey keys[BLOCK]
        cdef uint32_t homes[BLOCK]
        cdef Span missing[BLOCK]
        cdef WordKey *slots = self.slots
        cdef WordKey *slot
        cdef const Entry *entries = self.entries
        cdef const float *sums = self.sums
        cdef size_t mask = self.mask, width = self.width, misses = 0, length, i
        if self.size + count > self.capacity:
            memset(slots, 0, (mask + 1) * sizeof(WordKey))
            self.size = 1
        cdef uint32_t used = self.size, is_known, entry
        for i in range(count):
            length = spans[i].end - spans[i].start
            if length > LONGEST_CACHED:  # It gets the slot past the last, which is kept empty.
                keys[i], homes[i] = WordKey(0, 0, 0), mask + 1
                continue
            keys[i] = make_word_key(data + spans[i].start, length, size - spans[i].start, SEED)
            if length > SHORT_WORD:  # Hashes of words of different lengths are not independent.
                keys[i].tail -= length
            homes[i] = hash_word_key(keys[i], SEED) & mask
            prefetch(slots + homes[i])
        # A quarter of the words of a mixed crawl are missing, so a branch would be mispredicted.
        for i in range(count):
            slot = slots + homes[i]
            is_known = (slot.head == keys[i].head) & (slot.tail == keys[i].tail) & (slot.id != 0)
            entry = select(is_known, slot.id, used + misses)
            slot.head, slot.tail, slot.id = keys[i].head, keys[i].tail, entry
            slots[mask + 1].id = 0
            found[i], missing[misses] = entry, spans[i]
            misses += 1 - is_known
            prefetch(entries + entry)
            prefetch(sums + entry * width)
        return self.enter(hasher, data, size, missing, misses) if misses else 0

    cdef int enter(
        self, Hasher hasher, const char *data, size_t size, const Span *spans, size_t count
    ) except -1 nogil:
        cdef Word words[BLOCK]
        cdef Rows own = Rows(NULL, NULL, 1, 1)
        cdef size_t i
        self.first_new, self.size = self.size, self.size + count
        memset(self.sums + self.first_new * self.width, 0, count * self.width * sizeof(float))
        hasher.find_words(data, size, spans, count, words)
        for i in range(count):
            self.entries[self.first_new + i] = Entry(words[i].hash, words[i].row != IS_LABEL, 0)
            prefetch(self.table.start + max(words[i].row, 0) * self.table.stride)
        hasher.find_subwords(
            data, size, spans, words, count, &self.characters, add_rows, <void *> self
        )
        for i in range(count):
            if words[i].row >= 0:
                own.indices = &words[i].row
                self.add(i, &own)
        return 0

    cdef inline void add(self, size_t word, const Rows *rows) noexcept nogil:
        """Add rows to the sum of one of the words that are being entered."""
        self.table.add(rows, self.sums + (self.first_new + word) * self.width)
        self.entries[self.first_new + word].row_count += rows.count


cdef int add_rows(void *cache, size_t word, const Rows *rows) except -1 nogil:
    (<WordCache> cache).add(word, rows)
    return 0


@cython.final
cdef class Bag:
    """As in fastText, a text ends at ``</s>`` or gets one, and its rows are averaged.

    If the model is not fastText's, there is no such mark, and the sum of n rows is divided by the
    square root of n. That gives texts of all lengths features of about the same length.
    """

    def __cinit__(self, Hasher hasher not None, RowTable table not None):
        if table.height != hasher.height:
            raise ValueError(f"it has {table.height:,} rows of weights, not {hasher.height:,}")
        self.hasher, self.table, self.is_fasttext = hasher, table, hasher.dictionary is not None
        self.caches = ScratchPool(WordCache, table)

    def pool(self, Tokens texts not None, size_t first, size_t stop, result=None):
        """A row for each of the texts from `first` to `stop`, in `result` or a new array."""
        if not first <= stop <= texts.rows:
            raise IndexError((first, stop))
        shape = stop - first, self.table.width
        result = np.empty(shape, np.float32) if result is None else result
        if result.shape != shape:
            raise ValueError(f"expected an array of the shape {shape}")
        cdef float[:, ::1] out = result
        cdef size_t row
        cache = self.caches.take()
        with nogil:
            for row in range(first, stop):
                self.pool_text(
                    cache, texts.data, texts.size, texts.spans + texts.offsets[row],
                    texts.offsets[row + 1] - texts.offsets[row], &out[row - first, 0],
                )
        self.caches.put_back(cache)
        return result

    cdef int pool_text(
        self, object cache, const char *data, size_t size, const Span *spans, size_t count,
        float *pooled,
    ) except -1 nogil:
        return pool_words(self, <WordCache> cache, data, size, spans, count, pooled)


cdef int pool_words(
    Bag bag, WordCache cache, const char *data, size_t size, const Span *spans, size_t count,
    float *pooled,
) except -1 nogil:
    cdef int32_t entries[BLOCK + 1]
    cdef OpenNgrams open_ngrams
    cdef Span mark = Span(0, 4)
    cdef size_t width = cache.width, in_block, i
    cdef double *total = &cache.text_sum[0]
    cdef uint64_t row_count = 0
    cdef bint has_ended = False
    open_ngrams.count = 0
    memset(total, 0, width * sizeof(double))
    while not has_ended:
        in_block = min(<size_t> BLOCK, count)
        if bag.is_fasttext:
            for i in range(in_block):
                if is_end_mark(data, spans[i]):
                    in_block = count = i
                    break
        has_ended = in_block == count
        cache.find(bag.hasher, data, size, spans, in_block, entries)
        row_count += add_block(bag, cache, entries, in_block, &open_ngrams)
        spans, count = spans + in_block, count - in_block
    if bag.is_fasttext:
        cache.find(bag.hasher, END_MARK, 4, &mark, 1, entries)
        row_count += add_block(bag, cache, entries, 1, &open_ngrams)
    cdef double divisor = max(row_count, 1u), check = 0
    cdef double factor = 1 / (divisor if bag.is_fasttext else sqrt(divisor))
    for i in range(width):
        pooled[i] = total[i] * factor
        check += total[i]
    if not isfinite(check):  # A mapped table is not read through when it is opened.
        with gil:
            raise ModelFileError("the model is damaged: some of its weights are not numbers")
    return 0


cdef uint64_t add_block(
    Bag bag, WordCache cache, const int32_t *found, size_t count, OpenNgrams *open_ngrams
) noexcept nogil:
    """Add the rows of some words, and of the n-grams that end at them. Return how many they are."""
    cdef uint32_t hashes[BLOCK + 1]
    cdef int32_t ngram_rows[BLOCK * LONGEST_NGRAM]
    cdef const Entry *entries = cache.entries
    cdef float *block_sum = &cache.block_sum[0]
    cdef double *text_sum = &cache.text_sum[0]
    cdef size_t width = cache.width, word_count = 0, ngram_count, i
    cdef uint64_t row_count = 0
    for i in range(count):
        row_count += entries[found[i]].row_count
        if entries[found[i]].is_word:
            hashes[word_count] = entries[found[i]].hash
            word_count += 1
    ngram_count = bag.hasher.find_word_ngrams(hashes, word_count, open_ngrams, ngram_rows)
    for i in range(ngram_count):
        prefetch(bag.table.start + ngram_rows[i] * bag.table.stride)

    cdef Rows rows = Rows(found, NULL, count, count)
    memset(block_sum, 0, width * sizeof(float))
    simd().sum_rows(&rows, cache.sums, width, block_sum)
    if ngram_count:
        rows = Rows(&ngram_rows[0], NULL, ngram_count, ngram_count)
        bag.table.add(&rows, block_sum)
    for i in range(width):  # Doubles keep the sum of a long text precise.
        text_sum[i] += block_sum[i]
    return row_count + ngram_count
