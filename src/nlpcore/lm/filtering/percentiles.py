"""Exact percentiles of more scores than fit in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nlpcore.core.arrays import UInt64s

_DIGIT_BITS = 16
_CHUNK_SCORES = 1 << 18


def cutoff(files: Sequence[Path], percentile: float) -> float:
    """The least score that is not among the lowest `percentile` percent.

    The files hold positive doubles, which sort as their bits do. Each pass over them settles the
    next 16 bits of the answer.
    """
    count = sum(file.stat().st_size for file in files) // 8
    rank, known = int(round(percentile * count, 6) // 100), 0
    if rank >= count:
        return float("inf")
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        tally = np.zeros(1 << _DIGIT_BITS, np.int64)
        for bits in _chunks(files):
            leading = bits >> np.uint64(shift)
            digits = leading[leading >> np.uint64(_DIGIT_BITS) == known].astype(np.uint16)
            np.add.at(tally, digits, 1)
        digit = int(tally.cumsum().searchsorted(rank, "right"))
        rank, known = rank - int(tally[:digit].sum()), known << _DIGIT_BITS | digit
    return float(np.uint64(known).view(np.float64))


def _chunks(files: Sequence[Path]) -> Iterator[UInt64s]:
    for path in files:
        with path.open("rb") as file:
            while data := file.read(8 * _CHUNK_SCORES):
                yield np.frombuffer(data, np.uint64)
