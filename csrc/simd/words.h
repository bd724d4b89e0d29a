/* Batched search in the table of word_table.h.
 *
 * Whether a word is long, and whether it is known, cannot be predicted. So each pass treats all the
 * words of a batch alike, in a loop that vectorises, and marks the few that need more work.
 */
#include "marks.h"

#define WORD_BATCH 256

/* Up to this many words, starting and ending the passes costs more than they save. */
#define FEW_WORDS 48

/* The 32-bit parts of an nc_word_key: three of the key, and `id`. */
enum { KEY_PARTS = 4, KEY_BYTES = sizeof(nc_word_key), KEY_GROUP = 8 };

/* An array for each part of many keys. The last group is filled up with keys that mean nothing. */
typedef uint32_t key_columns[KEY_PARTS][WORD_BATCH];

typedef struct {
    nc_word_key keys[WORD_BATCH];
    key_columns sought, found;
    uint32_t starts[WORD_BATCH], lengths[WORD_BATCH], homes[WORD_BATCH], listed[WORD_BATCH];
    uint8_t marks[WORD_BATCH];
} word_batch;

/* Leaves a mark on each word that is long, or is too near the end of the data to be loaded whole. */
NC_INLINE void make_word_keys(const char *data, size_t size, const nc_span *restrict words,
                              size_t count, uint64_t seed, word_batch *restrict batch) {
    const uint32_t last_start = (uint32_t)size - KEY_BYTES;
    for (size_t i = 0; i < count; i++) {
        const uint32_t start = words[i].start, length = words[i].end - start;
        batch->starts[i] = start < last_start ? start : last_start;
        batch->lengths[i] = length < NC_SHORT_WORD ? length : NC_SHORT_WORD;
        batch->marks[i] = (length > NC_SHORT_WORD) | (start > last_start);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t key[2], padding[2];
        memcpy(key, data + batch->starts[i], KEY_BYTES);
        memcpy(padding, nc_word_padding(batch->lengths[i]), KEY_BYTES);
        key[0] |= padding[0], key[1] |= padding[1];
        memcpy(batch->keys + i, key, KEY_BYTES);
    }
    for (size_t i = 0, stop = list_marked(batch->marks, count, batch->listed); i < stop; i++) {
        const nc_span word = words[batch->listed[i]];
        batch->keys[batch->listed[i]] =
            nc_make_word_key(data + word.start, word.end - word.start, size - word.start, seed);
    }
}

/* Copies the keys at some `indices`, or with NULL the first ones, in whole groups. */
NC_INLINE void to_columns(const nc_word_key *keys, const uint32_t *indices, size_t count,
                          key_columns columns) {
#define KEY(i) (keys + (indices ? indices[i] : (i)))
#ifdef NC_TARGET_AVX2 /* A compiler would shuffle across lanes, which is slow before Zen 4. */
#define PAIR(i) _mm256_loadu2_m128i((const __m128i *)KEY(i + 4), (const __m128i *)KEY(i))
#define STORE(part, values) _mm256_storeu_si256((__m256i *)(columns[part] + at), values)
    for (size_t at = 0; at < count; at += KEY_GROUP) {
        const __m256i a = PAIR(at), b = PAIR(at + 1), c = PAIR(at + 2), d = PAIR(at + 3);
        const __m256i low_ab = _mm256_unpacklo_epi32(a, b), high_ab = _mm256_unpackhi_epi32(a, b);
        const __m256i low_cd = _mm256_unpacklo_epi32(c, d), high_cd = _mm256_unpackhi_epi32(c, d);
        STORE(0, _mm256_unpacklo_epi64(low_ab, low_cd));
        STORE(1, _mm256_unpackhi_epi64(low_ab, low_cd));
        STORE(2, _mm256_unpacklo_epi64(high_ab, high_cd));
        STORE(3, _mm256_unpackhi_epi64(high_ab, high_cd));
    }
#undef PAIR
#undef STORE
#else
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < KEY_PARTS; part++)
            columns[part][i] = nc_load32((const char *)KEY(i) + 4 * part);
#endif
#undef KEY
}

NC_INLINE void copy_home_slots(const nc_word_table *table, size_t count, word_batch *batch) {
    const size_t padded = (count + KEY_GROUP - 1) / KEY_GROUP * KEY_GROUP;
    to_columns(batch->keys, NULL, padded, batch->sought);
    for (size_t i = 0; i < padded; i++)
        batch->homes[i] = table->mask & nc_hash_key_parts(batch->sought[0][i], batch->sought[1][i],
                                                          batch->sought[2][i], table->seed);
    for (size_t i = 0; i < count; i++)
        nc_prefetch(table->slots + batch->homes[i]);
    to_columns(table->slots, batch->homes, padded, batch->found);
}

/* Leaves a mark on each word that may have been displaced, or whose match must be confirmed. */
NC_INLINE void compare_keys(word_batch *restrict batch, size_t count, int32_t missing,
                            int32_t *restrict ids) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t id = batch->found[3][i];
        uint32_t differs = 0;
        for (size_t part = 0; part < KEY_PARTS - 1; part++)
            differs |= batch->sought[part][i] ^ batch->found[part][i];
        const uint32_t matches = (differs == 0) & (id != 0);
        const uint32_t is_displaced = (id & nc_displaced_flag(batch->sought[0][i])) != 0;
        ids[i] = (int32_t)nc_select(matches, (id & NC_ID_MASK) - 1, (uint32_t)missing);
        batch->marks[i] = (uint8_t)((matches & batch->marks[i]) | (~matches & is_displaced));
    }
}

NC_INLINE void find_many_words(const nc_word_table *table, const char *data, size_t size,
                               const nc_span *words, size_t count, int32_t missing, int32_t *ids) {
    _Alignas(64) word_batch batch;
    make_word_keys(data, size, words, count, table->seed, &batch);
    copy_home_slots(table, count, &batch);
    compare_keys(&batch, count, missing, ids);
    const size_t unsettled = list_marked(batch.marks, count, batch.listed);
    for (size_t i = 0; i < unsettled; i++)
        nc_prefetch(table->slots + batch.homes[batch.listed[i]] + 2);
    for (size_t i = 0; i < unsettled; i++) {
        const size_t at = batch.listed[i];
        nc_word_key sought = batch.keys[at];
        sought.id = (int32_t)batch.homes[at];
        ids[at] = nc_word_id(table, &sought, data, words[at], missing);
    }
}

NC_INLINE void find_few_words(const nc_word_table *table, const char *data, size_t size,
                              const nc_span *words, size_t count, int32_t missing, int32_t *ids) {
    nc_word_key sought[FEW_WORDS];
    nc_seek_words(table, data, size, words, count, sought);
    for (size_t i = 0; i < count; i++)
        ids[i] = nc_word_id(table, sought + i, data, words[i], missing);
}

static void find_words(const nc_word_table *shared, const char *data, size_t size,
                       const nc_span *words, size_t count, int32_t missing, int32_t *ids) {
    const nc_word_table table = *shared; /* No store can change a copy, so it stays in registers. */
    for (size_t taken; count; words += taken, ids += taken, count -= taken) {
        if (count > FEW_WORDS && size >= KEY_BYTES) {
            taken = count < WORD_BATCH ? count : WORD_BATCH;
            find_many_words(&table, data, size, words, taken, missing, ids);
        } else {
            taken = count < FEW_WORDS ? count : FEW_WORDS;
            find_few_words(&table, data, size, words, taken, missing, ids);
        }
    }
}
