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

from nlpcore.core._native cimport lowest_bit, prefetch, reserve
from nlpcore.core._simd cimport GROUP, ImpactBlock, simd
from nlpcore.core._topk cimport TopK, topk_offer, topk_score

import numpy as np

cdef enum:
    BLOCK = 1 << 14  # rows whose sums stay in the L1 cache
    MOST_UNITS = 32000  # the largest bound, which leaves room for rounding in an int16
    MOST_TERMS = 8000  # rounding would use up the units of a longer query, so it gets no bounds
    DENSE_ONE_IN = 24  # a term is dense if more than one row in this many has it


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
        """Offer `best` the exact scores of some ascending rows, given as ``bound << 32 | row``."""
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
    cdef size_t count = search.term_count if search.term_count <= MOST_TERMS else 0, i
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
            scan.dense_starts[scan.dense_count] = term.dense
            scan.dense_factors[scan.dense_count] = <uint16_t> ceil(bound * (256 / 254.0))
            scan.dense_count += 1
        else:
            bound = ceil(bound * (65536 / 65534.0))
            scan.cursors[scan.cursor_count] = Cursor(term, 0, <uint32_t> bound)
            scan.cursor_count += 1
            prefetch(term.rows)
            prefetch(term.impacts)
    return 0


cdef int gather(Scan scan, const Search *search, int least, bint adapts) except -2 nogil:
    """List the rows whose bounds reach `least`, as ``bound << 32 | row``, and return that
    threshold. With `adapts`, it rises to a little below the k-th largest bound.
    """
    cdef TopK bounds = TopK(scan.best.entries + scan.k, 0, scan.k)
    cdef const uint8_t **dense_rows = scan.dense_starts + scan.dense_count
    cdef ImpactBlock block = ImpactBlock(
        &scan.sums[0], dense_rows, scan.dense_factors, scan.dense_count, 0, NULL
    )
    cdef int16_t group[GROUP]
    cdef size_t start = 0, size, at, row, i
    cdef uint64_t marks = 0, entry
    cdef uint64_t *candidates
    for i in range(scan.dense_count):
        block.most_from_rows += scan.dense_factors[i]
    block.most_from_rows = min(block.most_from_rows, <int> 32767)
    cdef int slack = 4 + 2 * scan.dense_count + min(scan.cursor_count, 32u)
    slack += block.most_from_rows // 256
    for i in range(scan.cursor_count):
        scan.cursors[i].at = 0
    scan.candidate_count = 0
    while start < search.row_count:
        size, at = min(search.row_count - start, <size_t> BLOCK), 0
        for i in range(scan.cursor_count):
            scatter(block.sums, scan.cursors + i, start, size)
        for i in range(scan.dense_count):
            dense_rows[i] = scan.dense_starts[i] + start
        if search.allowed != NULL:
            block.allowed = search.allowed + start // 32
        while (at := simd().scan_impacts(&block, at, size, least, &marks, group)) < size:
            reserve(&scan.candidates, 8 * (scan.candidate_count + GROUP))
            candidates = <uint64_t *> scan.candidates.data
            while marks:
                i, marks = lowest_bit(marks), marks & (marks - 1)
                row = start + at + i
                if group[i] < least or not search.first_row <= row < search.row_count:
                    continue
                candidates[scan.candidate_count] = entry = <uint64_t> group[i] << 32 | row
                scan.candidate_count += 1
                if adapts:
                    topk_offer(&bounds, entry)
                    if bounds.size == bounds.capacity:
                        entry = bounds.entries[0] >> 32
                        least = max(least, <int> (entry * search.tightness) - slack)
            at += GROUP
        start += size
    return least


cdef inline void scatter(int16_t *sums, Cursor *cursor, size_t start, size_t size) noexcept nogil:
    cdef const uint32_t *rows = cursor.term.rows
    cdef const uint16_t *impacts = cursor.term.impacts
    cdef size_t at = cursor.at, end = cursor.term.size
    cdef uint32_t factor = cursor.factor
    while at < end and rows[at] - start < size:
        sums[rows[at] - start] += (impacts[at] * factor >> 16) + 1
        at += 1
    cursor.at = at


cdef int rescore_between(Scan scan, int least, int end) except -1 nogil:
    """Score the candidates whose bounds are at least `least` and below `end`."""
    cdef uint64_t *candidates = <uint64_t *> scan.candidates.data
    cdef size_t count = 0, i
    cdef int bound
    for i in range(scan.candidate_count):
        candidates[count], bound = candidates[i], candidates[i] >> 32
        count += (bound >= least) & (bound < end)
    return scan.rescore(candidates, count)
