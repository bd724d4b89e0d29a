"""Words to ids: the table of ``csrc/word_table.h``.

Ids follow first occurrence, so frequent words are entered early and sit in their home slot.
The table is never stored. Its seed is random, so no text can be written to collide in it.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint64_t

from nlpcore.core._native cimport Span, regain_gil, release_gil_for
from nlpcore.core._simd cimport WordKey, WordSlots, simd
from nlpcore.core._views cimport start_of
from nlpcore.core.strings cimport Strings, as_word, utf8

import os

import numpy as np

from nlpcore.core.errors import InputError

cdef extern from "word_table.h" nogil:
    void seek_words "nc_seek_words"(
        const WordSlots *table, const char *data, size_t size, const Span *words, size_t count,
        WordKey *sought,
    )
    int32_t id_in "nc_id_in"(const WordKey *slot)
    WordKey *word_slot "nc_word_slot"(
        const WordSlots *table, const WordKey *sought, const char *data, Span word
    )
    int32_t word_id "nc_word_id"(
        const WordSlots *table, const WordKey *sought, const char *data, Span word, int32_t missing
    )
    void enter_word "nc_enter_word"(
        const WordSlots *table, const WordKey *sought, WordKey *slot, int32_t id
    )

cdef enum:
    EMPTY = -1
    BATCH = 128  # words whose slots are prefetched before the first is read

cdef uint64_t SEED = int.from_bytes(os.urandom(8), "little")


@cython.final
cdef class WordTable:
    """A hash table of words. Any number of threads may look words up while none is adding."""

    def __cinit__(self, size_t expected_words=0):
        self.words = Strings()
        self.words.reserve_spans(expected_words)
        self.make_room(expected_words + BATCH)

    def __len__(self):
        return self.words.count

    def add(self, Strings words not None):
        """The id of each word, where a new word takes the next id."""
        result = np.empty(words.count, np.int32)
        cdef int32_t[::1] ids = result
        cdef WordKey sought[BATCH]
        cdef WordKey *slot
        cdef const Span *spans
        cdef size_t done = 0, count, i
        with nogil:
            while done < words.count:
                spans, count = words.spans + done, min(<size_t> BATCH, words.count - done)
                if 2 * (self.words.count + count) > self.table.mask:
                    with gil:
                        self.make_room(self.words.count + count)
                seek_words(&self.table, words.data, words.size, spans, count, sought)
                for i in range(count):
                    slot = word_slot(&self.table, &sought[i], words.data, spans[i])
                    if id_in(slot) == EMPTY:
                        self.words.append(
                            words.data + spans[i].start, spans[i].end - spans[i].start
                        )
                        self.table.spellings, self.table.spans = self.words.data, self.words.spans
                        enter_word(&self.table, &sought[i], slot, self.words.count - 1)
                    ids[done + i] = id_in(slot)
                done += count
        return result

    def find(self, Strings words not None, int32_t missing):
        """The id of each word, or `missing`."""
        result = np.empty(words.count, np.int32)
        cdef int32_t[::1] ids = result
        state = release_gil_for(words.count)
        self.find_spans(words.data, words.size, words.spans, words.count, missing, start_of(ids))
        regain_gil(state)
        return result

    def get(self, word):
        """The id of one word, or -1."""
        return self.id_of(word, EMPTY) if isinstance(word, str) else EMPTY

    cdef int32_t id_of(self, object word, int32_t missing) except -2:
        cdef const char *data
        cdef Py_ssize_t size
        _owner = utf8(as_word(word), &data, &size)
        return self.find_span(data, size, Span(0, size), missing)

    cdef int32_t find_span(
        self, const char *data, size_t size, Span span, int32_t missing
    ) noexcept nogil:
        cdef WordKey sought
        seek_words(&self.table, data, size, &span, 1, &sought)
        return word_id(&self.table, &sought, data, span, missing)

    cdef void find_spans(
        self, const char *data, size_t size, const Span *spans, size_t count,
        int32_t missing, int32_t *ids,
    ) noexcept nogil:
        simd().find_words(&self.table, data, size, spans, count, missing, ids)

    cdef int make_room(self, size_t words) except -1:
        """Rebuild with a load of at most one half, entering the words in id order."""
        if words >= INT32_MAX // 2:
            raise InputError(f"a vocabulary holds at most {INT32_MAX // 2:,} words")
        cdef size_t slots = <size_t> 1 << (2 * words).bit_length()
        # NumPy asks for huge pages.
        cdef uint64_t[::1] memory = np.zeros(slots * sizeof(WordKey) // 8, np.uint64)
        cdef Strings known = self.words
        self.slot_owner = memory
        self.table = WordSlots(<WordKey *> &memory[0], slots - 1, SEED, known.data, known.spans)

        cdef WordKey sought[BATCH]
        cdef WordKey *slot
        cdef size_t done = 0, count, i
        with nogil:
            while done < known.count:
                count = min(<size_t> BATCH, known.count - done)
                seek_words(&self.table, known.data, known.size, known.spans + done, count, sought)
                for i in range(count):
                    slot = word_slot(&self.table, &sought[i], known.data, known.spans[done + i])
                    enter_word(&self.table, &sought[i], slot, done + i)
                done += count
        return 0
