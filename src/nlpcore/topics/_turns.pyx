"""Hands out the steps of parts in a ring, where step s of a part follows step s - 1 of the next.

A step takes tens of microseconds, which is too short to pass through Python or for all threads to
meet after it. So each thread takes any step that is ready. One thread can do them all, and a thread
waits only while another is in a step, so they may come and go.

A part may be at most `lead` steps ahead of the one before it. A long lead keeps a part in one
thread's cache. A short one keeps the parts abreast, so that many are ready at any time.
"""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)

import numpy as np

cdef enum:
    TRIES = 400  # These take about 10 us, which is less than falling asleep and being woken.


@cython.final
cdef class Turns:
    def __cinit__(self, int parts, int64_t steps, int lead):
        self.parts, self.steps, self.left = parts, steps, parts * steps
        self.done, self.is_taken = np.zeros(parts, np.int64), np.ones(parts, np.uint8)
        # In this order, each part can go one step further than the last before it must wait.
        self.queue, self.queued = np.arange(parts - 1, -1, -1, np.intc), parts
        self.lead, self.lock = lead, new_lock()

    def __dealloc__(self):
        if self.lock:
            PyThread_free_lock(self.lock)

    cdef int exchange(self, int part, bint has_stepped, Waiter *waiter) noexcept nogil:
        """Give back a part or NO_PART. With a `waiter`, return a ready one, if any is left.

        A thread keeps its own part for as long as it can, since that one is in its cache.
        """
        cdef int taken = NO_PART
        cdef Waiter *woken = NULL
        cdef Waiter *other
        acquire(self.lock)
        if part != NO_PART:
            self.done[part] += has_stepped
            self.left -= has_stepped
            self.is_taken[part] = False
            if waiter != NULL and self.claim(part):
                taken = part
            self.offer(part)
            self.offer(self.before(part))
            self.offer(self.after(part))
        if waiter != NULL and taken == NO_PART:
            taken = self.pop()
        while self.waiters != NULL and (self.queued or not self.left):
            other, self.waiters = self.waiters, self.waiters.next
            other.part, other.next, woken = self.pop(), woken, other
        cdef bint waits = waiter != NULL and taken == NO_PART and self.left > 0
        if waits:
            waiter.next, self.waiters = self.waiters, waiter
        PyThread_release_lock(self.lock)
        while woken:
            other, woken = woken, woken.next
            PyThread_release_lock(other.gate)
        if waits:
            acquire(waiter.gate)
            return waiter.part
        return taken

    cdef bint claim(self, int part) noexcept nogil:
        """Mark a part as taken if its next step is ready, and return whether it was."""
        cdef int64_t step = self.done[part]
        if self.is_taken[part] or step == self.steps or step > self.done[self.after(part)]:
            return False
        if step >= self.done[self.before(part)] + self.lead:
            return False
        self.is_taken[part] = True
        return True

    cdef void offer(self, int part) noexcept nogil:
        if self.claim(part):
            self.queue[(self.first + self.queued) % self.parts] = part
            self.queued += 1

    cdef int pop(self) noexcept nogil:
        if not self.queued:
            return NO_PART
        cdef int part = self.queue[self.first]
        self.first, self.queued = (self.first + 1) % self.parts, self.queued - 1
        return part


@cython.final
cdef class Gate:
    """Owns the `Waiter` of one thread."""

    def __cinit__(self):
        self.waiter.gate = new_lock()
        acquire(self.waiter.gate)

    def __dealloc__(self):
        if self.waiter.gate:
            PyThread_release_lock(self.waiter.gate)
            PyThread_free_lock(self.waiter.gate)


cdef PyThread_type_lock new_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if not lock:
        raise MemoryError()
    return lock


cdef void acquire(PyThread_type_lock lock) noexcept nogil:
    for _ in range(<int> TRIES):
        if PyThread_acquire_lock(lock, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(lock, WAIT_LOCK)
