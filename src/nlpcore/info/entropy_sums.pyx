"""Vectorised x ln x, which is taken to be 0 at 0, and sums of it."""

from libc.stdint cimport int32_t, int64_t

from nlpcore.core._native cimport regain_gil, release_gil_for
from nlpcore.core._simd cimport simd
from nlpcore.core._views cimport start_of

import numpy as np

ctypedef fused Weight:
    int32_t
    int64_t
    float
    double

cdef enum:
    BLOCK = 512
    LANES = 8  # the number of independent sums, which lets them vectorise


def x_log_x(values):
    results = np.array(values, np.float64, order="C")
    cdef double[::1] cells = results.reshape(-1)
    simd().x_log_x(start_of(cells), cells.shape[0], start_of(cells))
    return results


def summarise(const Weight[::1] weights, double divisor):
    """For x = weight / divisor, return min(0, least x), the sum of x, and the sum of x ln x."""
    cdef double terms[BLOCK]
    cdef double lows[LANES]
    cdef double least = 0, total = 0, log_total = 0
    cdef Py_ssize_t done = 0, count, i, j
    lows = [0, 0, 0, 0, 0, 0, 0, 0]
    state = release_gil_for(weights.shape[0])
    while done < weights.shape[0]:
        count = min(<Py_ssize_t> BLOCK, weights.shape[0] - done)
        for i in range(count):
            terms[i] = weights[done + i]
        done += count
        while count % LANES:
            terms[count] = 0
            count += 1
        if divisor != 1:
            for i in range(count):
                terms[i] /= divisor
        for i in range(count // LANES):
            for j in range(LANES):
                lows[j] = min(lows[j], terms[i * LANES + j])
        total += sum_of(terms, count)
        simd().x_log_x(terms, count, terms)
        log_total += sum_of(terms, count)
    regain_gil(state)
    for j in range(LANES):
        least = min(least, lows[j])
    return least, total, log_total


cdef inline double sum_of(const double *terms, Py_ssize_t count) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t i, j
    sums = [0, 0, 0, 0, 0, 0, 0, 0]
    for i in range(count // LANES):
        for j in range(LANES):
            sums[j] += terms[i * LANES + j]
    for j in range(1, LANES):
        sums[0] += sums[j]
    return sums[0]
