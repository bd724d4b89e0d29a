"""Checking lines of JSON, and finding the values in them.

A line is accepted if Python's `json.loads` would take it, so NaN and Infinity are numbers. One pass
checks every byte and lists the values as nodes, each followed by those inside it (the "tape" of
Langdale and Lemire, Parsing Gigabytes of JSON per Second, 2019). A method takes an array of nodes,
usually one for each line, in which -1 stands for none.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcmp, memcpy, strlen

from nlpcore.core._native cimport Memory, Span, reserve
from nlpcore.core._simd cimport simd
from nlpcore.core.strings cimport Strings
from nlpcore.formats.records._json_syntax cimport (
    escape,
    skip_digits,
    skip_plain,
    skip_scalar,
    skip_space,
    skip_string,
    take,
    unescape,
)

import numpy as np

from nlpcore.core.errors import InputError

cdef enum:
    DEPTH_LIMIT = 500  # Python's own parsers run out of stack soon after.

MAX_DEPTH = DEPTH_LIMIT


cdef struct Node:
    Span key  # without its quotes
    Span value
    uint32_t following  # the first node that is not inside this one


@cython.final
cdef class Tree:
    """The values of some lines, down to `depth` levels below each line's own.

    Attributes:
        roots: The node of each line, or -1 if it is not valid UTF-8 or not JSON.
    """

    cdef readonly Strings lines
    cdef readonly object roots
    cdef const uint8_t *data
    cdef Node *nodes
    cdef size_t count, depth
    cdef Memory own_nodes, scratch

    def __init__(self, Strings lines not None, size_t depth):
        self.lines, self.data, self.depth = lines, <const uint8_t *> lines.data, depth
        self.roots = np.empty(lines.count, np.int64)
        cdef int64_t[::1] roots = self.roots
        cdef const uint8_t *at
        cdef const uint8_t *end
        cdef size_t i
        cdef Span no_key = Span(0, 0)
        with nogil:
            for i in range(lines.count):
                at, end = self.data + lines.spans[i].start, self.data + lines.spans[i].end
                roots[i] = self.count
                if not (
                    self.read_value(&at, end, no_key, 0)
                    and at == end
                    and simd().is_utf8(self.data + lines.spans[i].start, length(lines.spans[i]))
                ):
                    self.count, roots[i] = roots[i], -1

    def __dealloc__(self):
        free(self.own_nodes.data)
        free(self.scratch.data)

    def members(self, nodes, bytes key not None):
        """The value that each object has for a key. Of two, the last one counts."""
        cdef const int64_t[::1] parents = self.checked(nodes)
        result = np.empty(len(nodes), np.int64)
        cdef int64_t[::1] found = result
        cdef const char *wanted = key
        cdef size_t size = len(key), child
        cdef Py_ssize_t i
        with nogil:
            for i in range(parents.shape[0]):
                found[i], child = -1, parents[i] + 1
                if self.kind(parents[i]) == b"{":
                    while child < self.nodes[parents[i]].following:
                        if self.has_key(child, wanted, size):
                            found[i] = child
                        child = self.nodes[child].following
        return result

    def items(self, nodes, int64_t index):
        """The value that each array has at an index, which may count from its end."""
        cdef const int64_t[::1] parents = self.checked(nodes)
        result = np.full(len(nodes), -1, np.int64)
        cdef int64_t[::1] found = result
        cdef int64_t size
        cdef Py_ssize_t i
        for i in range(parents.shape[0]):
            size = self.size(parents[i]) if self.kind(parents[i]) == b"[" else 0
            if -size <= index < size:
                found[i] = parents[i] + 1
                for _ in range(index + size if index < 0 else index):
                    found[i] = self.nodes[found[i]].following
        return result

    def kinds(self, nodes):
        """The first byte of each value, which shows its type, or 0."""
        cdef const int64_t[::1] given = self.checked(nodes)
        result = np.empty(len(nodes), np.uint8)
        cdef uint8_t[::1] found = result
        cdef Py_ssize_t i
        for i in range(given.shape[0]):
            found[i] = self.kind(given[i])
        return result

    def sizes(self, nodes):
        """How many members or items each value has."""
        cdef const int64_t[::1] given = self.checked(nodes)
        result = np.empty(len(nodes), np.int64)
        cdef int64_t[::1] found = result
        cdef Py_ssize_t i
        for i in range(given.shape[0]):
            found[i] = self.size(given[i]) if given[i] >= 0 else 0
        return result

    def spans(self, nodes):
        """Where each value starts and ends in the bytes of `lines`."""
        cdef const int64_t[::1] given = self.checked(nodes)
        result = np.zeros((2, len(nodes)), np.int64)
        cdef int64_t[:, ::1] edges = result
        cdef Py_ssize_t i
        for i in range(given.shape[0]):
            if given[i] >= 0:
                edges[0, i] = self.nodes[given[i]].value.start
                edges[1, i] = self.nodes[given[i]].value.end
        return result[0], result[1]

    def texts(self, nodes):
        """The text of each string, and which have a lone surrogate. Other values are empty."""
        cdef const int64_t[::1] given = self.checked(nodes)
        cdef Strings texts = Strings.__new__(Strings)
        result = np.zeros(len(nodes), np.uint8)
        cdef uint8_t[::1] are_lone = result
        cdef size_t room = 0
        cdef uint8_t *out
        cdef uint8_t *end
        cdef Span span
        cdef Py_ssize_t i
        with nogil:
            for i in range(given.shape[0]):
                room += length(self.nodes[given[i]].value) if given[i] >= 0 else 0
            texts.data = reserve(&texts.own_data, room)
            texts.reserve_spans(given.shape[0])
            for i in range(given.shape[0]):
                out = end = <uint8_t *> texts.own_data.data + texts.size
                if self.kind(given[i]) == b'"':
                    span = self.nodes[given[i]].value
                    end = unescape(self.data + span.start + 1, self.data + span.end - 1, out)
                    if end == NULL:
                        are_lone[i], end = True, out
                texts.spans[i] = Span(texts.size, texts.size + (end - out))
                texts.size += end - out
            texts.count = given.shape[0]
        return texts, result.view(np.bool_)

    def outlines(self, nodes):
        """The values' outlines, but for some repeats. The tree must have every level.

        An outline is JSON with the same keys and types. A string is "", an integer is 0 if a double
        holds it and else 1 if 64 bits do and else 2, and any other number is 0.5. An array leaves
        out an item that is like the one before it.
        """
        cdef const int64_t[::1] given = self.checked(nodes)
        cdef Strings found = Strings.__new__(Strings)
        cdef size_t start, before = 0
        cdef Py_ssize_t i
        with nogil:
            found.reserve_spans(given.shape[0])
            for i in range(given.shape[0]):
                start = found.size
                if given[i] >= 0:
                    self.outline(given[i], found)
                    found.spans[found.count] = Span(start, found.size)
                    if is_new(found, start, before):
                        found.count, before = found.count + 1, start
        return found.to_bytes()

    cdef const int64_t[::1] checked(self, const int64_t[::1] nodes):
        cdef Py_ssize_t i
        for i in range(nodes.shape[0]):
            if nodes[i] >= <int64_t> self.count:
                raise IndexError(nodes[i])
        return nodes

    cdef inline uint8_t kind(self, int64_t node) noexcept nogil:
        return self.data[self.nodes[node].value.start] if node >= 0 else 0

    cdef size_t size(self, size_t node) noexcept nogil:
        cdef size_t size = 0, child = node + 1
        while child < self.nodes[node].following:
            size, child = size + 1, self.nodes[child].following
        return size

    cdef int has_key(self, size_t node, const char *wanted, size_t size) except -1 nogil:
        cdef const uint8_t *key = self.data + self.nodes[node].key.start
        cdef const uint8_t *end = self.data + self.nodes[node].key.end
        cdef uint8_t *plain
        if <size_t> (end - key) >= size and memchr(key, b"\\", end - key):
            plain = <uint8_t *> reserve(&self.scratch, end - key)
            key, end = plain, unescape(key, end, plain)
        return end == key + size and not memcmp(key, wanted, size)

    cdef int read_value(
        self, const uint8_t **at, const uint8_t *end, Span key, size_t level
    ) except -1 nogil:
        """Move `at` past a value and the space around it. Returns whether there is one."""
        cdef const uint8_t *start = skip_space(at[0], end)
        cdef size_t node = self.count
        if start == end or level > DEPTH_LIMIT:
            return False
        if level <= self.depth:
            self.count += 1
            self.nodes = <Node *> reserve(&self.own_nodes, self.count * sizeof(Node))
        if start[0] == b"{" or start[0] == b"[":
            at[0] = start
            if not self.read_children(at, end, level + 1):
                return False
        else:
            at[0] = skip_string(start, end) if start[0] == b'"' else skip_scalar(start, end)
            if at[0] == NULL:
                return False
        if level <= self.depth:
            self.nodes[node].key, self.nodes[node].following = key, self.count
            self.nodes[node].value = Span(start - self.data, at[0] - self.data)
        at[0] = skip_space(at[0], end)
        return True

    cdef int read_children(
        self, const uint8_t **at, const uint8_t *end, size_t level
    ) except -1 nogil:
        """Move `at` from an opening bracket to just after the closing one, if that is JSON."""
        cdef uint8_t closing = b"}" if at[0][0] == b"{" else b"]"
        cdef const uint8_t *quote
        cdef Span key = Span(0, 0)
        at[0] = skip_space(at[0] + 1, end)
        if take(at, end, closing):
            return True
        while True:
            if closing == b"}":
                quote = skip_space(at[0], end)
                at[0] = skip_string(quote, end) if quote < end and quote[0] == b'"' else NULL
                if at[0] == NULL:
                    return False
                key = Span(quote + 1 - self.data, at[0] - 1 - self.data)
                at[0] = skip_space(at[0], end)
                if not take(at, end, b":"):
                    return False
            if not self.read_value(at, end, key, level):
                return False
            if not take(at, end, b","):
                return take(at, end, closing)

    cdef int outline(self, size_t node, Strings out) except -1 nogil:
        cdef uint8_t kind = self.kind(node)
        cdef size_t child = node + 1, start, before = out.size + 1
        cdef Span span = self.nodes[node].value
        cdef const char *word
        if kind != b"{" and kind != b"[":
            word = outline_of_scalar(self.data + span.start, length(span))
            return put(out, word, strlen(word))
        put(out, &kind, 1)
        while child < self.nodes[node].following:
            start, span = out.size, self.nodes[child].key
            if kind == b"{":
                put(out, self.data + span.start - 1, length(span) + 2)
                put(out, <const char *> ":", 1)
            self.outline(child, out)
            put(out, <const char *> ",", 1)
            before = start if is_new(out, start, before) else before
            child = self.nodes[child].following
        out.size -= child > node + 1  # the last comma
        return put(out, self.data + self.nodes[node].value.end - 1, 1)


def quoted(Strings texts not None):
    """Each text as a string of JSON, with only the escapes that it needs."""
    cdef Strings found = Strings.__new__(Strings)
    cdef const uint8_t *data = <const uint8_t *> texts.data
    cdef const uint8_t *at
    cdef const uint8_t *stop
    cdef const uint8_t *end
    cdef char spelt[6]
    cdef size_t i, start
    with nogil:
        reserve(&found.own_data, texts.size + texts.size // 8)
        found.reserve_spans(texts.count)
        for i in range(texts.count):
            at, end, start = data + texts.spans[i].start, data + texts.spans[i].end, found.size
            put(found, <const char *> '"', 1)
            while at < end:
                stop = skip_plain(at, end)
                put(found, at, stop - at)
                if stop == end:
                    break
                put(found, spelt, escape(stop[0], spelt))
                at = stop + 1
            put(found, <const char *> '"', 1)
            found.spans[i] = Span(start, found.size)
        found.count = texts.count
    return found


cdef inline size_t length(Span span) noexcept nogil:
    return span.end - span.start


cdef inline int put(Strings out, const void *data, size_t size) except -1 nogil:
    """Lengthen the bytes of some strings, whose spans are left to the caller."""
    if out.size + size > UINT32_MAX:
        with gil:
            raise InputError(f"a record would be longer than {UINT32_MAX:,} bytes")
    out.data = reserve(&out.own_data, out.size + size)
    memcpy(out.own_data.data + out.size, data, size)
    out.size += size
    return 0


cdef inline bint is_new(Strings out, size_t start, size_t before) noexcept nogil:
    """Whether the bytes from `start` on differ from those between `before` and there.

    If they do not, they are taken back.
    """
    cdef size_t size = out.size - start
    if size != start - before or memcmp(out.data + before, out.data + start, size):
        return True
    out.size = start
    return False


cdef const char *outline_of_scalar(const uint8_t *value, size_t size) noexcept nogil:
    if value[0] == b'"':
        return '""'
    if value[0] == b"t" or value[0] == b"f":
        return "true"
    if value[0] == b"n":
        return "null"
    if value[0] == b"-":
        value, size = value + 1, size - 1
    if skip_digits(value, value + size) != value + size:
        return "0.5"
    if size < 16 or size == 16 and memcmp(value, <const char *> "9007199254740992", size) <= 0:
        return "0"
    if size < 19 or size == 19 and memcmp(value, <const char *> "9223372036854775807", size) <= 0:
        return "1"
    return "2"
