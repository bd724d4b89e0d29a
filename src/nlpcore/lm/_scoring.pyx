"""Scoring rows of ids over any `Lookup`, by the back-off rule of ``csrc/simd/backoff.h``.

Rows go into blocks with their markers. The lookups of one order in a block are independent, so
their cache misses overlap.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memchr, memcpy, memset

from nlpcore.core._native cimport Span, prefetch, regain_gil, release_gil_for
from nlpcore.core._simd cimport (
    ENCODING_SLACK, NGRAM_BATCH, SCAN_SLACK, Kernels, Queries, ScoredBlock, Shortcuts, simd,
)
from nlpcore.core._views cimport start_of
from nlpcore.lm._states cimport Context, step
from nlpcore.lm.storage._lookup cimport Lookup
from nlpcore.lm._symbols cimport END, MAX_ORDER, START, UNKNOWN
from nlpcore.text.encoder cimport Encoded, Encoder

import numpy as np

from nlpcore.text.splitters import split_words

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    size_t PyUnicode_KIND(object text)
    const void *PyUnicode_DATA(object text)

cdef enum:
    BLOCK = NGRAM_BATCH - 1  # A marker may be written past the last token.
    BLOCK_PIECES = 256
    SHORT_LINE = 1024  # Up to this many characters, a text is split on the stack.
    SHORT_LINE_WORDS = SHORT_LINE >> 1
    PHRASE = 4  # Up to this many words, going word by word beats setting up a block.


# Some or all of a row. Tokens before `first` are only context: <s>, or the end of the piece before.
cdef struct Piece:
    size_t row
    uint16_t first
    uint16_t stop


cdef struct Block:
    ScoredBlock tokens
    size_t piece_count
    Piece pieces[BLOCK_PIECES]


cdef struct Rows:
    const int32_t *ids
    const int64_t *offsets
    size_t count
    bint bos
    bint eos
    size_t row  # the next row to go into a block
    size_t scored  # the number of that row's tokens that are already scored


# Where results go. `totals` starts at zero. The others have an item for each token, or are NULL.
cdef struct Output:
    double *totals
    float *logprobs
    uint8_t *lengths
    int32_t *ids


@cython.final
cdef class Scorer:
    def __cinit__(self, Lookup lookup not None, Encoder encoder not None):
        if encoder.table.words.count != lookup.vocabulary_size:
            raise ValueError("the vocabulary does not fit the n-grams")
        self.lookup, self.encoder = lookup, encoder
        self.splits_at_spaces = encoder.split is split_words
        step(lookup, NULL, 0, START, &self.start)

    def score(self, text, bint bos, bint eos):
        if isinstance(text, str):
            return self.score_str(<str> text, bos, eos)
        cdef Encoded encoded = self.encoder.encode_one(text)
        if looks_like_sentences(encoded):
            raise TypeError("this is a list of sentences, not of words: use score_batch")
        return self.total(encoded, bos, eos)

    cdef double score_str(self, str text, bint bos, bint eos) except? 1:
        """Score a short line on the stack, as the encoder's objects would double its time."""
        cdef char encoded[4 * SHORT_LINE + ENCODING_SLACK]
        cdef Span words[SHORT_LINE_WORDS + SCAN_SLACK]
        cdef int32_t ids[SHORT_LINE_WORDS]
        cdef int64_t bounds[2]
        cdef size_t size = len(text)
        cdef const char *data = <const char *> PyUnicode_DATA(text)
        cdef const char *end = data + size
        if not self.splits_at_spaces or size > SHORT_LINE:
            end = NULL
        elif not PyUnicode_IS_ASCII(text):
            data, end = encoded, simd().encode_utf8(data, PyUnicode_KIND(text), size, encoded)
        if end == NULL or (self.encoder.by_line and memchr(data, b"\n", end - data)):
            return self.total(self.encoder.encode_one(text), bos, eos)
        cdef Span line = Span(0, end - data)
        simd().split_words(data, line.end, &line, 1, True, words, bounds)
        self.encoder.table.find_spans(data, line.end, words, bounds[1], self.encoder.unknown, ids)
        return self.score_sentence(ids, bounds[1], bos, eos)

    cdef double total(self, Encoded text, bint bos, bint eos) except? 1:
        if text.breaks is not None:
            return self.score_rows(text, bos, eos)[0]
        return self.score_sentence(text.ids, text.count, bos, eos)

    cdef double score_sentence(self, const int32_t *ids, size_t count, bint bos, bint eos) noexcept:
        cdef int64_t offsets[2]
        cdef Context context
        cdef double total = 0
        cdef int32_t word
        cdef size_t i
        if count > PHRASE:
            offsets[0], offsets[1] = 0, count
            score_all(
                self.lookup, Rows(ids, &offsets[0], 1, bos, eos, 0, 0),
                Output(&total, NULL, NULL, NULL),
            )
            return total
        for i in range(count):
            prefetch(self.lookup.unigrams + ids[i])
        context.entries[0], context.length = self.start.entries[0], self.start.length if bos else 0
        for i in range(count + eos):
            word = ids[i] if i < count else END
            total += step(self.lookup, context.entries, context.length, word, &context).logprob
        return total

    def logprob(self, list words):
        """The log10 probability of the last word, given the others."""
        cdef Encoded encoded = self.encoder.encode_one(words[-self.lookup.order:])
        cdef Rows rows = rows_of(encoded, False, False)
        cdef Block block
        fill_block(&block, &rows, self.lookup.order)
        score_block(&block.tokens, self.lookup)
        return block.tokens.logprobs[block.tokens.size - 1]

    def score_rows(self, Encoded encoded not None, bint bos, bint eos):
        if encoded.breaks is not None:
            lines, first_lines = encoded.lines()
            return np.add.reduceat(self.score_rows(lines, bos, eos), first_lines[:encoded.rows])
        result = np.zeros(encoded.rows)
        cdef double[::1] totals = result
        cdef Output out = Output(start_of(totals), NULL, NULL, NULL)
        score_all(self.lookup, rows_of(encoded, bos, eos), out)
        return result

    def score_tokens(self, Encoded encoded not None, bint bos, bint eos):
        """The log probability, matched length and id of every scored token."""
        if encoded.breaks is not None:
            encoded = encoded.lines()[0]
        return score_tokens(self.lookup, encoded, bos, eos)


