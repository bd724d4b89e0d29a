"""The one way in which records are read, judged and written back.

A job opens `shards_of` its input and output. It then calls `write_judged` with a task for each
shard, which judges its batches. If it needs scores of all the records first, it calls
`store_scores` before that.

Shards run side by side. A shard's own thread only unpacks its input, counts its records and writes
its output. Parsing, judging, rendering and packing go to whichever threads are spare.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeAlias

import numpy as np

from nlpcore.core.arrays import Mask
from nlpcore.core.config import config
from nlpcore.core.errors import InputError, warn
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_chunks
from nlpcore.formats.outputs import Output, setting_aside
from nlpcore.formats.passes import Part, Pass, Reading
from nlpcore.formats.records import shapes
from nlpcore.formats.records.base import Batch, Changes, Columns, Needs, Records, Renderer
from nlpcore.formats.shards import Shard, Shards


class Verdict(NamedTuple):
    """What becomes of a batch. Each column has a value for every record, dropped or not.

    Attributes:
        added: A column for each of `Needs.added`.
        kept: Which records are written. None keeps them all.
        texts: The texts to write in place of those that were read, if any differ. A dropped
            record keeps its own.
        reasons: Why each dropped record was dropped. It is needed with `Task.reason_field`.
        tally: What the shard's `Tally` is given of the batch.
        stored: What `store_scores` keeps of the batch.
    """

    added: Columns
    kept: Mask | None = None
    texts: Strings | None = None
    reasons: Sequence[str | None] | None = None
    tally: Any = None
    stored: bytes | memoryview = b""


class Tally(Protocol):
    """A job's own summary of a shard, to which the batches are added in order."""

    def add(self, batch: Any, /) -> None: ...

    def state(self) -> Any:
        """The summary in JSON's types, which the shard's receipt keeps."""


# It gets a batch and the index of the batch's first record in its shard, on any thread.
Judge: TypeAlias = Callable[[Batch, int], Verdict]


class Task(NamedTuple):
    """What is done to each record of a shard.

    Attributes:
        settings: Whatever else decides the output. A rerun skips a shard only if this is equal.
        check: Sees the first texts before any are judged, and may refuse them. It returns False
            if it needs to see more.
        tally: Makes the empty tally of a shard that is written.
        reason_field: If there is one, the dropped records go to the shard's second output, with
            the added fields and with their reason in this one.
        records: How many records an earlier pass found. Any other number is an error.
        batch_bytes: The size of a batch, if it is not that of a recipe's.
    """

    needs: Needs
    judge: Judge
    settings: object
    check: Callable[[Strings], bool] = lambda texts: True
    tally: Callable[[], Tally] | None = None
    reason_field: str | None = None
    records: int | None = None
    batch_bytes: int | None = None

    @property
    def all_needs(self) -> Needs:
        """With the field for the reason, which records must not have yet either."""
        if self.reason_field is None:
            return self.needs
        return self.needs._replace(added={**(self.needs.added or {}), self.reason_field: str})


class Outcome(NamedTuple):
    """What a pass over a shard found, in this run or, if it `was_done`, in an earlier one."""

    records: int
    written: int
    bad: int
    tally: Any  # This is the state of the task's tally, if it has one.
    was_done: bool


def write_judged(
    shards: Sequence[Shard],
    tasks: Sequence[Task],
    collect: Callable[[Any], None] = lambda tally: None,
) -> list[Outcome]:
    """Write some shards side by side, each by its own task, and each whole or not at all.

    Of the shards that ranks share, these must be `Shards.own`. The outcomes leave out the tallies,
    which would fill the memory: `collect` gets each one's state, on any thread and in any order.
    """
    task_of, writing = dict(zip(shards, tasks, strict=True)), Pass("Writing")
    shape = _shape(shards[0].everyone, tasks[0]) if shards else shapes.NULL
    if names := list(shapes.untyped(shape)):
        warn(
            f"{len(names)} field(s), such as {names[0]!r}, have values that no one type of Parquet "
            "holds, and are written as strings of JSON"
        )

    def write(shard: Shard) -> Outcome:
        task = task_of[shard]
        found, was_done = shard.once(
            "written",
            _settings(task, shape),
            shard.outputs,
            lambda: _write(writing.over(shard), task, shape),
        )
        outcome = Outcome._make([*found, was_done])
        collect(outcome.tally)
        return outcome._replace(tally=None)

    return writing.side_by_side(write, shards)


def store_scores(shards: Shards, tasks: Sequence[Task], step: str = "scores") -> list[Outcome]:
    """Judge the shards side by side, and fill each one's `pass_file` with its `Verdict.stored`.

    There is a task, an outcome and a file for the shards of every rank.
    """

    def settings_of(task: Task) -> object:
        return [task.needs._replace(added=None), task.settings]  # This pass adds no field.

    scoring = Pass("Scoring")
    stored = shards.first_pass(
        step,
        lambda shard: settings_of(tasks[shard.index]),
        lambda shard, stream: _store(scoring.over(shard), tasks[shard.index], stream),
        scoring.side_by_side,
    )
    return [Outcome._make([*result, was_done]) for result, was_done in stored]


