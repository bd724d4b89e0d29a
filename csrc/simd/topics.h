/* The inner loops of LDA and PLSA. */
#include "../random.h"
#include "floats.h"

/* Computes (n_dk + alpha_k) (n_wk + beta) bound_k for each topic k of some tokens. Each token has a
 * row of `partial`, whose vector v is the lane-wise sum of vectors 0 to v. The `next` rows are
 * prefetched meanwhile. */
NC_INLINE void sum_topics(const nc_topic_counts *counts, size_t width, size_t size,
                          float *const *documents, float *const *words, const float *const *next,
                          const float *bounds, float *partial) {
    nc_floats sums[NC_TOKEN_GROUP], beta = nc_splat_ps(counts->beta);
    for (size_t i = 0; i < size; i++)
        sums[i] = nc_splat_ps(0);
    for (size_t at = 0; at < width; at += NC_FLOATS) {
        nc_floats alpha = nc_load_ps(counts->alpha + at), bound = nc_load_ps(bounds + at);
        for (size_t i = 0; size > 1 && at % (2 * NC_FLOATS) == 0 && i < 2 * size; i++)
            nc_prefetch(next[i] + at);
        for (size_t i = 0; i < size; i++) {
            nc_floats in_document = nc_add_ps(nc_load_ps(documents[i] + at), alpha);
            nc_floats in_word = nc_add_ps(nc_load_ps(words[i] + at), beta);
            sums[i] = nc_add_ps(sums[i], nc_mul_ps(nc_mul_ps(in_document, bound), in_word));
            nc_store_ps(partial + i * width + at, sums[i]);
        }
    }
}

/* Samples a topic for several tokens in step: first a lane by its sum, then a vector within that
 * lane by binary search. Rounding can give a topic that is only padding. */
NC_INLINE void draw_topics(size_t size, const float *partial, size_t width, const uint64_t *bits,
                           size_t *topics) {
    float before[NC_TOKEN_GROUP][2 * NC_FLOATS], points[NC_TOKEN_GROUP];
    for (size_t i = 0; i < size; i++) {
        nc_floats running = nc_running_sums_ps(nc_load_ps(partial + (i + 1) * width - NC_FLOATS));
        before[i][NC_FLOATS - 1] = 0;
        nc_store_ps(before[i] + NC_FLOATS, running);
        float point = (float)(int32_t)(bits[i] >> 40) * 0x1p-24f * before[i][2 * NC_FLOATS - 1];
        topics[i] = nc_count_at_most_ps(running, nc_splat_ps(point)) % NC_FLOATS;
        points[i] = point - before[i][NC_FLOATS - 1 + topics[i]];
    }
    for (size_t left = width / NC_FLOATS; left > 1; left -= left / 2) {
        size_t step = left / 2 * NC_FLOATS;
        for (size_t i = 0; i < size; i++) {
            bool is_later = partial[i * width + topics[i] + step - NC_FLOATS] <= points[i];
            topics[i] += step & (0 - (size_t)is_later);
        }
    }
}

enum { MOST_SLACK = 255 };

/* Writes upper bounds on 1 / total, and returns the number of tokens for which they hold. The first
 * of those has the topic `first`. The bounds start within a sixteenth of the truth. */
NC_INLINE size_t bound_totals(const nc_topic_counts *counts, size_t first, float *bounds) {
    double *totals = counts->totals, own = totals[first], least = 16 * MOST_SLACK;
    totals[first] = own - 1;
    for (size_t topic = 0; topic < counts->topics; topic++)
        least = totals[topic] < least ? totals[topic] : least;
    double slack = (double)(int)(least / 16);
    for (size_t topic = 0; topic < counts->topics; topic++)
        bounds[topic] = 1 / (float)(totals[topic] - slack);
    totals[first] = own;
    return (size_t)slack + 1;
}

/* Tokens that share no document and no word affect each other only through the totals. So they
 * are drawn together, with bounds in place of the totals, and then accepted in turn with
 * probability truth / bound. That is exactly what drawing one after the other would give. */
