# The address of an array that may be empty. ``&view[0]`` is the same, but the checked build
# takes that for a read.

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef fused Item:
    int8_t
    uint8_t
    uint16_t
    int32_t
    uint32_t
    int64_t
    uint64_t
    float
    double


cdef inline Item *start_of(const Item[::1] view) noexcept nogil:
    with cython.boundscheck(False):
        return <Item *> &view[0]


cdef inline Item *corner_of(const Item[:, ::1] view) noexcept nogil:
    with cython.boundscheck(False):
        return <Item *> &view[0, 0]
