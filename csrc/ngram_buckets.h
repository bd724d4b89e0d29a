/* How n-grams, hashed as in fastText, find their rows of weights. */
#ifndef NC_NGRAM_BUCKETS_H
#define NC_NGRAM_BUCKETS_H

#include "remainder.h"

/* The most characters in an n-gram, and the most n-grams that are hashed in one call. */
#define NC_LONGEST_SUBWORD 16
#define NC_SUBWORD_BATCH 2048

#define NC_FNV_BASIS 2166136261u
#define NC_FNV_PRIME 16777619u

typedef struct {
    uint32_t count;
    uint64_t inverse; /* (2^64 - 1) / count */
    uint32_t first_row;
    uint32_t shortest, longest; /* characters in an n-gram */
    /* If not every bucket has weights, a bit for each that does, and for each word of those bits
     * how many are set before it. The bucket past the last has none. */
    const uint64_t *kept;
    const uint32_t *kept_before;
} nc_buckets;

/* A step of 32-bit FNV-1a as fastText has it, with the byte sign-extended. */
NC_INLINE uint32_t nc_fnv_step(uint32_t hash, uint32_t byte) {
    return (hash ^ (uint32_t)(int32_t)(int8_t)byte) * NC_FNV_PRIME;
}

NC_INLINE uint32_t nc_bucket_of(const nc_buckets *buckets, uint64_t hash) {
    return (uint32_t)nc_remainder(hash, buckets->count, buckets->inverse);
}

/* Writes a bucket's row, and returns whether it has one. */
NC_INLINE uint32_t nc_find_row(const nc_buckets *buckets, uint32_t bucket, int32_t *row) {
    if (!buckets->kept) {
        *row = (int32_t)(buckets->first_row + bucket);
        return 1;
    }
    uint64_t bits = buckets->kept[bucket / 64], earlier = bits & (((uint64_t)1 << bucket % 64) - 1);
    *row = (int32_t)(buckets->first_row + buckets->kept_before[bucket / 64] + nc_count_bits(earlier));
    return bits >> bucket % 64 & 1;
}

#endif
