cimport cython
from libc.stdint cimport int64_t, uint64_t


cdef struct Member:
    int64_t group
    int64_t index  # of the record
    int64_t size  # the number of hashes that follow, or SAME


cdef enum:
    MEMBER_WORDS = 3
    SAME = -1  # The member has the hashes of the one before it in its bin.


cdef inline const uint64_t *hashes_of(const Member *member) noexcept nogil:
    return <const uint64_t *> (member + 1)


cdef inline size_t words_of(const Member *member) noexcept nogil:
    return MEMBER_WORDS + max(member.size, 0)


@cython.final
cdef class Shelf:
    cdef list pieces
    cdef const int64_t[::1] starts
    cdef const uint64_t[::1] addresses  # 0 for a piece on disk
    cdef bytes copy
    cdef const char *copied
    cdef int64_t copied_place

    cdef const uint64_t *hashes_at(self, int64_t place, size_t size) except NULL nogil
