"""k-means, on the sphere or not."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float32s, Int64s
from nlpcore.core.checks import check_choice, check_integer, check_seed
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import with_options
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State
from nlpcore.core.transformer import Transformer, numbered_names
from nlpcore.similarity.centers import Space
from nlpcore.similarity.features import METRICS, VectorEstimator
from nlpcore.terms.matrices import Dense, padded
from nlpcore.terms.tfidf import TfidfVectorizer


@with_options
class KMeans(VectorEstimator, Transformer):
    """Clusters sparse or dense rows, or texts, around `n_clusters` centres. None ends up empty.

    Args:
        n_clusters: The number of clusters.
        metric: ``"cosine"`` (spherical k-means), which suits text, or ``"euclidean"``.
        n_init: The best of this many starts, each by k-means++, is kept.
        max_iter: The most iterations. It stops earlier when no row moves.
        random_state: The seed of the initial centres.
        vectorizer: Turns texts into rows. The default is a plain `TfidfVectorizer`.

    Attributes:
        labels_: The cluster of each training row.
        cluster_centers_: A row for each cluster.
        inertia_: The sum of the rows' distances to their centres: 1 - cosine, or squared Euclidean.
    """

    n_clusters: int = 8
    metric: str = "cosine"
    _: KW_ONLY
    n_init: int = 1
    max_iter: int = 300
    random_state: int | None = 0
    vectorizer: TfidfVectorizer | None = None

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster a matrix or texts."""
        is_spherical = check_choice("metric", self.metric, METRICS) == "cosine"
        max_iter = check_integer("max_iter", self.max_iter, 1)
        n_init = check_integer("n_init", self.n_init, 1)
        random = np.random.default_rng(check_seed(self.random_state))
        rows, vectorizer = self._learn_features(X)
        if len(rows) < (count := check_integer("n_clusters", self.n_clusters, 1)):
            raise InputError(f"{len(rows):,} rows are too few for {count:,} clusters")
        origin = np.zeros(rows.width, np.float32)
        if isinstance(rows, Dense) and not is_spherical:  # far from 0, float32 would lose distances
            origin = rows.values.mean(0, np.float64).astype(np.float32)
        space = Space(rows, origin, is_spherical)
        with Progress("Clustering", "iterations") as progress:
            runs = (space.cluster(count, max_iter, random, progress) for _ in range(n_init))
            best = min(runs, key=lambda run: run.inertia)
        learnt = {"origin": origin, "is_spherical": is_spherical, "vectorizer": vectorizer}
        return self._keep(**best._asdict(), **learnt)

    def fit_predict(self, X: Any, y: object = None) -> Int64s:
        """`fit`, and the cluster of each row."""
        return self.fit(X).labels_

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """`fit`, and the distance of each row to each centre."""
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X).transform(X)

    def score(self, X: Any, y: object = None) -> float:
        """Minus the inertia of these rows."""
        power = 1 if self._fitted["is_spherical"] else 2
        return -float(np.sum(self._distances(X).min(1) ** power, dtype=np.float64))

    def transform(self, X: Any) -> Any:
        """The distance to each centre: 1 - cosine, or Euclidean."""
        return self._as_output(self._distances(X), X)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """A name for each column of `transform`: ``kmeans0`` and so on."""
        return numbered_names(self, len(self.cluster_centers_))

    def predict(self, X: Any) -> Int64s:
        """The index of each row's nearest centre."""
        return np.asarray(self._distances(X).argmin(1))

    def summary(self) -> dict[str, Any]:
        return {
            "clusters": len(self.cluster_centers_),
            "inertia": self.inertia_,
            "iterations": self.n_iter_,
        }

    def __sklearn_tags__(self) -> Any:
        return replace(super().__sklearn_tags__(), estimator_type="clusterer")

    def _distances(self, X: Any) -> Float32s:
        space = Space(self._features(X), self._fitted["origin"], self._fitted["is_spherical"])
        costs = space.costs(self._columns, np.ones(len(self.cluster_centers_), np.int64)).clip(0)
        return costs if space.is_spherical else np.sqrt(costs)

    def _restore(self, fitted: State) -> None:
        self.cluster_centers_: Float32s = fitted["centers"] + fitted["origin"]
        self.labels_: Int64s = fitted["labels"]
        self.inertia_, self.n_iter_ = fitted["inertia"], fitted["iterations"]
        self.vectorizer_, self.n_features_in_ = fitted["vectorizer"], len(fitted["origin"])
        self._fitted, self._columns = fitted, padded(fitted["centers"].T)
