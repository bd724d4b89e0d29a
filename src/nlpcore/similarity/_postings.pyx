"""Filling `Postings`, and finding the rows that have the largest dot products with a query."""

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp

from nlpcore.core._native cimport prefetch, reserve
from nlpcore.core._topk cimport topk_entry, topk_offer, topk_score, topk_sort
from nlpcore.core._views cimport start_of
from nlpcore.similarity.bounds cimport Search, Term, dense_impact, sparse_impact

import numpy as np

cdef enum:
    AHEAD = 16

# The weight of a term that the query lacks. It adds nothing, and its sign tells it from a true 0.
cdef float ABSENT = -0.0


cdef struct Slot:
    int64_t place  # the term's next posting, or for a dense term ~(the offset of its row)
    float largest


def fill(postings):
    cdef const int64_t[::1] offsets = postings.offsets, starts = postings.starts
    cdef const int32_t[::1] terms = postings.terms, dense_rows = postings.dense_rows
    cdef const float[::1] weights = postings.weights
    cdef float[::1] largest = postings.largest
    cdef uint32_t[::1] rows = postings.rows
    cdef uint16_t[::1] impacts = postings.impacts
    cdef uint8_t[:, ::1] dense = postings.dense
    cdef int64_t[::1] memory = np.empty(2 * largest.shape[0] + 2, np.int64)
    cdef Slot *slots = <Slot *> &memory[0]
    cdef Slot *slot
    cdef Py_ssize_t size = terms.shape[0], row, at, term
    cdef float share
    with nogil:
        for at in range(size):
            largest[terms[at]] = max(largest[terms[at]], fabsf(weights[at]))
        for term in range(largest.shape[0]):
            slots[term] = Slot(starts[term], max(largest[term], <float> 1e-45))
            if dense_rows[term] >= 0:
                slots[term].place = ~(dense_rows[term] * dense.shape[1])
        for row in range(offsets.shape[0] - 1):
            for at in range(offsets[row], offsets[row + 1]):
                prefetch(slots + terms[min(at + AHEAD, size - 1)])
                slot = slots + terms[at]
                share = fabsf(weights[at]) / slot.largest
                if slot.place < 0:
                    (&dense[0, 0])[~slot.place + row] = dense_impact(share)
                else:
                    rows[slot.place], impacts[slot.place] = row, sparse_impact(share)
                    slot.place += 1


@cython.final
cdef class ProductScan(Scan):
    """One thread's memory for successive queries. Only rows that share a query term are found."""

    def __cinit__(self, postings):
        self.offsets, self.terms, self.weights = postings.offsets, postings.terms, postings.weights
        self.largest, self.dense_rows = postings.largest, postings.dense_rows
        self.starts, self.rows, self.impacts = postings.starts, postings.rows, postings.impacts
        self.dense, self.row_count = postings.dense, len(postings.offsets) - 1
        self.query_weights = np.full(len(postings.largest), ABSENT, np.float32)

    def __dealloc__(self):
        free(self.query_terms.data)

    cdef int find(self, const Query *query) except -1 nogil:
        """Fill `best`, best first."""
        cdef Term *terms = <Term *> reserve(&self.query_terms, query.count * sizeof(Term))
        cdef Search search = Search(
            terms, query.count, self.row_count, query.least, query.most, 1, NULL, query.first_row
        )
        cdef size_t i
        cdef int32_t term, dense_row
        cdef int64_t first
        self.start(min(query.k, self.row_count))
        if not query.count or not self.row_count:
            return 0
        for i in range(query.count):
            term = query.terms[i]
            first, dense_row = self.starts[term], self.dense_rows[term]
            terms[i].rows = start_of(self.rows) + first
            terms[i].impacts = start_of(self.impacts) + first
            terms[i].size = self.starts[term + 1] - first
            terms[i].dense = &self.dense[dense_row, 0] if dense_row >= 0 else NULL
            terms[i].most = fabsf(query.weights[i]) * <double> self.largest[term]
        self.least = query.least
        self.load(query)
        self.run(&search)
        self.unload(query)
        topk_sort(&self.best)
        return 0

    cdef int rescore(self, const uint64_t *candidates, size_t count) except -1 nogil:
        cdef size_t i, row
        cdef int least = 0
        cdef float score
        for i in range(min(count, <size_t> AHEAD)):
            prefetch(&self.offsets[<uint32_t> candidates[i]])
        for i in range(count + AHEAD):
            if i < count:
                row = <uint32_t> candidates[i]
                prefetch(&self.terms[0] + self.offsets[row])
                prefetch(&self.terms[0] + self.offsets[row] + 16)
                prefetch(&self.weights[0] + self.offsets[row])
                prefetch(&self.weights[0] + self.offsets[row] + 16)
            if i < AHEAD:
                continue
            if <int> (candidates[i - AHEAD] >> 32) >= least:
                row = <uint32_t> candidates[i - AHEAD]
                score = self.product(row)
                if score >= self.least and (score != 0 or self.shares_term(row)):
                    topk_offer(&self.best, topk_entry(score, row))
                    if self.best.size == self.best.capacity:
                        least = self.threshold_for(topk_score(self.best.entries[0]))
        return 0

    cdef void load(self, const Query *query) noexcept nogil:
        cdef size_t i
        for i in range(query.count):
            self.query_weights[query.terms[i]] = query.weights[i] if query.weights[i] else 0

    cdef void unload(self, const Query *query) noexcept nogil:
        cdef size_t i
        for i in range(query.count):
            self.query_weights[query.terms[i]] = ABSENT

    cdef float product(self, size_t row) noexcept nogil:
        """A row's exact dot product with the loaded query."""
        cdef double total = 0
        cdef int64_t at
        for at in range(self.offsets[row], self.offsets[row + 1]):
            total += <double> self.query_weights[self.terms[at]] * self.weights[at]
        return total

    cdef bint shares_term(self, size_t row) noexcept nogil:
        cdef int64_t at
        for at in range(self.offsets[row], self.offsets[row + 1]):
            if memcmp(&self.query_weights[self.terms[at]], &ABSENT, sizeof(float)):
                return True
        return False
