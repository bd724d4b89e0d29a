"""Looking n-grams up in KenLM's probing tables (``csrc/kenlm_table.h``), in the mapped file."""

cimport cython
from libc.math cimport signbit
from libc.stdint cimport UINT64_MAX, int32_t, uint64_t

from nlpcore.core._native cimport prefetch
from nlpcore.core._simd cimport KenlmTable, Queries, simd
from nlpcore.lm._symbols cimport MAX_ORDER
from nlpcore.lm.storage._lookup cimport Entry, Lookup

import numpy as np

cdef extern from "kenlm_table.h" nogil:
    enum:
        INNER_SLOT "NC_KENLM_INNER_SLOT"
        TOP_SLOT "NC_KENLM_TOP_SLOT"

    uint64_t hash_leftwards "nc_kenlm_hash"(uint64_t suffix, uint64_t word)
    const char *home_of "nc_kenlm_home"(const KenlmTable *table, uint64_t key)
    bint search "nc_find_in_kenlm"(
        const KenlmTable *table, uint64_t key, const char *slot, float *logprob, float *backoff
    )

cdef enum:
    CACHE_LINE = 64

INNER_SLOT_BYTES, TOP_SLOT_BYTES = INNER_SLOT, TOP_SLOT


@cython.final
cdef class ProbingTables(Lookup):
    cdef KenlmTable tables[MAX_ORDER + 1]
    cdef const int32_t *their_ids
    cdef object owners

    def __init__(
        self, list tables, unigrams, const int32_t[::1] their_ids not None, size_t inner_width
    ):
        cdef const unsigned char[::1] table
        cdef size_t width
        cdef uint64_t count
        # KenLM adds the suffixes that an ARPA file lacks.
        super().__init__(len(tables) + 1, unigrams, True, 0)
        if <size_t> their_ids.shape[0] != self.vocabulary_size:
            raise ValueError("the word ids do not fit the unigrams")
        if inner_width < INNER_SLOT:
            raise ValueError("the slots are too narrow")
        self.owners, self.their_ids = (tuple(tables), their_ids), &their_ids[0]
        self.marks_dead_ends = True
        # lmplz lists the markers first, as we do, and then a batch needs no table of ids.
        cdef const int32_t *other_ids = self.their_ids
        if np.array_equal(their_ids, np.arange(self.vocabulary_size)):
            other_ids = NULL
        for order in range(2, self.order + 1):
            table, width = tables[order - 2], TOP_SLOT if order == self.order else inner_width
            count = table.shape[0] // width
            if not count:
                raise ValueError(f"the table of order {order} is empty")
            self.tables[order] = KenlmTable(
                <const char *> &table[0], count, UINT64_MAX // count, width, order, other_ids
            )

    cdef void find(self, const Queries *queries) noexcept nogil:
        simd().find_kenlm_ngrams(&self.tables[queries.order], queries)

    cdef void extend(
        self, const Entry *context, size_t length, int32_t word, Entry *found, float *logprobs
    ) noexcept nogil:
        cdef uint64_t keys[MAX_ORDER]
        cdef const char *homes[MAX_ORDER]
        cdef uint64_t key = self.their_ids[word]
        cdef size_t i
        for i in range(length):
            key = hash_leftwards(key, self.their_ids[context[i].word])
            keys[i], homes[i] = key, home_of(&self.tables[i + 2], key)
            prefetch(homes[i])
            prefetch(homes[i] + CACHE_LINE)
        for i in range(length):
            found[i].node = search(
                &self.tables[i + 2], keys[i], homes[i], &logprobs[i], &found[i].backoff
            )
            if not found[i].node:
                break

    cdef bint is_context(self, int order, Entry entry) noexcept nogil:
        return not signbit(entry.backoff)
