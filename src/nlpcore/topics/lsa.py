"""Latent semantic analysis (Deerwester and others 1990)."""

from dataclasses import KW_ONLY

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int64s
from nlpcore.core.estimator import with_options
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State
from nlpcore.similarity.kmeans import KMeans
from nlpcore.terms.matrices import Matrix
from nlpcore.text.stop_lists import StopWords
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.topics.base import TopicModel
from nlpcore.topics.svd import truncated_svd


@with_options
class LSA(TopicModel):
    """The truncated SVD, U S V', of the TF-IDF matrix of texts, or of a matrix as it is given.

    Args:
        n_components: The rank. It is cut to the number of documents or of words, if that is less.
        random_state: The seed of the starting vectors.
        tokenizer: By default ``"prose"``, or without `content_words` ``"words"``. Both cut the
            words of any script, Chinese too.
        lowercase: Whether words are put in lower case, those in lists of tokens too.
        content_words: Whether to drop the words that belong to no topic: English and Chinese stop
            words and fillers, numbers, single characters, and the rarest and commonest words.
        stop_words: More words to drop. Like `stemmer`, it is as in `TfidfVectorizer`.
        min_df: As in `TfidfVectorizer`, like `max_df`. By default `content_words` sets them.

    Attributes:
        singular_values_: S, in descending order. Past the matrix's rank, values and vectors are 0.
        components_: V'. The largest entry of each row is positive.
        document_vectors_: U S, which is also what `transform` gives.
    """

    _weighting = "sublinear"

    n_components: int = 100
    random_state: int | None = 0
    _: KW_ONLY
    tokenizer: TokenizerLike = None
    lowercase: bool = True
    content_words: bool = True
    stop_words: StopWords = None
    stemmer: str | None = None
    min_df: float | None = None
    max_df: float | None = None

    @cached_property
    def word_vectors_(self) -> Float32s:
        """The right singular vectors V, each scaled by its singular value."""
        return np.ascontiguousarray(self.components_.T * self.singular_values_.astype(np.float32))

    def clusters(self, count: int) -> tuple[Int64s, Int64s]:
        """The cluster of each word and of each document, by k-means on the documents' vectors.

        Words and documents share one space, so word cluster i goes with document cluster i.
        """
        clusters = KMeans(count, n_init=3, random_state=self.random_state)
        documents = clusters.fit_predict(self.document_vectors_)
        return clusters.predict(self.word_vectors_), documents

    def _learn(self, rows: Matrix, topics: int, random: np.random.Generator) -> State:
        documents, values, words = truncated_svd(rows, min(topics, len(rows), rows.width), random)
        signs = np.where(words.max(0) >= -words.min(0), 1, -1).astype(np.float32)
        documents *= signs * values.astype(np.float32)
        words *= signs
        return {
            "components": np.array(words.T, order="C"),
            "documents": documents,
            "values": values,
        }

    def _infer(self, rows: Matrix) -> Float32s:
        return rows.times(self._by_word)[:, : len(self.components_)].copy()

    def _restore(self, fitted: State) -> None:
        super()._restore(fitted)
        self.singular_values_: Float64s = fitted["values"]
        self.document_vectors_ = self._documents
