cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from nlpcore.core._double_array cimport Cell
from nlpcore.core._native cimport Memory, Span
from nlpcore.core.scratch cimport ScratchPool
from nlpcore.decode._lattice cimport Lattice
from nlpcore.decode.beam_search cimport Grammar, Search
from nlpcore.core.strings cimport Strings


cdef enum:
    MARK_BITS = 3  # an edge of `symbols` has the label ``symbol << MARK_BITS | mark``
    MAX_PHRASE = 32  # the most symbols in a key


# How a key was read: the marks of its symbols, and the score of reading them so.
cdef struct Reading:
    uint32_t marks
    float score


# What copying some of the input costs.
cdef struct Copy:
    int32_t word  # what it is to the language model
    float score
    float prior  # what the model is expected to add, for ruling out other choices


@cython.final
cdef class Job:
    cdef Lattice symbols  # the ways to read the input
    cdef Lattice keys  # the phrases that it may hold, each with the prior of its best entry
    cdef Lattice choices  # the entries that are worth searching
    cdef Search search
    cdef Span *copies  # for a position, where a copy from there starts and one to there ends
    cdef Memory own_copies
    cdef Memory readings  # for each edge of `keys`
    cdef Memory forward
    cdef Memory scratch  # for the reader's own use
    cdef Memory output
    cdef size_t output_size

    cdef int start(self, size_t positions) except -1 nogil
    cdef int allow_copy(self, size_t start, size_t end, Span span, Copy copy) except -1 nogil


cdef class Reader:
    cdef bint keeps_gaps  # whether the input between two copies in a row is copied too

    cdef int read(
        self, Strings input, const Span *spans, size_t count, Job job
    ) except -1 nogil


@cython.final
cdef class Transducer:
    cdef Reader reader
    cdef Grammar grammar
    cdef const Cell *cells
    cdef const int64_t[::1] firsts
    cdef const float[::1] scores
    cdef const float[::1] priors
    cdef const uint32_t[::1] marks
    cdef Strings texts
    cdef Strings separator
    cdef double spread
    cdef object owner
    cdef ScratchPool jobs

    cdef int search(self, Job job) except -1 nogil
    cdef int find_keys(
        self, Job job, size_t start, size_t at, uint32_t node, size_t depth, Reading reading
    ) except -1 nogil
    cdef int list_choices(self, Job job) except -1 nogil
    cdef int write(
        self, Job job, const char *input, const uint32_t *path, size_t length
    ) except -1 nogil
