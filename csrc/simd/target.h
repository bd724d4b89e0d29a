/* Every kernel, compiled as the set NC_KERNELS. Each target_*.c includes this once. */
#include "kernels.h"

#include "backoff.h"
#include "embedding.h"
#include "folding.h"
#include "impacts.h"
#include "integers.h"
#include "kenlm_probe.h"
#include "logarithm.h"
#include "markov.h"
#include "min_hashes.h"
#include "probe.h"
#include "products.h"
#include "scan.h"
#include "screening.h"
#include "survey.h"
#include "subwords.h"
#include "topics.h"
#include "utf8.h"
#include "utf8_encoding.h"
#include "weight_rows.h"
#include "words.h"

const nc_kernels NC_KERNELS = {
    .name = NC_TARGET_NAME,
    .has_short_sums = NC_SHORT_SUMS,
    .find_byte = find_byte,
    .split_words = split_words,
    .fold_ascii = fold_ascii,
    .is_utf8 = is_utf8,
    .encode_utf8 = encode_utf8,
    .find_words = find_words,
    .mark_non_letters = mark_non_letters,
    .weighted_length = weighted_length,
    .find_phrase = find_phrase,
    .read_integer_pairs = read_integer_pairs,
    .take_unigrams = take_unigrams,
    .back_off = back_off,
    .take_found = take_found,
    .find_ngrams = find_ngrams,
    .find_kenlm_ngrams = find_kenlm_ngrams,
    .insert_ngrams = insert_ngrams,
    .log10_floats = log10_floats,
    .scan_impacts = scan_impacts,
    .screen_rows = screen_rows,
    .precise_dot = precise_dot,
    .squared_distance = squared_distance,
    .sparse_times_dense = sparse_times_dense,
    .sum_rows = sum_rows,
    .add_to_rows = add_to_rows,
    .exponentials = exponentials,
    .subword_rows = subword_rows,
    .sample_topics = sample_topics,
    .pair_products = pair_products,
    .target_products = target_products,
    .descend = descend,
    .average_rows = average_rows,
    .spread_change = spread_change,
    .min_hashes = min_hashes,
    .x_log_x = x_log_x,
    .markov_forward = markov_forward,
    .markov_backward = markov_backward,
    .markov_viterbi = markov_viterbi,
    .markov_trace = markov_trace,
};
