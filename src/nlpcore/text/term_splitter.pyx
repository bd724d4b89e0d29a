"""Cutting text of any script into the terms that it is searched by.

A term is a run of letters, digits and marks. In a script without spaces, each character and each
pair of neighbours is one. What a code point is comes from `unicodedata`, a page at a time.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport Memory, Span, load64, lowest_bit, reserve
from nlpcore.core._simd cimport simd
from nlpcore.core.strings cimport Strings, Tokens, next_code_point
from nlpcore.text.scripts cimport FIRST_UNIFIED, LAST_UNIFIED
from nlpcore.text.utf8 cimport encode_utf8

import unicodedata

import numpy as np

from nlpcore.text.folding import folded_form

cdef enum:
    UNLOADED, GAP, SPACED, UNSPACED, MARK, INVISIBLE, SIGN

cdef enum:
    KIND_SHIFT = 24
    COMPOSES = 1 << 23  # the text must be normalised first
    TWO_LETTERS = 1 << 22  # in place of a code point, there are two bytes of ASCII
    POINT = (1 << 21) - 1
    PAGE = 128
    FIRST_WIDE = 0xFF01  # the full-width form of "!"
    ASCII_BATCH = 64  # the most texts that are split in one call
    WINDOW = 32  # `simd().fold_ascii` finishes this many bytes even if they are not ASCII.
    PAUSE = 256  # Where `fold_spaced` takes hardly a character, it rests for this many bytes.

# By `folds`, `lowers` and code point: ``kind << KIND_SHIFT | flags | the code point to write``.
cdef uint32_t tables[2][2][0x110000]

UNSPACED_NAMES = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
LIGATURES = {point: unicodedata.normalize("NFKC", chr(point)) for point in range(0xFB00, 0xFB07)}

# Typographers' and Chinese punctuation, as a keyboard has it. NFKC does the full-width forms.
PLAIN_SIGNS = {
    sign: plain
    for plain, signs in {
        "'": "‘’‚‹›´",
        '"': "“”„«»「」『』《》〈〉¿¡",
        ".": "。…।॥",
        ",": "、،",
        "?": "؟",
        "-": "‐‑‒–—−",
    }.items()
    for sign in signs
}


# What becomes of a run of a script without spaces.
cpdef enum:
    PAIRS
    CHARACTERS
    RUNS  # the run is one term, and unless signs are kept an underscore is a letter
    CHARACTERS_AND_SIGNS  # as CHARACTERS, and punctuation, symbols and emoji are letters


cdef struct Rules:
    bint lowers
    int unspaced
    bint folds
    bint keeps_signs
    int32_t *origins  # NULL, or for each byte that is written, the index of its character


def split_terms(
    Strings texts not None, bint lowers, int unspaced, bint folds=False, bint keeps_signs=False
):
    """The terms of each text, which `folds` puts in the forms of ``folding.py``.

    With `keeps_signs`, the bytes between the terms have the text's ASCII punctuation.
    """
    cdef Rules rules = Rules(lowers, unspaced, folds, keeps_signs, NULL)
    cdef Tokens terms = Tokens.__new__(Tokens)
    cdef size_t size = 0, row
    for row in range(texts.count):
        size += texts.spans[row].end - texts.spans[row].start
    terms.reserve_rows(texts.count)
    terms.rows, terms.data = texts.count, reserve(&terms.own_data, size + size // 8 + texts.count)
    terms.reserve_spans(size // 4)
    if size < 2048:
        split_all(texts, rules, terms)
    else:
        with nogil:
            split_all(texts, rules, terms)
    return terms


def trace_terms(str text not None, bint lowers, int unspaced, bint folds, bint keeps_signs):
    """A text in normal form, its terms, and for each of their bytes the character it came from."""
    text = normalized(text)
    cdef bytes encoded = text.encode()
    origins = np.empty(most_written(len(encoded)), np.int32)
    cdef int32_t[::1] view = origins
    cdef Rules rules = Rules(lowers, unspaced, folds, keeps_signs, &view[0])
    cdef Tokens terms = Tokens.__new__(Tokens)
    terms.reserve_rows(1)
    split_any(encoded, len(encoded), rules, terms, True)
    terms.rows, terms.offsets[1] = 1, terms.count
    return text, terms, origins


def places_of(Tokens terms not None, const int32_t[::1] origins):
    """The start and the end in the text of each term that lies in the bytes of `trace_terms`."""
    result = np.empty((terms.count, 2), np.int32)
    cdef int32_t[:, ::1] places = result
    cdef size_t i
    for i in range(terms.count):
        places[i, 0] = origins[terms.spans[i].start]
        places[i, 1] = origins[terms.spans[i].end - 1] + 1
    return result


cdef inline size_t most_written(size_t size) noexcept nogil:
    return 2 * size + 4


cdef int split_all(Strings texts, Rules rules, Tokens terms) except -1 nogil:
    cdef const uint8_t *text
    cdef size_t row = 0, stop, size
    while row < texts.count:
        stop = min(row + ASCII_BATCH, texts.count)
        row += split_ascii(texts, row, stop, rules, terms)
        if row == stop:
            continue
        text = <const uint8_t *> texts.data + texts.spans[row].start
        size = texts.spans[row].end - texts.spans[row].start
        if not split_any(text, size, rules, terms, False):
            split_composed(text, size, rules, terms)
        row += 1
        terms.offsets[row] = terms.count
    return 0


cdef int split_composed(
    const uint8_t *text, size_t size, Rules rules, Tokens terms
) except -1 nogil:
    """Normalising holds the GIL, so it spans only the words from the first to the last in need."""
    cdef size_t first = size, stop = 0, at = 0
    while at < size:
        if text[at] < 0xC0:
            at += 1
        elif entry_for(next_code_point(text, &at, size), rules) & COMPOSES:
            first, stop = min(first, at), at
    stop = max(first, stop)  # Bytes that are not UTF-8 may have hidden the character.
    while first and text[first - 1] != b" ":
        first -= 1
    while stop < size and text[stop] != b" ":
        stop += 1
    cdef Memory composed = Memory(NULL, 0)
    try:
        size = compose(<const char *> text, size, first, stop, &composed)
        split_any(<const uint8_t *> composed.data, size, rules, terms, True)
    finally:
        free(composed.data)
    return 0


cdef Py_ssize_t compose(
    const char *text, size_t size, size_t first, size_t stop, Memory *out
) except -1 with gil:
    """Copy a text with its bytes from `first` to `stop` in normal form, and return its size."""
    middle = normalized(text[first:stop].decode("utf-8", "replace")).encode()
    cdef bytes composed = b"".join([text[:first], middle, text[stop:size]])
    memcpy(reserve(out, len(composed) + 1), <const char *> composed, len(composed) + 1)
    return len(composed)


cdef str normalized(str text):
    # Most lines are in normal form already, which is quick to see.
    text = "\n".join([unicodedata.normalize("NFC", line) for line in text.split("\n")])
    for point, letters in LIGATURES.items():  # This is far quicker than `str.translate`.
        text = text.replace(chr(point), letters)
    return text


cdef int split_ascii(
    Strings texts, size_t first, size_t stop, Rules rules, Tokens terms
) except -1 nogil:
    """Split the texts from `first` on while they are ASCII, and return their number."""
    cdef Span folded[ASCII_BATCH]
    cdef size_t start = terms.size, count = 0, size, row
    cdef const uint8_t *text
    for row in range(first, stop):
        text = <const uint8_t *> texts.data + texts.spans[row].start
        size = texts.spans[row].end - texts.spans[row].start
        terms.data = reserve(&terms.own_data, terms.size + size + 1)
        if not fold_ascii(text, size, rules, <uint8_t *> terms.own_data.data + terms.size):
            break
        folded[count] = Span(terms.size, terms.size + size)
        terms.own_data.data[terms.size + size] = b" "
        terms.size += size + 1
        count += 1
    cdef int64_t *offsets = terms.offsets + first
    terms.reserve_spans(terms.count + (terms.size - start) // 2 + count)
    simd().split_words(
        terms.data, terms.size, folded, count, False, terms.spans + terms.count, offsets
    )
    for row in range(count + 1):
        offsets[row] += terms.count
    terms.count = offsets[count]
    if rules.keeps_signs:
        for row in range(count):
            text = <const uint8_t *> texts.data + texts.spans[first + row].start
            start, size = folded[row].start, folded[row].end - folded[row].start
            restore_signs(text, size, <uint8_t *> terms.own_data.data + start)
    return count


cdef inline bint fold_ascii(
    const uint8_t *text, size_t size, Rules rules, uint8_t *out
) noexcept nogil:
    cdef uint8_t first_kept = b"_" if joins_underscores(rules) else b"0", last_kept = first_kept
    if rules.unspaced == CHARACTERS_AND_SIGNS:
        first_kept, last_kept = b"!", b"~"
    return simd().fold_ascii(text, size, rules.lowers, first_kept, last_kept, out)


cdef inline void restore_signs(const uint8_t *text, size_t size, uint8_t *folded) noexcept nogil:
    """Put back the punctuation of ASCII that was blanked, once the folded bytes are split."""
    cdef size_t at
    for at in range(size):
        folded[at] = text[at] if (folded[at] == b" ") & (b" " < text[at] <= b"~") else folded[at]


cdef inline bint joins_underscores(Rules rules) noexcept nogil:
    return rules.unspaced == RUNS and not rules.keeps_signs


cdef inline uint32_t entry_for(uint32_t point, Rules rules) except 0 nogil:
    """A code point's entry in the table, where a sign has become a letter or a gap."""
    cdef uint32_t entry = tables[rules.folds][rules.lowers][point] or load_page(point, rules)
    if entry >> KIND_SHIFT != SIGN:
        return entry
    if rules.unspaced == CHARACTERS_AND_SIGNS or (point == b"_" and joins_underscores(rules)):
        return SPACED << KIND_SHIFT | entry & POINT
    return GAP << KIND_SHIFT


