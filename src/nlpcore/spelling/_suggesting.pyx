"""Finding the words that a typed one may have been meant as.

Two words are near if deleting up to two of the first seven letters of each makes those equal, as
in SymSpell. An index of such deletions gives the candidates. A bit-parallel edit distance (Hyyrö
2003) weeds them, and the error model ranks the rest.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from nlpcore.core._native cimport check_signals, mix, prefetch
from nlpcore.core._topk cimport (
    TopK,
    topk_entry,
    topk_index,
    topk_offer,
    topk_pop_worst,
    topk_score,
)
from nlpcore.decode._lattice cimport Lattice, add_edge
from nlpcore.decode.beam_search cimport Grammar, Search
from nlpcore.spelling._distances cimport LONGEST, STEPS, Costs, Word, edit_cost

import numpy as np

cdef enum:
    WORDS_BETWEEN_SIGNALS = 1 << 16
    PREFIX = 7
    DELETIONS = 1 + PREFIX + PREFIX * (PREFIX - 1) // 2
    WORD_BITS = 26  # an index entry has this many bits of word id, below the word's length
    ID_MASK = (1 << WORD_BITS) - 1
    AHEAD = 4  # the entries of a bucket whose sketches are prefetched
    WAITING = 8  # the candidates whose letters are fetched at once
    RECENT = 512  # words remembered, so that most are not tried twice

MAX_WORDS = 1 << WORD_BITS

# The log10 penalty for a wrong first letter, which is a rare mistake.
cdef float FIRST_LETTER = -0.6
# The highest log10 probability of an edit, which bounds a word's score.
cdef float CHEAPEST_EDIT = -1.0


# What is known of a word before its letters are fetched.
cdef struct Sketch:
    float prior
    uint32_t letters  # a bit for each, modulo 32


cdef struct Query:
    uint32_t letters
    Word word
    uint64_t places[64]  # for each letter modulo 64, a bit for each place that has it
    int max_edits
    TopK best
    uint32_t waiting[WAITING]
    size_t waiting_count


@cython.final
cdef class Suggester:
    """Searches a word list. `letters` has each word between boundaries, highest prior first."""

    cdef const uint16_t[::1] letters
    cdef const int64_t[::1] offsets
    cdef const float[::1] priors
    cdef const Sketch *sketches
    cdef object owner
    cdef const uint16_t[::1] alphabet
    cdef const uint8_t[:, ::1] table
    cdef Costs costs
    cdef uint32_t[::1] buckets
    cdef uint32_t[::1] entries
    cdef int shift

    def __cinit__(
        self, const uint16_t[::1] letters, const int64_t[::1] offsets, const float[::1] priors,
        const uint16_t[::1] alphabet, const uint8_t[:, ::1] table, size_t classes,
    ):
        """`alphabet` has the letter of each code point, and one more for those past it."""
        self.letters, self.offsets, self.priors, self.alphabet = letters, offsets, priors, alphabet
        self.table, self.costs = table, Costs(&table[0, 0], classes)
        cdef uint64_t[::1] sketches = np.empty(len(priors), np.uint64)
        cdef Py_ssize_t id
        for id in range(priors.shape[0]):
            (<Sketch *> &sketches[id])[0] = Sketch(priors[id], letters_in(self.word_of(id)))
        self.owner, self.sketches = sketches, <Sketch *> &sketches[0]
        bits = min((8 * len(priors)).bit_length(), 28)
        self.shift, self.buckets = 64 - bits, np.zeros((1 << bits) + 2, np.uint32)
        self.enter_words(False)
        np.cumsum(self.buckets, out=np.asarray(self.buckets))
        self.entries = np.empty(self.buckets[self.buckets.shape[0] - 1], np.uint32)
        self.enter_words(True)

    def suggest(self, list words, size_t k):
        """For each word, `k` ids, best first and then -1, and log10 P(typed | each of those)."""
        id_array = np.full((len(words), k), -1, np.int32)
        score_array = np.zeros((len(words), k), np.float32)
        cdef int32_t[:, ::1] ids = id_array
        cdef float[:, ::1] scores = score_array
        cdef uint64_t[::1] heap = np.empty(k, np.uint64)
        cdef uint16_t[:, ::1] typed = np.empty((len(words), LONGEST + 3), np.uint16)
        cdef Py_ssize_t row, id
        cdef uint64_t entry
        cdef Query query
        for row in range(len(words)):
            typed[row, LONGEST + 2] = self.spell(words[row], &typed[row, 0])
        with nogil:
            for row in range(ids.shape[0]):
                query.word = Word(&typed[row, 0], typed[row, LONGEST + 2])
                query.best = TopK(&heap[0], 0, k)
                self.search(&query)
                while query.best.size:
                    entry = topk_pop_worst(&query.best)
                    ids[row, query.best.size] = id = topk_index(entry)
                    scores[row, query.best.size] = topk_score(entry) - self.priors[id]
        return id_array, score_array

    def best(self, str word, float least):
        """`suggest` for one word and one id, with the score that includes its prior.

        The id is -1 if no word reaches `least`, which spares looking at those that are too rare.
        """
        cdef uint16_t typed[LONGEST + 2]
        cdef uint64_t entry = topk_entry(least, <uint32_t> -1)
        cdef Query query
        query.word, query.best = Word(&typed[0], self.spell(word, typed)), TopK(&entry, 1, 1)
        self.search(&query)
        return <int32_t> topk_index(entry), topk_score(entry)

    cdef size_t spell(self, str word, uint16_t *letters) except? 0:
        """Write a word's letters between boundaries. Returns its length, or 0 if it is too long."""
        cdef size_t length = len(word), last = self.alphabet.shape[0] - 1, i
        if length > LONGEST:
            return 0
        letters[0] = letters[length + 1] = 0
        for i in range(length):
            letters[i + 1] = self.alphabet[min(<size_t> <Py_UCS4> word[i], last)]
        return length

    cdef inline Word word_of(self, size_t id) noexcept nogil:
        return Word(&self.letters[self.offsets[id]], self.offsets[id + 1] - self.offsets[id] - 2)

    cdef int enter_words(self, bint writes) except -1:
        """One pass of a counting sort: count each bucket's words, or with `writes` enter them.

        Counts go two cells to the right and cursors one, which leaves `buckets` as the starts.
        """
        cdef uint32_t homes[DELETIONS]
        cdef size_t id, count, i
        cdef Word word
        with nogil:
            for id in range(<size_t> self.priors.shape[0]):
                if not id % WORDS_BETWEEN_SIGNALS:
                    check_signals()
                word = self.word_of(id)
                count = self.find_homes(word, homes)
                for i in range(count):
                    if writes:
                        self.entries[self.buckets[homes[i] + 1]] = word.length << WORD_BITS | id
                    self.buckets[homes[i] + 2 - writes] += 1
        return 0

    cdef size_t find_homes(self, Word word, uint32_t *homes) noexcept nogil:
        """Write the bucket of each deletion, fewest deleted first, and return their number."""
        cdef size_t length = min(word.length, <size_t> PREFIX), count = 1, i, j
        cdef uint64_t key = 0, shorter
        for i in range(length):
            key |= <uint64_t> (word.letters[i + 1] % 255 + 1) << 8 * i
        homes[0] = mix(key) >> self.shift
        for i in range(length):
            homes[count] = mix(without(key, i)) >> self.shift
            count += 1
        for i in range(length):
            shorter = without(key, i)
            for j in range(i):
                homes[count] = mix(without(shorter, j)) >> self.shift
                count += 1
        for i in range(count):
            prefetch(&self.buckets[homes[i]])
        return count

    cdef void search(self, Query *query) noexcept nogil:
        cdef uint32_t homes[DELETIONS]
        cdef uint32_t recent[RECENT]
        cdef size_t length = query.word.length, last = self.entries.shape[0] - 1, count, i, at
        cdef uint32_t entry, id
        cdef int edits, least_edits
        cdef Sketch sketch
        if not length:
            return
        query.max_edits = 1 if length < 3 else 2 if length < 5 else 3 if length < 9 else 4
        query.waiting_count = 0
        memset(query.places, 0, sizeof(query.places))
        memset(recent, 0xFF, sizeof(recent))
        for i in range(length):
            query.places[query.word.letters[i + 1] % 64] |= <uint64_t> 1 << i
        query.letters, count = letters_in(query.word), self.find_homes(query.word, homes)
        for i in range(count):
            prefetch(&self.entries[0] + self.buckets[homes[i]])
            prefetch(&self.entries[0] + self.buckets[homes[i]] + 2 * AHEAD)
        for i in range(count):
            for at in range(self.buckets[homes[i]], self.buckets[homes[i]] + AHEAD):
                prefetch(self.sketches + (self.entries[min(at, last)] & ID_MASK))
        for i in range(count):
            # A nearer word would have been in an earlier bucket.
            least_edits = 0 if i == 0 else 1 if i <= min(length, <size_t> PREFIX) else 2
            for at in range(self.buckets[homes[i]], self.buckets[homes[i] + 1]):
                entry = self.entries[at]
                prefetch(self.sketches + (self.entries[min(at + AHEAD, last)] & ID_MASK))
                id = entry & ID_MASK
                sketch = self.sketches[id]
                if not could_enter(query, sketch.prior + least_edits * CHEAPEST_EDIT):
                    break  # the rest of the bucket is rarer still
                edits = fewest_edits(query, sketch.letters, entry >> WORD_BITS)
                if edits <= query.max_edits and recent[id % RECENT] != id:
                    if could_enter(query, sketch.prior + edits * CHEAPEST_EDIT):
                        recent[id % RECENT] = id
                        prefetch(&self.offsets[id])
                        query.waiting[query.waiting_count] = id
                        query.waiting_count += 1
                        if query.waiting_count == WAITING:
                            self.consider_waiting(query)
            # The nearer words are scored first, since they rule out most of the others.
            if i == min(length, <size_t> PREFIX) or i + 1 == count:
                self.consider_waiting(query)

    cdef void consider_waiting(self, Query *query) noexcept nogil:
        cdef size_t i
        for i in range(query.waiting_count):
            prefetch(&self.letters[self.offsets[query.waiting[i]]])
        for i in range(query.waiting_count):
            self.consider(query, query.waiting[i])
        query.waiting_count = 0

    cdef void consider(self, Query *query, uint32_t id) noexcept nogil:
        cdef Word word = self.word_of(id)
        cdef int edits = edit_distance(query, word)
        cdef float score = self.sketches[id].prior
        cdef size_t i
        score += FIRST_LETTER * (word.letters[1] != query.word.letters[1])
        if edits > query.max_edits or not could_enter(query, score + edits * CHEAPEST_EDIT):
            return
        for i in range(query.best.size):
            if topk_index(query.best.entries[i]) == id:
                return
        # Edits are capped at CHEAPEST_EDIT here too, so that no skipped word could have won.
        cdef int cost = edit_cost(&self.costs, word, query.word)
        score += min(cost * (-1.0 / STEPS), edits * CHEAPEST_EDIT)
        topk_offer(&query.best, topk_entry(score, id))


