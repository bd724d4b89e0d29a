"""Labelled texts in temporary files, from which they are read back in a shuffled order.

Texts are stored as lines of words, in runs of some kilobytes. A chunk for training is a sample of
runs from all over the corpus, shuffled text by text (Xu et al. 2022). So a corpus that is sorted by
label trains as well as any, and no part of it, nor any index of it, stays in memory.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Int32s, Int64s, offsets_of
from nlpcore.core.columns import DiskArray
from nlpcore.core.files import PathLike
from nlpcore.core.strings import Strings, Tokens, split_lines

_RUN_BYTES = 24 << 10
_RUNS_IN_A_CHUNK = 64
GOLDEN_SHARE = (math.sqrt(5) - 1) / 2  # Its multiples, modulo 1, spread the most evenly.


class Lines(NamedTuple):
    """Texts as the spool stores them, and where each run of them ends, in bytes and in texts."""

    data: bytes
    run_ends: Int64s

    @classmethod
    def of(cls, texts: Tokens) -> "Lines":
        data = texts.joined(b" ")
        ends = offsets_of(split_lines(data, True)[0].lengths() + 1)
        cuts = np.unique([*ends.searchsorted(range(_RUN_BYTES, len(data), _RUN_BYTES)), texts.rows])
        return cls(data, np.column_stack([ends[cuts], cuts]))


class Chunk(NamedTuple):
    lines: Strings
    labels: Int32s
    indices: Int64s  # of the texts, in the corpus


class Spool:
    def __init__(self, directory: PathLike | None) -> None:
        self._lines = DiskArray(0, np.uint8, directory)
        self._labels = DiskArray(0, np.int32, directory)
        self._run_ends = DiskArray(2, np.int64, directory)

    @property
    def size(self) -> int:
        return len(self._labels)

    @property
    def bytes(self) -> int:
        return len(self._lines)

    def append(self, lines: Lines, labels: Int32s) -> None:
        self._run_ends.append((lines.run_ends + np.array([self.bytes, self.size])).ravel())
        self._lines.append(np.frombuffer(lines.data, np.uint8))
        self._labels.append(labels)

    def samples(self, random: "np.random.Generator") -> Iterator[list[int]]:
        """The runs of each chunk of one pass. A step that is coprime to their number meets all."""
        runs = len(self._run_ends) // 2 - 1
        step, start = round(runs * GOLDEN_SHARE), int(random.integers(runs))
        while math.gcd(step, runs) > 1:
            step += 1
        chunks = -(-runs // _RUNS_IN_A_CHUNK)
        for chunk in range(chunks):
            turns = range(chunk * runs // chunks, (chunk + 1) * runs // chunks)
            yield [(start + turn * step) % runs for turn in turns]

    def read(self, runs: list[int]) -> Chunk:
        lines, labels, indices = [], [], []
        for run in runs:
            bounds = np.frombuffer(self._run_ends.read(2 * run, 2 * run + 4), np.int64)
            start, first, stop, last = bounds.tolist()
            lines.append(self._lines.read(start, stop))
            labels.append(self._labels.read(first, last))
            indices.append(np.arange(first, last))
        texts = split_lines(b"".join(lines), True)[0]
        return Chunk(texts, np.frombuffer(b"".join(labels), np.int32), np.concatenate(indices))
