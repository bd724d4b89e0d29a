"""The schedule of word2vec's training: jobs, their order and rates, and the threads' replicas."""

import math
from collections import defaultdict
from collections.abc import Iterator
from threading import get_ident
from typing import IO, NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s
from nlpcore.core.config import thread_count
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks
from nlpcore.embeddings._replica import Replica
from nlpcore.embeddings._training import Trainer

_JOB_BYTES = 4 << 15
_LAST_RATE = 0.004  # the final learning rate, as a share of the first
_COPIED_FLOATS = 1 << 20  # each thread copies this many floats of each table
# The uses of a row that all threads together may hold back. Each thread corrects the same errors
# meanwhile, so with too many the sum overshoots: at 32 scores fall, and 64 diverge.
_HELD_USES = 12


class Schedule(NamedTuple):
    epochs: int
    rate: float
    window: int
    negative: int
    random: np.random.Generator


class _Job(NamedTuple):
    tokens: Int32s
    first_rate: float
    last_rate: float
    seed: int


def run_epochs(
    trainer: Trainer, tables: tuple[Float32s, Float32s], spool: IO[bytes], schedule: Schedule
) -> Iterator[float]:
    """Train the input and output `tables` on the ids in `spool`. Yields each epoch's mean loss."""
    size = spool.tell()
    threads = min(thread_count(), math.ceil(size / _JOB_BYTES))
    lag = _lag(threads, schedule)
    copied = _COPIED_FLOATS // tables[0].shape[1] if threads > 1 and lag > 1 else 0
    by_thread = defaultdict[int, list[Replica]](
        lambda: [Replica(table, copied, lag) for table in tables]
    )

    def train(job: _Job) -> tuple[float, int]:
        inputs, outputs = by_thread[get_ident()]
        return trainer.train(inputs, outputs, *job)

    with Progress("Training", "tokens", schedule.epochs * size // 4) as progress:
        for epoch in range(schedule.epochs):
            results = map_chunks(train, _jobs(spool, size, epoch, schedule, progress))
            loss, predictions = map(sum, zip(*results, strict=True))
            while by_thread:  # Each epoch starts from fresh copies.
                for replica in by_thread.popitem()[1]:
                    replica.merge_all()
            yield loss / predictions if predictions else math.nan


def _lag(threads: int, schedule: Schedule) -> int:
    """The uses of a row between merges. It is lower where the options make each step larger."""
    excesses = schedule.rate / 0.05, schedule.window / 5, schedule.negative / 5
    return int(_HELD_USES / threads / math.prod(max(excess, 1) for excess in excesses))


def _jobs(
    spool: IO[bytes], size: int, epoch: int, schedule: Schedule, progress: Progress
) -> Iterator[_Job]:
    """Yield an epoch's jobs in random order, so that the last texts do not bias the vectors."""

    def rate_after(done: int) -> float:
        return schedule.rate * (1 - (1 - _LAST_RATE) * (epoch + done / size) / schedule.epochs)

    done = 0
    for start in schedule.random.permutation(np.arange(0, size, _JOB_BYTES)):
        spool.seek(start)
        tokens = np.frombuffer(spool.read(_JOB_BYTES), np.int32)
        rates = rate_after(done), rate_after(done + tokens.nbytes)
        done += tokens.nbytes
        progress.advance(len(tokens))
        yield _Job(tokens, *rates, int(schedule.random.integers(1 << 63)))
