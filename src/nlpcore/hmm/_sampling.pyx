"""Drawing from a hidden Markov model."""

from libc.stdint cimport int32_t

from nlpcore.core._native cimport check_signals

import numpy as np

cdef enum:
    STEPS_BETWEEN_SIGNALS = 1 << 20


def walk(const double[:, ::1] moves, const double[:, ::1] emissions, const double[:, ::1] draws):
    """Symbols and states, from two uniform numbers a step.

    Rows are cumulative and end in 1. The last row of `moves` is the start distribution.
    """
    symbol_array, state_array = np.empty((2, draws.shape[0]), np.int32)
    cdef int32_t[::1] symbols = symbol_array, states = state_array
    cdef int32_t state = moves.shape[1]
    cdef Py_ssize_t step
    with nogil:
        for step in range(draws.shape[0]):
            if step % STEPS_BETWEEN_SIGNALS == STEPS_BETWEEN_SIGNALS - 1:
                check_signals()
            state = first_above(&moves[state, 0], moves.shape[1], draws[step, 0])
            states[step] = state
            symbols[step] = first_above(&emissions[state, 0], emissions.shape[1], draws[step, 1])
    return symbol_array, state_array


cdef inline int32_t first_above(const double *row, int32_t size, double draw) noexcept nogil:
    cdef int32_t first = 0, half
    while size > 1:
        half = size >> 1
        first += half * (row[first + half - 1] <= draw)
        size -= half
    return first
