"""PageRank: the share of its time that a random walk spends at each node."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core.arrays import Float64s
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.errors import ConvergenceError, InputError
from nlpcore.graph._arranging import components
from nlpcore.graph._solving import Solver
from nlpcore.graph.graph import Graph

# A large, dense graph often mixes so well that finding its components would take longer than the
# solve. It is swept whole for as long as each sweep leaves at most this share of the change.
_LARGE_EDGES, _DENSE_DEGREE, _FAST_RATE = 1 << 20, 8, 0.3


def pagerank(
    graph: Graph,
    damping: float = 0.85,
    restart: ArrayLike | Mapping[Hashable, float] | None = None,
    *,
    tol: float = 1e-8,
    max_iter: int = 10_000,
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
    if not isinstance(graph, Graph):
        graph = Graph.from_networkx(graph) if hasattr(graph, "edges") else Graph.from_scipy(graph)
    damping, tol = check_number("damping", damping, 0, 1), check_number("tol", tol, 1e-15)
    max_iter = check_integer("max_iter", max_iter, 1)
    if not len(graph):
        return np.empty(0)
    start, out = _restart_vector(graph, restart), graph._out_weights
    shares = np.divide(damping, out, out=np.zeros(len(graph)), where=out > 0)
    solver = Solver(graph._offsets, graph._sources, graph._weights, start, shares)
    if iterations is not None:
        ranks = np.full(len(graph), 1 / len(graph))
        for _ in range(check_integer("iterations", iterations, 0)):
            ranks = solver.received(ranks) + (1 - damping * ranks[out > 0].sum()) * start
        return ranks
    if damping == 1:
        from nlpcore.graph.undamped import limit

        return limit(graph, start, tol, max_iter)

    # Dividing by the sum can double an error.
    allowed = tol * (1 - damping) / (2 * max(damping, 1e-9))
    tries_whole = graph.n_edges >= max(_LARGE_EDGES, _DENSE_DEGREE * len(graph))
    if not (
        (tries_whole and solver.solve_whole(shares * out, allowed, max_iter, _FAST_RATE))
        or solver.solve_components(*components(graph._offsets, graph._sources), allowed, max_iter)
    ):
        raise ConvergenceError(
            f"PageRank is not within {tol:g} after {max_iter:,} sweeps: raise max_iter or tol, or "
            "lower the damping"
        )
    return np.asarray(solver.ranks / solver.ranks.sum())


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
        weights = np.array(restart, np.float64)
    if weights.shape != (len(graph),) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(
            f"restart needs a weight of at least 0 for each of the {len(graph):,} nodes, not all "
            "of them 0, or a map from nodes to weights"
        )
    return np.asarray(weights / weights.sum())
