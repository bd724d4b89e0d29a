cimport cython
from libc.stdint cimport int32_t, uint32_t

from nlpcore.core._native cimport Span
from nlpcore.decode.transducer cimport Copy, Job
from nlpcore.text.word_table cimport WordTable


cdef enum:
    LONGEST_PHRASE = 12  # At most this many phrases are open at once.


# A phrase that runs up to the last word that was read.
cdef struct Phrase:
    size_t position  # its start in the lattice
    size_t start  # its start in the input
    Copy copy
    bint is_offered


cdef struct Phrases:
    size_t count
    Phrase open[LONGEST_PHRASE]


@cython.final
cdef class English:
    cdef WordTable words
    cdef const float[::1] in_phrase
    cdef const float[::1] alone
    cdef float opening
    cdef Copy foreign, sign

    cdef Copy copy_of(self, char first) noexcept nogil
    cdef int add_readable(
        self, Job job, Phrases *phrases, size_t start, size_t end, Span span, int32_t word,
        bint is_syllable,
    ) except -1 nogil
    cdef int add_unreadable(
        self, Job job, Phrases *phrases, size_t end, Span span, int32_t word, const char *input
    ) except -1 nogil


cdef inline bint is_letter(uint32_t code) noexcept nogil:
    return b"a" <= code | 32 <= b"z"


cdef inline bint is_digit(uint32_t code) noexcept nogil:
    return b"0" <= code <= b"9"


cdef inline bint is_alphanumeric(uint32_t code) noexcept nogil:
    return is_digit(code) or is_letter(code)
