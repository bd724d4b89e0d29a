"""The weights of terms in documents, and the impacts that bound them."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nlpcore.core._views cimport start_of
from nlpcore.search._reading cimport count_at, postings_of, weighed_postings_of
from nlpcore.similarity.bounds cimport dense_impact, sparse_impact

import numpy as np


@cython.final
cdef class Weigher:
    def __cinit__(self, Reader reader not None, boosts, scoring, mean_length, least_boost):
        self.reader, self.boosts = reader, boosts
        self.weighing = Weighing(
            &reader.field, scoring.method, scoring.k1 * (1 - scoring.b),
            scoring.k1 * scoring.b / mean_length, NULL, least_boost,
        )
        if boosts is not None:
            self.weighing.boosts = start_of[double](boosts)

    def fill(self, size_t first, size_t end):
        """Write the impacts of some terms into the reader's arrays, which are new and zero."""
        cdef const Field *field = self.weighing.field
        cdef float[::1] spare = np.empty(field.row_count + 1, np.float32)
        cdef Postings postings
        cdef size_t term
        with nogil:
            for term in range(first, end):
                postings = weighed_postings_of(field, term)
                fill_impacts(&self.weighing, &postings, &spare[0])
                (<float *> field.largest)[term] = postings.largest


def sums_of_squares(Reader reader not None, Method method, const int64_t[::1] dfs, documents):
    """The sum of the squares of each document's TF-IDF weights. They are added in the order of the
    terms, which is the same in any segment.
    """
    cdef const Field *field = &reader.field
    result = np.zeros(field.row_count)
    cdef double[::1] squares = result
    cdef double size = documents, idf, weight
    cdef Postings postings
    cdef size_t term, at
    with nogil:
        for term in range(field.term_count):
            postings, idf = postings_of(field, term), idf_of(method, dfs[term], size)
            for at in range(postings.size):
                weight = frequency_of(method, count_at(&postings, at)) * idf
                squares[postings.rows[at]] += weight * weight
    return result


cdef void fill_impacts(const Weighing *weighing, Postings *postings, float *spare) noexcept nogil:
    """Set `largest`, and write the impacts to where the postings point."""
    cdef const uint32_t *rows = postings.rows
    cdef uint16_t *impacts = <uint16_t *> postings.impacts
    cdef uint8_t *dense = <uint8_t *> postings.dense
    cdef uint64_t *ranks = <uint64_t *> postings.ranks
    cdef size_t size = postings.size, at
    cdef float largest = 1e-45, weight
    cdef uint64_t word = 0
    cdef uint32_t row
    for at in range(size):
        row = rows[at]
        weight = weight_of(weighing, count_at(postings, at), row) * boost_of(weighing, row)
        spare[at], largest = weight, max(largest, weight)
    postings.largest = largest
    if dense == NULL:
        for at in range(size):
            impacts[at] = sparse_impact(spare[at] / largest)
        return
    row = rows[size - 1]
    for at in range(size - 1, -1, -1):  # so that the first posting of a word leaves its index
        word &= 0u - <uint64_t> (rows[at] >> 5 == row >> 5)
        row = rows[at]
        word |= 1u << (row & 31)
        dense[row], ranks[row >> 5] = dense_impact(spare[at] / largest), <uint64_t> at << 32 | word
