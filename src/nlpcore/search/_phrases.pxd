cimport cython
from libc.stdint cimport uint32_t

from nlpcore.core._native cimport Memory, Span
from nlpcore.search._reading cimport Field, Postings
from nlpcore.search._weighing cimport Weighing


cdef struct Phrase:
    const char *data
    const Span *terms
    const uint32_t *offsets  # of each term from the first position
    size_t size
    const Span *prefix  # NULL, or the start of the other terms that may stand for the last


cdef struct Occurrences:
    const uint32_t *positions
    size_t count
    uint32_t offset


@cython.final
cdef class Matcher:
    cdef Memory terms
    cdef Memory marks
    cdef Memory expansions
    cdef Memory starts
    cdef Memory found
    cdef Memory results  # a Memory for each of the postings that were made
    cdef size_t result_count
    cdef size_t used

    cdef int match(
        self, const Weighing *weighing, const Phrase *phrase, Postings *postings
    ) except -1 nogil
    cdef int expand(
        self, const Field *field, size_t first, size_t end, Occurrences *term
    ) except -1 nogil
    cdef char *new_result(self, size_t size) except NULL nogil
