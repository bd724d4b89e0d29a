/* The first pass of the dense search: products of queries' bytes with rows' codes. */
#include "byte_products.h"

/* A lone query leaves registers for more rows, and so reads a panel from start to end. */
enum { LONE_VECTORS = NC_PANEL_ROWS / NC_WORDS < 8 ? NC_PANEL_ROWS / NC_WORDS : 8 };

/* Adds the products of `quads` quads of bytes, at most a stretch, to the totals. */
NC_INLINE void screen_stretch(int fields, int queries, int vectors, const uint8_t *codes,
                              size_t quads, const int8_t *query, size_t stride, nc_words *totals) {
    enum { AHEAD = 2048 };
    const nc_words mask = nc_splat32s(fields == 2 ? 0x0F0F0F0F : 0x03030303);
    nc_words sums[NC_TILE_QUERIES][LONE_VECTORS];
    for (int q = 0; q < queries; q++)
        for (int v = 0; v < vectors; v++)
            sums[q][v] = nc_splat32s(0);
    NC_IN_MEMORY(totals);
    for (size_t quad = 0; quad < quads; quad++, codes += 4 * NC_PANEL_ROWS) {
        for (size_t at = 0; queries == 1 && at < vectors * sizeof(nc_words); at += 64)
            nc_prefetch(codes + AHEAD + at);
        for (int field = 0; field < fields; field++, query += 4) {
            nc_words rows[LONE_VECTORS];
            for (int v = 0; v < vectors; v++) {
                rows[v] = nc_load32s(codes + v * sizeof(nc_words));
                if (fields > 1)
                    rows[v] = nc_field32s(rows[v], 8 / fields * field, mask);
            }
            for (int q = 0; q < queries; q++) {
                nc_words part = nc_splat32s((int32_t)nc_load32(query + q * stride));
                for (int v = 0; v < vectors; v++)
                    sums[q][v] = nc_add_products(sums[q][v], rows[v], part);
            }
        }
    }
    NC_IN_MEMORY(totals);
    for (int q = 0; q < queries; q++)
        for (int v = 0; v < vectors; v++)
            totals[q * vectors + v] = nc_add32s(totals[q * vectors + v], nc_widen(sums[q][v]));
}

/* Totals start at minus the threshold, so a row passes if its total is not negative. */
NC_INLINE size_t screen_tile(int fields, int queries, int vectors, const uint8_t *codes,
                             size_t quads, const int8_t *query, size_t stride,
                             const int32_t *thresholds, size_t first_row, size_t first_query,
                             nc_passed *passed) {
    enum { LANES = (1u << NC_WORDS) - 1 };
    const size_t stretch = NC_SHORT_SUMS ? NC_STRETCH / 4 / (size_t)fields : quads;
    nc_words totals[NC_TILE_QUERIES * LONE_VECTORS];
    for (int q = 0; q < queries; q++)
        for (int v = 0; v < vectors; v++)
            totals[q * vectors + v] = nc_splat32s(-thresholds[q]);
    for (size_t quad = 0; quad < quads; quad += stretch)
        screen_stretch(fields, queries, vectors, codes + 4 * NC_PANEL_ROWS * quad,
                       quads - quad < stretch ? quads - quad : stretch, query + 4 * fields * quad,
                       stride, totals);
    uint64_t marks[NC_TILE_QUERIES], any = 0;
    for (int q = 0; q < queries; q++) {
        marks[q] = 0;
        for (int v = 0; v < vectors; v++)
            marks[q] |= (uint64_t)(nc_signs32(totals[q * vectors + v]) ^ LANES) << v * NC_WORDS;
        any |= marks[q];
    }
    size_t count = 0;
    for (int q = 0; any && q < queries; q++)
        for (uint64_t left = marks[q]; left; left &= left - 1) {
            unsigned lane = nc_lowest_bit(left);
            int32_t total = (int32_t)nc_load32((const char *)(totals + q * vectors) + 4 * lane);
            passed[count++] = (nc_passed){(uint16_t)(first_row + lane),
                                          (uint16_t)(first_query + (size_t)q), total + thresholds[q]};
        }
    return count;
}

static size_t screen_rows(const nc_panels *panels, const int8_t *queries, size_t stride,
                          const int32_t *thresholds, size_t query_count, nc_passed *passed) {
    const size_t quads = panels->quads, fields = panels->fields;
    const size_t tiled = fields == 1 ? query_count - query_count % NC_TILE_QUERIES : 0;
    size_t count = 0;
#define TILES(fields, size, vectors, first, end)                                                   \
    for (size_t row = 0; row < panels->count * NC_PANEL_ROWS; row += (vectors) * NC_WORDS) {       \
        const size_t within = row % NC_PANEL_ROWS;                                                 \
        const uint8_t *tile = panels->codes + 4 * ((row - within) * quads + within);               \
        for (size_t q = first; q < (end); q += (size))                                             \
            count += screen_tile(fields, size, vectors, tile, quads, queries + q * stride, stride, \
                                 thresholds + q, row, q, passed + count);                          \
    }
    if (tiled)
        TILES(1, NC_TILE_QUERIES, NC_TILE_VECTORS, 0, tiled)
    if (fields == 1)
        TILES(1, 1, LONE_VECTORS, tiled, query_count)
    if (fields == 2)
        TILES(2, 1, LONE_VECTORS, 0, query_count)
    if (fields == 4)
        TILES(4, 1, LONE_VECTORS, 0, query_count)
#undef TILES
    return count;
}
