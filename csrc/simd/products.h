/* Products of vectors and matrices. */
#include "floats.h"

NC_INLINE double sum_of_terms(bool of_differences, const float *a, const float *b, size_t size) {
    double sums[8] = {0};
    size_t at = 0;
#define TERM(i) (of_differences ? ((double)a[i] - b[i]) * ((double)a[i] - b[i]) : (double)a[i] * b[i])
    for (; at + 8 <= size; at += 8)
        for (size_t lane = 0; lane < 8; lane++)
            sums[lane] += TERM(at + lane);
    double total = ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
    for (; at < size; at++)
        total += TERM(at);
#undef TERM
    return total;
}

static double precise_dot(const float *a, const float *b, size_t size) {
    return sum_of_terms(false, a, b, size);
}

static double squared_distance(const float *a, const float *b, size_t size) {
    return sum_of_terms(true, a, b, size);
}

NC_INLINE void sparse_tile(int vectors, const int32_t *terms, const float *weights, size_t count,
                           size_t readable, const float *matrix, size_t width, float *out) {
    enum { AHEAD = 24 };
    nc_floats totals[8];
    for (int v = 0; v < vectors; v++)
        totals[v] = nc_splat_ps(0);
    for (size_t i = 0; i < count; i++) {
        const float *row = matrix + (size_t)terms[i] * width;
        nc_floats weight = nc_splat_ps(weights[i]);
        for (int v = 0; i + AHEAD < readable && v < vectors; v += 2)
            nc_prefetch(matrix + (size_t)terms[i + AHEAD] * width + v * NC_FLOATS);
        for (int v = 0; v < vectors; v++)
            totals[v] = nc_add_ps(totals[v], nc_mul_ps(weight, nc_load_ps(row + v * NC_FLOATS)));
    }
    for (int v = 0; v < vectors; v++)
        nc_store_ps(out + v * NC_FLOATS, totals[v]);
}

static void sparse_times_dense(const int64_t *offsets, size_t rows, const int32_t *terms,
                               const float *weights, const float *matrix, size_t width, float *out) {
    for (size_t row = 0; row < rows; row++, out += width) {
        size_t first = (size_t)offsets[row], count = (size_t)offsets[row + 1] - first, at = 0;
#define TILES(vectors)                                                                      \
    for (; at + (vectors) * NC_FLOATS <= width; at += (vectors) * NC_FLOATS)                \
        sparse_tile(vectors, terms + first, weights + first, count,                         \
                    (size_t)offsets[rows] - first, matrix + at, width, out + at);
        TILES(8) TILES(4) TILES(3) TILES(2) TILES(1)
#undef TILES
    }
}
