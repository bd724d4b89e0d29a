"""Cutting a run of letters into the likeliest known words, by Viterbi's algorithm."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from nlpcore.core._native cimport Span
from nlpcore.core.strings cimport utf8
from nlpcore.spelling._distances cimport LONGEST
from nlpcore.text.word_table cimport WordTable

cdef enum:
    MOST_BYTES = 4 * LONGEST


@cython.final
cdef class Splitter:
    """A split scores the sum of its words' `scores`, none of which is over 0."""

    cdef WordTable words
    cdef const float[::1] scores

    def __cinit__(self, WordTable words not None, const float[::1] scores not None):
        if len(words) != len(scores):
            raise ValueError("its frequencies do not fit its words")
        self.words, self.scores = words, scores

    def split(self, str letters, float least):
        """The words of the best split, or None if no score is over `least`."""
        cdef const char *data
        cdef Py_ssize_t size, start, end
        cdef float best[MOST_BYTES + 1]  # for the bytes before each place
        cdef Py_ssize_t last_start[MOST_BYTES + 1]
        cdef Span spans[MOST_BYTES + 1]
        cdef int32_t ids[MOST_BYTES + 1]
        cdef int32_t id
        _owner = utf8(letters, &data, &size)
        if size > MOST_BYTES:
            return None
        for end in range(size + 1):
            best[end] = -INFINITY if end else 0
        for start in range(size):
            if best[start] <= least:
                continue
            for end in range(start + 1, size + 1):
                spans[end] = Span(start, end)
            self.words.find_spans(data, size, &spans[start + 1], size - start, -1, &ids[start + 1])
            for end in range(start + 1, size + 1):
                id = ids[end]
                if id >= 0 and best[start] + self.scores[id] > best[end]:
                    best[end], last_start[end] = best[start] + self.scores[id], start
        if not best[size] > least:
            return None
        words = []
        while size:
            words.append(data[last_start[size] : size].decode())
            size = last_start[size]
        return words[::-1]
