from libc.stdint cimport int64_t

from nlpcore.core._native cimport mix


cdef inline size_t bin_of(int64_t word, size_t count, int64_t window) noexcept nogil:
    """A row's bin is its first word divided by `window`, or if that is 0, a hash of that word."""
    return word // window if window else (mix(word) >> 32) * count >> 32
