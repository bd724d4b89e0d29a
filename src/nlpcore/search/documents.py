"""What a segment stores of its documents besides their terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from nlpcore.core.arrays import Float64s, Mask
from nlpcore.core.errors import InputError
from nlpcore.core.locks import cached_property
from nlpcore.core.ragged import Ragged
from nlpcore.core.storable import State
from nlpcore.formats import json
from nlpcore.search.cells import Cells, cells_in, joined_cells
from nlpcore.search.columns import Column
from nlpcore.search.ids import Id, Ids

# A boost is a quality to the power of its weight. Within this range, scores fit in float32.
_BOOSTS = 1e-25, 1e25


@dataclass(frozen=True, eq=False)
class Documents:
    """The ids, texts, fields and qualities. They never change, so a hit outlasts any edit."""

    ids: Ids
    texts: Cells | None
    records: Cells  # the fields as JSON, or nothing
    quality: Float64s
    quality_weight: float
    _columns: dict[str, Column] = field(default_factory=dict, init=False)

    @classmethod
    def joined(cls, parts: Sequence[Self], kept: Sequence[Mask | None]) -> Self:
        """The documents of some parts, or for one that has a mask, those that it keeps."""

        def values(arrays: list[Any]) -> Any:
            pairs = zip(arrays, kept, strict=True)
            return np.concatenate([array if mask is None else array[mask] for array, mask in pairs])

        names = joined_cells([part.ids.names for part in parts], kept)
        texts = [part.texts for part in parts if part.texts is not None]
        return cls(
            Ids(values([part.ids.numbers for part in parts]), names),
            joined_cells(texts, kept) if texts else None,
            joined_cells([part.records for part in parts], kept),
            values([part.quality for part in parts]),
            parts[0].quality_weight,
        )

    def part(self, rows: slice) -> Self:
        if rows == slice(0, len(self)):
            return self
        return replace(
            self,
            ids=Ids(self.ids.numbers[rows], cells_in(self.ids.names, rows)),
            texts=None if self.texts is None else cells_in(self.texts, rows),
            records=cells_in(self.records, rows),
            quality=self.quality[rows],
        )

    @cached_property
    def boosts(self) -> Float64s | None:
        """Each document's boost, or None if all are 1. Queries raise those whose quality is 0."""
        return None if (self.quality == 1).all() else boosts_of(self.quality, self.quality_weight)

    @cached_property
    def has_zero_quality(self) -> bool:
        return not self.quality.all()

    @cached_property
    def stored_fields(self) -> set[str]:
        return {name for fields in self.all_fields() for name in fields}

    def column(self, name: str) -> Column:
        """The values of a field, which are sorted when first needed."""
        if name not in self._columns:
            self._columns[name] = Column([fields.get(name, []) for fields in self.all_fields()])
        return self._columns[name]

    def all_fields(self) -> Iterator[dict[str, Any]]:
        data = self.records.values.data
        return (_fields_of(data[a:b]) for a, b in pairwise(self.records.offsets.data))

    def excerpt(self, row: int) -> "Excerpt":
        """A copy of one document, for a hit that outlives the segment."""
        record = self.records[row].tobytes()
        weights = self.quality_at(row), self.boost_at(row)
        return Excerpt(self.id_at(row), self.text_at(row), record, *weights)

    def id_at(self, row: int) -> Id:
        return self.ids[row]

    def text_at(self, row: int) -> str | None:
        return None if self.texts is None else self.texts[row].tobytes().decode(errors="replace")

    def fields_at(self, row: int) -> dict[str, Any]:
        return _fields_of(self.records[row].data)

    def quality_at(self, row: int) -> float:
        return float(self.quality[row])

    def boost_at(self, row: int) -> float:
        return 1.0 if self.boosts is None else float(self.boosts[row])

    def __len__(self) -> int:
        return len(self.ids)

    def state(self) -> State:
        columns = {"names": self.ids.names, "texts": self.texts, "records": self.records}
        parts = {name: [x.values, x.offsets] for name, x in columns.items() if x is not None}
        return parts | {"numbers": self.ids.numbers, "quality": self.quality}

    @classmethod
    def from_state(cls, state: State, quality_weight: float) -> Self:
        ids, records = Ids(state["numbers"], Ragged(*state["names"])), Ragged(*state["records"])
        texts = Ragged(*state["texts"]) if "texts" in state else None
        quality = checked_quality(state["quality"], len(ids))
        if any(
            len(cells) != len(ids) for cells in (ids.names, records, texts) if cells is not None
        ):
            raise ValueError("its documents' columns differ in length")
        return cls(ids, texts, records, quality, quality_weight)


class Excerpt(NamedTuple):
    """One document, which answers a hit as `Documents` would, whatever the row."""

    id: Id
    text: str | None
    record: bytes
    quality: float
    boost: float

    def id_at(self, row: int) -> Id:
        return self.id

    def text_at(self, row: int) -> str | None:
        return self.text

    def fields_at(self, row: int) -> dict[str, Any]:
        return _fields_of(self.record)

    def quality_at(self, row: int) -> float:
        return self.quality

    def boost_at(self, row: int) -> float:
        return self.boost

    def excerpt(self, row: int) -> Self:
        return self


def checked_quality(quality: Float64s, count: int) -> Float64s:
    if quality.shape != (count,) or not ((quality >= 0) & (quality < np.inf)).all():
        raise InputError(f"quality must be {count:,} finite numbers, none of them below 0")
    return quality


def boosts_of(quality: Float64s, weight: float) -> Float64s:
    with np.errstate(over="ignore"):
        boosts: Float64s = quality**weight
    if boosts.max(initial=0) > _BOOSTS[1]:
        raise InputError(f"a quality to the power {weight} is over {_BOOSTS[1]:g}")
    return boosts.clip(*_BOOSTS)


def _fields_of(record: bytes | memoryview) -> dict[str, Any]:
    return dict(json.loads(record)) if record else {}
