"""Results as lines of output. Python's formatting would take longer than finding them."""

from libc.stdint cimport UINT32_MAX
from libc.stdio cimport snprintf
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport NUMBER_ROOM, Memory, Span, format_fixed, reserve
from nlpcore.core.strings cimport Strings

from nlpcore.core.errors import InputError


def format_lines(const double[::1] values not None):
    """Each value on a line of its own, with six decimals."""
    cdef Memory text = Memory(NULL, 0)
    cdef char *out = reserve(&text, values.shape[0] * NUMBER_ROOM)
    cdef Py_ssize_t i
    try:
        with nogil:
            for i in range(values.shape[0]):
                out = format_fixed(out, values[i])
                out[0] = b"\n"
                out += 1
        return text.data[:out - text.data]
    finally:
        free(text.data)


def six_digits(const double[:] values not None):
    """Each value with six significant digits."""
    cdef Strings spelt = Strings.__new__(Strings)
    cdef char text[NUMBER_ROOM]
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            spelt.append(text, snprintf(text, NUMBER_ROOM, "%.6g", values[i]))
    return spelt


def paired(Strings firsts not None, bytes between not None, Strings seconds not None):
    """Each of `firsts` followed by `between` and one of `seconds`. Its LFs become spaces."""
    cdef Strings pairs = Strings.__new__(Strings)
    cdef const char *middle = between
    cdef size_t gap = len(between), start, at, i
    cdef Span first, second
    if firsts.count != seconds.count:
        raise ValueError("expected as many second strings as first ones")
    pairs.reserve_spans(firsts.count)
    with nogil:
        for i in range(firsts.count):
            first, second, start = firsts.spans[i], seconds.spans[i], pairs.size
            put(pairs, firsts.data + first.start, first.end - first.start)
            for at in range(start, pairs.size):
                pairs.own_data.data[at] = c" " if pairs.data[at] == c"\n" else pairs.data[at]
            put(pairs, middle, gap)
            put(pairs, seconds.data + second.start, second.end - second.start)
            pairs.spans[i] = Span(start, pairs.size)
    pairs.count = firsts.count
    return pairs


cdef inline int put(Strings out, const char *text, size_t size) except -1 nogil:
    if out.size + size > UINT32_MAX:
        with gil:
            raise InputError(f"a line of output would be longer than {UINT32_MAX:,} bytes")
    out.data = reserve(&out.own_data, out.size + size)
    memcpy(out.own_data.data + out.size, text, size)
    out.size += size
    return 0
