"""The rows with the highest scores, through an integer bound that never misses one.

A row's score is p = sum(q_t w_t). Let m_t be term t's largest |w|, r = |w_t| / m_t the row's share
of that, and b = S |q_t| m_t, where the scale S makes any row's sum fit in 16 bits. A sparse term
lists its rows with their impacts I. A dense one has a byte for every row, which vector instructions
add. Each term that the row has adds to its bound B:

    sparse:  floor(I F / 65536) + 1 > r b,   I = floor(65534 r) + 1,  F = ceil(65536 b / 65534)
    dense:   floor(I F / 256)       > r b - 1,  I = floor(254 r) + 1,  F = ceil(256 b / 254)

The impact I and the factor F are rounded up, and r b >= S q_t w_t, so B >= S p - D for a query with
D dense terms. A row with B < floor(S s) - D therefore scores below s. Taking s as the k-th best
exact score, and scoring every other row in full, gives the exact result.
"""

from libc.math cimport ceil, floor
from libc.stdint cimport INT32_MAX, int16_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from nlpcore.core._native cimport lowest_bit, prefetch, reserve
from nlpcore.core._simd cimport GROUP, ImpactBlock, simd
from nlpcore.core._topk cimport TopK, topk_offer, topk_score

import numpy as np

cdef enum:
    BLOCK = 1 << 14  # rows whose sums stay in the L1 cache
    BLOCK_GROUPS = 256
    GROWTH = 4  # of the first stretches of rows
    MOST_UNITS = 32000  # the largest bound, which leaves room for rounding in an int16
    MOST_TERMS = 8000  # rounding would use up the units of a longer query, so it gets no bounds
    DENSE_ONE_IN = 24  # a term is dense if more than one row in this many has it
    LONGEST_RUN = 128  # of the impacts that are read for a first threshold
    FEW_POSTINGS = 1500  # in a block, which then cost less to look at than all its rows


cdef struct Gathering:
    const Search *search
    size_t start  # the first row of the current block
    int least
    int slack  # how far a bound is expected to lie above its score
    TopK bounds


