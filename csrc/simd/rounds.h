/* Batched search in a hash table that is far larger than the caches.
 *
 * Each probe is a cache miss with an outcome that cannot be predicted. So a batch goes in rounds:
 * a round visits one prefetched place for each pending key, without a branch on what it finds,
 * and marks the keys that must try the next place.
 */
#ifndef NC_ROUNDS_H
#define NC_ROUNDS_H

#include "marks.h"

#define CACHE_LINE 64

/* How far ahead to prefetch. On Zen 5, scoring takes a third longer at 24, and no less at 256. */
#define SEARCHES_AHEAD 96

/* So few searches are finished one by one, since each of their rounds would wait for memory. */
#define STRAGGLERS 8

typedef struct {
    uint64_t key;
    const char *place;
    uint32_t item;      /* where the results go */
    uint32_t flag_lane; /* as in nc_home */
} search;

/* What differs between tables. The functions are constants at each use, and so are inlined. */
typedef struct {
    /* Begins the search for an item, and prefetches all that its first visit reads. */
    search (*start)(const void *table, const nc_queries *queries, uint32_t item);
    /* Writes the results as they stand after one place, and returns whether to go on. */
    bool (*visit)(const void *table, const nc_queries *queries, const search *current);
    const char *(*next_place)(const void *table, const char *place);
    size_t lines_in_visit, most_visits;
} probing;

/* Visits a place and, only if the search goes on, prefetches the end of the next `more` places. */
NC_INLINE bool visit_and_prefetch(const probing how, const void *table, const nc_queries *queries,
                                  const search *current, size_t more) {
    const size_t goes_on = how.visit(table, queries, current);
    for (size_t line = how.lines_in_visit; line < how.lines_in_visit + more; line++)
        nc_prefetch(current->place + goes_on * line * CACHE_LINE);
    return goes_on;
}

NC_INLINE void finish_stragglers(const probing how, const void *table, const nc_queries *queries,
                                 const search *searches, const uint32_t *listed, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t line = 1; line <= 3; line++)
            nc_prefetch(searches[listed[i]].place + (how.lines_in_visit + line) * CACHE_LINE);
    for (size_t i = 0; i < count; i++) {
        search current = searches[listed[i]];
        size_t visits = 0;
        do
            current.place = how.next_place(table, current.place);
        while (how.visit(table, queries, &current) && ++visits < how.most_visits);
    }
}

NC_INLINE void search_in_rounds(const probing how, const void *table, const nc_queries *shared) {
    const nc_queries queries = *shared; /* No store can change a copy, so it stays in registers. */
    search searches[NC_NGRAM_BATCH];
    uint8_t goes_on[NC_NGRAM_BATCH];
    uint32_t listed[NC_NGRAM_BATCH];
    size_t count = queries.count, i;
    for (i = 0; i < count && i < SEARCHES_AHEAD; i++) {
        searches[i] = how.start(table, &queries, queries.ends[i]);
        if (count < SEARCHES_AHEAD) /* A small batch waits for latency, and not for bandwidth. */
            nc_prefetch(searches[i].place + CACHE_LINE);
    }
    for (i = 0; i + SEARCHES_AHEAD < count; i++) {
        searches[i + SEARCHES_AHEAD] = how.start(table, &queries, queries.ends[i + SEARCHES_AHEAD]);
        goes_on[i] = visit_and_prefetch(how, table, &queries, searches + i, 1);
    }
    for (; i < count; i++)
        goes_on[i] = visit_and_prefetch(how, table, &queries, searches + i, 1);

    count = list_marked(goes_on, count, listed);
    for (size_t visits = 1; count > STRAGGLERS && visits < how.most_visits; visits++) {
        for (i = 0; i < count; i++) {
            search current = searches[listed[i]];
            current.place = how.next_place(table, current.place);
            searches[i] = current;
            goes_on[i] = visit_and_prefetch(how, table, &queries, &current, 2);
        }
        count = list_marked(goes_on, count, listed);
    }
    finish_stragglers(how, table, &queries, searches, listed, count);
}

#endif
