"""One de-duplication of files: a pass that sketches, the search, and a pass that copies.

The first pass is stored beside the outputs until they are whole, so a rerun need not repeat it.
"""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, islice
from typing import NamedTuple

import numpy as np
import xxhash

from nlpcore.core import files
from nlpcore.core.arrays import Mask, UInt8s
from nlpcore.core.columns import chunks, part
from nlpcore.core.files import PathLike
from nlpcore.core.threads import map_chunks, run_chunks, slices
from nlpcore.core.workspace import Workspace
from nlpcore.curation.dedup import frames
from nlpcore.curation.dedup.ids import IdTable, id_field_of, ids_of
from nlpcore.formats.readers import Source, as_text_file, read_texts
from nlpcore.formats.records.base import Batch, Needs
from nlpcore.formats.result_tables import check_table, write_table
from nlpcore.formats.runner import Task, Verdict, store_scores, write_judged
from nlpcore.formats.shards import Shard, Shards, shards_of
from nlpcore.formats.targets import check_distinct, check_not_a_shard
from nlpcore.similarity.matching import partners
from nlpcore.similarity.sketches import Sketcher

_PASS = "sketches"
_ROWS_AT_A_TIME = 1 << 16
_EXAMPLES = 20
# A batch holds the GIL for a fixed time, and both passes are quicker than a recipe, so theirs are
# larger. Those that are copied keep this size under any budget, since outputs are cut by them.
_BATCH_BYTES = 8 << 20
# Sketching very short texts takes a thread this many times the size of a batch.
_MOST_GROWTH = 64


class Dropped(NamedTuple):
    """A record and the kept one that it repeats. They count from 1, and a saved one is 0.

    Ids are read only by a job that has a `report` or `save`. Any other job calls a record by its
    file and its number there if it writes to a folder, and otherwise leaves the ids empty.
    """

    dropped: int
    kept: int
    jaccard: float
    dropped_id: str
    kept_id: str


class DedupReport(NamedTuple):
    """What `deduplicate_records` did. The `examples` are the first rows of its report."""

    records: int
    written: int
    examples: list[Dropped]


def deduplicate_records(
    source: Source,
    target: PathLike,
    threshold: float = 0.8,
    shingle_size: int = 3,
    *,
    exact: bool = False,
    against: PathLike | Iterable[PathLike] = (),
    save: PathLike | None = None,
    report: PathLike | None = None,
    id_field: str | None = None,
    memory: int | str | None = None,
    temp_dir: PathLike | None = None,
    suffix: str | None = None,
    field: str = "text",
) -> DedupReport:
    """Copy the records whose texts `deduplicate` would keep, from files of any size.

    Args:
        source: Files, folders or URLs, as for `read_texts`, or the result of that call.
        target: The file or folder to write. A job that writes to a folder resumes if it is rerun.
        against: Files that were written with `save`. What repeats their records is dropped too.
        save: A file for the sketches and the ids of the kept records.
        report: A table with a row for each dropped record, in the format that its suffix names.
        id_field: The field that names a record in `save` and `report`. By default it is ``id``.
        memory: A budget such as ``"4G"``, past which the work goes to disk. By default it is three
            quarters of the machine's. The result does not depend on it.
        temp_dir: The folder for that work.
        suffix: The format of a folder's outputs, such as ``".parquet"``, if not the inputs'.
        field: The field that holds the text.
    """
    sketcher = Sketcher.checked(threshold, shingle_size, exact)
    texts = as_text_file(source, field)
    saved = [against] if isinstance(against, str | os.PathLike) else list(against)
    if not (has_ids := bool(report or save)) and id_field is not None:
        raise ValueError("id_field= needs report= or save=")
    if report:
        check_table(report)
    if save:
        frames.check_name(save)
    workspace = Workspace(memory, temp_dir)
    with (
        workspace.limited_threads(),
        shards_of(texts, target, rereads=True, suffix=suffix, temp_dir=temp_dir) as shards,
    ):
        _check_outputs(shards, saved, [path for path in (save, report) if path])
        if report:
            check_not_a_shard(report, [target])
        earlier = [frame for path in saved for frame in frames.saved_frames(path, sketcher)]
        sources = (source for shard in shards for source in shard.sources)
        id_field = id_field_of(sources, id_field) if has_ids else None
        job = _Deduplication(shards, sketcher, workspace, earlier, id_field, has_ids)
        written, rows = job.write(), job.dropped()
        if save:
            job.save(save)
        examples = list(islice(rows, _EXAMPLES))
        if report:
            write_table(report, Dropped.__annotations__, chain(examples, rows))
        run_chunks(lambda shard: shard.discard(_PASS), shards)
    return DedupReport(job.records, written, examples)


