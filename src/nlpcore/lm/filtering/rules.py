"""Which records to keep, and how to label them, by their perplexity."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float64s, Mask
from nlpcore.core.checks import check_number

BUCKETS = ("head", "middle", "tail")


class Cutoffs(NamedTuple):
    """Records are kept from `lowest` to `highest`. A bucket ends below its edge."""

    lowest: float
    highest: float
    edges: tuple[float, ...]

    def keeps(self, scores: Float64s) -> Mask:
        return (self.lowest <= scores) & (scores <= self.highest)

    def buckets(self, scores: Float64s) -> list[str]:
        return [BUCKETS[index] for index in np.digitize(scores, self.edges).tolist()]


@dataclass
class Rule:
    min_perplexity: float | None
    max_perplexity: float | None
    min_percentile: float | None
    max_percentile: float | None
    buckets: Sequence[float] | None

    def __post_init__(self) -> None:
        for unit, top in (("perplexity", math.inf), ("percentile", 100)):
            bounds = [getattr(self, f"{end}_{unit}") for end in ("min", "max")]
            _check_ascending(f"the least and the greatest {unit}", bounds, top)
        if self.buckets is not None:
            if len(self.buckets) != len(BUCKETS) - 1:
                raise ValueError("buckets are two percentiles, where the head and the middle end")
            _check_ascending("the ends of the buckets", self.buckets, 100)

    @property
    def needs_percentiles(self) -> bool:
        return any(x is not None for x in (self.min_percentile, self.max_percentile, self.buckets))

    def cutoffs(self, cutoff: Callable[[float], float]) -> Cutoffs:
        """`cutoff` gives the least score that is not below a percentile."""
        lowest = self.min_perplexity or 0
        highest = math.inf if self.max_perplexity is None else self.max_perplexity
        if self.min_percentile is not None:
            lowest = max(lowest, cutoff(self.min_percentile))
        if self.max_percentile is not None and self.max_percentile < 100:
            highest = min(highest, math.nextafter(cutoff(self.max_percentile), 0))
        return Cutoffs(float(lowest), float(highest), tuple(map(cutoff, self.buckets or ())))


def _check_ascending(name: str, values: Sequence[float | None], top: float) -> None:
    given = [check_number(name, value, 0, top) for value in values if value is not None]
    if given != sorted(given):
        raise ValueError(f"{name} are in the wrong order: {given}")
