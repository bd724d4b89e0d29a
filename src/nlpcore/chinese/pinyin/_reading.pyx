"""Reading typed pinyin as a lattice of syllables.

The input falls into chunks at spaces, apostrophes and tone numbers. Each chunk is cut into
syllables in every possible way. One that cannot be may end in an unfinished syllable, or hold
initials. Failing that, it is copied, as are URLs and e-mail addresses. ``_english.pyx`` offers
copies of the chunks that are also English.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcmp

from nlpcore.chinese.pinyin._english cimport English, Phrases, is_alphanumeric, is_digit
from nlpcore.core._double_array cimport ROOT, Cell, cells_of, child_of
from nlpcore.core._native cimport Span, reserve
from nlpcore.decode._lattice cimport Edge, add_edge
from nlpcore.decode.transducer cimport MARK_BITS, Copy, Job, Reader
from nlpcore.lm._symbols cimport UNKNOWN
from nlpcore.core.strings cimport Strings, next_code_point
from nlpcore.text.word_table cimport WordTable

cdef enum:
    LONGEST = 255  # letters in a syllable
    TABLE = 0x370  # code points that `letters` covers, up to the last combining mark
    NEUTRAL_TONE = 5
    LONGEST_ENGLISH = 24  # letters in a word

# What a code point is, if not a letter.
cpdef enum:
    FOREIGN = 0
    SEPARATOR = 1
    TONE_MARK = 2  # combining
    DIAERESIS = 3

# What a chunk may hold besides whole syllables. Each level includes those before it.
cdef enum:
    NO_GUESS
    UNFINISHED_END  # after a syllable of the same chunk
    UNFINISHED_ONLY  # or as all of the chunk
    INITIALS

# What the digits in a run of letters are.
cdef enum:
    NUMBERS
    DOUBTFUL  # tones, but one between letters may also be a number
    TONES

TABLE_SIZE, LONGEST_SYLLABLE = TABLE, LONGEST

cdef float COPY_SCORE = -25  # the score of copying a letter, which is below any reading of it
# The penalty for starting a syllable with a, e or o without the apostrophe that it needs.
cdef float NO_APOSTROPHE = -1.5
# The penalty for reading a digit that could be a tone as a number.
cdef float NOT_A_TONE = -0.5

cdef const char *KEY_LETTERS = b"abcdefghijklmnopqrstuvwxyz"
cdef uint8_t[9] KEY_STARTS = [0, 3, 6, 9, 12, 15, 19, 22, 26]  # for the keys 2 to 9


cdef struct Letter:
    uint32_t start  # the byte offset in the input
    uint8_t code  # in ASCII, or one of the kinds above
    uint8_t tone  # A separator has one if it follows a doubtful digit.


cdef struct Chunk:
    const Letter *letters
    size_t count
    size_t position  # where it starts in the lattice
    bint is_keyed
    int guesses


@cython.final
cdef class SyllableReader(Reader):
    """Reads a text by some `Spellings`. `letters` has ``tone << 8 | code`` for each code point.

    Args:
        is_pinyin: Whether digits may be tones after a letter, and keys in a text with no letters.
        not_pinyin: The words that are not taken to end in an unfinished syllable.
        english: What copies cost, and which readable words may be copied.
        is_loose: Whether to read initials, and to let any last syllable be unfinished.
    """

    cdef const uint16_t[::1] letters
    cdef const Cell *cells
    cdef const int64_t[::1] firsts
    cdef const int32_t[::1] symbols
    cdef const float[::1] scores
    cdef object owner
    cdef WordTable not_pinyin
    cdef English english
    cdef bint is_pinyin, is_loose

    def __cinit__(
        self, const uint16_t[::1] letters, spellings, bint is_pinyin, WordTable not_pinyin not None,
        English english not None, bint is_loose,
    ):
        self.letters, self.owner, self.cells = letters, spellings.trie, cells_of(spellings.trie)
        _, self.firsts, self.symbols, self.scores = spellings
        self.not_pinyin, self.english, self.keeps_gaps = not_pinyin, english, True
        self.is_pinyin, self.is_loose = is_pinyin, is_loose

    cdef int read(self, Strings input, const Span *spans, size_t count, Job job) except -1 nogil:
        cdef Span text = spans[0]
        cdef Letter *letters = <Letter *> reserve(
            &job.scratch, (text.end - text.start + 1) * sizeof(Letter)
        )
        cdef bint is_keyed = False, is_read
        cdef size_t length = self.spell(<const uint8_t *> input.data, text, letters, &is_keyed)
        while length and letters[length - 1].code == SEPARATOR:
            length -= 1
        cdef bint is_spaced = not is_keyed and self.is_spaced(letters, length)
        cdef size_t at = 0, end, position = 0, last_copy = 0, width
        cdef int32_t word
        cdef Chunk chunk
        cdef Span span
        cdef Phrases phrases
        phrases.count = 0
        job.start(length)
        while at < length:
            if letters[at].code == SEPARATOR:
                at += 1
                continue
            end = end_of_chunk(letters, at, length)
            span = Span(letters[at].start, letters[end].start)
            chunk = Chunk(letters + at, end - at, position, is_keyed, NO_GUESS)
            is_read, width = letters[at].code != FOREIGN, end - at
            if is_read and is_spaced and (end < length or not self.is_loose) and self.add_one(
                job, chunk
            ):
                width = 1
            elif is_read:
                is_read = self.add_any(job, chunk, input, span, end == length, position > last_copy)
            word = self.english_word(chunk)
            if is_read and letters[end].code == SEPARATOR and letters[end].tone:
                add_doubtful_digit(
                    job, input.data, span, position, position + width, letters[end].tone,
                    self.english.foreign.word,
                )
                position, phrases.count = position + width + 1, 0
            elif is_read:
                job.allow_copy(position, position + width, span, last_resort(end - at))
                self.english.add_readable(
                    job, &phrases, position, position + width, span, word,
                    word >= 0 and self.is_syllable(chunk),
                )
                position += width
            else:
                if last_copy == position != 0:  # extend the last copy, separators included
                    job.copies[position].end = span.end
                else:
                    job.allow_copy(
                        position, position + 1, span, self.english.copy_of(input.data[span.start])
                    )
                    last_copy = position = position + 1
                self.english.add_unreadable(job, &phrases, position, span, word, input.data)
            at = end
        job.symbols.length = position
        return 0

    cdef size_t spell(
        self, const uint8_t *data, Span text, Letter *letters, bint *is_keyed
    ) noexcept nogil:
        """Decode the text into `letters` and return their number. A sentinel follows them."""
        cdef size_t at = text.start, count = 0, digits = 0, others = 0, i
        cdef Letter letter
        cdef Letter *last = NULL  # the letter just before
        cdef size_t word_start = at, judged = at  # `usage` holds up to the byte `judged`
        cdef int usage = NUMBERS
        cdef bint has_dot = False
        while at < text.end:
            letter = self.next_letter(data, &at, text.end)
            if letter.code <= SEPARATOR:
                word_start = at
            elif last != NULL and is_digit(letter.code) and letter.start >= judged:
                judged = word_start
                usage = self.usage_of_digits(data, &judged, text.end)
            if last != NULL and self.is_pinyin and (
                usage != NUMBERS or not is_digit(letter.code)
            ) and modifies(last, letter, data, at, text):
                if is_digit(letter.code):  # a tone number ends its syllable
                    letters[count] = Letter(at, SEPARATOR, 0)
                    if usage == DOUBTFUL and at < judged and self.starts_letter(data, at, text.end):
                        letters[count].tone, last.tone = last.tone, 0
                    count, last = count + 1, NULL
                continue
            if letter.code == TONE_MARK or letter.code == DIAERESIS or letter.code == b":":
                letter.code = FOREIGN
            letters[count] = letter
            has_dot |= data[letter.start] == b"."
            last = letters + count if letter.code >= b"a" else NULL
            digits += is_digit(letter.code)
            others += letter.code != SEPARATOR and not b"1" <= letter.code <= b"9"
            if letter.code == b"1":  # the key 1 is a separator only between other keys
                others += count == 0 or at == text.end or letters[count - 1].code == b"1"
            count += 1
        letters[count] = Letter(text.end, SEPARATOR, 0)
        if has_dot:
            mark_addresses(letters, count, data)
        is_keyed[0] = self.is_pinyin and not others
        if self.is_pinyin and digits:
            for i in range(count):
                if is_digit(letters[i].code) and (others or letters[i].code < b"2"):
                    letters[i].code = FOREIGN if others else SEPARATOR
        return count

    cdef inline Letter next_letter(
        self, const uint8_t *data, size_t *at, size_t end
    ) noexcept nogil:
        cdef uint32_t start = at[0], point = next_code_point(data, at, end)
        if point >= TABLE:
            point = fold_wide(point)
        point = self.letters[point] if point < TABLE else <uint32_t> FOREIGN
        return Letter(start, point & 0xFF, point >> 8)

    cdef inline bint starts_letter(self, const uint8_t *data, size_t at, size_t end) noexcept nogil:
        return self.next_letter(data, &at, end).code >= b"a"

    cdef int usage_of_digits(self, const uint8_t *data, size_t *at, size_t end) noexcept nogil:
        """Pass over a word, and judge its digits by the share of its syllables that have one.

        A digit that cannot be a tone shows that the others are numbers too, unless each syllable
        has one.
        """
        cdef size_t syllables = 0, digits = 0
        cdef bint has_number = False
        cdef uint8_t code, before = SEPARATOR
        while at[0] < end and (code := self.next_letter(data, at, end).code) > SEPARATOR:
            if code == TONE_MARK or code == DIAERESIS or code == b":":
                continue
            syllables += code in b"aeiouv" and before not in b"aeiouv"
            if is_digit(code):
                digits += before >= b"a"
                has_number |= before < b"a" or code > b"5"
            before = code
        if digits >= syllables:
            return TONES
        return DOUBTFUL if 2 * digits >= syllables and not has_number else NUMBERS

    cdef bint is_spaced(self, const Letter *letters, size_t length) noexcept nogil:
        """Whether the writer has separated every syllable, so that xian is not xi'an."""
        cdef size_t at = 0, end, chunks = 0, row
        while at < length:
            end = end_of_chunk(letters, at, length)
            if letters[at].code > SEPARATOR:
                row = self.row_of(letters + at, end - at)
                if self.firsts[row] == self.firsts[row + 1 + (end == length)]:
                    return False
                chunks += 1
            at = end
        return chunks > 1

    cdef inline size_t row_of(self, const Letter *letters, size_t count) noexcept nogil:
        cdef uint32_t node = ROOT
        cdef size_t i
        for i in range(count):
            if (node := child_of(self.cells, node, letters[i].code)) == ROOT:
                break
        return self.cells[node].value

    cdef inline bint is_syllable(self, Chunk chunk) noexcept nogil:
        cdef size_t row = self.row_of(chunk.letters, chunk.count)
        return self.firsts[row] < self.firsts[row + 1]

    cdef inline int32_t english_word(self, Chunk chunk) noexcept nogil:
        """The chunk's id among the English words, or -1. One with a tone is not English."""
        cdef char spelled[LONGEST_ENGLISH]
        cdef size_t i
        if chunk.count > LONGEST_ENGLISH:
            return -1
        for i in range(chunk.count):
            if chunk.letters[i].tone:
                return -1
            spelled[i] = chunk.letters[i].code
        return self.english.words.find_span(spelled, chunk.count, Span(0, chunk.count), -1)

    cdef inline int add_row(
        self, Job job, size_t row, size_t start, size_t end, float score, uint8_t tone
    ) except -1 nogil:
        """Add an edge for each syllable in a row of spellings, and return whether it has any."""
        cdef int64_t i
        for i in range(self.firsts[row], self.firsts[row + 1]):
            add_edge(
                job.symbols, start, end, score + self.scores[i], self.symbols[i] << MARK_BITS | tone
            )
        return self.firsts[row] < self.firsts[row + 1]

    cdef int add_one(self, Job job, Chunk chunk) except -1 nogil:
        """Add the chunk as one syllable, one position wide, and return whether it is one."""
        cdef size_t row = self.row_of(chunk.letters, chunk.count), i
        cdef uint8_t tone = 0
        for i in range(chunk.count):
            tone = chunk.letters[i].tone or tone
        return self.add_row(job, row, chunk.position, chunk.position + 1, 0, tone)

    cdef int add_any(
        self, Job job, Chunk chunk, Strings input, Span span, bint is_last, bint follows_syllable
    ) except -1 nogil:
        """Add the chunk with no more guesses than it needs, and return whether it can be read."""
        cdef size_t at
        if self.is_loose and is_last and not chunk.is_keyed:
            chunk.guesses = UNFINISHED_ONLY
        if self.add_syllables(job, chunk):
            return True
        if chunk.is_keyed or not (self.is_loose or is_last):
            return False
        for at in range(span.start, span.end):
            if b"A" <= input.data[at] <= b"Z":  # a name or an acronym
                return False
        if self.is_loose:
            chunk.guesses = INITIALS
        elif self.not_pinyin.find_span(input.data, input.size, span, -1) >= 0:
            return False
        else:
            chunk.guesses = UNFINISHED_ONLY if follows_syllable else UNFINISHED_END
        return self.add_syllables(job, chunk)

    cdef int add_syllables(self, Job job, Chunk chunk) except -1 nogil:
        """Add the chunk's syllables as edges. If they cannot cover it, add none and return 0."""
        cdef size_t start, edges = job.symbols.size
        # Until `find_best_path`, a node's choice is free to say whether it can be reached.
        job.symbols.nodes[chunk.position].choice = True
        for start in range(chunk.count):
            if job.symbols.nodes[chunk.position + start].choice:
                self.walk(job, &chunk, start, start, ROOT, 0)
        if job.symbols.nodes[chunk.position + chunk.count].choice:
            return True
        for start in range(chunk.position, chunk.position + chunk.count):
            job.symbols.nodes[start].first = job.symbols.nodes[start].choice = 0
        job.symbols.size = edges
        return False

    cdef int walk(
        self, Job job, const Chunk *chunk, size_t start, size_t at, uint32_t node, uint8_t tone
    ) except -1 nogil:
        cdef Letter letter = chunk.letters[at]
        cdef const char *codes = <const char *> &letter.code
        cdef size_t choices = 1, i, row
        cdef size_t first = chunk.position + start, last = chunk.position + at + 1
        cdef uint32_t child
        cdef float score = 0
        if tone and letter.tone:  # a syllable has only one tone
            return 0
        if chunk.is_keyed:
            codes = KEY_LETTERS + KEY_STARTS[letter.code - <uint8_t> b"2"]
            choices = KEY_LETTERS + KEY_STARTS[letter.code - <uint8_t> b"1"] - codes
        elif start and self.is_pinyin and chunk.letters[start].code in b"aeo":
            score = NO_APOSTROPHE
        for i in range(choices):
            if (child := child_of(self.cells, node, codes[i])) == ROOT:
                continue
            row = self.cells[child].value
            if self.add_row(job, row, first, last, score, tone | letter.tone):
                job.symbols.nodes[last].choice = True
            if may_be_unfinished(chunk, start, at + 1):
                if self.add_row(job, row + 1, first, last, score, tone | letter.tone):
                    job.symbols.nodes[last].choice = True
            if at + 1 < chunk.count and at + 1 - start < LONGEST:
                self.walk(job, chunk, start, at + 1, child, tone | letter.tone)
        return 0


