from libc.stdint cimport int16_t, uint8_t, uint16_t, uint32_t, uint64_t

from nlpcore.core._native cimport Memory
from nlpcore.core._topk cimport TopK


cdef struct Term:
    const uint32_t *rows  # the rows that have a sparse term, ascending
    const uint16_t *impacts
    size_t size
    const uint8_t *dense  # NULL, or a dense term's impact for every row
    double most  # the most that it adds to a row's score


cdef struct Search:
    const Term *terms
    size_t term_count
    size_t row_count
    float least  # the lowest score that is wanted
    float most  # the most that the magnitudes of a row's terms add up to
    double tightness  # a row's score is expected to be at least this share of its bound
    const uint32_t *allowed  # NULL, or a bit for each row that may be found
    size_t first_row  # rows before this one are skipped


cdef struct Cursor:
    const Term *term
    size_t first  # its postings in the current block
    size_t end
    uint32_t factor


cdef class Scan:
    cdef int16_t[::1] sums
    cdef Cursor *cursors
    cdef size_t cursor_count
    cdef const uint8_t **dense_starts
    cdef uint16_t *dense_factors
    cdef size_t dense_count
    cdef double scale  # S, the units of a bound for a score of 1
    cdef Memory plan
    cdef Memory heaps
    cdef Memory candidates
    cdef size_t candidate_count
    cdef size_t k
    cdef TopK best

    cdef int start(self, size_t k) except -1 nogil
    cdef int run(self, const Search *search) except -1 nogil
    cdef int rescore(self, const uint64_t *candidates, size_t count) except -1 nogil
    cdef int threshold_for(self, float score) noexcept nogil


# These round a share of a term's largest weight up.
cdef inline uint16_t sparse_impact(float share) noexcept nogil:
    return <int> (share * 65534) + 1


cdef inline uint8_t dense_impact(float share) noexcept nogil:
    return <int> (share * 254) + 1
