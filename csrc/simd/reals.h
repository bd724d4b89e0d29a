/* Vectors of doubles, for the target named by the includer.
 *
 * There is no fused multiply-add and no sum across lanes, so every target gives the same bits.
 * Comparisons give a bit a lane. nc_max_pd is for numbers: targets differ on NaN.
 */
#ifndef NC_REALS_H
#define NC_REALS_H

#include "vector.h"

#if defined(NC_TARGET_AVX2)
typedef __m256d nc_doubles;
#define nc_load_pd _mm256_loadu_pd
#define nc_store_pd _mm256_storeu_pd
#define nc_splat_pd _mm256_set1_pd
#define nc_add_pd _mm256_add_pd
#define nc_mul_pd _mm256_mul_pd
#define nc_div_pd _mm256_div_pd
#define nc_max_pd _mm256_max_pd
NC_INLINE nc_doubles nc_splat_lane_pd(nc_doubles a, size_t lane) {
    switch (lane) {
    case 0: return _mm256_permute4x64_pd(a, 0x00);
    case 1: return _mm256_permute4x64_pd(a, 0x55);
    case 2: return _mm256_permute4x64_pd(a, 0xAA);
    default: return _mm256_permute4x64_pd(a, 0xFF);
    }
}
NC_INLINE unsigned nc_at_least_pd(nc_doubles a, nc_doubles b) {
    return (unsigned)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GE_OQ));
}

#elif defined(NC_TARGET_BASELINE) && defined(NC_X86_64)
typedef __m128d nc_doubles;
#define nc_load_pd _mm_loadu_pd
#define nc_store_pd _mm_storeu_pd
#define nc_splat_pd _mm_set1_pd
#define nc_add_pd _mm_add_pd
#define nc_mul_pd _mm_mul_pd
#define nc_div_pd _mm_div_pd
#define nc_max_pd _mm_max_pd
NC_INLINE nc_doubles nc_splat_lane_pd(nc_doubles a, size_t lane) {
    return lane ? _mm_unpackhi_pd(a, a) : _mm_unpacklo_pd(a, a);
}
NC_INLINE unsigned nc_at_least_pd(nc_doubles a, nc_doubles b) {
    return (unsigned)_mm_movemask_pd(_mm_cmpge_pd(a, b));
}

#elif defined(NC_TARGET_BASELINE) && defined(NC_ARM64)
typedef float64x2_t nc_doubles;
#define nc_load_pd vld1q_f64
#define nc_store_pd vst1q_f64
#define nc_splat_pd vdupq_n_f64
#define nc_add_pd vaddq_f64
#define nc_mul_pd vmulq_f64
#define nc_div_pd vdivq_f64
#define nc_max_pd vmaxq_f64
NC_INLINE nc_doubles nc_splat_lane_pd(nc_doubles a, size_t lane) {
    return lane ? vdupq_laneq_f64(a, 1) : vdupq_laneq_f64(a, 0);
}
NC_INLINE unsigned nc_at_least_pd(nc_doubles a, nc_doubles b) {
    uint64x2_t holds = vcgeq_f64(a, b);
    return (unsigned)((vgetq_lane_u64(holds, 0) & 1) | (vgetq_lane_u64(holds, 1) & 2));
}

#else
typedef double nc_doubles;
NC_INLINE double nc_load_pd(const double *at) { return *at; }
NC_INLINE void nc_store_pd(double *at, double value) { *at = value; }
NC_INLINE double nc_splat_pd(double value) { return value; }
NC_INLINE double nc_add_pd(double a, double b) { return a + b; }
NC_INLINE double nc_mul_pd(double a, double b) { return a * b; }
NC_INLINE double nc_div_pd(double a, double b) { return a / b; }
NC_INLINE double nc_max_pd(double a, double b) { return a > b ? a : b; }
NC_INLINE double nc_splat_lane_pd(double a, size_t lane) { return (void)lane, a; }
NC_INLINE unsigned nc_at_least_pd(double a, double b) { return a >= b; }
#endif

enum { NC_DOUBLES = sizeof(nc_doubles) / sizeof(double), NC_ALL_DOUBLES = (1 << NC_DOUBLES) - 1 };

#endif
