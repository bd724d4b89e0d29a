cimport cython
from libc.stdint cimport int32_t, uint8_t


@cython.final
cdef class Replica:
    cdef float[:, ::1] shared, own, origin  # `origin` is `own` as its last merge left it
    cdef uint8_t[::1] uses  # since that merge
    cdef float *homes[2]  # `own` and `shared`
    cdef size_t width
    cdef int32_t copied, due
    cdef uint8_t lag

    cdef void expect(self, int32_t word) noexcept nogil
    cdef void merge(self, int32_t word) noexcept nogil

    cdef inline float *row(self, int32_t word) noexcept nogil:
        return self.homes[word >= self.copied] + word * self.width
