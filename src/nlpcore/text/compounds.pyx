"""Terms that span others: identifiers, and pairs of characters.

A name is a run of letters, digits and underscores, with any ``++`` or ``#`` after it. Names that
dots join make a path. Each is a term, and comes before the terms inside it:

    term      pg_hba.conf  pg_hba  pg  hba  conf      北  北京  京
    position  0            0       0   1    2         0   0     1
    depth     0            1       2   2    1

A byte for each term, its role, records this structure. Roles that are all 0 are given as None.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from nlpcore.core._native cimport Span, regain_gil, release_gil_for
from nlpcore.core._views cimport start_of
from nlpcore.core.strings cimport Tokens

import numpy as np


cpdef enum:
    DEPTH = 3  # These bits count the identifiers that the term is inside.
    IDENTIFIER = 4
    PAIR = 8
    IN_PAIR = 16


cdef enum:
    # Letters from U+0800 on join no identifier. Those of the scripts without spaces are among them.
    FIRST_THREE_BYTE_LEAD = 0xE0
    BLOCK = 224  # bytes


cdef struct Row:
    const uint8_t *data
    const Span *spans
    size_t stop  # the index after its last token


cdef struct Name:
    Span span
    size_t stop  # the index after its last part


cdef struct Output:
    Span *spans
    uint8_t *roles
    size_t count


def with_identifiers(Tokens words not None):
    """The terms with the identifiers that they make up, and the roles of all.

    `words` must come from `split_terms` with `keeps_signs`, so that the bytes around a word are
    the signs around it in its text, and a space ends the text.
    """
    cdef size_t most = words.count + most_identifiers(words), row
    if most == words.count:
        return words, None
    cdef Tokens terms = Tokens.__new__(Tokens)
    terms.borrow(words, words.data, words.size)
    terms.reserve_rows(words.rows)
    terms.reserve_spans(most)
    cdef bytes roles = PyBytes_FromStringAndSize(NULL, most)
    cdef const uint8_t *data = <const uint8_t *> words.data
    cdef Output output = Output(terms.spans, <uint8_t *> <char *> roles, 0)
    state = release_gil_for(words.count)
    memset(output.roles, 0, most)
    for row in range(words.rows):
        add_row(Row(data, words.spans, words.offsets[row + 1]), words.offsets[row], &output)
        terms.offsets[row + 1] = output.count
    regain_gil(state)
    terms.rows, terms.count = words.rows, output.count
    return (terms, roles[:terms.count]) if terms.count > words.count else (words, None)


cdef size_t most_identifiers(Tokens words) noexcept:
    """Each identifier has a sign of its own, so it is enough to count those."""
    cdef const uint8_t *data = <const uint8_t *> words.data
    cdef size_t count = 0, block, at
    cdef uint8_t in_block  # A sum of bytes is vectorised far better than a wider one.
    state = release_gil_for(words.count)
    for block in range(words.size // BLOCK + 1):
        in_block = 0
        for at in range(block * BLOCK, min((block + 1) * BLOCK, words.size)):
            in_block += is_joiner(data[at])
        count += in_block
    regain_gil(state)
    return count


cdef inline uint8_t is_joiner(uint8_t byte) noexcept nogil:
    return (byte == b"_") | (byte == b".") | (byte == b"+") | (byte == b"#")


cdef void add_row(Row row, size_t at, Output *output) noexcept nogil:
    cdef size_t first
    while at < row.stop:
        first = at
        while at < row.stop and not may_start_identifier(row, at):
            at += 1
        memcpy(output.spans + output.count, row.spans + first, (at - first) * sizeof(Span))
        output.count += at - first
        if at < row.stop:
            at = add_path(row, at, output)


cdef inline bint may_start_identifier(Row row, size_t at) noexcept nogil:
    cdef Span span = row.spans[at]
    return (is_joiner(row.data[span.end]) | follows_underscore(row, span.start)) and joins(row, at)


cdef size_t add_path(Row row, size_t first, Output *output) noexcept nogil:
    """Add the terms of the path or lone name that starts at a word, and return where it stops."""
    cdef Name name = name_at(row, first), last = name, following
    while row.data[last.span.end] == b"." and joins(row, last.stop):
        following = name_at(row, last.stop)
        if following.span.start != last.span.end + 1:
            break
        last = following
    cdef uint8_t depth = last.stop > name.stop
    cdef Span word
    cdef bint has_parts
    cdef size_t at
    if depth:
        add(output, Span(name.span.start, last.span.end), IDENTIFIER)
    while first < last.stop:
        name = name_at(row, first)
        word = row.spans[first]
        has_parts = name.span.start < word.start or word.end < name.span.end
        if has_parts:
            add(output, name.span, IDENTIFIER | depth)
        for at in range(first, name.stop):
            add(output, row.spans[at], depth + has_parts)
        first = name.stop
    return first


cdef inline Name name_at(Row row, size_t at) noexcept nogil:
    cdef Span span = row.spans[at]
    while follows_underscore(row, span.start):
        span.start -= 1
    at += 1
    while row.data[span.end] == b"_":
        span.end += 1
        if joins(row, at) and row.spans[at].start == span.end:
            span.end = row.spans[at].end
            at += 1
    cdef const uint8_t *after = row.data + span.end
    cdef size_t suffix = 2 if after[0] == b"+" and after[1] == b"+" else after[0] == b"#"
    # A digit may follow, as in C++17, but not a word, as in page.html#section.
    if <uint8_t> ((after[suffix] | 32) - 97) >= 26:
        span.end += suffix
    return Name(Span(span.start, span.end), at)


cdef inline bint follows_underscore(Row row, size_t start) noexcept nogil:
    return start and row.data[start - 1] == b"_"


cdef inline bint joins(Row row, size_t at) noexcept nogil:
    """Whether the row has a word at this index that can be a part of an identifier."""
    return at < row.stop and row.data[row.spans[at].start] < FIRST_THREE_BYTE_LEAD


cdef inline void add(Output *output, Span span, uint8_t role) noexcept nogil:
    output.spans[output.count], output.roles[output.count] = span, role
    output.count += 1


def with_pair_roles(Tokens terms not None, bytes roles):
    """The roles of the default tokenizer's terms, with the pairs and their characters marked."""
    cdef size_t at = 1
    state = release_gil_for(terms.count)
    while at < terms.count and not is_pair(terms.spans + at):
        at += 1
    regain_gil(state)
    if at >= terms.count:
        return roles
    marked = bytearray(roles or terms.count)
    cdef uint8_t *out = marked
    state = release_gil_for(terms.count)
    for at in range(at, terms.count - 1):
        if is_pair(terms.spans + at):
            out[at - 1], out[at], out[at + 1] = IN_PAIR, PAIR, IN_PAIR
    regain_gil(state)
    return bytes(marked)


cdef inline bint is_pair(const Span *span) noexcept nogil:
    """Only a pair starts where the term before it does and ends later."""
    return span.start == (span - 1).start and span.end > (span - 1).end


def positions_of(Tokens terms not None, bytes roles):
    """Each term's position in its text. A compound has that of its first part."""
    result = np.empty(terms.count, np.int32)
    cdef int32_t[::1] view = result
    cdef int32_t *positions = start_of(view)
    cdef const uint8_t *role = NULL
    if roles is not None:
        role = roles
    cdef size_t row
    cdef int64_t at
    cdef int32_t passed
    with nogil:
        for row in range(terms.rows):
            passed = 0
            for at in range(terms.offsets[row], terms.offsets[row + 1]):
                if role == NULL:
                    positions[at] = at - terms.offsets[row]
                else:  # A pair follows its first part, and an identifier precedes it.
                    positions[at] = passed - (role[at] == PAIR)
                    passed += not role[at] & (PAIR | IDENTIFIER)
    return result
