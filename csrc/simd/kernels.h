/* The kernels that are compiled once per instruction set, and the choice between the sets. */
#ifndef NC_KERNELS_H
#define NC_KERNELS_H

#include "../impact_block.h"
#include "../kenlm_table.h"
#include "../markov_chain.h"
#include "../ngram_buckets.h"
#include "../ngram_table.h"
#include "../scored_block.h"
#include "../topic_model.h"
#include "../word_table.h"

/* The scanning kernels may write this many items past the last one that they report. */
#define NC_SCAN_SLACK 8

/* Runs of ASCII are copied in blocks of this many bytes, whatever their length. */
#define NC_ENCODING_SLACK 64

/* Rows whose bytes are interleaved four at a time. */
#define NC_PANEL_ROWS 64

/* Short sums of products are widened after this many columns. */
#define NC_STRETCH 128

#define NC_MIN_HASHES 128

/* The width of a matrix of floats is a multiple of this. */
#define NC_FLOAT_LANES 8

/* The output vectors that word2vec trains at a time. */
#define NC_TARGETS 6

/* Some rows of a table, each with a factor. Indices up to `readable` may be used to prefetch. */
typedef struct {
    const int32_t *indices;
    const float *values;
    size_t count, readable;
} nc_rows;

/* Rows of codes, as bytes [panel][quad][row][4]. A byte has 1, 2 or 4 fields, and field f of quad
 * i holds the four columns from 4 (i x fields + f) on. */
typedef struct {
    const uint8_t *codes;
    size_t count, quads, fields;
} nc_panels;

typedef struct {
    uint16_t row, query;
    int32_t product;
} nc_passed;

