"""From chunks of text to rows of word ids."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from nlpcore.core._native cimport regain_gil, release_gil_for, reserve
from nlpcore.core._views cimport start_of
from nlpcore.text._line_breaks cimport split_by_line
from nlpcore.core.strings cimport Tokens, one_text
from nlpcore.text.pieces._numbered cimport Pieces
from nlpcore.text.word_table cimport WordTable

import numpy as np

from nlpcore.core.arrays import offsets_of
from nlpcore.text._line_breaks import line_offsets


@cython.final
cdef class Encoded:
    """Row i is ``ids[offsets[i]:offsets[i + 1]]``. `tokens` has the spellings, if there were any.

    `breaks` is as in `Tokens`. Kernels trust the arrays, so whoever passes them answers for them.
    """

    def __init__(
        self, const int32_t[::1] ids not None, const int64_t[::1] offsets not None, breaks=None
    ):
        self.owner, self.breaks = (ids, offsets), breaks
        self.ids, self.count = start_of(ids), ids.shape[0]
        self.offsets, self.rows = &offsets[0], offsets.shape[0] - 1

    def __dealloc__(self):
        free(self.own_ids.data)

    def id_array(self):
        return np.frombuffer((<char *> self.ids)[:self.count * sizeof(int32_t)], np.int32)

    def row_lengths(self):
        return lengths_of(self.offsets, self.rows)

    def line_counts(self):
        """How many lines each row has. An empty row is one line."""
        return np.ones(self.rows, np.int64) if self.breaks is None else np.diff(self.lines()[1])

    cpdef tuple lines(self):
        """The same ids with a row for each line, and the offsets of the old rows among the new."""
        if self.breaks is None:
            return self, np.arange(self.rows + 1)
        offsets, first_lines = line_offsets(offsets_of(self.row_lengths()), self.breaks)
        cdef const int64_t[::1] view = offsets
        cdef Encoded lines = Encoded.__new__(Encoded)
        lines.owner, lines.ids, lines.count = (self, offsets), self.ids, self.count
        lines.offsets, lines.rows = &view[0], view.shape[0] - 1
        return lines, first_lines

    def predicted_counts(self, int32_t least, int32_t ignored):
        """Each row's tokens plus its lines, or 0 if it has no id from `least` up but `ignored`."""
        result = np.empty(self.rows, np.int64)
        cdef int64_t[::1] counts = result
        cdef const int64_t[::1] lines = None if self.breaks is None else self.line_counts()
        cdef size_t row
        cdef int64_t at, end
        for row in range(self.rows):
            at, end = self.offsets[row], self.offsets[row + 1]
            while at < end and (self.ids[at] < least or self.ids[at] == ignored):
                at += 1
            counts[row] = end - self.offsets[row] + (1 if lines is None else lines[row])
            counts[row] *= at < end
        return result


@cython.final
cdef class Encoder:
    """Tokenizes and looks up. With `by_line`, the result has the breaks between a text's lines."""

    def __cinit__(self, split, WordTable table not None, int32_t unknown, bint by_line=False):
        self.split, self.table, self.unknown, self.by_line = split, table, unknown, by_line
        self.piece_ids = {}

    cpdef Encoded encode(self, object chunk):
        """The ids of a chunk, which is `Strings` to be tokenized or else `Tokens`."""
        cdef Tokens tokens
        if isinstance(chunk, Tokens):
            tokens = chunk
        else:
            tokens = split_by_line(self.split, chunk, True) if self.by_line else self.split(chunk)
        cdef Encoded encoded = Encoded.__new__(Encoded)
        cdef int32_t *ids = <int32_t *> reserve(&encoded.own_ids, tokens.count * sizeof(int32_t))
        if type(tokens.owner) is Pieces:
            self.find_pieces(tokens, ids)
        else:
            state = release_gil_for(tokens.count)
            self.table.find_spans(
                tokens.data, tokens.size, tokens.spans, tokens.count, self.unknown, ids
            )
            regain_gil(state)
        encoded.tokens, encoded.ids, encoded.count = tokens, ids, tokens.count
        encoded.offsets, encoded.rows, encoded.breaks = tokens.offsets, tokens.rows, tokens.breaks
        return encoded

    cdef int find_pieces(self, Tokens tokens, int32_t *ids) except -1:
        """Each of a tokenizer's pieces is looked up once, and from then on found by its own id."""
        cdef Pieces pieces = tokens.owner
        if (known := self.piece_ids.get(pieces.spellings)) is None:
            known = self.table.find(pieces.spellings, self.unknown).tobytes()
            self.piece_ids[pieces.spellings] = known
        cdef const int32_t *id_of = <const int32_t *> <const char *> <bytes> known
        cdef const int32_t *given = <const int32_t *> pieces.ids.data
        cdef size_t i
        state = release_gil_for(tokens.count)
        for i in range(tokens.count):
            ids[i] = id_of[given[i]] if given[i] >= 0 else self.table.find_span(
                tokens.data, tokens.size, tokens.spans[i], self.unknown
            )
        regain_gil(state)
        return 0

    cpdef Encoded encode_one(self, object text):
        cdef Tokens tokens
        if isinstance(text, str):
            return self.encode(one_text(<str> text))
        tokens = Tokens.__new__(Tokens)
        tokens.append_row(text)
        return self.encode(tokens)


def row_lengths(Tokens tokens not None):
    return lengths_of(tokens.offsets, tokens.rows)


cdef lengths_of(const int64_t *offsets, size_t rows):
    result = np.empty(rows, np.int64)
    cdef int64_t[::1] lengths = result
    cdef size_t row
    for row in range(rows):
        lengths[row] = offsets[row + 1] - offsets[row]
    return result
