"""The base of models that take either vectors or texts."""

from typing import Any, Self

import numpy as np

from nlpcore.core.errors import InputError
from nlpcore.core.estimator import Estimator
from nlpcore.core.sparse import is_sparse
from nlpcore.core.storable import State
from nlpcore.terms.matrices import MAX_EMPTY_COLUMNS, Matrix, as_matrix, check_width, is_matrix
from nlpcore.terms.tfidf import TermChoice, TfidfVectorizer

METRICS = ("cosine", "euclidean")


class VectorEstimator(Estimator):
    """Texts go through a copy of `vectorizer`, which is fitted on them and kept."""

    vectorizer: TfidfVectorizer | None
    vectorizer_: TfidfVectorizer | None
    n_features_in_: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options by name, and with `deep` those of a vectorizer as ``vectorizer__name``."""
        params = super().get_params()
        vectorizer = params.get("vectorizer")
        inner = vectorizer.get_params() if deep and isinstance(vectorizer, Estimator) else {}
        return params | {f"vectorizer__{name}": value for name, value in inner.items()}

    def set_params(self, **params: Any) -> Self:
        """Change options, and as ``vectorizer__name`` those of the vectorizer."""
        nested = [
            name
            for name in params
            if name.startswith("vectorizer__") and hasattr(self, "vectorizer")
        ]
        inner = {name.removeprefix("vectorizer__"): params.pop(name) for name in nested}
        super().set_params(**params)
        if inner:
            super().set_params(vectorizer=self._new_vectorizer().set_params(**inner))
        return self

    def _learn_features(
        self, data: Any, choose: TermChoice | None = None
    ) -> tuple[Matrix, TfidfVectorizer | None]:
        if is_matrix(data):
            if is_sparse(data) and data.shape[-1] > MAX_EMPTY_COLUMNS:
                check_width(data.shape[-1], data.nnz)
            if not len(rows := _as_rows(data)):
                raise InputError("there is nothing to train on: the matrix has no rows")
            return rows, None
        vectorizer = self._new_vectorizer()
        return vectorizer.fit_rows(data, choose), vectorizer

    def _new_vectorizer(self) -> TfidfVectorizer:
        return TfidfVectorizer(**(self.vectorizer.get_params() if self.vectorizer else {}))

    def _features(self, data: Any) -> Matrix:
        if is_matrix(data):
            if (rows := _as_rows(data)).width != self.n_features_in_:
                raise InputError(
                    f"X has {rows.width} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input: the columns that it was trained on"
                )
            return rows
        if self.vectorizer_ is None:
            raise TypeError("this model was trained on a matrix, so it takes one of numbers")
        return self.vectorizer_.rows(data)

    def _query_features(self, query: Any) -> Matrix:
        """`_features`, which also takes a single str or vector."""
        if is_vector(query):
            query = query.reshape(1, -1) if is_sparse(query) else np.asarray(query)[None]
        return self._features([query] if isinstance(query, str) else query)

    def _stored_params(self) -> State:
        return self.get_params(deep=False) | {"vectorizer": self.vectorizer and self.vectorizer_}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.sparse = True
        tags.input_tags.string = False  # That would mean a table of strs.
        return tags


def is_vector(data: Any) -> bool:
    """Whether `data` is one flat row of numbers."""
    if isinstance(data, list | tuple):
        return is_matrix(data) and np.ndim(data[0]) == 0
    return is_matrix(data) and len(getattr(data, "shape", ())) == 1


def _as_rows(data: Any) -> Matrix:
    if is_vector(data):
        raise InputError("Reshape your data into rows: one example is [X], not X")
    return as_matrix(data)
