"""A job's shards: what each reads and writes, which rank has it, and what is already done.

Shard i belongs to rank i mod `world_size`. Ranks never wait for each other. A rank that needs the
first pass over a shard whose owner has not stored it yet makes that pass itself, for them all.
"""

import random
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, TypeVar

import xxhash

from nlpcore.core import drafts, files
from nlpcore.core.checks import check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike, Place
from nlpcore.core.locks import cached_property
from nlpcore.core.threads import map_chunks
from nlpcore.core.urls import Url
from nlpcore.formats import targets
from nlpcore.formats.claims import STATE_FOLDER, check_leftovers, claimed
from nlpcore.formats.folders import check_parquet_name, format_of, output_format
from nlpcore.formats.readers import TextFile
from nlpcore.formats.receipts import Identity, Receipt, digest_of
from nlpcore.formats.unpacking import read_blocks

Result = TypeVar("Result")  # A result goes into a receipt, and comes back as JSON gives it.


@dataclass(frozen=True)
class _Job:
    scratch: Path
    state: Place | None = None  # Only a folder of outputs keeps receipts.
    rank: int = 0
    world_size: int = 1
    check_claim: Callable[[], None] = lambda: None


@dataclass(eq=False)
class Shard:
    """Files whose records go to one output. Shards may be used side by side on threads.

    Attributes:
        index: Its place among the shards of all ranks.
        name: The output's path within its folder.
        target: Where its records go. This, `dropped` and `set_aside` are opened with `writing`.
        dropped: Where its dropped records go, if they are wanted.
        everyone: The shards of all ranks.
    """

    _job: _Job
    index: int
    name: str
    sources: list[TextFile]
    target: PathLike
    dropped: PathLike | None
    everyone: "Shards" = field(init=False, repr=False)
    _passed: Identity | None = None  # This is the source that its first pass saw.

    @property
    def needs_shape(self) -> bool:
        """Whether JSONL becomes Parquet, whose columns take a pass over the job's input to find."""
        outputs = filter(None, [self.target, self.dropped])
        return self.sources[0].format == "jsonl" and "parquet" in map(format_of, outputs)

    @property
    def is_own(self) -> bool:
        """Whether this rank writes it."""
        return self.index % self._job.world_size == self._job.rank

    @property
    def resumes(self) -> bool:
        return self._job.state is not None

    @property
    def can_set_aside(self) -> bool:
        """Bad records are kept beside the output, which they cannot be if that is a stream."""
        return not files.is_stream(self.target)

    @property
    def set_aside(self) -> Place:
        # Spark and pyarrow skip names that start with an underscore.
        target = files.place(self.target)
        return target.with_name(f"_{target.name}.bad")

    @property
    def outputs(self) -> list[PathLike]:
        return [self.target, self.set_aside, *filter(None, [self.dropped])]

    @contextmanager
    def writing(self, output: PathLike, in_members: bool = False) -> Iterator[BinaryIO]:
        """One of its outputs, which appears whole or not at all. See `files.writing`."""
        assert self.is_own
        with files.writing(output, True, in_members) as stream:
            yield stream
            self._job.check_claim()
            source = self._source_place
            latest = replace(source, listed=None) if isinstance(source, Url) else source
            if self._passed and not self._passed.holds_for(latest):
                raise InputError(f"{source} changed while it was being read")

    def remove(self, output: PathLike) -> None:
        """Remove what an earlier run may have left as one of its outputs."""
        self._job.check_claim()
        files.place(output).unlink(missing_ok=True)

    def once(
        self, step: str, settings: object, outputs: Sequence[PathLike], work: Callable[[], Result]
    ) -> tuple[Result, bool]:
        """What `work` returns, and whether an earlier run spared it.

        It did if the source, the ``repr`` of the settings and the outputs are as they were then.
        """
        if not self.resumes:
            return work(), False
        places, earlier = list(map(files.place, outputs)), self.receipt(step, settings)
        is_comparable = earlier is not None and len(earlier.outputs) == len(places)
        if earlier and is_comparable and all(map(Identity.holds_for, earlier.outputs, places)):
            return earlier.result, True
        source, result = self._source, work()
        written = list(map(Identity.of, places))
        self._keep(step, Receipt(self._digest(settings), source, written, result))
        return result, False

    def receipt(self, step: str, settings: object) -> Receipt | None:
        """The receipt that any rank left for this step, with these settings and this source."""
        found = Receipt.read(self._state(f"{step}.json")) if self.resumes else None
        if found is None or found.settings != self._digest(settings):
            return None
        return found if found.source.holds_for(self._source_place) else None

    def pass_file(self, step: str) -> Path:
        """The local file that holds a first pass, from `Shards.first_pass` until the job ends.

        A job that has no lock on the whole folder reads a copy, which no other job can replace.
        """
        if (
            self.resumes
            and self._job.world_size == 1
            and isinstance(kept := self._state(step), Path)
        ):
            return kept
        return self._job.scratch / f"{self.index}.{step}"

    def fetch(self, step: str, settings: object) -> tuple[Any, bool] | None:
        """As `store`, if any rank has stored this pass with these settings and this source."""
        if (receipt := self.receipt(step, settings)) is None:
            return None
        with suppress(OSError):  # Another rank may be replacing it, and then it is made anew.
            if (path := self.pass_file(step)) != self._state(step):
                with files.reading(self._state(step)) as shared, path.open("wb") as copy:
                    shutil.copyfileobj(shared, copy)
            if [Identity(digest=digest_of(path))] == receipt.outputs:
                self._passed = receipt.source
                return receipt.result, True
        return None

    def store(
        self, step: str, settings: object, work: Callable[[BinaryIO], Result]
    ) -> tuple[Result, bool]:
        """As `once`, for `work` that writes the `pass_file`, which the other ranks then get."""
        if earlier := self.fetch(step, settings):
            return earlier
        source, path = self._source if self.resumes else Identity(), self.pass_file(step)
        with files.writing(path) as stream:
            result = work(stream)
        if self.resumes:
            if path != self._state(step):
                with path.open("rb") as copy, files.writing(self._state(step)) as stream:
                    shutil.copyfileobj(copy, stream)
            written = [Identity(digest=digest_of(path))]
            self._keep(step, Receipt(self._digest(settings), source, written, result))
            self._passed = source
        return result, False

    def discard(self, step: str) -> None:
        """Remove a first pass that is too large to keep once the job is done."""
        if self.resumes:
            for suffix in (f"{step}.json", step):
                self._state(suffix).unlink(missing_ok=True)

    def _state(self, suffix: str) -> Place:
        assert self._job.state is not None
        return self._job.state / f"{self.name}.{suffix}"

    def _keep(self, step: str, receipt: Receipt) -> None:
        with files.writing(self._state(f"{step}.json")) as stream:
            stream.write(receipt.to_bytes())
            self._job.check_claim()

    def _digest(self, settings: object) -> str:
        source = self.sources[0]
        reading = [source.field, source.encoding, source.format, source.skips]
        return xxhash.xxh3_128_hexdigest(repr([reading, settings]).encode())

    @property
    def _source_place(self) -> Place:
        return files.place(self.sources[0].path)

    @cached_property
    def _source(self) -> Identity:
        """This is taken before any work, so a source that changes meanwhile is done again."""
        return Identity.of(self._source_place)


