/* Eight floats, in as many registers as the target named by the includer needs.
 *
 * Every target adds in the same order, and so gives the same bits, except in nc_fma_ps.
 */
#ifndef NC_FLOATS_H
#define NC_FLOATS_H

#include "vector.h"

enum { NC_FLOATS = 8 };

#if defined(NC_TARGET_AVX2)
typedef __m256 nc_floats;
#define nc_load_ps _mm256_loadu_ps
#define nc_store_ps _mm256_storeu_ps
#define nc_splat_ps _mm256_set1_ps
#define nc_add_ps _mm256_add_ps
#define nc_mul_ps _mm256_mul_ps
#define nc_fma_ps _mm256_fmadd_ps
NC_INLINE float nc_sum_ps(nc_floats a) {
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}
NC_INLINE nc_floats nc_running_sums_ps(nc_floats a) {
    a = _mm256_add_ps(a, _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(a), 4)));
    a = _mm256_add_ps(a, _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(a), 8)));
    nc_floats lasts = _mm256_permute_ps(a, 0xFF);
    return _mm256_add_ps(a, _mm256_permute2f128_ps(lasts, lasts, 0x08));
}
NC_INLINE unsigned nc_count_at_most_ps(nc_floats a, nc_floats b) {
    return nc_count_bits((unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ)));
}

#else
#if defined(NC_TARGET_BASELINE) && defined(NC_X86_64)
typedef __m128 nc_quad;
#define QUAD(operation) _mm_##operation##_ps
#define quad_load _mm_loadu_ps
#define quad_store _mm_storeu_ps
#define quad_splat _mm_set1_ps
#elif defined(NC_TARGET_BASELINE) && defined(NC_ARM64)
typedef float32x4_t nc_quad;
#define QUAD(operation) v##operation##q_f32
#define quad_load vld1q_f32
#define quad_store vst1q_f32
#define quad_splat vdupq_n_f32
#else
typedef struct {
    float x[4];
} nc_quad;
#define QUAD(operation) quad_##operation
#define BY_LANE(name, op)                                                                         \
    NC_INLINE nc_quad name(nc_quad a, nc_quad b) {                                                \
        return (nc_quad){{a.x[0] op b.x[0], a.x[1] op b.x[1], a.x[2] op b.x[2], a.x[3] op b.x[3]}}; \
    }
BY_LANE(quad_add, +) BY_LANE(quad_mul, *)
NC_INLINE nc_quad quad_load(const float *at) { return (nc_quad){{at[0], at[1], at[2], at[3]}}; }
NC_INLINE void quad_store(float *at, nc_quad a) { memcpy(at, a.x, sizeof a.x); }
NC_INLINE nc_quad quad_splat(float value) { return (nc_quad){{value, value, value, value}}; }
#endif

typedef struct {
    nc_quad low, high;
} nc_floats;
#define BY_HALF(operation)                                                              \
    NC_INLINE nc_floats nc_##operation##_ps(nc_floats a, nc_floats b) {                 \
        return (nc_floats){QUAD(operation)(a.low, b.low), QUAD(operation)(a.high, b.high)}; \
    }
BY_HALF(add) BY_HALF(mul)
NC_INLINE nc_floats nc_load_ps(const float *at) {
    return (nc_floats){quad_load(at), quad_load(at + 4)};
}
NC_INLINE void nc_store_ps(float *at, nc_floats a) { quad_store(at, a.low), quad_store(at + 4, a.high); }
NC_INLINE nc_floats nc_splat_ps(float value) { return (nc_floats){quad_splat(value), quad_splat(value)}; }
NC_INLINE nc_floats nc_fma_ps(nc_floats a, nc_floats b, nc_floats c) {
    return nc_add_ps(nc_mul_ps(a, b), c);
}
NC_INLINE float nc_sum_ps(nc_floats a) {
    float x[4];
    quad_store(x, QUAD(add)(a.low, a.high));
    return (x[0] + x[2]) + (x[1] + x[3]);
}
NC_INLINE nc_floats nc_running_sums_ps(nc_floats a) {
    float x[8];
    nc_store_ps(x, a);
    for (float *quad = x; quad < x + 8; quad += 4) {
        float first_two = quad[1] + quad[0];
        quad[3] = (quad[3] + quad[2]) + first_two;
        quad[2] = (quad[2] + quad[1]) + quad[0];
        quad[1] = first_two;
    }
    return (nc_floats){quad_load(x), QUAD(add)(quad_load(x + 4), quad_splat(x[3]))};
}
NC_INLINE unsigned nc_count_at_most_ps(nc_floats a, nc_floats b) {
    float x[8], y[8];
    unsigned count = 0;
    nc_store_ps(x, a), nc_store_ps(y, b);
    for (int lane = 0; lane < 8; lane++)
        count += x[lane] <= y[lane];
    return count;
}
#endif

#endif
