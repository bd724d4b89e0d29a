"""Lines of a word and its numbers."""

from libc.math cimport isfinite
from libc.string cimport memcpy

from nlpcore.core._native cimport NUMBER_ROOM, format_float, parse_float
from nlpcore.core.strings cimport Strings

import numpy as np


cdef inline bint is_space(char byte) noexcept nogil:
    return byte == c' ' or byte == c'\t'


cdef inline size_t skip_spaces(const char *data, size_t start, size_t end) noexcept nogil:
    while end > start and is_space(data[end - 1]):
        end -= 1
    return end


def parse(Strings lines, Py_ssize_t width):
    """Return each line's word and vector. A blank line's word is empty, and a bad line's is None.

    Numbers are read from the end, as some of GloVe's words have spaces in them.
    """
    matrix = np.empty((lines.count, width), np.float32)
    cdef float[:, ::1] values = matrix
    cdef Py_ssize_t[::1] word_ends = np.empty(lines.count, np.intp)
    cdef size_t row, start, end, at
    cdef Py_ssize_t left
    with nogil:
        for row in range(lines.count):
            start = lines.spans[row].start
            end = skip_spaces(lines.data, start, lines.spans[row].end)
            word_ends[row], left = start if end == start else -1, width
            while left and end > start:
                at = end
                while at > start and not is_space(lines.data[at - 1]):
                    at -= 1
                left -= 1
                values[row, left] = parse_float(lines.data + at, end - at, lines.size - at)
                end = skip_spaces(lines.data, start, at) if isfinite(values[row, left]) else start
            if end > start:
                word_ends[row] = end
    return [
        lines.data[lines.spans[row].start : word_ends[row]] if word_ends[row] >= 0 else None
        for row in range(lines.count)
    ], matrix


def format_lines(Strings words, const float[:, ::1] matrix):
    cdef size_t row, size, room = words.count * (matrix.shape[1] + 1) * NUMBER_ROOM
    for row in range(words.count):
        room += words.spans[row].end - words.spans[row].start
    buffer = np.empty(room, np.uint8)
    cdef unsigned char[::1] view = buffer
    cdef char *out = <char *> &view[0]
    cdef Py_ssize_t column
    with nogil:
        for row in range(words.count):
            size = words.spans[row].end - words.spans[row].start
            memcpy(out, words.data + words.spans[row].start, size)
            out += size
            for column in range(matrix.shape[1]):
                out[0] = c' '
                out = format_float(out + 1, matrix[row, column])
            out[0] = c'\n'
            out += 1
    return buffer[: out - <char *> &view[0]].data