# As `map`, but it may work on several shards at once.
ShardMap: TypeAlias = Callable[[Callable[[Shard], Any], list[Shard]], Iterable[Any]]


class Shards(list[Shard]):
    """The shards of all ranks, in input order."""

    def __init__(self, job: _Job, shards: Iterable[Shard]) -> None:
        super().__init__(shards)
        self._job = job
        for shard in self:
            shard.everyone = self

    @property
    def own(self) -> list[Shard]:
        """Those that this rank writes. With more ranks than shards, there may be none."""
        return [shard for shard in self if shard.is_own]

    def first_pass(
        self,
        step: str,
        settings_of: Callable[[Shard], object],
        work: Callable[[Shard, BinaryIO], Any],
        side_by_side: ShardMap = map,
    ) -> list[tuple[Any, bool]]:
        """Fill the `pass_file` of every rank's shards. Returns what `Shard.store` does for each.

        `step` is a word that tells this pass from the job's others.
        """

        def store(shard: Shard) -> tuple[Any, bool]:
            return shard.store(step, settings_of(shard), lambda stream: work(shard, stream))

        def fetch(shard: Shard) -> tuple[Any, bool] | None:
            return shard.fetch(step, settings_of(shard))

        own, others = self.own, [shard for shard in self if not shard.is_own]
        found = dict(zip(own, side_by_side(store, own), strict=True))
        found |= dict(zip(others, map_chunks(fetch, others), strict=True))
        missing = [shard for shard in others if found[shard] is None]
        # Each rank helps in its own order. Owners that are running finish during the first small
        # turns, so little is done twice, and where none is running, the turns soon fill the cores.
        random.Random(self._job.rank).shuffle(missing)
        size = 1
        while turn := missing[size - 1 : 2 * size - 1]:
            found |= dict(zip(turn, side_by_side(store, turn), strict=True))
            size *= 2
        return [found[shard] for shard in self]

    def others_results(self, step: str, settings_of: Callable[[Shard], object]) -> Iterator[Any]:
        """The result of `Shard.once` for each shard that another rank has finished."""
        others = (shard for shard in self if not shard.is_own)
        receipts = map_chunks(lambda shard: shard.receipt(step, settings_of(shard)), others)
        return (receipt.result for receipt in receipts if receipt)