cdef void mark_addresses(Letter *letters, size_t count, const uint8_t *data) noexcept nogil:
    """Make each URL and e-mail address foreign, so that it is copied whole.

    An address is a run of letters, digits and certain signs that starts with www. or has a dot
    after :// or after an @ that is not its first character.
    """
    cdef size_t first = 0, end = letters[count].start, at, i
    cdef const uint8_t *here
    cdef bint has_host = False, is_address = False
    for at in range(count + 1):
        here = data + letters[at].start
        # The separator after a tone number may lie at the end of the text.
        if letters[at].start < end and (is_alphanumeric(here[0]) or here[0] in b".:/@?=&#%+~_-"):
            if at > first and letters[at].start + 1 < end:
                has_host |= here[0] == b"@" or (here[0] == b":" and here[1] == b"/")
                has_host |= at == first + 3 and memcmp(here - 3, b"www.", 4) == 0
                is_address |= has_host and here[0] == b"." and is_alphanumeric(here[1])
            continue
        if is_address:
            for i in range(first, at):
                letters[i].code = FOREIGN
        first, has_host, is_address = at + 1, False, False


cdef int add_doubtful_digit(
    Job job, const char *data, Span span, size_t first, size_t last, uint8_t tone, int32_t word
) except -1 nogil:
    """Let the language model choose between the readings of the digit that ends `span`.

    The syllables before it lie from `first` to `last`. It leads on to the next position, either
    copied as `word`, or as the tone of the last syllable.
    """
    cdef Edge edge
    cdef size_t start
    cdef uint32_t digit = span.end - 1
    while data[digit] & 0xC0 == 0x80:  # A full-width digit has several bytes.
        digit -= 1
    for start in range(first, last):
        edge.next = job.symbols.nodes[start].first
        while edge.next:
            edge = job.symbols.edges[edge.next]
            if edge.end == last:
                edge.label = edge.label >> MARK_BITS << MARK_BITS | tone
                add_edge(job.symbols, start, last + 1, edge.score, edge.label)
    job.allow_copy(first, last, Span(span.start, digit), last_resort(digit - span.start))
    return job.allow_copy(last, last + 1, Span(digit, span.end), Copy(word, NOT_A_TONE, 0))


