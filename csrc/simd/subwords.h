/* The rows of character n-grams. Words lie end to end, so that no loop depends on their lengths.
 *
 * A character is its UTF-8 bytes in one integer, the first byte lowest, and 0 lies between words.
 * The n-grams that start at every position are extended by one character at a time. These plain
 * loops vectorise. */
#include "../ngram_buckets.h"

enum { POSITIONS_AT_A_TIME = 8 };

NC_INLINE uint32_t lesser(uint32_t a, uint32_t b) { return a < b ? a : b; }

/* From a modulus of 2^12 up, a quotient in floats is off by at most one. */
NC_INLINE uint32_t quick_remainder(uint32_t hash, uint32_t modulus, float inverse) {
    int32_t quotient = (int32_t)((float)(int32_t)(hash >> 1) * (2 * inverse));
    uint32_t rest = hash - (uint32_t)quotient * modulus;
    return lesser(rest, lesser(rest + modulus, rest - modulus));
}

/* Extends each n-gram by nc_fnv_step on the bytes of its next character, of which there are at most
 * `bytes`, and notes whether it has run past the end of its word. */
NC_INLINE void extend_ngrams(int bytes, const uint32_t *restrict characters, size_t count,
                             uint32_t *restrict hashes, uint32_t *restrict has_ended) {
    for (size_t i = 0; i < count; i++) {
        uint32_t character = characters[i], hash = nc_fnv_step(hashes[i], character);
        for (int index = 1; index < bytes; index++) {
            uint32_t byte = (uint32_t)((int32_t)(character << (24 - 8 * index)) >> 24);
            uint32_t is_present = (uint32_t)((int32_t)byte >> 31); /* Later bytes are negative. */
            hash = (hash ^ byte) * (1 + (is_present & (NC_FNV_PRIME - 1)));
        }
        hashes[i] = hash;
        has_ended[i] |= 0u - (uint32_t)(character == 0);
    }
}

/* Writes hash % modulus, or the modulus itself for an n-gram that has ended. */
NC_INLINE void find_buckets(const uint32_t *restrict hashes, const uint32_t *restrict has_ended,
                            size_t count, uint32_t modulus, uint32_t *restrict found) {
    const float inverse = 1.f / (float)modulus;
    if (modulus < 1 << 12)
        for (size_t i = 0; i < count; i++)
            found[i] = lesser(hashes[i] % modulus | has_ended[i], modulus);
    else
        for (size_t i = 0; i < count; i++)
            found[i] = lesser(quick_remainder(hashes[i], modulus, inverse) | has_ended[i], modulus);
}

/* Lists the buckets position by position. Every one is written, and only those with a row stay. */
NC_INLINE size_t list_buckets(size_t lengths, const uint64_t *kept, uint32_t modulus,
                              const uint32_t *found, size_t count, int32_t *listed,
                              uint32_t *starts) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        starts[i] = (uint32_t)size;
        for (size_t n = 0; n < lengths; n++) {
            uint32_t bucket = found[n * count + i];
            listed[size] = (int32_t)bucket;
            size += kept ? kept[bucket / 64] >> bucket % 64 & 1 : bucket < modulus;
        }
    }
    return size;
}

static size_t subword_rows(const nc_buckets *shared, const uint32_t *characters, size_t count,
                           int32_t *rows, uint32_t *starts) {
    uint32_t hashes[NC_SUBWORD_BATCH], has_ended[NC_SUBWORD_BATCH];
    uint32_t found[NC_SUBWORD_BATCH + POSITIONS_AT_A_TIME], widest = 0;
    const nc_buckets buckets = *shared;
    const size_t lengths = buckets.longest - buckets.shortest + 1;
    const size_t padded = (count + POSITIONS_AT_A_TIME - 1) / POSITIONS_AT_A_TIME * POSITIONS_AT_A_TIME;
    for (size_t i = 0; i < padded; i++)
        hashes[i] = NC_FNV_BASIS, has_ended[i] = 0;
    for (size_t i = 0; i < padded + NC_LONGEST_SUBWORD; i++)
        widest |= characters[i];
    for (size_t n = 1; n <= buckets.longest; n++) {
#define EXTEND(bytes) extend_ngrams(bytes, characters + n - 1, padded, hashes, has_ended)
        widest >> 24 ? EXTEND(4) : widest >> 16 ? EXTEND(3) : widest >> 8 ? EXTEND(2) : EXTEND(1);
#undef EXTEND
        if (n >= buckets.shortest) /* What this writes past `count`, the next length overwrites. */
            find_buckets(hashes, has_ended, padded, buckets.count,
                         found + (n - buckets.shortest) * count);
    }
    if (buckets.shortest == 1) /* The marks around a word are no n-grams by themselves. */
        for (size_t i = 0; i < count; i++)
            if (characters[(ptrdiff_t)i - 1] == 0 || characters[i + 1] == 0)
                found[i] = buckets.count;

#define LIST(lengths, kept) list_buckets(lengths, kept, buckets.count, found, count, rows, starts)
#define UNROLLED(kept) (lengths == 3 ? LIST(3, kept) : lengths == 4 ? LIST(4, kept) : LIST(lengths, kept))
    size_t size = buckets.kept ? UNROLLED(buckets.kept) : UNROLLED(NULL);
#undef UNROLLED
#undef LIST
    for (size_t i = 0; i < size; i++)
        nc_find_row(&buckets, (uint32_t)rows[i], rows + i);
    return size;
}