cdef bint looks_like_sentences(Encoded words) noexcept:
    """Whether most of the "words", and at least two, are unknown and have a space inside."""
    cdef size_t count = 0, i
    cdef Span word
    for i in range(words.count):
        if words.ids[i] == UNKNOWN:
            word = words.tokens.spans[i]
            count += memchr(words.tokens.data + word.start, 32, word.end - word.start) != NULL
    return count > 1 and 2 * count > words.count


def score_last_words(Lookup lookup not None, rows):
    """The log probability of the last word in each row of a matrix of ids, given the others."""
    width = rows.shape[1]
    encoded = Encoded(rows.ravel(), np.arange(0, rows.size + 1, width, dtype=np.int64))
    return score_tokens(lookup, encoded, False, False)[0][width - 1::width]


cdef tuple score_tokens(Lookup lookup, Encoded encoded, bint bos, bint eos):
    cdef size_t size = encoded.count + eos * encoded.rows
    result = np.empty(size, np.float32), np.empty(size, np.uint8), np.empty(size, np.int32)
    cdef double[::1] totals = np.zeros(encoded.rows)
    cdef float[::1] logprobs = result[0]
    cdef uint8_t[::1] lengths = result[1]
    cdef int32_t[::1] ids = result[2]
    cdef Output out = Output(start_of(totals), start_of(logprobs), start_of(lengths), start_of(ids))
    score_all(lookup, rows_of(encoded, bos, eos), out)
    return result


