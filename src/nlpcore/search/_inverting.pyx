"""From the tokens of some texts to the arrays of `Inverted`, by a counting sort."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport Memory, reserve
from nlpcore.core._views cimport corner_of, start_of
from nlpcore.core.strings cimport Strings
from nlpcore.search._reading cimport MANY, Starts
from nlpcore.search._sorted cimport Entry, Word, key_of, sort_entries

import numpy as np

from nlpcore.core.errors import InputError

# A position plus its offset in a phrase then fits in 32 bits.
MAX_POSITIONS = INT32_MAX


cdef struct Slot:
    uint32_t row  # one more than the latest that had the word
    uint32_t count  # in that row
    uint32_t postings  # at first their number, and then where the next goes
    uint32_t positions  # likewise


def check_size(size):
    if size > MAX_POSITIONS:
        raise InputError(f"a field has over {MAX_POSITIONS:,} terms: add fewer texts at a time")


def new_arrays(terms, spelled, postings, positions):
    """The keys, starts, spellings, rows, counts and positions. Only the last starts are set."""
    starts = np.empty((terms + 1, 3), np.int64)
    starts[terms] = spelled, postings, positions
    return (
        np.empty(terms, np.uint64), starts, np.empty(spelled, np.uint8),
        np.empty(postings, np.uint32), np.empty(postings, np.uint8), np.empty(positions, np.uint32),
    )


@cython.final
cdef class Inversion:
    """Token i is ``words[ids[i]]``, at ``places[i]`` in its text. `sizes` counts each text's."""

    cdef Strings words
    cdef const int32_t[::1] ids
    cdef const int32_t[::1] places
    cdef const int64_t[::1] sizes
    cdef Memory memory
    cdef Slot *slots

    def __cinit__(self, Strings words not None, ids, places, sizes):
        self.words, self.ids, self.places, self.sizes = words, ids, places, sizes

    def __dealloc__(self):
        free(self.memory.data)

    def arrays(self):
        """All those of `Inverted` but the lengths."""
        cdef size_t terms = self.words.count, spelled = 0, postings = 0, i
        cdef int64_t end
        row_starts = np.empty(self.sizes.shape[0] + 1, np.uint32)
        cdef uint32_t *first_positions = start_of[uint32_t](row_starts)
        reserve(&self.memory, terms * (sizeof(Slot) + 2 * sizeof(Entry) + sizeof(Word)))
        self.slots = <Slot *> self.memory.data
        with nogil:
            end = self.count(first_positions)
            for i in range(terms):
                spelled += self.words.spans[i].end - self.words.spans[i].start
                postings += self.slots[i].postings
        check_size(max(end, self.ids.shape[0]))
        arrays = new_arrays(terms, spelled, postings, self.ids.shape[0])
        cdef uint64_t *keys = start_of[uint64_t](arrays[0])
        cdef Starts *starts = <Starts *> corner_of[int64_t](arrays[1])
        cdef uint8_t *spellings = start_of[uint8_t](arrays[2])
        cdef uint32_t *rows = start_of[uint32_t](arrays[3])
        cdef uint8_t *counts = start_of[uint8_t](arrays[4])
        cdef uint32_t *positions = start_of[uint32_t](arrays[5])
        with nogil:
            self.lay_out(keys, starts, spellings)
            self.fill(first_positions, rows, counts, positions)
        return (*arrays, row_starts)

    cdef int64_t count(self, uint32_t *row_starts) noexcept nogil:
        """Count each word's postings and positions, and return where the last text ends."""
        cdef const int32_t *ids = start_of(self.ids)
        cdef const int32_t *places = start_of(self.places)
        cdef Slot *slots = self.slots
        cdef Slot *slot
        cdef int64_t end = 0, done = 0, at
        cdef int32_t last
        cdef size_t i
        cdef uint32_t row
        for i in range(self.words.count):
            slots[i] = Slot(0, 0, 0, 0)
        for row in range(self.sizes.shape[0]):
            row_starts[row], last = end, -1
            for at in range(done, done + self.sizes[row]):
                slot, last = slots + ids[at], max(last, places[at])
                slot.postings += slot.row != row + 1
                slot.positions += 1
                slot.row = row + 1
            done, end = done + self.sizes[row], end + last + 1
        row_starts[self.sizes.shape[0]] = end
        return end

    cdef void lay_out(self, uint64_t *keys, Starts *starts, uint8_t *spellings) noexcept nogil:
        cdef size_t terms = self.words.count, i
        cdef Entry *entries = <Entry *> (self.slots + terms)
        cdef Word *words = <Word *> (entries + 2 * terms)
        cdef const Word *word
        cdef Starts at = Starts(0, 0, 0)
        cdef Slot *slot
        for i in range(terms):
            words[i].text, words[i].index = self.words.data + self.words.spans[i].start, i
            words[i].length = self.words.spans[i].end - self.words.spans[i].start
            entries[i] = Entry(key_of(words[i].text, words[i].length), words + i)
        sort_entries(entries, entries + terms, terms)
        for i in range(terms):
            word, keys[i], starts[i] = entries[i].word, entries[i].key, at
            slot = self.slots + word.index
            memcpy(spellings + at.spelling, word.text, word.length)
            at.spelling += word.length
            at.posting += slot.postings
            at.position += slot.positions
            slot[0] = Slot(0, 0, starts[i].posting, starts[i].position)

    cdef void fill(
        self, const uint32_t *row_starts, uint32_t *rows, uint8_t *counts, uint32_t *positions
    ) noexcept nogil:
        cdef const int32_t *ids = start_of(self.ids)
        cdef const int32_t *places = start_of(self.places)
        cdef Slot *slots = self.slots
        cdef Slot slot
        cdef int64_t done = 0, at
        cdef uint32_t row, row_start, is_new
        for row in range(self.sizes.shape[0]):
            row_start = row_starts[row]
            for at in range(done, done + self.sizes[row]):
                slot = slots[ids[at]]
                is_new = slot.row != row + 1
                slot.count, slot.postings = (slot.count & (is_new - 1)) + 1, slot.postings + is_new
                slots[ids[at]] = Slot(row + 1, slot.count, slot.postings, slot.positions + 1)
                rows[slot.postings - 1] = row
                counts[slot.postings - 1] = min(slot.count, <uint32_t> MANY)
                positions[slot.positions] = row_start + places[at]
            done += self.sizes[row]
