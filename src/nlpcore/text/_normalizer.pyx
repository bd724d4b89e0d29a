"""Rewriting UTF-8 by a table of characters, which is filled a page at a time as they turn up."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from nlpcore.core._native cimport Span, publish, published, reserve
from nlpcore.core.strings cimport TEXT_LIMIT, Strings, next_code_point, one_text

from nlpcore.core.errors import InputError


cpdef enum Kind:
    STRIPPED = 1  # dropped at either end of a text
    DIGIT = 2  # a run of these, with at most one POINT inside, is written once
    POINT = 4
    IN_CONTEXT = 8  # its replacement depends on its neighbours, so `settle` must run first


cdef enum:
    PAGE = 128
    PAGES = 0x110000 // PAGE
    LONGEST = 14  # the most bytes that a character may become
    GROWTH = 4  # the most that UTF-8 grows, as when a Hangul syllable becomes three letters
    UNSETTLED = -1
    SHORT_WORK = 2048  # bytes for which the GIL is not worth releasing


cdef struct Entry:
    char text[LONGEST]
    uint8_t length
    uint8_t kind


# A shortcut for a byte that is a character, becomes at most one byte, and needs no neighbour.
cdef struct Shortcut:
    char text
    uint8_t length  # or LONGEST if there is none


# This stands for each page, and each entry in it, on which no character changes.
cdef Entry UNCHANGED


cdef enum Number:
    OUTSIDE
    WHOLE_PART
    FRACTION


@cython.final
cdef class Normalizer:
    """`rules` takes a page of characters, and gives the replacement and the `Kind` of any that may
    change. `settle` rewrites a text so that each of its characters can then be replaced alone.
    """

    cdef const void *pages[PAGES]
    cdef Shortcut shortcuts[256]
    cdef list page_owners
    cdef object rules, settle

    def __cinit__(self, rules, settle):
        self.rules, self.settle, self.page_owners = rules, settle, []
        cdef const Entry *entry
        cdef int byte
        for byte in range(256):
            self.shortcuts[byte] = Shortcut(0, LONGEST)
        for byte in range(0x80):
            entry = self.entry_of(byte)
            if entry != &UNCHANGED and entry.length <= 1 and not entry.kind & (DIGIT | IN_CONTEXT):
                self.shortcuts[byte] = Shortcut(entry.text[0], entry.length)

    def apply(self, Strings texts not None):
        cdef Strings result = Strings.__new__(Strings)
        result.reserve_spans(texts.count)
        if texts.size + texts.count < SHORT_WORK:
            self.append_all(texts, result)
        else:
            with nogil:
                self.append_all(texts, result)
        return result

    cdef int append_all(self, Strings texts, Strings result) except -1 nogil:
        cdef size_t row
        for row in range(texts.count):
            if self.append(texts.data, texts.spans[row], IN_CONTEXT, result) == UNSETTLED:
                with gil:
                    self.append_settled(one_text(self.settle(texts.at(row))), result)
        return 0

    cdef append_settled(self, Strings text, Strings result):
        self.append(text.data, text.spans[0], 0, result)

    cdef int append(
        self, const char *data, Span span, uint8_t refused, Strings result
    ) except -2 nogil:
        """Add one text to `result`, unless it has a character of a `refused` kind."""
        cdef const uint8_t *text = <const uint8_t *> data
        self.strip(text, &span)
        cdef size_t at = span.start, end = span.end, begun, ahead
        cdef char *start = reserve(
            &result.own_data, result.size + GROWTH * (end - at) + sizeof(Entry)
        ) + result.size
        cdef char *out = start
        cdef const Entry *entry
        cdef Shortcut shortcut
        cdef Number number = OUTSIDE
        result.data = result.own_data.data
        while at < end:
            shortcut = self.shortcuts[text[at]]
            if shortcut.length != LONGEST and number == OUTSIDE:
                out[0] = shortcut.text
                at, out = at + 1, out + shortcut.length
                continue
            begun = at
            entry = self.entry_of(next_code_point(text, &at, end))
            if entry == &UNCHANGED:
                if begun + 4 <= end:
                    memcpy(out, text + begun, 4)
                else:
                    memcpy(out, text + begun, at - begun)
                out, number = out + (at - begun), OUTSIDE
                continue
            if entry.kind & refused:
                return UNSETTLED
            if entry.kind & DIGIT:
                if number != OUTSIDE:
                    continue
                number = WHOLE_PART
            elif number != OUTSIDE:
                ahead = at
                if number == WHOLE_PART and entry.kind & POINT and at < end:
                    if self.entry_of(next_code_point(text, &ahead, end)).kind & DIGIT:
                        number = FRACTION
                        continue
                number = OUTSIDE
            memcpy(out, entry, sizeof(Entry))
            out += entry.length
        if result.size + (out - start) > 3 * <size_t> TEXT_LIMIT:
            with gil:
                raise InputError("a text is too long once it is normalised: split it")
        result.spans[result.count] = Span(result.size, result.size + (out - start))
        result.size += out - start
        result.count += 1
        return 0

    cdef int strip(self, const uint8_t *text, Span *span) except -1 nogil:
        cdef size_t at, last
        while span.start < span.end:
            at = span.start
            if not self.entry_of(next_code_point(text, &at, span.end)).kind & STRIPPED:
                break
            span.start = at
        while span.start < span.end:
            last = span.end - 1
            while last > span.start and text[last] >> 6 == 0b10:
                last -= 1
            at = last
            if not self.entry_of(next_code_point(text, &at, span.end)).kind & STRIPPED:
                break
            span.end = last
        return 0

    cdef inline const Entry *entry_of(self, uint32_t code) except NULL nogil:
        cdef const void *page
        while (page := published(&self.pages[code // PAGE])) == NULL:
            with gil:
                self.fill_page(code // PAGE)
        return <const Entry *> page + (0 if page == &UNCHANGED else code % PAGE)

    cdef fill_page(self, uint32_t number):
        characters = "".join([chr(code) for code in range(number * PAGE, (number + 1) * PAGE)])
        rules = {} if 0xD800 <= number * PAGE <= 0xDFFF else self.rules(characters)
        if all(rule == (each, 0) for each, rule in rules.items()):
            publish(&self.pages[number], &UNCHANGED)
            return
        cdef bytearray page = bytearray()
        for each in characters:
            text, kind = rules.get(each, (each, 0))
            replacement = text.encode()
            page += replacement.ljust(LONGEST) + bytes([len(replacement), kind])
        self.page_owners.append(page)
        publish(&self.pages[number], <char *> page)
