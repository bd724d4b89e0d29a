"""Finding the matches of sets, through an index of their prefixes.

Two sets match if their Jaccard index reaches the threshold and their signatures share a band. That
depends on the pair alone, so any division into bins and runs gives the same matches.

A pair is a candidate if its prefixes share a token early enough. The tokens that they share in all
then bound the index closely, so the whole sets, which may be on disk, are seldom read in vain.
"""

cimport cython
from libc.stdint cimport UINT16_MAX, int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp

from nlpcore.core._native cimport Memory, Span, check_signals, prefetch, reserve
from nlpcore.core._simd cimport MIN_HASHES
from nlpcore.core._views cimport start_of
from nlpcore.similarity._members cimport Shelf
from nlpcore.similarity._prefixes cimport Prefix, after, tokens_of
from nlpcore.similarity._sketching cimport HashSet, clear, sign, slot_of

import numpy as np


# A token of a set that later ones may match. Those of a bucket lie side by side, the latest last.
cdef struct Posting:
    uint16_t check  # the low bits of the token
    uint16_t before  # how many of the set's shingles come before it, or fewer
    uint32_t size  # of the set
    uint32_t prefix  # where that is, in words
    uint32_t smaller  # where the bucket ends without the latest postings that are this large


cdef enum:
    POSTINGS_PER_BUCKET = 2
    QUEUE = 16  # Candidates wait in a queue of this length while their prefixes are prefetched.
    MARK_WORDS = 1 << 10
    SEEN = 1 << 12
    WORK_BETWEEN_SIGNALS = 1 << 22

