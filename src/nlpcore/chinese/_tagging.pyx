"""The passes over a text's words that lie between the segmenter and the tagger.

Making a tuple for each word would take as long as tagging it. The segmenter shares the strs of
short words, so their pairs are shared too, through a cache that is guarded as its own is.
"""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_GET_LENGTH, PyUnicode_READ_CHAR
from libc.stdint cimport uint8_t, uint32_t, uintptr_t

from nlpcore.chinese.segmentation._units cimport CODE_POINTS, SPACE
from nlpcore.core._native cimport Span, mix, prefetch, reserve
from nlpcore.core.strings cimport Tokens
from nlpcore.text.utf8 cimport encode_utf8

cdef enum:
    LONG_LINE = 100_000  # words, after which a line is broken to bound the tagger's memory
    SLOT_BITS = 16
    LONGEST_SHARED = 4  # characters


cdef struct Slot:
    PyObject *word
    PyObject *tag
    PyObject *pair  # keeps the other two alive


cdef Slot slots[1 << SLOT_BITS]
cdef object guard = object()


def tagged(const uint32_t[::1] table, list words not None, tag_forms, str space_tag not None):
    """Pair each word with its tag. `tag_forms` gets each line's folded words, less white space."""
    if table.shape[0] != CODE_POINTS:
        raise ValueError("expected a table of all code points")
    cdef Py_ssize_t first = 0, end
    cdef list pairs = [], tags
    cdef Tokens forms
    while first < len(words):
        forms = Tokens.__new__(Tokens)
        end = fold_line(&table[0], words, first, forms)
        tags = tag_forms(forms)
        if len(tags) < end - first:
            found = iter(tags)
            tags = [space_tag if is_space(&table[0], x) else next(found) for x in words[first:end]]
        with cython.critical_section(guard):
            add_pairs(pairs, words, first, tags)
        first = end
    return pairs


cdef Py_ssize_t fold_line(const uint32_t *table, list words, Py_ssize_t at, Tokens forms) except -1:
    """Make one row of the words from `at` to the end of their line, and return that end."""
    cdef Py_ssize_t end = min(at + LONG_LINE, len(words)), length, i
    cdef size_t start
    cdef uint8_t *out
    cdef uint32_t code
    cdef str word
    forms.reserve_spans(min(end - at, 256))
    forms.data = reserve(&forms.own_data, 1024)
    while at < end:
        word, at = words[at], at + 1
        length, start = PyUnicode_GET_LENGTH(word), forms.size
        if is_space(table, word):
            if PyUnicode_READ_CHAR(word, length - 1) == "\n":
                break
            continue
        out = <uint8_t *> reserve(&forms.own_data, start + 4 * length)
        for i in range(length):
            code = PyUnicode_READ_CHAR(word, i)
            if 0xD800 <= code <= 0xDFFF:
                code = 0xFFFD  # The segmenter lets half of an emoji through, so it is a sign here.
            forms.size += encode_utf8(code ^ (table[code] & 0xFFFF), out + forms.size)
        forms.reserve_spans(forms.count + 1)
        forms.spans[forms.count], forms.data = Span(start, forms.size), <const char *> out
        forms.count += 1
    forms.reserve_rows(1)
    forms.offsets[1], forms.rows = forms.count, 1
    return at


cdef int add_pairs(list pairs, list words, Py_ssize_t first, list tags) except -1:
    cdef Py_ssize_t i
    cdef Slot *slot
    for i in range(len(tags)):
        prefetch(slot_of(words[first + i], tags[i]))
    for i in range(len(tags)):
        prefetch(slot_of(words[first + i], tags[i]).pair)
    for i in range(len(tags)):
        word, tag = words[first + i], tags[i]
        slot = slot_of(word, tag)
        if slot.word == <PyObject *> word and slot.tag == <PyObject *> tag:
            pair = <object> slot.pair
        else:
            pair = word, tag
            if PyUnicode_GET_LENGTH(word) <= LONGEST_SHARED:
                Py_INCREF(pair)
                Py_XDECREF(slot.pair)
                slot[0] = Slot(<PyObject *> word, <PyObject *> tag, <PyObject *> pair)
        pairs.append(pair)
    return 0


cdef inline Slot *slot_of(object word, object tag) noexcept:
    cdef uintptr_t key = <uintptr_t> <PyObject *> word + 31 * <uintptr_t> <PyObject *> tag
    return slots + (mix(key) >> (64 - SLOT_BITS))


cdef inline bint is_space(const uint32_t *table, str word) noexcept:
    return table[PyUnicode_READ_CHAR(word, 0)] >> 16 == SPACE
