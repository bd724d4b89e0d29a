/* Finding the documents whose bounded scores reach a threshold.
 *
 * The dense terms are added in stages, the weightiest first. After each stage, a group of documents
 * is dropped if none could reach the threshold even with the most that the other terms add. The
 * groups that are left form a list, so no branch depends on a sum and impacts can be prefetched.
 */
#include "../impact_block.h"
#include "shorts.h"

enum { GROUP_VECTORS = NC_GROUP / NC_SHORTS, GROUPS_AHEAD = 12 };

NC_INLINE bool any_above(const nc_shorts *totals, nc_shorts threshold) {
    nc_shorts top = totals[0];
    for (int v = 1; v < GROUP_VECTORS; v++)
        top = nc_max16(top, totals[v]);
    return nc_above16(top, threshold) != 0;
}

NC_INLINE void load_group(nc_shorts *totals, const int16_t *sums) {
    for (int v = 0; v < GROUP_VECTORS; v++)
        totals[v] = nc_load16(sums + v * NC_SHORTS);
}

NC_INLINE uint64_t allowed_in(const nc_impact_block *block, size_t group) {
    return block->allowed ? nc_load64(block->allowed + group / 32) : UINT64_MAX;
}

NC_INLINE nc_shorts threshold_below(int least) {
    return nc_splat16((int16_t)(least > 0 ? least - 1 : -1));
}

/* Adds dense terms `first` to `end` to some groups, and keeps those that reach `least`. */
NC_INLINE size_t add_stage(const nc_impact_block *block, size_t first, size_t end, int least,
                           int16_t *groups, size_t count) {
    const nc_shorts threshold = threshold_below(least);
    const uint8_t *const *const dense = block->dense;
    const uint16_t *const factors = block->factors;
    int16_t *const sums = block->sums;
    size_t kept = 0;
    for (size_t i = 0; i < count && i < GROUPS_AHEAD; i++)
        for (size_t term = first; term < end; term++)
            nc_prefetch(dense[term] + groups[i]);
    for (size_t i = 0; i < count; i++) {
        const int16_t group = groups[i];
        const int16_t later = groups[i + GROUPS_AHEAD < count ? i + GROUPS_AHEAD : i];
        nc_shorts totals[GROUP_VECTORS];
        load_group(totals, sums + group);
        for (size_t term = first; term < end; term++) {
            const uint8_t *impacts = dense[term] + group;
            nc_shorts factor = nc_splat16((int16_t)factors[term]);
            nc_prefetch(dense[term] + later);
            for (int v = 0; v < GROUP_VECTORS; v++)
                totals[v] = nc_add16(totals[v], nc_scaled16(impacts + v * NC_SHORTS, factor));
        }
        for (int v = 0; v < GROUP_VECTORS; v++)
            nc_store16(sums + group + v * NC_SHORTS, totals[v]);
        groups[kept] = group;
        kept += any_above(totals, threshold);
    }
    return kept;
}

static size_t scan_impacts(const nc_impact_block *block, size_t first, size_t end, int least,
                           uint64_t *marks, int16_t *groups) {
    const int16_t *const sums = block->sums;
    const nc_impact_block own = *block; /* Stores to the sums could change the caller's. */
    int rest = own.most_from_dense;
    nc_shorts totals[GROUP_VECTORS], threshold = threshold_below(least - rest);
    size_t count = 0;
    for (size_t group = first; group < end; group += NC_GROUP) {
        load_group(totals, sums + group);
        groups[count] = (int16_t)group;
        count += any_above(totals, threshold) & (allowed_in(&own, group) != 0);
    }
    for (size_t term = 0; count && term < own.dense_count;) {
        /* A stage halves the rest, and goes on until a group could well be dropped. For only a few
         * groups, one wait for memory costs less than several. */
        const size_t first_term = term;
        const int most = count <= GROUPS_AHEAD ? -1 : rest / 2 < least / 2 ? rest / 2 : least / 2;
        do
            rest -= own.factors[term++];
        while (term < own.dense_count && rest > most);
        count = add_stage(&own, first_term, term, least - rest, groups, count);
    }
    threshold = threshold_below(least);
    for (size_t i = 0; i < count; i++) {
        uint64_t above = 0;
        load_group(totals, sums + groups[i]);
        for (int v = 0; v < GROUP_VECTORS; v++)
            above |= nc_above16(totals[v], threshold) << v * NC_SHORTS;
        marks[i] = above & allowed_in(&own, (size_t)groups[i]);
    }
    return count;
}
