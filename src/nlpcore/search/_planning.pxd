cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from nlpcore.core._native cimport Memory
from nlpcore.core.strings cimport Strings, Tokens
from nlpcore.search._phrases cimport Matcher, Phrase
from nlpcore.search._reading cimport Postings
from nlpcore.search._weighing cimport Method, Weighing


# A field of a segment. Its impacts may have been made under earlier statistics, since when each
# weight has been multiplied by some number from `least_drift` to `most_drift`.
cdef struct View:
    Weighing weighing
    double weight  # the field's
    double least_drift
    double most_drift


cdef struct Index:
    Method method
    double documents  # the live ones
    size_t segment_count
    size_t field_count
    const View *views  # by segment, then by field
    const uint32_t *first_rows  # Rows are numbered through all the segments, to break ties.


cdef struct Clause:
    Phrase phrase
    int field  # or -1 for any
    uint8_t occur
    size_t token  # its first
    size_t df  # Once it is weighed, 0 if it adds to no score.
    double weight


@cython.final
cdef class Queries:
    cdef Tokens tokens
    cdef const float *weights
    cdef const uint8_t *occurs
    cdef tuple owned
    cdef Memory clauses  # those of a query that was parsed, and after them their offsets
    cdef size_t clause_count


@cython.final
cdef class Plan:
    cdef const Index *index
    cdef Clause *clauses
    cdef size_t clause_count
    cdef Postings *postings  # by clause, then by segment, then by field
    cdef size_t by_occur[4]  # how many clauses have each
    cdef Matcher matcher
    cdef Memory clause_memory
    cdef Memory postings_memory
    cdef Memory sorting
    cdef Memory bits

    cdef int prepare(self, const Index *index, Queries queries, size_t row) except -1 nogil
    cdef int64_t frequency(self, const Index *index, Strings terms, size_t term) except -1 nogil
    cdef const Postings *postings_in(self, size_t clause, size_t segment) noexcept nogil
    cdef const uint32_t *admitted(
        self, size_t segment, const uint32_t *allowed, bint lists_hits
    ) except? NULL nogil


# How a clause must occur in a hit. A plain query marks the terms that suffice with 1 and the others
# with 0, so those two come first.
cpdef enum Occur:
    SUPPORTING  # It adds to the score of a hit, and makes none.
    OPTIONAL  # Unless some clause is required, a hit needs one of these.
    REQUIRED
    EXCLUDED
