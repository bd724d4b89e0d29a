/* One order of a model in KenLM's probing form, as it lies in the file.
 *
 * A slot is a 64-bit hash of an n-gram (0 if empty), its log probability and, below the top order,
 * its back-off weight. Probing is linear. KenLM keeps a flag in the sign of the log probability, which
 * is negative, and writes the back-off weight 0 as -0 where no longer n-gram starts with this one.
 */
#ifndef NC_KENLM_TABLE_H
#define NC_KENLM_TABLE_H

#include "remainder.h"

/* The bytes in a slot. An inner one has more if rest costs follow its values. */
#define NC_KENLM_INNER_SLOT 16
#define NC_KENLM_TOP_SLOT 12

typedef struct {
    const char *slots;
    uint64_t count, inverse; /* `inverse` is (2^64 - 1) / count. */
    size_t width;
    int order;
    const int32_t *their_ids; /* KenLM's id for each of ours, or NULL if they are the same */
} nc_kenlm_table;

/* Extends an n-gram's hash by the word before it. A single word's hash is its id. */
NC_INLINE uint64_t nc_kenlm_hash(uint64_t suffix, uint64_t word) {
    return suffix * 8978948897894561157u ^ (word + 1) * 17894857484156487943u;
}

NC_INLINE const char *nc_kenlm_home(const nc_kenlm_table *table, uint64_t key) {
    return table->slots + nc_remainder(key, table->count, table->inverse) * table->width;
}

NC_INLINE void nc_read_kenlm_slot(const nc_kenlm_table *table, const char *slot, float *logprob,
                                  float *backoff) {
    const uint32_t negative = nc_load32(slot + 8) | 0x80000000u;
    const uint32_t weight = table->width == NC_KENLM_TOP_SLOT ? 0 : nc_load32(slot + 12);
    memcpy(logprob, &negative, sizeof negative);
    memcpy(backoff, &weight, sizeof weight);
}

/* Searches for one key from a slot on. Returns whether it is there and, if so, sets its values. */
NC_INLINE bool nc_find_in_kenlm(const nc_kenlm_table *table, uint64_t key, const char *slot,
                                float *logprob, float *backoff) {
    const char *const end = table->slots + table->count * table->width;
    for (uint64_t i = 0; i < table->count; i++) { /* A damaged table may have no empty slot. */
        if (nc_load64(slot) == key) {
            nc_read_kenlm_slot(table, slot, logprob, backoff);
            return true;
        }
        if (!nc_load64(slot))
            break;
        slot = slot + table->width == end ? table->slots : slot + table->width;
    }
    return false;
}

#endif