def choose(
    Grammar grammar not None, const int64_t[::1] offsets, const int32_t[::1] tokens,
    const int32_t[:, ::1] words, const float[:, ::1] scores,
):
    """For each token of some sentences, the best of its choices in context.

    A token is a row of `words`, which are the language model's, and of their `scores`.
    """
    result = np.zeros(tokens.shape[0], np.int32)
    cdef int32_t[::1] chosen = result
    cdef Lattice lattice = Lattice()
    cdef Search search = Search(grammar)
    cdef Py_ssize_t row, first, at, choice, width = words.shape[1]
    cdef int32_t token
    with nogil:
        for row in range(offsets.shape[0] - 1):
            first = offsets[row]
            lattice.clear(offsets[row + 1] - first)
            for at in range(offsets[row + 1] - first):
                token = tokens[first + at]
                for choice in range(width):
                    add_edge(lattice, at, at + 1, scores[token, choice], words[token, choice])
            search.run(lattice)
            for at in range(<Py_ssize_t> search.path_length):
                chosen[first + at] = (search.path[at] - 1) % width
    return result


cdef inline uint64_t without(uint64_t key, size_t place) noexcept nogil:
    cdef uint64_t below = (<uint64_t> 1 << 8 * place) - 1
    return key & below | key >> 8 & ~below


