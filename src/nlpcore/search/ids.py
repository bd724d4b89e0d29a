"""The ids of documents, and the search for a document by its id."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from numbers import Integral
from typing import Self, TypeAlias

import numpy as np

from nlpcore.core.arrays import Int64s, offsets_of
from nlpcore.core.errors import InputError
from nlpcore.core.locks import cached_property
from nlpcore.core.ragged import Ragged
from nlpcore.core.strings import Strings
from nlpcore.formats import json
from nlpcore.search.cells import Cells, empty_cells, json_cells
from nlpcore.text.word_table import WordTable

Id: TypeAlias = int | str


@dataclass(frozen=True, eq=False)
class Ids:
    """A column of ids. An integer is kept as a number, and a str as a name."""

    numbers: Int64s  # each integer id, or -1 where there is a name
    names: Cells  # each str id as JSON, or an empty cell

    @classmethod
    def of(cls, ids: Iterable[Id]) -> Self:
        listed = list(ids)
        kinds = set(map(type, listed))
        if kinds == {str}:
            return cls(np.full(len(listed), -1), json_cells(listed))
        if kinds == {int} and is_id(min(listed)) and is_id(max(listed)):
            return cls(np.array(listed, np.int64), empty_cells(len(listed)))
        listed = list(map(check_id, listed))
        is_name = np.array([isinstance(id, str) for id in listed], np.bool_)
        numbers = np.array([-1 if isinstance(id, str) else id for id in listed], np.int64)
        names = json_cells(list(compress(listed, is_name)))
        return cls(numbers, Ragged(names.values, names.offsets[offsets_of(is_name.view(np.uint8))]))

    @classmethod
    def counting(cls, first: int, count: int) -> Self:
        if count and not is_id(first + count - 1):
            raise InputError("no 64-bit integers are left after the highest id: give the ids")
        return cls(np.arange(first, first + count, dtype=np.int64), empty_cells(count))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, row: int) -> Id:
        if len(self.names.values) and len(name := self.names[row]):
            return str(json.loads(name.data))
        return int(self.numbers.item(row))

    def tolist(self) -> list[Id]:
        has_names = len(self.names.values)
        return [self[row] for row in range(len(self))] if has_names else self.numbers.tolist()

    def rows_of(self, wanted: "Ids") -> Int64s:
        """The row of each wanted id, or -1. Of an id that several rows have, it gives one."""
        rows = np.full(len(wanted), -1)
        if len(self.names.values) and len(wanted.names.values):
            table, named_rows = self._by_name
            places, names = wanted._named
            rows[places] = named_rows[table.find(names, -1)]
        asked, places = wanted._by_number
        numbers, numbered_rows = self._by_number if len(asked) else (asked, places)
        if len(numbers) and asked[0] <= numbers[-1] and asked[-1] >= numbers[0]:
            at = numbers[:-1].searchsorted(asked)
            rows[places] = np.where(numbers[at] == asked, numbered_rows[at], -1)
        return rows

    @cached_property
    def _by_number(self) -> tuple[Int64s, Int64s]:
        """The numbers that are ids, in order, and their rows."""
        rows = np.flatnonzero(self.names.lengths == 0)
        rows = rows[self.numbers[rows].argsort(kind="stable")]
        return self.numbers[rows], rows

    @cached_property
    def _named(self) -> tuple[Int64s, Strings]:
        """The rows that have names, and those names."""
        rows = np.flatnonzero(lengths := self.names.lengths)
        return rows, Strings.from_arrays(self.names.values, lengths[rows].astype(np.uint32))

    @cached_property
    def _by_name(self) -> tuple[WordTable, Int64s]:
        """A table of the names, and the row of each. A last row of -1 is for unknown names."""
        rows, names = self._named
        table, named_rows = WordTable(len(rows)), np.full(len(rows) + 1, -1)
        named_rows[table.add(names)] = rows
        return table, named_rows


def check_id(id: object) -> Id:
    if isinstance(id, str):
        return str(id)
    if isinstance(id, Integral) and not isinstance(id, bool) and is_id(int(id)):
        return int(id)
    raise TypeError(f"an id is a str or a 64-bit integer, not {id!r:.40}")


def is_id(value: object) -> bool:
    return type(value) is str or (type(value) is int and -(2**63) <= value < 2**63)
