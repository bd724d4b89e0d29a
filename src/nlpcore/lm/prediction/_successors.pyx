"""The likeliest words after a context, and the probabilities of all of them."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t

from nlpcore.core._topk cimport (
    TopK,
    topk_entry,
    topk_index,
    topk_offer,
    topk_pop_worst,
    topk_score,
)
from nlpcore.lm._states cimport Context, State, backed_off
from nlpcore.lm._symbols cimport START
from nlpcore.lm.storage._packed cimport Level, PackedTrie, Range, logprob_at, word_at

import numpy as np


cdef struct Search:
    const Context *context
    const unsigned char *is_allowed  # by word id, or NULL for all words
    TopK top
    float least  # no lower value can get into `top`


def logprobs(PackedTrie trie not None, State state not None):
    result = np.empty(trie.vocabulary_size, np.float32)
    cdef float[::1] out = result
    cdef Context context
    state.read(trie, &context)
    with nogil:
        fill_logprobs(trie, &context, &out[0])
    return result


def best_words(
    PackedTrie trie not None,
    State state not None,
    size_t k,
    const int32_t[::1] candidates not None,
    const unsigned char[::1] is_candidate,
):
    """The ids and log probabilities of the `k` >= 1 best `candidates`, which are in descending
    order of unigram probability. `is_candidate` marks them by id, or is None if all words are.
    """
    cdef uint64_t[::1] heap = np.empty(k, np.uint64)
    cdef Context context
    state.read(trie, &context)
    cdef Search search = Search(&context, NULL, TopK(&heap[0], 0, k), -INFINITY)
    if is_candidate is not None:
        search.is_allowed = &is_candidate[0]
    cdef size_t used, i
    cdef float logprob
    for used in reversed(range(1, context.length + 1)):
        scan_successors(trie, &search, used)
    for i in range(<size_t> candidates.shape[0]):
        logprob = trie.unigrams[candidates[i]].logprob
        logprob = backed_off(trie, context.entries, context.length, 0, logprob)
        if logprob < search.least or logprob == -INFINITY:
            break
        consider(trie, &search, 0, candidates[i], logprob)

    result = np.empty(search.top.size, np.int32), np.empty(search.top.size, np.float32)
    cdef int32_t[::1] ids = result[0]
    cdef float[::1] values = result[1]
    cdef uint64_t entry
    for i in reversed(range(search.top.size)):
        entry = topk_pop_worst(&search.top)
        ids[i], values[i] = topk_index(entry), topk_score(entry)
    return result


cdef void scan_successors(PackedTrie trie, Search *search, size_t used) noexcept nogil:
    cdef Level level = trie.levels[used + 1]
    cdef Range found = successors(trie, search.context, used)
    cdef uint32_t index
    cdef float logprob
    for index in range(found.start, found.start + found.size):
        logprob = backed_off(
            trie, search.context.entries, search.context.length, used, logprob_at(&level, index)
        )
        if logprob >= search.least and logprob > -INFINITY:
            consider(trie, search, used, word_at(&level, index), logprob)


cdef inline void consider(
    PackedTrie trie, Search *search, size_t used, uint32_t word, float logprob
) noexcept nogil:
    if word == START or word >= trie.vocabulary_size:
        return
    if search.is_allowed != NULL and not search.is_allowed[word]:
        return
    if not is_hidden(trie, search.context, used, word):
        topk_offer(&search.top, topk_entry(logprob, word))
        if search.top.size == search.top.capacity:
            search.least = topk_score(search.top.entries[0])


cdef void fill_logprobs(PackedTrie trie, const Context *context, float *out) noexcept nogil:
    cdef size_t used, word
    cdef uint32_t index
    cdef Range found
    for word in range(trie.vocabulary_size):
        out[word] = backed_off(
            trie, context.entries, context.length, 0, trie.unigrams[word].logprob
        )
    for used in range(1, context.length + 1):
        found = successors(trie, context, used)
        for index in range(found.start, found.start + found.size):
            word = word_at(&trie.levels[used + 1], index)
            if word < trie.vocabulary_size:
                out[word] = backed_off(
                    trie, context.entries, context.length, used,
                    logprob_at(&trie.levels[used + 1], index),
                )
    out[START] = -INFINITY
