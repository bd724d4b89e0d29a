"""PageRank at a damping of 1, where a walk restarts only at dangling nodes.

It ends up in closed classes, sets of nodes that no edge leaves, if it can reach any. Cutting the
edges out of one anchor in each makes every walk finite, and gives systems y = b + Q'y for how much
each class takes in and how it shares that out. No damping bounds their errors, so the expected
lengths of the walks must: a residual r leaves an error of at most lengths . |r|.
"""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from nlpcore.core.arrays import Float64s
from nlpcore.core.errors import ConvergenceError

_DIRECT_NODES = 3000  # a factorisation of more may fill in without limit


def limit(weights: Any, restart: Float64s, tol: float, max_iter: int) -> Float64s:
    out = weights.sum(1)
    moves = sparse.diags_array(1 / np.where(out > 0, out, 1)) @ weights
    moves.eliminate_zeros()
    steps = csgraph.dijkstra(moves, indices=np.flatnonzero(restart), unweighted=True, min_only=True)
    reached = np.flatnonzero(steps < np.inf)
    moves, start = moves[reached][:, reached].tocsr(), restart[reached]

    count, labels = csgraph.connected_components(moves, connection="strong")
    sources, targets = (labels[end] for end in moves.tocoo().coords)
    is_closed = np.bincount(sources, minlength=count) > 0
    is_closed[sources[sources != targets]] = False
    # Walks are shortest to the node that takes in the most.
    busiest = np.argsort(-moves.sum(0), kind="stable")
    anchors = busiest[np.unique(labels[busiest], return_index=True)[1]][is_closed]
    goes_on = np.ones(len(reached))
    goes_on[anchors] = 0
    walks = _Walks(sparse.diags_array(goes_on) @ moves, max_iter)

    if not len(anchors):
        shares, error = walks.visits(start)
        error /= shares.sum()
    else:
        shares, error = walks.visits(moves[anchors].sum(0))
        sizes = np.bincount(labels, shares, count)
        error, intake = error / sizes[is_closed].min(), np.zeros(count)
        intake[is_closed] = 1
        if len(anchors) > 1:
            arrivals, intake_error = walks.visits(start)
            intake[is_closed] = arrivals[anchors]
            error += intake_error / intake.sum()
        shares *= np.divide(intake, sizes, out=np.zeros(count), where=is_closed)[labels]
    if not 2 * error <= tol:
        raise ConvergenceError(
            f"undamped PageRank is known only to within {2 * error:.2g}, not {tol:g}: raise tol, "
            "or lower the damping"
        )
    ranks = np.zeros(len(restart))
    ranks[reached] = shares / shares.sum()
    return ranks


class _Walks:
    def __init__(self, moves: Any, max_iter: int) -> None:
        self._system, self._max_iter = (sparse.eye_array(moves.shape[0]) - moves).tocsc(), max_iter
        lengths = self._solve(self._system, np.ones(moves.shape[0]))
        # If (I - Q) h >= c, the true lengths are at most h / c.
        least = (self._system @ lengths).min()
        self._lengths = lengths / least if least > 0 else np.full_like(lengths, np.inf)

    def visits(self, start: Float64s) -> tuple[Float64s, float]:
        """How often a walk from `start` is expected at each node, and a bound on the error."""
        visits = self._solve(self._system.T.tocsc(), start).clip(0)
        return visits, float(self._lengths @ (abs(start - self._system.T @ visits) + 1e-300))

    def _solve(self, system: Any, known: Float64s) -> Float64s:
        is_narrow = system.nnz <= 3 * len(known)  # such as long cycles, on which iteration crawls
        if len(known) <= _DIRECT_NODES or is_narrow:
            # A singular system gives NaN, which no bound accepts.
            with warnings.catch_warnings(action="ignore", category=linalg.MatrixRankWarning):
                return np.atleast_1d(linalg.spsolve(system, known))
        # Rounding sets a floor under the residual, so the solver stops when it gains no more.
        solution, before, directions = np.zeros(len(known)), np.inf, list[Any]()
        for _ in range(self._max_iter // 100 + 1):
            solution = linalg.lgmres(
                system, known, solution, rtol=0, maxiter=1, outer_v=directions
            )[0]
            if not 0 < (residual := float(np.linalg.norm(known - system @ solution))) < before:
                break
            before = residual
        return solution
