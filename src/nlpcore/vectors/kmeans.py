"""Lloyd's algorithm, on the sphere or not."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int64s
from nlpcore.core.checks import check_choice, check_integer, check_seed
from nlpcore.core.errors import InputError
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State
from nlpcore.core.threads import slices
from nlpcore.vectors.features import METRICS, VectorEstimator
from nlpcore.vectors.matrices import Dense, Matrix, inverse, padded, padded_zeros
from nlpcore.vectors.tfidf import TfidfVectorizer


class _Result(NamedTuple):
    inertia: float
    iterations: int
    labels: Int64s
    centers: Float32s


class KMeans(VectorEstimator):
    """Clusters sparse or dense rows, or texts, around `n_clusters` centres. None ends up empty.

    Args:
        n_clusters: How many.
        metric: ``"cosine"`` (spherical k-means), which suits text, or ``"euclidean"``.
        n_init: The best of this many starts, each by k-means++, is kept.
        max_iter: The most iterations. It stops earlier when no row moves.
        random_state: The seed.
        vectorizer: What makes rows of texts, if it is given those. By default `TfidfVectorizer`.

    Attributes:
        labels_: The cluster of each training row.
        cluster_centers_: A row for each cluster.
        inertia_: The sum of the rows' distances to their centres: 1 - cosine, or squared Euclidean.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: str = "cosine",
        *,
        n_init: int = 1,
        max_iter: int = 300,
        random_state: int | None = 0,
        vectorizer: TfidfVectorizer | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.vectorizer = vectorizer

    def fit(self, X: Any, y: object = None) -> Self:
        is_spherical = check_choice("metric", self.metric, METRICS) == "cosine"
        max_iter, n_init = (
            check_integer("max_iter", self.max_iter, 1),
            check_integer("n_init", self.n_init, 1),
        )
        rows, vectorizer = self._learn_features(X)
        if len(rows) < (count := check_integer("n_clusters", self.n_clusters, 1)):
            raise InputError(f"{len(rows):,} rows are too few for {count:,} clusters")
        origin = np.zeros(rows.width, np.float32)
        if isinstance(rows, Dense) and not is_spherical:  # far from 0, float32 would lose distances
            origin = rows.values.mean(0, np.float64).astype(np.float32)
        space, random = (
            _Space(rows, origin, is_spherical),
            np.random.default_rng(check_seed(self.random_state)),
        )
        with Progress("Clustering", "iterations") as progress:
            runs = (space.cluster(count, max_iter, random, progress) for _ in range(n_init))
            best = min(runs, key=lambda run: run.inertia)
        self._restore(
            best._asdict()
            | {"origin": origin, "is_spherical": is_spherical, "vectorizer": vectorizer}
        )
        return self._set_fitted()

    def fit_predict(self, X: Any, y: object = None) -> Int64s:
        return self.fit(X).labels_

    def transform(self, X: Any) -> Float32s:
        """The distance to each centre: 1 - cosine, or Euclidean."""
        space = _Space(self._features(X), self._fitted["origin"], self._fitted["is_spherical"])
        costs = space.costs(self._columns, np.ones(len(self.cluster_centers_))).clip(0)
        return costs if space.is_spherical else np.sqrt(costs)

    def predict(self, X: Any) -> Int64s:
        """The nearest centre."""
        return np.asarray(self.transform(X).argmin(1))

    def summary(self) -> dict[str, Any]:
        return {
            "clusters": len(self.cluster_centers_),
            "inertia": self.inertia_,
            "iterations": self.n_iter_,
        }

    def _fitted_state(self) -> State:
        return self._fitted

    def _restore(self, fitted: State) -> None:
        self.cluster_centers_: Float32s = fitted["centers"] + fitted["origin"]
        self.labels_: Int64s = fitted["labels"]
        self.inertia_, self.n_iter_ = fitted["inertia"], fitted["iterations"]
        self.vectorizer_, self.n_features_in_ = fitted["vectorizer"], len(fitted["origin"])
        self._fitted, self._columns = fitted, padded(fitted["centers"].T)


