/* Finding line ends and words: 64 bytes become a bit mask, and the mask a list of indices. */
#ifndef NC_SCAN_H
#define NC_SCAN_H

#include "marks.h"

/* A window that is safe to read: `at` itself, or a copy if the buffer ends within it. */
NC_INLINE const char *readable_window(const char *at, size_t readable, char *copy) {
    if (readable >= WINDOW)
        return at;
    memset(copy, 0, WINDOW);
    return (const char *)memcpy(copy, at, readable);
}

NC_INLINE nc_vector is_byte(nc_vector bytes, char byte) {
    return nc_equal8(bytes, nc_splat8((uint8_t)byte));
}

static size_t find_byte(const char *data, size_t size, char byte, uint32_t *indices) {
    char copy[WINDOW];
    uint32_t *out = indices;
    for (size_t at = 0; at < size; at += WINDOW) {
        uint64_t bits = equal_bits(readable_window(data + at, size - at, copy), (uint8_t)byte);
        out = append_indices(out, bits & first_bits(size - at), (uint32_t)at);
    }
    return (size_t)(out - indices);
}

NC_INLINE uint64_t space_bits(const char *window, bool controls) {
    uint64_t bits = 0;
    for (size_t i = 0; i < WINDOW; i += sizeof(nc_vector)) {
        nc_vector bytes = nc_load(window + i);
        nc_vector others = controls ? nc_or(nc_within8(bytes, '\t', '\r'), is_byte(bytes, '\0'))
                                    : nc_or(nc_within8(bytes, '\t', '\n'), is_byte(bytes, '\r'));
        nc_vector space = nc_or(is_byte(bytes, ' '), others);
        bits |= nc_bits8(space) << i;
    }
    return bits;
}

static void split_words(const char *data, size_t size, const nc_span *texts, size_t count,
                        bool controls, nc_span *tokens, int64_t *offsets) {
    char copy[WINDOW];
    /* Starts and ends alternate, so the list of edges is the list of spans. */
    uint32_t *const edges = (uint32_t *)tokens;
    uint32_t *out = edges;
    offsets[0] = 0;
    for (size_t row = 0; row < count; row++) {
        const size_t end = texts[row].end;
        uint64_t was_in_word = 0;
        for (size_t at = texts[row].start; at <= end; at += WINDOW) {
            const char *window = readable_window(data + at, size - at, copy);
            uint64_t in_word = ~space_bits(window, controls) & first_bits(end - at);
            out = append_many_indices(out, in_word ^ (in_word << 1 | was_in_word), (uint32_t)at);
            was_in_word = in_word >> 63;
        }
        offsets[row + 1] = (out - edges) / 2;
    }
}

#endif
