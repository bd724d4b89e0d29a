"""Kernels that filter, respell and combine tokens."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from nlpcore.core._native cimport Span, reserve
from nlpcore.core.strings cimport Strings, Tokens
from nlpcore.text.scripts cimport KANA_LEAD, starts_han

import numpy as np


def without(Tokens tokens not None, const int32_t[::1] found):
    """Keep only the tokens for which `found` is negative."""
    cdef Tokens kept = Tokens.__new__(Tokens)
    cdef size_t row
    cdef int64_t at
    kept.borrow(tokens, tokens.data, tokens.size)
    kept.reserve_rows(tokens.rows)
    kept.reserve_spans(tokens.count)
    for row in range(tokens.rows):
        for at in range(tokens.offsets[row], tokens.offsets[row + 1]):
            kept.spans[kept.count] = tokens.spans[at]
            kept.count += found[at] < 0
        kept.offsets[row + 1] = kept.count
    kept.rows = tokens.rows
    return kept


def respelled(Tokens tokens not None, const int32_t[::1] ids, Strings spellings not None):
    """Token i becomes ``spellings[ids[i]]``. The caller vouches for the ids."""
    cdef Tokens new = Tokens.__new__(Tokens)
    cdef size_t i
    new.borrow(spellings, spellings.data, spellings.size)
    new.reserve_rows(tokens.rows)
    new.reserve_spans(tokens.count)
    new.rows, new.count = tokens.rows, tokens.count
    memcpy(new.offsets, tokens.offsets, (tokens.rows + 1) * sizeof(int64_t))
    for i in range(tokens.count):
        new.spans[i] = spellings.spans[ids[i]]
    return new


def in_rows_of(Tokens tokens not None, Strings spellings not None):
    """Token i becomes ``spellings[i]``."""
    cdef Tokens new = Tokens.__new__(Tokens)
    new.borrow(spellings, spellings.data, spellings.size)
    new.reserve_rows(tokens.rows)
    new.rows, new.spans, new.count = tokens.rows, spellings.spans, spellings.count
    memcpy(new.offsets, tokens.offsets, (tokens.rows + 1) * sizeof(int64_t))
    return new


def ngrams_of(Tokens tokens not None, int64_t shortest, int64_t longest):
    """Each row's n-grams, with spaces between their tokens, as spans of one copy of the rows."""
    cdef Tokens ngrams = Tokens.__new__(Tokens)
    cdef size_t size = tokens.count, row, i
    cdef int64_t at, first, length
    for i in range(tokens.count):
        size += tokens.spans[i].end - tokens.spans[i].start
    cdef int64_t[::1] starts = np.zeros(tokens.count + 1, np.int64)
    cdef char *data = reserve(&ngrams.own_data, size)
    ngrams.data, ngrams.size, ngrams.rows = data, size, tokens.rows
    ngrams.reserve_rows(tokens.rows)
    ngrams.reserve_spans(tokens.count * (longest - shortest + 1))
    with nogil:
        for i in range(tokens.count):
            size = tokens.spans[i].end - tokens.spans[i].start
            memcpy(data + starts[i], tokens.data + tokens.spans[i].start, size)
            data[starts[i] + size], starts[i + 1] = b" ", starts[i] + size + 1
        for row in range(tokens.rows):
            first = tokens.offsets[row]
            for length in range(shortest, longest + 1):
                for at in range(first, tokens.offsets[row + 1] - length + 1):
                    ngrams.spans[ngrams.count] = Span(starts[at], starts[at + length] - 1)
                    ngrams.count += 1
            ngrams.offsets[row + 1] = ngrams.count
    return ngrams


def ngram_starts(Tokens tokens not None, int64_t shortest, int64_t longest):
    """The index of the first token of each n-gram that `ngrams_of` gives."""
    result = np.empty(tokens.count * (longest - shortest + 1), np.int64)
    cdef int64_t[::1] starts = result
    cdef size_t count = 0, row
    cdef int64_t at, length
    with nogil:
        for row in range(tokens.rows):
            for length in range(shortest, longest + 1):
                for at in range(tokens.offsets[row], tokens.offsets[row + 1] - length + 1):
                    starts[count] = at
                    count += 1
    return result[:count]


def segmented(Tokens runs not None, split):
    """Replace each token that starts with Han or kana by the words that `split` cuts it into."""
    cdef Strings han = Strings.__new__(Strings)
    cdef Tokens words = Tokens.__new__(Tokens)
    cdef size_t done = 0, row, i, j
    han.borrow(runs, runs.data, runs.size)
    han.reserve_spans(runs.count)
    for i in range(runs.count):
        han.spans[han.count] = runs.spans[i]
        han.count += is_cjk(runs, i)
    if not han.count:
        return runs
    cdef Tokens parts = split(han)
    words.borrow(runs, runs.data, runs.size)
    words.reserve_rows(runs.rows)
    words.reserve_spans(runs.count + parts.count)
    for row in range(runs.rows):
        for i in range(<size_t> runs.offsets[row], <size_t> runs.offsets[row + 1]):
            if not is_cjk(runs, i):
                words.spans[words.count] = runs.spans[i]
                words.count += 1
                continue
            for j in range(<size_t> parts.offsets[done], <size_t> parts.offsets[done + 1]):
                words.spans[words.count] = parts.spans[j]
                words.count += 1
            done += 1
        words.offsets[row + 1] = words.count
    words.rows = runs.rows
    return words


cdef inline bint is_cjk(Tokens tokens, size_t index) noexcept:
    cdef uint8_t lead = tokens.data[tokens.spans[index].start]
    return starts_han(lead) or lead == KANA_LEAD


def sort_keys(Strings strings not None, const int64_t[::1] indices, size_t skipped):
    """Integers that sort as the seven bytes after the first `skipped` of each string do."""
    result = np.empty(indices.shape[0], np.uint64)
    cdef uint64_t[::1] keys = result
    cdef Py_ssize_t i
    cdef size_t start, size, at
    cdef uint64_t key
    with nogil:
        for i in range(indices.shape[0]):
            start = strings.spans[indices[i]].start + skipped
            size = min(max(<size_t> strings.spans[indices[i]].end, start) - start, 8u)
            key = size
            for at in range(min(size, 7u)):
                key |= <uint64_t> <uint8_t> strings.data[start + at] << (56 - 8 * at)
            keys[i] = key
    return result
