"""Cutting a text into the tokens that the signals count. Of each, only a key and a length is kept.

SIMD scans find the chunks between ASCII spaces, and mark the bytes that are not ASCII letters.
Most chunks have no such byte and are one token. In the others, only the marked bytes are visited.

A script without spaces is cut into words of about their usual size, with no dictionary. That is
enough to count words and to see repeats, and it works for any language.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free

from nlpcore.core._native cimport Span, load64, lowest_bit, reserve
from nlpcore.core._simd cimport SCAN_SLACK, simd
from nlpcore.curation.signals._affixes cimport (
    infix_size,
    is_address,
    is_emoticon,
    prefix_size,
    suffix_size,
)
from nlpcore.curation.signals._characters cimport (
    COMBINING,
    DIGIT,
    LETTER,
    PUNCTUATION,
    SIGN,
    SPACE,
    SYLLABIC,
    TERMINAL,
    UNSPACED,
    Character,
    first_of,
    length_of,
)
from nlpcore.curation.signals._keys cimport key_of


cdef enum:
    SYLLABLES_PER_WORD = 2
    THAI_LETTERS_PER_WORD = 4
    MARKS_PER_LOAD = 56  # that a 64-bit load holds, whichever bit of a byte they start at


cdef struct Cursor:
    TokenList tokens
    const char *text
    const char *limit  # of what may be read
    const uint8_t *non_letters  # a bit for each byte of the text
    Memory *suffixes
    size_t words_before_sentence


# Some characters in a row: where they end, their length, and the union of their traits.
cdef struct Stretch:
    const char *end
    uint32_t length
    uint32_t traits


@cython.final
cdef class Tokenizer:
    """Owns the memory of one thread's tokens, which last until it splits the next text."""

    def __dealloc__(self):
        free(self.chunks.data)
        free(self.non_letters.data)
        free(self.keys.data)
        free(self.offsets.data)
        free(self.suffixes.data)

    cdef int split(
        self, const char *text, size_t size, size_t readable, TokenList *tokens
    ) except -1 nogil:
        cdef size_t room = (size + 1) // 2 + SCAN_SLACK
        cdef Span *chunks = <Span *> reserve(&self.chunks, room * sizeof(Span))
        cdef uint64_t *marks = <uint64_t *> reserve(&self.non_letters, (size // 64 + 2) * 8)
        cdef Span whole = Span(0, size)
        cdef int64_t bounds[2]
        simd().split_words(text, readable, &whole, 1, True, chunks, bounds)
        marks[size // 64] = marks[size // 64 + 1] = 0
        simd().mark_non_letters(text, size, readable, marks)

        cdef TokenList empty = TokenList(
            <uint64_t *> reserve(&self.keys, size * sizeof(uint64_t)),
            <uint32_t *> reserve(&self.offsets, (size + 1) * sizeof(uint32_t)),
            0, 0, 0, 0, 0, 0, 0, False,
        )
        empty.offsets[0] = 0
        cdef Cursor cursor = Cursor(
            empty, text, text + readable, <uint8_t *> marks, &self.suffixes, 0
        )
        cdef const char *start
        cdef const char *end
        cdef int64_t letters, i
        for i in range(bounds[1]):
            start, end = text + chunks[i].start, text + chunks[i].end
            letters = letters_at(&cursor, start)
            if letters >= end - start:
                count_piece(&cursor, end - start)
                add_word(&cursor, start, end, end - start)
            elif 0 < letters == end - start - 1 and suffix_size(start, end):  # as in "word,"
                count_piece(&cursor, end - start)
                add_word(&cursor, start, end - 1, letters)
                add_stretch(&cursor, end - 1, Stretch(end, 1, first_of(end - 1, end).traits))
            else:
                split_chunk(&cursor, start, end)
        end_sentence(&cursor)
        tokens[0] = cursor.tokens
        return 0


cdef int split_chunk(Cursor *cursor, const char *at, const char *end) except -1 nogil:
    cdef Stretch piece
    cdef Character after
    while at < end:
        piece = stretch_at(cursor, at, end)
        if piece.end > at:
            count_piece(cursor, piece.length)
            if may_split(piece.traits) and not is_emoticon(at, piece.end):
                cut_piece(cursor, at, piece.end)
            else:
                add_stretch(cursor, at, piece)
        after = first_of(piece.end, end)
        if after.traits & UNSPACED:
            at = split_unspaced(cursor, piece.end, end)
        else:
            at = piece.end + after.size
    return 0


cdef inline bint may_split(uint32_t traits) noexcept nogil:
    return traits & SIGN or (traits & DIGIT and traits & LETTER)


cdef int cut_piece(Cursor *cursor, const char *start, const char *end) except -1 nogil:
    """Add the prefixes of a piece, the parts of its stem, and its suffixes."""
    cdef size_t size, count = 0
    cdef uint32_t *sizes = NULL
    while size := prefix_size(start, end):
        add_token(cursor, start, start + size)
        start += size
    while size := suffix_size(start, end):
        sizes = <uint32_t *> reserve(cursor.suffixes, (count + 1) * sizeof(uint32_t))
        sizes[count] = size
        count += 1
        end -= size
    cut_stem(cursor, start, end)
    while count:
        count -= 1
        add_token(cursor, end, end + sizes[count])
        end += sizes[count]
    return 0


cdef inline void cut_stem(Cursor *cursor, const char *start, const char *end) noexcept nogil:
    cdef const char *part = start
    cdef const char *at = past_letters(cursor, start, end)
    cdef size_t size
    while at < end:
        if size := infix_size(start, at, end):
            if part == start and is_address(start, end):
                break
            add_token(cursor, part, at)
            add_token(cursor, at, at + size)
            part = at + size
        at = past_letters(cursor, at + (size or first_of(at, end).size), end)
    add_token(cursor, part, end)


cdef const char *split_unspaced(Cursor *cursor, const char *at, const char *end) noexcept nogil:
    """Add the words of a run of letters without spaces, and return where the run ends."""
    cdef Character character = first_of(at, end)
    cdef const char *start
    cdef uint32_t script, room, length
    cursor.tokens.has_unspaced = True
    while script := character.traits & UNSPACED:
        room = SYLLABLES_PER_WORD if script == SYLLABIC else THAI_LETTERS_PER_WORD
        start, length = at, 0
        while (room and character.traits & script) or character.traits & COMBINING:
            room -= character.traits & script != 0
            length += length_of(character)
            at += character.size
            character = first_of(at, end)
        count_piece(cursor, length)
        add_word(cursor, start, at, length)
    # One mark after the run does the work of a space, and so is no token.
    if character.traits & TERMINAL:
        end_sentence(cursor)
    return at + character.size if character.traits & PUNCTUATION else at


cdef inline Stretch stretch_at(Cursor *cursor, const char *at, const char *end) noexcept nogil:
    """The characters up to `end`, a space or a letter of an unspaced script."""
    cdef Stretch stretch = Stretch(at, 0, 0)
    cdef Character character
    while True:
        stretch.end = past_letters(cursor, at, end)
        stretch.length += stretch.end - at
        stretch.traits |= LETTER if stretch.end > at else 0
        character = first_of(stretch.end, end)
        if stretch.end == end or character.traits & (SPACE | UNSPACED):
            return stretch
        stretch.length += length_of(character)
        stretch.traits |= character.traits
        at = stretch.end + character.size


cdef inline Py_ssize_t letters_at(Cursor *cursor, const char *at) noexcept nogil:
    """The number of ASCII letters in a row, up to `MARKS_PER_LOAD`."""
    cdef size_t index = at - cursor.text
    cdef uint64_t marks = load64(cursor.non_letters + index // 8) >> index % 8
    return lowest_bit(marks | <uint64_t> 1 << MARKS_PER_LOAD)


cdef inline const char *past_letters(
    Cursor *cursor, const char *at, const char *end
) noexcept nogil:
    cdef Py_ssize_t letters
    while True:
        letters = min(letters_at(cursor, at), end - at)
        at += letters
        if letters < MARKS_PER_LOAD:
            return at


cdef inline void add_token(Cursor *cursor, const char *start, const char *end) noexcept nogil:
    if start < end:
        add_stretch(cursor, start, stretch_at(cursor, start, end))


cdef inline void add_stretch(Cursor *cursor, const char *start, Stretch token) noexcept nogil:
    add_word(cursor, start, token.end, token.length)
    if token.traits & (LETTER | DIGIT):
        cursor.tokens.numbers += not token.traits & LETTER
        return
    cursor.tokens.signs += 1
    cursor.tokens.length_of_signs += token.length
    if token.traits & TERMINAL and first_of(start, token.end).size == token.end - start:
        end_sentence(cursor)


cdef inline void add_word(
    Cursor *cursor, const char *start, const char *end, uint32_t length
) noexcept nogil:
    cdef size_t count = cursor.tokens.count
    cursor.tokens.keys[count] = key_of(start, end - start, cursor.limit - start)
    cursor.tokens.offsets[count + 1] = cursor.tokens.offsets[count] + length
    cursor.tokens.count = count + 1


cdef inline void count_piece(Cursor *cursor, size_t length) noexcept nogil:
    cursor.tokens.pieces += 1
    cursor.tokens.longest_piece = max(cursor.tokens.longest_piece, length)


cdef inline void end_sentence(Cursor *cursor) noexcept nogil:
    cdef size_t words = cursor.tokens.count - cursor.tokens.signs
    cursor.tokens.sentences += words > cursor.words_before_sentence
    cursor.words_before_sentence = words