def dense_rows_of(df, size_t row_count):
    """Number the dense terms, given how many rows have each term. The others get -1."""
    is_dense = df > max(row_count // DENSE_ONE_IN, <size_t> GROUP // 4)
    return np.where(is_dense, is_dense.cumsum(dtype=np.int32) - 1, -1)


def padded(size_t row_count):
    """Round up to an odd number of groups, so that dense terms do not share cache sets."""
    return (row_count // GROUP + 1 | 1) * GROUP


cdef class Scan:
    """One thread's memory for successive searches. A subclass gives the exact scores."""

    def __cinit__(self):
        self.sums = np.zeros(BLOCK, np.int16)

    def __dealloc__(self):
        free(self.plan.data)
        free(self.heaps.data)
        free(self.candidates.data)

    cdef int start(self, size_t k) except -1 nogil:
        """Empty `best`, for the `k` best rows of the runs that follow, or with 0 for all of one."""
        self.k, self.best = k, TopK(<uint64_t *> reserve(&self.heaps, 16 * k), 0, k)
        return 0

    cdef int run(self, const Search *search) except -1 nogil:
        """Add to `best`. The first round guesses that the k-th largest bound is near the k-th
        score. If the exact scores show that it was not, they give a safe threshold for a second.
        """
        make_plan(self, search)
        cdef int least = self.threshold_for(lowest_wanted(self, search))
        if least > MOST_UNITS:
            return 0
        cdef int guess = gather(self, search, least, self.k > 0)
        if not self.k:
            self.best.capacity = self.candidate_count
            self.best.entries = <uint64_t *> reserve(&self.heaps, 8 * self.candidate_count)
        rescore_between(self, guess, INT32_MAX)
        least = self.threshold_for(lowest_wanted(self, search))
        if least < guess:
            gather(self, search, least, False)
            rescore_between(self, least, guess)
        return 0

    cdef int rescore(self, const uint64_t *candidates, size_t count) except -1 nogil:
        """Offer `best` the exact scores of some rows, given as ``bound << 32 | row``."""
        return 0

    cdef int threshold_for(self, float score) noexcept nogil:
        """The least bound that a row with this score can have. The 1e-6 covers float32 error."""
        cdef double units = floor(score * self.scale * (1 - 1e-6)) - self.dense_count
        cdef int lowest = self.cursor_count > 0 and self.dense_count == 0
        return <int> min(units, 32767.0) if units > lowest else lowest


cdef inline float lowest_wanted(Scan scan, const Search *search) noexcept nogil:
    cdef bint is_full = scan.k and scan.best.size == scan.k
    return topk_score(scan.best.entries[0]) if is_full else search.least


cdef int make_plan(Scan scan, const Search *search) except -1 nogil:
    cdef size_t count = search.term_count if search.term_count <= MOST_TERMS else 0, line, i
    cdef double total = 0, bound
    cdef const Term *term
    scan.cursors = <Cursor *> reserve(&scan.plan, count * (sizeof(Cursor) + 18))
    scan.dense_starts = <const uint8_t **> (scan.cursors + count)
    scan.dense_factors = <uint16_t *> (scan.dense_starts + 2 * count)
    scan.cursor_count = scan.dense_count = 0
    for i in range(count):
        total += search.terms[i].most
    total = min(total, search.most + total / 254)
    scan.scale = (MOST_UNITS - 2 * count) / total if 1e-300 < total < 1e300 else 0
    for i in range(count):
        term = search.terms + i
        bound = term.most * scan.scale
        bound = min(bound, <double> MOST_UNITS) if bound > 0 else 0
        if term.dense != NULL:
            add_dense(scan, term.dense, <uint16_t> ceil(bound * (256 / 254.0)))
        else:
            bound = ceil(bound * (65536 / 65534.0))
            scan.cursors[scan.cursor_count] = Cursor(term, 0, 0, <uint32_t> bound)
            scan.cursor_count += 1
            for line in range(2):
                prefetch(term.rows + 32 * line)
                prefetch(term.rows + 32 * line + 16)
                prefetch(term.impacts + 32 * line)
    return 0


cdef inline void add_dense(Scan scan, const uint8_t *impacts, uint16_t factor) noexcept nogil:
    """Keep the factors in falling order."""
    cdef size_t at = scan.dense_count
    while at and scan.dense_factors[at - 1] < factor:
        scan.dense_starts[at] = scan.dense_starts[at - 1]
        scan.dense_factors[at] = scan.dense_factors[at - 1]
        at -= 1
    scan.dense_starts[at], scan.dense_factors[at] = impacts, factor
    scan.dense_count += 1


cdef int gather(Scan scan, const Search *search, int least, bint adapts) except -2 nogil:
    """List the rows whose bounds reach `least`, as ``bound << 32 | row``, and return that
    threshold. With `adapts`, it rises to a little below the k-th largest bound.
    """
    cdef const uint8_t **dense_rows = scan.dense_starts + scan.dense_count
    cdef ImpactBlock block = ImpactBlock(
        &scan.sums[0], dense_rows, scan.dense_factors, scan.dense_count, 0, NULL
    )
    cdef TopK bounds = TopK(scan.best.entries + scan.k, 0, scan.k if adapts else 0)
    cdef Gathering found = Gathering(search, 0, least, 0, bounds)
    cdef size_t size, postings, i
    for i in range(scan.dense_count):
        block.most_from_dense += scan.dense_factors[i]
    found.slack = 4 + 2 * scan.dense_count + min(scan.cursor_count, 32u)
    found.slack += min(block.most_from_dense, <int> MOST_UNITS) // 256
    for i in range(scan.cursor_count):
        scan.cursors[i].end = 0
        if adapts and search.allowed == NULL and not search.first_row:
            if <int> scan.cursors[i].factor > found.least:
                raise_threshold(&found, reached_by(scan.cursors + i, scan.k))
    scan.candidate_count = 0
    while found.start < search.row_count:
        size, postings = min(search.row_count - found.start, <size_t> BLOCK), 0
        for i in range(scan.cursor_count):
            postings += scatter(block.sums, scan.cursors + i, found.start, size)
        for i in range(scan.dense_count):
            dense_rows[i] = scan.dense_starts[i] + found.start
        if search.allowed != NULL:
            block.allowed = search.allowed + found.start // 32
        if postings < FEW_POSTINGS and found.least > block.most_from_dense:
            sift_postings(scan, &block, &found)
        else:
            sift_groups(scan, &block, &found, size)
        found.start += size
    return found.least


cdef int reached_by(const Cursor *cursor, size_t k) noexcept nogil:
    """A bound that one term gives at least k rows: the least of the maxima of k runs of impacts."""
    cdef size_t size = min(cursor.term.size // k, <size_t> LONGEST_RUN), i
    cdef const uint16_t *impacts = cursor.term.impacts
    cdef uint16_t least = 65535, most
    if not size:
        return 0
    for _ in range(k):
        most = 0
        for i in range(size):
            most = max(most, impacts[i])
        least, impacts = min(least, most), impacts + size
    return least * cursor.factor >> 16


cdef inline size_t scatter(int16_t *sums, Cursor *cursor, size_t start, size_t size) noexcept nogil:
    """Add a sparse term's next postings to the sums of a block, and return their number."""
    cdef const uint32_t *rows = cursor.term.rows
    cdef const uint16_t *impacts = cursor.term.impacts
    cdef size_t at = cursor.end, end = cursor.term.size
    cdef uint32_t factor = cursor.factor
    while at < end and rows[at] - start < size:
        sums[rows[at] - start] += (impacts[at] * factor >> 16) + 1
        at += 1
    cursor.first, cursor.end = cursor.end, at
    return at - cursor.first


cdef int sift_groups(Scan scan, ImpactBlock *block, Gathering *found, size_t size) except -1 nogil:
    """Look at all the rows of a block, with vector instructions, and clear its sums."""
    cdef int16_t groups[BLOCK_GROUPS]
    cdef uint64_t marks[BLOCK_GROUPS]
    cdef size_t at = 0, end, count, row, i
    while at < size:
        # The threshold rises quickly at first, so the first stretches are short.
        end = min(max(GROWTH * (found.start + at), <size_t> GROUP) - found.start, size)
        count, at = simd().scan_impacts(block, at, end, found.least, marks, groups), end
        reserve(&scan.candidates, 8 * (scan.candidate_count + count * GROUP))
        for i in range(count):
            while marks[i]:
                row, marks[i] = groups[i] + lowest_bit(marks[i]), marks[i] & (marks[i] - 1)
                offer(scan, found, row, block.sums[row])
    memset(block.sums, 0, 2 * min(size + GROUP, <size_t> BLOCK))
    return 0


cdef int sift_postings(Scan scan, ImpactBlock *block, Gathering *found) except -1 nogil:
    """Look only at the rows that have a sparse term, as no other can reach the threshold."""
    cdef uint16_t rows[FEW_POSTINGS]
    cdef int totals[FEW_POSTINGS]
    cdef int16_t *sums = block.sums
    cdef int least = found.least - block.most_from_dense, factor
    cdef size_t start = found.start, count = 0, kept, row, term, i
    cdef const uint32_t *postings
    cdef const uint8_t *impacts
    for term in range(scan.cursor_count):
        postings = scan.cursors[term].term.rows
        for i in range(scan.cursors[term].first, scan.cursors[term].end):
            row = postings[i] - start
            rows[count], totals[count], sums[row] = row, sums[row], 0
            count += totals[count] >= least
    for term in range(block.dense_count):
        impacts, factor, kept = block.dense[term], block.factors[term], 0
        least += factor
        for i in range(count):
            prefetch(impacts + rows[i])
        for i in range(count):
            rows[kept], totals[kept] = rows[i], totals[i] + (impacts[rows[i]] * factor >> 8)
            kept += totals[kept] >= least
        count = kept
    reserve(&scan.candidates, 8 * (scan.candidate_count + count))
    for i in range(count):
        if block.allowed == NULL or block.allowed[rows[i] >> 5] >> (rows[i] & 31) & 1:
            offer(scan, found, rows[i], totals[i])
    return 0


cdef inline void offer(Scan scan, Gathering *found, size_t row, int bound) noexcept nogil:
    row += found.start
    if bound < found.least or not found.search.first_row <= row < found.search.row_count:
        return
    cdef uint64_t entry = <uint64_t> bound << 32 | row
    (<uint64_t *> scan.candidates.data)[scan.candidate_count] = entry
    scan.candidate_count += 1
    if found.bounds.capacity:
        topk_offer(&found.bounds, entry)
        if found.bounds.size == found.bounds.capacity:
            raise_threshold(found, found.bounds.entries[0] >> 32)


cdef inline void raise_threshold(Gathering *found, int bound) noexcept nogil:
    """Raise it to a little below a bound that k rows are known to reach."""
    found.least = max(found.least, <int> (bound * found.search.tightness) - found.slack)


cdef int rescore_between(Scan scan, int least, int end) except -1 nogil:
    """Score the candidates whose bounds are at least `least` and below `end`."""
    cdef uint64_t *candidates = <uint64_t *> scan.candidates.data
    cdef size_t count = 0, i
    cdef int bound
    for i in range(scan.candidate_count):
        candidates[count], bound = candidates[i], candidates[i] >> 32
        count += (bound >= least) & (bound < end)
    return scan.rescore(candidates, count)
