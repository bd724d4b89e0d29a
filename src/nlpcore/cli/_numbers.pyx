"""Numbers as lines of output. Python's formatting would take longer than scoring."""

from nlpcore.core._native cimport NUMBER_ROOM, format_fixed


def format_lines(const double[::1] values not None):
    """Each value on a line of its own, with six decimals."""
    cdef bytearray text = bytearray(values.shape[0] * NUMBER_ROOM)
    cdef char *start = text
    cdef char *out = start
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        out = format_fixed(out, values[i])
        out[0] = b"\n"
        out += 1
    return start[:out - start]
