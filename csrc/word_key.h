/* Words as 12-byte keys, so that a hash table can compare them without following a pointer.
 *
 * UTF-8 never uses the bytes 0xFE and 0xFF. A short word is its own key, padded with 0xFF, and
 * equal keys mean equal words. A long word's key is its hash and 0xFE, and only nominates.
 */
#ifndef NC_WORD_KEY_H
#define NC_WORD_KEY_H

#include "portable.h"

#define NC_SHORT_WORD 12

typedef struct {
    uint64_t head;
    uint32_t tail;
    int32_t id; /* not part of the key: the table's value, in what would be padding */
} nc_word_key;

static uint64_t nc_hash_long_word(const char *word, size_t length, uint64_t seed) {
    uint64_t hash = seed + length;
    for (size_t at = 0; at + 8 < length; at += 8) {
        hash = nc_mix(hash ^ nc_load64(word + at));
        hash ^= hash >> 29;
    }
    return nc_mix(hash ^ nc_load64(word + length - 8));
}

/* `readable` counts the bytes from `word` to the end of its buffer. */
NC_INLINE nc_word_key nc_make_word_key(const char *word, size_t length, size_t readable,
                                       uint64_t seed) {
    static const unsigned char padding[2 * NC_SHORT_WORD] = {
        0,    0,    0,    0,    0,    0,    0,    0,    0,    0,    0,    0,
        0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    char copy[NC_SHORT_WORD];
    nc_word_key key = {0, 0xFEFEFEFEu, 0};
    if (length > NC_SHORT_WORD) {
        key.head = nc_hash_long_word(word, length, seed);
        return key;
    }
    if (readable < NC_SHORT_WORD) {
        memset(copy, 0, sizeof copy);
        word = (const char *)memcpy(copy, word, length);
    }
    key.head = nc_load64(word) | nc_load64(padding + NC_SHORT_WORD - length);
    key.tail = nc_load32(word + 8) | nc_load32(padding + NC_SHORT_WORD - length + 8);
    return key;
}

NC_INLINE uint32_t nc_hash_word_key(nc_word_key key, uint64_t seed) {
    return (uint32_t)(nc_mix(key.head + seed + key.tail * (seed | 1)) >> 32);
}

#endif