class _Space:
    """A centre is kept as the sum of its rows, in a column, so that only rows that move cost time."""

    def __init__(self, rows: Matrix, origin: Float32s, is_spherical: bool) -> None:
        if origin.any():
            rows = Dense(rows.plain() - origin)
        self.rows, self.is_spherical = rows.unit() if is_spherical else rows, is_spherical
        self.squares = (self.rows.norms() ** 2).astype(np.float32)

    def costs(self, sums: Float32s, sizes: Float64s) -> Float32s:
        """Of each row at each centre."""
        count = len(sizes)
        blocks = (sums[part] for part in slices(len(sums), 4096))  # float32 adds few numbers well
        squares = sum(np.einsum("ij,ij->j", block, block).astype(np.float64) for block in blocks)[
            :count
        ]  # type: ignore[index]
        costs = self.rows.times(sums)[:, :count]
        if self.is_spherical:
            costs *= -inverse(np.sqrt(squares)).astype(np.float32)
            costs += 1
        else:
            costs *= (-2 / sizes).astype(np.float32)
            costs += (squares / sizes**2).astype(np.float32)
            costs += self.squares[:, None]
        return costs

    def cluster(
        self, count: int, max_iter: int, random: np.random.Generator, progress: Progress
    ) -> _Result:
        everything = np.arange(len(self.rows))
        labels = _assign(
            self.costs(self._sums_of(self._seeds(count, random)), np.ones(count)), None
        )
        sums, iterations = self._sums_of(everything, labels), 0
        while iterations < max_iter:
            iterations += 1
            new = _assign(self.costs(sums, np.bincount(labels) * 1.0), labels)
            if not len(moved := np.flatnonzero(new != labels)):
                break
            self.rows.add_to(sums, moved, labels[moved], -1)
            self.rows.add_to(sums, moved, new[moved])
            labels = new
            progress.advance(1)
        sums, sizes = self._sums_of(everything, labels), np.bincount(labels) * 1.0  # without drift
        inertia = self.costs(sums, sizes)[everything, labels].clip(0).sum(dtype=np.float64)
        means = Dense(np.ascontiguousarray(sums.T[:count] / sizes[:, None], np.float32))
        return _Result(
            float(inertia),
            iterations,
            labels,
            (means.unit() if self.is_spherical else means).values,
        )

    def _sums_of(self, rows: Int64s, columns: Int64s | None = None) -> Float32s:
        columns = np.arange(len(rows)) if columns is None else columns
        sums = padded_zeros(self.rows.width, columns.max() + 1)
        self.rows.add_to(sums, rows, columns)
        return sums

    def _seeds(self, count: int, random: np.random.Generator) -> Int64s:
        """Greedy k-means++: each is the best of a few rows, drawn by their cost so far."""
        is_usable = self.squares > 0 if self.is_spherical else np.ones(len(self.rows), np.bool_)
        seeds, costs = [], np.full(len(self.rows), np.inf, np.float32)
        for index in range(count):
            chances = (costs * is_usable if index else is_usable).cumsum(dtype=np.float64)
            draws = random.random(2 + int(math.log(count)) if index else 1) * chances[-1]
            tried = chances.searchsorted(draws, "right").clip(max=len(costs) - 1)
            trials = np.minimum(
                self.costs(self._sums_of(tried), np.ones(len(tried))).T.clip(0), costs
            )
            best = trials.sum(1).argmin()
            seeds.append(tried[best])
            costs = trials[best]
        return np.array(seeds)


def _assign(costs: Float32s, old: Int64s | None) -> Int64s:
    """A row moves only for a gain, and an empty cluster takes the worst-placed row of another."""
    everything, labels = np.arange(len(costs)), costs.argmin(1)
    if old is not None:
        labels = np.where(
            costs[everything, old]
            <= costs[everything, labels] + 1e-6 * abs(costs[everything, old]),
            old,
            labels,
        )
    sizes = np.bincount(labels, minlength=costs.shape[1])
    empty = np.flatnonzero(sizes == 0).tolist()
    for row in np.argsort(-costs[everything, labels], kind="stable").tolist() if empty else ():
        if sizes[labels[row]] > 1:
            sizes[labels[row]] -= 1
            labels[row] = empty.pop()
            if not empty:
                break
    return np.asarray(labels)
