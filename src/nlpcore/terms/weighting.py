"""The ways to weigh a term in a text. N is the number of texts, and df that of those with it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float64s, UInt32s
from nlpcore.terms.row_kernels import Frequency
from nlpcore.terms.term_counts import TermCounts


def _smooth_idf(df: UInt32s, texts: int) -> Float64s:
    return np.asarray(np.log((1 + texts) / (1.0 + df)) + 1)


def _plain_idf(df: UInt32s, texts: int) -> Float64s:
    return np.asarray(np.log(max(texts, 1) / df.clip(1)))


def _no_idf(df: UInt32s, texts: int) -> Float64s:
    return np.ones(len(df))


class Weighting(NamedTuple):
    frequency: Frequency
    idf: Callable[[UInt32s, int], Float64s]
    normalises: bool = False
    divides_by_length: bool = False

    def apply(
        self,
        counts: TermCounts,
        idf: Float64s,
        out: NDArray[Any] | None = None,
    ) -> NDArray[Any]:
        divides = self.divides_by_length and not self.normalises
        row_factors = 1 / counts.lengths.clip(1) if divides else None
        options: dict[str, Any] = {"normalises": self.normalises, "out": out}
        return counts.weights(self.frequency, idf, row_factors=row_factors, **options)


WEIGHTINGS = {
    "sublinear": Weighting(Frequency.SUBLINEAR, _smooth_idf, normalises=True),
    "scikit-learn": Weighting(Frequency.RAW, _smooth_idf, normalises=True),
    "textbook": Weighting(Frequency.RAW, _plain_idf, divides_by_length=True),
    "counts": Weighting(Frequency.RAW, _no_idf),
    "one-hot": Weighting(Frequency.PRESENT, _no_idf),
}
