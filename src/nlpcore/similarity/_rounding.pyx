"""Rows and queries as small integers, with a bound on what the rounding loses.

A row y is rounded to s X + e, with a scale s, an error e, and codes X that are counted from the
middle of their range. A query p is likewise t Q + f. By Cauchy-Schwarz,

    p . y <= s t (Q . X) + |p| |e| + |f| |s X|.

Both are first turned by one fixed rotation. That keeps products, and makes the coordinates of any
vector look normally distributed, so one step suits all data. A group of rows shares s and the
largest |X|. Their errors differ more, so a last column holds |e| / s in steps of u, rounded up,
and there the query has u |p|. The product then carries each row's own error, and the test is one
integer threshold for each query and group.
"""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport INT16_MAX, int8_t, uint32_t, uint64_t
from libc.stdlib cimport abs

from nlpcore.core._native cimport highest_bit, mix
from nlpcore.core._simd cimport PANEL_ROWS, STRETCH, simd

import numpy as np

from nlpcore.core.arrays import aligned_zeros

# For each number of bits, the step that rounds a standard normal with the least error.
_STEPS = {2: 0.996, 4: 0.335, 7: 0.0569, 8: 0.0308}

cdef double SUMMING = 1.004  # covers float32 sums of MAX_WIDTH squares
cdef double ROTATING = 3e-5  # covers the relative errors of a rotated row and a rotated query


