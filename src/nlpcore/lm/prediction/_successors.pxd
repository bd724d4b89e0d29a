# After a context, a word's probability comes from the longest n-gram that has it. So the
# distribution is the successors of each suffix of the context, less those that a longer one hides.

from libc.stdint cimport uint32_t

from nlpcore.lm._states cimport Context
from nlpcore.lm.storage._packed cimport PackedTrie, Range, children_of, word_at


cdef inline Range successors(PackedTrie trie, const Context *context, size_t used) noexcept nogil:
    """The n-grams that continue the last `used` >= 1 words, in level ``used + 1``."""
    return children_of(&trie.levels[used + 1], context.entries[used - 1].node)


cdef inline bint is_hidden(
    PackedTrie trie, const Context *context, size_t used, uint32_t word
) noexcept nogil:
    """Whether `word` is stored after more than `used` words of the context."""
    cdef size_t longer
    cdef Range left
    for longer in range(used + 1, context.length + 1):
        left = successors(trie, context, longer)
        while left.size > 1:
            if word_at(&trie.levels[longer + 1], left.start + left.size // 2) <= word:
                left.start += left.size // 2
            left.size -= left.size // 2
        if left.size and word_at(&trie.levels[longer + 1], left.start) == word:
            return True
    return False


cdef void fill_logprobs(PackedTrie trie, const Context *context, float *out) noexcept nogil