def _check_outputs(shards: Shards, saved: list[PathLike], own: list[PathLike]) -> None:
    """The shards have checked their targets against their sources, but know of no other file."""
    sources = [source.path for shard in shards for source in shard.sources]
    targets = [shard.target for shard in shards]
    for path in own:
        files.check_output(path, [*sources, *saved])
    if own or saved:
        paths = [path for path in [*targets, *own] if not files.is_stream(path)]
        check_distinct(map(files.place, paths), map(read_texts, saved))


class _Deduplication:
    """What was found in the records of some shards, which come after any `earlier` ones.

    Args:
        id_field: The field that names a record, if there is one.
        has_ids: Whether ids are stored at all.
    """

    def __init__(
        self,
        shards: Shards,
        sketcher: Sketcher,
        workspace: Workspace,
        earlier: list[frames.StoredFrame],
        id_field: str | None,
        has_ids: bool,
    ) -> None:
        self._shards, self._sketcher, self._workspace = shards, sketcher, workspace
        self._earlier, self._id_field, self._has_ids = earlier, id_field, has_ids
        self._field = shards[0].sources[0].field
        self._settled = sum(frame.records for frame in earlier)
        outcomes = store_scores(shards, list(map(self._sketching, shards)), _PASS)
        self._sizes = [outcome.records for outcome in outcomes]
        self._firsts = list(accumulate(self._sizes, initial=self._settled))
        self._own = [x for shard in shards for x in frames.frames_in(shard.pass_file(_PASS))]
        everything = [stored.frame for stored in [*earlier, *self._own]]
        self._partners = partners(everything, sketcher, workspace, self._settled)

    @property
    def records(self) -> int:
        return sum(self._sizes)

    def write(self) -> int:
        """Copy the kept records, and return their number."""
        spans = zip(self._firsts, self._sizes, strict=False)
        tasks = list(map_chunks(lambda span: self._copying(*span), spans))
        return sum(outcome.written for outcome in write_judged(self._shards, tasks))

    def save(self, path: PathLike) -> None:
        """Write the sketches of the kept records, but not those of the earlier ones again."""

        def kept_of(placed: tuple[int, frames.StoredFrame]) -> UInt8s:
            first, frame = placed
            (sketches, ids), kept = frame.load(), self._kept(first, frame.records)
            kept &= sketches.counts > 0  # A blank text matches nothing.
            return frames.packed([sketches.only(kept)], ids.only(kept))

        firsts = accumulate((frame.records for frame in self._own), initial=self._settled)
        pieces = map_chunks(kept_of, zip(firsts, self._own, strict=False))
        frames.save(path, self._sketcher, pieces)

    def dropped(self) -> Iterator[Dropped]:
        """The rows of the report, in the order of the input."""
        id_of: Callable[[int], str] = self._place_of
        if self._has_ids:
            id_of = IdTable([*self._earlier, *self._own], self._workspace).__getitem__
        indices, similarities = self._partners
        for rows in slices(len(indices), _ROWS_AT_A_TIME):
            places = np.flatnonzero((originals := indices[rows]) >= 0)
            scores = similarities[rows][places].astype(np.float64).round(4)
            columns = (
                column.tolist() for column in (places + rows.start, originals[places], scores)
            )
            for new, old, score in zip(*columns, strict=True):
                names = id_of(new), id_of(old)
                yield Dropped(
                    new - self._settled + 1, max(old - self._settled + 1, 0), score, *names
                )

    def _place_of(self, index: int) -> str:
        number = bisect_right(self._firsts, index) - 1
        if number < 0 or not (shard := self._shards[number]).resumes:
            return ""
        return f"{files.display_name(shard.sources[0].path)}:{index - self._firsts[number] + 1}"

    def _sketching(self, shard: Shard) -> Task:
        def judge(batch: Batch, first: int) -> Verdict:
            ids = ids_of(self._id_field, batch) if self._has_ids else None
            parts = [part for texts in batch.texts for part in self._sketcher.sketches(texts)]
            return Verdict({}, stored=frames.packed(parts, ids).data)

        needs = Needs(self._field, [self._id_field] if self._id_field else ())
        name = self._has_ids and files.display_name(shard.sources[0].path)
        batch_bytes = min(self._workspace.thread_share // _MOST_GROWTH, _BATCH_BYTES)
        return Task(needs, judge, [frames.VERSION, self._sketcher, name], batch_bytes=batch_bytes)

    def _copying(self, before: int, size: int) -> Task:
        """A shard is written again only if its own verdicts have changed."""

        def judge(batch: Batch, first: int) -> Verdict:
            return Verdict({}, self._kept(before + first, batch.size))

        digest, own = xxhash.xxh3_128(), part(self._partners.indices, slice(before, before + size))
        for rows in chunks(size):
            digest.update((own[rows] < 0).data)
        needs = Needs(self._field, added={})
        return Task(needs, judge, digest.hexdigest(), records=size, batch_bytes=_BATCH_BYTES)

    def _kept(self, first: int, count: int) -> Mask:
        return self._partners.indices[first : first + count] < 0
