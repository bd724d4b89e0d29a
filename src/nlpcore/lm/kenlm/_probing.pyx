"""Looking n-grams up in KenLM's probing tables, where they lie.

A slot is a 64-bit hash of an n-gram (0 if empty), its log probability and, below the top order,
its back-off weight. KenLM keeps a flag in the sign of the log probability, which is negative.
"""

cimport cython
from libc.math cimport NAN, fabsf
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from nlpcore.core._native cimport load64, prefetch
from nlpcore.core._simd cimport NGRAM_BATCH
from nlpcore.lm._symbols cimport MAX_ORDER
from nlpcore.lm.storage._lookup cimport Lookup, Queries

cdef enum:
    INNER_SLOT = 16
    TOP_SLOT = 12
    AHEAD = 32  # prefetch distance, in queries

INNER_SLOT_BYTES, TOP_SLOT_BYTES = INNER_SLOT, TOP_SLOT


cdef struct Table:
    const char *slots
    uint64_t count
    size_t width


@cython.final
cdef class ProbingTables(Lookup):
    cdef Table tables[MAX_ORDER + 1]
    cdef const int32_t *their_ids
    cdef object owners

    def __init__(self, list tables, unigrams, const int32_t[::1] their_ids not None):
        cdef const unsigned char[::1] table
        cdef size_t width
        # KenLM adds the suffixes that an ARPA file lacks.
        super().__init__(len(tables) + 1, unigrams, True, 0)
        if <size_t> their_ids.shape[0] != self.vocabulary_size:
            raise ValueError("the word ids do not fit the unigrams")
        self.owners, self.their_ids = (tuple(tables), their_ids), &their_ids[0]
        for order in range(2, self.order + 1):
            table, width = tables[order - 2], TOP_SLOT if order == self.order else INNER_SLOT
            if <size_t> table.shape[0] < width:
                raise ValueError(f"the table of order {order} is empty")
            self.tables[order] = Table(<const char *> &table[0], table.shape[0] // width, width)

    cdef void find(
        self, const Queries *queries, uint32_t *nodes, float *logprobs, float *backoffs
    ) noexcept nogil:
        cdef Table table = self.tables[queries.order]
        cdef uint64_t hashes[NGRAM_BATCH]
        cdef const char *homes[NGRAM_BATCH]
        cdef const char *slot
        cdef size_t i
        for i in range(queries.count):
            hashes[i] = hash_ngram(self.their_ids, queries.ids + queries.ends[i], queries.order)
            homes[i] = table.slots + hashes[i] % table.count * table.width
            if i < AHEAD:
                prefetch_run(homes[i])
        for i in range(queries.count):
            if i + AHEAD < queries.count:
                prefetch_run(homes[i + AHEAD])
            slot = probe(&table, homes[i], hashes[i])
            nodes[i], logprobs[i], backoffs[i] = slot != NULL, NAN, 0
            if slot != NULL:
                memcpy(&logprobs[i], slot + 8, 4)
                logprobs[i] = -fabsf(logprobs[i])
                if table.width == INNER_SLOT:
                    memcpy(&backoffs[i], slot + 12, 4)


cdef inline uint64_t hash_ngram(
    const int32_t *their_ids, const int32_t *last, int order
) noexcept nogil:
    """From the last word leftwards."""
    cdef uint64_t value = their_ids[last[0]], word
    cdef int back
    for back in range(1, order):
        word = <uint64_t> their_ids[(last - back)[0]] + 1
        value = value * 8978948897894561157ULL ^ word * 17894857484156487943ULL
    return value


cdef inline void prefetch_run(const char *slot) noexcept nogil:
    prefetch(slot)
    prefetch(slot + 64)


cdef inline const char *probe(const Table *table, const char *slot, uint64_t wanted) noexcept nogil:
    cdef const char *end = table.slots + table.count * table.width
    cdef uint64_t key, _
    for _ in range(table.count):  # a damaged table may have no empty slot
        key = load64(slot)
        if key == wanted:
            return slot
        if key == 0:
            break
        slot += table.width
        if slot == end:
            slot = table.slots
    return NULL
