/* From the code points of a Python str, which have one, two or four bytes each, to UTF-8.
 *
 * A group of points that are all ASCII is only narrowed. Any other group is encoded without a branch,
 * because in most languages the length of the next character cannot be predicted.
 */
#include "../portable.h"

#define POINT_GROUP 16

NC_INLINE uint32_t point_at(const void *points, size_t width, size_t i) {
    return width == 1   ? ((const uint8_t *)points)[i]
           : width == 2 ? ((const uint16_t *)points)[i]
                        : ((const uint32_t *)points)[i];
}

NC_INLINE uint32_t encoded_size(uint32_t point) {
    return 1u + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
}

/* The first byte is the lowest. */
NC_INLINE uint32_t encoded_bytes(uint32_t point) {
    const uint32_t two = 0x80C0u | point >> 6 | (point & 0x3F) << 8;
    const uint32_t three = 0x8080E0u | point >> 12 | (point & 0xFC0) << 2 | (point & 0x3F) << 16;
    const uint32_t four = 0x808080F0u | point >> 18 | (point & 0x3F000) >> 4 |
                          (point & 0xFC0) << 10 | (point & 0x3F) << 24;
    return nc_select(point < 0x800, nc_select(point < 0x80, point, two),
                     nc_select(point < 0x10000, three, four));
}

NC_INLINE uint32_t is_surrogate(uint32_t point) { return point >> 11 == 0xD800 >> 11; }

NC_INLINE bool is_ascii_group(const char *group, size_t width) {
    const uint64_t high_bits = width == 1   ? 0x8080808080808080u
                               : width == 2 ? 0xFF80FF80FF80FF80u
                                            : 0xFFFFFF80FFFFFF80u;
    uint64_t seen = 0;
    for (size_t at = 0; at < POINT_GROUP * width; at += sizeof seen)
        seen |= nc_load64(group + at);
    return !(seen & high_bits);
}

NC_INLINE char *narrow_group(const char *restrict group, size_t width, char *restrict out) {
    for (size_t i = 0; i < POINT_GROUP; i++)
        out[i] = (char)point_at(group, width, i);
    return out + POINT_GROUP;
}

NC_INLINE char *encode_group(const char *group, size_t width, char *out, uint32_t *surrogates) {
    uint32_t bytes[POINT_GROUP], sizes[POINT_GROUP];
    for (size_t i = 0; i < POINT_GROUP; i++) {
        const uint32_t point = point_at(group, width, i);
        bytes[i] = encoded_bytes(point), sizes[i] = encoded_size(point);
        surrogates[i] |= is_surrogate(point);
    }
    /* Unrolled whole, this would take each item out of a vector, which is slower than loading it. */
#pragma GCC unroll 4
    for (size_t i = 0; i < POINT_GROUP; i++) {
        memcpy(out, bytes + i, sizeof *bytes);
        out += sizes[i];
    }
    return out;
}

NC_INLINE char *encode_points(const char *points, size_t width, size_t count, char *out) {
    size_t done = 0;
    if (count >= POINT_GROUP) {
        uint32_t surrogates[POINT_GROUP] = {0}, any = 0;
        for (; done + POINT_GROUP <= count; done += POINT_GROUP) {
            const char *group = points + done * width;
            out = is_ascii_group(group, width) ? narrow_group(group, width, out)
                                               : encode_group(group, width, out, surrogates);
        }
        for (size_t i = 0; i < POINT_GROUP; i++)
            any |= surrogates[i];
        if (any)
            return NULL;
        /* A last group that overlaps the one before writes some bytes again. */
        const char *last = points + (count - POINT_GROUP) * width;
        if (is_ascii_group(last, width))
            return narrow_group(last, width, out - (done + POINT_GROUP - count));
    }
    for (; done < count; done++) {
        const uint32_t point = point_at(points, width, done), bytes = encoded_bytes(point);
        if (is_surrogate(point))
            return NULL;
        memcpy(out, &bytes, sizeof bytes);
        out += encoded_size(point);
    }
    return out;
}

static char *encode_utf8(const void *points, size_t width, size_t count, char *out) {
    return width == 1   ? encode_points(points, 1, count, out)
           : width == 2 ? encode_points(points, 2, count, out)
                        : encode_points(points, 4, count, out);
}
