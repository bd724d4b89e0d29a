"""Filling one hash table on many threads, with the same layout for any number of them.

The table is cut into regions, and each n-gram belongs to the region of its home bucket. `survey`
and `deal` sort the n-grams by region, stably. They wait in the table's own memory, at the end of
their region, so the sort needs none. `settle` then takes a region's n-grams out and inserts them,
within the processor's cache.

An n-gram whose bucket is full moves on, and so may reach the start of the next region, which is
kept free for that. Hence the even regions settle first, and then the odd ones. Their number is
even, or else 1, because the last runs over into the first.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from nlpcore.core._native cimport prefetch
from nlpcore.core._simd cimport (
    BUCKET_WORDS,
    INNER_LANES,
    OVERFLOW_BIT,
    TOP_LANES,
    Home,
    NgramTable,
    home_of,
    ngram_key,
)
from nlpcore.core._views cimport start_of

import numpy as np

cdef extern from "ngram_table.h" nogil:
    uint32_t next_bucket "nc_next_bucket"(const NgramTable *table, uint32_t index)

cdef enum:
    LEAST_REGION_BITS = 13  # 512 KiB of buckets
    MOST_REGIONS_BITS = 10  # `deal` writes to all the regions at once.
    FREE_BUCKETS = 700  # The chance that a run of full buckets is this long is below 1e-27.
    WAITING_PER_BUCKET = 4
    BATCH = 256  # n-grams whose buckets are prefetched before the first is written


cdef struct Layout:
    NgramTable table
    unsigned bits  # A region has 2^bits buckets, but the last takes those that are left over too.
    size_t count


cdef struct Waiting:
    uint64_t key
    float logprob
    float backoff


cdef struct Attempt:
    uint32_t bucket
    uint16_t ngram  # index into the batch
    uint16_t flag_lane


@cython.final
cdef class Regions:
    """The regions of an empty table. An n-gram's rank is its index once all are sorted by region.
    """

    cdef Layout layout
    cdef uint64_t[::1] buckets
    cdef uint8_t[::1] fills  # by bucket, the lanes in use
    cdef const int64_t[::1] first_ranks
    cdef const int64_t[::1] shifts  # by region, from a rank to the place where its n-gram waits

    def __cinit__(self, uint64_t[::1] buckets not None, bint is_top, bint is_cut):
        cdef size_t size = buckets.shape[0] // BUCKET_WORDS
        cdef NgramTable table = NgramTable(&buckets[0], size, TOP_LANES if is_top else INNER_LANES)
        cdef unsigned bits = max(size.bit_length() - MOST_REGIONS_BITS, LEAST_REGION_BITS)
        cdef size_t pairs = size >> bits >> 1
        self.layout = Layout(table, bits, 2 * pairs if is_cut and pairs else 1)
        self.buckets, self.fills = buckets, np.zeros(size, np.uint8)

    def __len__(self):
        return self.layout.count

    def survey(self, const uint32_t[::1] parent_nodes, level):
        """How many of the n-grams of a `BackoffLevel` belong to each region."""
        cdef const uint32_t[::1] parents = level.parents
        cdef const int32_t[::1] words = level.words
        cdef Layout layout = self.layout
        result = np.zeros(layout.count, np.uint32)
        cdef uint32_t[::1] sizes = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(words.shape[0]):
                sizes[region_of(&layout, ngram_key(parent_nodes[parents[i]], words[i]))] += 1
        return result

    def allot(self, first_ranks):
        """Note the rank at which each region starts. Returns whether all have room to wait."""
        starts = np.arange(len(self) + 1, dtype=np.int64) << self.layout.bits
        starts[len(self)] = self.layout.table.bucket_count
        self.first_ranks = first_ranks
        self.shifts = WAITING_PER_BUCKET * starts[1:] - first_ranks[1:]
        free = FREE_BUCKETS if len(self) > 1 else 0
        return (np.diff(first_ranks) <= WAITING_PER_BUCKET * (np.diff(starts) - free)).all()

    def deal(
        self, const uint32_t[::1] parent_nodes, level, uint32_t[::1] next_ranks, uint32_t[::1] ranks
    ):
        """Put n-grams where they wait. Below the top order, also write the rank of each."""
        cdef const uint32_t[::1] parents = level.parents
        cdef const int32_t[::1] words = level.words
        cdef const float[::1] logprobs = level.logprobs, backoffs = level.backoffs
        cdef const int64_t *shifts = &self.shifts[0]
        cdef Layout layout = self.layout
        cdef Waiting *place
        cdef uint64_t key
        cdef uint32_t rank
        cdef size_t region
        cdef Py_ssize_t i
        with nogil:
            for i in range(words.shape[0]):
                key = ngram_key(parent_nodes[parents[i]], words[i])
                region = region_of(&layout, key)
                rank = next_ranks[region]
                next_ranks[region] = rank + 1
                place = <Waiting *> layout.table.buckets + (shifts[region] + rank)
                prefetch(place + WAITING_PER_BUCKET)
                place.key, place.logprob = key, logprobs[i]
                if layout.table.lanes == INNER_LANES:
                    place.backoff, ranks[i] = backoffs[i], rank

    def settle(self, const int64_t[::1] regions, uint32_t[::1] nodes):
        """Insert what waits in some regions. Below the top order, write the node of each rank."""
        cdef uint64_t[:, ::1] memory = np.empty(
            (np.diff(self.first_ranks)[regions].max() + 1, 2), np.uint64
        )
        cdef Waiting *taken = <Waiting *> &memory[0, 0]
        cdef Waiting *waiting
        cdef NgramTable table = self.layout.table
        cdef uint8_t *fills = &self.fills[0]
        cdef size_t first, size, done, count
        cdef Py_ssize_t i
        with nogil:
            for i in range(regions.shape[0]):
                first, done = self.first_ranks[regions[i]], 0
                size = self.first_ranks[regions[i] + 1] - first
                waiting = <Waiting *> table.buckets + (self.shifts[regions[i]] + first)
                memcpy(taken, waiting, size * sizeof(Waiting))
                memset(waiting, 0, size * sizeof(Waiting))
                while count := min(<size_t> BATCH, size - done):
                    # A constant number of lanes gives each layout its own loop.
                    if table.lanes == TOP_LANES:
                        insert(table, TOP_LANES, fills, taken + done, count, NULL)
                    else:
                        insert(
                            table, INNER_LANES, fills, taken + done, count,
                            start_of(nodes) + first + done,
                        )
                    done += count


cdef inline size_t region_of(const Layout *layout, uint64_t key) noexcept nogil:
    return min(<size_t> (home_of(&layout.table, key).bucket >> layout.bits), layout.count - 1)


cdef inline void insert(
    NgramTable table, uint32_t lanes, uint8_t *fills, const Waiting *ngrams, size_t count,
    uint32_t *nodes,
) noexcept nogil:
    """Insert a batch of n-grams. They are distinct, so `fills` alone says where each one goes.

    A round gives each n-gram the next lane of its bucket, without a branch on whether there is one.
    Those that find none try the next bucket in the next round.
    """
    cdef Attempt attempts[BATCH]
    cdef uint64_t places[BATCH]  # the index of each key among the table's words
    cdef Attempt attempt
    cdef Home home
    cdef size_t pending = count, left, lane, bucket, i
    cdef float *values
    for i in range(count):
        home = home_of(&table, ngrams[i].key)
        attempts[i] = Attempt(home.bucket, i, home.flag_lane)
        prefetch(table.buckets + <size_t> home.bucket * BUCKET_WORDS)
    while pending:
        left = 0
        for i in range(pending):
            attempt = attempts[i]
            lane, attempts[left] = fills[attempt.bucket], attempt
            fills[attempt.bucket] = lane + (lane < lanes)
            places[attempt.ngram] = <size_t> attempt.bucket * BUCKET_WORDS + lane
            left += lane == lanes
        for i in range(left):
            bucket = attempts[i].bucket
            table.buckets[bucket * BUCKET_WORDS + attempts[i].flag_lane] |= OVERFLOW_BIT
            attempts[i].bucket = next_bucket(&table, bucket)
        pending = left
    for i in range(count):
        bucket, lane = places[i] // BUCKET_WORDS, places[i] % BUCKET_WORDS
        table.buckets[places[i]] |= ngrams[i].key  # Its flag may have been set.
        values = <float *> (table.buckets + bucket * BUCKET_WORDS + lanes)
        values[lane] = ngrams[i].logprob
        if lanes == INNER_LANES:
            values[lanes + lane], nodes[i] = ngrams[i].backoff, bucket * lanes + lane + 1