@contextmanager
def shards_of(
    texts: TextFile,
    target: PathLike,
    rereads: bool,
    rank: int = 0,
    world_size: int = 1,
    *,
    dropped: PathLike | None = None,
    suffix: str | None = None,
    temp_dir: PathLike | None = None,
) -> Iterator[Shards]:
    """Check that the records can be written to `target`, and say which go where.

    Into a folder, each file goes under its own name, and until the block ends, only the other
    ranks of this job write there too.

    Args:
        rereads: Whether the job reads its input twice, and so pipes must be copied to files.
        dropped: The file for the dropped records, or if `target` is a folder, their folder.
        suffix: In a folder, what replaces the suffixes of each input, such as ``".parquet"``.
        temp_dir: Where copies of pipes and of first passes go.
    """
    world_size = check_integer("world_size=", world_size, 1)
    rank = check_integer(f"with world_size={world_size}, rank=", rank, 0, world_size - 1)
    if dropped is not None:
        targets.check_alike(target, dropped, texts)
    with ExitStack() as stack:
        scratch = stack.enter_context(drafts.scratch_folder(temp_dir))
        if targets.is_folder(target, texts):
            job = _Job(scratch, files.place(target) / STATE_FOLDER, rank, world_size)
            yield stack.enter_context(_shards_in(job, texts, target, dropped, suffix))
        elif world_size > 1 or suffix:
            option = "suffix=" if suffix else "world_size="
            raise ValueError(f"{option} needs a folder as the output: end its name with a slash")
        else:
            yield _one_shard(_Job(scratch), texts, target, dropped, rereads)


def _one_shard(
    job: _Job, texts: TextFile, target: PathLike, dropped: PathLike | None, rereads: bool
) -> Shards:
    sources, outputs = texts.files(), [target] if dropped is None else [target, dropped]
    targets.check_distinct(map(files.place, outputs), [])
    for output in outputs:
        files.check_output(output, [source.path for source in sources])
        for source in sources:
            _check_format(source, sources[0].format, output)
    shard = Shard(job, 0, files.place(target).name, sources, target, dropped)
    for index, source in enumerate(sources):
        is_reread = rereads or source.format == "parquet" or shard.needs_shape
        if is_reread and files.is_stream(source.path):
            sources[index] = _spooled(source, job.scratch / str(index))
    return Shards(job, [shard])


def _check_format(source: TextFile, format: str, target: PathLike) -> None:
    if source.format != format:
        raise ValueError(
            f"one output cannot hold both {format} and {source.format}: write to a folder, "
            "or if the inputs are alike, name their format with format="
        )
    if format_of(target) not in (output_format(format, target), "lines"):
        raise ValueError(
            f"{format} cannot be written as {format_of(target)}: "
            f"give {files.place(target)} the input's suffix"
        )
    if output_format(format, target) == "parquet":
        check_parquet_name(target)


def _spooled(source: TextFile, copy: Path) -> TextFile:
    with copy.open("wb") as stream:
        stream.writelines(read_blocks(source.path, 1 << 20))
    return replace(source, path=files.Spooled(str(copy), source.path))


@contextmanager
def _shards_in(
    job: _Job, texts: TextFile, target: PathLike, dropped: PathLike | None, suffix: str | None
) -> Iterator[Shards]:
    folder, second = files.place(target), None if dropped is None else files.place(dropped)
    outputs = [folder, second] if second else [folder]
    sources = targets.by_name(texts, outputs, suffix and "." + suffix.removeprefix("."))
    if suffix:
        for name, source in sources.items():
            if format_of(name) == "lines" != source.format:
                raise ValueError(
                    f"suffix= must name a format, as .jsonl.zst and .parquet do, unlike {suffix}"
                )
            _check_format(source, source.format, folder / name)
    with claimed(outputs, sources, job.rank, job.world_size) as check_claim:
        check_leftovers(folder, sources, mentions=job.rank == 0)
        job = replace(job, check_claim=check_claim)
        shards = (
            Shard(job, index, name, [source], folder / name, second and second / name)
            for index, (name, source) in enumerate(sources.items())
        )
        yield Shards(job, shards)