cdef inline Copy last_resort(size_t letters) noexcept nogil:
    """The copy of syllables that the lexicon may have no words for."""
    return Copy(UNKNOWN, COPY_SCORE * letters, 0)


cdef inline bint may_be_unfinished(const Chunk *chunk, size_t start, size_t end) noexcept nogil:
    if end == chunk.count:
        return chunk.guesses >= (UNFINISHED_END if start else UNFINISHED_ONLY)
    # An initial is one letter, or zh, ch or sh.
    return chunk.guesses == INITIALS and (
        end == start + 1 or (end == start + 2 and chunk.letters[start + 1].code == b"h")
    )


cdef inline uint32_t fold_wide(uint32_t point) noexcept nogil:
    if point == 0x2018 or point == 0x2019 or point == 0x3000:  # curly apostrophes, a wide space
        return b" "
    point -= 0xFEE0  # from full width
    return point if is_alphanumeric(point) else <uint32_t> TABLE


cdef inline bint modifies(
    Letter *last, Letter sign, const uint8_t *data, size_t after, Span text
) noexcept nogil:
    """Apply a tone or the dots of ü to the letter before, and return whether `sign` was one."""
    if sign.code == TONE_MARK:
        last.tone = sign.tone
    elif last.code == b"u" and (sign.code == DIAERESIS or (
        sign.code == b":" and sign.start >= text.start + 2 and data[sign.start - 2] | 32 in b"ln"
    )):
        last.code = b"v"
    elif b"0" <= sign.code <= b"5" and not (after < text.end and is_digit(data[after])):
        last.tone = sign.code - <uint8_t> b"0" or NEUTRAL_TONE
    else:
        return False
    return True


cdef inline size_t end_of_chunk(const Letter *letters, size_t at, size_t length) noexcept nogil:
    """A chunk is all letters, all foreign, or all separators."""
    cdef uint8_t kind = min(letters[at].code, <uint8_t> (SEPARATOR + 1))
    while at < length and min(letters[at].code, <uint8_t> (SEPARATOR + 1)) == kind:
        at += 1
    return at
