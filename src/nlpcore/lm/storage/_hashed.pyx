"""The hash tables of ``csrc/ngram_table.h``, one for each order above 1."""

cimport cython
from libc.stdint cimport UINT32_MAX, int32_t, uint8_t, uint32_t, uint64_t

from nlpcore.core._simd cimport (
    BUCKET_WORDS,
    INNER_LANES,
    NGRAM_BATCH,
    OVERFLOW_BIT,
    TOP_LANES,
    Home,
    NgramTable,
    Queries,
    find_ngram,
    home_of,
    ngram_key,
    prefetch_bucket,
    simd,
)
from nlpcore.lm.storage._lookup cimport Entry, KeyedLookup
from nlpcore.lm._symbols cimport MAX_ORDER

import numpy as np

from nlpcore.core.arrays import aligned_zeros

# The mean n-grams in a bucket, which make 20 bytes an n-gram below the top order and 18.3 at it.
cdef double INNER_FILL = 3.2, TOP_FILL = 3.5


@cython.final
cdef class HashTables(KeyedLookup):
    """Tables are added from order 2 up. Threads may read one while another is being filled."""

    cdef NgramTable tables[MAX_ORDER + 1]
    cdef readonly list buckets
    cdef const uint8_t *contexts[MAX_ORDER]  # by order, a bit for each node that is a prefix
    cdef list context_owners

    def __cinit__(self):
        self.buckets, self.context_owners = [], []

    def add_empty(self, size_t ngrams):
        """Add the next order's table, with room for `ngrams`."""
        cdef double fill = TOP_FILL if len(self.buckets) + 2 == self.order else INNER_FILL
        self.add(aligned_zeros(BUCKET_WORDS * (1 + <size_t> (ngrams / fill)), np.uint64))

    def add(self, buckets):
        """Add the next order's table. Whatever it holds, lookups stay within it."""
        cdef const uint64_t[::1] view = buckets
        cdef int order = len(self.buckets) + 2
        cdef size_t count = view.shape[0] // BUCKET_WORDS
        cdef uint32_t lanes = TOP_LANES if order == self.order else INNER_LANES
        if order > self.order or not 0 < count * lanes < UINT32_MAX:
            raise ValueError(f"the table of order {order} is invalid")
        self.tables[order] = NgramTable(<uint64_t *> &view[0], count, lanes)
        self.buckets.append(buckets)

    cdef void find(self, const Queries *queries) noexcept nogil:
        simd().find_ngrams(&self.tables[queries.order], queries)

    cdef void extend(
        self, const Entry *context, size_t length, int32_t word, Entry *found, float *logprobs
    ) noexcept nogil:
        cdef Home homes[MAX_ORDER]
        cdef size_t i
        for i in range(length):
            homes[i] = home_of(&self.tables[i + 2], ngram_key(context[i].node, word))
            prefetch_bucket(&self.tables[i + 2], homes[i].bucket)
        for i in range(length):
            if context[i].node:
                found[i].node = find_ngram(
                    &self.tables[i + 2], ngram_key(context[i].node, word), homes[i],
                    &logprobs[i], &found[i].backoff,
                )
            if self.has_suffixes and not found[i].node:
                break

    cdef int find_contexts(self) except -1:
        """Mark the nodes that are prefixes, in one pass over the keys of each higher order."""
        cdef uint8_t[::1] bits
        cdef size_t nodes = self.vocabulary_size, bucket, lane, prefix
        cdef NgramTable table
        cdef int order
        for order in range(1, self.order):
            table, bits = self.tables[order + 1], np.zeros(nodes // 8 + 1, np.uint8)
            with nogil:
                for bucket in range(table.bucket_count):
                    for lane in range(table.lanes):
                        prefix = table.buckets[bucket * BUCKET_WORDS + lane] >> 32
                        prefix = min(prefix, nodes)  # a damaged file may hold any key
                        bits[prefix // 8] |= 1 << prefix % 8
            self.context_owners.append(bits)
            self.contexts[order], nodes = &bits[0], <size_t> table.bucket_count * table.lanes
        self.knows_contexts = True
        return 0

    cdef bint is_context(self, int order, Entry entry) noexcept nogil:
        return self.contexts[order][entry.node // 8] >> entry.node % 8 & 1

    def insert(
        self,
        int order,
        const uint32_t[::1] prefixes,
        const int32_t[:] words,
        const float[::1] logprobs,
        const float[::1] backoffs,
    ):
        """Add n-grams, and return their nodes, or 0 for a repeat. The top order has no `backoffs`.
        """
        result = np.empty(prefixes.shape[0], np.uint32)
        cdef uint32_t[::1] nodes = result
        cdef uint64_t keys[NGRAM_BATCH]
        cdef size_t size = prefixes.shape[0], start = 0, count, i
        with nogil:
            while start < size:
                count = min(<size_t> NGRAM_BATCH, size - start)
                for i in range(count):
                    keys[i] = ngram_key(prefixes[start + i], words[start + i])
                simd().insert_ngrams(
                    &self.tables[order], keys, count, &logprobs[start],
                    &backoffs[start] if order < self.order else NULL, &nodes[start],
                )
                start += count
        return result

    def entries(self, int order, size_t start, size_t stop):
        """The prefix nodes and last words in a range of ``buckets[order - 2]``."""
        buckets = self.buckets[order - 2][start:stop].reshape(-1, BUCKET_WORDS)
        keys = buckets[:, :self.tables[order].lanes]
        keys = keys[keys != 0] & np.uint64(~OVERFLOW_BIT)
        return keys.view(np.uint32)[1::2], keys.view(np.int32)[::2]
