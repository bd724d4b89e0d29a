"""Training a linear classifier on examples that are all in memory.

The result is a weighted sum of up to three linear scorers. One minimises the loss. For counts, two
more are naive Bayes, plain and complement (Rennie et al. 2003), which learn from rare features
what the first cannot (Wang and Manning 2012). Examples are held out to find the weights of the
sum, and then every scorer learns from those too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Float64s, Int32s, Int64s, aligned_zeros
from nlpcore.core.progress import Progress
from nlpcore.core.threads import slices
from nlpcore.linear import _dual
from nlpcore.linear._dual import pool_rows as pool_rows
from nlpcore.linear.calibration import calibrate
from nlpcore.linear.targets import Targets, padded_width

# Passes end when one changes the scores of some examples by less than this share of their size.
_TOLERANCE, _HELD_OUT_TOLERANCE = 0.02, 0.08
_WATCHED_EXAMPLES = 256
_MOST_PASSES = 100
_BIAS = 0.3  # The constant feature. A larger one slows convergence.
_LEAST_CHANGE = 1e-4  # times C; a smaller step is not worth writing

_FOLDS = 5
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 1000, 4000

# These are added to the counts of naive Bayes, where an example has length 1.
_OWN_SMOOTHING, _COMPLEMENT_SMOOTHING = 0.03, 0.3
_USUAL_BAYES_FACTORS = 0.2, 0.5

_VALUES_AT_A_TIME = 1 << 22
_WEIGHTS_AT_A_TIME = 1 << 16


class Examples(NamedTuple):
    """A sparse matrix by rows, whose rows have a mean squared length of 1, and their classes."""

    offsets: Int64s
    features: Int32s
    values: Float32s
    width: int
    squares: Float32s  # of each row's length
    targets: Targets

    def times(self, chosen: Int64s, weights: Float32s) -> Float32s:
        return pool_rows(self.offsets, self.features, self.values, chosen, weights)

    def parts(self, order: Int64s) -> list[Int64s]:
        """The order in pieces that are short enough for Ctrl-C."""
        size = len(self.values) / len(self.squares) * max(self.targets.classes / 16, 1)
        return [order[part] for part in slices(len(order), int(_VALUES_AT_A_TIME / (size + 8)) + 1)]


def train(
    examples: Examples, is_hinge: bool, cost: float, has_bayes: bool, random: "np.random.Generator"
) -> tuple[Float32s, Float64s]:
    """Return a row of weights for each feature, and the intercepts. Their scores are calibrated."""
    targets, everything = examples.targets, np.arange(examples.targets.size)
    folds, tables = _folds(targets, random), []
    with Progress("Training", "examples") as progress:
        for held_out in folds:
            kept = np.delete(everything, held_out)
            solver, bayes = _Solver(examples, is_hinge, cost, progress), _NaiveBayes(examples)
            solver.solve(kept, _HELD_OUT_TOLERANCE, random)
            tables.append([solver.scores(held_out)])
            if has_bayes:
                bayes.add(kept)
                tables[-1] += bayes.scores(held_out)
        solver.solve(everything, _TOLERANCE, random)  # It goes on from the last fold's solution.

    usual = [2.5 if is_hinge else 0.8, *(_USUAL_BAYES_FACTORS if has_bayes else ())]
    scores = [np.concatenate(of_scorer) for of_scorer in zip(*tables, strict=True)]
    truth, shares = targets.table(np.concatenate(folds)), targets.counts() / targets.size
    factors, intercepts = calibrate(scores, usual, truth, shares, targets.are_exclusive)
    weights = solver.weights * np.float32(factors[0])
    if has_bayes:
        bayes.add(folds[-1])
        for part, own, complement in bayes.weights():
            weights[part] += factors[1] * own + factors[2] * complement
    return weights, intercepts + factors[0] * solver.intercepts


def _folds(targets: Targets, random: "np.random.Generator") -> list[Int64s]:
    """As many of five folds as give enough examples to calibrate on. Each has its share of a class.

    The only example of a class is never held out, as no model could get it right.
    """
    order = random.permutation(targets.size)
    if targets.are_exclusive:
        order = order[targets.counts()[targets.labels[order]] > 1]
        order = order[targets.labels[order].argsort(kind="stable")]
    step = max(_FOLDS, -(-len(order) // _MOST_HELD_OUT))
    needed = -(-_ENOUGH_HELD_OUT * step // max(len(order), 1))
    return [order[first::step].copy() for first in range(min(needed, step))]


class _Solver:
    """The weights that minimise the loss, and their dual variables."""

    def __init__(self, examples: Examples, is_hinge: bool, cost: float, progress: Progress) -> None:
        self._examples, self._cost, self._progress = examples, cost, progress
        self._classes, self._loss = examples.targets.classes, examples.targets.loss(is_hinge)
        width = padded_width(self._classes)
        self._table = aligned_zeros((examples.width + 1) * width, np.float32).reshape(-1, width)
        self._duals = np.zeros((examples.targets.size, width), np.float32)

    @property
    def weights(self) -> Float32s:
        return self._table[:-1, : self._classes]

    @property
    def intercepts(self) -> Float32s:
        return _BIAS * self._table[-1, : self._classes]

    def scores(self, chosen: Int64s) -> Float32s:
        return self._examples.times(chosen, self._table)[:, : self._classes] + self.intercepts

    def solve(self, chosen: Int64s, tolerance: float, random: "np.random.Generator") -> None:
        settings = self._loss, self._cost, _BIAS, _LEAST_CHANGE * self._cost
        watched = random.permutation(chosen)[:_WATCHED_EXAMPLES]
        before = self.scores(watched)
        for _ in range(_MOST_PASSES):
            for part in self._examples.parts(random.permutation(chosen)):
                _dual.ascend(self._examples, part, *settings, self._table, self._duals)
                self._progress.advance(len(part))
            after = self.scores(watched)
            if np.abs(after - before).sum() <= tolerance * np.abs(after - after.mean(0)).sum():
                break
            before = after


class _NaiveBayes:
    """The weights ln P(feature | class) and -ln P(feature | the other classes).

    Both are taken relative to P(feature), so that a feature that tells nothing has weight 0.
    """

    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        # The last column is for all the examples, which may each have any number of classes.
        self._sums = np.zeros((examples.width, examples.targets.classes + 1), np.float32)
        self._totals = np.zeros(examples.targets.classes + 1)

    def add(self, chosen: Int64s) -> None:
        for part in self._examples.parts(chosen):
            _dual.sum_by_class(self._examples, part, self._sums, self._totals)

    def scores(self, chosen: Int64s) -> list[Float32s]:
        tables = np.empty((2, self._examples.width, self._examples.targets.classes), np.float32)
        for part, own, complement in self.weights():
            tables[0, part], tables[1, part] = own, complement
        return [self._examples.times(chosen, table) for table in tables]

    def weights(self) -> Iterator[tuple[slice, Float32s, Float32s]]:
        """Yield both kinds of weight, for as many features at a time as fit in the cache."""
        features, columns = self._sums.shape
        totals, whole = self._totals[:-1], self._totals[-1]
        for part in slices(features, _WEIGHTS_AT_A_TIME // columns + 1):
            by_class = self._sums[part].T.copy()  # NumPy's loops are fast along the features.
            own, everywhere = by_class[:-1], by_class[-1]
            others = np.maximum(everywhere - own, 0)
            for counts, sizes, smoothing in (
                (own, totals, _OWN_SMOOTHING),
                (others, whole - totals, _COMPLEMENT_SMOOTHING),
            ):
                counts += smoothing
                counts /= (sizes[:, None] + smoothing * features).astype(np.float32)
                counts /= (everywhere + smoothing) / np.float32(whole + smoothing * features)
                np.log(counts, out=counts)
            yield part, own.T, -others.T
