"""A rule's histogram as SVG, with its thresholds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core.arrays import Float64s
from nlpcore.curation.report._histogram import Histogram
from nlpcore.curation.report.summary import RuleReport, number

_BARS, _FEWEST_BARS = 50, 8  # There are fewer only where each is one whole number.
_WIDTH, _HEIGHT = 420, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 28, 392, 22, 176  # These bound the bars.
_TAIL = 0.005  # This share of the values at each end may lie off the axis, in its outermost bars.
_FARTHEST = 1e300  # Differences between values up to this do not overflow.


class _Axis(NamedTuple):
    """It is linear, or if it has a `knee`, logarithmic beyond that magnitude."""

    low: float
    high: float
    bars: int = _BARS
    knee: float = 0

    def place(self, values: ArrayLike) -> Float64s:
        """Where values lie along the axis, from 0 to 1."""
        points = np.append(np.clip(values, self.low, self.high), [self.low, self.high])
        points = np.arcsinh(points / self.knee) if self.knee else points
        return np.asarray((points[:-2] - points[-2]) / (points[-1] - points[-2]))

    def x(self, value: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * float(self.place(value)[0])

    def ticks(self) -> list[float]:
        if self.knee:
            powers = range(math.ceil(math.log10(self.knee)), math.floor(math.log10(self.high)) + 1)
            factors = (1, 3) if len(powers) < 4 else (1,)
            ticks = [factor * 10.0**power for power in powers for factor in factors]
            ticks = [tick for tick in ticks if self.low <= tick <= self.high]
            return ticks[:: len(ticks) // 7 + 1]
        least = max((self.high - self.low) / 6, 1 if self.bars != _BARS else 0)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        indices = range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        return [index * step for index in indices]


def chart(rule: RuleReport, passed: Histogram, failed: Histogram) -> str:
    """Heights go by the square root of the count, so that a thin tail shows beside a peak."""
    if not len(passed.counts) + len(failed.counts):
        return ""
    limits = [limit for limit in (rule.least, rule.most) if abs(limit) < _FARTHEST]
    axis = _axis_for(passed, failed, limits)
    parts = [*_bars(axis, _counts(axis, passed), _counts(axis, failed))]
    parts.append(f'<path class="axis" d="M{_LEFT} {_BOTTOM}H{_RIGHT}"/>')
    for tick in axis.ticks():
        parts.append(f'<path class="axis" d="M{axis.x(tick):.1f} {_BOTTOM}v4"/>')
        parts.append(f'<text x="{axis.x(tick):.1f}" y="{_BOTTOM + 17}">{number(tick)}</text>')
    for edge in sorted({*filter(math.isfinite, rule.buckets)} - {*limits}):
        parts.append(f'<path class="edge" d="M{axis.x(edge):.1f} {_TOP}V{_BOTTOM}"/>')
    half_bar = 0 if axis.bars == _BARS else 0.5  # A whole number's bar lies wholly on one side.
    for sign, limit, shift in ("≥", rule.least, -half_bar), ("≤", rule.most, half_bar):
        if limit in limits:
            parts.append(_limit(axis.x(limit + shift), f"{sign} {number(limit)}"))
    label = 'role="img" aria-label="Histogram"'
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" {label}>{"".join(parts)}</svg>'


def _limit(x: float, label: str) -> str:
    return (
        f'<path class="limit" d="M{x:.1f} {_TOP - 4}V{_BOTTOM}"/>'
        f'<text class="limit" x="{x:.1f}" y="{_TOP - 9}">{label}</text>'
    )


def _axis_for(passed: Histogram, failed: Histogram, limits: list[float]) -> _Axis:
    """It spans the limits, all but the tails, and however few fail, the middle half of those."""
    start, middle, end = _quantiles([passed, failed], [_TAIL, 0.5, 1 - _TAIL])
    quartiles = _quantiles([failed], [0.25, 0.75]) if len(failed.counts) else []
    low, high = min(start, *limits, *quartiles, end), max(start, *limits, *quartiles, end)
    are_counts = not (np.r_[passed.bins()[0], failed.bins()[0], limits] % 1).any()
    if are_counts and high - low < _BARS - 1 and max(-low, high) < 2**50:
        bars = max(int(high - low) + 1, _FEWEST_BARS)
        return _Axis(low - 0.5, low - 0.5 + bars, bars)
    if low >= 0 and high > 10 and high > 8 * middle > 0:
        return _Axis(low / 1.2, high * 1.2, knee=max(low / 2, middle / 100, high / 1e12))
    margin = max((high - low) / 25, abs(high) * 1e-9, 1e-9 if high > low else 0.5)
    has_margin = {side for side in (low, high) if side in limits or low == high}
    return _Axis(low - margin * (low in has_margin), high + margin * (high in has_margin))


def _quantiles(histograms: list[Histogram], shares: list[float]) -> list[float]:
    """Each is the low end of its bin."""
    lows = np.concatenate([own.bins()[0] for own in histograms]).clip(-_FARTHEST, _FARTHEST)
    order = lows.argsort(kind="stable")
    totals = np.concatenate([own.counts for own in histograms])[order].cumsum()
    return list(map(float, lows[order[totals.searchsorted(totals[-1] * np.array(shares))]]))


def _counts(axis: _Axis, histogram: Histogram) -> Float64s:
    """The count of each bar. A bin that spans several is spread evenly over them."""
    lows, highs = (axis.place(ends) * axis.bars * (1 - 1e-6) for ends in histogram.bins())
    edges = np.arange(axis.bars + 1)[:, None]
    shares_below = ((edges - lows) / np.maximum(highs - lows, 1e-9)).clip(0, 1)
    return np.asarray(np.diff((shares_below * histogram.counts).sum(1)))


def _bars(axis: _Axis, passed: Float64s, failed: Float64s) -> Iterator[str]:
    totals, width = passed + failed, (_RIGHT - _LEFT) / axis.bars
    heights = np.sqrt(totals / totals.max()) * (_BOTTOM - _TOP)
    gap = max(1, width / 8)
    for bar in np.flatnonzero(totals > 1e-3).tolist():
        top = float(_BOTTOM)
        for kind, counts in ("passed", passed), ("failed", failed):
            if counts[bar] > 1e-3:
                height = max(heights[bar] * counts[bar] / totals[bar], 1.5)
                top -= height
                yield (
                    f'<rect class="{kind}" x="{_LEFT + bar * width + gap / 2:.1f}" y="{top:.1f}" '
                    f'width="{width - gap:.1f}" height="{height:.1f}">'
                    f"<title>about {counts[bar]:,.0f} {kind}</title></rect>"
                )
