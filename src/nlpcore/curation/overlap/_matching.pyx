"""Finding any of many phrases in texts, whatever lies between their words.

A text becomes its words end to end, with nothing between them, so that ``don't`` equals ``dont``.
A phrase occurs where its bytes start at the start of a word and end at the end of one.

A phrase's anchor is its first 1, 2, 4, 8, 16 or 32 bytes: the most that it has. The start of each
word is looked up among the anchors of each size, in batches, and nearly always in vain. After a
hit, the stretch up to each later word's end is looked up among the phrases. All the tables are
those of ``csrc/ngram_table.h`` with hashes as keys, and a match is confirmed byte by byte.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from nlpcore.core._native cimport Span
from nlpcore.core._simd cimport (
    BUCKET_WORDS,
    NGRAM_BATCH,
    OVERFLOW_BIT,
    TOP_LANES,
    NgramTable,
    Queries,
    find_ngram,
    home_of,
    simd,
)
from nlpcore.lm.storage._lookup cimport list_all
from nlpcore.core._views cimport start_of
from nlpcore.core.strings cimport Strings, Tokens
from nlpcore.curation._hashing cimport Hasher, hash_bytes, hash_prefix, hasher_at
from nlpcore.curation.signals._characters cimport LETTER, THAI_LIKE, UNSPACED, first_of

import numpy as np

from nlpcore.core.arrays import aligned_zeros

cdef enum:
    ANCHOR_SIZES = 6
    PADDING = 32  # An anchor, or a short word's copy, may reach this far past the last word.
    SHORT_WORD = 16
    KEYS_PER_BUCKET = 2  # Few buckets overflow, so a miss reads one.
    NONE = -1


@cython.final
cdef class Words:
    """The words of some texts end to end. Word i is ``letters[bounds[i]:bounds[i + 1]]``.

    Text j has the words from ``offsets[j]`` to ``offsets[j + 1]``.
    """

    cdef readonly object letters, bounds, offsets
    cdef char *data
    cdef uint32_t *starts

    def __cinit__(self, Tokens words not None):
        self.letters = np.zeros(words.size + PADDING, np.uint8)
        self.bounds = np.empty(words.count + 1, np.uint32)
        self.offsets = np.array(<int64_t[:words.rows + 1]> words.offsets)
        cdef uint8_t[::1] letters = self.letters
        cdef uint32_t[::1] bounds = self.bounds
        self.data, self.starts = <char *> &letters[0], &bounds[0]
        cdef size_t end = 0, size, i
        cdef Span span
        with nogil:
            for i in range(words.count):
                span = words.spans[i]
                size, bounds[i] = span.end - span.start, end
                if size <= SHORT_WORD and span.start + SHORT_WORD <= words.size:
                    memcpy(&letters[end], words.data + span.start, SHORT_WORD)
                else:
                    memcpy(&letters[end], words.data + span.start, size)
                end += size
            bounds[words.count] = end

    def kinds(self):
        """Which words start with a letter, and which are one letter of Thai or its like."""
        result = np.empty(len(self.bounds) - 1, np.int32)
        cdef int32_t[::1] traits = result
        cdef Py_ssize_t i
        for i in range(traits.shape[0]):
            traits[i] = self.traits(i)
        return result & LETTER != 0, result & THAI_LIKE != 0

    def spelt(self, const int64_t[::1] firsts, const int64_t[::1] stops):
        """Some runs of words, with a space between two unless their script has none."""
        cdef Strings runs = Strings()
        cdef bytearray text
        cdef Py_ssize_t run, i
        for run in range(firsts.shape[0]):
            text = bytearray()
            for i in range(firsts[run], stops[run]):
                if i > firsts[run] and not self.traits(i - 1) & self.traits(i) & UNSPACED:
                    text.append(c" ")
                text += self.data[self.starts[i]:self.starts[i + 1]]
            runs.append(text, len(text))
        return runs

    cdef inline int traits(self, size_t word) noexcept nogil:
        return first_of(self.data + self.starts[word], self.data + self.starts[word + 1]).traits


@cython.final
cdef class HashSet:
    """Gives each of some hashes a node, which is from 1 to below `node_count`."""

    cdef NgramTable table
    cdef object owner
    cdef size_t node_count
    cdef object nodes  # those of the given hashes

    def __cinit__(self, const uint64_t[::1] keys):
        cdef size_t size = keys.shape[0], count = size // KEYS_PER_BUCKET + 1, done = 0, batch
        self.owner = aligned_zeros(BUCKET_WORDS * count, np.uint64)
        self.nodes, self.node_count = np.empty(size, np.uint32), TOP_LANES * count + 1
        cdef uint64_t[::1] buckets = self.owner
        cdef uint32_t[::1] nodes = self.nodes
        cdef float[::1] unused = np.zeros(NGRAM_BATCH, np.float32)
        self.table = NgramTable(&buckets[0], count, TOP_LANES)
        with nogil:
            while done < size:
                batch = min(<size_t> NGRAM_BATCH, size - done)
                simd().insert_ngrams(
                    &self.table, &keys[done], batch, &unused[0], NULL, &nodes[done]
                )
                self.find_all(&keys[done], batch, &nodes[done])  # Inserting gives a repeat none.
                done += batch

    cdef void find_all(self, const uint64_t *keys, size_t count, uint32_t *nodes) noexcept nogil:
        cdef float unused[NGRAM_BATCH]
        cdef uint32_t ends[NGRAM_BATCH]
        cdef Queries queries = Queries(0, count, &ends[0], keys, NULL, nodes, &unused[0], NULL)
        list_all(ends, count)
        simd().find_ngrams(&self.table, &queries)

    cdef inline uint32_t find(self, uint64_t key) noexcept nogil:
        cdef float unused
        return find_ngram(&self.table, key, home_of(&self.table, key), &unused, &unused)


cdef struct Match:
    int32_t item
    bint is_shared  # whether other items have the phrase too
    size_t first
    size_t stop


@cython.final
cdef class Phrases:
    """Phrase i is ``letters[starts[i]:ends[i]]``, is not empty, and belongs to ``items[i]``.

    The items must ascend. Threads may share the object. Only the bits of `hash_mask` are used,
    which lets tests force collisions.
    """

    cdef const uint8_t[::1] letters
    cdef const uint32_t[::1] starts, ends
    cdef const int32_t[::1] items
    cdef uint64_t mask
    cdef HashSet hashes
    cdef int32_t[::1] heads  # by node, the first phrase with that hash
    cdef int32_t[::1] links  # by phrase, the next one with its hash
    cdef list anchors  # for each size in use: the size, a HashSet, and each node's longest phrase

    def __cinit__(self, letters, starts, ends, items, uint64_t hash_mask=UINT64_MAX):
        self.letters, self.starts, self.ends, self.items = letters, starts, ends, items
        self.mask, self.anchors, sizes = hash_mask & ~OVERFLOW_BIT, [], ends - starts
        self.hashes = HashSet(self.keys_of(starts, sizes))
        self.heads = np.full(self.hashes.node_count, NONE, np.int32)
        self.links = np.empty(len(starts), np.int32)
        cdef const uint32_t[::1] nodes = self.hashes.nodes
        cdef Py_ssize_t i
        cdef int32_t later
        for i in reversed(range(nodes.shape[0])):
            later = self.heads[nodes[i]]
            if later != NONE and self.is_repeat(i, later):
                later = self.links[later]
            self.links[i], self.heads[nodes[i]] = later, i
        self.hashes.nodes = None

        cdef HashSet anchors
        for size in [1 << power for power in range(ANCHOR_SIZES)]:
            is_of_size = (size <= sizes) & (sizes < (2 * size if size < PADDING else UINT32_MAX))
            if count := np.count_nonzero(is_of_size):
                anchors = HashSet(self.keys_of(starts[is_of_size], np.full(count, size, np.uint32)))
                reaches = np.zeros(anchors.node_count, np.uint32)
                np.maximum.at(reaches, anchors.nodes, sizes[is_of_size])
                anchors.nodes = None
                self.anchors.append((size, anchors, reaches))

    def find(self, Words words not None):
        """For each text, the item of a phrase in it or else -1, and the range of those words.

        It is the first phrase that only one item has, or failing that the first of all.
        """
        cdef const int64_t[::1] offsets = words.offsets
        cdef size_t rows = offsets.shape[0] - 1, size
        result = np.full(rows, NONE, np.int32), np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        cdef int32_t[::1] items = result[0]
        cdef int64_t[::1] firsts = result[1], stops = result[2]
        cdef uint8_t[::1] are_shared = np.ones(rows, np.uint8)
        cdef const uint32_t[::1] reaches
        cdef HashSet anchors
        cdef uint32_t nodes[NGRAM_BATCH]
        cdef size_t total = offsets[rows], done, count, row, i
        cdef Match match
        for size, anchors, reaches in self.anchors:
            done = row = 0
            with nogil:
                while done < total:
                    count = min(<size_t> NGRAM_BATCH, total - done)
                    self.find_anchors(anchors, size, words, done, count, nodes)
                    for i in range(count):
                        if not nodes[i]:
                            continue
                        while <size_t> offsets[row + 1] <= done + i:
                            row += 1
                        if not are_shared[row] and <size_t> firsts[row] <= done + i:
                            continue
                        match = self.match_at(words, done + i, offsets[row + 1], reaches[nodes[i]])
                        if match.item != NONE and (
                            items[row] == NONE or precedes(match, are_shared[row], firsts[row])
                        ):
                            items[row], are_shared[row] = match.item, match.is_shared
                            firsts[row], stops[row] = match.first, match.stop
                    done += count
        return result

    cdef void find_anchors(
        self, HashSet anchors, size_t size, Words words, size_t first, size_t count, uint32_t *nodes
    ) noexcept nogil:
        cdef uint64_t keys[NGRAM_BATCH]
        cdef size_t i
        for i in range(count):
            keys[i] = self.key(hash_bytes(words.data + words.starts[first + i], size))
        anchors.find_all(keys, count, nodes)

    cdef Match match_at(self, Words words, size_t first, size_t end, size_t reach) noexcept nogil:
        """The shortest phrase of at most `reach` bytes that starts at a word and stops by `end`."""
        cdef Hasher hasher = hasher_at(words.data + words.starts[first])
        cdef size_t stop, size
        cdef int32_t phrase, other
        for stop in range(first + 1, end + 1):
            if (size := words.starts[stop] - words.starts[first]) > reach:
                break
            phrase = self.heads[self.hashes.find(self.key(hash_prefix(&hasher, size)))]
            if (phrase := self.first_equal(phrase, hasher.start, size)) != NONE:
                other = self.first_equal(self.links[phrase], hasher.start, size)
                return Match(self.items[phrase], other != NONE, first, stop)
        return Match(NONE, False, 0, 0)

    cdef inline int32_t first_equal(
        self, int32_t phrase, const char *text, size_t size
    ) noexcept nogil:
        while phrase != NONE and not self.equals(phrase, text, size):
            phrase = self.links[phrase]
        return phrase

    cdef inline bint equals(self, int32_t phrase, const char *text, size_t size) noexcept nogil:
        cdef size_t start = self.starts[phrase]
        return self.ends[phrase] - start == size and not memcmp(&self.letters[start], text, size)

    cdef inline bint is_repeat(self, int32_t phrase, int32_t other) noexcept nogil:
        """Whether one item has the same phrase twice."""
        cdef size_t start = self.starts[phrase]
        return self.items[phrase] == self.items[other] and self.equals(
            other, <const char *> &self.letters[start], self.ends[phrase] - start
        )

    cdef keys_of(self, const uint32_t[::1] starts, const uint32_t[::1] sizes):
        result = np.empty(starts.shape[0], np.uint64)
        cdef uint64_t[::1] keys = result
        cdef const char *letters = <const char *> start_of(self.letters)
        cdef Py_ssize_t i
        with nogil:
            for i in range(keys.shape[0]):
                keys[i] = self.key(hash_bytes(letters + starts[i], sizes[i]))
        return result

    cdef inline uint64_t key(self, uint64_t hash) noexcept nogil:
        return hash & self.mask | 1  # The key 0 is an empty slot.


cdef inline bint precedes(Match match, bint is_shared, size_t first) noexcept nogil:
    return is_shared if match.is_shared != is_shared else match.first < first
