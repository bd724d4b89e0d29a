"""PageRank: the share of its time that a random walk spends at each node."""

import math
import os
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core.arrays import Float64s, reals
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.errors import ConvergenceError, InputError
from nlpcore.core.threads import row_slices, run_chunks
from nlpcore.graph._arranging import components
from nlpcore.graph._solving import Solver
from nlpcore.graph.graph import Graph

# A large, dense graph often mixes so well that finding its components would take longer than the
# solve. It takes plain steps for as long as each leaves at most this share of the change.
_LARGE_EDGES, _DENSE_DEGREE, _FAST_RATE = 1 << 20, 8, 0.3
_EDGES_AT_A_TIME = 1 << 21


def pagerank(
    graph: Graph,
    damping: float = 0.85,
    restart: ArrayLike | Mapping[Hashable, float] | None = None,
    *,
    tol: float = 1e-8,
    max_iter: int = 100_000,
    iterations: int | None = None,
) -> Float64s:
    """The rank of each of ``graph.nodes``. They add up to 1.

    Args:
        graph: A `Graph`, a SciPy matrix or a networkx graph.
        damping: The chance that the walk follows an edge, chosen by weight, rather than restarts.
            At a node with no weight out of it, it always restarts. 1 gives the limit.
        restart: Where it restarts: a weight for each node, or a map from some nodes to theirs. By
            default all are equal.
        tol: The result is within this of the true ranks, summed over all nodes.
        max_iter: To need more sweeps than this is a `ConvergenceError`.
        iterations: Instead of converging, take exactly this many steps from equal ranks, as LDBC
            Graphalytics does.
    """
    if isinstance(graph, str | os.PathLike | list | tuple):
        raise TypeError("expected a graph: make one with Graph.read or Graph.from_edges")
    if not isinstance(graph, Graph):
        graph = Graph.from_networkx(graph) if hasattr(graph, "edges") else Graph.from_scipy(graph)
    damping, tol = check_number("damping", damping, 0, 1), check_number("tol", tol, 1e-15)
    max_iter = check_integer("max_iter", max_iter, 1)
    if not len(graph):
        return np.empty(0)
    public_start = _restart_vector(graph, restart)
    if damping == 1 and iterations is None:
        from nlpcore.graph.undamped import limit

        return limit(graph.to_scipy(), public_start, tol, max_iter)

    places, offsets, sources, weights, out = graph._layout
    start, shares = (
        np.empty(len(graph)),
        np.divide(damping, out, out=np.zeros(len(graph)), where=out > 0),
    )
    start[places] = public_start
    solver = Solver(offsets, sources, weights, start, shares)
    parts = row_slices(offsets, _EDGES_AT_A_TIME)

    def step(ranks: Float64s) -> Float64s:
        new = np.empty(len(graph))
        np.multiply(ranks, shares, out=solver.sent)
        run_chunks(lambda nodes: solver.receive(nodes.start, new[nodes]), parts)
        new += (1 - new.sum()) * start
        return new

    if iterations is not None:
        ranks = np.full(len(graph), 1 / len(graph))
        for _ in range(check_integer("iterations", iterations, 0)):
            ranks = step(ranks)
        return ranks[places]

    allowed = tol * (1 - damping) / max(damping, 1e-9)
    if graph.n_edges >= max(_LARGE_EDGES, _DENSE_DEGREE * len(graph)):
        guess = start
        if restart is None:  # rank is then nearly in proportion to in-degree
            guess = np.diff(offsets) * (damping / graph.n_edges) + (1 - damping) * start
        solver.ranks[:], is_done = _step_while_fast(step, guess, allowed, max_iter)
        if is_done:
            return solver.ranks[places]
    # Dividing by the sum can double an error.
    if not solver.solve_components(*components(offsets, sources), allowed / 2, max_iter):
        raise ConvergenceError(
            f"PageRank is not within {tol:g} after {max_iter:,} sweeps: raise max_iter or tol, or "
            "lower the damping"
        )
    return np.asarray(solver.ranks[places] / solver.ranks.sum())


def _step_while_fast(
    step: Callable[[Float64s], Float64s], guess: Float64s, allowed: float, most: int
) -> tuple[Float64s, bool]:
    """The ranks, and whether they have converged."""
    ranks, before = guess, math.inf
    for _ in range(most):
        old, ranks = ranks, step(ranks)
        change = abs(ranks - old).sum()
        if not allowed < change <= _FAST_RATE * before:
            break
        before = change
    return ranks, change <= allowed


def _restart_vector(graph: Graph, restart: Any) -> Float64s:
    if restart is None:
        return np.full(len(graph), 1 / len(graph))
    if hasattr(restart, "items"):
        weights = np.zeros(len(graph))
        for node, weight in restart.items():
            if node not in graph._indices:
                raise InputError(f"the graph has no node {node!r} to restart at")
            weights[graph._indices[node]] = weight
    else:
        weights = reals(restart)
    if weights.shape != (len(graph),) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(
            f"restart needs a weight of at least 0 for each of the {len(graph):,} nodes, not all "
            "of them 0, or a map from nodes to weights"
        )
    return np.asarray(weights / weights.sum())
