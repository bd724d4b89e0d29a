/* Batched search in the tables of kenlm_table.h. A visit compares a group of slots. */
#include "rounds.h"

/* Most searches end within this many slots. */
#define SLOT_GROUP 4

NC_INLINE uint32_t their_id(const nc_kenlm_table *table, int32_t word) {
    return (uint32_t)(table->their_ids ? table->their_ids[word] : word);
}

static inline search start_in_kenlm(const void *kenlm, const nc_queries *queries, uint32_t item) {
    const nc_kenlm_table *table = kenlm;
    const int32_t *last = queries->ids + item;
    uint64_t key = their_id(table, *last);
    for (int back = 1; back < table->order; back++)
        key = nc_kenlm_hash(key, their_id(table, last[-back]));
    const search started = {key, nc_kenlm_home(table, key), item, 0};
    nc_prefetch(started.place);
    nc_prefetch(started.place + SLOT_GROUP * table->width - 1);
    return started;
}

/* A bit for each slot of a group that holds `key`. */
NC_INLINE unsigned slots_with(const char *group, size_t width, uint64_t key) {
#ifdef NC_TARGET_AVX2
    const __m256i keys = _mm256_setr_epi64x(
        (int64_t)nc_load64(group), (int64_t)nc_load64(group + width),
        (int64_t)nc_load64(group + 2 * width), (int64_t)nc_load64(group + 3 * width));
    return nc_equal_bits64(keys, nc_splat64(key));
#else
    unsigned bits = 0;
    for (unsigned slot = 0; slot < SLOT_GROUP; slot++)
        bits |= (unsigned)(nc_load64(group + slot * width) == key) << slot;
    return bits;
#endif
}

static inline bool visit_slots(const void *kenlm, const nc_queries *queries, const search *current) {
    const nc_kenlm_table *table = kenlm;
    const size_t width = table->width, item = current->item;
    const char *group = current->place;
    float *logprob = queries->logprobs + item, *backoff = queries->backoffs + item;
    if ((size_t)(table->slots + table->count * width - group) <= SLOT_GROUP * width) {
        /* The search may wrap around. */
        queries->nodes[item] = nc_find_in_kenlm(table, current->key, group, logprob, backoff);
        return false;
    }
    const unsigned matches = slots_with(group, width, current->key);
    const unsigned empty = slots_with(group, width, 0);
    const size_t slot = nc_lowest_bit(matches | 1u << (SLOT_GROUP - 1));
    nc_read_kenlm_slot(table, group + slot * width, logprob, backoff);
    queries->nodes[item] = matches != 0;
    return !(matches | empty);
}

static inline const char *next_slots(const void *kenlm, const char *place) {
    return place + SLOT_GROUP * ((const nc_kenlm_table *)kenlm)->width;
}

NC_INLINE void find_in_slots(nc_kenlm_table table, const nc_queries *queries, size_t width) {
    /* Every search ends, at the latest at the end of the table. */
    const probing how = {start_in_kenlm, visit_slots, next_slots, SLOT_GROUP * width, SIZE_MAX};
    table.width = width;
    search_in_rounds(how, &table, queries);
}

static void find_kenlm_ngrams(const nc_kenlm_table *table, const nc_queries *queries) {
    /* A constant width gives each usual layout its own loop. */
    if (table->width == NC_KENLM_INNER_SLOT)
        find_in_slots(*table, queries, NC_KENLM_INNER_SLOT);
    else if (table->width == NC_KENLM_TOP_SLOT)
        find_in_slots(*table, queries, NC_KENLM_TOP_SLOT);
    else
        find_in_slots(*table, queries, table->width);
}
