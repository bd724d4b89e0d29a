"""From chunks of text to rows of word ids."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from nlpcore.core._native cimport regain_gil, release_gil_for, reserve
from nlpcore.core._views cimport start_of
from nlpcore.text._strings cimport Tokens, one_text
from nlpcore.text._unsegmented cimport RunOn, example_of, measure_run_on
from nlpcore.text._word_table cimport WordTable

import numpy as np


@cython.final
cdef class Encoded:
    """Row i is ``ids[offsets[i]:offsets[i + 1]]``. `tokens` has the spellings, if there were any.

    Kernels trust the ids and offsets, so whoever passes arrays answers for them.
    """

    def __init__(self, const int32_t[::1] ids not None, const int64_t[::1] offsets not None):
        self.owner = ids, offsets
        self.ids, self.count = start_of(ids), ids.shape[0]
        self.offsets, self.rows = &offsets[0], offsets.shape[0] - 1

    def __dealloc__(self):
        free(self.own_ids.data)

    def id_array(self):
        return np.frombuffer((<char *> self.ids)[:self.count * sizeof(int32_t)], np.int32)

    def row_lengths(self):
        return lengths_of(self.offsets, self.rows)


@cython.final
cdef class Encoder:
    """Tokenizes and looks up. `on_unsegmented` hears of chunks with run-on Chinese in them."""

    def __cinit__(self, split, WordTable table not None, int32_t unknown, on_unsegmented=None):
        self.split, self.table, self.unknown = split, table, unknown
        self.on_unsegmented = on_unsegmented

    cpdef Encoded encode(self, object chunk):
        """`chunk` is `Strings`, `Tokens`, or `Encoded` already."""
        if isinstance(chunk, Encoded):
            return chunk
        cdef bint is_tokenized = isinstance(chunk, Tokens)
        cdef Tokens tokens = chunk if is_tokenized else self.split(chunk)
        cdef Encoded encoded = Encoded.__new__(Encoded)
        cdef int32_t *ids = <int32_t *> reserve(&encoded.own_ids, tokens.count * sizeof(int32_t))
        cdef bint watches = self.on_unsegmented is not None and not is_tokenized
        cdef RunOn run_on = RunOn(0, 0, 0)
        state = release_gil_for(tokens.count)
        self.table.find_spans(
            tokens.data, tokens.size, tokens.spans, tokens.count, self.unknown, ids
        )
        if watches:
            run_on = measure_run_on(tokens, ids, self.unknown)
        regain_gil(state)
        if run_on.size:
            self.on_unsegmented(example_of(tokens, run_on), run_on.size, run_on.total_size)
        encoded.tokens, encoded.ids, encoded.count = tokens, ids, tokens.count
        encoded.offsets, encoded.rows = tokens.offsets, tokens.rows
        return encoded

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
