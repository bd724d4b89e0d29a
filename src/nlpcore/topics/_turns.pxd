cimport cython
from cpython.pythread cimport PyThread_type_lock
from libc.stdint cimport int64_t, uint8_t

cdef enum:
    NO_PART = -1


cdef struct Waiter:
    PyThread_type_lock gate  # held until the waiter has its `part`
    int part
    Waiter *next


@cython.final
cdef class Turns:
    cdef int parts, lead
    cdef int64_t steps
    cdef readonly int64_t left  # the steps of all parts that are not yet done
    cdef int64_t[::1] done  # the number of steps that each part has done
    cdef uint8_t[::1] is_taken  # whether each part is with a thread or in the queue
    cdef int[::1] queue  # a ring of parts that are ready
    cdef int first, queued
    cdef Waiter *waiters
    cdef PyThread_type_lock lock

    cdef int exchange(self, int part, bint has_stepped, Waiter *waiter) noexcept nogil
    cdef bint claim(self, int part) noexcept nogil
    cdef void offer(self, int part) noexcept nogil
    cdef int pop(self) noexcept nogil

    cdef inline int before(self, int part) noexcept nogil:
        return (part + self.parts - 1) % self.parts

    cdef inline int after(self, int part) noexcept nogil:
        return (part + 1) % self.parts


@cython.final
cdef class Gate:
    cdef Waiter waiter
