"""The interface through which scoring reads any store of n-grams."""

from libc.math cimport NAN
from libc.stdint cimport UINT32_MAX, int32_t, uint32_t, uint64_t

from nlpcore.core._native cimport select_float
from nlpcore.core._simd cimport NGRAM_BATCH, Queries, Shortcuts, ngram_key
from nlpcore.lm._symbols cimport END, MAX_ORDER, UNKNOWN

import numpy as np
import xxhash


cdef class Lookup:
    """`unigrams` has a row of log probability and back-off weight for each word.

    `has_suffixes` promises that each n-gram's suffix is stored too, which spares an eighth of the
    lookups at order 5. Trained models keep the promise; ARPA files need not. `penalty` is that of
    `trie.BackoffTrie`.
    """

    def __init__(
        self, int order, const float[:, ::1] unigrams not None, bint has_suffixes, float penalty
    ):
        if not 1 <= order <= MAX_ORDER or unigrams.shape[0] <= END or unigrams.shape[1] != 2:
            raise ValueError("the order or the unigrams are invalid")
        self.order, self.vocabulary_size = order, unigrams.shape[0]
        self.has_suffixes, self.penalty = has_suffixes, penalty
        self.signature = xxhash.xxh3_64_intdigest(unigrams)
        self.unigram_owner, self.unigrams = unigrams, <const Weights *> &unigrams[0, 0]

    def unigram_logprobs(self):
        return np.asarray(self.unigram_owner)[:, 0]

    cdef void find(self, const Queries *queries) noexcept nogil:
        """Look up a batch, as ``csrc/scored_block.h`` describes. A word's node is 1 + its id."""

    cdef Shortcuts shortcuts(self) noexcept nogil:
        cdef bint is_isolated = self.checked_words == self.vocabulary_size
        return Shortcuts(self.has_suffixes, self.marks_dead_ends, UNKNOWN if is_isolated else -1)

    cdef void check_unknown(self, size_t words) noexcept nogil:
        """Look up the bigrams of ``<unk>`` with about so many more words.

        Most models have none, and knowing that spares three quarters of the lookups on web pages.
        No file says so, and finding out at once would slow loading. Threads need no lock, since
        whatever one of them writes is true.
        """
        cdef int32_t ids[NGRAM_BATCH]
        cdef uint64_t keys[NGRAM_BATCH]
        cdef uint32_t ends[NGRAM_BATCH]
        cdef uint32_t nodes[NGRAM_BATCH]
        cdef float unused[NGRAM_BATCH]
        cdef Queries queries = Queries(
            2, 0, &ends[1], &keys[0], &ids[0], &nodes[0], &unused[0], &unused[0]
        )
        cdef size_t word = self.checked_words, stop = min(word + words, self.vocabulary_size), i
        while self.order > 1 and word < stop and not self.has_unknown_bigram:
            # The words alternate with <unk>, so that each is on either side of it once.
            queries.count, ids[0] = 2 * min(stop - word, <size_t> NGRAM_BATCH // 2 - 1), UNKNOWN
            list_all(ends, queries.count + 1)
            for i in range(1, queries.count + 1):
                ids[i] = word + i // 2 if i % 2 else UNKNOWN
                keys[i] = ngram_key(ids[i - 1] + 1, ids[i])
            self.find(&queries)
            for i in range(1, queries.count + 1):
                if nodes[i]:
                    self.has_unknown_bigram = True
                    return
            word += queries.count // 2
            self.checked_words = max(self.checked_words, word)

    cdef void extend(
        self, const Entry *context, size_t length, int32_t word, Entry *found, float *logprobs
    ) noexcept nogil:
        """`find` for one word: item i of the results is for `word` after ``context[:i + 1]``.

        They arrive filled in as absent, so a search may stop at the first that is.
        """

    cdef int find_contexts(self) except -1:
        """Get ready for `is_context`. It is called while `knows_contexts` is false."""
        self.knows_contexts = True
        return 0

    cdef bint is_context(self, int order, Entry entry) noexcept nogil:
        """Whether a stored n-gram with a back-off weight of 0 is the prefix of a longer one."""
        return True


cdef class KeyedLookup(Lookup):
    """A `Lookup` that needs only an n-gram's key, and not its words."""

    cdef void extend(
        self, const Entry *context, size_t length, int32_t word, Entry *found, float *logprobs
    ) noexcept nogil:
        cdef uint64_t key
        cdef uint32_t end = 0, node
        cdef float logprob, backoff
        cdef Queries query = Queries(0, 1, &end, &key, NULL, &node, &logprob, &backoff)
        cdef size_t i
        for i in range(length):
            if context[i].node:
                query.order, key, backoff = i + 2, ngram_key(context[i].node, word), 0
                self.find(&query)
                if node:
                    found[i].node, logprobs[i], found[i].backoff = node, logprob, backoff
            if self.has_suffixes and not found[i].node:
                break

    def find_all(self, int order, const uint32_t[::1] prefixes, const int32_t[:] words):
        """The nodes, log probabilities and back-off weights of any number of n-grams.

        An absent one gets 0, NaN and 0.
        """
        cdef size_t size = prefixes.shape[0], start = 0, i
        result = np.empty(size, np.uint32), np.empty(size, np.float32), np.empty(size, np.float32)
        cdef uint32_t[::1] nodes = result[0]
        cdef float[::1] logprobs = result[1], backoffs = result[2]
        cdef uint64_t keys[NGRAM_BATCH]
        cdef uint32_t ends[NGRAM_BATCH]
        cdef Queries queries = Queries(order, 0, &ends[0], &keys[0], NULL, NULL, NULL, NULL)
        cdef bint is_found, has_backoffs = order < self.order
        with nogil:
            list_all(ends, NGRAM_BATCH)
            while start < size:
                queries.count = min(<size_t> NGRAM_BATCH, size - start)
                for i in range(queries.count):
                    # An absent prefix must not make the key of an empty slot.
                    keys[i] = ngram_key(prefixes[start + i] or UINT32_MAX, words[start + i])
                queries.nodes = &nodes[start]
                queries.logprobs, queries.backoffs = &logprobs[start], &backoffs[start]
                self.find(&queries)
                for i in range(start, start + queries.count):
                    is_found = nodes[i] != 0
                    logprobs[i] = select_float(is_found, logprobs[i], NAN)
                    backoffs[i] = select_float(is_found & has_backoffs, backoffs[i], 0)
                start += queries.count
        return result
