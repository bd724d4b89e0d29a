"""Fast paths for the plainest lines of an edge file.

A delimiter of 0 stands for any run of spaces and tabs.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memchr, memcmp

from nlpcore.core._native cimport Span
from nlpcore.core._simd cimport SCAN_SLACK, simd
from nlpcore.core._views cimport corner_of
from nlpcore.core.strings cimport Strings

import numpy as np


def plain_edges(Strings lines not None, char delimiter):
    """Return the sources and targets if every line is just two small integers, or else None."""
    result = np.empty((2, lines.count), np.int32)
    cdef int32_t[:, ::1] ends = result
    cdef int32_t *sources = corner_of(ends)
    cdef int32_t *targets = sources + lines.count
    cdef const char *data = lines.data
    cdef const Span *spans = lines.spans
    cdef size_t count = lines.count, size = lines.size, row = 0
    cdef char usual = delimiter if delimiter else <char> b" "
    cdef uint32_t at, end
    with nogil:
        while row < count:
            row += simd().read_integer_pairs(
                data, size, spans + row, count - row, usual, sources + row, targets + row
            )
            if row == count:
                break
            at, end = spans[row].start, spans[row].end
            sources[row] = read_integer(data, &at, end)
            if not (at < end and is_delimiter(data[at], delimiter)):
                break
            at += 1
            targets[row] = read_integer(data, &at, end)
            if at < end or sources[row] < 0 or targets[row] < 0:
                break
            row += 1
    return result if row == count else None


def plain_names(Strings lines not None, char delimiter):
    """Return names and the edges' indices among them if every line is two names, or else None.

    A source is not listed again if it is that of the line before.
    """
    result = np.empty((2, lines.count), np.int32)
    cdef int32_t[:, ::1] ends = result
    cdef Strings names = Strings.__new__(Strings)
    cdef const char *data = lines.data
    cdef uint32_t[::1] places = np.empty(lines.size + SCAN_SLACK + 2, np.uint32)
    cdef char usual = delimiter if delimiter else <char> b" "
    cdef size_t row, first, size, found, source = 0
    cdef Span line, last = Span(0, 0)
    cdef uint32_t middle
    cdef bint is_plain
    if not lines.count:
        return None
    names.borrow(lines, data, lines.size)
    names.reserve_spans(2 * lines.count)
    first = lines.spans[0].start
    size = lines.spans[lines.count - 1].end - first
    with nogil:
        found = simd().find_byte(data + first, size, usual, &places[0])
        is_plain = found == lines.count and not memchr(data + first, b'"', size)
        is_plain &= delimiter != 0 or not memchr(data + first, b"\t", size)
        if not is_plain:
            with gil:
                return None
        for row in range(lines.count):
            line, middle = lines.spans[row], first + places[row]
            if not (
                line.start < middle and middle + 1 < line.end
                and data[line.start] not in b" \t" and data[line.end - 1] not in b" \t"
                and data[middle - 1] not in b" \t" and data[middle + 1] not in b" \t"
            ):
                is_plain = False
                break
            size = middle - line.start
            if size != last.end - last.start or memcmp(data + line.start, data + last.start, size):
                source, last = names.count, Span(line.start, middle)
                names.spans[source] = last
                names.count += 1
            names.spans[names.count] = Span(middle + 1, line.end)
            ends[0, row], ends[1, row] = source, names.count
            names.count += 1
    return (names, result) if is_plain else None


def integers(Strings cells not None):
    """Return the cells' values if all are written as `str` writes a 31-bit int, or else None."""
    result = np.empty(cells.count, np.int32)
    cdef int32_t[::1] values = result
    cdef size_t i
    cdef uint32_t at
    for i in range(cells.count):
        at = cells.spans[i].start
        values[i] = read_integer(cells.data, &at, cells.spans[i].end)
        if values[i] < 0 or at != cells.spans[i].end:
            return None
    return result


cdef inline bint is_delimiter(char byte, char delimiter) noexcept nogil:
    return byte == delimiter if delimiter else byte in b" \t"


cdef inline int64_t read_integer(const char *data, uint32_t *at, size_t size) noexcept nogil:
    """Read the digits at `at`. Return -1 for none, a leading zero, or more than 31 bits."""
    cdef uint32_t start = at[0]
    cdef int64_t value = 0
    while at[0] < size and b"0" <= data[at[0]] <= b"9" and value <= INT32_MAX:
        value = 10 * value + data[at[0]] - <char> b"0"
        at[0] += 1
    if at[0] == start or value > INT32_MAX or (data[start] == b"0" and at[0] > start + 1):
        return -1
    return value
