"""The nearest of some dense rows, exactly, after a first pass in small integers.

With m for the mean of the rows, let y = x - m for a row x, and p = q - m for a query q. Then

    q . x = p . y + m . y + q . m               for the cosine, where both have length 1, and
    -|q - x|^2 / 2 = p . y - |y|^2 / 2 - |p|^2 / 2      for distances.

The second term is the row's bias. Rows are sorted into groups by it, and `_rounding.pyx` bounds
p . y. A row is scored in full only if its bound reaches the k-th best score, so none is missed.
That score rises during the scan, so a row that is unlikely to reach it waits for the end, by
when most such rows can be dropped unread.

A batch shares its reads of the rows, and takes them at full precision, a byte a column. One query
waits for memory, so it reads codes of 4 bits, or of 2, for as long as few rows pass by them.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from nlpcore.core._native cimport prefetch
from nlpcore.core._simd cimport Panels, Passed, simd
from nlpcore.core._topk cimport TopK, topk_entry, topk_offer, topk_score, topk_sort
from nlpcore.similarity._found cimport Found
from nlpcore.similarity._rounding cimport (
    GROUP_ROWS,
    MAX_WIDTH,
    Group,
    RoundedQuery,
    RoundedRows,
    bound,
    rotate,
    round_query,
    threshold,
    usual_excess,
)

import numpy as np

from nlpcore.core.threads import map_chunks, run_chunks, slices

cdef enum:
    AHEAD = 8  # the rows that are on their way from memory while another is scored
    MOST_DOUBTS = 1 << 14
    # With more rows of a group than this to score, finer codes cost less.
    COARSE_CROWD = 8
    MEDIUM_CROWD = 12
    CELLS_AT_A_TIME = 1 << 20

MAX_COLUMNS = MAX_WIDTH
# Up to this many codes of 4 bits stay in the cache, and codes of 2 bits would be no faster.
CACHED_CELLS = 1 << 25

cdef double ROUNDING = 1e-6  # covers float32 scores and the arithmetic here
cdef double TINY = 1e-100  # stands for a length of 0


cdef struct Probe:
    const float *values
    double inverse_norm
    double shift  # q . m for the cosine, and |p|^2 for distances
    double needed  # the p . y plus bias that a row needs to enter the results
    RoundedQuery rounded
    TopK best


cdef struct Candidate:
    double bound  # on p . y plus bias
    uint32_t place  # in the order of the rows
    uint32_t query


cdef struct Scan:
    Probe *probes
    size_t count
    size_t first  # the number of the first query
    float least
    bint looks_ahead
    int8_t *codes
    int32_t *thresholds
    Passed *passed
    Candidate *doubts
    size_t doubt_count
    Candidate fetching[AHEAD]  # a ring
    size_t fetched  # how many have entered the ring


@cython.final
cdef class DenseSearch:
    cdef const float[:, ::1] rows
    cdef const double[::1] factors  # these scale rows to length 1, or are all 1
    cdef const double[::1] mean
    cdef double mean_square
    cdef const int64_t[::1] order
    cdef const double[::1] biases  # the largest of each group
    cdef bint is_cosine
    cdef size_t columns  # the width, rounded up to an even number
    cdef size_t stride  # the bytes of a query's codes
    cdef RoundedRows fine, medium, coarse  # the last may be None
    cdef double lane_size

    def __cinit__(self, const float[:, ::1] rows, const double[::1] factors, bint is_cosine):
        cdef size_t count = rows.shape[0], width = rows.shape[1]
        self.rows, self.factors, self.is_cosine = rows, factors, is_cosine
        self.columns = width + width % 2
        parts = slices(count, (CELLS_AT_A_TIME // (width * GROUP_ROWS) + 1) * GROUP_ROWS)
        self.mean = mean = sum(map_chunks(self.sum_of, parts)) / count
        self.mean_square = mean @ mean
        biases, squares = np.concatenate(list(map_chunks(self.measure, parts)), 1)
        self.order = order = np.argsort(-biases).astype(np.int64)
        self.biases = biases[order[::GROUP_ROWS]]
        groups = self.biases.shape[0]
        self.fine = RoundedRows(groups, self.columns, 7 if simd().has_short_sums else 8)
        self.medium = RoundedRows(groups, self.columns, 4)
        self.coarse = RoundedRows(groups, self.columns, 2) if count * width > CACHED_CELLS else None
        run_chunks(lambda part: self.encode(part, squares), parts)
        self.stride = (self.columns // 16 + 1) * 16
        self.lane_size = self.fine.lane_size()

    def search(self, queries, size_t first, size_t end, size_t k, float least, bint looks_ahead):
        """Works as `SparseSearch.search` does. A distance d has the score -d."""
        cdef const float[:, ::1] values = queries.values
        cdef size_t count = end - first, i, j
        cdef size_t doubts = min(count * self.order.shape[0], <size_t> MOST_DOUBTS)
        cdef size_t each = sizeof(Probe) + 8 * k + GROUP_ROWS * sizeof(Passed) + self.stride + 4
        cdef size_t size = count * each + doubts * sizeof(Candidate) + 8 * self.columns + 4
        cdef uint64_t[::1] memory = np.empty(size // 8 + 1, np.uint64)
        cdef Scan scan
        scan.count, scan.first, scan.least, scan.looks_ahead = count, first, least, looks_ahead
        scan.doubt_count = scan.fetched = 0
        scan.probes = <Probe *> &memory[0]
        cdef uint64_t *heaps = <uint64_t *> (scan.probes + count)
        scan.doubts = <Candidate *> (heaps + count * k)
        scan.passed = <Passed *> (scan.doubts + doubts)
        scan.codes = <int8_t *> (scan.passed + count * GROUP_ROWS)
        scan.thresholds = <int32_t *> (scan.codes + count * self.stride)
        cdef float *scratch = <float *> scan.thresholds + count
        cdef Found found = Found()
        with nogil:
            for i in range(count):
                self.prepare(
                    scan.probes + i, &values[first + i, 0], scan.codes + i * self.stride, scratch
                )
                scan.probes[i].best = TopK(heaps + i * k, 0, k)
                scan.probes[i].needed = self.needed(scan.probes + i, least)
            self.run(&scan, found)
            for i in range(count):
                topk_sort(&scan.probes[i].best)
                for j in range(scan.probes[i].best.size):
                    found.add(first + i, scan.probes[i].best.entries[j])
        return found.arrays()

    def sum_of(self, slice part):
        result = np.zeros(self.rows.shape[1])
        cdef double[::1] total = result
        cdef Py_ssize_t first = part.start, end = part.stop, row, column
        with nogil:
            for row in range(first, end):
                for column in range(total.shape[0]):
                    total[column] += self.rows[row, column] * self.factors[row]
        return result

    def measure(self, slice part):
        """The bias and the squared length of each y."""
        cdef Py_ssize_t first = part.start, row
        result = np.empty((2, part.stop - first))
        cdef double[:, ::1] out = result
        with nogil:
            for row in range(out.shape[1]):
                out[0, row], out[1, row] = self.centred_products(
                    &self.rows[first + row, 0], self.factors[first + row]
                )
                if not self.is_cosine:
                    out[0, row] = -out[1, row] * (1 - ROUNDING) / 2
        return result

    def encode(self, slice part, const double[::1] squares):
        """Round the rows at some places in the order. The last row fills up its group."""
        cdef float[::1] block = np.empty(2 * self.columns * GROUP_ROWS, np.float32)
        cdef size_t first = part.start, end = part.stop, group
        cdef int i
        cdef int64_t rows[GROUP_ROWS]
        cdef const float *rotated
        cdef double unit
        with nogil:
            for group in range(first // GROUP_ROWS, (end - 1) // GROUP_ROWS + 1):
                unit = TINY
                for i in range(GROUP_ROWS):
                    rows[i] = self.order[min(group * GROUP_ROWS + i, end - 1)]
                    unit = max(unit, sqrt(squares[rows[i]] / self.columns))
                for i in range(GROUP_ROWS):
                    self.fetch(rows[(i + AHEAD) % GROUP_ROWS])
                    self.centre(
                        &self.rows[rows[i], 0], self.factors[rows[i]], unit, &block[i], GROUP_ROWS
                    )
                rotated = rotate(&block[0], self.columns, GROUP_ROWS)
                self.fine.encode(group, rotated, unit)
                self.medium.encode(group, rotated, unit)
                if self.coarse is not None:
                    self.coarse.encode(group, rotated, unit)

    cdef (double, double) centred_products(self, const float *values, double factor) noexcept nogil:
        """With v for the scaled values less the mean, m . v and |v|^2."""
        cdef double along_mean = 0, squares = 0, centred
        cdef Py_ssize_t column
        for column in range(self.mean.shape[0]):
            centred = values[column] * factor - self.mean[column]
            along_mean += centred * self.mean[column]
            squares += centred * centred
        return along_mean, squares

    cdef void centre(
        self, const float *values, double factor, double unit, float *out, size_t stride
    ) noexcept nogil:
        """Write the scaled values less the mean, in multiples of `unit`."""
        cdef double inverse = 1 / unit
        cdef Py_ssize_t column
        out[(self.columns - 1) * stride] = 0
        for column in range(self.mean.shape[0]):
            out[column * stride] = (values[column] * factor - self.mean[column]) * inverse

    cdef void prepare(
        self, Probe *probe, const float *values, int8_t *codes, float *scratch
    ) noexcept nogil:
        cdef double norm = sqrt(simd().precise_dot(values, values, self.mean.shape[0]))
        probe.values, probe.inverse_norm = values, 1 / norm if norm else 0
        cdef double factor = probe.inverse_norm if self.is_cosine else 1, along_mean, squares
        along_mean, squares = self.centred_products(values, factor)
        probe.shift = along_mean + self.mean_square if self.is_cosine else squares
        cdef double length = max(sqrt(squares), TINY)
        self.centre(values, factor, length, scratch, 1)
        memset(codes, 0, self.stride)
        probe.rounded = round_query(
            rotate(scratch, self.columns, 1), self.columns, length, self.lane_size, codes
        )

    cdef inline double needed(self, const Probe *probe, double score) noexcept nogil:
        if self.is_cosine:
            return score - probe.shift - ROUNDING
        return (probe.shift * (1 - ROUNDING) - score * score * (1 + ROUNDING)) / 2

    cdef int run(self, Scan *scan, Found found) except -1 nogil:
        cdef size_t groups = self.biases.shape[0], number, i
        # These are the groups at which the coarse and the medium codes get their next try.
        cdef size_t medium_from = 0 if scan.count == 1 else groups
        cdef size_t coarse_from = groups if self.coarse is None else medium_from
        cdef double leniency
        for number in range(groups):
            # The earlier a row passes, the likelier it is to be dropped at the end.
            leniency = sqrt(groups / (number + 1.0))
            if number >= coarse_from:
                if self.screen(scan, self.coarse, number, COARSE_CROWD * leniency, found):
                    continue
                coarse_from = number + number // 8 + 1
            if number >= medium_from:
                if self.screen(scan, self.medium, number, MEDIUM_CROWD * leniency, found):
                    continue
                medium_from = number + number // 8 + 1
            self.screen(scan, self.fine, number, INFINITY, found)
        self.settle_doubts(scan, found)
        for i in range(min(scan.fetched, <size_t> AHEAD)):
            self.score(scan, scan.fetching[i], found)
        return 0

    cdef int screen(
        self, Scan *scan, RoundedRows rows, size_t number, double most, Found found
    ) except -1 nogil:
        """Take up the rows of a group that pass, unless they are over `most`. Returns whether."""
        cdef const Group *group = rows.group(number)
        cdef Panels panels = rows.panels(number)
        cdef double bias = self.biases[number]
        cdef const Probe *probe
        cdef Candidate candidate
        cdef size_t i, count
        for i in range(scan.count):
            probe = scan.probes + i
            scan.thresholds[i] = threshold(group, &probe.rounded, probe.needed - bias)
        count = simd().screen_rows(
            &panels, scan.codes, self.stride, scan.thresholds, scan.count, scan.passed
        )
        if count > most:
            return False
        for i in range(count):
            probe = scan.probes + scan.passed[i].query
            candidate = Candidate(
                bound(group, &probe.rounded, scan.passed[i].product) + bias,
                number * GROUP_ROWS + scan.passed[i].row,
                scan.passed[i].query,
            )
            if candidate.place >= <size_t> self.order.shape[0]:
                continue
            if candidate.bound - usual_excess(group, &probe.rounded) >= probe.needed:
                self.enqueue(scan, candidate, found)
                continue
            scan.doubts[scan.doubt_count] = candidate
            scan.doubt_count += candidate.bound >= probe.needed
            if scan.doubt_count == MOST_DOUBTS:
                self.settle_doubts(scan, found)
        return True

    cdef int settle_doubts(self, Scan *scan, Found found) except -1 nogil:
        cdef size_t kept = 0, i
        for i in range(scan.doubt_count):
            scan.doubts[kept] = scan.doubts[i]
            kept += scan.doubts[i].bound >= scan.probes[scan.doubts[i].query].needed
        for i in range(kept):
            prefetch(&self.order[scan.doubts[i].place])
        for i in range(kept):
            self.enqueue(scan, scan.doubts[i], found)
        scan.doubt_count = 0
        return 0

    cdef inline int enqueue(self, Scan *scan, Candidate candidate, Found found) except -1 nogil:
        """Start to fetch a row, and score the one that has been on its way longest."""
        cdef Candidate *slot = &scan.fetching[scan.fetched % AHEAD]
        cdef size_t row = self.order[candidate.place]
        if scan.looks_ahead and row <= scan.first + candidate.query:
            return 0
        self.fetch(row)
        if scan.fetched >= AHEAD:
            self.score(scan, slot[0], found)
        slot[0] = candidate
        scan.fetched += 1
        return 0

    cdef inline void fetch(self, size_t row) noexcept nogil:
        cdef size_t line
        prefetch(&self.factors[row])
        for line in range(min(self.columns // 16 + 2, 24u)):
            prefetch(&self.rows[row, 0] + 16 * line)

    cdef int score(self, Scan *scan, Candidate candidate, Found found) except -1 nogil:
        cdef size_t row = self.order[candidate.place], width = self.rows.shape[1]
        cdef Probe *probe = scan.probes + candidate.query
        cdef double exact
        if self.is_cosine:
            exact = simd().precise_dot(probe.values, &self.rows[row, 0], width)
            exact *= self.factors[row] * probe.inverse_norm
        else:
            exact = -sqrt(simd().squared_distance(probe.values, &self.rows[row, 0], width))
        if not probe.best.capacity:
            if <float> exact >= scan.least:
                found.add(scan.first + candidate.query, topk_entry(exact, row))
            return 0
        topk_offer(&probe.best, topk_entry(exact, row))
        if probe.best.size == probe.best.capacity:
            probe.needed = self.needed(probe, topk_score(probe.best.entries[0]))
        return 0
