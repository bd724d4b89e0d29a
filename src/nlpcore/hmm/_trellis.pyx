"""Runs the recursions of ``csrc/simd/markov.h`` over ragged sequences.

A long sequence is taken in blocks. The forward pass keeps only the first row of each, and the
backward pass computes the others again, so memory does not grow with steps times states.
"""

cimport cython
from libc.math cimport INFINITY, M_LN2, NAN, log
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport Memory, check_signals, reserve
from nlpcore.core._simd cimport (
    EXACT,
    IMPOSSIBLE,
    STATE_LANES,
    Block,
    Chain,
    Outcome,
    Tallies,
    simd,
)
from nlpcore.core._views cimport corner_of, start_of

import numpy as np

from nlpcore.core.arrays import aligned_zeros

LANES = STATE_LANES

cdef enum:
    SCORING_STEPS = 128
    VITERBI_STEPS = 2048
    LOOK_AHEAD = 64
    # Only a sequence of more than one block is computed twice.
    SMOOTHING_STEPS = 1 << 14
    MAX_BLOCK_CELLS = 1 << 22
    MAX_BLOCK_WORK = 1 << 30  # signals are seen only between blocks
    WORK_BETWEEN_SIGNALS = 1 << 28


@cython.final
cdef class Trellis:
    """A model in the layout of ``nc_chain``. The methods write into arrays that they are given.

    Sequence i is ``symbols[offsets[i]:offsets[i + 1]]``, and the caller vouches for both. Where
    probabilities underflow, its score is NaN and what was to be written for it is not.
    """

    cdef Chain chain
    cdef const double *start
    cdef object owner

    def __cinit__(self, start, transitions, emitted, bint in_logs):
        """`emitted` is the transpose of the emission table: it has a row for each symbol."""
        cdef size_t states = len(start), width = -(-len(start) // LANES) * LANES
        sizes = [1, width, width, len(emitted)]
        table = aligned_zeros(sum(sizes) * width, np.float64).reshape(-1, width)
        first, leaving, arriving, emitting = np.split(table, np.cumsum(sizes[:3]))
        first[0, :states], emitting[:, :states] = start, emitted
        leaving[:states, :states], arriving[:states, :states] = transitions, transitions.T
        leaving[:, states:] = leaving[:, :1]
        if in_logs:
            with np.errstate(divide="ignore"):
                np.log(table, out=table)
        cdef const double[:, ::1] rows = table
        self.owner, self.start = table, &rows[0, 0]
        self.chain = Chain(
            states, width, &rows[1, 0], &rows[1 + width, 0], &rows[0, 0] + (1 + 2 * width) * width
        )

    @property
    def width(self):
        return self.chain.width

    def score(self, const int32_t[::1] symbols, const int64_t[::1] offsets, double[::1] scores):
        cdef Sweep sweep = Sweep(self, SCORING_STEPS, False)
        cdef const int32_t *observed = start_of(symbols)
        cdef Py_ssize_t i
        with nogil:
            for i in range(scores.shape[0]):
                scores[i] = sweep.forward(observed + offsets[i], offsets[i + 1] - offsets[i])

    def decode(
        self, const int32_t[::1] symbols, const int64_t[::1] offsets, double[::1] scores,
        int32_t[::1] paths,
    ):
        """Write each sequence's Viterbi path and score. The trellis must be made `in_logs`."""
        cdef Sweep sweep = Sweep(self, VITERBI_STEPS, True)
        cdef Py_ssize_t i, step, first
        with nogil:
            for i in range(scores.shape[0]):
                first = offsets[i]
                scores[i] = sweep.viterbi(
                    start_of(symbols) + first, offsets[i + 1] - first, start_of(paths) + first
                )
                if scores[i] == -INFINITY:
                    for step in range(first, offsets[i + 1]):
                        paths[step] = -1

    def smooth(
        self, const int32_t[::1] symbols, const int64_t[::1] offsets, double[::1] scores,
        double[:, ::1] states, double[:, ::1] transitions=None, double[::1] starts=None,
    ):
        """Add posteriors as ``nc_tallies`` describes, and those of first steps to `starts`."""
        cdef Sweep sweep = Sweep(self, SMOOTHING_STEPS, True)
        cdef const int32_t *observed = start_of(symbols)
        cdef bint counts = transitions is not None
        cdef Tallies tallies = Tallies(corner_of(states), NULL)
        cdef Py_ssize_t i
        cdef size_t state
        if counts:
            tallies.transitions = &transitions[0, 0]
        with nogil:
            for i in range(scores.shape[0]):
                scores[i] = sweep.forward(observed + offsets[i], offsets[i + 1] - offsets[i])
                if not (scores[i] > -INFINITY and offsets[i] < offsets[i + 1]):
                    continue
                if not counts:
                    tallies.states = &states[offsets[i], 0]
                sweep.backward(tallies)
                if counts:
                    for state in range(self.chain.states):
                        starts[state] += sweep.posterior[state]


@cython.final
cdef class Sweep:
    """One thread's passes over one sequence after another."""

    cdef Trellis trellis
    cdef const Chain *chain
    cdef size_t block_steps
    cdef bint returns  # whether a backward pass follows
    cdef size_t work  # operations since signals were last checked

    cdef const int32_t *symbols
    cdef size_t length
    cdef size_t blocks
    cdef Block block
    cdef double *posterior
    cdef double *checkpoints
    cdef Memory memory

    def __cinit__(self, Trellis trellis, size_t steps, bint returns):
        self.trellis, self.chain, self.returns = trellis, &trellis.chain, returns
        cdef size_t cells = min(<size_t> MAX_BLOCK_CELLS, MAX_BLOCK_WORK // self.chain.width)
        self.block_steps = min(steps, max(cells // self.chain.width, <size_t> LOOK_AHEAD))

    def __dealloc__(self):
        free(self.memory.data)

    cdef int lay_out(self, const int32_t *symbols, size_t length) except -1 nogil:
        cdef size_t width = self.chain.width, steps = min(length, self.block_steps + LOOK_AHEAD)
        self.symbols, self.length = symbols, length
        self.blocks = (length + self.block_steps - 1) // self.block_steps
        cdef size_t kept = self.blocks if self.returns else 0
        cdef size_t cells = (2 * steps + 3) * width + steps + 1 + kept * (width + 1)
        cdef size_t address = <size_t> reserve(&self.memory, cells * sizeof(double) + 64)
        self.posterior = <double *> (address + (-address & 63))
        self.block.predicted = self.posterior + width
        self.block.observed = self.block.predicted + (steps + 1) * width
        self.block.active = <uint32_t *> (self.block.observed + steps * width)
        self.block.factors = self.block.observed + (steps + 1) * width
        self.checkpoints = self.block.factors + steps + 1
        return 0

    cdef double *checkpoint(self, size_t index) noexcept nogil:
        """A block's first row, followed by its scale factor or, for Viterbi, its exit state."""
        return self.checkpoints + index * (self.chain.width + 1)

    cdef int enter(self, size_t index, const double *row, size_t extra_steps) except -1 nogil:
        cdef size_t first = index * self.block_steps, width = self.chain.width
        memcpy(self.block.predicted, row, width * sizeof(double))
        if self.returns:
            memcpy(self.checkpoint(index), self.block.predicted, width * sizeof(double))
        self.block.symbols = self.symbols + first
        self.block.steps = min(self.block_steps + extra_steps, self.length - first)
        self.work += self.block.steps * width * width
        if self.work > WORK_BETWEEN_SIGNALS:
            self.work = check_signals()
        return 0

    cdef double forward(self, const int32_t *symbols, size_t length) except? 1 nogil:
        cdef size_t width = self.chain.width, index, state
        cdef const double *row = self.trellis.start
        cdef double factor = 1, total = 0
        cdef int64_t exponent = 0
        cdef Outcome outcome
        if not length:
            return 0
        self.lay_out(symbols, length)
        for index in range(self.blocks):
            self.enter(index, row, 0)
            self.block.factors[0] = factor
            if self.returns:
                self.checkpoint(index)[width] = factor
            outcome = simd().markov_forward(self.chain, &self.block, &exponent)
            if outcome != EXACT:
                return -INFINITY if outcome == IMPOSSIBLE else NAN
            row = self.block.predicted + self.block.steps * width
            factor = self.block.factors[self.block.steps]
        for state in range(self.chain.states):
            total += self.block.observed[state]
        return log(total * factor) - exponent * M_LN2

    cdef int backward(self, Tallies tallies) except -1 nogil:
        cdef double *rows = tallies.states
        cdef size_t width = self.chain.width, index
        cdef int64_t exponent = 0
        for index in reversed(range(self.blocks)):
            if index + 1 < self.blocks:  # the last is still in place
                self.enter(index, self.checkpoint(index), 0)
                self.block.factors[0] = self.checkpoint(index)[width]
                simd().markov_forward(self.chain, &self.block, &exponent)
            if tallies.transitions == NULL:
                tallies.states = rows + index * self.block_steps * width
            simd().markov_backward(
                self.chain, &self.block, index + 1 == self.blocks, self.posterior, &tallies
            )
        return 0

    cdef double viterbi(self, const int32_t *symbols, size_t length, int32_t *path) except? 1 nogil:
        """Find the best path. Paths soon merge as they go back, so each block is traced at once
        from the best state a little past its end, and again only if the next block starts
        elsewhere.
        """
        cdef size_t width = self.chain.width, index, state, best, first, after
        cdef const double *row = self.trellis.start
        cdef double score = 0
        self.lay_out(symbols, length)
        for index in range(self.blocks):
            first, after, best = index * self.block_steps, (index + 1) * self.block_steps, 0
            self.enter(index, row, LOOK_AHEAD)
            simd().markov_viterbi(self.chain, &self.block)
            for state in range(self.chain.states):
                if self.block.observed[state] > self.block.observed[best]:
                    best = state
            score = self.block.observed[best]
            if score == -INFINITY:
                return score
            self.block.steps -= 1
            path[first + self.block.steps] = best
            simd().markov_trace(self.chain, &self.block, best, path + first)
            if after < length:
                self.checkpoint(index)[width] = path[after]
                row = self.block.predicted + self.block_steps * width
        for index in reversed(range(self.blocks)):
            first, after = index * self.block_steps, (index + 1) * self.block_steps
            if after < length and self.checkpoint(index)[width] != path[after]:
                self.enter(index, self.checkpoint(index), 0)
                simd().markov_viterbi(self.chain, &self.block)
                simd().markov_trace(self.chain, &self.block, path[after], path + first)
        return score
