"""Running a linear model on texts or rows, a part at a time on threads.

Pooling sums the weights of an example's features into one row, which the model's head then scores.
"""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from nlpcore.classify.training import Trained
from nlpcore.core.arrays import Float32s, offsets_of
from nlpcore.core.strings import Strings, Tokens
from nlpcore.core.threads import map_chunks, row_slices, slices
from nlpcore.formats.readers import CHUNK_BYTES
from nlpcore.linear.batch_training import pool_rows
from nlpcore.linear.layers import NgramLayer
from nlpcore.terms.matrices import Matrix, Sparse, as_kind, is_matrix
from nlpcore.text.sources import chunks_of, map_rows, row_count

Result = TypeVar("Result")

# A part has at least this many rows, and more if they are narrow, since each part takes the GIL.
_FEWEST_ROWS, _WEIGHTS_AT_A_TIME = 2048, 1 << 19
_BYTES_AT_A_TIME = 1 << 19


def map_pooled(
    work: Callable[[Float32s], Result], X: Any, model: Trained, features: Callable[[Any], Matrix]
) -> list[Result]:
    """``work(pooled rows)`` for successive parts of `X`, of which there is at least one.

    `features` gives the matrix of some texts or rows, unless the model hashes n-grams.
    """
    ngrams, weights = model.ngrams, model.weights
    width = model.output.head.width
    most_rows = max(_FEWEST_ROWS, _WEIGHTS_AT_A_TIME // width if ngrams else 0)

    def on_rows(rows: Sparse, part: slice) -> Result:
        assert weights is not None
        chosen = np.arange(part.start, part.stop)
        return work(pool_rows(rows.offsets, rows.terms, rows.weights, chosen, weights))

    def on_texts(chunk: Strings) -> list[Result]:
        parts = slices(row_count(chunk), most_rows)
        if not ngrams:
            return list(map(partial(on_rows, as_kind(features(chunk), Sparse)), parts))
        if isinstance(chunk, Tokens) or chunk.size <= 2 * _BYTES_AT_A_TIME:
            words = ngrams.split(chunk)
            return [work(ngrams.bag.pool(words, part.start, part.stop)) for part in parts]
        return [work(_pooled(chunk.part(part.start, part.stop), ngrams, width)) for part in parts]

    if not is_matrix(X):
        found = map_rows(on_texts, chunks_of(X, CHUNK_BYTES), "Classifying", X)
        results = list(chain.from_iterable(found))
    elif ngrams:
        raise TypeError("a model of hashed n-grams takes texts, not a matrix")
    else:
        rows = as_kind(features(X), Sparse)
        results = list(map_chunks(partial(on_rows, rows), slices(len(rows), most_rows)))
    return results or [work(np.empty((0, width), np.float32))]


def _pooled(texts: Strings, ngrams: NgramLayer, width: int) -> Float32s:
    """The pooled rows of a large batch, which is cut so that its words stay in the cache."""
    pooled = np.empty((len(texts), width), np.float32)
    for piece in row_slices(offsets_of(texts.lengths()), _BYTES_AT_A_TIME):
        words = ngrams.split(texts.part(piece.start, piece.stop))
        ngrams.bag.pool(words, 0, words.rows, pooled[piece])
    return pooled
