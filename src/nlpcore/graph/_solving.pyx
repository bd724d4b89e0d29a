"""Solving y = b + d P'y by Gauss-Seidel, where P has the shares of each node's edges.

What reaches a dangling node is lost here. It would come back in proportion to b, so PageRank is y
over its sum. After a sweep that changed y by c in L1, the residual is at most d c, and so the error
is at most d c / (1 - d).
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from nlpcore.core._native cimport check_signals
from nlpcore.core._views cimport start_of

import numpy as np

cdef enum:
    LANES = 4  # the number of independent sums
    SORTED_DEGREES = 64
    WORK_BETWEEN_SIGNALS = 1 << 24
    NODES_BETWEEN_SIGNALS = 1 << 18


# Some nodes and the edges among them.
cdef struct System:
    Py_ssize_t size
    const int64_t *offsets
    const int32_t *sources
    const double *weights  # or NULL
    const double *inflows  # b, and what comes from other nodes
    const double *shares  # d over the weight out of each
    double *ranks
    double *sent  # rank times share


cdef struct Sweep:
    double change
    double total
    double kept  # the part of the total that goes to nodes of the system


cdef inline double received_by(const System *system, Py_ssize_t node) noexcept nogil:
    cdef int64_t at = system.offsets[node], end = system.offsets[node + 1]
    cdef const int32_t *sources = system.sources
    cdef const double *sent = system.sent
    cdef double a = 0, b = 0, c = 0, d = 0
    if system.weights != NULL:
        for at in range(at, end):
            a += sent[sources[at]] * system.weights[at]
        return a
    while at + LANES <= end:
        a, b = a + sent[sources[at]], b + sent[sources[at + 1]]
        c, d = c + sent[sources[at + 2]], d + sent[sources[at + 3]]
        at += LANES
    for at in range(at, end):
        a += sent[sources[at]]
    return (a + b) + (c + d)


cdef Sweep sweep(const System *system, const double *kept) noexcept nogil:
    """`kept` is the share of each node's rank that goes to nodes of the system."""
    cdef double change = 0, total = 0, staying = 0, rank
    cdef Py_ssize_t node
    for node in range(system.size):
        rank = system.inflows[node] + received_by(system, node)
        change += fabs(rank - system.ranks[node])
        total, staying = total + rank, staying + rank * kept[node]
        system.ranks[node], system.sent[node] = rank, rank * system.shares[node]
    return Sweep(change, total, staying)


cdef void rescale(const System *system, double factor) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(system.size):
        system.ranks[node] *= factor
        system.sent[node] = system.ranks[node] * system.shares[node]


cdef int iterate(
    const System *system, const double *kept, double allowed, Py_ssize_t most
) except -1 nogil:
    """Returns whether the change came within `allowed` of the total in at most `most` sweeps.

    The slowest error to die is that of the total. But at the solution, what flows in equals what
    flows out, so rescaling after each sweep removes it.
    """
    cdef double inflow = 0, outflow = 0, before = 0
    cdef Py_ssize_t node, count, work = 0
    cdef bint rescales = True
    cdef Sweep done
    for node in range(system.size):
        inflow += system.inflows[node]
        outflow += system.ranks[node] * (1 - kept[node])
    rescale(system, inflow / outflow if outflow > 0 else 1)
    for count in range(most):
        done = sweep(system, kept)
        if done.change <= allowed * done.total:
            return True
        # Plain sweeps are sure to converge, which rescaled ones are not.
        rescales &= count < 8 or done.change < before
        if rescales:
            rescale(system, inflow / (done.total - done.kept))
        before, work = done.change, work + system.size + system.offsets[system.size]
        if work > WORK_BETWEEN_SIGNALS:
            work = check_signals()
    return False


@cython.final
cdef class Solver:
    cdef System whole
    cdef object owner
    cdef readonly object ranks, sent

    def __cinit__(
        self, const int64_t[::1] offsets, const int32_t[::1] sources, const double[::1] weights,
        const double[::1] restart, const double[::1] shares,
    ):
        self.ranks, self.sent = np.array(restart), np.zeros(restart.shape[0])
        cdef double[::1] ranks = self.ranks, sent = self.sent
        self.owner = offsets, sources, weights, restart, shares
        self.whole = System(
            restart.shape[0], &offsets[0], start_of(sources), NULL, &restart[0], &shares[0],
            &ranks[0], &sent[0],
        )
        if weights is not None:
            self.whole.weights = start_of(weights)

    def receive(self, Py_ssize_t first, double[::1] out):
        """d P' times the ranks whose shares are in `sent`, for some nodes."""
        cdef Py_ssize_t node
        with nogil:
            for node in range(out.shape[0]):
                out[node] = received_by(&self.whole, first + node)

    def solve_components(
        self, int32_t[::1] order, const int32_t[::1] starts, double allowed, Py_ssize_t most
    ):
        """One component after another, so that only a cycle's own nodes wait for it."""
        cdef const System *whole = &self.whole
        cdef Component component = Component(
            whole.size, np.diff(starts).max(), whole.offsets[whole.size], whole.weights != NULL
        )
        cdef Py_ssize_t index, size, i
        cdef int32_t node
        with nogil:
            for i in range(whole.size):
                whole.sent[i] = 0
            for index in range(starts.shape[0] - 1):
                if index % NODES_BETWEEN_SIGNALS == NODES_BETWEEN_SIGNALS - 1:
                    check_signals()
                size = starts[index + 1] - starts[index]
                if size == 1:
                    solve_node(whole, order[starts[index]])
                    continue
                component.extract(whole, &order[starts[index]], size)
                if not iterate(&component.system, &component.kept[0], allowed, most):
                    with gil:
                        return False
                for i in range(size):
                    node = component.nodes[i]
                    whole.ranks[node] = component.system.ranks[i] * component.loops[i]
                    whole.sent[node] = component.system.sent[i]
        return True


