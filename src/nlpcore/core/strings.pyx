"""Many strings without a Python object for each: UTF-8 bytes, and a span of them per string.

`Strings` is a chunk of texts, and `Tokens` the same with its strings grouped into rows. Both
either borrow their bytes or own them. Up to `size`, bytes outside any span may be read.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcmp, memcpy

from nlpcore.core._native cimport prefetch, regain_gil, release_gil_for, reserve
from nlpcore.core._simd cimport ENCODING_SLACK, SCAN_SLACK, simd
from nlpcore.core._views cimport start_of

import numpy as np

from nlpcore.core.errors import InputError

# A str never changes, so whoever holds a reference to one may read it without the GIL.
cdef extern from "Python.h" nogil:
    bint PyUnicode_IS_ASCII(PyObject *text)
    size_t PyUnicode_KIND(PyObject *text)
    size_t PyUnicode_GET_LENGTH(PyObject *text)
    const void *PyUnicode_DATA(PyObject *text)
    PyObject *PyList_GET_ITEM(PyObject *items, size_t index)

cdef extern from "Python.h":
    const bint IS_FREE_THREADED "CYTHON_COMPILING_IN_CPYTHON_FREETHREADING"
    const char *PyUnicode_AsUTF8AndSize(object text, Py_ssize_t *size) except NULL

MAX_TEXT_BYTES = TEXT_LIMIT
cdef size_t MAX_BYTES = 3 * <size_t> TEXT_LIMIT  # the most that one `Strings` holds

cdef enum:
    LINE_WINDOW = 4096  # bytes searched for line ends at a time
    ITEMS_AHEAD = 8  # how far ahead the items of a list are prefetched
    LONGEST_USUAL_WORD = 60  # bytes
    LONGEST_ENCODED_IN_PLACE = 1 << 24  # code points, for each of which four bytes are reserved


# An owner never refers back to its borrower, so the garbage collector need not track these.
@cython.no_gc
cdef class Strings:
    def __init__(self, strings=()):
        for string in strings:
            self.append_str(as_word(string))

    def __dealloc__(self):
        # Handing megabytes back to the system takes long enough to hold up other threads.
        cdef size_t size = self.own_data.capacity + self.own_spans.capacity
        state = release_gil_for(size >> 9)
        free(self.own_data.data)
        free(self.own_spans.data)
        regain_gil(state)

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t index):
        if not 0 <= index < <Py_ssize_t> self.count:
            raise IndexError(index)
        return self.at(index)

    def tolist(self):
        return [self.at(index) for index in range(self.count)]

    def to_bytes(self):
        return [self.data[self.spans[i].start:self.spans[i].end] for i in range(self.count)]

    def to_lines(self):
        """The lines as bytes, with their endings. This needs the result of `split_lines`."""
        cdef size_t i, end
        lines = []
        for i in range(self.count):
            end = self.spans[i].end
            end += end < self.size and self.data[end] == b"\r"
            lines.append(self.data[self.spans[i].start:min(end + 1, self.size)])
        return lines

    def not_utf8(self):
        """The indices of the strings that are not valid UTF-8."""
        cdef const uint8_t *data = <const uint8_t *> self.data
        cdef size_t i
        cdef bint is_valid
        with nogil:
            # Valid bytes make valid strings, unless they are cut inside a character.
            is_valid = simd().is_utf8(data, self.size)
            for i in range(self.count):
                is_valid &= is_boundary(self, self.spans[i].start)
                is_valid &= is_boundary(self, self.spans[i].end)
        if is_valid:
            return []
        return [
            i for i in range(self.count) if not simd().is_utf8(
                data + self.spans[i].start, self.spans[i].end - self.spans[i].start
            )
        ]

    def part(self, size_t start, size_t stop):
        """Strings `start` to `stop`, sharing the bytes."""
        cdef Strings part = Strings.__new__(Strings)
        if not start <= stop <= self.count:
            raise IndexError((start, stop))
        part.borrow(self, self.data, self.size)
        part.spans, part.count = self.spans + start, stop - start
        return part

    def only(self, kept):
        """The strings that a mask marks, sharing the bytes."""
        cdef const uint8_t[::1] marks = kept.view(np.uint8)
        cdef Strings found = Strings.__new__(Strings)
        cdef size_t i
        if <size_t> marks.shape[0] != self.count:
            raise ValueError("expected one mark for each string")
        found.borrow(self, self.data, self.size)
        found.reserve_spans(self.count)
        for i in range(self.count):
            found.spans[found.count] = self.spans[i]
            found.count += marks[i] != 0
        return found

    def take(self, const int32_t[::1] indices not None):
        """A copy of the strings at `indices`."""
        cdef Strings taken = Strings.__new__(Strings)
        cdef Py_ssize_t i
        cdef Span span
        cdef size_t size = 0
        for i in range(indices.shape[0]):
            if <size_t> indices[i] >= self.count:
                raise IndexError(indices[i])
            size += self.spans[indices[i]].end - self.spans[indices[i]].start
        with nogil:
            reserve(&taken.own_data, min(size, MAX_BYTES))
            for i in range(indices.shape[0]):
                span = self.spans[indices[i]]
                taken.append(self.data + span.start, span.end - span.start)
        return taken

    def replaced(self, const int32_t[::1] indices not None, Strings others not None):
        """A copy that has `others` in place of the strings at some ascending `indices`."""
        cdef Strings copy = Strings.__new__(Strings)
        cdef size_t i, used = 0
        cdef Span span
        if <size_t> indices.shape[0] != others.count:
            raise ValueError("expected one string for each index")
        with nogil:
            for i in range(self.count):
                if used < others.count and <size_t> indices[used] == i:
                    span = others.spans[used]
                    copy.append(others.data + span.start, span.end - span.start)
                    used += 1
                else:
                    span = self.spans[i]
                    copy.append(self.data + span.start, span.end - span.start)
        if used < others.count:
            raise IndexError(indices[used])
        return copy

    def lengths(self):
        """The number of bytes in each string, as uint32."""
        lengths = np.empty(self.count, np.uint32)
        cdef uint32_t[::1] length_view = lengths
        cdef size_t i
        for i in range(self.count):
            length_view[i] = self.spans[i].end - self.spans[i].start
        return lengths

    def to_arrays(self):
        """The strings end to end as uint8, and the length of each as uint32."""
        if self.stored is not None:
            return self.stored
        lengths = self.lengths()
        cdef uint32_t[::1] length_view = lengths
        cdef size_t i, at = 0
        data = np.empty(lengths.sum(dtype=np.int64), np.uint8)
        cdef unsigned char[::1] data_view = data
        with nogil:
            for i in range(self.count):
                memcpy(start_of(data_view) + at, self.data + self.spans[i].start, length_view[i])
                at += length_view[i]
        return data, lengths

    @staticmethod
    def from_arrays(data_array not None, length_array not None):
        """The inverse of `to_arrays`, for arrays that may hold anything."""
        cdef const unsigned char[::1] data = data_array
        cdef const uint32_t[::1] lengths = length_array
        cdef Strings strings = Strings.__new__(Strings)
        cdef const char *text = <const char *> start_of(data)
        cdef size_t size = data.shape[0], at = 0
        cdef Py_ssize_t i
        if size > MAX_BYTES:
            raise ValueError("the strings are too long")
        PyUnicode_DecodeUTF8(text, size, NULL)
        strings.borrow(data, text, size)
        strings.reserve_spans(lengths.shape[0])
        strings.count = lengths.shape[0]
        for i in range(lengths.shape[0]):
            if lengths[i] > size - at or (at < size and data[at] & 0xC0 == 0x80):
                raise ValueError("the lengths of the strings do not fit their bytes")
            strings.spans[i] = Span(at, at + lengths[i])
            at += lengths[i]
        if not (data_array.flags.writeable or length_array.flags.writeable):
            strings.stored = data_array, length_array
        return strings

    cdef int borrow(self, object owner, const char *data, size_t size) except -1:
        self.owner, self.data, self.size = owner, data, size
        return 0

    cdef int reserve_spans(self, size_t count) except -1 nogil:
        self.spans = <Span *> reserve(&self.own_spans, (count + SCAN_SLACK) * sizeof(Span))
        return 0

    cdef int append(self, const char *text, size_t length) except -1 nogil:
        if length > TEXT_LIMIT or self.size + length > MAX_BYTES:
            with gil:
                raise too_long()
        self.reserve_spans(self.count + 1)
        self.data = reserve(&self.own_data, self.size + length)
        memcpy(self.own_data.data + self.size, text, length)
        self.spans[self.count] = Span(self.size, self.size + length)
        self.size += length
        self.count += 1
        return 0

    cdef int append_str(self, str text) except -1:
        cdef const char *data
        cdef Py_ssize_t size
        if PyUnicode_IS_ASCII(<PyObject *> text):
            return self.append(<const char *> PyUnicode_DATA(<PyObject *> text), len(text))
        if append_encoded(self, <PyObject *> text):
            return 0
        _owner = utf8(text, &data, &size)
        return self.append(data, size)

    cdef str at(self, size_t index):
        cdef Span span = self.spans[index]
        return PyUnicode_DecodeUTF8(self.data + span.start, span.end - span.start, "replace")


@cython.final
@cython.no_gc
cdef class Tokens(Strings):
    """Row i is the strings from ``offsets[i]`` up to ``offsets[i + 1]``.

    `breaks` is None, or has the index of each token that starts a later line of its row.
    """

    def __init__(self, rows=()):
        self.reserve_rows(0)
        for words in rows:
            self.append_row(words)

    def __dealloc__(self):
        free(self.own_offsets.data)

    def joined(self, bytes separator not None):
        """A line for each row, as bytes."""
        cdef const char *between = separator
        cdef size_t gap = len(separator), size = self.rows, row, i
        with nogil:
            for row in range(self.rows):
                for i in range(<size_t> self.offsets[row], <size_t> self.offsets[row + 1]):
                    size += self.spans[i].end - self.spans[i].start + gap
                size -= gap * (self.offsets[row] < self.offsets[row + 1])
        cdef bytes lines = PyBytes_FromStringAndSize(NULL, size)
        cdef char *out = lines
        cdef Span span
        with nogil:
            for row in range(self.rows):
                for i in range(<size_t> self.offsets[row], <size_t> self.offsets[row + 1]):
                    if i > <size_t> self.offsets[row]:
                        memcpy(out, between, gap)
                        out += gap
                    span = self.spans[i]
                    memcpy(out, self.data + span.start, span.end - span.start)
                    out += span.end - span.start
                out[0] = b"\n"
                out += 1
        return lines

    cdef int reserve_rows(self, size_t rows) except -1:
        self.offsets = <int64_t *> reserve(&self.own_offsets, (rows + 1) * sizeof(int64_t))
        self.offsets[0] = 0
        return 0

    cdef int append_row(self, object words) except -1:
        if type(words) is not list and (
            isinstance(words, (str, bytes, dict)) or not hasattr(words, "__iter__")
        ):
            raise TypeError(f"a text is a str or a list of str, not {type(words).__name__}")
        for word in words:
            self.append_str(as_word(word))
        self.reserve_rows(self.rows + 1)
        self.rows += 1
        self.offsets[self.rows] = self.count
        return 0


cdef bint append_encoded(Strings strings, PyObject *text) except -1 nogil:
    """Encode a str straight into the strings, unless it is huge or has a surrogate."""
    cdef size_t count = PyUnicode_GET_LENGTH(text), start = strings.size
    if count > LONGEST_ENCODED_IN_PLACE or start + 4 * count > MAX_BYTES:
        return False
    strings.data = reserve(&strings.own_data, start + 4 * count + ENCODING_SLACK)
    cdef char *end = simd().encode_utf8(
        PyUnicode_DATA(text), PyUnicode_KIND(text), count, strings.own_data.data + start
    )
    if end == NULL:
        return False
    strings.size = end - strings.own_data.data
    strings.reserve_spans(strings.count + 1)
    strings.spans[strings.count] = Span(start, strings.size)
    strings.count += 1
    return True


cdef inline bint is_boundary(Strings strings, size_t at) noexcept nogil:
    return at == strings.size or strings.data[at] & 0xC0 != 0x80


cdef too_long():
    return InputError(f"a text is longer than the limit of {TEXT_LIMIT:,} bytes: split it")


cdef str as_word(object word):
    if not isinstance(word, str):
        raise TypeError(f"a word is a str, not {type(word).__name__}")
    return <str> word


cdef object utf8(str text, const char **data, Py_ssize_t *size):
    """Point at `text` as UTF-8, and return the object that owns those bytes."""
    cdef bytes encoded
    if PyUnicode_IS_ASCII(<PyObject *> text):
        # On any other string this would attach a copy for as long as the caller keeps it.
        data[0] = PyUnicode_AsUTF8AndSize(text, size)
        return text
    try:
        encoded = text.encode("utf-8")
    except UnicodeEncodeError as error:
        raise InputError(
            f"the lone surrogate in {text[max(error.start - 20, 0):error.end]!a} is not text"
        ) from None
    data[0], size[0] = encoded, len(encoded)
    return encoded


cdef Strings one_text(str text):
    cdef Strings texts = Strings.__new__(Strings)
    cdef const char *data
    cdef Py_ssize_t size
    if not PyUnicode_IS_ASCII(<PyObject *> text) and append_encoded(texts, <PyObject *> text):
        return texts
    owner = utf8(text, &data, &size)
    if size > TEXT_LIMIT:
        raise too_long()
    texts.borrow(owner, data, size)
    texts.reserve_spans(1)
    texts.spans[0], texts.count = Span(0, size), 1
    return texts


def pack(items, size_t chunk_bytes, size_t first_row=0):
    """Group texts into chunks of about `chunk_bytes`: `Strings` for str, `Tokens` for lists."""
    cdef Strings chunk = None
    cdef size_t row = first_row, rows_in_chunk = 0
    cdef bint is_str, holds_str = False
    for item in items:
        prefetch_item(items, row + ITEMS_AHEAD)
        is_str = isinstance(item, str)
        if chunk is not None and (
            is_str != holds_str or chunk.size + chunk.count + rows_in_chunk >= chunk_bytes
        ):
            yield checked(chunk) if row == rows_in_chunk else chunk
            chunk = None
        if chunk is None:
            chunk, holds_str, rows_in_chunk = Strings() if is_str else Tokens(), is_str, 0
            chunk.data = reserve(&chunk.own_data, chunk_bytes + chunk_bytes // 8)
        try:
            if is_str:
                chunk.append_str(<str> item)
            else:
                (<Tokens> chunk).append_row(item)
        except (TypeError, InputError) as error:
            raise type(error)(f"item {row}: {error}") from None
        row += 1
        rows_in_chunk += 1
    if chunk is not None:
        yield checked(chunk) if row == rows_in_chunk else chunk


cdef inline void prefetch_item(object items, size_t index) noexcept:
    """Each str of a long list is a cache miss. Without the GIL, the list could change meanwhile."""
    cdef size_t line
    if not IS_FREE_THREADED and type(items) is list and index < <size_t> len(<list> items):
        for line in range(4):
            prefetch(<const char *> PyList_GET_ITEM(<PyObject *> items, index) + 64 * line)


def end_of_strs(list items not None, Py_ssize_t start, size_t chunk_bytes):
    """Where the strs from `start` on have about `chunk_bytes`, or something else comes."""
    cdef size_t size = 0
    cdef PyObject *text
    while start < len(items) and size < chunk_bytes and isinstance(item := items[start], str):
        prefetch_item(items, start + ITEMS_AHEAD)
        text = <PyObject *> item
        size += PyUnicode_GET_LENGTH(text) * PyUnicode_KIND(text) + 1
        start += 1
    return start


def pack_strs(list strs not None, size_t chunk_bytes, size_t first_row):
    """One chunk of `pack`, made without the GIL. The list is the call's own, and has only strs."""
    cdef Strings chunk = Strings.__new__(Strings)
    cdef size_t count = len(strs), i = 0, length
    cdef PyObject *text
    with nogil:
        chunk.data = reserve(&chunk.own_data, chunk_bytes + chunk_bytes // 8)
        while i < count:
            text = PyList_GET_ITEM(<PyObject *> strs, i)
            length = PyUnicode_GET_LENGTH(text)
            if PyUnicode_IS_ASCII(text) and length <= LONGEST_ENCODED_IN_PLACE:
                chunk.append(<const char *> PyUnicode_DATA(text), length)
            elif not append_encoded(chunk, text):
                break
            i += 1
    # A str that is huge or has a surrogate takes the general way, which also words the error.
    return chunk if i == count else concatenated(list(pack(strs, chunk_bytes, first_row)))


cdef Strings checked(Strings first):
    """Refuse rows of one cell from a table or a cursor, which would each pass for one long word."""
    cdef size_t long_ones = 0, i
    if not (isinstance(first, Tokens) and 1 < first.count == (<Tokens> first).rows):
        return first
    for i in range(first.count):
        text = first.data[first.spans[i].start:first.spans[i].end]
        long_ones += text.count(b" ") > 1 or len(text) > LONGEST_USUAL_WORD
    if 2 * long_ones > first.count:
        raise TypeError("each row holds one whole text: pass the column itself, or row[0] of each")
    return first


def concatenated(list parts not None):
    """The strings of several chunks as one, which is a copy unless there is only one."""
    if len(parts) == 1:
        return parts[0]
    cdef Strings whole = Strings.__new__(Strings), part
    cdef size_t i
    cdef Span span
    for part in parts:
        with nogil:
            for i in range(part.count):
                span = part.spans[i]
                whole.append(part.data + span.start, span.end - span.start)
    return whole


def grouped(Strings strings not None, const int64_t[::1] offsets not None):
    """The strings as rows. The caller vouches for the offsets."""
    cdef Tokens tokens = Tokens.__new__(Tokens)
    tokens.borrow(strings, strings.data, strings.size)
    tokens.spans, tokens.count, tokens.rows = strings.spans, strings.count, offsets.shape[0] - 1
    tokens.reserve_rows(tokens.rows)
    memcpy(tokens.offsets, &offsets[0], offsets.shape[0] * sizeof(int64_t))
    return tokens


def split_lines(bytes text not None, bint is_last, bint drops_marks=False):
    """The complete lines of `text`, without their LF or CRLF, and the bytes left over.

    With `drops_marks`, no line starts with a byte-order mark, as one does after ``cat``.
    """
    cdef Strings lines = Strings.__new__(Strings)
    cdef uint32_t ends[LINE_WINDOW + SCAN_SLACK]
    cdef const char *data = text
    cdef size_t size = len(text), window = 0, start = 0, end, found, i
    cdef Span *line
    lines.borrow(text, data, size)
    lines.are_lines = True
    with nogil:
        while window < size:
            found = simd().find_byte(
                data + window, min(<size_t> LINE_WINDOW, size - window), b"\n", ends
            )
            lines.reserve_spans(lines.count + found + 1)
            for i in range(found):
                end = window + ends[i]
                lines.spans[lines.count + i] = Span(start, end)
                start = end + 1
            lines.count += found
            window += LINE_WINDOW
        if memchr(data, b"\r", start):
            for i in range(lines.count):
                line = lines.spans + i
                line.end -= line.end > line.start and data[line.end - 1] == b"\r"
        if is_last and start < size:
            lines.spans[lines.count] = Span(start, size)
            lines.count += 1
            start = size
        if drops_marks and memchr(data, 0xEF, size):
            for i in range(lines.count):
                end = lines.spans[i].start + 3
                if end <= lines.spans[i].end and not memcmp(data + end - 3, b"\xef\xbb\xbf", 3):
                    lines.spans[i].start = end
    lines.size = start  # What is left over may end inside a character.
    return lines, text[start:]
