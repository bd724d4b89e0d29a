"""The best documents of a planned query, from segment to segment.

Impacts only choose the documents that are scored. A score comes from a document's counts and the
statistics of the whole index, and is added up clause by clause, so it is the same however the
documents are divided into segments.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport count_bits, prefetch, reserve
from nlpcore.core._topk cimport topk_entry, topk_offer, topk_sort
from nlpcore.search._planning cimport View
from nlpcore.search._reading cimport count_at
from nlpcore.search._sorted cimport intersect
from nlpcore.search._weighing cimport boost_of, weight_of
from nlpcore.similarity.bounds cimport Search, Term

cdef double NO_TERM = -1  # in place of a sum, since a document with a term may score 0


@cython.final
cdef class Selector(Scan):
    def __cinit__(self):
        self.plan = Plan()

    def __dealloc__(self):
        free(self.terms.data)
        free(self.scores.data)

    cdef int select(self, size_t k, const uint32_t **allowed) except -1 nogil:
        """Fill `best`, best first. `allowed` has NULL or a set of rows for each segment."""
        cdef size_t segment
        self.start(min(k, <size_t> self.plan.index.documents))
        for segment in range(self.plan.index.segment_count):
            self.segment = segment
            self.scan_segment(allowed[segment])
        topk_sort(&self.best)
        return 0

    cdef int scan_segment(self, const uint32_t *allowed) except -1 nogil:
        cdef size_t fields = self.plan.index.field_count, clause, field
        cdef const View *views = self.plan.index.views + self.segment * fields
        reserve(&self.terms, self.plan.clause_count * fields * sizeof(Term))
        cdef Term *terms = <Term *> self.terms.data
        cdef Search search = Search(
            terms, 0, views.weighing.field.row_count, -INFINITY, INFINITY, 1, NULL, 0
        )
        cdef const Postings *postings
        cdef double weight
        for clause in range(self.plan.clause_count):
            for field in range(fields):
                postings = self.plan.postings_in(clause, self.segment) + field
                if not (postings.size and self.plan.clauses[clause].df):
                    continue
                weight = self.plan.clauses[clause].weight * views[field].weight
                terms[search.term_count] = Term(
                    postings.rows, postings.impacts, postings.size, postings.dense,
                    weight * postings.largest * views[field].most_drift,
                )
                search.term_count += 1
                search.tightness = min(
                    search.tightness, views[field].least_drift / views[field].most_drift
                )
        if search.term_count:
            search.allowed = self.plan.admitted(self.segment, allowed, False)
            self.run(&search)
        return 0

    cdef int rescore(self, const uint64_t *candidates, size_t count) except -1 nogil:
        cdef size_t fields = self.plan.index.field_count, clause, field, i, j
        cdef const View *views = self.plan.index.views + self.segment * fields
        cdef double *sums = <double *> reserve(&self.scores, 20 * count)
        cdef uint32_t *rows = <uint32_t *> (sums + count)
        cdef uint32_t *in_rows = rows + count
        cdef uint32_t *in_postings = in_rows + count
        cdef uint32_t first_row = self.plan.index.first_rows[self.segment]
        cdef const Postings *postings
        cdef double weight
        for i in range(count):
            rows[i], sums[i] = <uint32_t> candidates[i], NO_TERM
            prefetch(views.weighing.field.lengths + rows[i])
        sort_rows(rows, in_rows, count)
        for clause in range(self.plan.clause_count):
            if not self.plan.clauses[clause].df:
                continue
            for field in range(fields):
                postings = self.plan.postings_in(clause, self.segment) + field
                weight = self.plan.clauses[clause].weight * views[field].weight
                for j in range(find_rows(postings, rows, count, in_rows, in_postings)):
                    i = in_rows[j]
                    sums[i] = max(sums[i], 0.0) + weight * weight_of(
                        &views[field].weighing, count_at(postings, in_postings[j]), rows[i]
                    )
        for i in range(count):
            if sums[i] != NO_TERM:
                weight = sums[i] * boost_of(&views.weighing, rows[i])
                topk_offer(&self.best, topk_entry(weight, first_row + rows[i]))
        return 0


cdef void sort_rows(uint32_t *rows, uint32_t *spare, size_t count) noexcept nogil:
    """A merge sort, which has little to do for rows that are mostly in order."""
    cdef size_t half = count // 2, left = 0, right = half, at = 0
    if count < 2:
        return
    sort_rows(rows, spare, half)
    sort_rows(rows + half, spare, count - half)
    if rows[half - 1] < rows[half]:
        return
    memcpy(spare, rows, 4 * half)
    while left < half:
        if right < count and rows[right] < spare[left]:
            rows[at], right = rows[right], right + 1
        else:
            rows[at], left = spare[left], left + 1
        at += 1


cdef size_t find_rows(
    const Postings *postings, const uint32_t *rows, size_t count, uint32_t *in_rows,
    uint32_t *in_postings,
) noexcept nogil:
    """As `intersect`, for some ascending rows and those of the postings."""
    if postings.dense == NULL or not postings.size:
        return intersect(rows, count, postings.rows, postings.size, in_rows, in_postings)
    cdef size_t found = 0, i, at
    cdef uint64_t word, bit
    for i in range(count):
        word, bit = postings.ranks[rows[i] >> 5], <uint64_t> 1 << (rows[i] & 31)
        # A file may hold any rank.
        at = min((word >> 32) + count_bits(word & (bit - 1)), postings.size - 1)
        prefetch(postings.counts + at)
        in_rows[found], in_postings[found] = i, at
        found += word & bit != 0
    return found
