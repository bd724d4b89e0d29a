/* What the Gibbs sampler of LDA works on. */
#ifndef NC_TOPIC_MODEL_H
#define NC_TOPIC_MODEL_H

#include "portable.h"

/* The tokens that are drawn at once. */
#define NC_TOKEN_GROUP 4

typedef struct {
    int32_t document, word, topic;
} nc_token;

/* Rows have `width` floats, a multiple of NC_FLOAT_LANES, and are 0 after the first `topics`. */
typedef struct {
    size_t topics, width;
    float *document_counts, *word_counts;
    const float *alpha;
    float beta;
    double *totals; /* each topic's tokens, plus beta for every word */
    float *scratch; /* NC_TOKEN_GROUP + 1 rows of zeros */
} nc_topic_counts;

#endif
