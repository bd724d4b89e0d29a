/* Vectors of 16-bit integers, for the target named by the includer.
 *
 * nc_scaled16 loads a byte for each lane and gives byte * factor / 256, rounded down.
 * nc_above16 gives a bit for each lane in which a > b, as signed numbers.
 */
#ifndef NC_SHORTS_H
#define NC_SHORTS_H

#include "vector.h"

#if defined(NC_TARGET_AVX2)
typedef __m256i nc_shorts;
#define nc_load16 nc_load
#define nc_splat16 _mm256_set1_epi16
#define nc_add16 _mm256_add_epi16
#define nc_max16 _mm256_max_epi16
NC_INLINE void nc_store16(int16_t *at, nc_shorts a) { _mm256_storeu_si256((__m256i *)at, a); }
NC_INLINE nc_shorts nc_scaled16(const uint8_t *at, nc_shorts factor) {
    nc_shorts bytes = _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)at));
    return _mm256_mulhi_epu16(_mm256_slli_epi16(bytes, 8), factor);
}
NC_INLINE uint64_t nc_above16(nc_shorts a, nc_shorts b) {
    nc_shorts above = _mm256_cmpgt_epi16(a, b);
    __m128i high = _mm256_extracti128_si256(above, 1);
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128(above), high));
}

#elif defined(NC_TARGET_BASELINE) && defined(NC_X86_64)
typedef __m128i nc_shorts;
#define nc_load16 nc_load
#define nc_splat16 _mm_set1_epi16
#define nc_add16 _mm_add_epi16
#define nc_max16 _mm_max_epi16
NC_INLINE void nc_store16(int16_t *at, nc_shorts a) { _mm_storeu_si128((__m128i *)at, a); }
NC_INLINE nc_shorts nc_scaled16(const uint8_t *at, nc_shorts factor) {
    nc_shorts bytes = _mm_loadl_epi64((const __m128i *)at);
    return _mm_mulhi_epu16(_mm_unpacklo_epi8(_mm_setzero_si128(), bytes), factor);
}
NC_INLINE uint64_t nc_above16(nc_shorts a, nc_shorts b) {
    return nc_bits8(_mm_packs_epi16(_mm_cmpgt_epi16(a, b), _mm_setzero_si128()));
}

#elif defined(NC_TARGET_BASELINE) && defined(NC_ARM64)
typedef int16x8_t nc_shorts;
#define nc_load16 vld1q_s16
#define nc_splat16 vdupq_n_s16
#define nc_add16 vaddq_s16
#define nc_max16 vmaxq_s16
#define nc_store16 vst1q_s16
NC_INLINE nc_shorts nc_scaled16(const uint8_t *at, nc_shorts factor) {
    return vqdmulhq_s16(vreinterpretq_s16_u16(vshll_n_u8(vld1_u8(at), 7)), factor);
}
NC_INLINE uint64_t nc_above16(nc_shorts a, nc_shorts b) {
    return vaddv_u8(vand_u8(vmovn_u16(vcgtq_s16(a, b)), vcreate_u8(0x8040201008040201u)));
}

#else
typedef int16_t nc_shorts;
NC_INLINE int16_t nc_load16(const int16_t *at) { return *at; }
NC_INLINE int16_t nc_splat16(int16_t value) { return value; }
NC_INLINE int16_t nc_add16(int16_t a, int16_t b) { return (int16_t)(a + b); }
NC_INLINE int16_t nc_max16(int16_t a, int16_t b) { return a > b ? a : b; }
NC_INLINE void nc_store16(int16_t *at, int16_t a) { *at = a; }
NC_INLINE int16_t nc_scaled16(const uint8_t *at, int16_t factor) {
    return (int16_t)(*at * factor >> 8);
}
NC_INLINE uint64_t nc_above16(int16_t a, int16_t b) { return a > b; }
#endif

enum { NC_SHORTS = sizeof(nc_shorts) / sizeof(int16_t) };

#endif
