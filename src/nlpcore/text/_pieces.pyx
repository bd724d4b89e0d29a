"""From SentencePiece's ids to tokens, with no Python string for a piece."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy

from nlpcore.core._native cimport Span, reserve
from nlpcore.text._strings cimport TEXT_LIMIT, Strings, Tokens

from nlpcore.core.errors import InputError

cdef enum:
    WIDE_COPY = 16  # a piece up to this long is copied whole, without a branch on its length


@cython.final
cdef class Speller:
    cdef Strings pieces
    cdef int32_t unknown

    def __cinit__(self, list pieces, int32_t unknown):
        self.pieces, self.unknown = Strings([*pieces, " " * WIDE_COPY]), unknown

    def spell(self, list rows, list texts, normalize):
        """Each buffer of int32 in `rows` as the pieces that it stands for.

        An unknown piece is spelt as in the text, because a language model may know it so. For a
        row that has one, ``normalize(texts[row])`` must give its pieces end to end.
        """
        cdef Tokens tokens = Tokens()
        cdef Py_buffer buffer
        cdef size_t row
        tokens.reserve_rows(len(rows))
        for row in range(<size_t> len(rows)):
            PyObject_GetBuffer(rows[row], &buffer, PyBUF_SIMPLE)
            try:
                if not self.append(tokens, <const int32_t *> buffer.buf, buffer.len // 4, None):
                    self.append(
                        tokens, <const int32_t *> buffer.buf, buffer.len // 4, normalize(texts[row])
                    )
            finally:
                PyBuffer_Release(&buffer)
            tokens.offsets[row + 1] = tokens.count
        tokens.rows = len(rows)
        return tokens

    cdef bint append(self, Tokens tokens, const int32_t *ids, size_t count, bytes text) except -1:
        """Does nothing and returns False if the row needs its `text` and has none."""
        cdef const char *spellings = self.pieces.data
        cdef const Span *spans = self.pieces.spans
        cdef const char *at = b"" if text is None else text
        cdef const char *end = at + (0 if text is None else len(text))
        cdef size_t size = end - at, start = tokens.size, length, i
        cdef bint has_unknown = False
        cdef Span piece
        for i in range(count):
            size += spans[ids[i]].end - spans[ids[i]].start
            has_unknown |= ids[i] == self.unknown
        if has_unknown and text is None:
            return False
        if start + size > 3 * <size_t> TEXT_LIMIT:
            raise InputError("a text is too long once it is cut into pieces: split it")
        cdef char *out = reserve(&tokens.own_data, start + size + WIDE_COPY)
        tokens.reserve_spans(tokens.count + count)
        cdef Span *found = tokens.spans + tokens.count
        for i in range(count):
            if ids[i] == self.unknown:
                piece = spans[ids[i + 1]] if i + 1 < count else Span(0, 0)
                length = distance_to(at, end, spellings + piece.start, piece.end - piece.start)
                memcpy(out + start, at, length)
            else:
                piece = spans[ids[i]]
                length = piece.end - piece.start
                memcpy(out + start, spellings + piece.start, WIDE_COPY)
                if length > WIDE_COPY:
                    memcpy(out + start, spellings + piece.start, length)
            found[i] = Span(start, start + length)
            start, at = start + length, at + min(length, <size_t> (end - at))
        tokens.data, tokens.size, tokens.count = out, start, tokens.count + count
        return True


cdef size_t distance_to(const char *at, const char *end, const char *piece, size_t size) noexcept:
    """To where `piece` next starts after `at`, or to the end if it is empty or absent."""
    cdef const char *found = at + 1
    while size and found + size <= end:
        if memcmp(found, piece, size) == 0:
            return found - at
        found += 1
    return end - at
