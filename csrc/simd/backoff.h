/* The back-off rule, for a block of tokens at a time.
 *
 *     log p(w | h) = the stored value of hw, if there is one
 *                  = backoff(h) + log p(w | h without its first word), if not
 *
 * Each position starts with its unigram. For each higher order, `back_off` adds the weights of the
 * contexts that exist and lists the n-grams to look up, and `take_found` overwrites the sum where
 * one is stored. Both pass over every position without a branch, so that they vectorise.
 */
#include "marks.h"

/* The positions past the last hold any bits, and nothing is looked up for them. */
NC_INLINE size_t in_whole_groups(size_t size) {
    return (size + NC_POSITION_GROUP - 1) / NC_POSITION_GROUP * NC_POSITION_GROUP;
}

static void take_unigrams(nc_scored_block *block, const float *unigrams) {
    const size_t size = block->size;
    for (size_t i = 0; i < size; i++)
        nc_prefetch(unigrams + 2 * (size_t)block->ids[i]);
    for (size_t i = 0; i < size; i++) {
        const float *values = unigrams + 2 * (size_t)block->ids[i];
        block->logprobs[i] = values[0];
        block->backoffs[NC_POSITION_GROUP + i] = values[1];
    }
    for (size_t i = 0; i < in_whole_groups(size); i++) {
        block->nodes[NC_POSITION_GROUP + i] = (uint32_t)block->ids[i] + 1;
        block->lengths[i] = 1;
    }
    block->nodes[NC_POSITION_GROUP - 1] = 0;
    block->backoffs[NC_POSITION_GROUP - 1] = 0;
}

static nc_queries back_off(nc_scored_block *block, const nc_shortcuts *model, int order) {
    const size_t size = in_whole_groups(block->size);
    const uint8_t least_length = (uint8_t)(model->has_suffixes ? order - 1 : 0);
    const int32_t isolated = order == 2 ? model->isolated_word : -1;
    const uint32_t isolated_node = (uint32_t)isolated + 1;
    const uint32_t minus_zero = 0x80000000u, lacks_marks = !model->marks_dead_ends;
    for (size_t i = 0; i < size; i++) {
        const uint32_t prefix = block->nodes[NC_POSITION_GROUP + i - 1];
        const float backoff = block->backoffs[NC_POSITION_GROUP + i - 1];
        const uint32_t is_context = (prefix != 0) & block->has_context[i];
        const uint32_t may_go_on = (prefix != isolated_node) & (block->ids[i] != isolated) &
                                   ((nc_load32(&backoff) != minus_zero) | lacks_marks);
        block->logprobs[i] += nc_select_float(is_context, backoff, 0);
        block->keys[i] = nc_ngram_key(prefix, block->ids[i]);
        block->is_sought[i] = (uint8_t)(is_context & may_go_on) & (block->lengths[i] >= least_length);
    }
    return (nc_queries){.order = order,
                        .count = list_marked(block->is_sought, block->size, block->ends),
                        .ends = block->ends,
                        .keys = block->keys,
                        .ids = block->ids,
                        .nodes = block->nodes + NC_POSITION_GROUP,
                        .logprobs = block->found_logprobs,
                        .backoffs = block->backoffs + NC_POSITION_GROUP};
}

static void take_found(nc_scored_block *block, int order) {
    const size_t size = in_whole_groups(block->size);
    for (size_t i = 0; i < size; i++) {
        const uint32_t node = block->nodes[NC_POSITION_GROUP + i] & (0u - block->is_sought[i]);
        const float found = block->found_logprobs[i];
        const uint32_t is_stored = (node != 0) & (found == found);
        block->nodes[NC_POSITION_GROUP + i] = node;
        block->logprobs[i] = nc_select_float(is_stored, found, block->logprobs[i]);
        block->lengths[i] = is_stored ? (uint8_t)order : block->lengths[i];
    }
}
