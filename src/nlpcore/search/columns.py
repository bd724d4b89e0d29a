"""The values of one field in a segment, sorted, with the rows that have each."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nlpcore.core.arrays import UInt32s, offsets_of, rows_of
from nlpcore.core.locks import cached_property
from nlpcore.formats import json
from nlpcore.search._bits import add_rows, count_by_group, no_rows

# What has an order: a number, or a moment in UTC.
Key: TypeAlias = float | datetime

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

# The sorted rows are cut in about so many places, and the set of the rows before each cut is kept.
# A range is then the difference of two sets, and only the rows at its ends are added one by one.
_CUTS, _FEWEST_BETWEEN_CUTS = 32, 1024


class Bound(NamedTuple):
    """The place just before a key, or just after it."""

    key: Any
    is_after: bool


def key_of(value: object) -> Key | None:
    """The number or the ISO date that a value is or spells. A time without a zone is in UTC."""
    if not isinstance(value, str):
        return value if isinstance(value, int | float) else None
    with suppress(ValueError, OverflowError):
        if _DATE.match(value):
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        if _NUMBER.fullmatch(value):
            number: float = json.loads(value)
            return number
    return None


class Column:
    """The distinct `values` are the numbers in order, the dates in order, and then the rest."""

    def __init__(self, cells: list[Any]) -> None:
        """A cell is a value or a list of them. Deeper lists and maps are left out."""
        self._row_count, rows = len(cells), np.arange(len(cells), dtype=np.uint32)
        self._has_one_each = True
        if not {list, dict}.isdisjoint(map(type, cells)):
            lists = list(map(_values_in, cells))
            lengths = np.fromiter(map(len, lists), np.int64, len(lists))
            cells, rows = list(chain.from_iterable(lists)), rows_of(lengths, np.uint32)
            self._has_one_each = bool(lengths.max() <= 1)
        numbers, dates, others = _by_kind(dict.fromkeys(cells))
        self.values = [*numbers, *dates, *others]
        self._numbers, self._dates = list(numbers.values()), list(dates.values())
        code_of = dict(zip(self.values, range(len(self.values)), strict=True))
        codes = np.fromiter(map(code_of.__getitem__, cells), np.int64, len(cells))
        self._rows = rows[codes.argsort(kind="stable")]
        self._starts = offsets_of(np.bincount(codes, minlength=len(self.values)))

    def has_keys_like(self, key: Key) -> bool:
        return bool(self._dates if isinstance(key, datetime) else self._numbers)

    def rows_with(self, values: Iterable[Any]) -> UInt32s:
        bits = no_rows(self._row_count)
        for code in map(self._codes.get, values):
            if code is not None:
                self._add(bits, code, code + 1)
        return bits

    def rows_between(self, lows: list[Bound], highs: list[Bound]) -> UInt32s:
        """The rows with a value within all the bounds, which are all numbers or all dates."""
        is_date = isinstance((lows or highs)[0].key, datetime)
        keys, skipped = (self._dates, len(self._numbers)) if is_date else (self._numbers, 0)

        def place(bound: Bound) -> int:
            return (bisect_right if bound.is_after else bisect_left)(keys, bound.key)

        first, end = max(map(place, lows), default=0), min(map(place, highs), default=len(keys))
        bits = no_rows(self._row_count)
        self._add(bits, skipped + first, skipped + end)
        return bits

    def counts(self, bits: UInt32s) -> dict[Any, int]:
        """How many of some rows have each value that any has."""
        counts = count_by_group(bits, self._rows, self._starts)
        codes = np.flatnonzero(counts).tolist()
        return dict(zip(map(self.values.__getitem__, codes), counts[codes].tolist(), strict=True))

    def _add(self, bits: UInt32s, first_code: int, end_code: int) -> None:
        """Add the rows that have any of ``values[first_code:end_code]``."""
        start, end = self._starts.item(first_code), self._starts.item(end_code)
        if self._has_one_each and end - start > _FEWEST_BETWEEN_CUTS:
            cuts, before = self._before_cuts
            low, high = bisect_left(cuts, start), bisect_right(cuts, end) - 1
            if low < high:
                bits |= before[high] ^ before[low]
                add_rows(bits, self._rows[start : cuts[low]])
                start = cuts[high]
        add_rows(bits, self._rows[start:end])

    @cached_property
    def _codes(self) -> dict[Any, int]:
        """The place of each value among the `values`."""
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _before_cuts(self) -> tuple[list[int], list[UInt32s]]:
        """The cuts, and the set of the rows before each.

        Cuts lie between values, so in a field with few values every range starts and ends at one.
        """
        size = len(self._rows)
        wanted = [*range(0, size, max(size // _CUTS, _FEWEST_BETWEEN_CUTS)), size]
        cuts = np.unique(self._starts[self._starts.searchsorted(wanted)]).tolist()
        before = [no_rows(self._row_count)]
        for start, end in pairwise(cuts):
            before.append(before[-1].copy())
            add_rows(before[-1], self._rows[start:end])
        return cuts, before


def _values_in(cell: Any) -> Collection[Any]:
    items = cell if type(cell) is list else [cell]
    return {item for item in items if type(item) not in (list, dict)}


def _by_kind(values: Iterable[Any]) -> tuple[dict[Any, Any], dict[Any, Any], list[Any]]:
    """The numbers and the dates, in order and with their keys, and the other values."""
    numbers: dict[Any, Any] = {}
    dates: dict[Any, Any] = {}
    others = []
    for value in values:
        if (key := key_of(value)) is None:
            others.append(value)
        else:
            (dates if type(key) is datetime else numbers)[value] = key
    numbers, dates = (dict(sorted(x.items(), key=itemgetter(1))) for x in (numbers, dates))
    return numbers, dates, others
