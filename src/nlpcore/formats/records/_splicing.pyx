"""Cutting records into parts and joining parts into records, with no Python object for each."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t
from libc.string cimport memcpy

from nlpcore.core._native cimport Span, regain_gil, release_gil_for
from nlpcore.core._views cimport start_of
from nlpcore.core.strings cimport Strings

import numpy as np

from nlpcore.core.errors import InputError


cdef struct Part:
    const char *data
    const Span *spans
    size_t step  # It is 0 for a constant, whose one span serves every row.


def whole(const uint8_t[::1] data not None):
    """Some bytes as one string. They are borrowed, and must not change."""
    cdef Strings string = Strings.__new__(Strings)
    if data.shape[0] > UINT32_MAX:
        raise ValueError("the bytes are too many")
    string.borrow(data, <const char *> start_of(data), data.shape[0])
    string.reserve_spans(1)
    string.spans[0], string.count = Span(0, data.shape[0]), 1
    return string


def from_bytes(list strings not None):
    cdef Strings found = Strings.__new__(Strings)
    cdef bytes string
    for string in strings:
        found.append(string, len(string))
    return found


def spans(Strings strings not None):
    """Where each string starts and ends in the bytes that they all lie in."""
    found = np.empty((2, strings.count), np.int64)
    cdef int64_t[:, ::1] edges = found
    cdef size_t i
    for i in range(strings.count):
        edges[0, i], edges[1, i] = strings.spans[i].start, strings.spans[i].end
    return found[0], found[1]


def between(Strings strings not None, const int64_t[:] starts, const int64_t[:] ends):
    """Other spans of the bytes that some strings lie in, which are shared."""
    cdef Strings found = Strings.__new__(Strings)
    cdef Py_ssize_t i
    if starts.shape[0] != ends.shape[0]:
        raise ValueError("there must be one end for each start")
    found.borrow(strings, strings.data, strings.size)
    found.reserve_spans(starts.shape[0])
    for i in range(starts.shape[0]):
        if not 0 <= starts[i] <= ends[i] <= <int64_t> strings.size:
            raise IndexError((starts[i], ends[i]))
        found.spans[i] = Span(starts[i], ends[i])
    found.count = starts.shape[0]
    return found


def endings(Strings lines not None):
    """The CRLF or LF that follows each line of `split_lines`. A last line without one gets LF."""
    cdef Strings found = whole(b"\r\n")
    cdef size_t i, end
    found.reserve_spans(lines.count)
    for i in range(lines.count):
        end = lines.spans[i].end
        found.spans[i] = Span(end == lines.size or lines.data[end] != b"\r", 2)
    found.count = lines.count
    return found


def spliced(parts, kept):
    """A record for each row that the mask `kept` marks, made of its string from each part in turn.

    A part is a `Strings` with one for every row, or bytes that are the same in each. Returns the
    records end to end, and as `Strings`.
    """
    cdef const uint8_t[::1] marks = np.ascontiguousarray(kept, np.bool_).view(np.uint8)
    cdef size_t rows = marks.shape[0], width = len(parts), size, i
    cdef list columns = [whole(part) if isinstance(part, bytes) else part for part in parts]
    cdef bytearray room = bytearray(width * sizeof(Part))
    cdef Part *table = <Part *> <char *> room
    cdef Strings column, records = Strings.__new__(Strings)
    for i in range(width):
        column = columns[i]
        table[i] = Part(column.data, column.spans, not isinstance(parts[i], bytes))
        if table[i].step and column.count != rows:
            raise ValueError("there must be one value for each record")
    size = splice(table, width, start_of(marks), rows, NULL, NULL)
    if size > UINT32_MAX:
        raise InputError(f"a record would be longer than {UINT32_MAX:,} bytes")
    cdef bytes content = PyBytes_FromStringAndSize(NULL, size)
    cdef char *out = content
    records.borrow(content, out, size)
    records.reserve_spans(rows)
    records.count = np.count_nonzero(kept)
    state = release_gil_for(size)
    splice(table, width, start_of(marks), rows, out, records.spans)
    regain_gil(state)
    return content, records


cdef size_t splice(
    const Part *parts, size_t width, const uint8_t *kept, size_t rows, char *out, Span *records
) noexcept nogil:
    """Returns the size of the records. It writes them unless `out` is null."""
    cdef size_t size = 0, start, row, i
    cdef Span span
    for row in range(rows):
        if not kept[row]:
            continue
        start = size
        for i in range(width):
            span = parts[i].spans[row * parts[i].step]
            if out != NULL and span.start < span.end:
                memcpy(out + size, parts[i].data + span.start, span.end - span.start)
            size += span.end - span.start
        if out != NULL:
            records[0] = Span(start, size)
            records += 1
    return size
