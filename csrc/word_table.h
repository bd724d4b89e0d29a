/* A hash table of words: open addressing over the keys of word_key.h. It is never stored.
 *
 * A slot's `id` is 0 if it is empty, and else 1 + the id of its word. A word that finds its home
 * taken sets one of the two highest bits there, picked by its first byte. So one slot settles nearly
 * every search, for unknown words too. */
#ifndef NC_WORD_TABLE_H
#define NC_WORD_TABLE_H

#include "word_key.h"

#define NC_ID_MASK 0x3FFFFFFF

typedef struct {
    nc_word_key *slots;
    uint32_t mask;
    uint64_t seed;
    /* The words by id, against which the match of a long word is confirmed. */
    const char *spellings;
    const nc_span *spans;
} nc_word_table;

/* Makes the key of each word in data[0, size), with its home as `id`, and prefetches that slot. */
NC_INLINE void nc_seek_words(const nc_word_table *table, const char *data, size_t size,
                             const nc_span *words, size_t count, nc_word_key *sought) {
    for (size_t i = 0; i < count; i++) {
        const size_t start = words[i].start, length = words[i].end - start;
        nc_word_key key = nc_make_word_key(data + start, length, size - start, table->seed);
        key.id = (int32_t)(nc_hash_word_key(key, table->seed) & table->mask);
        nc_prefetch(table->slots + key.id);
        sought[i] = key;
    }
}

/* The bit that a displaced word sets in its home, given the start of its key. */
NC_INLINE uint32_t nc_displaced_flag(uint32_t head) { return (1u << 30) + (head << 31 >> 1); }

/* The id of a slot's word, or -1. */
NC_INLINE int32_t nc_id_in(const nc_word_key *slot) { return (slot->id & NC_ID_MASK) - 1; }

NC_INLINE bool nc_is_spelled(const nc_word_table *table, int32_t id, const char *word,
                             size_t length) {
    const nc_span known = table->spans[id];
    return known.end - known.start == length &&
           !memcmp(table->spellings + known.start, word, length);
}

/* The slot that holds a word, or the empty one where it belongs. */
NC_INLINE nc_word_key *nc_word_slot(const nc_word_table *table, const nc_word_key *sought,
                                    const char *data, nc_span word) {
    const size_t length = word.end - word.start;
    for (uint32_t at = (uint32_t)sought->id;; at = (at + 1) & table->mask) {
        nc_word_key *slot = table->slots + at;
        if (!((slot->head ^ sought->head) | (slot->tail ^ sought->tail))) {
            if (length <= NC_SHORT_WORD ||
                nc_is_spelled(table, nc_id_in(slot), data + word.start, length))
                return slot;
        } else if (!slot->id) {
            return slot;
        }
    }
}

NC_INLINE int32_t nc_word_id(const nc_word_table *table, const nc_word_key *sought,
                             const char *data, nc_span word, int32_t missing) {
    const int32_t id = nc_id_in(nc_word_slot(table, sought, data, word));
    return id < 0 ? missing : id;
}

/* Puts a new word into the empty slot that nc_word_slot gave. */
NC_INLINE void nc_enter_word(const nc_word_table *table, const nc_word_key *sought,
                             nc_word_key *slot, int32_t id) {
    /* This is undone if the slot is that home. */
    table->slots[sought->id].id |= (int32_t)nc_displaced_flag((uint32_t)sought->head);
    *slot = *sought;
    slot->id = id + 1;
}

#endif