typedef struct {
    const char *name;

    /* If so, screen_rows needs codes below 128, and within each stretch, the sums over the first
     * and over the last two columns of every four must each fit in 16 bits. */
    bool has_short_sums;

    /* Writes the index of each `byte` in data[0, size) and returns their number. */
    size_t (*find_byte)(const char *data, size_t size, char byte, uint32_t *indices);

    /* Cuts `count` texts, all within data[0, size), at space, tab, CR and LF, and with `controls`
     * at NUL, VT and FF too. Text i gives tokens[offsets[i], offsets[i + 1]). */
    void (*split_words)(const char *data, size_t size, const nc_span *texts, size_t count,
                        bool controls, nc_span *tokens, int64_t *offsets);

    /* Copies letters, digits and the bytes from `first_kept` to `last_kept`, and writes a space for
     * any other. Returns whether the text is ASCII, or else may stop after 32 bytes. */
    bool (*fold_ascii)(const uint8_t *text, size_t size, bool lowers, uint8_t first_kept,
                       uint8_t last_kept, uint8_t *out);

    bool (*is_utf8)(const uint8_t *text, size_t size);

    /* Encodes code points of `width` bytes each. Returns the end of what it wrote, or NULL if there
     * is a surrogate. `out` has room for four bytes a point, and NC_ENCODING_SLACK more. */
    char *(*encode_utf8)(const void *points, size_t width, size_t count, char *out);

    /* Writes the id of each word, all within data[0, size), or `missing`. */
    void (*find_words)(const nc_word_table *table, const char *data, size_t size,
                       const nc_span *words, size_t count, int32_t missing, int32_t *ids);

    /* Sets a bit for each byte that is not an ASCII letter. `readable` bytes may be read. */
    void (*mark_non_letters)(const char *text, size_t size, size_t readable, uint64_t *marks);

    /* The number of code points, with U+3000 to U+9FFF as three and U+A000 to U+D7FF as two. */
    size_t (*weighted_length)(const char *text, size_t size, size_t readable);

    /* The first index of a phrase that is not empty, or `size` if the text lacks it. */
    size_t (*find_phrase)(const char *text, size_t size, const char *phrase, size_t length);

    /* Reads ascending lines, all within data[0, size), while each is two integers of up to seven and
     * eight digits around a delimiter. Returns their number. It may stop early near either end. */
    size_t (*read_integer_pairs)(const char *data, size_t size, const nc_span *lines, size_t count,
                                 char delimiter, int32_t *sources, int32_t *targets);

    /* The steps of the back-off rule: see backoff.h. Each word has two floats in `unigrams`. */
    void (*take_unigrams)(nc_scored_block *block, const float *unigrams);
    nc_queries (*back_off)(nc_scored_block *block, const nc_shortcuts *model, int order);
    void (*take_found)(nc_scored_block *block, int order);

    /* The first reads the queries' keys, and the second their ids. */
    void (*find_ngrams)(const nc_ngram_table *table, const nc_queries *queries);
    void (*find_kenlm_ngrams)(const nc_kenlm_table *table, const nc_queries *queries);

    /* A key that the table has already, or has no room for, gets node 0. */
    void (*insert_ngrams)(const nc_ngram_table *table, const uint64_t *keys, size_t count,
                          const float *logprobs, const float *backoffs, uint32_t *nodes);

    /* log10 of zeros and positive, normal numbers. */
    void (*log10_floats)(const double *values, size_t count, float *logs);

    /* Lists the starts of the groups, from `first` to `end`, in which a document's total is at least
     * `least`, and returns their number. For each, it leaves the totals in the block's sums, and
     * sets a bit of `marks` for each such document that is allowed. */
    size_t (*scan_impacts)(const nc_impact_block *block, size_t first, size_t end, int least,
                           uint64_t *marks, int16_t *groups);

    /* Lists each product of a row and a query that reaches the query's threshold, and returns their
     * number. Queries lie `stride` bytes apart. */
    size_t (*screen_rows)(const nc_panels *panels, const int8_t *queries, size_t stride,
                          const int32_t *thresholds, size_t query_count, nc_passed *passed);

    double (*precise_dot)(const float *a, const float *b, size_t size);
    double (*squared_distance)(const float *a, const float *b, size_t size);

    void (*sparse_times_dense)(const int64_t *offsets, size_t rows, const int32_t *terms,
                               const float *weights, const float *matrix, size_t width, float *out);

    /* Adds some rows of floats, each times its value, to `sum`. Without values, each counts once. */
    void (*sum_rows)(const nc_rows *rows, const void *table, size_t width, float *sum);

    /* Adds value x `change` to each row. The width is 1, 2, 4 or a multiple of NC_FLOAT_LANES. */
    void (*add_to_rows)(const nc_rows *rows, const float *change, float *table, size_t width);

    /* Replaces each x by e^x, after clipping it to [-87, 87]. */
    void (*exponentials)(float *values, size_t count);

    /* Lists the rows of the n-grams that start at `count` positions, and returns their number. Those
     * of position i begin at starts[i]. The positions have at most NC_SUBWORD_BATCH n-grams in all.
     * One character before them and twice NC_LONGEST_SUBWORD after them must be readable. */
    size_t (*subword_rows)(const nc_buckets *buckets, const uint32_t *characters, size_t count,
                           int32_t *rows, uint32_t *starts);

    /* Draws each token's topic anew, given all the others. Overwrites the scratch rows. */
    void (*sample_topics)(const nc_topic_counts *counts, nc_token *tokens, size_t count,
                          uint64_t seed);

    /* Writes the dot product of `row` with each row of `matrix` that `terms` lists. */
    void (*pair_products)(const float *row, const int32_t *terms, size_t count, const float *matrix,
                          size_t width, float *products);

    /* Writes the dot product of each input with each of NC_TARGETS targets. */
    void (*target_products)(float *const *inputs, size_t count, float *const *targets, size_t width,
                            float *products);

    /* For each input and target, adds step x input to the target and step x target to the sink. */
    void (*descend)(float *const *inputs, float *const *sinks, size_t count, float *const *targets,
                    size_t width, const float *steps);

    void (*average_rows)(float *const *rows, size_t count, size_t width, float *mean);

    /* Adds `change` to each row, and clears it. */
    void (*spread_change)(float *const *rows, size_t count, size_t width, float *change);

    /* For each multiplier, writes its least 32-bit product with the upper half of an item. */
    void (*min_hashes)(const uint64_t *items, size_t count, const uint32_t *multipliers,
                       uint32_t *signature);

    /* x ln x of finite numbers that are at least 0. */
    void (*x_log_x)(const double *values, size_t count, double *results);

    /* The forward algorithm. Adds the base-2 logarithms of its factors to `exponent`. */
    nc_outcome (*markov_forward)(const nc_chain *chain, const nc_block *block, int64_t *exponent);

    /* Runs after markov_forward, and overwrites its rows. On entry `posterior` belongs to the step
     * after the block, unless the sequence `ends` here, and on return to the block's first step. */
    void (*markov_backward)(const nc_chain *chain, const nc_block *block, bool ends,
                            double *posterior, const nc_tallies *tallies);

    /* markov_forward with the best path in place of the sum, on logarithms. */
    void (*markov_viterbi)(const nc_chain *chain, const nc_block *block);

    /* Runs after markov_viterbi, and writes the best path that has `state` after the block. */
    void (*markov_trace)(const nc_chain *chain, const nc_block *block, uint32_t state,
                         int32_t *path);
} nc_kernels;

extern const nc_kernels nc_vnni_kernels, nc_avx2_kernels, nc_baseline_kernels, nc_scalar_kernels;

/* The fastest set that this CPU runs. */
const nc_kernels *nc_best_kernels(bool may_use_avx512);

#endif
