/* The inner loops of word2vec. All the inputs of a window meet the same few targets, which stay in
 * registers (Ji, Satish, Li and Dubey 2016). */
#include "floats.h"

static void target_products(float *const *inputs, size_t count, float *const *targets, size_t width,
                            float *products) {
    for (size_t i = 0; i < count; i++, products += NC_TARGETS) {
        nc_floats sums[NC_TARGETS];
        for (int t = 0; t < NC_TARGETS; t++)
            sums[t] = nc_splat_ps(0);
        for (size_t at = 0; at < width; at += NC_FLOATS) {
            nc_floats input = nc_load_ps(inputs[i] + at);
            for (int t = 0; t < NC_TARGETS; t++)
                sums[t] = nc_fma_ps(input, nc_load_ps(targets[t] + at), sums[t]);
        }
        for (int t = 0; t < NC_TARGETS; t++)
            products[t] = nc_sum_ps(sums[t]);
    }
}

static void descend(float *const *inputs, float *const *sinks, size_t count, float *const *targets,
                    size_t width, const float *steps) {
    for (size_t at = 0; at < width; at += NC_FLOATS) {
        nc_floats old[NC_TARGETS], changes[NC_TARGETS];
        for (int t = 0; t < NC_TARGETS; t++)
            old[t] = nc_load_ps(targets[t] + at), changes[t] = nc_splat_ps(0);
        for (size_t i = 0; i < count; i++) {
            nc_floats input = nc_load_ps(inputs[i] + at), sink = nc_load_ps(sinks[i] + at);
            for (int t = 0; t < NC_TARGETS; t++) {
                nc_floats step = nc_splat_ps(steps[i * NC_TARGETS + (size_t)t]);
                sink = nc_fma_ps(step, old[t], sink);
                changes[t] = nc_fma_ps(step, input, changes[t]);
            }
            nc_store_ps(sinks[i] + at, sink);
        }
        for (int t = 0; t < NC_TARGETS; t++) /* loaded again, as a word may be drawn twice */
            nc_store_ps(targets[t] + at, nc_add_ps(nc_load_ps(targets[t] + at), changes[t]));
    }
}

static void average_rows(float *const *rows, size_t count, size_t width, float *mean) {
    nc_floats share = nc_splat_ps(1 / (float)count);
    for (size_t at = 0; at < width; at += NC_FLOATS) {
        nc_floats sum = nc_splat_ps(0);
        for (size_t i = 0; i < count; i++)
            sum = nc_add_ps(sum, nc_load_ps(rows[i] + at));
        nc_store_ps(mean + at, nc_mul_ps(sum, share));
    }
}

static void spread_change(float *const *rows, size_t count, size_t width, float *change) {
    for (size_t at = 0; at < width; at += NC_FLOATS) {
        nc_floats part = nc_load_ps(change + at);
        for (size_t i = 0; i < count; i++)
            nc_store_ps(rows[i] + at, nc_add_ps(nc_load_ps(rows[i] + at), part));
        nc_store_ps(change + at, nc_splat_ps(0));
    }
}
