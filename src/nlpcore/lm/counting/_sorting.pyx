"""Counting n-grams by a radix sort that goes one word to the left for each order.

`positions` lists where every k-gram occurs, sorted by k-gram: node j owns the occurrences from
``bounds[j]`` up to ``bounds[j + 1]``. A stable counting sort of that list by the preceding word
sorts the (k + 1)-grams, with no comparison. A (k + 1)-gram is then a run with one word and one
source node, and that node is its suffix, the link that smoothing needs.

A sort is three steps. `survey` tallies a chunk of occurrences by word. `accumulate` and `rebase`
turn all the tallies into places in the output. `scatter` moves the chunk there. A chunk may start
within a node, since one word can be a tenth of a text.
"""

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memset

from nlpcore.core._native cimport prefetch, select
from nlpcore.core._views cimport start_of
from nlpcore.lm._symbols cimport END, START

cdef enum:
    BLOCK = 1024  # occurrences handled at a time
    AHEAD = 96  # prefetch distance, in items
    FIRST_NODE_BIT = 31  # of a tally's `ngrams`: the word precedes the chunk's first node


# One word's share of one chunk: sizes after `survey`, next free places after `rebase`.
cdef struct Tally:
    uint32_t occurrences
    uint32_t ngrams
    uint32_t last_suffix


cdef struct Block:
    size_t start  # index into `positions`
    size_t size
    int32_t preceding[BLOCK]
    uint32_t nodes[BLOCK]
    size_t next_node  # the first node that starts in a later block
    size_t stop  # where the chunk ends


def mark_sentences(
    const int32_t[::1] local_ids,
    const int32_t[::1] global_ids,
    const int64_t[::1] lengths,
    int32_t[::1] out,
):
    """Write each row in global ids, between ``<s>`` and ``</s>``."""
    cdef const int32_t *source = start_of(local_ids)
    cdef int32_t *target = start_of(out)
    cdef Py_ssize_t row, i, length
    with nogil:
        for row in range(lengths.shape[0]):
            length = lengths[row]
            target[0] = START
            for i in range(length):
                target[1 + i] = global_ids[source[i]]
            target[1 + length] = END
            source, target = source + length, target + length + 2