cdef inline uint32_t letters_in(Word word) noexcept nogil:
    cdef uint32_t letters = 0
    cdef size_t i
    for i in range(word.length):
        letters |= 1u << word.letters[i + 1] % 32
    return letters


cdef inline int fewest_edits(const Query *query, uint32_t letters, int length) noexcept nogil:
    """A lower bound on the edit distance, from the letters that only one word has and the lengths.
    """
    cdef int growth = length - <int> query.word.length
    # Not every CPU can count bits, so both sets are counted at once, in the halves of an integer.
    cdef uint64_t bits = <uint64_t> (letters & ~query.letters) << 32 | query.letters & ~letters
    bits -= bits >> 1 & 0x5555555555555555u
    bits = (bits & 0x3333333333333333u) + (bits >> 2 & 0x3333333333333333u)
    bits = (bits + (bits >> 4) & 0x0F0F0F0F0F0F0F0Fu) * 0x01010101u
    return max(<int> (bits >> 56) + max(-growth, 0), <int> (bits >> 24 & 255) + max(growth, 0))


cdef inline bint could_enter(const Query *query, float score) noexcept nogil:
    return query.best.size < query.best.capacity or score >= topk_score(query.best.entries[0])


cdef inline int edit_distance(const Query *query, Word word) noexcept nogil:
    """The fewest insertions, deletions, substitutions and swaps of neighbours (Hyyrö 2003).

    Let D[r][i] be the distance between the first r letters of the query and the first i of the
    word. Adjacent cells differ by at most 1, so a column is two bit vectors, with bit r - 1 for row
    r. `up` and `down` mark where D[r][i] - D[r - 1][i] is +1 and -1, and `rises` and `falls` do so
    for D[r][i] - D[r][i - 1]. `same` marks D[r][i] = D[r - 1][i - 1]. That holds after a swap,
    where the letters match, where the last column went down, and along a run of `up` that starts at
    a match, which the addition's carry finds. The other vectors follow from `same`, and `distance`
    tracks the last row.

    Letters are compared modulo 64, so in a larger alphabet the result may be too low.
    """
    cdef uint64_t up = ~<uint64_t> 0, down = 0, same = 0, last = 0, matches, rises, falls
    cdef size_t top = query.word.length - 1, i
    cdef int distance = query.word.length
    for i in range(1, word.length + 1):
        matches = query.places[word.letters[i] % 64]
        same = ((~same & matches) << 1 & last) | (((matches & up) + up) ^ up) | matches | down
        rises, falls, last = down | ~(same | up), same & up, matches
        distance += <int> (rises >> top & 1) - <int> (falls >> top & 1)
        rises = rises << 1 | 1
        up, down = falls << 1 | ~(same | rises), rises & same
    return distance
