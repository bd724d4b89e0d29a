"""Sorting words by their bytes, and searching ascending integers for many keys at once."""

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from nlpcore.core._native cimport prefetch

cdef enum:
    FEWEST_FOR_RADIX = 64
    DEEPEST_KEY = 4 * KEY_BYTES  # words that agree in so many bytes are compared whole
    LINE = 16  # values in a cache line
    BATCH = 32  # binary searches that step together, so that their cache misses overlap


cdef void sort_entries(Entry *entries, Entry *spare, size_t count) noexcept nogil:
    """Equal words keep their order, which must be that of their addresses."""
    sort_from(entries, spare, count, 0)


cdef void sort_from(Entry *entries, Entry *spare, size_t count, size_t skipped) noexcept nogil:
    """Sort words whose first `skipped` bytes are equal, and whose keys hold the next ones."""
    cdef size_t first = 0, end, i
    cdef uint64_t key
    cdef const Word *word
    if count < FEWEST_FOR_RADIX:
        insertion_sort(entries, count)
    else:
        radix_sort(entries, spare, count)
    skipped += KEY_BYTES
    while first < count:
        key, end = entries[first].key, first + 1
        while end < count and entries[end].key == key:
            end += 1
        if end - first > 1 and not is_whole(key):
            if skipped == DEEPEST_KEY:
                qsort(entries + first, end - first, sizeof(Entry), compare_entries)
            else:
                for i in range(first, end):
                    word = entries[i].word
                    entries[i].key = key_of(word.text + skipped, word.length - skipped)
                sort_from(entries + first, spare, end - first, skipped)
                for i in range(first, end):
                    entries[i].key = key
        first = end


cdef int compare_entries(const void *first, const void *second) noexcept nogil:
    cdef const Word *a = (<const Entry *> first).word
    cdef const Word *b = (<const Entry *> second).word
    cdef int order = compare(a.text, a.length, b.text, b.length)
    return order if order else (a > b) - (a < b)


cdef void insertion_sort(Entry *entries, size_t count) noexcept nogil:
    cdef size_t i, at
    cdef Entry entry
    for i in range(1, count):
        entry, at = entries[i], i
        while at and entries[at - 1].key > entry.key:
            entries[at] = entries[at - 1]
            at -= 1
        entries[at] = entry


cdef void radix_sort(Entry *entries, Entry *spare, size_t count) noexcept nogil:
    """From the lowest byte of the keys up, skipping those in which all are equal."""
    cdef uint32_t places[256]
    cdef Entry *source = entries
    cdef Entry *target = spare
    cdef uint64_t differences = 0
    cdef uint32_t total, digit
    cdef size_t shift, i
    for i in range(count):
        differences |= entries[i].key ^ entries[0].key
    for shift in range(0, 64, 8):
        if not differences >> shift & 0xFF:
            continue
        memset(places, 0, sizeof(places))
        for i in range(count):
            places[source[i].key >> shift & 0xFF] += 1
        total = 0
        for i in range(256):
            places[i], total = total, total + places[i]
        for i in range(count):
            digit = source[i].key >> shift & 0xFF
            target[places[digit]] = source[i]
            places[digit] += 1
        source, target = target, source
    if source != entries:
        memcpy(entries, source, count * sizeof(Entry))


cdef void lower_bounds(
    const uint32_t *values, size_t size, const uint32_t *keys, size_t count, uint32_t shift,
    uint32_t *found,
) noexcept nogil:
    """For each ascending key plus `shift`, the number of values below it.

    Galloping finds the window of a batch of keys, and their binary searches have no branches.
    """
    cdef uint32_t wanted[BATCH]
    cdef size_t stride = size * BATCH // (count + 1) + 1
    cdef size_t low = 0, fetched = 0, batch, window, half, i
    cdef const uint32_t *middle
    while count:
        batch, window = min(count, <size_t> BATCH), stride
        for i in range(batch):
            wanted[i], found[i] = keys[i] + shift, low
        if count > BATCH and stride <= BATCH * LINE:  # Most lines will be read, out of order.
            while fetched < min(low + 4 * stride, size):
                prefetch(values + fetched)
                fetched += LINE
        while low + window < size and values[low + window] < wanted[batch - 1]:
            window += window // 2 + 1
        window = min(window, size - low) + 1  # the number of possible answers
        while window > 1:
            half = window // 2
            middle, window = values + half - 1, window - half
            for i in range(batch):
                found[i] += half & (0u - <uint32_t> (middle[found[i]] < wanted[i]))
        low = found[batch - 1]
        keys, found, count = keys + batch, found + batch, count - batch


cdef size_t intersect(
    const uint32_t *a, size_t a_size, const uint32_t *b, size_t b_size,
    uint32_t *in_a, uint32_t *in_b,
) noexcept nogil:
    """Where each of two ascending lists has the values that both have, and how many those are."""
    cdef size_t count = 0, i
    cdef uint32_t at
    if a_size > b_size:
        return intersect(b, b_size, a, a_size, in_b, in_a)
    lower_bounds(b, b_size, a, a_size, 0, in_b)
    for i in range(a_size):
        at = min(<size_t> in_b[i], b_size - 1)
        in_a[count], in_b[count] = i, at
        count += b[at] == a[i]
    return count
