"""One run of k-means: seeds by k-means++, then Hartigan's steps if sparse and Lloyd's if dense."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Int64s
from nlpcore.core.progress import Progress
from nlpcore.similarity import _hartigan
from nlpcore.terms.matrices import (
    Dense,
    Matrix,
    Sparse,
    as_kind,
    column_sums,
    inverse,
    padded_zeros,
)


class Run(NamedTuple):
    inertia: float
    iterations: int
    labels: Int64s
    centers: Float32s


class Space:
    """The rows to cluster. A centre is a column of sums, so a move touches only one row's terms."""

    def __init__(self, rows: Matrix, origin: Float32s, is_spherical: bool) -> None:
        if origin.any():
            rows = Dense(rows.plain() - origin)
        self.rows = rows.unit() if is_spherical else rows
        self.is_spherical = is_spherical
        self.squares = (self.rows.norms() ** 2).astype(np.float32)

    def costs(self, sums: Float32s, sizes: Int64s) -> Float32s:
        """The cost of each row at each centre: 1 - cosine, or the squared distance."""
        squares = column_sums(sums, sums)[: len(sizes)]
        costs = self.rows.times(sums)[:, : len(sizes)]
        if self.is_spherical:
            costs *= -inverse(np.sqrt(squares)).astype(np.float32)
            costs += 1
        else:
            costs *= (-2 / sizes).astype(np.float32)
            costs += (squares / sizes**2).astype(np.float32)
            costs += self.squares[:, None]
        return costs

    def cluster(
        self, count: int, max_iter: int, random: np.random.Generator, progress: Progress
    ) -> Run:
        everything = np.arange(len(self.rows))
        labels = self.first_labels(count, random)
        iterations = 0
        for _ in islice(self.passes(labels, self.sums(labels)), max_iter):
            iterations += 1
            progress.advance(1)
        sums, sizes = self.sums(labels), np.bincount(labels)  # summed afresh
        inertia = self.costs(sums, sizes)[everything, labels].clip(0).sum(dtype=np.float64)
        means = Dense(np.ascontiguousarray(sums.T[:count] / sizes[:, None], np.float32))
        centers = means.unit() if self.is_spherical else means
        return Run(float(inertia), iterations, labels, centers.values)

    def first_labels(self, count: int, random: np.random.Generator) -> Int64s:
        return _assign(self._costs_at(self._seeds(count, random)), None)

    def sums(self, labels: Int64s) -> Float32s:
        """A column for each cluster, with the sum of its rows."""
        return self._sums_of(np.arange(len(labels)), labels)

    def passes(self, labels: Int64s, sums: Float32s) -> Iterator[None]:
        """Update `labels` and `sums` in place, and yield after each pass, until no row moves."""
        is_sparse = isinstance(self.rows, Sparse)
        return (self._hartigan_passes if is_sparse else self._lloyd_passes)(labels, sums)

    def _hartigan_passes(self, labels: Int64s, sums: Float32s) -> Iterator[None]:
        rows, moved = as_kind(self.rows, Sparse), len(labels)
        while moved:
            if moved > len(labels) // 50:  # otherwise the sweep's own updates are precise enough
                lengths = np.sqrt(column_sums(sums, sums))
            moved = _hartigan.sweep(rows, self.squares, self.is_spherical, labels, sums, lengths)
            yield

    def _lloyd_passes(self, labels: Int64s, sums: Float32s) -> Iterator[None]:
        moved = np.arange(len(labels))
        while len(moved):
            new = _assign(self.costs(sums, np.bincount(labels)), labels)
            moved = np.flatnonzero(new != labels)
            self.rows.add_to(sums, moved, labels[moved], -1)
            self.rows.add_to(sums, moved, new[moved])
            labels[:] = new
            yield

    def _sums_of(self, rows: Int64s, columns: Int64s) -> Float32s:
        sums = padded_zeros(self.rows.width, columns.max() + 1)
        self.rows.add_to(sums, rows, columns)
        return sums

    def _costs_at(self, rows: Int64s) -> Float32s:
        """The `costs` if the given rows were the centres."""
        return self.costs(self._sums_of(rows, np.arange(len(rows))), np.ones_like(rows))

    def _seeds(self, count: int, random: np.random.Generator) -> Int64s:
        """Greedy k-means++: each is the best of a few rows, drawn by their cost so far."""
        is_usable = self.squares > 0 if self.is_spherical else np.ones(len(self.rows), np.bool_)
        seeds, costs = [], np.full(len(self.rows), np.inf, np.float32)
        for index in range(count):
            chances = (costs * is_usable if index else is_usable).cumsum(dtype=np.float64)
            draws = random.random(2 + int(math.log(count)) if index else 1) * chances[-1]
            tried = chances.searchsorted(draws, "right").clip(max=len(costs) - 1)
            trials = np.minimum(self._costs_at(tried).T.copy().clip(0), costs)
            best = trials.sum(1).argmin()
            seeds.append(tried[best])
            costs = trials[best]
        return np.array(seeds)


def _assign(costs: Float32s, old: Int64s | None) -> Int64s:
    """Label each row. It moves only for a gain, and an empty cluster takes the costliest row."""
    everything, labels = np.arange(len(costs)), costs.argmin(1)
    if old is not None:
        now = costs[everything, old]
        labels = np.where(costs[everything, labels] < now - 1e-6 * abs(now), labels, old)
    sizes = np.bincount(labels, minlength=costs.shape[1])
    empty = np.flatnonzero(sizes == 0).tolist()
    if not empty:
        return np.asarray(labels)
    for row in np.argsort(-costs[everything, labels], kind="stable").tolist():
        if sizes[labels[row]] > 1:
            sizes[labels[row]] -= 1
            labels[row] = empty.pop()
            if not empty:
                break
    return np.asarray(labels)
