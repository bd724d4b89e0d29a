# A set of rows is an array of uint32 with a bit for each, as long as `bounds.padded` says.

from libc.stdint cimport uint32_t


cdef inline bint has_bit(const uint32_t *bits, size_t row) noexcept nogil:
    return bits[row >> 5] >> (row & 31) & 1


cdef inline void set_bits(uint32_t *bits, const uint32_t *rows, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(count):
        bits[rows[i] >> 5] |= 1u << (rows[i] & 31)


cdef inline size_t count_in(const uint32_t *bits, const uint32_t *rows, size_t size) noexcept nogil:
    cdef size_t count = 0, i
    for i in range(size):
        count += has_bit(bits, rows[i])
    return count