NC_INLINE void resample_group(const nc_topic_counts *counts, size_t width, nc_token *tokens,
                              size_t size, size_t left, nc_random *random) {
    float *documents[NC_TOKEN_GROUP], *words[NC_TOKEN_GROUP];
    const float *next[2 * NC_TOKEN_GROUP];
    float *bounds = counts->scratch, *partial = bounds + width;
    uint64_t bits[NC_TOKEN_GROUP];
    size_t topics[NC_TOKEN_GROUP];
    for (size_t i = 0; i < size; i++) {
        documents[i] = counts->document_counts + (size_t)tokens[i].document * width;
        words[i] = counts->word_counts + (size_t)tokens[i].word * width;
        documents[i][tokens[i].topic] -= 1, words[i][tokens[i].topic] -= 1;
    }
    for (size_t i = 0; i < size; i++) {
        const nc_token *later = tokens + (size > 1 && left >= 3 * size ? 2 * size + i : i);
        next[2 * i] = counts->word_counts + (size_t)later->word * width;
        next[2 * i + 1] = counts->document_counts + (size_t)later->document * width;
        bits[i] = nc_next_bits(random);
    }
    sum_topics(counts, width, size, documents, words, next, bounds, partial);
    draw_topics(size, partial, width, bits, topics);
    for (size_t i = 0; i < size; i++) {
        counts->totals[tokens[i].topic] -= 1;
        while (topics[i] >= counts->topics ||
               (uint32_t)bits[i] * counts->totals[topics[i]] * bounds[topics[i]] >= 0x1p32) {
            bits[i] = nc_next_bits(random);
            draw_topics(1, partial + i * width, width, bits + i, topics + i);
        }
        counts->totals[topics[i]] += 1;
        documents[i][topics[i]] += 1, words[i][topics[i]] += 1;
        tokens[i].topic = (int32_t)topics[i];
    }
}

NC_INLINE bool is_independent(const nc_token *tokens) {
    bool shares = false;
    for (int i = 1; i < NC_TOKEN_GROUP; i++)
        for (int j = 0; j < i; j++)
            shares |= (tokens[i].word == tokens[j].word) | (tokens[i].document == tokens[j].document);
    return !shares;
}

NC_INLINE void resample(const nc_topic_counts *shared, size_t width, nc_token *tokens, size_t count,
                        uint64_t seed) {
    const nc_topic_counts counts = *shared;
    nc_random random = {seed};
    for (size_t i = 0, valid = 0, size; i < count; i += size, valid -= size) {
        if (valid < NC_TOKEN_GROUP)
            valid = bound_totals(&counts, (size_t)tokens[i].topic, counts.scratch);
        if (valid >= NC_TOKEN_GROUP && i + NC_TOKEN_GROUP <= count && is_independent(tokens + i))
            resample_group(&counts, width, tokens + i, size = NC_TOKEN_GROUP, count - i, &random);
        else
            resample_group(&counts, width, tokens + i, size = 1, count - i, &random);
    }
}

static void sample_topics(const nc_topic_counts *counts, nc_token *tokens, size_t count,
                          uint64_t seed) {
    switch (counts->width / NC_FLOATS) { /* short loops gain from being unrolled */
#define WIDTH(vectors)                                                \
    case vectors:                                                     \
        resample(counts, (vectors) * NC_FLOATS, tokens, count, seed); \
        break;
        WIDTH(1) WIDTH(2) WIDTH(3) WIDTH(4)
#undef WIDTH
    default:
        resample(counts, counts->width, tokens, count, seed);
    }
}

static void pair_products(const float *row, const int32_t *terms, size_t count, const float *matrix,
                          size_t width, float *products) {
    enum { AHEAD = 8 };
    for (size_t i = 0; i < count; i++) {
        const float *other = matrix + (size_t)terms[i] * width;
        nc_floats sums = nc_splat_ps(0);
        for (size_t at = 0; i + AHEAD < count && at < width; at += 2 * NC_FLOATS)
            nc_prefetch(matrix + (size_t)terms[i + AHEAD] * width + at);
        for (size_t at = 0; at < width; at += NC_FLOATS)
            sums = nc_add_ps(sums, nc_mul_ps(nc_load_ps(row + at), nc_load_ps(other + at)));
        products[i] = nc_sum_ps(sums);
    }
}
