"""Exact nearest neighbours of vectors or texts."""

from typing import Any, Self

from nlpcore.core.arrays import Float32s, Int64s
from nlpcore.core.checks import check_choice, check_integer, check_number
from nlpcore.core.estimator import with_options
from nlpcore.core.storable import State
from nlpcore.similarity.features import METRICS, VectorEstimator, is_vector
from nlpcore.similarity.nearest import Nearest
from nlpcore.terms.tfidf import TfidfVectorizer


@with_options
class CosineNeighbors(VectorEstimator):
    """Finds exactly the nearest rows of a sparse or dense matrix, in float32.

    Ties go to the lower index, and a row of zeros has a cosine of 0 with everything.

    Args:
        metric: ``"cosine"``, or for a dense matrix ``"euclidean"``, which gives distances.
        vectorizer: Turns texts into rows. The default is a plain `TfidfVectorizer`.
    """

    metric: str = "cosine"
    vectorizer: TfidfVectorizer | None = None

    def fit(self, X: Any, y: object = None) -> Self:
        """Keep a copy of the rows to search."""
        is_cosine = check_choice("metric", self.metric, METRICS) == "cosine"
        rows, vectorizer = self._learn_features(X)
        return self._keep(nearest=Nearest(rows, is_cosine), vectorizer=vectorizer)

    def query(self, Q: Any = None, k: int = 10) -> tuple[Int64s, Float32s]:
        """The indices and the similarities of the `k` nearest rows, or of all if there are fewer.

        Args:
            Q: A matrix or texts, for a row of results each; one vector or str, for flat results; or
                None, for each fitted row's neighbours among the others.
            k: The number of neighbours.
        """
        k = check_integer("k", k, 1)
        if Q is None:
            return self._nearest.top_of_each(k)
        is_one = isinstance(Q, str) or is_vector(Q)
        indices, scores = self._nearest.top(self._query_features(Q), k)
        return (indices[0], scores[0]) if is_one else (indices, scores)

    def pairs(self, threshold: float) -> tuple[Int64s, Float32s]:
        """The pairs i < j of fitted rows that are at least this similar, and their similarities.

        With the Euclidean metric, those that are at most this far apart.
        """
        low = -1 if self._nearest.is_cosine else 0
        return self._nearest.pairs(check_number("threshold", threshold, low))

    def summary(self) -> dict[str, Any]:
        return {"rows": len(self._nearest.rows), "columns": self.n_features_in_}

    def _restore(self, fitted: State) -> None:
        self._nearest: Nearest = fitted["nearest"]
        self.vectorizer_, self.n_features_in_ = fitted["vectorizer"], self._nearest.rows.width
        self._fitted = fitted
