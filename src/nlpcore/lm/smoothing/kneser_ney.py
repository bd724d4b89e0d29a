"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as KenLM's ``lmplz`` computes it."""

import numpy as np

from nlpcore.core import columns
from nlpcore.core.arrays import Int64s, UInt32s, joined
from nlpcore.core.columns import Column
from nlpcore.core.threads import map_all
from nlpcore.core.workspace import Workspace, fill
from nlpcore.lm.smoothing.estimation import Formula, Order, Smoothing, counts_of_counts
from nlpcore.lm.trie import CountLevel

_FALLBACK = (0.5, 1.0, 1.5)


class KneserNey(Smoothing):
    fallback = "0.5, 1 and 1.5 are used"

    def __init__(self) -> None:
        self._last: int | None = 0

    def formula(self, order: Order) -> Formula:
        level, above = order.level, order.above
        counts = level.counts if above is None else _adjusted(level, above, order.workspace)
        n = counts_of_counts(counts, 4)
        if above is not None:
            self._follow_lmplz(n, level, counts)
        discounts = _discounts(n)
        return Formula(counts, discounts or _FALLBACK, is_fallback=not discounts)

    def _follow_lmplz(self, n: Int64s, level: CountLevel, adjusted: Column) -> None:
        """Copy a quirk of ``lmplz``, which changes log10 probabilities by up to 1e-3.

        In the counts of counts of each lower order, it takes one n-gram by its raw count and not
        its adjusted one: the last, when they are sorted by final word first.
        """
        if self._last is not None:
            self._last = _last_extension(level, self._last)
        if self._last is not None:
            counts, last = np.arange(len(n)), slice(self._last, self._last + 1)
            n -= counts == adjusted[last]
            n += counts == level.counts[last]


def _last_extension(level: CountLevel, suffix: int) -> int | None:
    def extensions(chunk: slice) -> Int64s:
        found = np.flatnonzero(level.suffixes[chunk] == suffix)
        return found[level.counts[chunk][found] > 0] + int(chunk.start)

    found = joined(map_all(extensions, columns.chunks(len(level))), np.int64)
    return int(found[-1]) if len(found) else None


def _adjusted(level: CountLevel, above: CountLevel, workspace: Workspace) -> Column:
    """How many distinct words precede each n-gram, or its raw count if it starts a sentence."""
    extensions = workspace.bincount(above.suffixes, len(level))

    def adjusted(chunk: slice) -> UInt32s:
        return np.where(extensions[chunk], extensions[chunk], level.counts[chunk])

    return fill(extensions, adjusted)


def _discounts(n: Int64s) -> list[float] | None:
    """Equation 26 of Chen and Goodman, if it gives every count a share and leaves some over."""
    if not n[1:4].all():
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [float(k - (k + 1) * y * n[k + 1] / n[k]) for k in (1, 2, 3)]
    return discounts if min(discounts) > 1e-9 else None
