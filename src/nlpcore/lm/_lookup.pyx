"""What scoring needs of a way to store n-grams."""

from libc.stdint cimport uint32_t, uint64_t

from nlpcore.lm._symbols cimport END, MAX_ORDER


cdef class Lookup:
    """`unigrams` has a row of log probability and back-off weight for each word.

    `has_suffixes` promises that each n-gram's suffix is stored too, which spares an eighth of the
    lookups at order 5. Trained models keep the promise; ARPA files need not.
    """

    def __init__(self, int order, const float[:, ::1] unigrams not None, bint has_suffixes):
        if not 1 <= order <= MAX_ORDER or unigrams.shape[0] <= END or unigrams.shape[1] != 2:
            raise ValueError("the order or the unigrams are invalid")
        self.order, self.vocabulary_size = order, unigrams.shape[0]
        self.has_suffixes = has_suffixes
        self.unigram_owner, self.unigrams = unigrams, <const Weights *> &unigrams[0, 0]

    cdef void find(
        self, int order, const uint64_t *keys, size_t count,
        uint32_t *nodes, float *logprobs, float *backoffs,
    ) noexcept nogil:
        """Look up at most NGRAM_BATCH n-grams of one order above 1, by (prefix node, last word).

        A word's node is 1 + its id. An absent n-gram gets node 0, log probability NaN and
        back-off weight 0. One that is only the prefix of others has a node, and NaN.
        """
