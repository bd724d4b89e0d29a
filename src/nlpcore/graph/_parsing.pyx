"""The lines of an edge file. A delimiter of 0 stands for any run of spaces and tabs."""

from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t

from nlpcore.core._native cimport Span, load64, lowest_bit
from nlpcore.text._strings cimport Strings, Tokens

import numpy as np

cdef double[16] POWERS_OF_TEN = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15
]


def plain_edges(Strings lines not None, char delimiter):
    """Sources and targets, if every line is just two small integers. Otherwise None."""
    result = np.empty((2, lines.count), np.int32)
    cdef int32_t[:, ::1] ends = result
    cdef const char *data = lines.data
    cdef size_t count = 0, row
    cdef uint32_t at, end
    cdef int64_t source, target
    cdef bint is_plain = True
    with nogil:
        for row in range(lines.count):
            at, end = lines.spans[row].start, lines.spans[row].end
            if at == end:
                continue
            source = read_integer(data, &at, lines.size)
            is_plain = at + 1 < end and is_delimiter(data[at], delimiter)
            at += is_plain
            target = read_integer(data, &at, lines.size)
            if not (is_plain := is_plain and at == end and (source | target) >= 0):
                break
            ends[0, count], ends[1, count] = source, target
            count += 1
    return result[:, :count] if is_plain else None


def split_cells(Strings lines not None, char delimiter):
    """Without the spaces or the quotes around them. A comment has none, nor a row of empty ones."""
    cdef Tokens cells = Tokens.__new__(Tokens)
    cdef const char *data = lines.data
    cdef size_t row, first
    cdef uint32_t at, end
    cells.borrow(lines, data, lines.size)
    cells.reserve_rows(lines.count)
    cells.rows = lines.count
    with nogil:
        for row in range(lines.count):
            at, end, first = lines.spans[row].start, lines.spans[row].end, cells.count
            while at < end and is_padding(data[at], delimiter):
                at += 1
            while at < end and data[lines.spans[row].start] not in b"#%":
                cells.reserve_spans(cells.count + 1)
                cells.spans[cells.count] = next_cell(data, &at, end, delimiter)
                cells.count += 1
            while cells.count > first and is_empty(cells.spans[cells.count - 1]):
                cells.count -= 1
            cells.offsets[row + 1] = cells.count
    return cells


def integers(Strings cells not None):
    """Their values if all are written as `str` writes an int of up to 31 bits. Otherwise None."""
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


def numbers(Strings cells not None):
    """NaN for what is not one."""
    result = np.empty(cells.count)
    cdef double[::1] values = result
    cdef size_t i
    cdef Span span
    for i in range(cells.count):
        span = cells.spans[i]
        values[i] = short_decimal(cells.data + span.start, span.end - span.start)
        if values[i] != values[i]:
            try:
                values[i] = float(cells.data[span.start:span.end])
            except ValueError:
                pass
    return result


cdef inline bint is_delimiter(char byte, char delimiter) noexcept nogil:
    return byte == delimiter if delimiter else byte in b" \t"


cdef inline bint is_padding(char byte, char delimiter) noexcept nogil:
    return byte in b" \t" and byte != delimiter


cdef inline bint is_empty(Span span) noexcept nogil:
    return span.start == span.end


cdef inline Span next_cell(
    const char *data, uint32_t *at, uint32_t end, char delimiter
) noexcept nogil:
    cdef uint32_t start = at[0], stop = start
    cdef bint is_quoted = data[start] == b'"'
    if is_quoted:
        stop += 1
        while stop < end and (data[stop] != b'"' or (stop + 1 < end and data[stop + 1] == b'"')):
            stop += 1 + (data[stop] == b'"')
        if not (is_quoted := stop < end):
            stop = start
    while stop < end and not is_delimiter(data[stop], delimiter):
        stop += 1
    at[0] = min(stop + 1, end)
    while at[0] < end and is_padding(data[at[0]], delimiter):
        at[0] += 1
    while stop > start and is_padding(data[stop - 1], delimiter):
        stop -= 1
    is_quoted = is_quoted and data[stop - 1] == b'"'
    return Span(start + is_quoted, stop - is_quoted)


cdef inline int64_t read_integer(const char *data, uint32_t *at, size_t size) noexcept nogil:
    """-1 for no digits, a leading zero, or more than 31 bits."""
    cdef uint32_t start = at[0], length
    cdef uint64_t digits, others
    cdef int64_t value = 0
    if start + 8 <= size:
        digits = load64(data + start) ^ <uint64_t> 0x3030303030303030u
        others = (digits + <uint64_t> 0x7676767676767676u) | digits
        others &= <uint64_t> 0x8080808080808080u
        if others and not others & 0x80:  # one to seven digits, which are added up pairwise
            length = lowest_bit(others) >> 3
            at[0] += length
            digits <<= 64 - 8 * length
            digits = (digits * 10 + (digits >> 8)) & <uint64_t> 0x00FF00FF00FF00FFu
            digits = (digits * 100 + (digits >> 16)) & <uint64_t> 0x0000FFFF0000FFFFu
            value = <uint32_t> (digits * 10000 + (digits >> 32))
            return value | -<int64_t> ((data[start] == b"0") & (length > 1))
    while at[0] < size and b"0" <= data[at[0]] <= b"9" and value <= INT32_MAX:
        value = 10 * value + data[at[0]] - <char> b"0"
        at[0] += 1
    if at[0] == start or value > INT32_MAX or (data[start] == b"0" and at[0] > start + 1):
        return -1
    return value


cdef inline double short_decimal(const char *text, size_t length) noexcept nogil:
    """Up to 15 digits and a point. Both parts are then exact, so the quotient is rounded once."""
    cdef uint64_t digits = 0
    cdef size_t point = length, i
    if not 0 < length <= 15 or text[length - 1] == b".":
        return NAN
    for i in range(length):
        if text[i] == b"." and point == length:
            point = i
        elif b"0" <= text[i] <= b"9":
            digits = 10 * digits + text[i] - <char> b"0"
        else:
            return NAN
    return digits / POWERS_OF_TEN[length - point - (point < length)]
