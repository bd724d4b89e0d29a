"""The lines of an ARPA section: a log probability, the words, and perhaps a back-off weight."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from nlpcore.core._native cimport Memory, Span, parse_float, reserve
from nlpcore.core._simd cimport SCAN_SLACK, simd
from nlpcore.core.strings cimport Strings
from nlpcore.text.word_table cimport WordTable

import numpy as np

# IRSTLM rounds some certain events to just above log 1.
cdef float ROUNDING_ERROR = 1e-4

cdef enum:
    GROUP = 256  # lines, whose fields stay in the fastest cache


class BadLine(Exception):
    """The arguments are the index of the line and what is wrong with it."""


def next_heading(Strings lines not None, size_t start):
    """The first line from `start` on that begins with a backslash, or the number of lines."""
    cdef size_t line, at
    for line in range(start, lines.count):
        at = lines.spans[line].start
        while at < lines.spans[line].end and lines.data[at] in b" \t":
            at += 1
        if at < lines.spans[line].end and lines.data[at] == b"\\":
            return line
    return lines.count


def parse_unigrams(Strings lines not None):
    """The words, and the log probability and back-off weight of each."""
    cdef Parser parser = Parser(lines, 1)
    cdef Strings words = Strings.__new__(Strings)
    words.borrow(lines, lines.data, lines.size)
    words.reserve_spans(lines.count)
    with nogil:
        while parser.line < lines.count:
            words.count += parser.parse_group(words.spans + words.count)
    return words, *parser.values[:, :parser.entries]


def parse_ngrams(Strings lines not None, size_t order, WordTable table not None):
    """`parse_unigrams` for longer n-grams, with a row of ids for each. An unknown word gets -1."""
    cdef Parser parser = Parser(lines, order)
    result = np.empty((lines.count, order), np.int32)
    cdef int32_t[:, ::1] rows = result
    cdef int32_t *ids = &rows[0, 0]
    cdef Span *words = <Span *> reserve(&parser.words, GROUP * order * sizeof(Span))
    cdef size_t count
    with nogil:
        while parser.line < lines.count:
            count = parser.parse_group(words)
            table.find_spans(lines.data, lines.size, words, count, -1, ids)
            ids += count
    return result[:parser.entries], *parser.values[:, :parser.entries]


@cython.final
cdef class Parser:
    """Reads some lines of one order, and keeps their values."""

    cdef Strings lines
    cdef size_t order, line, entries
    cdef object values
    cdef float *logprobs
    cdef float *backoffs
    cdef Memory fields, words

    def __cinit__(self, Strings lines, size_t order):
        self.lines, self.order, self.values = lines, order, np.empty((2, lines.count), np.float32)
        cdef float[:, ::1] view = self.values
        self.logprobs, self.backoffs = &view[0, 0], &view[1, 0]

    def __dealloc__(self):
        free(self.fields.data)
        free(self.words.data)

    cdef Py_ssize_t parse_group(self, Span *words) except -1 nogil:
        """Read the next lines, write their words, and return how many those are."""
        cdef const char *data = self.lines.data
        cdef const Span *lines = self.lines.spans + self.line
        cdef size_t size = self.lines.size, order = self.order, entries = 0, row, i, width
        cdef size_t count = min(<size_t> GROUP, self.lines.count - self.line)
        cdef size_t room = (lines[count - 1].end - lines[0].start + 1) // 2 + SCAN_SLACK
        cdef Span *fields = <Span *> reserve(&self.fields, room * sizeof(Span))
        cdef float *logprobs = self.logprobs + self.entries
        cdef float *backoffs = self.backoffs + self.entries
        cdef int64_t offsets[GROUP + 1]
        cdef const Span *field
        cdef float logprob, backoff
        # lmplz lets VT and FF into words, so they cannot separate fields.
        simd().split_words(data, size, lines, count, False, fields, offsets)
        for row in range(count):
            field, width = fields + offsets[row], offsets[row + 1] - offsets[row]
            if width - order - 1 > 1:
                if width == 0 or data[field.start] == b"#":
                    continue
                self.refuse(row, "expected a log probability, {} word(s) and perhaps a back-off")
            logprob = number(data, size, field[0])
            backoff = number(data, size, field[order + 1]) if width == order + 2 else 0
            if not logprob <= ROUNDING_ERROR:
                if data[field.start] == b"#":
                    continue
                self.refuse(row, "the first field is not a log10 probability (a number up to 0)")
            if not backoff < INFINITY:
                self.refuse(row, "the field after the {} word(s) is not a back-off weight")
            logprobs[entries], backoffs[entries] = min(logprob, 0), backoff
            for i in range(order):
                words[entries * order + i] = field[1 + i]
            entries += 1
        self.line += count
        self.entries += entries
        return entries * order

    cdef int refuse(self, size_t row, const char *problem) except -1 with gil:
        raise BadLine(self.line + row, problem.decode().format(self.order))


cdef inline float number(const char *data, size_t size, Span span) noexcept nogil:
    return parse_float(data + span.start, span.end - span.start, size - span.start)