cdef inline size_t write(uint32_t entry, uint8_t *out) noexcept nogil:
    if not entry & TWO_LETTERS:
        return encode_utf8(entry & POINT, out)
    out[0], out[1] = <uint8_t> (entry >> 8), <uint8_t> entry
    return 2


cdef inline uint64_t lead_bits(const uint8_t *window) noexcept nogil:
    """A bit for each byte that starts a character of several bytes."""
    cdef uint64_t bits = 0, word
    cdef size_t at
    for at in range(0, <size_t> WINDOW, 8):
        word = load64(window + at)
        word &= word << 1 & <uint64_t> 0x8080808080808080u
        bits |= (word * <uint64_t> 0x0002040810204081u >> 56) << at
    return bits


cdef Py_ssize_t fold_spaced(
    const uint8_t *text, size_t size, Rules rules, uint8_t *out, size_t *written
) except -1 nogil:
    """Fold the start of a text, with spaces for gaps, and return how many of its bytes that took.

    It stops at a mark, at a ligature, at a character of a script without spaces, or near the end.
    Each window is folded as ASCII, and its other characters are then written over their places.
    If signs are to be restored, it also stops before any byte could move.
    """
    cdef const uint32_t *entries = tables[rules.folds][rules.lowers]
    cdef size_t at = 0, end = 0, whole, step, width, lead, after
    cdef uint32_t entry, first
    cdef uint64_t leads
    while at + WINDOW < size:
        leads = 0 if fold_ascii(text + at, WINDOW, rules, out + end) else lead_bits(text + at)
        step = width = whole = WINDOW + (leads >> WINDOW - 1)  # bytes read, and bytes written
        while leads:
            lead, leads = lowest_bit(leads), leads & leads - 1
            # Most are letters of two bytes that stay so, as in Greek, Cyrillic and accented Latin.
            first = text[at + lead]
            entry = entries[(first & 31) << 6 | text[at + lead + 1] & 63]
            if first < 0xE0 and entry - <uint32_t> (SPACED << KIND_SHIFT | 0x80) < 0x780:
                out[end + lead], out[end + lead + 1] = 0xC0 | entry >> 6, 0x80 | entry & 63
                continue
            after = at + lead
            entry = entry_for(next_code_point(text, &after, size), rules)
            if entry & COMPOSES or entry >> KIND_SHIFT == UNSPACED or rules.keeps_signs:
                step, width, size = lead, lead, 0
                break
            step, width = after - at, lead + (entry >> KIND_SHIFT == GAP)
            if entry >> KIND_SHIFT == SPACED:
                width += write(entry, out + end + lead)
            if step != width:  # The rest of the window has moved, and so is folded again.
                break
            step = width = max(whole, step)
        at, end = at + step, end + width
    written[0] = end
    return at


