from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from nlpcore.core._native cimport Span


cdef extern from "<stdbool.h>":
    ctypedef bint c_bool "bool"


cdef extern from "simd/kernels.h" nogil:
    enum:
        SCAN_SLACK "NC_SCAN_SLACK"
        NGRAM_BATCH "NC_NGRAM_BATCH"
        BUCKET_WORDS "NC_BUCKET_WORDS"
        INNER_LANES "NC_INNER_LANES"
        TOP_LANES "NC_TOP_LANES"
    const uint64_t OVERFLOW_BIT "NC_OVERFLOW"

    ctypedef struct NgramTable "nc_ngram_table":
        uint64_t *buckets
        uint32_t bucket_count
        uint32_t lanes

    uint64_t ngram_key "nc_ngram_key"(uint32_t prefix, int32_t word)

    ctypedef struct Home "nc_home":
        uint32_t bucket

    Home home_of "nc_home_of"(const NgramTable *table, uint64_t key)
    void prefetch_bucket "nc_prefetch_bucket"(const NgramTable *table, uint32_t index)
    uint32_t find_ngram "nc_find_ngram"(
        const NgramTable *table, uint64_t key, Home home, float *logprob, float *backoff
    )

    ctypedef struct Kernels "nc_kernels":
        const char *name
        size_t (*find_byte)(const char *, size_t, char, uint32_t *) noexcept nogil
        void (*split_words)(
            const char *, size_t, const Span *, size_t, c_bool, Span *, int64_t *
        ) noexcept nogil
        void (*find_ngrams)(
            const NgramTable *, const uint64_t *, size_t, uint32_t *, float *, float *
        ) noexcept nogil
        void (*insert_ngrams)(
            const NgramTable *, const uint64_t *, size_t, const float *, const float *, uint32_t *
        ) noexcept nogil
        void (*log10_floats)(const double *, size_t, float *) noexcept nogil


cdef const Kernels *simd() noexcept nogil
