/* Batched search in a hash table that is far larger than the caches.
 *
 * Each probe is a cache miss with an outcome that cannot be predicted. So a batch goes in rounds:
 * a round visits one prefetched place for each pending key, without a branch on what it finds,
 * and marks the keys that must try the next place.
 */
#ifndef NC_ROUNDS_H
#define NC_ROUNDS_H

#include "marks.h"

/* Searches are started in bursts, so that their walks of the page tables overlap, and at least
 * SEARCHES_AHEAD before their first visit. On Zen 5, a lookup takes a fifth longer without bursts. */
#define BURST 32
#define SEARCHES_AHEAD 64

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
    size_t place_bytes, most_visits;
} probing;

/* Prefetches the end of the place that is so many after a search's own. Its start is in the line
 * where the place before it ends. */
NC_INLINE void prefetch_place(const probing how, const search *current, size_t after) {
    nc_prefetch(current->place + (after + 1) * how.place_bytes - 1);
}

/* Visits a place and, only if the search goes on, prefetches `more` places. */
NC_INLINE bool visit_and_prefetch(const probing how, const void *table, const nc_queries *queries,
                                  const search *current, size_t more) {
    const size_t goes_on = how.visit(table, queries, current);
    for (size_t after = 1; after <= more; after++)
        prefetch_place(how, current, goes_on * after);
    return goes_on;
}

NC_INLINE void finish_stragglers(const probing how, const void *table, const nc_queries *queries,
                                 const search *searches, const uint32_t *listed, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t after = 2; after <= 4; after++)
            prefetch_place(how, searches + listed[i], after);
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
    size_t count = queries.count;
    for (size_t started = 0, visited = 0; visited < count;) {
        const size_t first = started, stop = started + BURST < count ? started + BURST : count;
        for (; started < stop; started++)
            searches[started] = how.start(table, &queries, queries.ends[started]);
        /* A small batch waits for latency and not for bandwidth, so it takes a place more. */
        for (size_t i = first; i < stop && count <= SEARCHES_AHEAD; i++)
            prefetch_place(how, searches + i, 1);
        const size_t due = stop == count ? count : stop > SEARCHES_AHEAD ? stop - SEARCHES_AHEAD : 0;
        for (; visited < due; visited++)
            goes_on[visited] = visit_and_prefetch(how, table, &queries, searches + visited, 1);
    }

    count = list_marked(goes_on, count, listed);
    for (size_t visits = 1; count > STRAGGLERS && visits < how.most_visits; visits++) {
        for (size_t i = 0; i < count; i++) {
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
