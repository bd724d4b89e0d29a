/* Words as 12-byte keys, so that a hash table can compare them without following a pointer.
 *
 * UTF-8 never uses the bytes 0xFE and 0xFF. A short word is its own key, padded with 0xFF, and
 * equal keys mean equal words. A long word's key is its hash and 0xFE, so a match must be confirmed
 * by comparing the bytes. */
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

/* Loads fewer than eight bytes by overlapping loads. Loading a padded copy would stall on its
 * stores. */
NC_INLINE uint64_t nc_load_few(const char *text, size_t length) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (length >= 4)
        return nc_load32(bytes) | (uint64_t)nc_load32(bytes + length - 4) << 8 * (length - 4);
    if (length == 0)
        return 0;
    return bytes[0] | (uint64_t)bytes[length / 2] << 8 * (length / 2) |
           (uint64_t)bytes[length - 1] << 8 * (length - 1);
}

/* Sixteen bytes, of which all but the first `length` <= NC_SHORT_WORD are 0xFF. */
NC_INLINE const void *nc_word_padding(size_t length) {
    static const uint32_t words[] = {0, 0, 0, UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    return (const char *)words + NC_SHORT_WORD - length;
}

/* `readable` counts the bytes from `word` to the end of its buffer. */
NC_INLINE nc_word_key nc_make_word_key(const char *word, size_t length, size_t readable,
                                       uint64_t seed) {
    nc_word_key key = {0, 0xFEFEFEFEu, 0};
    if (length > NC_SHORT_WORD) {
        key.head = nc_hash_long_word(word, length, seed);
        return key;
    }
    key.head = nc_load64(nc_word_padding(length));
    key.tail = nc_load32((const char *)nc_word_padding(length) + 8);
    if (readable >= NC_SHORT_WORD) {
        key.head |= nc_load64(word);
        key.tail |= nc_load32(word + 8);
    } else if (length >= 8) {
        key.head |= nc_load64(word);
        key.tail |= (uint32_t)nc_load_few(word + 8, length - 8);
    } else {
        key.head |= nc_load_few(word, length);
    }
    return key;
}

/* The NH hash (Black et al. 1999), folded and stirred. Its products have 32-bit factors, which
 * vectors can multiply. */
NC_INLINE uint32_t nc_hash_key_parts(uint32_t first, uint32_t second, uint32_t tail, uint64_t seed) {
    const uint64_t sum = (uint64_t)(first + (uint32_t)seed) * (second + (uint32_t)(seed >> 32)) +
                         (uint64_t)tail * ((uint32_t)(seed >> 16) | 1);
    const uint32_t hash = ((uint32_t)sum ^ (uint32_t)(sum >> 32)) * 0x9E3779B1u;
    return hash ^ hash >> 15;
}

NC_INLINE uint32_t nc_hash_word_key(nc_word_key key, uint64_t seed) {
    return nc_hash_key_parts((uint32_t)key.head, (uint32_t)(key.head >> 32), key.tail, seed);
}

#endif
