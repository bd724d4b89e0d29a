"""Viterbi over pairs of tags, among the few that each word can have."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free

from nlpcore.core._native cimport Memory, Span, reserve, select
from nlpcore.core._topk cimport TopK, topk_entry, topk_index, topk_offer, topk_score
from nlpcore.core._views cimport start_of
from nlpcore.linear.softmax cimport score_classes
from nlpcore.tagging._features cimport MAX_FEATURES, FeatureFinder, Features
from nlpcore.text.encoder cimport Encoded
from nlpcore.text.word_table cimport WordTable

import numpy as np

from nlpcore.core.errors import InputError

cdef enum:
    MAX_WORDS = 1_000_000  # the longest sentence, at some 200 bytes a word
    CHOICES = 12  # the most tags that are tried for a word
    TAGS = 2048
    WITH_GIL = 512  # the GIL is kept for up to this many words

MAX_CHOICES, MAX_TAGS = CHOICES, TAGS

cdef float GUESS_RANGE = 5  # a tag more than this many nats below the best is not tried


cdef struct Column:
    int count
    int32_t tags[CHOICES]
    # For a choice of this word and one of the last, this is the best choice of the word before.
    uint8_t came_from[CHOICES][CHOICES]


@cython.final
cdef class Decoder:
    """Tags sentences with the arrays of a `TaggerTables`, which has checked them."""

    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] tags
    cdef const float[::1] emissions
    cdef const int32_t[:, ::1] contexts
    cdef const float[:, ::1] transitions
    cdef const float[:, ::1] feature_weights
    cdef const float[::1] priors
    cdef FeatureFinder finder
    cdef WordTable features

    def __cinit__(self, tables, FeatureFinder finder not None, WordTable features not None):
        self.offsets, self.tags, self.emissions = tables.offsets, tables.tags, tables.emissions
        self.contexts, self.transitions = tables.contexts, tables.transitions
        self.feature_weights, self.priors = tables.feature_weights, tables.priors
        self.finder, self.features = finder, features

    def tag(self, Encoded words not None, tuple names not None):
        """The name of each word's tag, all sentences end to end. An unknown word has id -1."""
        cdef Memory columns = Memory(NULL, 0), found = Memory(NULL, 0)
        cdef int32_t *tags
        try:
            tags = <int32_t *> reserve(&found, words.count * sizeof(int32_t))
            if words.count <= WITH_GIL:
                self.tag_rows(words, &columns, tags)
            else:
                with nogil:
                    self.tag_rows(words, &columns, tags)
            return [names[tags[i]] for i in range(words.count)]
        finally:
            free(columns.data)
            free(found.data)

    def tag_ids(self, Encoded words not None):
        """As `tag`, with the index of each name."""
        cdef Memory columns = Memory(NULL, 0)
        result = np.empty(words.count, np.int32)
        cdef int32_t[::1] tags = result
        try:
            with nogil:
                self.tag_rows(words, &columns, start_of(tags))
        finally:
            free(columns.data)
        return result

    cdef int tag_rows(self, Encoded words, Memory *memory, int32_t *tags) except -1 nogil:
        cdef size_t row, first, count
        for row in range(words.rows):
            first, count = words.offsets[row], words.offsets[row + 1] - words.offsets[row]
            if count > MAX_WORDS:
                with gil:
                    raise InputError(f"a sentence has at most {MAX_WORDS:,} words: split it")
            reserve(memory, (count + 3) * sizeof(Column))
            self.decode(words, first, count, <Column *> memory.data, tags + first)
        return 0

    cdef void decode(
        self, Encoded words, size_t first, size_t count, Column *columns, int32_t *tags
    ) noexcept nogil:
        """Column i + 2 is word i's. The two before and the one after hold the boundary tag."""
        cdef float scores[2][CHOICES][CHOICES]
        cdef float emissions[CHOICES]
        cdef float level = 0  # taken off every score, to keep their precision
        cdef size_t at
        cdef int choice = 0, previous = 0, other
        columns[0].count, columns[0].tags[0] = 1, self.priors.shape[0]
        columns[1] = columns[count + 2] = columns[0]
        scores[1][0][0] = 0
        for at in range(2, count + 3):
            emissions[0] = 0
            if at < count + 2:
                self.list_choices(words, first + at - 2, columns + at, emissions)
            level = self.step(columns + at, emissions, level, scores[~at & 1], scores[at & 1])
        for other in range(columns[count + 1].count):
            if scores[count & 1][0][other] > scores[count & 1][0][previous]:
                previous = other
        for at in reversed(range(count)):
            tags[at] = columns[at + 2].tags[previous]
            choice, previous = previous, columns[at + 3].came_from[choice][previous]

    cdef inline float step(
        self, Column *column, const float *emissions, float level, float[CHOICES] *before,
        float[CHOICES] *after,
    ) noexcept nogil:
        cdef const Column *last = column - 1
        cdef const Column *earlier = column - 2
        cdef const float *rows[CHOICES]
        cdef float top = -INFINITY, best, score
        cdef int choice, previous, other, origin
        for previous in range(last.count):
            for other in range(earlier.count):
                origin = self.contexts[earlier.tags[other], last.tags[previous]]
                rows[other] = &self.transitions[origin, 0]
            for choice in range(column.count):
                best, origin = before[previous][0] + rows[0][column.tags[choice]], 0
                for other in range(1, earlier.count):
                    score = before[previous][other] + rows[other][column.tags[choice]]
                    origin, best = select(score > best, other, origin), max(best, score)
                best += emissions[choice] - level
                after[choice][previous], column.came_from[choice][previous] = best, origin
                top = max(top, best)
        return top

    cdef inline void list_choices(
        self, Encoded words, size_t index, Column *column, float *emissions
    ) noexcept nogil:
        cdef int32_t word = words.ids[index]
        cdef int i
        if word < 0:
            self.guess_choices(words, words.tokens.spans[index], column, emissions)
            return
        column.count = self.offsets[word + 1] - self.offsets[word]
        for i in range(column.count):
            column.tags[i] = self.tags[self.offsets[word] + i]
            emissions[i] = self.emissions[self.offsets[word] + i]

    cdef void guess_choices(
        self, Encoded words, Span span, Column *column, float *emissions
    ) noexcept nogil:
        cdef Features found
        cdef int32_t ids[MAX_FEATURES]
        cdef float scores[TAGS]
        cdef uint64_t entries[CHOICES]
        cdef TopK likely = TopK(&entries[0], 0, CHOICES)
        cdef size_t tags = self.priors.shape[0], tag, i
        self.finder.find(words.tokens.data + span.start, span.end - span.start, &found)
        self.features.find_spans(found.data, found.size, found.spans, found.count, -1, ids)
        score_classes(&self.feature_weights[0, 0], tags, ids, found.count, scores)
        cdef float top = scores[0]
        for tag in range(tags):
            top = max(top, scores[tag])
        for tag in range(tags):
            if not scores[tag] < top - GUESS_RANGE:
                topk_offer(&likely, topk_entry(scores[tag], tag))
        column.count = likely.size
        for i in range(likely.size):
            column.tags[i] = topk_index(entries[i])
            emissions[i] = topk_score(entries[i]) - top - self.priors[column.tags[i]]
