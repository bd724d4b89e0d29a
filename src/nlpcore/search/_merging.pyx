"""Merging the terms of several parts, and leaving out their deleted rows.

Each thread takes a range of keys. It sorts the terms that the parts have in that range and measures
them, and once all have been measured, it copies their postings to where they belong.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport Memory, prefetch, reserve
from nlpcore.core._views cimport corner_of, start_of
from nlpcore.search._bits cimport has_bit
from nlpcore.search._reading cimport (
    Field, Postings, Reader, Starts, count_at, keys_below, length_of, postings_of, spelling_of
)
from nlpcore.search._sorted cimport Entry, Word, are_same, sort_entries

cdef enum:
    AHEAD = 8


cdef struct Source:
    const Field *field
    uint32_t first_row  # in the result
    uint32_t first_position
    const uint32_t *new_rows  # with deletions, where each live row goes


cdef struct Target:
    uint32_t *rows
    uint8_t *counts
    uint32_t *positions
    const uint32_t *row_starts


@cython.final
cdef class Sources:
    """The parts, where each starts among the merged rows, and where those start in positions."""

    cdef Memory memory
    cdef size_t count
    cdef list owned

    def __cinit__(self, readers, first_rows, const uint32_t[::1] row_starts):
        cdef Source *source = <Source *> reserve(&self.memory, len(readers) * sizeof(Source))
        cdef Reader reader
        cdef uint32_t first_row
        self.count, self.owned = len(readers), list(readers)
        for reader, first_row in zip(readers, first_rows):
            source[0] = Source(&reader.field, first_row, row_starts[first_row], NULL)
            if reader.field.dead_count:
                new_rows = reader.deletions.kept().cumsum(dtype="uint32") + first_row - 1
                source.new_rows = start_of[uint32_t](new_rows)
                self.owned.append(new_rows)
            source += 1

    def __dealloc__(self):
        free(self.memory.data)


@cython.final
cdef class Range:
    """The terms whose keys are at least `low` and below `high`."""

    cdef Sources sources
    cdef Memory memory
    cdef Entry *entries
    cdef size_t count
    cdef readonly tuple sizes  # of the terms, their spellings, postings and positions

    def __cinit__(self, Sources sources not None, uint64_t low, uint64_t high):
        cdef const Source *parts = <const Source *> sources.memory.data
        cdef const Field *field
        cdef Starts total = Starts(0, 0, 0)
        cdef size_t most = 0, terms = 0, part, term, i
        cdef Word *words
        self.sources = sources
        with nogil:
            for part in range(sources.count):
                most += keys_below(parts[part].field, high) - keys_below(parts[part].field, low)
            reserve(&self.memory, most * (2 * sizeof(Entry) + sizeof(Word)))
            self.entries = <Entry *> self.memory.data
            words = <Word *> (self.entries + 2 * most)
            for part in range(sources.count):
                field = parts[part].field
                for term in range(keys_below(field, low), keys_below(field, high)):
                    if move(parts + part, term, NULL, &total):
                        words[self.count] = Word(
                            spelling_of(field, term), length_of(field, term), part, term
                        )
                        self.entries[self.count] = Entry(field.keys[term], words + self.count)
                        self.count += 1
            sort_entries(self.entries, self.entries + most, self.count)
            for i in range(self.count):
                if self.starts_term(i):
                    terms += 1
                    total.spelling += self.entries[i].word.length
        self.sizes = terms, total.spelling, total.posting, total.position

    def __dealloc__(self):
        free(self.memory.data)

    def write(self, merged, sizes_before):
        cdef const Source *parts = <const Source *> self.sources.memory.data
        cdef uint64_t *keys = start_of[uint64_t](merged.keys)
        cdef Starts *starts = <Starts *> corner_of[int64_t](merged.starts)
        cdef uint8_t *spellings = start_of[uint8_t](merged.spellings)
        cdef Target target = Target(
            start_of[uint32_t](merged.rows), start_of[uint8_t](merged.counts),
            start_of[uint32_t](merged.positions), start_of[uint32_t](merged.row_starts),
        )
        cdef const Word *word
        cdef Starts at
        cdef size_t term, i
        term, at.spelling, at.posting, at.position = sizes_before
        with nogil:
            for i in range(self.count):
                word = self.entries[min(i + AHEAD, self.count - 1)].word
                prefetch_postings(parts[word.part].field, word.index)
                word = self.entries[i].word
                if self.starts_term(i):
                    keys[term], starts[term] = self.entries[i].key, at
                    memcpy(spellings + at.spelling, word.text, word.length)
                    term, at.spelling = term + 1, at.spelling + word.length
                move(parts + word.part, word.index, &target, &at)

    cdef inline bint starts_term(self, size_t i) noexcept nogil:
        return not i or not are_same(self.entries + i - 1, self.entries + i)


cdef inline void prefetch_postings(const Field *field, size_t term) noexcept nogil:
    prefetch(field.rows + field.starts[term].posting)
    prefetch(field.counts + field.starts[term].posting)
    prefetch(field.positions + field.starts[term].position)


cdef inline bint move(
    const Source *source, size_t term, const Target *target, Starts *at
) noexcept nogil:
    """Whether a term has live postings. This adds them to `at`, and copies them to any target."""
    cdef Postings postings = postings_of(source.field, term)
    cdef uint32_t first_row = source.first_row, first_position = source.first_position
    cdef uint32_t *out
    cdef size_t i
    if source.new_rows != NULL:
        return move_live(source, &postings, target, at)
    if not postings.size:
        return False
    if target != NULL:
        out = target.rows + at.posting
        for i in range(postings.size):
            out[i] = postings.rows[i] + first_row
        memcpy(target.counts + at.posting, postings.counts, postings.size)
        out = target.positions + at.position
        for i in range(postings.position_count):
            out[i] = postings.positions[i] + first_position
    at.posting += postings.size
    at.position += postings.position_count
    return True


cdef bint move_live(
    const Source *source, const Postings *postings, const Target *target, Starts *at
) noexcept nogil:
    cdef const Field *field = source.field
    cdef int64_t first_posting = at.posting
    cdef size_t end = 0, first, i, j
    cdef uint32_t row, shift
    for i in range(postings.size):
        row, first = postings.rows[i], end
        end = min(first + count_at(postings, i), postings.position_count)
        if not has_bit(field.live, row):
            continue
        if target != NULL:
            target.rows[at.posting] = source.new_rows[row]
            target.counts[at.posting] = postings.counts[i]
            shift = target.row_starts[source.new_rows[row]] - field.row_starts[row]
            for j in range(end - first):
                target.positions[at.position + j] = postings.positions[first + j] + shift
        at.posting += 1
        at.position += end - first
    return at.posting > first_posting
