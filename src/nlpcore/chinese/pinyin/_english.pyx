"""Offering English as another reading of letters that could be pinyin.

A *term*, such as "cache", stands alone in a Chinese sentence. A *phrase*, such as "thank you", is a
run of words at their usual frequencies, so that function words count for much more in it. Either
is one foreign word to the language model, which weighs it against hanzi.

A phrase needs a word that is not a single syllable, since "he can" is far more often pinyin.

Letters that cannot be pinyin are copied on every path, so scores leave out what they would cost as
terms. In a phrase, such a word scores only the difference.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memmove

from nlpcore.lm._symbols cimport UNKNOWN

# A term's prior is lowered by this, or it would rule out a rare word that the context favours.
cdef float TERM_HANDICAP = 1.5


@cython.final
cdef class English:
    """Scores are log10. The arrays have one for each of `words`, and a last for any other word.

    Args:
        in_phrase: The score of a word within a phrase.
        alone: Its score as a term.
        opening: The score of starting a phrase.
        foreign_word: What a copied number or word is to the language model.
        foreign_prior: The model's unigram score of that word.
        unknown_prior: That of an unknown word, which is what copied signs are.
    """

    def __cinit__(
        self, WordTable words not None, const float[::1] in_phrase, const float[::1] alone,
        float opening, int32_t foreign_word, float foreign_prior, float unknown_prior,
    ):
        if not in_phrase.shape[0] == alone.shape[0] == len(words) + 1:
            raise ValueError("expected a score for each word, and one more")
        self.words, self.in_phrase, self.alone, self.opening = words, in_phrase, alone, opening
        self.foreign = Copy(foreign_word, 0, foreign_prior)
        self.sign = Copy(UNKNOWN, 0, unknown_prior)

    cdef Copy copy_of(self, char first) noexcept nogil:
        """How to copy a stretch that cannot be pinyin, by its first byte."""
        return self.foreign if is_alphanumeric(first) else self.sign

    cdef int add_readable(
        self, Job job, Phrases *phrases, size_t start, size_t end, Span span, int32_t word,
        bint is_syllable,
    ) except -1 nogil:
        """Take in letters that read as pinyin from `start` to `end`. `word` is their id, or -1."""
        if word < 0:
            phrases.count = 0
            return 0
        cdef Copy copy = self.foreign
        if not is_syllable:
            job.allow_copy(
                start, end, span, Copy(copy.word, self.alone[word], copy.prior - TERM_HANDICAP)
            )
        begin(phrases, start, span.start, Copy(copy.word, self.opening, copy.prior))
        return extend(job, phrases, end, span.end, self.in_phrase[word], not is_syllable)

    cdef int add_unreadable(
        self, Job job, Phrases *phrases, size_t end, Span span, int32_t word, const char *input
    ) except -1 nogil:
        """Take in the latest part of the copy that ends at `end`: a word, a number or signs."""
        cdef size_t start = job.copies[end - 1].start, at
        cdef Copy copy = self.copy_of(input[start])
        if start == span.start and copy.word == UNKNOWN:
            # The model will not see these signs within a phrase, so their cost is paid here.
            for at in range(phrases.count):
                phrases.open[at].copy.score += copy.prior
        if not is_letter(input[span.start]):
            for at in range(span.start, span.end):
                if input[at] == b"\n" or <uint8_t> input[at] >= 0x80:
                    phrases.count = 0
            return 0
        at = word if word >= 0 else self.alone.shape[0] - 1
        cdef float gain = self.in_phrase[at] - self.alone[at]
        if phrases.count and phrases.open[phrases.count - 1].position == end - 1:
            gain -= self.foreign.prior  # As a term, it would be one more foreign word.
        else:
            begin(phrases, end - 1, start, Copy(copy.word, self.opening, copy.prior))
        return extend(job, phrases, end, span.end, gain, True)


cdef inline void begin(Phrases *phrases, size_t position, size_t start, Copy copy) noexcept nogil:
    if phrases.count == LONGEST_PHRASE:
        phrases.count -= 1
        memmove(phrases.open, phrases.open + 1, phrases.count * sizeof(Phrase))
    cdef Phrase *phrase = phrases.open + phrases.count
    phrase.position, phrase.start, phrase.copy, phrase.is_offered = position, start, copy, False
    phrases.count += 1


cdef int extend(
    Job job, Phrases *phrases, size_t end, size_t last_byte, float score, bint is_evidence
) except -1 nogil:
    """Add a word to each open phrase, and offer the phrase as ending there."""
    cdef Phrase *phrase
    cdef size_t i
    for i in range(phrases.count):
        phrase = phrases.open + i
        phrase.copy.score += score
        phrase.is_offered |= is_evidence
        if phrase.is_offered:
            job.allow_copy(phrase.position, end, Span(phrase.start, last_byte), phrase.copy)
    return 0
