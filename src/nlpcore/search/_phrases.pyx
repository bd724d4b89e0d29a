"""Making postings for a phrase or a prefix, which is then scored as any term is.

Positions run through a whole field, so a phrase is the intersection of its terms' positions, each
less its offset. Documents come into it only at the end.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from nlpcore.core._native cimport lowest_bit, reserve
from nlpcore.search._reading cimport MANY, find_prefix, find_term, postings_of
from nlpcore.search._sorted cimport lower_bounds
from nlpcore.search._weighing cimport fill_impacts

cdef enum:
    WINDOW = 1 << 15  # positions whose marks stay in the L1 cache
    MARKS_PER_SEARCH = 20  # marking so many positions costs as much as searching for one
    FEWEST_TO_MARK = 256


@cython.final
cdef class Matcher:
    """One thread's memory. The postings that it makes last until `used` is set to 0."""

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.result_count):
            free((<Memory *> self.results.data)[i].data)
        free(self.results.data)
        free(self.terms.data)
        free(self.marks.data)
        free(self.expansions.data)
        free(self.starts.data)
        free(self.found.data)

    cdef int match(
        self, const Weighing *weighing, const Phrase *phrase, Postings *postings
    ) except -1 nogil:
        """Fill `postings`, which start empty."""
        cdef const Field *field = weighing.field
        reserve(&self.terms, phrase.size * sizeof(Occurrences))
        cdef Occurrences *terms = <Occurrences *> self.terms.data
        cdef const char *text
        cdef size_t length, first, end, count, i
        cdef uint32_t reach = 0
        cdef int64_t term
        cdef Postings known
        for i in range(phrase.size):
            text = phrase.data + phrase.terms[i].start
            length = phrase.terms[i].end - phrase.terms[i].start
            terms[i].offset, reach = phrase.offsets[i], max(reach, phrase.offsets[i])
            terms[i].positions, terms[i].count = NULL, 0
            if (term := find_term(field, text, length)) >= 0:
                known = postings_of(field, term)
                terms[i].positions, terms[i].count = known.positions, known.position_count
            if phrase.prefix != NULL and i + 1 == phrase.size:
                length = phrase.prefix.end - phrase.prefix.start
                first, end = find_prefix(field, phrase.data + phrase.prefix.start, length)
                if first < end:
                    self.expand(field, first, end, terms + i)
            if not terms[i].count:
                return 0
        bring_rarest_first(terms, phrase.size)
        cdef uint32_t *starts = <uint32_t *> reserve(&self.starts, 4 * terms.count)
        cdef uint32_t *found = <uint32_t *> reserve(&self.found, 4 * terms.count)
        count = list_starts(terms, starts)
        for i in range(1, phrase.size):
            if not count:
                return 0
            bring_rarest_first(terms + i, phrase.size - i)
            if count >= FEWEST_TO_MARK and terms[i].count <= MARKS_PER_SEARCH * count:
                count = keep_marked(starts, count, terms + i)
            else:
                count = keep_found(starts, count, terms + i, found)
        lower_bounds(field.row_starts + 1, field.row_count, starts, count, 1, found)
        group_by_row(starts, found, count, reach, self.new_result(11 * count), postings)
        fill_impacts(weighing, postings, <float *> found)
        return 0

    cdef int expand(
        self, const Field *field, size_t first, size_t end, Occurrences *term
    ) except -1 nogil:
        """Add the positions of some terms to those of `term`, by way of a bit for each position."""
        cdef const uint32_t *positions = field.positions + field.starts[first].position
        cdef size_t size = field.starts[end].position - field.starts[first].position
        cdef uint32_t limit = field.row_starts[field.row_count]
        cdef size_t words = limit // 64 + 1, count = 0, i
        cdef uint64_t *marks = <uint64_t *> reserve(&self.marks, 8 * words)
        cdef uint32_t *merged = <uint32_t *> reserve(&self.expansions, 4 * (size + term.count))
        cdef uint64_t word
        memset(marks, 0, 8 * words)
        set_marks(marks, positions, size, limit)
        set_marks(marks, term.positions, term.count, limit)
        for i in range(words):
            word = marks[i]
            while word:
                merged[count], word = 64 * i + lowest_bit(word), word & (word - 1)
                count += 1
        term.positions, term.count = merged, count
        return 0

    cdef char *new_result(self, size_t size) except NULL nogil:
        if self.used == self.result_count:
            reserve(&self.results, (self.used + 1) * sizeof(Memory))
            (<Memory *> self.results.data)[self.used] = Memory(NULL, 0)
            self.result_count += 1
        self.used += 1
        return reserve(<Memory *> self.results.data + self.used - 1, size)


