cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from nlpcore.core._native cimport Span
from nlpcore.core._simd cimport WordKey, WordSlots
from nlpcore.core.strings cimport Strings


cdef extern from "word_key.h" nogil:
    enum: SHORT_WORD "NC_SHORT_WORD"

    WordKey make_word_key "nc_make_word_key"(
        const char *word, size_t length, size_t readable, uint64_t seed
    )
    uint32_t hash_word_key "nc_hash_word_key"(WordKey key, uint64_t seed)


@cython.final
cdef class WordTable:
    cdef readonly Strings words
    cdef WordSlots table
    cdef object slot_owner

    cdef int make_room(self, size_t words) except -1
    cdef int32_t id_of(self, object word, int32_t missing) except -2
    cdef int32_t find_span(
        self, const char *data, size_t size, Span span, int32_t missing
    ) noexcept nogil
    cdef void find_spans(
        self, const char *data, size_t size, const Span *spans, size_t count,
        int32_t missing, int32_t *ids,
    ) noexcept nogil
