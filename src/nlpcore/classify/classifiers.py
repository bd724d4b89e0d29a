"""Classifiers that compare rows by their cosine: nearest neighbours and nearest centroid."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.classify.base import Classifier
from nlpcore.classify.labels import single_labels
from nlpcore.core.arrays import Float32s, Float64s, Int32s, check_indices
from nlpcore.core.checks import check_choice, check_integer
from nlpcore.core.estimator import with_options
from nlpcore.core.storable import State
from nlpcore.similarity.nearest import Nearest
from nlpcore.terms.matrices import Dense, Matrix, inverse, padded, padded_zeros
from nlpcore.terms.tfidf import TfidfVectorizer

_POWERS = {"squared": 2, "similarity": 1, "uniform": 0}


class _CosineClassifier(Classifier):
    def fit(self, X: Any, y: Iterable[Hashable]) -> Self:
        """Train on a matrix or on texts, with a str or a number as the label of each."""
        rows, vectorizer = self._learn_features(X)
        labels, classes = single_labels(y, len(rows))
        learnt = self._learn(rows, labels)
        return self._keep(vectorizer=vectorizer, classes=classes.tolist(), **learnt)

    def _top(self, X: Any, k: int, columns: Int32s) -> tuple[Int32s, NDArray[np.floating[Any]]]:
        scores = self._scores(self._features(X))
        keys = self._ranking_keys(scores)[:, columns]
        best = keys.argmax(1)[:, None] if k == 1 else np.argsort(-keys, 1, kind="stable")[:, :k]
        return columns[best], np.take_along_axis(scores, columns[best], 1)

    def _ranking_keys(self, scores: NDArray[Any]) -> NDArray[Any]:
        return scores

    @abstractmethod
    def _learn(self, rows: Matrix, labels: Int32s) -> State:
        """Train, and return the keyword arguments of `_adopt`."""

    @abstractmethod
    def _adopt(self, classes: int, **learnt: Any) -> int:
        """Take on what was learnt, and return the number of features."""

    @abstractmethod
    def _scores(self, rows: Matrix) -> NDArray[np.floating[Any]]: ...

    def _restore(self, fitted: State) -> None:
        learnt = {
            name: part for name, part in fitted.items() if name not in ("vectorizer", "classes")
        }
        self.n_features_in_ = self._adopt(len(fitted["classes"]), **learnt)
        self.vectorizer_, self.classes_ = fitted["vectorizer"], np.array(fitted["classes"])
        self._fitted = fitted


@with_options
class NeighborsClassifier(_CosineClassifier):
    """The nearest training rows vote. Where none is similar at all, the commonest class wins.

    Args:
        n_neighbors: The number of rows that vote.
        weights: A vote counts by its cosine ``"squared"``, by the cosine (``"similarity"``), or
            as one (``"uniform"``).
        vectorizer: Turns texts into rows. The default is a plain `TfidfVectorizer`.
    """

    n_neighbors: int = 20
    weights: str = "squared"
    vectorizer: TfidfVectorizer | None = None

    def predict_proba(self, X: Any) -> Float64s:
        """Each class's share of the votes."""
        return self._scores(self._features(X))

    def _learn(self, rows: Matrix, labels: Int32s) -> State:
        k = check_integer("n_neighbors", self.n_neighbors, 1)
        power = _POWERS[check_choice("weights", self.weights, _POWERS)]
        return {"nearest": Nearest(rows), "labels": labels, "k": k, "power": power}

    def _adopt(self, classes: int, **learnt: Any) -> int:
        check_indices("labels", learnt["labels"], classes)
        self._nearest, self._labels = learnt["nearest"], learnt["labels"]
        self._k, self._power = learnt["k"], learnt["power"]
        return int(self._nearest.rows.width)

    def _scores(self, rows: Matrix) -> Float64s:
        indices, cosines = self._nearest.top(rows, self._k)
        votes = np.zeros((len(rows), len(self.classes_)))
        weights = cosines.clip(0) ** self._power if self._power else cosines > 0
        np.add.at(votes, (np.arange(len(rows))[:, None], self._labels[indices]), weights)
        votes[~votes.any(1)] = np.bincount(self._labels)
        return np.asarray(votes / votes.sum(1, keepdims=True))


@with_options
class CentroidClassifier(_CosineClassifier):
    """Picks the class whose centroid, the sum of its rows at length 1, has the highest cosine.

    Where every cosine is 0, the commonest class wins.

    Args:
        vectorizer: Turns texts into rows. The default is a plain `TfidfVectorizer`.
    """

    vectorizer: TfidfVectorizer | None = None

    def similarities(self, X: Any) -> Float32s:
        """The cosine of each row or text with each class's centroid."""
        return self._scores(self._features(X))

    def decision_function(self, X: Any) -> Float32s:
        """`similarities`, or with two classes how much the second's is higher."""
        scores = self.similarities(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _learn(self, rows: Matrix, labels: Int32s) -> State:
        sums = padded_zeros(rows.width, labels.max() + 1)
        rows.unit().add_to(sums, np.arange(len(rows)), labels.astype(np.int64))
        centroids = Dense(sums.T[: labels.max() + 1].copy()).unit().values
        return {"centroids": centroids, "commonest": np.bincount(labels).argmax()}

    def _adopt(self, classes: int, **learnt: Any) -> int:
        self.centroids_: Float32s = learnt["centroids"].reshape(classes, -1)
        self._columns, self._commonest = padded(self.centroids_.T), learnt["commonest"]
        return len(self._columns)

    def _scores(self, rows: Matrix) -> Float32s:
        products = rows.times(self._columns)[:, : len(self.classes_)]
        return np.asarray(products * inverse(rows.norms())[:, None], np.float32).clip(-1, 1)

    def _ranking_keys(self, scores: NDArray[Any]) -> NDArray[Any]:
        keys = scores.copy()
        keys[~scores.any(1), self._commonest] = 1
        return keys
