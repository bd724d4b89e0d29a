"""Probabilistic latent semantic analysis (Hofmann 1999)."""

from dataclasses import KW_ONLY

import numpy as np

from nlpcore.core.arrays import Float32s
from nlpcore.core.checks import check_integer
from nlpcore.core.estimator import with_options
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State
from nlpcore.core.threads import run_chunks
from nlpcore.terms.matrices import Matrix, Sparse, column_sums, padded, padded_zeros
from nlpcore.text.stop_lists import StopWords
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.topics import _expectation
from nlpcore.topics.mixtures import FLOOR, MixtureModel, as_counts, parts_of


@with_options
class PLSA(MixtureModel):
    """Topics of the highest likelihood, by EM. The result does not depend on threads.

    Args:
        n_components: How many topics.
        max_iter: How many iterations.
        random_state: The seed.
        tokenizer: By default ``"prose"``, or without `content_words` ``"words"``. Both cut the
            words of any script, Chinese too.
        lowercase: Whether words are put in lower case, those in lists of tokens too.
        content_words: Whether to drop the words that belong to no topic: English and Chinese stop
            words and fillers, numbers, single characters, and the rarest and commonest words.
        stop_words: More words to drop. Like `stemmer`, it is as in `TfidfVectorizer`.
        min_df: As in `TfidfVectorizer`, like `max_df`. By default `content_words` sets them.
    """

    n_components: int = 10
    max_iter: int = 100
    random_state: int | None = 0
    _: KW_ONLY
    tokenizer: TokenizerLike = None
    lowercase: bool = True
    content_words: bool = True
    stop_words: StopWords = None
    stemmer: str | None = None
    min_df: float | None = None
    max_df: float | None = None

    def _learn(self, rows: Matrix, topics: int, random: np.random.Generator) -> State:
        iterations, by_document = check_integer("max_iter", self.max_iter, 1), as_counts(rows)
        by_word = by_document.transposed()
        floor = padded(np.full((1, topics), FLOOR))
        documents = padded(1 - random.random((len(by_document), topics), np.float32))
        words = padded(1 - random.random((len(by_word), topics), np.float32))
        with Progress("Training", "iterations", iterations) as progress:
            for _ in range(iterations):
                documents /= np.einsum("ij->i", documents)[:, None]
                words /= column_sums(words).astype(np.float32).clip(FLOOR)
                np.maximum(documents, floor, out=documents)
                np.maximum(words, floor, out=words)
                # The two tables are symmetric, so one kernel serves both and threads share nothing.
                documents, words = (
                    _expected(by_document, documents, words, floor),
                    _expected(by_word, words, documents, floor),
                )
                progress.advance(1)
        tables = documents[:, :topics], words[:, :topics]
        return self._learnt(by_document, *tables, np.zeros(topics), 0)


def _expected(counts: Sparse, left: Float32s, right: Float32s, floor: Float32s) -> Float32s:
    out = padded_zeros(*left.shape)

    def fill(part: slice) -> None:
        _expectation.expect(counts, part.start, left[part], right, out[part])
        out[part] += floor

    run_chunks(fill, parts_of(counts, 2 * left.shape[1]))
    return out
