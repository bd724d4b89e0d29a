"""Taking phrases out of running text, in scripts where no space shows where they start."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcmp, memcpy, memset

from nlpcore.core._native cimport Span, regain_gil, release_gil_for, reserve
from nlpcore.core.strings cimport Strings

cdef enum:
    KEY_BYTES = 6  # A phrase has at least two characters, of three bytes or more.


@cython.final
cdef class Blanker:
    """Overwrites each phrase with spaces. Of those that start at one place, the longest wins."""

    cdef Strings phrases
    cdef uint8_t may_start[1 << 16]

    def __cinit__(self, list phrases):
        self.phrases = Strings(sorted(phrases, key=len, reverse=True))
        for spelled in self.phrases.to_bytes():
            if len(spelled) < KEY_BYTES:
                raise ValueError("a phrase needs two characters of an unspaced script")
            self.may_start[key_of(spelled)] = True

    def apply(self, Strings texts not None):
        cdef Strings result = writable_copy(texts)
        cdef char *data = <char *> result.data
        cdef size_t i
        state = release_gil_for(texts.size)
        for i in range(texts.count):
            self.blank(data + texts.spans[i].start, texts.spans[i].end - texts.spans[i].start)
        regain_gil(state)
        return result

    cdef void blank(self, char *text, size_t size) noexcept nogil:
        cdef size_t at, i, length
        cdef Span phrase
        for at in range(max(size + 1, <size_t> KEY_BYTES) - KEY_BYTES):
            if not self.may_start[key_of(<const uint8_t *> text + at)]:
                continue
            for i in range(self.phrases.count):
                phrase = self.phrases.spans[i]
                length = phrase.end - phrase.start
                if length <= size - at:
                    if not memcmp(text + at, self.phrases.data + phrase.start, length):
                        memset(text + at, 32, length)
                        break


cdef Strings writable_copy(Strings texts):
    """The same strings at the same places, in memory that the caller may overwrite."""
    cdef Strings copy = Strings.__new__(Strings)
    copy.data, copy.size = reserve(&copy.own_data, texts.size), texts.size
    copy.reserve_spans(texts.count)
    copy.count = texts.count
    if texts.count:
        memcpy(copy.own_data.data, texts.data, texts.size)
        memcpy(copy.spans, texts.spans, texts.count * sizeof(Span))
    return copy


cdef inline uint16_t key_of(const uint8_t *start) noexcept nogil:
    """A hash of the bytes in which the first two characters vary most."""
    return (start[1] << 10) ^ (start[2] << 6) ^ (start[4] << 4) ^ start[5]
