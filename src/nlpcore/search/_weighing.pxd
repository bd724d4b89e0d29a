cimport cython
from libc.math cimport log, log1p
from libc.stdint cimport uint32_t

from nlpcore.search._reading cimport Field, Postings, Reader


cpdef enum Method:
    BM25
    COSINE
    SUBLINEAR
    TEXTBOOK


# How the counts of a field of a segment are weighed, under some statistics of the whole index.
cdef struct Weighing:
    const Field *field
    Method method
    double base  # BM25's k1 (1 - b)
    double per_length  # and its k1 b / mean length
    const double *boosts  # NULL if all are 1
    double least_boost


@cython.final
cdef class Weigher:
    cdef Weighing weighing
    cdef Reader reader
    cdef object boosts


cdef void fill_impacts(const Weighing *weighing, Postings *postings, float *spare) noexcept nogil


cdef inline bint is_cosine(Method method) noexcept nogil:
    return method == COSINE or method == SUBLINEAR


cdef inline double idf_of(Method method, double df, double documents) noexcept nogil:
    if method == BM25:  # as in Lucene, where none is negative
        return log1p((documents + 0.5 - df) / (df + 0.5))
    if method == TEXTBOOK:
        return log(documents / df)
    return log((1 + documents) / (1 + df)) + 1


cdef inline double frequency_of(Method method, double count) noexcept nogil:
    return 1 + log(count) if method == SUBLINEAR and count > 1 else count


cdef inline double weight_of(const Weighing *weighing, double count, uint32_t row) noexcept nogil:
    """A term's weight in a document, without the idf and the document's boost."""
    cdef const Field *field = weighing.field
    if weighing.method == BM25:
        return count / (count + weighing.base + weighing.per_length * field.lengths[row])
    if weighing.method == TEXTBOOK:
        return count / max(field.lengths[row], 1u)
    return frequency_of(weighing.method, count) * field.inverse_norms[row]


cdef inline double boost_of(const Weighing *weighing, uint32_t row) noexcept nogil:
    return max(weighing.boosts[row], weighing.least_boost) if weighing.boosts != NULL else 1
