"""Taking a whole input through a pipeline: batches in memory, or shards from files to files."""

import math
import uuid
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from numpy.typing import NDArray

from nlpcore.core.threads import map_chunks
from nlpcore.curation import memos
from nlpcore.curation.percentiles import boundaries
from nlpcore.curation.pipeline import Limits, Memo, Pipeline
from nlpcore.curation.report.summary import Report, report_of
from nlpcore.curation.report.tally import Tally
from nlpcore.curation.rows import Chunk, Rows
from nlpcore.formats import passes, runner
from nlpcore.formats.readers import CHUNK_BYTES, TextFile
from nlpcore.formats.records.base import Batch, Needs
from nlpcore.formats.runner import Task, Verdict
from nlpcore.formats.shards import Shards

# Raise this when the same recipe comes to give other results, so that a rerun skips nothing.
_VERSION = 5
_SAMPLED_FILES = 16


def judge_chunks(pipeline: Pipeline, chunks: Iterable[Chunk]) -> tuple[Iterator[Rows], Limits]:
    """Each chunk after all the steps, and the percentiles. Only those need all chunks in memory."""
    if not pipeline.ranking:
        return map_chunks(lambda chunk: pipeline.judge(pipeline.rows(chunk), {}, {}), chunks), {}
    # Each chunk is ranked as a shard of its own, and so counts its records from 0.
    items: list[tuple[Chunk, Limits, Memo]] = [(chunk, {}, {}) for chunk in chunks]

    def rank(index: int, item: tuple[Chunk, Limits, Memo]) -> list[NDArray[Any]]:
        return [pipeline.rank(pipeline.rows(item[0]), *item[1:], index)]

    for index in pipeline.ranking:
        scores = [ranked.copy for ranked in map_chunks(partial(rank, index), items)]
        found = boundaries(scores, pipeline.steps[index].percentiles)
        for (chunk, limits, _), own in zip(items, found, strict=True):
            limits[index] = {
                key: boundary._replace(position=boundary.position + chunk.first)
                for key, boundary in own.items()
            }
    judged = map_chunks(lambda item: pipeline.judge(pipeline.rows(item[0]), *item[1:]), items)
    return judged, items[0][1] if items else {}


def sample_of(sources: Sequence[TextFile], needs: Needs, records: int) -> Iterator[Chunk]:
    """The first records of each of some files, which are spread evenly over the input."""
    spread = min(len(sources), _SAMPLED_FILES)
    chosen = {index * len(sources) // spread for index in range(spread)}
    for done, index in enumerate(sorted(range(len(sources)), key=lambda at: at not in chosen)):
        source, first, wanted = sources[index], 0, math.ceil(records / max(spread - done, 1))
        if wanted:
            for batch in source.checked(source.records(needs), CHUNK_BYTES):
                if size := min(batch.size, wanted - first):
                    chunk = Chunk.of(batch, first)
                    fields = {name: column[:size] for name, column in chunk.fields.items()}
                    yield chunk._replace(texts=chunk.texts.part(0, size), fields=fields)
                if (first := first + size) == wanted:
                    break
        records -= first


def write_shards(
    pipeline: Pipeline, shards: Shards, needs: Needs, reason_field: str | None, takes_samples: bool
) -> Report:
    """Write this rank's shards, and report on all that are finished."""
    identities = _identities(pipeline, shards)
    limits: list[Limits] = [{} for _ in shards]
    recalls: Sequence[memos.Recall | None] = [None] * len(shards)
    counts: Sequence[int | None] = [None] * len(shards)

    def tasks_until(stop: int | None) -> list[Task]:
        """Those of a pass that ends by measuring the step at `stop`, or else of the last pass."""
        measured = identities if stop is None else identities[: stop + 1]
        judged = [step.settings() for step in pipeline.steps[:stop]]
        batching = passes.BATCH_BYTES if stop is not None else None  # Memos are by the batch.
        return [
            Task(
                needs,
                partial(_judge, pipeline, dict(own), recall, stop),
                [_VERSION, batching, measured, judged, dict(own)],
                tally=partial(Tally, takes_samples) if stop is None else None,
                reason_field=reason_field if stop is None else None,
                records=count,
            )
            for own, recall, count in zip(limits, recalls, counts, strict=True)
        ]

    for index in pipeline.ranking:
        stored = runner.store_scores(shards, tasks_until(index), name := f"scores{index + 1}")
        paths = [shard.pass_file(name) for shard in shards]
        recalls, counts = memos.recalling(paths), [outcome.records for outcome in stored]
        scores = [partial(memos.ranked_in, path) for path in paths]
        found = boundaries(scores, pipeline.steps[index].percentiles)
        for own, new in zip(limits, found, strict=True):
            own[index] = new

    tasks, tally = tasks_until(None), Tally()
    own_tasks = [tasks[shard.index] for shard in shards.own]
    outcomes = runner.write_judged(shards.own, own_tasks, tally.merge)
    skipped = sum(outcome.was_done for outcome in outcomes)
    for outcome in runner.others_outcomes(shards, tasks):
        tally.merge(outcome.tally)
        outcomes.append(outcome._replace(tally=None))
    records, bad = sum(each.records for each in outcomes), sum(each.bad for each in outcomes)
    progress = len(shards), skipped, len(shards) - len(outcomes)
    return report_of(pipeline.rules(limits[0]), tally, records, bad, progress)


def _identities(pipeline: Pipeline, shards: Shards) -> list[object]:
    """What decides each step's measures. One that cannot tell differs from run to run."""
    identities = [step.identity() if shards[0].resumes else "" for step in pipeline.steps]
    for step, identity in zip(pipeline.steps, identities, strict=True):
        if identity is None and len(shards.own) < len(shards):
            raise ValueError(
                f"ranks cannot tell whether they run the same step {step.name!r}: "
                'give a function a version, as in version = "1", and a model as a file'
            )
    return [uuid.uuid4() if identity is None else identity for identity in identities]


def _judge(
    pipeline: Pipeline,
    limits: Limits,
    recall: memos.Recall | None,
    stop: int | None,
    batch: Batch,
    first: int,
) -> Verdict:
    rows = pipeline.rows(Chunk.of(batch, first))
    memo = recall(first, rows.size, rows.source) if recall else {}
    if stop is not None:
        return Verdict({}, stored=memos.frame(pipeline.rank(rows, limits, memo, stop), memo))
    pipeline.judge(rows, limits, memo)
    texts = rows.all_texts if rows.removed else None
    return Verdict(rows.columns, rows.keep, texts, rows.reasons.tolist(), rows)