cdef inline Rows rows_of(Encoded encoded, bint bos, bint eos) noexcept:
    return Rows(encoded.ids, encoded.offsets, encoded.rows, bos, eos, 0, 0)


cdef void score_all(Lookup lookup, Rows rows, Output out) noexcept:
    cdef size_t words = rows.offsets[rows.count] - rows.offsets[0]
    cdef Block block
    state = release_gil_for(words + rows.count)
    if words > BLOCK:
        lookup.check_unknown(words)
    while rows.row < rows.count:
        fill_block(&block, &rows, lookup.order)
        score_block(&block.tokens, lookup)
        emit_block(&block, &out)
    regain_gil(state)


cdef void fill_block(Block *block, Rows *rows, size_t order) noexcept nogil:
    """Take rows with their markers until the block is full. A row cut short repeats its context."""
    cdef size_t size = 0, pieces = 0, words, total, first, start, stop, copy_start, copy_stop
    cdef int32_t *ids = block.tokens.ids
    memset(block.tokens.has_context, 1, BLOCK)
    while rows.row < rows.count and pieces < BLOCK_PIECES and size + 2 * MAX_ORDER < BLOCK:
        # Indices here count the row's markers too.
        words = rows.offsets[rows.row + 1] - rows.offsets[rows.row]
        total, first = rows.bos + words + rows.eos, rows.bos + rows.scored
        start = first - min(first, order - 1)
        stop = min(total, start + BLOCK - size)
        copy_start, copy_stop = max(start, <size_t> rows.bos), min(stop, rows.bos + words)
        ids[size] = START
        memcpy(
            ids + size + (copy_start - start),
            rows.ids + rows.offsets[rows.row] + (copy_start - rows.bos),
            (copy_stop - copy_start) * sizeof(int32_t),
        )
        ids[size + copy_stop - start] = END  # overwritten or past the end, if unwanted
        block.tokens.has_context[size] = 0
        block.pieces[pieces] = Piece(rows.row, size + first - start, size + stop - start)
        size, pieces = size + stop - start, pieces + 1
        rows.row += stop == total
        rows.scored = 0 if stop == total else stop - rows.bos
    block.tokens.size, block.piece_count = size, pieces


cdef void score_block(ScoredBlock *block, Lookup lookup) noexcept nogil:
    cdef const Kernels *kernels = simd()
    cdef Shortcuts shortcuts = lookup.shortcuts()
    cdef Queries queries
    cdef size_t i
    cdef int order
    kernels.take_unigrams(block, <const float *> lookup.unigrams)
    for order in range(2, lookup.order + 1):
        queries = kernels.back_off(block, &shortcuts, order)
        if queries.count == 0:
            break
        lookup.find(&queries)
        kernels.take_found(block, order)

    if lookup.penalty:
        order = 0  # the longest n-gram that could have matched
        for i in range(block.size):
            order = min(order + 1, lookup.order) if block.has_context[i] else 1
            block.logprobs[i] += lookup.penalty * (order - block.lengths[i])


cdef void emit_block(const Block *block, Output *out) noexcept nogil:
    cdef Piece piece
    cdef size_t p, i, count
    cdef double total
    for p in range(block.piece_count):
        piece = block.pieces[p]
        # One running sum per row, so that where blocks end cannot change a score.
        total = out.totals[piece.row]
        for i in range(piece.first, piece.stop):
            total += block.tokens.logprobs[i]
        out.totals[piece.row] = total
        count = piece.stop - piece.first
        if out.logprobs != NULL:
            memcpy(out.logprobs, block.tokens.logprobs + piece.first, count * sizeof(float))
            memcpy(out.lengths, block.tokens.lengths + piece.first, count)
            memcpy(out.ids, block.tokens.ids + piece.first, count * sizeof(int32_t))
            out.logprobs += count
            out.lengths += count
            out.ids += count
