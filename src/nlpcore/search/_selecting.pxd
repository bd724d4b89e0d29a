cimport cython
from libc.stdint cimport uint32_t

from nlpcore.core._native cimport Memory
from nlpcore.search._planning cimport Plan
from nlpcore.search._reading cimport Postings
from nlpcore.similarity.bounds cimport Scan


@cython.final
cdef class Selector(Scan):
    cdef Plan plan
    cdef size_t segment
    cdef Memory terms
    cdef Memory scores

    cdef int select(self, size_t k, const uint32_t **allowed) except -1 nogil
    cdef int scan_segment(self, const uint32_t *allowed) except -1 nogil


cdef size_t find_rows(
    const Postings *postings, const uint32_t *rows, size_t count, uint32_t *in_rows,
    uint32_t *in_postings,
) noexcept nogil
