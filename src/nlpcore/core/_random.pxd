# Random numbers within kernels.

from libc.stdint cimport uint64_t


cdef extern from "random.h" nogil:
    ctypedef struct Random "nc_random":
        uint64_t state

    uint64_t next_bits "nc_next_bits"(Random *random)
