cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from nlpcore.core._native cimport Memory
from nlpcore.similarity.bounds cimport Scan


cdef struct Query:
    const int32_t *terms  # each at most once
    const float *weights
    size_t count
    size_t k  # 0 for every row that scores at least `least`
    float least
    float most  # an upper bound on the sum of |query weight * row weight|
    size_t first_row  # rows before this one are skipped


@cython.final
cdef class ProductScan(Scan):
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] terms
    cdef const float[::1] weights
    cdef const float[::1] largest
    cdef const int32_t[::1] dense_rows
    cdef const int64_t[::1] starts
    cdef const uint32_t[::1] rows
    cdef const uint16_t[::1] impacts
    cdef const uint8_t[:, ::1] dense
    cdef size_t row_count

    cdef float[::1] query_weights  # by term; ABSENT for one that the query lacks
    cdef Memory query_terms
    cdef float least

    cdef int find(self, const Query *query) except -1 nogil
    cdef void load(self, const Query *query) noexcept nogil
    cdef void unload(self, const Query *query) noexcept nogil
    cdef float product(self, size_t row) noexcept nogil
    cdef bint shares_term(self, size_t row) noexcept nogil
