/* From bit masks, and from arrays of marks, to lists of indices. A kernel marks the items that need
 * more work and lists them afterwards, because a branch on each would be mispredicted. */
#ifndef NC_MARKS_H
#define NC_MARKS_H

#include "vector.h"

#define WINDOW 64

/* The indices of the set bits of each byte, as the first bytes of an integer, and their number. */
#define BIT(byte, i) ((byte) >> (i) & 1)
#define COUNT(b) \
    (BIT(b, 0) + BIT(b, 1) + BIT(b, 2) + BIT(b, 3) + BIT(b, 4) + BIT(b, 5) + BIT(b, 6) + BIT(b, 7))
#define INDEX(byte, i) (uint64_t)(BIT(byte, i) * (i)) << 8 * COUNT((byte) & ((1u << (i)) - 1))
#define INDICES(b) \
    INDEX(b, 1) | INDEX(b, 2) | INDEX(b, 3) | INDEX(b, 4) | INDEX(b, 5) | INDEX(b, 6) | INDEX(b, 7)
#define FOUR(f, at) f(at), f(at + 1), f(at + 2), f(at + 3)
#define SIXTEEN(f, at) FOUR(f, at), FOUR(f, at + 4), FOUR(f, at + 8), FOUR(f, at + 12)
#define SIXTY_FOUR(f, at) SIXTEEN(f, at), SIXTEEN(f, at + 16), SIXTEEN(f, at + 32), SIXTEEN(f, at + 48)
#define EVERY_BYTE(f) {SIXTY_FOUR(f, 0), SIXTY_FOUR(f, 64), SIXTY_FOUR(f, 128), SIXTY_FOUR(f, 192)}
static const struct {
    uint64_t indices[256];
    uint8_t counts[256];
} set_bits = {EVERY_BYTE(INDICES), EVERY_BYTE(COUNT)};
#undef BIT
#undef COUNT
#undef INDEX
#undef INDICES
#undef FOUR
#undef SIXTEEN
#undef SIXTY_FOUR
#undef EVERY_BYTE

NC_INLINE uint64_t first_bits(size_t count) {
    return count >= WINDOW ? ~(uint64_t)0 : ((uint64_t)1 << count) - 1;
}

NC_INLINE uint32_t lowest_bit_if_any(uint64_t bits) {
#ifdef NC_TARGET_AVX2
    return (uint32_t)_tzcnt_u64(bits);
#else
    return nc_lowest_bit(bits | (uint64_t)1 << 63);
#endif
}

/* Appends base + the index of each set bit, for masks with few. Whole groups are written even if the
 * bits run out, because a loop that stopped at the last one would be mispredicted in every window. */
NC_INLINE uint32_t *append_indices(uint32_t *out, uint64_t bits, uint32_t base) {
    uint32_t *end = out + nc_count_bits(bits);
    do {
        for (int i = 0; i < NC_SCAN_SLACK; i++) {
            out[i] = base + lowest_bit_if_any(bits);
            bits &= bits - 1;
        }
        out += NC_SCAN_SLACK;
    } while (bits);
    return end;
}

/* Writes base + each of eight bytes. */
NC_INLINE void store_indices(uint32_t *out, const uint64_t *bytes, uint32_t base) {
#if defined(NC_TARGET_AVX2)
    __m256i wide = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
    _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(wide, _mm256_set1_epi32((int)base)));
#elif defined(NC_TARGET_BASELINE) && defined(NC_X86_64)
    const __m128i zero = _mm_setzero_si128(), bases = _mm_set1_epi32((int)base);
    __m128i wide = _mm_unpacklo_epi8(_mm_loadl_epi64((const __m128i *)bytes), zero);
    _mm_storeu_si128((__m128i *)out, _mm_add_epi32(_mm_unpacklo_epi16(wide, zero), bases));
    _mm_storeu_si128((__m128i *)out + 1, _mm_add_epi32(_mm_unpackhi_epi16(wide, zero), bases));
#elif defined(NC_TARGET_BASELINE) && defined(NC_ARM64)
    uint16x8_t wide = vmovl_u8(vld1_u8((const uint8_t *)bytes));
    vst1q_u32(out, vaddw_u16(vdupq_n_u32(base), vget_low_u16(wide)));
    vst1q_u32(out + 4, vaddw_high_u16(vdupq_n_u32(base), wide));
#else
    for (int i = 0; i < 8; i++)
        out[i] = base + (uint8_t)(*bytes >> 8 * i);
#endif
}

/* `append_indices` in a time that does not depend on the bits, for masks with many. It writes
 * up to twice NC_SCAN_SLACK items past the end, but never more than WINDOW in all. */
NC_INLINE uint32_t *append_many_indices(uint32_t *out, uint64_t bits, uint32_t base) {
#ifdef NC_TARGET_VNNI
    __m512i indices = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    indices = _mm512_add_epi32(indices, _mm512_set1_epi32((int)base));
    for (int shift = 0; shift < WINDOW; shift += 16) {
        const uint16_t mask = (uint16_t)(bits >> shift);
        _mm512_storeu_si512(out, _mm512_mask_compress_epi32(indices, mask, indices));
        indices = _mm512_add_epi32(indices, _mm512_set1_epi32(16));
        out += nc_count_bits(mask);
    }
#else
    for (unsigned shift = 0; shift < WINDOW; shift += 8) {
        const uint8_t byte = (uint8_t)(bits >> shift);
        store_indices(out, set_bits.indices + byte, base + shift);
        out += set_bits.counts[byte];
    }
#endif
    return out;
}

/* A bit for each of WINDOW bytes that equals `byte`. */
NC_INLINE uint64_t equal_bits(const void *window, uint8_t byte) {
    uint64_t bits = 0;
    for (size_t i = 0; i < WINDOW; i += sizeof(nc_vector))
        bits |= nc_bits8(nc_equal8(nc_load((const char *)window + i), nc_splat8(byte))) << i;
    return bits;
}

/* Lists the marks that are 1 and returns their number. Both arrays have room for whole windows. */
NC_INLINE size_t list_marked(const uint8_t *marks, size_t count, uint32_t *indices) {
    uint32_t *out = indices;
    for (size_t at = 0; at < count; at += WINDOW)
        out = append_many_indices(out, equal_bits(marks + at, 1) & first_bits(count - at),
                                  (uint32_t)at);
    return (size_t)(out - indices);
}

#endif
