/* The tokens that are scored together, and the lookups that scoring asks of a model. */
#ifndef NC_SCORED_BLOCK_H
#define NC_SCORED_BLOCK_H

#include "ngram_table.h"

/* The passes work on whole groups of this many positions. */
#define NC_POSITION_GROUP 32

/* At most NC_NGRAM_BATCH n-grams of one order above 1, and where their results go.
 *
 * `ends` lists positions, by which all the other arrays are indexed. An n-gram is given both as its
 * key and as the ids that end at its position. An absent one gets node 0 and values that mean
 * nothing. One that is only the prefix of others has a node, and the log probability NaN. The top
 * order need not write back-off weights. */
typedef struct {
    int order;
    size_t count;
    const uint32_t *ends;
    const uint64_t *keys;
    const int32_t *ids;
    uint32_t *nodes;
    float *logprobs, *backoffs;
} nc_queries;

/* What is known of a model that spares lookups which would fail. No score depends on it. */
typedef struct {
    bool has_suffixes;     /* Each n-gram's suffix is stored too. */
    bool marks_dead_ends;  /* A back-off weight of -0 says that no n-gram goes on from this one. */
    int32_t isolated_word; /* It is in no bigram, or else is -1. */
} nc_shortcuts;

/* Each array has an item for each position. */
typedef struct {
    int32_t ids[NC_NGRAM_BATCH];
    uint8_t has_context[NC_NGRAM_BATCH]; /* The token before belongs to the same text. */
    float logprobs[NC_NGRAM_BATCH];
    uint8_t lengths[NC_NGRAM_BATCH]; /* of the longest n-gram that was found */

    /* The lookups of the current order. */
    uint8_t is_sought[NC_NGRAM_BATCH];
    uint32_t ends[NC_NGRAM_BATCH];
    uint64_t keys[NC_NGRAM_BATCH];
    float found_logprobs[NC_NGRAM_BATCH];
    /* These two start a group late, so that the first position has one before it. */
    uint32_t nodes[NC_POSITION_GROUP + NC_NGRAM_BATCH];
    float backoffs[NC_POSITION_GROUP + NC_NGRAM_BATCH];
    size_t size;
} nc_scored_block;

#endif