cdef inline double weight_at(const System *system, int64_t edge) noexcept nogil:
    return 1 if system.weights == NULL else system.weights[edge]


cdef inline void solve_node(const System *whole, int32_t node) noexcept nogil:
    cdef double rank = whole.inflows[node], loop = 0
    cdef int64_t at
    for at in range(whole.offsets[node], whole.offsets[node + 1]):
        rank += whole.sent[whole.sources[at]] * weight_at(whole, at)
        loop += weight_at(whole, at) if whole.sources[at] == node else 0
    if loop:
        rank /= 1 - loop * whole.shares[node]
    whole.ranks[node], whole.sent[node] = rank, rank * whole.shares[node]


@cython.final
cdef class Component:
    """A copy of one component as a system of its own, without loops.

    A node's rank there is what it receives, before its loop multiplies that by `loops`. Nodes of
    equal degree are neighbours, which makes the ends of the inner loops predictable.
    """

    cdef System system
    cdef int32_t[::1] places  # each graph node's index in the component, or -1
    cdef int32_t[::1] nodes
    cdef int64_t[::1] offsets
    cdef int32_t[::1] sources
    cdef double[::1] weights, inflows, shares, ranks, sent, kept, loops

    def __cinit__(self, graph_size, size, edges, bint is_weighted):
        self.places, self.nodes = np.full(graph_size, -1, np.int32), np.empty(size, np.int32)
        self.offsets, self.sources = np.zeros(size + 1, np.int64), np.empty(edges + 1, np.int32)
        self.weights = np.empty(edges + 1 if is_weighted else 1)
        self.inflows, self.shares, self.ranks = np.empty((3, size))
        self.sent, self.kept, self.loops = np.empty((3, size))
        self.system = System(
            0, &self.offsets[0], &self.sources[0], NULL, &self.inflows[0], &self.shares[0],
            &self.ranks[0], &self.sent[0],
        )
        if is_weighted:
            self.system.weights = &self.weights[0]

    cdef int extract(
        self, const System *whole, const int32_t *nodes, Py_ssize_t size
    ) except -1 nogil:
        cdef Py_ssize_t i
        cdef int64_t at, count = 0
        cdef int32_t node, place
        cdef double inflow, loop, weight
        self.place_by_degree(whole, nodes, size)
        self.system.size = size
        for i in range(size):
            if i % NODES_BETWEEN_SIGNALS == NODES_BETWEEN_SIGNALS - 1:
                check_signals()
            node, loop = self.nodes[i], 0
            inflow = whole.inflows[node]
            for at in range(whole.offsets[node], whole.offsets[node + 1]):
                place, weight = self.places[whole.sources[at]], weight_at(whole, at)
                # Without branches: the nodes of this component have sent nothing yet.
                inflow += whole.sent[whole.sources[at]] * weight
                loop += weight * (place == i)
                self.sources[count] = place
                if whole.weights != NULL:
                    self.weights[count] = weight
                count += (place >= 0) & (place != i)
            self.loops[i] = 1 / (1 - loop * whole.shares[node])
            self.inflows[i], self.shares[i] = inflow, whole.shares[node] * self.loops[i]
            self.offsets[i + 1], self.ranks[i] = count, whole.ranks[node] / self.loops[i]
        for at in range(count):
            self.kept[self.sources[at]] += weight_at(&self.system, at)
        for i in range(size):
            self.kept[i] *= self.shares[i]
            self.places[self.nodes[i]] = -1
        return 0

    cdef void place_by_degree(
        self, const System *whole, const int32_t *nodes, Py_ssize_t size
    ) noexcept nogil:
        cdef int32_t cursors[SORTED_DEGREES + 2]
        cdef Py_ssize_t i, degree
        for i in range(SORTED_DEGREES + 2):
            cursors[i] = 0
        for i in range(size):
            cursors[degree_of(whole, nodes[i]) + 1] += 1
        for i in range(SORTED_DEGREES):
            cursors[i + 1] += cursors[i]
        for i in range(size):
            degree = degree_of(whole, nodes[i])
            self.places[nodes[i]], self.nodes[cursors[degree]] = cursors[degree], nodes[i]
            self.kept[i] = 0
            cursors[degree] += 1


cdef inline Py_ssize_t degree_of(const System *system, int32_t node) noexcept nogil:
    return min(system.offsets[node + 1] - system.offsets[node], <int64_t> SORTED_DEGREES)
