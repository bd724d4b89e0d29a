"""Reading a job's shards side by side, as batches that are parsed on threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from nlpcore.core import files
from nlpcore.core.errors import InputError
from nlpcore.core.progress import Progress
from nlpcore.core.strings import Strings
from nlpcore.core.threads import side_by_side
from nlpcore.formats.readers import FirstTexts
from nlpcore.formats.records.base import Batch, Needs, Records
from nlpcore.formats.shards import Shard

Result = TypeVar("Result")

# A recipe holds the GIL for about 2 ms a batch, whatever its size, and works without it for 15 ms
# a megabyte or more. So it takes this much to keep 32 threads busy.
BATCH_BYTES = 4 << 20


class Part(NamedTuple):
    records: Records  # the pass over its file
    batch: Batch
    first: int  # the index of its first record in the shard


class Reading:
    """One pass over one shard.

    Attributes:
        records: How many good records have been read.
        skipped: The message about each bad record that was skipped.
    """

    def __init__(self, shard: Shard, advance: Callable[[int], None]) -> None:
        self.shard, self._advance, self.records = shard, advance, 0
        self.skipped: list[str] = []

    def parts(
        self,
        needs: Needs,
        check: Callable[[Strings], bool] = lambda texts: True,
        expected: int | None = None,
        batch_bytes: int | None = None,
    ) -> Iterator[Part]:
        """At least one for each file. See `Task` for the arguments."""
        first_texts = FirstTexts(check)
        for source in self.shard.sources:
            records, is_empty = source.records(needs), True
            reject = self._skip if source.skips else None
            for batch in source.checked(records, batch_bytes or BATCH_BYTES, reject):
                if expected is not None and self.records + batch.size > expected:
                    raise self._changed()
                for texts in batch.texts:
                    first_texts.checked(texts)
                yield Part(records, batch, self.records)
                self._advance(batch.size)
                self.records, is_empty = self.records + batch.size, False
            if is_empty:
                yield Part(records, Batch([], []), self.records)
        if expected not in (None, self.records):
            raise self._changed()

    def _skip(self, error: InputError) -> None:
        self.skipped.append(str(error))

    def _changed(self) -> InputError:
        first, *others = self.shard.sources
        name = "the input" if others else files.display_name(first.path)
        return InputError(f"{name} changed while it was being read")


class Pass:
    """A pass over some shards, with one progress bar for them all."""

    def __init__(self, description: str) -> None:
        self._description = description
        self._progress: Progress
        self._readings: dict[Shard, Reading] = {}
        self._lock = threading.Lock()

    def over(self, shard: Shard) -> Reading:
        return self._readings.setdefault(shard, Reading(shard, self._advance))

    def side_by_side(
        self, work: Callable[[Shard], Result], shards: Sequence[Shard]
    ) -> list[Result]:
        """Do some `work`, which may read `over` its shard, for each of them."""
        sources = [source.path for shard in shards for source in shard.sources]
        name = f"{len(sources):,} files"
        if len(sources) == 1:
            name = Path(files.display_name(sources[0])).name
        with Progress(f"{self._description} {name}", "records") as self._progress:
            results = side_by_side(work, shards)
        # They are counted only now, so that the one that is named as the first is always the same.
        for shard in shards:
            for message in self.over(shard).skipped:
                shard.sources[0].reject(InputError(message))
            del self._readings[shard]
        return results

    def _advance(self, records: int) -> None:
        with self._lock:
            self._progress.advance(records)
