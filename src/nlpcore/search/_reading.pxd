cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nlpcore.core._native cimport prefetch
from nlpcore.search._sorted cimport lower_bounds


cdef enum:
    MANY = 255  # a count that stands for this many or more


cdef struct Starts:
    int64_t spelling
    int64_t posting
    int64_t position


# A field of a segment. `Inverted` and `Impacts` describe the arrays.
cdef struct Field:
    size_t term_count
    size_t row_count
    const uint64_t *keys
    const Starts *starts
    const char *spellings
    const uint32_t *rows
    const uint8_t *counts
    const uint32_t *positions
    const uint32_t *row_starts
    const uint32_t *lengths

    const uint32_t *live
    size_t word_count  # that of `live`, and of any other set of rows
    const uint32_t *dead
    size_t dead_count
    uint32_t *known_dfs  # for each term, 0 or one more than its live rows

    const double *inverse_norms
    const float *largest
    const int32_t *dense_rows
    const uint16_t *impacts
    const uint8_t *dense
    const uint64_t *ranks


# Where a term, a phrase or a prefix occurs in a field.
cdef struct Postings:
    const Field *field
    size_t size
    const uint32_t *rows
    const uint8_t *counts
    size_t position_count
    const uint32_t *positions
    float largest
    const uint16_t *impacts
    const uint8_t *dense  # This and the next are NULL unless the term is dense.
    const uint64_t *ranks


@cython.final
cdef class Reader:
    cdef Field field
    cdef readonly object inverted
    cdef readonly object deletions
    cdef readonly object impacts
    cdef object known_dfs


cdef int64_t find_term(const Field *field, const char *text, size_t length) noexcept nogil
cdef (size_t, size_t) find_prefix(const Field *field, const char *text, size_t size) noexcept nogil
cdef size_t count_live(const Postings *postings) noexcept nogil
cdef size_t live_df(const Field *field, size_t term) noexcept nogil


cdef inline const char *spelling_of(const Field *field, size_t term) noexcept nogil:
    return field.spellings + field.starts[term].spelling


cdef inline size_t length_of(const Field *field, size_t term) noexcept nogil:
    return field.starts[term + 1].spelling - field.starts[term].spelling


cdef inline size_t keys_below(const Field *field, uint64_t key) noexcept nogil:
    cdef size_t low = 0, window = field.term_count + 1, half
    while window > 1:
        half = window // 2
        prefetch(field.keys + low + half // 2)
        prefetch(field.keys + low + half + half // 2)
        low += half & (0u - <size_t> (field.keys[low + half - 1] < key))
        window -= half
    return low


cdef inline Postings postings_of(const Field *field, size_t term) noexcept nogil:
    """A term's postings, without their impacts."""
    cdef const Starts *starts = field.starts + term
    return Postings(
        field, starts[1].posting - starts.posting,
        field.rows + starts.posting, field.counts + starts.posting,
        starts[1].position - starts.position, field.positions + starts.position,
        0, NULL, NULL, NULL,
    )


cdef inline Postings weighed_postings_of(const Field *field, size_t term) noexcept nogil:
    cdef Postings postings = postings_of(field, term)
    cdef int32_t dense_row = field.dense_rows[term]
    postings.largest = field.largest[term]
    postings.impacts = field.impacts + field.starts[term].posting
    if dense_row >= 0:
        postings.dense = field.dense + 32 * field.word_count * dense_row
        postings.ranks = field.ranks + field.word_count * dense_row
    return postings


cdef inline uint32_t count_at(const Postings *postings, size_t at) noexcept nogil:
    cdef uint32_t ends[2]
    if postings.counts[at] < MANY:
        return postings.counts[at]
    cdef const uint32_t *row_starts = postings.field.row_starts + postings.rows[at]
    lower_bounds(postings.positions, postings.position_count, row_starts, 2, 0, ends)
    return max(ends[1] - ends[0], <uint32_t> MANY)
