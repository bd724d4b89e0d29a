/* Batched search and insertion for the tables of ngram_table.h. Both go in rounds (rounds.h). */
#include "rounds.h"

/* How far ahead to prefetch. On Zen 5 a random read costs 5.8 ns at 16, 4.7 at 32, 3.6 at 64. */
#define PROBES_AHEAD 64

typedef struct {
    uint32_t bucket;
    uint16_t item;      /* index into the batch */
    uint16_t flag_lane;
} probe;

NC_INLINE void init_probes(const nc_ngram_table *table, const uint64_t *keys, size_t count,
                           probe *probes) {
    for (size_t i = 0; i < count; i++) {
        nc_home home = nc_home_of(table, keys[i]);
        probes[i].bucket = home.bucket;
        probes[i].item = (uint16_t)i;
        probes[i].flag_lane = (uint16_t)home.flag_lane;
    }
}

NC_INLINE void start_round(const nc_ngram_table *table, const probe *probes, size_t count) {
    for (size_t i = 0; i < count && i < PROBES_AHEAD; i++)
        nc_prefetch_bucket(table, probes[i].bucket);
}

NC_INLINE probe moved_on(const nc_ngram_table *table, probe current) {
    current.bucket = nc_next_bucket(table, current.bucket);
    return current;
}

/* A bit for each lane that holds `key`. */
NC_INLINE unsigned lanes_with(const uint64_t *bucket, uint64_t key, unsigned lanes) {
    const nc_vector wanted = nc_splat64(key), key_bits = nc_splat64(~NC_OVERFLOW);
    unsigned bits = 0;
    for (unsigned lane = 0; lane < NC_INNER_LANES; lane += sizeof(nc_vector) / sizeof key)
        bits |= nc_equal_bits64(nc_and(nc_load(bucket + lane), key_bits), wanted) << lane;
    if (lanes == NC_TOP_LANES)
        bits |= (unsigned)(bucket[NC_INNER_LANES] == key) << NC_INNER_LANES;
    return bits;
}

static inline search start_in_buckets(const void *table, const nc_queries *queries, uint32_t item) {
    const uint64_t key = queries->keys[item];
    const nc_home home = nc_home_of(table, key);
    const search started = {key, (const char *)nc_bucket(table, home.bucket), item, home.flag_lane};
    nc_prefetch(started.place);
    return started;
}

static inline bool visit_bucket(const void *ngrams, const nc_queries *queries,
                                const search *current) {
    const nc_ngram_table *table = ngrams;
    const size_t lanes = table->lanes, item = current->item;
    const uint64_t *bucket = (const uint64_t *)current->place;
    const float *values = (const float *)(bucket + lanes);
    const unsigned matches = lanes_with(bucket, current->key, table->lanes);
    const size_t lane = nc_lowest_bit(matches | 1u << (lanes - 1));
    const size_t slot = (size_t)(bucket - table->buckets) / NC_BUCKET_WORDS * lanes + lane;
    const uint32_t if_absent = (uint32_t)((int32_t)(matches - 1) >> 31);
    queries->nodes[item] = (uint32_t)(slot + 1) & ~if_absent;
    queries->logprobs[item] = values[lane];
    if (lanes != NC_TOP_LANES)
        queries->backoffs[item] = values[lanes + lane];
    return ((uint32_t)bucket[current->flag_lane] & if_absent) >> NC_OVERFLOW_SHIFT;
}

static inline const char *next_bucket(const void *ngrams, const char *place) {
    const nc_ngram_table *table = ngrams;
    const uint64_t *next = (const uint64_t *)place + NC_BUCKET_WORDS;
    return (const char *)(next == nc_bucket(table, table->bucket_count) ? table->buckets : next);
}

NC_INLINE void find_in_lanes(nc_ngram_table table, const nc_queries *queries, unsigned lanes) {
    const probing how = {start_in_buckets, visit_bucket, next_bucket,
                         NC_BUCKET_WORDS * sizeof(uint64_t), NC_LONGEST_PROBE};
    table.lanes = lanes;
    search_in_rounds(how, &table, queries);
}

static void find_ngrams(const nc_ngram_table *table, const nc_queries *queries) {
    /* A constant lane count gives each layout its own loop. */
    if (table->lanes == NC_TOP_LANES)
        find_in_lanes(*table, queries, NC_TOP_LANES);
    else
        find_in_lanes(*table, queries, NC_INNER_LANES);
}

NC_INLINE void insert_in_lanes(const nc_ngram_table table, const uint64_t *keys, size_t count,
                               const float *logprobs, const float *backoffs, uint32_t *nodes,
                               unsigned lanes) {
    probe probes[NC_NGRAM_BATCH];
    uint64_t discard[NC_BUCKET_WORDS];
    init_probes(&table, keys, count, probes);
    for (int round = 0; count && round < NC_LONGEST_PROBE; round++) {
        size_t pending = 0;
        start_round(&table, probes, count);
        for (size_t i = 0; i < count; i++) {
            const probe current = probes[i];
            const uint64_t key = keys[current.item];
            uint64_t *bucket = nc_bucket(&table, current.bucket);
            if (i + PROBES_AHEAD < count)
                nc_prefetch_bucket(&table, probes[i + PROBES_AHEAD].bucket);

            unsigned empty = lanes_with(bucket, 0, lanes);
            bool is_new = !lanes_with(bucket, key, lanes);
            bool fits = is_new & (empty != 0), overflows = is_new & !empty;
            unsigned lane = nc_lowest_bit(empty | 1u << (lanes - 1));
            bucket[current.flag_lane] |= (uint64_t)overflows << NC_OVERFLOW_SHIFT;

            uint64_t *const targets[] = {discard, bucket};
            float *values = (float *)(targets[fits] + lanes);
            targets[fits][lane] = key;
            values[lane] = logprobs[current.item];
            if (lanes != NC_TOP_LANES)
                values[lanes + lane] = backoffs[current.item];
            nodes[current.item] = nc_select(fits, current.bucket * lanes + lane + 1, 0);

            probes[pending] = moved_on(&table, current);
            pending += overflows;
        }
        count = pending;
    }
}

static void insert_ngrams(const nc_ngram_table *table, const uint64_t *keys, size_t count,
                          const float *logprobs, const float *backoffs, uint32_t *nodes) {
    if (table->lanes == NC_TOP_LANES)
        insert_in_lanes(*table, keys, count, logprobs, backoffs, nodes, NC_TOP_LANES);
    else
        insert_in_lanes(*table, keys, count, logprobs, backoffs, nodes, NC_INNER_LANES);
}
