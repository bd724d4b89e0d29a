"""The calls of the ``kenlm`` look-alike that are made for every word or sentence."""

cimport cython
from cpython.object cimport PyObject_RichCompare
from libc.stdint cimport int32_t

from nlpcore.lm._scoring cimport Scorer
from nlpcore.lm._states cimport Step
from nlpcore.lm._states cimport State as Words
from nlpcore.lm._symbols cimport MAX_ORDER, UNKNOWN
from nlpcore.lm.storage._lookup cimport Lookup
from nlpcore.text.encoder cimport Encoded, Encoder
from nlpcore.text.word_table cimport WordTable

from collections import namedtuple

from nlpcore.text.splitters import split_words

FullScoreReturn = namedtuple("FullScoreReturn", "log_prob ngram_length oov", module=__name__)


@cython.final
cdef class State(Words):
    """A context that a model writes into, as in KenLM. A new one is the empty context."""

    def __cinit__(self):
        self.make_room(MAX_ORDER)  # so that threads that wrongly share one cannot move its memory

    def __richcmp__(self, other, int operator):
        if not isinstance(other, State):
            return NotImplemented
        return PyObject_RichCompare(self.word_ids, other.word_ids, operator)

    def __hash__(self):
        return Words.__hash__(self)


cdef class BaseModel:
    cdef Lookup lookup
    cdef WordTable table
    cdef Encoder encoder
    cdef Scorer scorer

    def __init__(self, Lookup lookup not None, WordTable table not None):
        self.lookup, self.table = lookup, table
        self.encoder = Encoder(split_words, table, UNKNOWN)
        self.scorer = Scorer(lookup, self.encoder)

    @property
    def order(self):
        return self.lookup.order

    def score(self, sentence, bint bos=True, bint eos=True):
        """The log10 probability of a sentence."""
        return self.scorer.score_str(as_str(sentence), bos, eos)

    def perplexity(self, sentence):
        cdef Encoded words = self.encode(sentence)
        return 10.0 ** (-self.scorer.total(words, True, True) / (words.count + 1))

    def full_scores(self, sentence, bint bos=True, bint eos=True):
        """Yield each token's log10 probability, n-gram length, and whether it is unknown."""
        logprobs, lengths, ids = self.scorer.score_tokens(self.encode(sentence), bos, eos)
        return zip(logprobs.tolist(), lengths.tolist(), [word == UNKNOWN for word in ids.tolist()])

    def BeginSentenceWrite(self, State state not None):
        state.assign(self.lookup, &self.scorer.start)

    def NullContextWrite(self, State state not None):
        state.length = 0

    def BaseScore(self, State in_state not None, word, State out_state not None):
        """log10 P(word | in_state). The state after the word is written to `out_state`."""
        return in_state.step_to(out_state, self.lookup, self.table.id_of(word, UNKNOWN)).logprob

    def BaseFullScore(self, State in_state not None, word, State out_state not None):
        cdef int32_t word_id = self.table.id_of(word, UNKNOWN)
        cdef Step found = in_state.step_to(out_state, self.lookup, word_id)
        return FullScoreReturn(found.logprob, found.length, word_id == UNKNOWN)

    def __contains__(self, word):
        return self.table.id_of(as_str(word), UNKNOWN) != UNKNOWN

    cdef Encoded encode(self, sentence):
        return self.encoder.encode_one(as_str(sentence))


cdef inline str as_str(text):
    if isinstance(text, str):
        return <str> text
    if isinstance(text, bytes):
        return text.decode("utf-8", "replace")
    raise TypeError(f"expected a str, not {type(text).__name__}")