cdef inline void set_marks(
    uint64_t *marks, const uint32_t *positions, size_t count, uint32_t limit
) noexcept nogil:
    cdef uint32_t position
    for position in positions[:count]:
        position = min(position, limit)  # A file may hold any number.
        marks[position >> 6] |= <uint64_t> 1 << (position & 63)


cdef inline void bring_rarest_first(Occurrences *terms, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(1, count):
        if terms[i].count < terms[0].count:
            terms[0], terms[i] = terms[i], terms[0]


cdef size_t list_starts(const Occurrences *term, uint32_t *starts) noexcept nogil:
    """The distinct positions at which a phrase with this term could start."""
    cdef const uint32_t *positions = term.positions
    cdef uint32_t offset = term.offset, least = offset
    cdef size_t count = 0, i
    for i in range(term.count):
        starts[count] = positions[i] - offset
        count += positions[i] >= least
        least = max(positions[i] + 1, offset)
    return count


cdef size_t keep_marked(uint32_t *starts, size_t count, const Occurrences *term) noexcept nogil:
    """Keep the starts that have the term at its offset, by marking a window of its positions.

    Each window has a mark of its own, so the marks are seldom cleared.
    """
    cdef uint8_t marks[WINDOW]
    cdef const uint32_t *position = term.positions
    cdef const uint32_t *end = position + term.count
    cdef uint32_t offset = term.offset, first, start
    cdef size_t kept = 0, i = 0
    cdef uint8_t mark = 255
    while i < count:
        if mark == 255:
            memset(marks, 0, WINDOW)
            mark = 0
        first, mark = starts[i] + offset, mark + 1
        while position < end and position[0] < first:
            position += 1
        while position < end and position[0] - first < <uint32_t> WINDOW:
            marks[position[0] - first] = mark
            position += 1
        first -= offset
        while i < count and (start := starts[i]) - first < <uint32_t> WINDOW:
            starts[kept], i = start, i + 1
            kept += marks[start - first] == mark
    return kept


cdef size_t keep_found(
    uint32_t *starts, size_t count, const Occurrences *term, uint32_t *found
) noexcept nogil:
    """The same by searching, for a term that has many more positions than there are starts."""
    cdef const uint32_t *positions = term.positions
    cdef uint32_t offset = term.offset, last = term.count - 1, start
    cdef size_t kept = 0, i
    lower_bounds(positions, term.count, starts, count, offset, found)
    for i in range(count):
        starts[kept] = start = starts[i]
        kept += positions[min(found[i], last)] == start + offset
    return kept


cdef void group_by_row(
    const uint32_t *starts, const uint32_t *found, size_t count, uint32_t reach, char *memory,
    Postings *postings,
) noexcept nogil:
    """Make postings of the matches that end in the row in which they start."""
    cdef const Field *field = postings.field
    cdef uint32_t *positions = <uint32_t *> memory
    cdef uint32_t *rows = positions + count
    cdef uint16_t *impacts = <uint16_t *> (rows + count)
    cdef uint8_t *counts = <uint8_t *> (impacts + count)
    cdef size_t size = 0, kept = 0, i
    cdef uint32_t row, previous = field.row_count, in_row = 0, is_new
    for i in range(count):
        row = found[i]
        if row == field.row_count or starts[i] + reach >= field.row_starts[row + 1]:
            continue
        is_new, previous = row != previous, row
        size, in_row = size + is_new, (in_row & (is_new - 1)) + 1
        rows[size - 1], counts[size - 1] = row, min(in_row, <uint32_t> MANY)
        positions[kept] = starts[i]
        kept += 1
    postings[0] = Postings(field, size, rows, counts, kept, positions, 0, impacts, NULL, NULL)
