"""From counts to LDA's tokens, each a row of document, word and topic."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from nlpcore.core._native cimport mix
from nlpcore.core._random cimport Random, next_bits
from nlpcore.core._simd cimport TOKEN_GROUP, Token
from nlpcore.core._views cimport corner_of

import numpy as np

GROUP = TOKEN_GROUP

cdef enum:
    RUNS = 8  # the runs of a block's documents that take turns
    REACH = 16  # how far ahead a token is sought that can be drawn with those before it


def margins(rows, slice documents):
    """The tokens of each of some documents, and of each word in them."""
    cdef const int64_t[::1] offsets = rows.offsets
    cdef const int32_t[::1] terms = rows.terms
    cdef const float[::1] counts = rows.weights
    cdef Py_ssize_t first = documents.start, row, cell
    result = np.zeros(documents.stop - first), np.zeros(rows.width)
    cdef double[::1] lengths = result[0], frequencies = result[1]
    with nogil:
        for row in range(lengths.shape[0]):
            for cell in range(offsets[first + row], offsets[first + row + 1]):
                lengths[row] += counts[cell]
                frequencies[terms[cell]] += counts[cell]
    return result


def deal(
    rows,
    slice documents,
    const uint8_t[::1] word_parts,
    uint64_t topics,
    uint64_t seed,
    int32_t[:, ::1] out,
    int64_t[::1] sizes,
    float[:, ::1] document_counts,
):
    """Write some documents' tokens, with random topics, in a block for each part of the words.

    Adds each block's tokens to `sizes`, and each token to `document_counts`.
    """
    cdef const int64_t[::1] offsets = rows.offsets
    cdef const int32_t[::1] terms = rows.terms
    cdef const float[::1] counts = rows.weights
    cdef int32_t first = documents.start, end = documents.stop, document, topic
    cdef int64_t[::1] starts = np.zeros_like(sizes), dealt = np.zeros_like(sizes)
    cdef Token *tokens = <Token *> corner_of(out)
    cdef Random random = Random(mix(seed))
    cdef int64_t cell, part, place
    with nogil:
        for cell in range(offsets[first], offsets[end]):
            sizes[word_parts[terms[cell]]] += <int64_t> counts[cell]
        for part in range(1, sizes.shape[0]):
            starts[part] = starts[part - 1] + sizes[part - 1]
        for document in range(first, end):
            for cell in range(offsets[document], offsets[document + 1]):
                part = word_parts[terms[cell]]
                for _ in range(<int64_t> counts[cell]):
                    topic = <int32_t> ((next_bits(&random) >> 32) * topics >> 32)
                    place = starts[part] + interleaved(dealt[part], sizes[part] // RUNS)
                    tokens[place] = Token(document, terms[cell], topic)
                    document_counts[document, topic] += 1
                    dealt[part] += 1
        for part in range(sizes.shape[0]):
            separate(tokens + starts[part], sizes[part])


def tally_words(
    const int32_t[:, ::1] tokens,
    const int64_t[:] starts,
    const int64_t[:] ends,
    float[:, ::1] word_counts,
    int32_t[::1] totals,
):
    """Count the tokens of some blocks, by word and topic and by topic alone."""
    cdef Py_ssize_t block, i
    with nogil:
        for block in range(starts.shape[0]):
            for i in range(starts[block], ends[block]):
                word_counts[tokens[i, 1], tokens[i, 2]] += 1
                totals[tokens[i, 2]] += 1


cdef inline int64_t interleaved(int64_t index, int64_t run) noexcept nogil:
    """The place of an item when RUNS runs of this length take turns. The rest stay in place."""
    return index % run * RUNS + index // run if index < RUNS * run else index


cdef void separate(Token *tokens, int64_t count) noexcept nogil:
    """Swap tokens so that few neighbours share a word or a document, which stops a joint draw."""
    cdef int64_t at, other
    for at in range(TOKEN_GROUP - 1, count):
        for other in range(at, min(at + REACH, count)):
            if not clashes(tokens + other, tokens + at - (TOKEN_GROUP - 1)):
                tokens[at], tokens[other] = tokens[other], tokens[at]
                break


cdef inline bint clashes(const Token *token, const Token *others) noexcept nogil:
    cdef bint shares = False
    cdef int i
    for i in range(TOKEN_GROUP - 1):
        shares |= (token.word == others[i].word) | (token.document == others[i].document)
    return shares
