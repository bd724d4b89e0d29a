from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nlpcore.core._native cimport Span


cdef extern from "<stdbool.h>":
    ctypedef bint c_bool "bool"


cdef extern from "simd/kernels.h" nogil:
    enum:
        SCAN_SLACK "NC_SCAN_SLACK"
        ENCODING_SLACK "NC_ENCODING_SLACK"
        NGRAM_BATCH "NC_NGRAM_BATCH"
        BUCKET_WORDS "NC_BUCKET_WORDS"
        INNER_LANES "NC_INNER_LANES"
        TOP_LANES "NC_TOP_LANES"
        TOKEN_GROUP "NC_TOKEN_GROUP"
        TARGETS "NC_TARGETS"
        LONGEST_SUBWORD "NC_LONGEST_SUBWORD"
        SUBWORD_BATCH "NC_SUBWORD_BATCH"
    const uint64_t OVERFLOW_BIT "NC_OVERFLOW"

    ctypedef struct Rows "nc_rows":
        const int32_t *indices
        const float *values
        size_t count
        size_t readable

    ctypedef struct Buckets "nc_buckets":
        uint32_t count
        uint64_t inverse
        uint32_t first_row
        const uint64_t *kept
        const uint32_t *kept_before
        uint32_t shortest
        uint32_t longest

    ctypedef struct Token "nc_token":
        int32_t document
        int32_t word
        int32_t topic

    ctypedef struct TopicCounts "nc_topic_counts":
        size_t topics
        size_t width
        float *document_counts
        float *word_counts
        const float *alpha
        float beta
        double *totals
        float *scratch

    ctypedef struct NgramTable "nc_ngram_table":
        uint64_t *buckets
        uint32_t bucket_count
        uint32_t lanes

    uint64_t ngram_key "nc_ngram_key"(uint32_t prefix, int32_t word)

    ctypedef struct Home "nc_home":
        uint32_t bucket
        uint32_t flag_lane

    Home home_of "nc_home_of"(const NgramTable *table, uint64_t key)
    void prefetch_bucket "nc_prefetch_bucket"(const NgramTable *table, uint32_t index)
    uint32_t find_ngram "nc_find_ngram"(
        const NgramTable *table, uint64_t key, Home home, float *logprob, float *backoff
    )

    ctypedef struct Queries "nc_queries":
        int order
        size_t count
        const uint32_t *ends
        const uint64_t *keys
        const int32_t *ids
        uint32_t *nodes
        float *logprobs
        float *backoffs

    ctypedef struct Shortcuts "nc_shortcuts":
        c_bool has_suffixes
        c_bool marks_dead_ends
        int32_t isolated_word

    ctypedef struct ScoredBlock "nc_scored_block":
        size_t size
        int32_t ids[NGRAM_BATCH]
        uint8_t has_context[NGRAM_BATCH]
        float logprobs[NGRAM_BATCH]
        uint8_t lengths[NGRAM_BATCH]

    ctypedef struct KenlmTable "nc_kenlm_table":
        const char *slots
        uint64_t count
        uint64_t inverse
        size_t width
        int order
        const int32_t *their_ids

    ctypedef struct WordKey "nc_word_key":
        uint64_t head
        uint32_t tail
        int32_t id

    ctypedef struct WordSlots "nc_word_table":
        WordKey *slots
        uint32_t mask
        uint64_t seed
        const char *spellings
        const Span *spans

    enum: STATE_LANES "NC_STATE_LANES"

    ctypedef struct Chain "nc_chain":
        size_t states
        size_t width
        const double *transitions
        const double *arrivals
        const double *emissions

    ctypedef struct Block "nc_block":
        const int32_t *symbols
        size_t steps
        double *predicted
        double *factors
        double *observed
        uint32_t *active

    ctypedef struct Tallies "nc_tallies":
        double *states
        double *transitions

    ctypedef enum Outcome "nc_outcome":
        EXACT "NC_EXACT"
        IMPOSSIBLE "NC_IMPOSSIBLE"
        UNDERFLOWED "NC_UNDERFLOW"

    enum:
        GROUP "NC_GROUP"
        PANEL_ROWS "NC_PANEL_ROWS"
        STRETCH "NC_STRETCH"
        MIN_HASHES "NC_MIN_HASHES"
        FLOAT_LANES "NC_FLOAT_LANES"

    ctypedef struct ImpactBlock "nc_impact_block":
        int16_t *sums
        const uint8_t **dense
        const uint16_t *factors
        size_t dense_count
        int most_from_dense
        const uint32_t *allowed

    ctypedef struct Panels "nc_panels":
        const uint8_t *codes
        size_t count
        size_t quads
        size_t fields

    ctypedef struct Passed "nc_passed":
        uint16_t row
        uint16_t query
        int32_t product

    ctypedef struct Kernels "nc_kernels":
        const char *name
        c_bool has_short_sums
        size_t (*find_byte)(const char *, size_t, char, uint32_t *) noexcept nogil
        size_t (*read_integer_pairs)(
            const char *, size_t, const Span *, size_t, char, int32_t *, int32_t *
        ) noexcept nogil
        void (*split_words)(
            const char *, size_t, const Span *, size_t, c_bool, Span *, int64_t *
        ) noexcept nogil
        c_bool (*fold_ascii)(
            const uint8_t *, size_t, c_bool, uint8_t, uint8_t, uint8_t *
        ) noexcept nogil
        c_bool (*is_utf8)(const uint8_t *, size_t) noexcept nogil
        void (*mark_non_letters)(const char *, size_t, size_t, uint64_t *) noexcept nogil
        size_t (*weighted_length)(const char *, size_t, size_t) noexcept nogil
        size_t (*find_phrase)(const char *, size_t, const char *, size_t) noexcept nogil
        char *(*encode_utf8)(const void *, size_t, size_t, char *) noexcept nogil
        void (*find_words)(
            const WordSlots *, const char *, size_t, const Span *, size_t, int32_t, int32_t *
        ) noexcept nogil
        void (*take_unigrams)(ScoredBlock *, const float *) noexcept nogil
        Queries (*back_off)(ScoredBlock *, const Shortcuts *, int) noexcept nogil
        void (*take_found)(ScoredBlock *, int) noexcept nogil
        void (*find_ngrams)(const NgramTable *, const Queries *) noexcept nogil
        void (*find_kenlm_ngrams)(const KenlmTable *, const Queries *) noexcept nogil
        void (*insert_ngrams)(
            const NgramTable *, const uint64_t *, size_t, const float *, const float *, uint32_t *
        ) noexcept nogil
        void (*log10_floats)(const double *, size_t, float *) noexcept nogil
        size_t (*scan_impacts)(
            const ImpactBlock *, size_t, size_t, int, uint64_t *, int16_t *
        ) noexcept nogil
        size_t (*screen_rows)(
            const Panels *, const int8_t *, size_t, const int32_t *, size_t, Passed *
        ) noexcept nogil
        double (*precise_dot)(const float *, const float *, size_t) noexcept nogil
        double (*squared_distance)(const float *, const float *, size_t) noexcept nogil
        void (*sparse_times_dense)(
            const int64_t *, size_t, const int32_t *, const float *, const float *, size_t, float *
        ) noexcept nogil
        void (*sum_rows)(const Rows *, const void *, size_t, float *) noexcept nogil
        void (*add_to_rows)(const Rows *, const float *, float *, size_t) noexcept nogil
        void (*exponentials)(float *, size_t) noexcept nogil
        size_t (*subword_rows)(
            const Buckets *, const uint32_t *, size_t, int32_t *, uint32_t *
        ) noexcept nogil
        void (*sample_topics)(const TopicCounts *, Token *, size_t, uint64_t) noexcept nogil
        void (*pair_products)(
            const float *, const int32_t *, size_t, const float *, size_t, float *
        ) noexcept nogil
        void (*target_products)(float **, size_t, float **, size_t, float *) noexcept nogil
        void (*descend)(float **, float **, size_t, float **, size_t, const float *) noexcept nogil
        void (*average_rows)(float **, size_t, size_t, float *) noexcept nogil
        void (*spread_change)(float **, size_t, size_t, float *) noexcept nogil
        void (*min_hashes)(const uint64_t *, size_t, const uint32_t *, uint32_t *) noexcept nogil
        void (*x_log_x)(const double *, size_t, double *) noexcept nogil
        Outcome (*markov_forward)(const Chain *, const Block *, int64_t *) noexcept nogil
        void (*markov_backward)(
            const Chain *, const Block *, c_bool, double *, const Tallies *
        ) noexcept nogil
        void (*markov_viterbi)(const Chain *, const Block *) noexcept nogil
        void (*markov_trace)(const Chain *, const Block *, uint32_t, int32_t *) noexcept nogil


cdef const Kernels *simd() noexcept nogil
