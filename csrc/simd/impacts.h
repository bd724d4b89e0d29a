/* Finding the documents whose bounded scores reach a threshold. */
#include "../impact_block.h"
#include "shorts.h"

enum { GROUP_VECTORS = NC_GROUP / NC_SHORTS };

NC_INLINE bool any_above(const nc_shorts *totals, nc_shorts threshold) {
    nc_shorts top = totals[0];
    for (int v = 1; v < GROUP_VECTORS; v++)
        top = nc_max16(top, totals[v]);
    return nc_above16(top, threshold) != 0;
}

static size_t scan_impacts(const nc_impact_block *block, size_t first, size_t end, int least,
                           uint64_t *marks, int16_t *group) {
    const nc_shorts threshold = nc_splat16((int16_t)(least - 1));
    const nc_shorts lower_threshold = nc_splat16((int16_t)(least - 1 - block->most_from_rows));
    int16_t *const sums = block->sums;
    for (; first < end; first += NC_GROUP) {
        nc_shorts totals[GROUP_VECTORS];
        for (int v = 0; v < GROUP_VECTORS; v++) {
            totals[v] = nc_load16(sums + first + v * NC_SHORTS);
            nc_store16(sums + first + v * NC_SHORTS, nc_splat16(0));
        }
        if (!any_above(totals, lower_threshold))
            continue;
        const uint64_t allowed = block->allowed ? nc_load64(block->allowed + first / 32) : UINT64_MAX;
        if (!allowed)
            continue;
        for (size_t row = 0; row < block->row_count; row++) {
            const uint8_t *impacts = block->rows[row] + first;
            nc_shorts factor = nc_splat16((int16_t)block->factors[row]);
            nc_prefetch(impacts + 4 * NC_GROUP);
            for (int v = 0; v < GROUP_VECTORS; v++)
                totals[v] = nc_add16(totals[v], nc_scaled16(impacts + v * NC_SHORTS, factor));
        }
        if (!any_above(totals, threshold))
            continue;
        *marks = 0;
        for (int v = 0; v < GROUP_VECTORS; v++) {
            nc_store16(group + v * NC_SHORTS, totals[v]);
            *marks |= nc_above16(totals[v], threshold) << v * NC_SHORTS;
        }
        if (*marks &= allowed)
            break;
    }
    return first;
}
