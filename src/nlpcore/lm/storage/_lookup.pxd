from libc.stdint cimport int32_t, uint32_t, uint64_t

from nlpcore.core._simd cimport Queries, Shortcuts


cdef struct Weights:
    float logprob
    float backoff


# Entry i of a context: the word that is i back, and the n-gram that starts there.
cdef struct Entry:
    int32_t word
    uint32_t node
    float backoff


cdef class Lookup:
    cdef readonly int order
    cdef readonly bint has_suffixes
    cdef readonly float penalty
    cdef uint64_t signature  # a hash of the unigrams, equal for all forms of one model
    cdef const Weights *unigrams
    cdef readonly size_t vocabulary_size
    cdef object unigram_owner
    cdef bint knows_contexts
    cdef bint marks_dead_ends  # as in Shortcuts
    cdef bint has_unknown_bigram
    cdef size_t checked_words  # No word with a lower id is in a bigram with <unk>.

    cdef void find(self, const Queries *queries) noexcept nogil
    cdef Shortcuts shortcuts(self) noexcept nogil
    cdef void check_unknown(self, size_t words) noexcept nogil
    cdef void extend(
        self, const Entry *context, size_t length, int32_t word, Entry *found, float *logprobs
    ) noexcept nogil
    cdef int find_contexts(self) except -1
    cdef bint is_context(self, int order, Entry entry) noexcept nogil


cdef class KeyedLookup(Lookup):
    pass


cdef inline void list_all(uint32_t *ends, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(count):
        ends[i] = i
