"""What LSA, PLSA and LDA have in common."""

from abc import abstractmethod
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float32s, Int64s
from nlpcore.core.checks import check_integer, check_seed
from nlpcore.core.errors import InputError
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State
from nlpcore.core.threads import shared_pool
from nlpcore.core.transformer import Transformer, numbered_names
from nlpcore.similarity.features import VectorEstimator
from nlpcore.similarity.nearest import Nearest
from nlpcore.terms.content_words import content_words
from nlpcore.terms.matrices import Matrix, as_matrix, padded
from nlpcore.terms.tfidf import TfidfVectorizer
from nlpcore.text.stop_lists import StopWords
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.text.vocabulary import Vocabulary

MAX_TOPICS = 32_768


class TopicModel(VectorEstimator, Transformer):
    """A factorisation of documents by words into documents by topics and topics by words.

    Attributes:
        components_: A row for each topic and a column for each word.
        vocabulary_: Each word's column, or None after training on a matrix.
    """

    n_components: int
    random_state: int | None
    tokenizer: TokenizerLike
    lowercase: bool
    content_words: bool
    stop_words: StopWords
    stemmer: str | None
    min_df: float | None
    max_df: float | None

    _weighting = "counts"

    def fit(self, X: Any, y: object = None) -> Self:
        """Train on texts, lists of tokens, or a matrix with a row for each document."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """`fit` and `transform`, with one reading of the documents."""
        return self._as_output(self._infer(self._fit(X)), X)

    def transform(self, X: Any) -> Any:
        """A row of topics for each document. Unknown words are ignored."""
        return self._as_output(self._infer(self._features(X)), X)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """A name for each column of `transform`, such as ``lda0``."""
        return numbered_names(self, len(self.components_))

    def top_words(self, k: int = 10) -> list[list[tuple[Any, float]]]:
        """Each topic's heaviest words with their weights; columns, if trained on a matrix."""
        columns = self._top_columns(k)
        weights = np.take_along_axis(self.components_, columns, 1)
        name = int if self.vocabulary_ is None else self.vocabulary_.word
        return [
            list(zip(map(name, best), values, strict=True))
            for best, values in zip(columns.tolist(), weights.tolist(), strict=True)
        ]

    def similar_documents(self, query: Any, k: int = 10) -> list[tuple[int, float]]:
        """The training documents whose topics have the highest cosine with those of a query.

        Args:
            query: A str, a list of tokens, a row of a matrix, or the index of a training document,
                which is then left out.
            k: How many. A query with no known word has none.
        """
        k, own = check_integer("k", k, 1), -1
        if isinstance(query, int | np.integer):
            own = check_integer("the document", query, 0, len(self._documents) - 1)
            topics = self._documents[own : own + 1]
        else:
            row = self._query_features([query] if isinstance(query, list | tuple) else query)
            if not row.norms().any():
                return []
            topics = self._infer(row)
        indices, cosines = self._nearest.top(as_matrix(topics[:1]), k + 1)
        found = zip(indices[0].tolist(), cosines[0].tolist(), strict=True)
        return [(index, cosine) for index, cosine in found if index != own][:k]

    def summary(self) -> dict[str, Any]:
        topics, words = self.components_.shape
        return {"topics": topics, "words": words, "documents": len(self._documents)}

    @shared_pool()
    def _fit(self, X: Any) -> Matrix:
        topics = check_integer("n_components", self.n_components, 1, MAX_TOPICS)
        random = np.random.default_rng(check_seed(self.random_state))
        choose = partial(
            content_words, drops_rare=self.min_df is None, drops_common=self.max_df is None
        )
        rows, vectorizer = self._learn_features(X, choose if self.content_words else None)
        if not rows.norms().any():
            raise InputError("there is nothing to train on: the matrix is empty or all zeros")
        self._keep(**self._learn(rows, topics, random), vectorizer=vectorizer)
        return rows

    @abstractmethod
    def _learn(self, rows: Matrix, topics: int, random: np.random.Generator) -> State:
        """Train, and return a fitted state that has at least "components" and "documents"."""

    @abstractmethod
    def _infer(self, rows: Matrix) -> Float32s: ...

    def _top_columns(self, k: int) -> Int64s:
        k = check_integer("k", k, 1)
        return np.array([largest(row, k) for row in self.components_])

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(as_matrix(self._documents))

    def _new_vectorizer(self) -> TfidfVectorizer:
        usual_tokenizer = "prose" if self.content_words else "words"
        return TfidfVectorizer(
            self._weighting,
            tokenizer=usual_tokenizer if self.tokenizer is None else self.tokenizer,
            lowercase=self.lowercase,
            stop_words=self.stop_words,
            stemmer=self.stemmer,
            min_df=1 if self.min_df is None else self.min_df,
            max_df=1.0 if self.max_df is None else self.max_df,
        )

    def _stored_params(self) -> State:
        stored = self.vectorizer_.stored_options() if self.vectorizer_ else {}
        tokenizer = None if self.tokenizer is None else stored.get("tokenizer")
        return self.get_params() | {"tokenizer": tokenizer, "stop_words": stored.get("stop_words")}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        """Release 0.1.0 had no `content_words`, and kept them all."""
        return super()._from_state(state | {"params": {"content_words": False} | state["params"]})

    def _restore(self, fitted: State) -> None:
        self.components_: Float32s = fitted["components"]
        self._documents: Float32s = fitted["documents"]
        self.vectorizer_, self.n_features_in_ = fitted["vectorizer"], self.components_.shape[1]
        self.vocabulary_: Vocabulary | None = self.vectorizer_ and self.vectorizer_.vocabulary_
        self._fitted, self._by_word = fitted, padded(self.components_.T)
        if self._documents.shape[1] != len(self.components_) or (
            self.vocabulary_ and len(self.vocabulary_) != self.n_features_in_
        ):
            raise ValueError("its topics do not fit its documents or its words")


def largest(values: Float32s, k: int) -> Int64s:
    """The indices of the `k` largest values, in descending order. Ties go to the lower index."""
    if not (k := min(k, len(values))):
        return np.empty(0, np.int64)
    heavy = np.flatnonzero(values >= np.partition(values, -k)[-k])
    return heavy[np.argsort(-values[heavy], kind="stable")[:k]]
