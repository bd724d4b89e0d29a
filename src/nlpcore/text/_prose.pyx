"""Blanking what is no prose: mail headers, markup, addresses and encoded data.

Each is overwritten with spaces. Each starts and ends at ASCII, so no character is cut in two.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memchr, memcmp, memcpy, memset

from nlpcore.core._native cimport regain_gil, release_gil_for
from nlpcore.core.strings cimport Strings
from nlpcore.text._blanking cimport writable_copy

cdef enum:
    LONGEST_ENTITY = 10
    LONGEST_TAG = 1000
    SHORTEST_ENCODED = 20


def prose_of(Strings texts not None):
    """The texts with only their prose. One that has none, such as a bare URL, stays as it is."""
    cdef Strings result = writable_copy(texts)
    cdef size_t row, start, size
    cdef char *text
    state = release_gil_for(texts.size)
    for row in range(texts.count):
        start, size = texts.spans[row].start, texts.spans[row].end - texts.spans[row].start
        text = <char *> result.data + start
        blank_mail_header(text, text + size)
        blank_entities(text, text + size)
        blank_tags(text, text + size)
        blank_codes(text, text + size)
        if size and not has_letter(text, text + size):
            memcpy(text, texts.data + start, size)
    regain_gil(state)
    return result


cdef void blank_mail_header(char *line, char *end) noexcept nogil:
    """Blank the fields of a header, but for the words of its subject."""
    cdef char *body = mail_body(line, end)
    cdef char *stop
    cdef bint is_blanked = False
    while line < body:
        stop = next_line(line, body)
        if starts_with(line, stop, b"Subject:", 8):
            is_blanked = False
            blank(line, line + 8)
        elif not is_indent(line[0]):  # An indented line continues the field above it.
            is_blanked = is_field(line, stop)
        if is_blanked:
            blank(line, stop)
        line = stop


cdef char *mail_body(char *text, char *end) noexcept nogil:
    """Where a text's header ends. One has From and Subject, and ends at an empty line."""
    cdef char *line = text
    cdef bint has_sender = False, has_subject = False
    while line < end and line[0] != b"\n" and line[0] != b"\r":
        has_sender |= starts_with(line, end, b"From:", 5)
        has_subject |= starts_with(line, end, b"Subject:", 8)
        line = next_line(line, end)
    return line if has_sender and has_subject and line < end else text


cdef bint is_field(const char *line, const char *end) noexcept nogil:
    cdef const char *at = line
    while at < end and (is_alphanumeric(at[0]) or at[0] == b"-"):
        at += 1
    return at > line and starts_with(at, end, b":", 1)


cdef void blank_entities(char *at, char *end) noexcept nogil:
    """The brackets of escaped markup are put back, so that `blank_tags` finds it too."""
    cdef char *stop
    cdef char bracket
    while (at := find(at, end, b"&")) < end:
        stop = at + 1
        while stop < end and (is_alphanumeric(stop[0]) or stop[0] == b"#"):
            stop += 1
        # The name in AT&T; is too short for an entity.
        if 2 < stop - at <= LONGEST_ENTITY and starts_with(stop, end, b";", 1):
            bracket = b" "
            if starts_with(at, end, b"&lt;", 4):
                bracket = b"<"
            elif starts_with(at, end, b"&gt;", 4):
                bracket = b">"
            blank(at, stop)
            stop[0] = bracket
        at = stop


cdef void blank_tags(char *at, char *end) noexcept nogil:
    """A tag is a name in angle brackets, alone or with an attribute, so "a<b or c>d" has none."""
    cdef char *name
    cdef char *stop
    cdef bint has_attribute, has_more
    while (at := find(at, end, b"<")) < end:
        name = stop = at + 1 + starts_with(at, end, b"</", 2)
        while stop < end and is_alphanumeric(stop[0]):
            stop += 1
        if stop > name and is_letter(name[0]):
            has_attribute = has_more = False
            while stop < end and stop - at < LONGEST_TAG and stop[0] != b">" and stop[0] != b"<":
                has_attribute |= has_more and stop[0] == b"="
                has_more |= is_alphanumeric(stop[0])
                stop += 1
            if starts_with(stop, end, b">", 1) and has_attribute == has_more:
                blank(at, stop)
        at += 1


cdef void blank_codes(char *at, char *end) noexcept nogil:
    """Blank each run of visible ASCII that is an address, encoded data or a field's name."""
    cdef char *start
    cdef bint is_word
    while at < end:
        start, is_word = at, True
        while at < end and b" " < <uint8_t> at[0] <= b"~":
            is_word &= is_letter(at[0])
            at += 1
        if not is_word and (is_address(start, at) or is_encoded(start, at) or is_name(start, at)):
            blank(start, at)
        at += at < end


cdef bint is_name(char *start, char *end) noexcept nogil:
    """Whether a run is like ``Reply-To:``, which outlasts a header that was put on one line."""
    return (end - 1)[0] == b":" and is_field(start, end) and find(start, end, b"-") < end


cdef bint is_address(const char *start, const char *end) noexcept nogil:
    """Whether a run has ``://``, or between letters or digits either an @ or two dots."""
    cdef const char *at = start + 1
    cdef size_t dots = 0
    while at + 1 < end:
        if is_alphanumeric((at - 1)[0]) and is_alphanumeric(at[1]):
            dots += at[0] == b"."
            if at[0] == b"@" or dots == 2:
                return True
        elif starts_with(at, end, b"://", 3):
            return True
        at += 1
    return False


cdef bint is_encoded(const char *start, const char *end) noexcept nogil:
    """Whether a long run has few small letters, and digits or odd signs, as Base64 has."""
    cdef Py_ssize_t size = end - start, small = 0, i
    cdef bint is_odd = False
    if size < SHORTEST_ENCODED:
        return False
    for i in range(size):
        small += b"a" <= start[i] <= b"z"
        is_odd |= is_digit(start[i]) or start[i] in b"#$%*+<=>@^`"
    return is_odd and 2 * small <= size


cdef bint has_letter(const char *at, const char *end) noexcept nogil:
    while at < end and <uint8_t> at[0] < 128 and not is_letter(at[0]):
        at += 1
    return at < end


cdef inline void blank(char *start, const char *end) noexcept nogil:
    memset(start, 32, end - start)


cdef inline char *find(char *at, char *end, char byte) noexcept nogil:
    """The next place of a byte, or else `end`."""
    cdef char *found = <char *> memchr(at, byte, end - at)
    return found if found else end


cdef inline char *next_line(char *at, char *end) noexcept nogil:
    at = find(at, end, b"\n")
    return at + (at < end)


cdef inline bint starts_with(
    const char *at, const char *end, const char *prefix, Py_ssize_t size
) noexcept nogil:
    return end - at >= size and not memcmp(at, prefix, size)


cdef inline bint is_indent(char byte) noexcept nogil:
    return byte == b" " or byte == b"\t"


cdef inline bint is_letter(char byte) noexcept nogil:
    return b"a" <= byte | 32 <= b"z"


cdef inline bint is_digit(char byte) noexcept nogil:
    return b"0" <= byte <= b"9"


cdef inline bint is_alphanumeric(char byte) noexcept nogil:
    return is_letter(byte) or is_digit(byte)