WORDS_PER_POSTING = (sizeof(Posting) + sizeof(Span) // POSTINGS_PER_BUCKET) / 8.0


@cython.final
cdef class Matcher:
    """Finds best matches among those of a run of `prefixes` that have none, or else lists pairs.

    The records before `settled` are known to be kept, and look for no match. `pieces` are those of
    their bin, and `postings` is the sum of the prefixes' reaches.
    """

    cdef double threshold
    cdef size_t band_size, pair_count, work
    cdef int64_t settled
    cdef bint lists_pairs
    cdef Shelf own_shelf, shelf  # for the set that is asking, and for the others
    cdef int64_t[::1] prefixes
    cdef uint64_t[::1] index_memory
    cdef Posting *postings
    cdef Span *buckets
    cdef size_t bucket_count
    cdef Memory pair_memory
    # The rest is about the set that is asking. Each part is made when it is first needed.
    cdef Prefix *queue[QUEUE]
    cdef size_t queued
    # The shingles of a passage give the same candidates. This cache of the latest spares
    # fetching their `tried_for`. It holds their places plus `base`, which is new for each set.
    cdef uint64_t seen[SEEN]
    cdef uint64_t base
    cdef uint64_t marks[MARK_WORDS]  # a bit for each of its tokens
    cdef HashSet own
    cdef uint32_t signature[MIN_HASHES]
    cdef bint is_marked, is_loaded, is_signed

    def __init__(
        self, double threshold, size_t band_size, int64_t settled, bint lists_pairs,
        list pieces, int64_t[::1] prefixes, size_t postings,
    ):
        self.threshold, self.band_size = threshold, band_size
        self.settled, self.lists_pairs = settled, lists_pairs
        self.own_shelf, self.shelf, self.prefixes = Shelf(pieces), Shelf(pieces), prefixes
        self.bucket_count = postings // POSTINGS_PER_BUCKET + 1
        self.index_memory = np.zeros(self.bucket_count + 2 * postings, np.uint64)
        self.buckets = <Span *> &self.index_memory[0]
        self.postings = <Posting *> (self.buckets + self.bucket_count)
        with nogil:
            self.make_room()

    def __dealloc__(self):
        free(self.pair_memory.data)
        free(self.own.memory.data)

    def match(self, int64_t[::1] later=None):
        """Match the run's sets with each other, which must be done first, or else `later` ones."""
        cdef bint offers = later is None
        cdef int64_t[::1] words = self.prefixes if offers else later
        cdef Prefix *prefix = <Prefix *> start_of(words)
        cdef const Prefix *end = <Prefix *> (start_of(words) + words.shape[0])
        cdef uint32_t token
        with nogil:
            while prefix < end:
                if after(prefix) < end:
                    for token in tokens_of(after(prefix))[:after(prefix).reach]:
                        prefetch(self.bucket_of(token))
                for token in tokens_of(prefix)[:prefix.reach]:
                    prefetch(self.postings + self.bucket_of(token).end - 1)
                if prefix.index >= self.settled:
                    self.probe(prefix)
                if offers and prefix.partner < 0:
                    self.add(prefix)
                self.work += prefix.length
                if self.work > WORK_BETWEEN_SIGNALS:
                    self.work = check_signals()
                prefix = after(prefix)

    def pairs(self):
        """The earlier and the later index of each match that has been listed."""
        found = self.pair_memory.data[:16 * self.pair_count] if self.pair_count else b""
        return np.frombuffer(found, np.int64).reshape(-1, 2)

    cdef inline Span *bucket_of(self, uint32_t token) noexcept nogil:
        return self.buckets + (token * <uint64_t> self.bucket_count >> 32)

    cdef void make_room(self) noexcept nogil:
        """Give each bucket an empty span, with room after it for all that may be added."""
        cdef const Prefix *prefix = <Prefix *> start_of(self.prefixes)
        cdef const Prefix *end = <Prefix *> (start_of(self.prefixes) + self.prefixes.shape[0])
        cdef uint32_t start = 0, token, count
        cdef size_t at
        while prefix < end:
            for token in tokens_of(prefix)[:prefix.reach]:
                self.bucket_of(token).end += 1
            prefix = after(prefix)
        for at in range(self.bucket_count):
            count, self.buckets[at] = self.buckets[at].end, Span(start, start)
            start += count

    cdef void add(self, const Prefix *prefix) noexcept nogil:
        cdef uint32_t place = <int64_t *> prefix - start_of(self.prefixes), at, token, smaller
        cdef uint32_t skipped = prefix.size - prefix.rest
        cdef Span *bucket
        for at in range(prefix.reach):
            token = tokens_of(prefix)[at]
            bucket = self.bucket_of(token)
            smaller = bucket.end
            while smaller > bucket.start and self.postings[smaller - 1].size >= prefix.size:
                smaller = self.postings[smaller - 1].smaller
            self.postings[bucket.end] = Posting(
                <uint16_t> token, min(skipped + at, UINT16_MAX), prefix.size, place, smaller
            )
            bucket.end += 1

    cdef int probe(self, Prefix *prefix) except -1 nogil:
        """Look at the sets whose prefixes meet this one early enough for a better match."""
        cdef uint32_t at, token
        self.is_marked = self.is_loaded = self.is_signed = False
        self.base += self.prefixes.shape[0]
        for at in range(prefix.reach):
            self.scan(prefix, tokens_of(prefix)[at], prefix.rest - at)
        self.drain(prefix)
        if self.is_marked:
            for token in tokens_of(prefix)[:prefix.length]:
                self.marks[token // 64 % MARK_WORDS] = 0
        return 0

    cdef inline int scan(self, Prefix *prefix, uint32_t token, int64_t rest) except -1 nogil:
        """Queue the candidates for which this token may be the first that is shared."""
        cdef Span left = self.bucket_of(token)[0]
        cdef const Posting *posting
        cdef Prefix *other
        cdef uint64_t *seen
        while left.start < left.end:
            posting = self.postings + left.end - 1
            seen = &self.seen[posting.prefix % SEEN]
            if seen[0] == self.base + posting.prefix:
                left.end -= 1
                continue
            other = <Prefix *> (start_of(self.prefixes) + posting.prefix)
            if not self.could_win(prefix, other, posting.size, rest):
                left.end = posting.smaller  # No earlier set that is as large can do better.
                continue
            left.end -= 1
            if posting.check == <uint16_t> token and self.could_win(
                prefix, other, posting.size, min(rest, posting.size - posting.before)
            ):
                seen[0] = self.base + posting.prefix
                prefetch(other)
                prefetch(<char *> other + 64)
                prefetch(<char *> other + 128)
                self.queue[self.queued] = other
                self.queued += 1
                if self.queued == QUEUE:
                    self.drain(prefix)
        return 0

    cdef inline bint could_win(
        self, const Prefix *prefix, const Prefix *other, int64_t size, int64_t shared
    ) noexcept nogil:
        """The `size` of the other set is given so that its prefix need seldom be fetched."""
        cdef double score = shared / <double> (prefix.size + size - shared)
        return score >= self.threshold and beats(score, other, prefix)

    cdef int drain(self, Prefix *prefix) except -1 nogil:
        cdef Prefix *other
        cdef size_t at
        for at in range(self.queued):
            other = self.queue[at]
            if other.tried_for != prefix.index:
                other.tried_for = prefix.index
                self.work += other.length
                if self.could_win(prefix, other, other.size, self.most_shared(prefix, other)):
                    self.compare(prefix, other)
        self.queued = 0
        return 0

    cdef inline int64_t fewest_shared(self, const Prefix *prefix, int64_t size) noexcept nogil:
        """A set of this size that shares fewer shingles cannot win."""
        cdef double least = max(self.threshold, prefix.score)
        return <int64_t> (least * (prefix.size + size) / (1 + least) - 1e-6) + 1

    cdef int64_t most_shared(self, const Prefix *prefix, const Prefix *other) noexcept nogil:
        """A shared shingle is in both prefixes, or else beyond the one that ends earlier."""
        cdef int64_t shared = max(prefix.rest - prefix.length, other.rest - other.length)
        cdef int64_t fewest = self.fewest_shared(prefix, other.size)
        cdef uint32_t token
        if not self.is_marked:
            for token in tokens_of(prefix)[:prefix.length]:
                self.marks[token // 64 % MARK_WORDS] |= <uint64_t> 1 << token % 64
            self.is_marked = True
        shared += other.length
        for token in tokens_of(other)[:other.length]:
            shared -= ~self.marks[token // 64 % MARK_WORDS] >> token % 64 & 1
            if shared < fewest:
                break
        return min(shared, <int64_t> min(prefix.rest, other.rest))

    cdef int compare(self, Prefix *prefix, const Prefix *other) except -1 nogil:
        cdef double score = self.jaccard(prefix, other)
        cdef int64_t *pair
        self.work += other.size
        if score < self.threshold or not beats(score, other, prefix):
            return 0
        if score < 1 and not self.shares_band(prefix, other):
            return 0
        if self.lists_pairs:
            pair = <int64_t *> reserve(&self.pair_memory, 16 * (self.pair_count + 1))
            pair[2 * self.pair_count], pair[2 * self.pair_count + 1] = other.index, prefix.index
            self.pair_count += 1
        else:
            prefix.partner, prefix.score = other.index, score
        return 0

    cdef double jaccard(self, const Prefix *prefix, const Prefix *other) except -1 nogil:
        """The Jaccard index of two sets, or 0 as soon as it is sure that the other cannot win."""
        cdef const uint64_t *own = self.own_shelf.hashes_at(prefix.place, prefix.size)
        cdef const uint64_t *hashes = self.shelf.hashes_at(other.place, other.size)
        cdef int64_t shared = other.size, together = prefix.size + shared
        cdef int64_t fewest = self.fewest_shared(prefix, other.size)
        cdef uint64_t hash
        if prefix.size == shared and not memcmp(own, hashes, 8 * shared):
            return 1
        if not self.is_loaded:
            self.is_loaded = not clear(&self.own, prefix.size)
            for hash in own[:prefix.size]:
                slot_of(&self.own, hash)[0] = hash
        for hash in hashes[:other.size]:
            shared -= slot_of(&self.own, hash)[0] == 0
            if shared < fewest:
                return 0
        return shared / <double> (together - shared)

    cdef int shares_band(self, const Prefix *prefix, const Prefix *other) except -1 nogil:
        cdef uint32_t signature[MIN_HASHES]
        cdef size_t size = self.band_size, band
        if not self.is_signed:
            sign(self.own_shelf.hashes_at(prefix.place, prefix.size), prefix.size, self.signature)
            self.is_signed = True
        sign(self.shelf.hashes_at(other.place, other.size), other.size, signature)
        for band in range(MIN_HASHES // size):
            if not memcmp(&signature[band * size], &self.signature[band * size], 4 * size):
                return True
        return False


cdef inline bint beats(double score, const Prefix *other, const Prefix *prefix) noexcept nogil:
    """Whether `other` would be a better partner than the set has. Of equals, the later is."""
    return score > prefix.score or (score == prefix.score and other.index > prefix.partner)
