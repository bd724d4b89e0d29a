"""The base of models that take either vectors or texts."""

from typing import Any

from nlpcore.core.estimator import Estimator
from nlpcore.core.storable import State
from nlpcore.vectors.matrices import Matrix, as_matrix, is_matrix
from nlpcore.vectors.tfidf import TfidfVectorizer

METRICS = ("cosine", "euclidean")


class VectorEstimator(Estimator):
    """Texts go through a copy of `vectorizer`, which is fitted on them and kept."""

    vectorizer: TfidfVectorizer | None
    vectorizer_: TfidfVectorizer | None
    n_features_in_: int

    def _learn_features(self, data: Any) -> tuple[Matrix, TfidfVectorizer | None]:
        if is_matrix(data):
            return as_matrix(data), None
        vectorizer = TfidfVectorizer(
            **({} if self.vectorizer is None else self.vectorizer.get_params())
        )
        return as_matrix(vectorizer.fit_transform(data)), vectorizer

    def _features(self, data: Any) -> Matrix:
        if self.vectorizer_ is None or is_matrix(data):
            return as_matrix(data, self.n_features_in_)
        return as_matrix(self.vectorizer_.transform(data))

    def _stored_params(self) -> State:
        return self.get_params() | {"vectorizer": self.vectorizer and self.vectorizer_}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