cdef Py_ssize_t split_folded(Span folded, Tokens terms, size_t count) except -1 nogil:
    """Add the words of some folded bytes after `count` terms, and return their number."""
    cdef int64_t offsets[2]
    terms.reserve_spans(count + (folded.end - folded.start) // 2 + 1)
    simd().split_words(
        terms.data, terms.own_data.capacity, &folded, 1, False, terms.spans + count, offsets
    )
    return offsets[1]


cdef int split_any(
    const uint8_t *text, size_t size, Rules rules, Tokens terms, bint is_composed
) except -1 nogil:
    """Add a text's terms and return True, or return False if it must be normalised first."""
    terms.data = reserve(&terms.own_data, terms.size + most_written(size))
    cdef uint8_t *data = <uint8_t *> terms.own_data.data
    cdef size_t at = 0, end = terms.size, count = terms.count
    # The starts of the open term and of the character before it.
    cdef size_t start = end, previous = end
    cdef uint32_t open_kind = GAP, entry, kind, point = 0
    cdef bint follows_unspaced = False
    cdef size_t next_try = 0, taken, written, traced = 0
    cdef int32_t characters = 0
    while True:
        if rules.origins:
            for traced in range(traced, end):
                rules.origins[traced] = characters - 1
            traced, characters = end, characters + 1
        elif open_kind == GAP and next_try <= at < size:
            taken = fold_spaced(text + at, size - at, rules, data + end, &written)
            count += split_folded(Span(end, end + written), terms, count)
            if written and data[end + written - 1] != b" ":  # The last word may go on.
                count -= 1
                start, open_kind = terms.spans[count].start, SPACED
            if rules.keeps_signs:
                restore_signs(text + at, taken, data + end)
            at, end = at + taken, end + written
            next_try = at if taken > 3 else at + PAUSE
        entry = GAP << KIND_SHIFT
        if at < size:
            point = next_code_point(text, &at, size)
            entry = entry_for(point, rules)
            if entry & COMPOSES and not is_composed:
                return False
        else:
            at += 1
        kind = entry >> KIND_SHIFT
        if kind == INVISIBLE or (kind == MARK and open_kind == GAP):
            continue
        if kind != MARK and not (kind == open_kind and (kind == SPACED or rules.unspaced == RUNS)):
            if open_kind != GAP:
                terms.reserve_spans(count + 2)
                if follows_unspaced:
                    terms.spans[count] = Span(previous, end)
                    count += 1
                terms.spans[count] = Span(start, end)
                count += 1
            follows_unspaced = kind == open_kind == UNSPACED and rules.unspaced == PAIRS
            previous, start, open_kind = start, end, kind
        if at > size:
            data[end] = b" "
            terms.size, terms.count = end + 1, count
            return True
        if kind != GAP:
            end += write(entry, data + end)
        elif rules.keeps_signs:
            data[end] = ascii_sign(point)
            end += 1


cdef inline uint8_t ascii_sign(uint32_t point) noexcept nogil:
    """The sign of ASCII that a character is, at either width, or else a space."""
    if FIRST_WIDE <= point < FIRST_WIDE + 94:
        return point - FIRST_WIDE + 33
    return point if point < 128 else 32


cdef uint32_t load_page(uint32_t wanted, Rules rules) except 0 with gil:
    cdef uint32_t *table = tables[rules.folds][rules.lowers]
    cdef uint32_t point
    for point in range(wanted - wanted % PAGE, wanted - wanted % PAGE + PAGE):
        if not FIRST_UNIFIED <= point <= LAST_UNIFIED:
            table[point] = entry_of(point, rules.lowers, rules.folds)
        elif rules.folds:
            table[point] = UNSPACED << KIND_SHIFT | ord(folded_form(chr(point)))
        else:
            table[point] = UNSPACED << KIND_SHIFT | point
    return table[wanted]


cdef uint32_t entry_of(uint32_t point, bint lowers, bint folds) except 0:
    character = chr(point)
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if point in (0xAD, 0x200C, 0x200D, 0x2060, 0xFEFF) or "VARIATION SELECTOR" in name:
        return INVISIBLE << KIND_SHIFT
    if category[0] == "M":
        is_dropped = folds and not folded_form(character)
        return (INVISIBLE if is_dropped else MARK) << KIND_SHIFT | COMPOSES | point
    if category[0] == "Z" or category in ("Cc", "Cf"):
        return GAP << KIND_SHIFT
    plain = unicodedata.normalize("NFKC", character)
    plain = plain if len(plain) == 1 and category != "No" else character  # x² is not x2
    if category[0] != "L" and category not in ("Nd", "Nl"):
        return SIGN << KIND_SHIFT | ord(PLAIN_SIGNS.get(plain, plain))
    if lowers:
        plain = plain.lower()[0].replace("ς", "σ")
    is_unspaced = category != "Nd" and unicodedata.name(plain, "CJK").startswith(UNSPACED_NAMES)
    composes = point in LIGATURES or 0x1160 <= point < 0x1200  # the parts of a Hangul syllable
    composes |= len(unicodedata.normalize("NFC", character)) > 1  # such as a letter with a nukta
    cdef uint32_t kind = UNSPACED if is_unspaced else SPACED
    plain = folded_form(plain) if folds else plain
    point = ord(plain) if len(plain) == 1 else TWO_LETTERS | ord(plain[0]) << 8 | ord(plain[1])
    return kind << KIND_SHIFT | (COMPOSES if composes else 0) | point
