"""Looking up terms in a field of a segment, and counting the live documents that have them."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr

from nlpcore.core._views cimport corner_of, start_of
from nlpcore.core.strings cimport Strings
from nlpcore.search._bits cimport count_in
from nlpcore.search._sorted cimport KEY_BYTES, compare, intersect, is_whole, key_of

import numpy as np

cdef enum:
    BATCH = 256
    BITS_PER_SEARCH = 16  # testing so many bits costs as much as one binary search


@cython.final
cdef class Reader:
    """A field of a segment as kernels see it. Searching needs its `impacts`."""

    def __cinit__(self, inverted, deletions, impacts=None):
        cdef Field *field = &self.field
        self.inverted, self.deletions, self.impacts = inverted, deletions, impacts
        field.term_count, field.row_count = len(inverted.keys), len(inverted.lengths)
        field.keys = start_of[uint64_t](inverted.keys)
        field.starts = <const Starts *> corner_of[int64_t](inverted.starts)
        field.spellings = <const char *> start_of[uint8_t](inverted.spellings)
        field.rows = start_of[uint32_t](inverted.rows)
        field.counts = start_of[uint8_t](inverted.counts)
        field.positions = start_of[uint32_t](inverted.positions)
        field.row_starts = start_of[uint32_t](inverted.row_starts)
        field.lengths = start_of[uint32_t](inverted.lengths)
        field.live, field.word_count = start_of[uint32_t](deletions.live), len(deletions.live)
        field.dead, field.dead_count = start_of[uint32_t](deletions.dead), len(deletions.dead)
        if field.dead_count:
            self.known_dfs = np.zeros(field.term_count, np.uint32)
            field.known_dfs = start_of[uint32_t](self.known_dfs)
        if impacts is not None:
            field.inverse_norms = start_of[double](impacts.inverse_norms)
            field.largest = start_of[float](impacts.largest)
            field.dense_rows = start_of[int32_t](impacts.dense_rows)
            field.impacts = start_of[uint16_t](impacts.sparse)
            field.dense = corner_of[uint8_t](impacts.dense)
            field.ranks = corner_of[uint64_t](impacts.ranks)

    def terms(self, bytes prefix=b""):
        """The terms that have a prefix, in order, and the number of live documents with each."""
        cdef const Field *field = &self.field
        cdef Strings terms = Strings.__new__(Strings)
        cdef size_t first, end, term
        first, end = find_prefix(field, prefix, len(prefix))
        result = np.empty(end - first, np.int64)
        cdef int64_t[::1] dfs = result
        with nogil:
            for term in range(first, end):
                terms.append(spelling_of(field, term), length_of(field, term))
                dfs[term - first] = live_df(field, term)
        return terms, result

    def is_sound(self, size_t first, size_t end):
        """Whether some terms of a file, whose starts are in order, have sound postings."""
        cdef const Field *field = &self.field
        cdef Postings postings
        cdef size_t term, size, at
        cdef uint64_t key
        cdef uint32_t is_wrong = 0
        with nogil:
            for term in range(first, end):
                key = key_of(spelling_of(field, term), length_of(field, term))
                postings = postings_of(field, term)
                is_wrong |= field.keys[term] != key
                if postings.size:
                    is_wrong |= postings.rows[postings.size - 1] >= field.row_count
                for at in range(1, postings.size):
                    is_wrong |= postings.rows[at] <= postings.rows[at - 1]
            postings = postings_of(field, first)
            size = field.starts[end].posting - field.starts[first].posting
            is_wrong |= memchr(postings.counts, 0, size) != NULL
        return not is_wrong


cdef inline int order_of(
    const Field *field, size_t term, const char *text, size_t length, bint is_prefix
) noexcept nogil:
    """How a term compares with a text. With `is_prefix`, one that starts with it is equal to it."""
    cdef size_t size = length_of(field, term)
    size = min(size, length) if is_prefix else size
    return compare(spelling_of(field, term), size, text, length)


cdef size_t first_from(
    const Field *field, size_t low, const char *text, size_t length, bint is_prefix, int order
) noexcept nogil:
    """The first term from `low` on for which `order_of` is at least `order`, by galloping."""
    cdef size_t high = low, step = 1, middle
    while high < field.term_count and order_of(field, high, text, length, is_prefix) < order:
        low, high, step = high + 1, min(high + step, field.term_count), 2 * step
    while low < high:
        middle = (low + high) // 2
        if order_of(field, middle, text, length, is_prefix) < order:
            low = middle + 1
        else:
            high = middle
    return low


cdef int64_t find_term(const Field *field, const char *text, size_t length) noexcept nogil:
    """The term's number, or -1."""
    cdef uint64_t key = key_of(text, length)
    cdef size_t term = keys_below(field, key)
    if term == field.term_count or field.keys[term] != key:
        return -1
    if is_whole(key):
        return term
    term = first_from(field, term, text, length, False, 0)
    if term == field.term_count or order_of(field, term, text, length, False):
        return -1
    return term


cdef (size_t, size_t) find_prefix(const Field *field, const char *text, size_t size) noexcept nogil:
    """The first term that starts with a text, and the end of those that do."""
    cdef size_t first = keys_below(field, key_of(text, size))
    if size > KEY_BYTES:
        first = first_from(field, first, text, size, True, 0)
    return first, first_from(field, first, text, size, True, 1)


cdef size_t count_live(const Postings *postings) noexcept nogil:
    cdef const Field *field = postings.field
    cdef uint32_t in_dead[BATCH]
    cdef uint32_t in_postings[BATCH]
    cdef size_t count = postings.size, done = 0, batch
    if field.dead_count * BITS_PER_SEARCH > postings.size:
        return count_in(field.live, postings.rows, postings.size)
    while done < field.dead_count:
        batch = min(field.dead_count - done, <size_t> BATCH)
        count -= intersect(
            field.dead + done, batch, postings.rows, postings.size, in_dead, in_postings
        )
        done += batch
    return count


cdef size_t live_df(const Field *field, size_t term) noexcept nogil:
    """Threads that come at once each store the same number, so they need no lock."""
    cdef Postings postings = postings_of(field, term)
    if not field.dead_count:
        return postings.size
    cdef uint32_t known = field.known_dfs[term]
    if not known:
        field.known_dfs[term] = known = count_live(&postings) + 1
    return known - 1
