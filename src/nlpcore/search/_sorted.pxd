from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp


cdef enum:
    KEY_BYTES = 7


cdef struct Word:
    const char *text
    uint32_t length
    uint32_t part  # This and the next are the caller's, to say where the word is from.
    uint32_t index


cdef struct Entry:
    uint64_t key
    const Word *word


cdef void sort_entries(Entry *entries, Entry *spare, size_t count) noexcept nogil
cdef void lower_bounds(
    const uint32_t *values, size_t size, const uint32_t *keys, size_t count, uint32_t shift,
    uint32_t *found,
) noexcept nogil
cdef size_t intersect(
    const uint32_t *a, size_t a_size, const uint32_t *b, size_t b_size,
    uint32_t *in_a, uint32_t *in_b,
) noexcept nogil


cdef inline uint64_t key_of(const char *text, size_t length) noexcept nogil:
    """The first seven bytes and then the length, up to 8. Keys sort as their texts do."""
    cdef uint64_t key = min(length, <size_t> KEY_BYTES + 1)
    cdef size_t at
    for at in range(min(length, <size_t> KEY_BYTES)):
        key |= <uint64_t> <uint8_t> text[at] << (56 - 8 * at)
    return key


cdef inline bint is_whole(uint64_t key) noexcept nogil:
    """Whether a key holds all of its text, so that an equal key means an equal text."""
    return key & 0xFF <= KEY_BYTES


cdef inline int compare(const char *a, size_t a_size, const char *b, size_t b_size) noexcept nogil:
    cdef int order = memcmp(a, b, min(a_size, b_size))
    return order if order else (a_size > b_size) - (a_size < b_size)


cdef inline bint are_same(const Entry *a, const Entry *b) noexcept nogil:
    return a.key == b.key and (
        is_whole(a.key) or not compare(a.word.text, a.word.length, b.word.text, b.word.length)
    )
