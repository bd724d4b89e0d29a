/* The hash table that holds one order of a back-off model. This layout is stored in model files.
 *
 * An n-gram's key is (node of its prefix, its last word), so lookups are exact. Its own node is
 * 1 + the index of its slot; node 0 means "absent", and a word's node is 1 + its id.
 *
 * A bucket is one cache line:
 *     below the top order   4 keys, 4 log probabilities, 4 back-off weights
 *     at the top order      5 keys, 5 log probabilities, 4 unused bytes
 * An empty slot has key 0. A key whose bucket is full goes on to the next, and sets the
 * NC_OVERFLOW bit in one of the bucket's first four keys, picked by its hash. A search stops where
 * that bit is clear, so most misses read one line although more than half the buckets are full.
 */
#ifndef NC_NGRAM_TABLE_H
#define NC_NGRAM_TABLE_H

#include "portable.h"

#define NC_BUCKET_WORDS 8
#define NC_INNER_LANES 4
#define NC_TOP_LANES 5
#define NC_OVERFLOW_SHIFT 31
#define NC_OVERFLOW ((uint64_t)1 << NC_OVERFLOW_SHIFT)

/* The most keys that one call takes. */
#define NC_NGRAM_BATCH 1024

/* Bounds a search, whatever a file holds. Runs of full buckets are a hundred or so at most. */
#define NC_LONGEST_PROBE 4096

typedef struct {
    uint64_t *buckets;
    uint32_t bucket_count; /* at least 1 */
    uint32_t lanes;
} nc_ngram_table;

NC_INLINE uint64_t nc_ngram_key(uint32_t prefix, int32_t word) {
    return (uint64_t)prefix << 32 | (uint32_t)word;
}

#endif
