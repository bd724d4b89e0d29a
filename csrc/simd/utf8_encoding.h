/* From the code points of a Python str, which have one, two or four bytes each, to UTF-8.
 *
 * A window of points is first narrowed to bytes. Where few are not ASCII, as in most languages of
 * the Latin script, the runs between those are copied. Where many are, groups of points are encoded
 * without a branch, because the length of the next character cannot be predicted.
 */
#include "marks.h"

#define POINT_GROUP 16
#define NOT_ASCII 0x80

_Static_assert(NC_ENCODING_SLACK >= WINDOW, "one copy takes a whole run");

/* With more points than this that are not ASCII, a window costs less in groups. */
#define MOST_SCATTERED 12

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

/* Writes a byte for each point, which is NOT_ASCII unless the point is less. */
NC_INLINE void narrow(const char *restrict points, size_t width, size_t count,
                      uint8_t *restrict out) {
#pragma GCC unroll 1 /* Unrolled first, the loop would not be vectorised. */
    for (size_t i = 0; i < count; i++) {
        const uint32_t point = point_at(points, width, i);
        out[i] = (uint8_t)(point < NOT_ASCII ? point : NOT_ASCII);
    }
}

NC_INLINE char *encode_point(uint32_t point, char *out, uint32_t *surrogates) {
    const uint32_t bytes = encoded_bytes(point);
    *surrogates |= is_surrogate(point);
    memcpy(out, &bytes, sizeof bytes);
    return out + encoded_size(point);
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

/* Encodes the points from `done` up to `size`, which is from POINT_GROUP to WINDOW. */
NC_INLINE char *encode_window(const char *points, size_t width, size_t done, size_t size, char *out,
                              uint32_t *surrogates, uint32_t *any) {
    _Alignas(64) uint8_t narrowed[WINDOW + NC_ENCODING_SLACK];
    if (size == WINDOW)
        narrow(points, width, WINDOW, narrowed);
    else
        for (size_t at = 0; at < WINDOW; at += POINT_GROUP) {
            const size_t first = at < size - POINT_GROUP ? at : size - POINT_GROUP;
            narrow(points + first * width, width, POINT_GROUP, narrowed + first);
        }
    uint64_t others = equal_bits(narrowed, NOT_ASCII) & first_bits(size) & ~first_bits(done);
    if (nc_count_bits(others) > MOST_SCATTERED) {
        for (; done + POINT_GROUP <= size; done += POINT_GROUP)
            out = encode_group(points + done * width, width, out, surrogates);
        for (; done < size; done++)
            out = encode_point(point_at(points, width, done), out, any);
        return out;
    }
    for (; others; others &= others - 1) {
        const size_t at = nc_lowest_bit(others);
        memcpy(out, narrowed + done, NC_ENCODING_SLACK);
        out = encode_point(point_at(points, width, at), out + (at - done), any);
        done = at + 1;
    }
    memcpy(out, narrowed + done, NC_ENCODING_SLACK);
    return out + (size - done);
}

NC_INLINE char *encode_points(const char *points, size_t width, size_t count, char *out) {
    uint32_t any = 0;
    if (count < POINT_GROUP) {
        for (size_t i = 0; i < count; i++)
            out = encode_point(point_at(points, width, i), out, &any);
        return any ? NULL : out;
    }
    uint32_t surrogates[POINT_GROUP] = {0};
    const size_t size = count < WINDOW ? count : WINDOW;
    for (size_t done = 0; done < count; done += WINDOW) {
        const size_t first = done < count - size ? done : count - size; /* The last may overlap. */
        out = encode_window(points + first * width, width, done - first, size, out, surrogates, &any);
    }
    for (size_t i = 0; i < POINT_GROUP; i++)
        any |= surrogates[i];
    return any ? NULL : out;
}

static char *encode_utf8(const void *points, size_t width, size_t count, char *out) {
    return width == 1   ? encode_points(points, 1, count, out)
           : width == 2 ? encode_points(points, 2, count, out)
                        : encode_points(points, 4, count, out);
}
