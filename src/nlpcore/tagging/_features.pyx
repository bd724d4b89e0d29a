"""The spelling features of a word. Each is a letter for its kind, followed by a short text.

The kinds are a (always present), x (shape), n (length), s (suffix), p (prefix), l and c (the usual
tag of the word in lower case, or with a capital), and 2 to 4 (the first character of a Chinese word
of that length, since a surname or 小 starts a person's name only at some lengths).
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from nlpcore.core._native cimport Span
from nlpcore.core.strings cimport Strings, Tokens
from nlpcore.text.scripts cimport starts_han
from nlpcore.text.word_table cimport WordTable

cdef enum:
    SUFFIXES = 5
    PREFIXES = 3
    SHAPE = 6  # the most runs of like characters in a word's shape
    LONGEST = 48  # the most bytes in a word whose other case is looked up


@cython.final
cdef class FeatureFinder:
    def __cinit__(self, WordTable words not None, const int32_t[::1] usual_tags):
        if usual_tags.shape[0] != len(words):
            raise ValueError("expected a tag for each word")
        self.words, self.usual_tags = words, usual_tags

    def of_all(self, Strings words not None):
        cdef Tokens rows = Tokens()
        cdef Features features
        cdef Span span
        cdef size_t word, i
        rows.reserve_rows(words.count)
        for word in range(words.count):
            span = words.spans[word]
            self.find(words.data + span.start, span.end - span.start, &features)
            for i in range(features.count):
                span = features.spans[i]
                rows.append(&features.data[span.start], span.end - span.start)
            rows.offsets[word + 1] = rows.count
        rows.rows = words.count
        return rows

    cdef void find(self, const char *word, size_t length, Features *features) noexcept nogil:
        cdef char lower[LONGEST]
        cdef char shape[SHAPE]
        cdef size_t kept = min(length, <size_t> LONGEST), characters = 0, runs = 0, at, found
        cdef char kind
        features.count = features.size = 0
        for at in range(length):
            if not is_continuation(word[at]):
                characters += 1
                kind = kind_of(word[at])
                if runs < SHAPE and not (runs and shape[runs - 1] == kind):
                    shape[runs] = kind
                    runs += 1
        add(features, b"a", NULL, 0)
        add(features, b"x", shape, runs)
        kind = <char> b"0" + min(characters, 9u)
        add(features, b"n", &kind, 1)

        found = 0
        for at in reversed(range(length - min(length, 4u * SUFFIXES), length)):
            if found < SUFFIXES and not is_continuation(word[at]):
                add(features, b"s", word + at, length - at)
                found += 1
        found = 0
        for at in range(1, min(length, 4u * PREFIXES + 1)):
            if found < PREFIXES and not is_continuation(word[at]):
                add(features, b"p", word, at)
                if not found and characters <= 4 and starts_han(word[0]):
                    add(features, kind, word, at)
                found += 1

        # A capital at the start of a sentence, or none on a name, makes a known word unknown.
        cdef bint had_capital = False
        for at in range(kept):
            lower[at] = to_lower(word[at])
            had_capital |= lower[at] != word[at]
        if length != kept or not length or not (had_capital or kind_of(word[0]) == b"a"):
            return
        if not had_capital:
            lower[0] -= 32
        cdef int32_t other = self.words.find_span(lower, length, Span(0, length), -1)
        if other >= 0:
            shape[0], shape[1] = self.usual_tags[other] & 31, self.usual_tags[other] >> 5 & 63
            add(features, b"l" if had_capital else b"c", shape, 2)


cdef inline bint is_continuation(char byte) noexcept nogil:
    return <uint8_t> byte & 0xC0 == 0x80


cdef inline char to_lower(char byte) noexcept nogil:
    return byte + 32 if b"A" <= byte <= b"Z" else byte


cdef inline char kind_of(char byte) noexcept nogil:
    """A character's class in a shape. Beyond ASCII, its first byte tells the script well enough."""
    if <uint8_t> byte >= 0x80:
        return b"H" if starts_han(byte) else b"U" if <uint8_t> byte >= 0xE0 else b"u"
    if b"a" <= to_lower(byte) <= b"z":
        return b"a" if byte >= b"a" else b"A"
    return b"0" if b"0" <= byte <= b"9" else byte


cdef inline void add(Features *features, char kind, const char *text, size_t length) noexcept nogil:
    cdef size_t start = features.size, i
    features.data[start] = kind
    for i in range(length):
        features.data[start + 1 + i] = text[i] if kind in b"xlc" else to_lower(text[i])
    features.size += 1 + length
    features.spans[features.count] = Span(start, features.size)
    features.count += 1