@cython.final
cdef class RoundedRows:
    """Groups of rows at one precision. The number of their `columns` is even."""

    def __cinit__(self, size_t groups, size_t columns, int bits):
        self.columns, self.fields = columns, 8 // bits
        self.quads = columns // (4 * self.fields) + 1
        self.top, self.step = (1 << bits) - 1, _STEPS[bits]
        self.codes = aligned_zeros(groups * GROUP_ROWS * 4 * self.quads, np.uint8).reshape(
            groups, -1
        )
        self.groups = np.zeros((groups, sizeof(Group) // sizeof(double)))

    cdef void encode(self, size_t number, const float *block, double unit) noexcept nogil:
        """`block` has the rotated rows by column, in units that make their variance at most 1."""
        cdef float errors[GROUP_ROWS]
        cdef float sizes[GROUP_ROWS]
        cdef float lanes[2][GROUP_ROWS]
        cdef int codes[GROUP_ROWS]
        cdef float inverse = 1 / self.step, top = self.top, middle = top / 2, half = 0.5
        cdef float value, rounded, size = 0, lane_size = 0
        cdef Group *group = self.group(number)
        cdef size_t column
        cdef int row, lane
        for row in range(GROUP_ROWS):
            errors[row] = sizes[row] = lanes[0][row] = lanes[1][row] = 0
        for column in range(self.columns + 1):
            if column < self.columns:
                for row in range(GROUP_ROWS):
                    value = block[column * GROUP_ROWS + row] * inverse + middle
                    codes[row] = min(max(<int> (value + half), 0), self.top)
                    errors[row] += (value - codes[row]) * (value - codes[row])
            else:
                self.round_errors(group, errors, codes)
            self.store(number, column, codes)
            for row in range(GROUP_ROWS):
                rounded = codes[row] - middle
                lanes[column // 2 % 2][row] += rounded * rounded
            if column == self.columns or (column + 1) % STRETCH == 0:
                for lane in range(2):
                    for row in range(GROUP_ROWS):
                        sizes[row] += lanes[lane][row]
                        size, lane_size = max(size, sizes[row]), max(lane_size, lanes[lane][row])
                        lanes[lane][row] = 0
        group.scale, group.inverse_scale, group.middle = unit / inverse, inverse / unit, middle
        group.size, group.lane_size = sqrt(size) * SUMMING, sqrt(lane_size)

    cdef void round_errors(self, Group *group, const float *squares, int *codes) noexcept nogil:
        """Write the last column's codes, which span the group's largest errors."""
        cdef double step = error_step(self.columns), largest = 0
        cdef double errors[GROUP_ROWS]
        cdef int row
        for row in range(GROUP_ROWS):
            errors[row] = sqrt(squares[row]) * SUMMING
            largest = max(largest, errors[row])
            group.mean_error += errors[row] / <int> GROUP_ROWS
        cdef double base = max(largest - self.top * step, 0)
        for row in range(GROUP_ROWS):
            codes[row] = <int> min(max((errors[row] - base) / step + 1, 0), self.top)
        group.error = base + step * self.top / 2

    cdef void store(self, size_t number, size_t column, const int *codes) noexcept nogil:
        cdef size_t quad = column // 4 // self.fields
        cdef int row
        cdef int shift = 8 * (column % 4) + 8 // self.fields * (column // 4 % self.fields)
        cdef uint32_t *words = <uint32_t *> &self.codes[number, 0] + quad * PANEL_ROWS
        for _ in range(GROUP_PANELS):
            for row in range(PANEL_ROWS):
                words[row] |= <uint32_t> codes[row] << shift
            words, codes = words + self.quads * PANEL_ROWS, codes + PANEL_ROWS

    cdef double lane_size(self) noexcept:
        """The largest of any group, and at least what codes of 4 bits can reach."""
        sizes = [self.group(number).lane_size for number in range(self.codes.shape[0])]
        return max(max(sizes), 7.5 * sqrt(min(self.columns // 2 + 2, <size_t> STRETCH // 2)))


cdef float *rotate(float *block, size_t columns, size_t rows) noexcept nogil:
    """Rotate rows that lie by column in the first half of `block`. Returns where they now are.

    Each round is a stage of the Walsh-Hadamard transform with fixed random signs. Its pairs are
    shuffled like cards, which works for any even number of columns.
    """
    cdef float *source = block
    cdef float *target = block + columns * rows
    cdef size_t half = columns // 2, pair, row
    cdef uint64_t stages = highest_bit(columns) + 2, stage
    cdef float factor = sqrt(0.5), signed_factor, first, second
    for stage in range(stages):
        for pair in range(half):
            signed_factor = factor * (1 - 2 * <int> (mix(stage << 32 | pair) >> 63))
            for row in range(rows):
                first, second = source[pair * rows + row], source[(half + pair) * rows + row]
                target[2 * pair * rows + row] = (first + second) * signed_factor
                target[(2 * pair + 1) * rows + row] = (first - second) * factor
        source, target = target, source
    return source


cdef RoundedQuery round_query(
    float *values, size_t columns, double length, double lane_size, int8_t *codes
) noexcept nogil:
    """Round p, given as its `length` and its rotated direction with room for one more value."""
    cdef double largest = 0, errors, total, load
    cdef size_t column
    values[columns] = error_step(columns)
    for column in range(columns + 1):
        largest = max(largest, fabs(values[column]))
    cdef double factor = 127 / largest
    while True:
        errors = total = 0
        for column in range(columns + 1):
            codes[column] = <int> (values[column] * factor + 128.5) - 128
            errors += (values[column] * factor - codes[column]) ** 2
            total += codes[column]
        load = short_sum_load(codes, columns + 1, lane_size) if simd().has_short_sums else 0
        if load <= 1:
            errors = sqrt(errors) + ROTATING * factor
            return RoundedQuery(length / factor, factor / length, factor, errors, total)
        factor *= 0.97 / load


cdef double short_sum_load(const int8_t *codes, size_t count, double lane_size) noexcept nogil:
    """A bound on the short sums of a query with codes of up to 7 bits, over their limit."""
    cdef double worst = 0
    cdef size_t stretch, lane, column
    cdef int total, squares
    for stretch in range((count + STRETCH - 1) // STRETCH):
        for lane in range(2):
            total = squares = 0
            for column in range(stretch * STRETCH, min((stretch + 1) * STRETCH, count)):
                if column // 2 % 2 == lane:
                    total, squares = total + codes[column], squares + codes[column] * codes[column]
            worst = max(worst, 64 * abs(total) + sqrt(squares) * lane_size)
    return (worst + 1) / INT16_MAX


cdef inline double error_step(size_t columns) noexcept nogil:
    """The step u. It makes the query's last value about as large as its largest other one."""
    return 3 / sqrt(columns)