def survey_words(const int32_t[::1] tokens, uint32_t[:, ::1] tallies):
    """`survey` for the first sort, of the tokens themselves."""
    cdef Tally *tally = <Tally *> &tallies[0, 0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(tokens.shape[0]):
            tally[tokens[i]].occurrences += 1


def scatter_words(
    const int32_t[::1] tokens, uint32_t first, uint32_t[:, ::1] cursors, uint32_t[::1] positions
):
    """`scatter` for the first sort. `tokens` starts at position `first`."""
    cdef Tally *cursor = <Tally *> &cursors[0, 0]
    cdef uint32_t place
    cdef Py_ssize_t i
    with nogil:
        for i in range(tokens.shape[0]):
            place = cursor[tokens[i]].occurrences
            cursor[tokens[i]].occurrences = place + 1
            positions[place] = first + i


def survey(
    const int32_t[::1] tokens,
    const uint32_t[::1] positions,
    const uint32_t[::1] bounds,
    chunk,
    uint32_t[:, ::1] tallies,
):
    """Tally a `sorting.Chunk`."""
    cdef Tally *table = <Tally *> &tallies[0, 0]
    cdef Tally *tally
    cdef Block block
    cdef uint32_t first_node = chunk.first_node
    cdef size_t i
    start_blocks(&block, chunk)
    with nogil:
        for i in range(<size_t> tallies.shape[0]):
            table[i] = Tally(0, 0, UINT32_MAX)
        while next_block(&block, &tokens[0], &positions[0], &bounds[0]):
            for i in range(block.size):
                tally = table + block.preceding[i]
                tally.occurrences += 1
                tally.ngrams += tally.last_suffix != block.nodes[i]
                tally.last_suffix = block.nodes[i]
            for i in range(block.size):
                if block.nodes[i] != first_node:
                    break
                table[block.preceding[i]].ngrams |= 1u << FIRST_NODE_BIT


def accumulate(
    uint32_t[:, :, ::1] tallies,
    const uint32_t[::1] first_nodes,
    size_t start_word,
    size_t stop_word,
    uint32_t[:, ::1] totals,
):
    """For some words, replace each chunk's tally by that of all the chunks before it."""
    cdef Tally *total = <Tally *> &totals[0, 0]
    cdef Tally *tally
    cdef Tally own, before
    cdef Py_ssize_t chunk
    cdef size_t word
    cdef uint32_t meets_first, goes_on
    with nogil:
        for word in range(start_word, stop_word):
            total[word] = Tally(0, 0, UINT32_MAX)
        for chunk in range(tallies.shape[0]):
            tally = <Tally *> &tallies[chunk, 0, 0]
            for word in range(start_word, stop_word):
                own, before = tally[word], total[word]
                meets_first = own.ngrams >> FIRST_NODE_BIT
                # An n-gram that goes on from an earlier chunk has been counted there.
                goes_on = meets_first & (before.last_suffix == first_nodes[chunk])
                tally[word] = before
                total[word] = Tally(
                    before.occurrences + own.occurrences,
                    before.ngrams + own.ngrams - (meets_first << FIRST_NODE_BIT) - goes_on,
                    select(own.occurrences != 0, own.last_suffix, before.last_suffix),
                )


def rebase(
    uint32_t[:, ::1] tallies,
    const uint32_t[::1] first_occurrences,
    const uint32_t[::1] first_ngrams,
):
    """Turn one chunk's accumulated tallies into cursors, given where each word's part starts."""
    cdef Tally *tally = <Tally *> &tallies[0, 0]
    cdef Py_ssize_t word
    with nogil:
        for word in range(tallies.shape[0]):
            tally[word].occurrences += first_occurrences[word]
            tally[word].ngrams += first_ngrams[word]


def scatter(
    const int32_t[::1] tokens,
    const uint32_t[::1] positions,
    const uint32_t[::1] bounds,
    chunk,
    uint32_t[:, ::1] cursors,
    uint32_t[::1] new_positions,
    uint32_t[::1] new_bounds,
    uint32_t[::1] new_suffixes,
):
    """Fill the three ``new_`` arrays. The top order passes an empty `new_positions`."""
    cdef Tally *table = <Tally *> &cursors[0, 0]
    cdef Tally cursor
    cdef Block block
    cdef bint moves_positions = new_positions.shape[0] > 0
    cdef uint32_t node, is_new, place, discard
    cdef size_t i
    # Only an n-gram's first occurrence writes it. To spare a branch, the others write `discard`.
    cdef uint32_t *suffix_targets[2]
    cdef uint32_t *bound_targets[2]
    suffix_targets[0], suffix_targets[1] = &discard, start_of(new_suffixes)
    bound_targets[0], bound_targets[1] = &discard, start_of(new_bounds)
    start_blocks(&block, chunk)
    with nogil:
        while next_block(&block, &tokens[0], &positions[0], &bounds[0]):
            for i in range(block.size):
                node, cursor = block.nodes[i], table[block.preceding[i]]
                if moves_positions:
                    new_positions[cursor.occurrences] = positions[block.start + i] - 1
                is_new = cursor.last_suffix != node
                place = cursor.ngrams & (0u - is_new)
                suffix_targets[is_new][place] = node
                bound_targets[is_new][place] = cursor.occurrences
                table[block.preceding[i]] = Tally(
                    cursor.occurrences + 1, cursor.ngrams + is_new, node
                )


def link(
    lower,
    const uint32_t[::1] lower_first_ngrams,
    level,
    const uint32_t[::1] first_ngrams,
    size_t start,
    size_t stop,
):
    """Fill in the parents and words of the n-grams of `level` from `start` to `stop`.

    The parent of (w, suffix) is (w, parent of the suffix). Both levels list the n-grams that
    start with w in order of suffix, so one merge finds them all.
    """
    cdef const uint32_t[::1] lower_parents = lower.parents, lower_suffixes = lower.suffixes
    cdef const int32_t[::1] lower_words = lower.words
    cdef const uint32_t[::1] suffixes = level.suffixes
    cdef uint32_t[::1] parents = level.parents
    cdef int32_t[::1] words = level.words
    cdef size_t word, node, parent, end
    cdef uint32_t wanted
    with nogil:
        for node in range(start, stop):
            if node + AHEAD < stop:
                prefetch(&lower_words[suffixes[node + AHEAD]])
                prefetch(&lower_parents[suffixes[node + AHEAD]])
            words[node] = lower_words[suffixes[node]]
            parents[node] = lower_parents[suffixes[node]]
        word = last_up_to(&first_ngrams[0], 0, first_ngrams.shape[0], start)
        parent = last_up_to(
            &lower_suffixes[0], lower_first_ngrams[word], lower_first_ngrams[word + 1],
            parents[start],
        )
        while start < stop:
            end = min(stop, <size_t> first_ngrams[word + 1])
            for node in range(start, end):
                wanted = parents[node]
                parent += lower_suffixes[parent] != wanted
                while lower_suffixes[parent] != wanted:  # past n-grams that end a sentence
                    parent += 1
                parents[node] = parent
            word += 1
            start, parent = end, lower_first_ngrams[word]


cdef size_t last_up_to(
    const uint32_t *ascending, size_t low, size_t high, uint32_t limit
) noexcept nogil:
    """The last index from `low` and below `high` whose value is at most `limit`."""
    cdef size_t middle
    while high - low > 1:
        middle = (low + high) // 2
        if ascending[middle] <= limit:
            low = middle
        else:
            high = middle
    return low


cdef int start_blocks(Block *block, chunk) except -1:
    block.start, block.size, block.stop = chunk.start, 0, chunk.stop
    block.next_node = chunk.first_node + 1
    return 0


cdef bint next_block(
    Block *block, const int32_t *tokens, const uint32_t *positions, const uint32_t *bounds
) noexcept nogil:
    """Move on to the next occurrences, and find the node and the preceding word of each."""
    cdef size_t start = block.start + block.size, stop = block.stop, i
    cdef size_t size = min(<size_t> BLOCK, stop - start), next_node = block.next_node
    cdef uint32_t node = next_node - 1
    if size == 0:
        return False
    # Mark where nodes start, then carry the marks forward: no branch on a node's length.
    memset(block.nodes, 0, size * sizeof(uint32_t))
    while bounds[next_node] < start + size:
        block.nodes[bounds[next_node] - start] = next_node
        next_node += 1
    for i in range(size):
        prefetch(tokens + positions[min(start + i + AHEAD, stop - 1)] - 1)
        block.preceding[i] = tokens[positions[start + i] - 1]
        node = max(node, block.nodes[i])
        block.nodes[i] = node
    block.start, block.size, block.next_node = start, size, next_node
    return True
