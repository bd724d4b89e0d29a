"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as KenLM's ``lmplz`` computes it."""

import numpy as np

from nlpcore.core.arrays import Int64s, UInt32s
from nlpcore.core.threads import slices
from nlpcore.lm import _smoothing
from nlpcore.lm.estimation import Discounted, Smoothing, counts_of_counts
from nlpcore.lm.trie import CHUNK_NGRAMS, CountLevel

_FALLBACK = [0.5, 1.0, 1.5]


class KneserNey(Smoothing):
    interpolates = True
    fallback = "0.5, 1 and 1.5 are used"

    def __init__(self) -> None:
        self._last: int | None = 0

    def discount(self, order: int, level: CountLevel, above: CountLevel | None) -> Discounted:
        counts = level.counts if above is None else _adjusted_counts(level, above)
        n = counts_of_counts(counts, 4)
        if above is not None:
            self._follow_lmplz(n, level, counts)
        discounts = _discounts(n)
        return Discounted(counts, discounts or list(_FALLBACK), not discounts)

    def _follow_lmplz(self, n: Int64s, level: CountLevel, adjusted: UInt32s) -> None:
        """``lmplz`` tallies one n-gram of each lower order by its raw count: the last one, sorted
        by final word first. Doing the same moves probabilities by up to 1e-3 in log10, onto its.
        """
        if self._last is None:
            return
        extensions = np.flatnonzero((level.suffixes == self._last) & (level.counts > 0))
        self._last = int(extensions[-1]) if len(extensions) else None
        if self._last is not None:
            counts = np.arange(len(n))
            n -= counts == adjusted[self._last]
            n += counts == level.counts[self._last]


def _adjusted_counts(level: CountLevel, above: CountLevel) -> UInt32s:
    """How many distinct words precede each n-gram, or its raw count if it starts a sentence."""
    adjusted = np.zeros(len(level), np.uint32)
    for chunk in slices(len(above), 16 * CHUNK_NGRAMS):
        _smoothing.add_continuations(above.suffixes[chunk], adjusted)
    np.copyto(adjusted, level.counts, where=adjusted == 0)
    return adjusted


def _discounts(n: Int64s) -> list[float] | None:
    """Equation 26 of Chen and Goodman, if it gives every count a share and leaves some over."""
    if not n[1:4].all():
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [float(k - (k + 1) * y * n[k + 1] / n[k]) for k in (1, 2, 3)]
    return discounts if min(discounts) > 1e-9 else None
