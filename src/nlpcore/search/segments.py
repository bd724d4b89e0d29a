"""The immutable pieces of an index, their deletions, and when they are merged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import numpy as np

from nlpcore.core.arrays import Int64s, Mask, UInt32s
from nlpcore.core.config import config
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State
from nlpcore.search._bits import has_rows
from nlpcore.search._querying import HitMaker
from nlpcore.search._reading import Reader
from nlpcore.search.documents import Documents
from nlpcore.search.ids import Ids
from nlpcore.search.impacts import Impacts
from nlpcore.search.inverted import Deletions, Inverted

# A segment stops growing at this size, in rows and positions. That bounds the time and the spare
# memory of a merge, to about a second and 2 GB.
FULL_SIZE = 1 << 27

_MERGED_AT_ONCE = 4  # segments of like size
_LEAST_SIZE = 2000  # Smaller segments cost a query as much, so they count as this large.
_LEAST_FOR_THREADS = 1 << 19  # A smaller merge takes less time than starting them.
_MOST_DEAD = 1 / 4  # the share of a segment's rows, beyond which it is written again


class Segment:
    """Some documents, and the postings of each field that is searched."""

    def __init__(self, documents: Documents, postings: Sequence[Inverted]) -> None:
        self.documents, self.postings = documents, postings
        self.hit_maker = HitMaker(documents)


@dataclass(eq=False)
class Part:
    """A segment without its deleted rows."""

    segment: Segment
    deletions: Deletions
    # For each field, the sum of the live rows' lengths, and the number of those above 0.
    totals: list[tuple[int, int]]
    # A reader is replaced by one with newer impacts, which changes no result.
    readers: list[Reader]

    @classmethod
    def of(cls, segment: Segment, impacts: Sequence[Impacts | None] = ()) -> Self:
        deletions = Deletions.none(len(segment.documents))
        totals = [_totals_of(inverted.lengths) for inverted in segment.postings]
        fields = zip_longest(segment.postings, impacts)
        return cls(segment, deletions, totals, [Reader(x, deletions, y) for x, y in fields])

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        is_small = sum(part.size for part in parts) < _LEAST_FOR_THREADS
        with config(threads=1 if is_small else None):
            stored = [part.segment.documents for part in parts]
            documents = Documents.joined(stored, [part.kept() for part in parts])
            fields = zip(*(part.readers for part in parts), strict=True)
            return cls.of(Segment(documents, list(map(Inverted.merged, fields))))

    def without(self, rows: UInt32s) -> Self:
        """`rows` are live, distinct and ascending."""
        deletions, totals = self.deletions.and_also(rows), []
        for (length, count), inverted in zip(self.totals, self.segment.postings, strict=True):
            lost_length, lost_count = _totals_of(inverted.lengths[rows])
            totals.append((length - lost_length, count - lost_count))
        readers = [Reader(old.inverted, deletions, old.impacts) for old in self.readers]
        return type(self)(self.segment, deletions, totals, readers)

    def unweighed(self) -> Self:
        return replace(self, readers=[Reader(x, self.deletions) for x in self.segment.postings])

    def __len__(self) -> int:
        return self.deletions.row_count - len(self.deletions.dead)

    def kept(self) -> Mask | None:
        """Which rows are live, unless all are."""
        return self.deletions.kept() if len(self.deletions.dead) else None

    def rows_of(self, ids: Ids) -> Int64s:
        """The live row of each id, or -1."""
        rows = self.segment.documents.ids.rows_of(ids)
        if len(self.deletions.dead):
            rows[~has_rows(self.deletions.live, rows.clip(0).astype(np.uint32))] = -1
        return rows

    @cached_property
    def size(self) -> float:
        positions = sum(len(inverted.positions) for inverted in self.segment.postings)
        return max(len(self) * (1 + positions / self.deletions.row_count), _LEAST_SIZE)

    @cached_property
    def least_quality(self) -> float:
        """The least above 0 of any live row."""
        quality = self.segment.documents.quality
        return float(quality.min(initial=math.inf, where=self.deletions.kept() & (quality > 0)))

    def state(self) -> State:
        """It must have impacts and no deletions."""
        fields = [
            {"inverted": reader.inverted._asdict(), "impacts": reader.impacts._asdict()}
            for reader in self.readers
            if reader.impacts
        ]
        return {"documents": self.segment.documents.state(), "fields": fields}


def tidied(parts: Sequence[Part]) -> list[Part]:
    """Merge neighbours, so that the documents keep their order and the segments stay few.

    A segment is merged with all later ones once those are a few times its size. Each document is
    therefore written a logarithmic number of times.
    """
    parts = list(filter(len, parts))
    first, later = len(parts), 0.0
    for at in reversed(range(len(parts))):
        if later + parts[at].size > FULL_SIZE:
            break
        if parts[at].size * (_MERGED_AT_ONCE - 1) <= later:
            first = at
        later += parts[at].size
    merged = [Part.merged(parts[first:])] if first < len(parts) else []
    return purged(parts[:first], _MOST_DEAD) + merged


def purged(parts: Sequence[Part], most_dead: float) -> list[Part]:
    """Write again each segment in which more than a share of the rows are deleted."""
    return [
        Part.merged([part])
        if len(part.deletions.dead) > most_dead * part.deletions.row_count
        else part
        for part in parts
    ]


def _totals_of(lengths: UInt32s) -> tuple[int, int]:
    return int(lengths.sum(dtype=np.int64)), int(np.count_nonzero(lengths))
