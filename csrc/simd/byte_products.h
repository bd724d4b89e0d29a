/* Dot products of bytes, for the target named by the includer.
 *
 * nc_add_products adds to each 32-bit lane the product of its four unsigned bytes of `codes` and
 * the four signed bytes of `query`. Where NC_SHORT_SUMS is 1, a lane holds two 16-bit sums, one for
 * each pair of bytes, because that takes half the multiplications. nc_widen joins those two.
 * nc_field32s gives the bits of `a` that are in `mask` after a shift to the right.
 */
#ifndef NC_BYTE_PRODUCTS_H
#define NC_BYTE_PRODUCTS_H

#include "vector.h"

/* Left alone, GCC keeps two copies of each sum, and then spills the sums in place of the totals
 * that they go into. That halves the speed. */
#ifdef __GNUC__
#define NC_IN_REGISTER(sums) __asm__("" : "+v"(sums))
#define NC_IN_MEMORY(totals) __asm__ volatile("" : : "r"(totals) : "memory")
#else
#define NC_IN_REGISTER(sums) (void)0
#define NC_IN_MEMORY(totals) (void)0
#endif

#if defined(NC_TARGET_VNNI)
typedef __m512i nc_words;
enum { NC_SHORT_SUMS = 0, NC_TILE_VECTORS = 4, NC_TILE_QUERIES = 6 };
#define nc_load32s _mm512_loadu_si512
#define nc_splat32s _mm512_set1_epi32
#define nc_add32s _mm512_add_epi32
#define nc_field32s(a, shift, mask) _mm512_and_si512(_mm512_srli_epi32(a, shift), mask)
#define nc_widen(sums) (sums)
NC_INLINE nc_words nc_add_products(nc_words sums, nc_words codes, nc_words query) {
    sums = _mm512_dpbusd_epi32(sums, codes, query);
    NC_IN_REGISTER(sums);
    return sums;
}
NC_INLINE unsigned nc_signs32(nc_words a) { return _mm512_cmplt_epi32_mask(a, nc_splat32s(0)); }

#elif defined(NC_TARGET_AVX2)
typedef __m256i nc_words;
enum { NC_SHORT_SUMS = 1, NC_TILE_VECTORS = 2, NC_TILE_QUERIES = 5 };
#define nc_load32s nc_load
#define nc_splat32s _mm256_set1_epi32
#define nc_add32s _mm256_add_epi32
#define nc_field32s(a, shift, mask) nc_and(_mm256_srli_epi32(a, shift), mask)
#define nc_widen(sums) _mm256_madd_epi16(sums, _mm256_set1_epi16(1))
NC_INLINE nc_words nc_add_products(nc_words sums, nc_words codes, nc_words query) {
    sums = _mm256_add_epi16(sums, _mm256_maddubs_epi16(codes, query));
    NC_IN_REGISTER(sums);
    return sums;
}
NC_INLINE unsigned nc_signs32(nc_words a) { return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(a)); }

#elif defined(NC_TARGET_BASELINE) && defined(NC_X86_64)
typedef __m128i nc_words;
enum { NC_SHORT_SUMS = 0, NC_TILE_VECTORS = 2, NC_TILE_QUERIES = 4 };
#define nc_load32s nc_load
#define nc_splat32s _mm_set1_epi32
#define nc_add32s _mm_add_epi32
#define nc_field32s(a, shift, mask) nc_and(_mm_srli_epi32(a, shift), mask)
#define nc_widen(sums) (sums)
NC_INLINE nc_words nc_add_products(nc_words sums, nc_words codes, nc_words query) {
    nc_words even_query = _mm_srai_epi16(_mm_slli_epi16(query, 8), 8);
    nc_words even = _mm_madd_epi16(_mm_and_si128(codes, _mm_set1_epi16(0xFF)), even_query);
    nc_words odd = _mm_madd_epi16(_mm_srli_epi16(codes, 8), _mm_srai_epi16(query, 8));
    return _mm_add_epi32(sums, _mm_add_epi32(even, odd));
}
NC_INLINE unsigned nc_signs32(nc_words a) { return (unsigned)_mm_movemask_ps(_mm_castsi128_ps(a)); }

#elif defined(NC_TARGET_BASELINE) && defined(NC_ARM64)
typedef int32x4_t nc_words;
enum { NC_SHORT_SUMS = 1, NC_TILE_VECTORS = 4, NC_TILE_QUERIES = 4 };
NC_INLINE nc_words nc_load32s(const void *at) { return vreinterpretq_s32_u8(nc_load(at)); }
#define nc_splat32s vdupq_n_s32
#define nc_add32s vaddq_s32
#define nc_field32s(a, shift, mask) vandq_s32(vshlq_s32(a, vdupq_n_s32(-(shift))), mask)
#define nc_widen(sums) vpaddlq_s16(vreinterpretq_s16_s32(sums))
NC_INLINE nc_words nc_add_products(nc_words sums, nc_words codes, nc_words query) {
    /* Unsigned lanes wrap around, as the sums may on their way. */
    uint16x8_t code_pairs = vreinterpretq_u16_s32(codes), pairs = vreinterpretq_u16_s32(sums);
    int16x8_t query_pairs = vreinterpretq_s16_s32(query);
    uint16x8_t even_query = vreinterpretq_u16_s16(vshrq_n_s16(vshlq_n_s16(query_pairs, 8), 8));
    uint16x8_t odd_query = vreinterpretq_u16_s16(vshrq_n_s16(query_pairs, 8));
    pairs = vmlaq_u16(pairs, vandq_u16(code_pairs, vdupq_n_u16(0xFF)), even_query);
    return vreinterpretq_s32_u16(vmlaq_u16(pairs, vshrq_n_u16(code_pairs, 8), odd_query));
}
NC_INLINE unsigned nc_signs32(nc_words a) {
    const uint32_t bits[4] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vcltzq_s32(a), vld1q_u32(bits)));
}

#else
typedef int32_t nc_words;
enum { NC_SHORT_SUMS = 0, NC_TILE_VECTORS = 4, NC_TILE_QUERIES = 2 };
NC_INLINE int32_t nc_load32s(const void *at) { return (int32_t)nc_load32(at); }
#define nc_splat32s(value) (value)
#define nc_add32s(a, b) ((a) + (b))
#define nc_field32s(a, shift, mask) ((int32_t)((uint32_t)(a) >> (shift)) & (mask))
#define nc_widen(sums) (sums)
NC_INLINE int32_t nc_add_products(int32_t sum, int32_t codes, int32_t query) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (uint8_t)((uint32_t)codes >> shift) * (int8_t)((uint32_t)query >> shift);
    return sum;
}
NC_INLINE unsigned nc_signs32(int32_t a) { return a < 0; }
#endif

enum { NC_WORDS = sizeof(nc_words) / sizeof(int32_t) };

#endif
