"""Katz back-off (Katz 1987) with Good-Turing discounts, by default with SRILM's settings."""

from nlpcore.core.arrays import Int64s
from nlpcore.core.checks import check_integer
from nlpcore.lm.smoothing.estimation import Formula, Order, Smoothing, counts_of_counts

MAX_THRESHOLD = 1000

_FALLBACK = 0.5


class Katz(Smoothing):
    fallback = f"{_FALLBACK} is taken from the counts that Good-Turing fails on"
    default_prune = (0, 0, 1)

    def __init__(self, threshold: int) -> None:
        self._threshold = check_integer("katz_threshold", threshold, 0, MAX_THRESHOLD)

    def formula(self, order: Order) -> Formula:
        # Where no count is discounted, one more count keeps the unseen words possible.
        undiscounted = Formula(order.level.counts, interpolates=False, extra=1)
        if order.number == 1:
            return undiscounted
        k = self._threshold
        n = counts_of_counts(order.level.counts, k + 1)
        ratios = {r: _good_turing_ratio(n, r, k) for r in range(1, k + 1)}
        discounts = [_FALLBACK if d is None else r * (1 - d) for r, d in ratios.items()]
        is_fallback = any(d is None and n[r] for r, d in ratios.items())
        return undiscounted._replace(discounts=[*discounts, 0.0], is_fallback=is_fallback)


def _good_turing_ratio(n: Int64s, r: int, k: int) -> float | None:
    """Katz's d_r, the share of a count r <= k that is kept, if it lies in (0, 1]."""
    if not n[1] or not n[r]:
        return None
    trusted = (k + 1) * n[k + 1] / n[1]
    if trusted >= 1:
        return None
    ratio = float(((r + 1) * n[r + 1] / (r * n[r]) - trusted) / (1 - trusted))
    return ratio if 1e-9 < ratio <= 1 else None