def others_outcomes(shards: Shards, tasks: Sequence[Task]) -> Iterator[Outcome]:
    """What `write_judged` found for each shard that another rank has finished."""
    if len(shards.own) < len(shards):
        shape = _shape(shards, tasks[0])
        results = shards.others_results("written", lambda x: _settings(tasks[x.index], shape))
        yield from (Outcome._make([*result, True]) for result in results)


def _settings(task: Task, shape: shapes.Shape = shapes.NULL) -> object:
    return [task.needs, task.settings, task.reason_field, shape]


def _shape(shards: Shards, task: Task) -> shapes.Shape:
    """The fields of all the JSON that becomes Parquet, so that every file gets the same columns."""

    def shape_of(shard: Shard, stream: BinaryIO) -> shapes.Shape:
        parts = surveying.over(shard).parts(task.all_needs) if shard.needs_shape else ()
        objects = (part.batch.records.objects for part in parts if part.batch.size)
        return shapes.common(map_chunks(shapes.shape_of, objects))

    if not any(shard.needs_shape for shard in shards):
        return shapes.NULL
    surveying = Pass("Finding the fields of")
    found = shards.first_pass("shape", lambda _: task.all_needs, shape_of, surveying.side_by_side)
    return shapes.common(shape for shape, _ in found)


class _Judged(NamedTuple):
    records: Records
    batch: Batch
    verdict: Verdict
    rendered: list[Any]  # for each output


def _judged(reading: Reading, task: Task, outputs: Sequence[Output] = ()) -> Iterator[_Judged]:
    """Each batch of a shard, in order."""
    renderers = lru_cache(1)(lambda records: [output.renderer(records) for output in outputs])

    def judge(item: tuple[Part, list[Renderer]]) -> _Judged:
        (records, batch, first), renderers = item
        if not batch.size:
            return _Judged(records, batch, Verdict({}), [])
        with config(threads=1, progress=False):  # The threads share out the batches already.
            verdict = task.judge(batch, first)
        if verdict.kept is None:
            verdict = verdict._replace(kept=np.ones(batch.size, np.bool_))
        pairs = zip(renderers, _changes(task, verdict), strict=False)
        return _Judged(
            records, batch, verdict, [x.rendered(batch, changes) for x, changes in pairs]
        )

    parts = reading.parts(task.all_needs, task.check, task.records, task.batch_bytes)
    return map_chunks(judge, ((part, renderers(part.records)) for part in parts))


def _changes(task: Task, verdict: Verdict) -> Iterator[Changes]:
    """Those for the kept records, and then any for the dropped."""
    assert verdict.kept is not None
    yield Changes(task.needs.added or {}, verdict.added, verdict.kept, verdict.texts)
    if task.reason_field is not None:
        added = {**verdict.added, task.reason_field: verdict.reasons}
        yield Changes(task.all_needs.added or {}, added, ~verdict.kept)


def _store(reading: Reading, task: Task, stream: BinaryIO) -> list[Any]:
    stream.writelines(judged.verdict.stored for judged in _judged(reading, task))
    return [reading.records, 0, len(reading.skipped), None]


def _write(reading: Reading, task: Task, shape: shapes.Shape) -> list[Any]:
    shard, written, tally = reading.shard, 0, task.tally() if task.tally else None
    targets = {shard.target: task.needs}
    if task.reason_field is not None:
        assert shard.dropped is not None
        targets[shard.dropped] = task.all_needs
    with suppress(_UnreadableError), ExitStack() as stack:
        outputs = [
            Output(stack, shard, x, needs.added or {}, shape) for x, needs in targets.items()
        ]
        set_aside = stack.enter_context(setting_aside(shard))
        headed = None  # If there is no record at all, this file gives the outputs their heading.
        for judged in _judged(reading, task, outputs):
            set_aside(judged.batch.bad)
            headed = headed if judged.batch.records is None else judged.records
            for output, rendered in zip(outputs, judged.rendered, strict=False):
                output.write(judged.records, rendered)
            if judged.verdict.kept is not None:
                written += int(np.count_nonzero(judged.verdict.kept))
                if tally:
                    tally.add(judged.verdict.tally)
            del judged  # Its memory then serves the next batch.
        if headed is None:
            if not shard.resumes:
                raise InputError("no record could be read, so nothing is written")
            for target in targets:
                shard.remove(target)  # An earlier run's would be stale.
            raise _UnreadableError
        if not reading.records:
            for output in outputs:
                output.begin(headed)
    return [reading.records, written, len(reading.skipped), tally.state() if tally else None]


class _UnreadableError(Exception):
    """Every file of a shard was skipped as damaged, so it gets no output."""
