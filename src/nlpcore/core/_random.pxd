# Random numbers within kernels: SplitMix64 (Steele, Lea and Flood 2014). Any seed is good.

from libc.stdint cimport uint64_t


cdef struct Random:
    uint64_t state


cdef inline uint64_t next_bits(Random *random) noexcept nogil:
    random.state += 0x9E3779B97F4A7C15u
    cdef uint64_t bits = (random.state ^ random.state >> 30) * <uint64_t> 0xBF58476D1CE4E5B9u
    bits = (bits ^ bits >> 27) * <uint64_t> 0x94D049BB133111EBu
    return bits ^ bits >> 31
