from libc.stdint cimport uint32_t, uint64_t


cdef struct Weights:
    float logprob
    float backoff


cdef class Lookup:
    cdef readonly int order
    cdef readonly bint has_suffixes
    cdef const Weights *unigrams
    cdef readonly size_t vocabulary_size
    cdef object unigram_owner

    cdef void find(
        self, int order, const uint64_t *keys, size_t count,
        uint32_t *nodes, float *logprobs, float *backoffs,
    ) noexcept nogil
