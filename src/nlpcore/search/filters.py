"""Which documents a `where` allows."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core.arrays import UInt32s
from nlpcore.core.errors import warn
from nlpcore.formats import json
from nlpcore.search._bits import add_rows, no_rows
from nlpcore.search.columns import Bound, Column, key_of
from nlpcore.search.ids import Id, Ids, check_id, is_id
from nlpcore.search.segments import Part

# The wanted values or ranges of some fields, a test of a document's fields, or ids.
Filter: TypeAlias = Mapping[str, Any] | Callable[[dict[str, Any]], object] | Collection[Id]

_OPERATORS = ("$eq", "$ne", "$in", "$nin", "$gt", "$gte", "$lt", "$lte")
_DAY_LENGTH = len("2021-03-01")


def allowed_rows(parts: Sequence[Part], where: Filter) -> list[UInt32s]:
    """A set of live rows for each part."""
    if callable(where):
        return [_bits_of(part, _passing(part, where)) for part in parts]
    if isinstance(where, Mapping):
        allowed = [part.deletions.live for part in parts]
        for name, wanted in where.items():
            condition, columns = _Condition(str(name), wanted), columns_of(parts, str(name))
            condition.warn_if_unfit(columns)
            allowed = [condition.narrowed(*pair) for pair in zip(allowed, columns, strict=True)]
        return allowed
    if isinstance(where, str):
        raise TypeError("where is a map from fields to values, a function of the fields, or ids")
    ids = Ids.of(filter(is_id, _forms("the id", list(map(check_id, where)))))
    return [_bits_of(part, (rows := part.rows_of(ids))[rows >= 0]) for part in parts]


def columns_of(parts: Sequence[Part], name: str) -> list[Column]:
    columns = [part.segment.documents.column(name) for part in parts]
    if columns and not any(column.values for column in columns):
        warn(f"no document was stored with the field {name!r}")
    return columns


class _Values(NamedTuple):
    """Alternatives for a field. A date matches however it is written, and a day its times too."""

    forms: list[Any]
    periods: list[tuple[Bound, Bound]]

    def rows_in(self, column: Column) -> UInt32s:
        bits = column.rows_with(self.forms)
        for start, end in self.periods:
            bits |= column.rows_between([start], [end])
        return bits


class _Condition:
    """All that is asked of one field."""

    def __init__(self, name: str, wanted: Any) -> None:
        self._subject = f"the field {name!r}"
        self._wanted: list[_Values] = []
        self._unwanted: list[_Values] = []
        self._lows: list[Bound] = []
        self._highs: list[Bound] = []
        for operator, value in wanted.items() if isinstance(wanted, Mapping) else [("$in", wanted)]:
            if operator not in _OPERATORS:
                raise TypeError(
                    f"{self._subject} can be matched with a value or a list of them, or by "
                    f"{', '.join(_OPERATORS)}, but not by {operator!r}"
                )
            if operator in ("$eq", "$in"):
                self._wanted.append(self._values(value))
            elif operator in ("$ne", "$nin"):
                self._unwanted.append(self._values(value))
            else:
                bounds = self._lows if operator in ("$gt", "$gte") else self._highs
                bounds.append(self._bound(value, is_after=operator in ("$gt", "$lte")))
        if len({isinstance(bound.key, datetime) for bound in self._lows + self._highs}) > 1:
            raise TypeError(f"{self._subject} cannot lie between a number and a date")

    def warn_if_unfit(self, columns: Sequence[Column]) -> None:
        bounds, filled = self._lows + self._highs, [column for column in columns if column.values]
        if bounds and filled and not any(column.has_keys_like(bounds[0].key) for column in filled):
            kind = "date" if isinstance(bounds[0].key, datetime) else "number"
            warn(f"{self._subject} is compared with a {kind}, but no document has one there")

    def narrowed(self, bits: UInt32s, column: Column) -> UInt32s:
        for values in self._wanted:
            bits = bits & values.rows_in(column)
        for values in self._unwanted:
            bits = bits & ~values.rows_in(column)
        if self._lows or self._highs:
            bits = bits & column.rows_between(self._lows, self._highs)
        return bits

    def _values(self, wanted: Any) -> _Values:
        forms = _forms(self._subject, wanted)
        dates = [form for form in forms if isinstance(key_of(form), datetime)]
        return _Values(forms, [(self._bound(x, False), self._bound(x, True)) for x in dates])

    def _bound(self, value: Any, is_after: bool) -> Bound:
        is_infinite = isinstance(value, float) and math.isinf(value)
        plain = value if is_infinite else json.loads(json.dumps(value))
        if (key := key_of(plain)) is None:
            raise TypeError(
                f"{self._subject} can be compared with a number or an ISO date, not {value!r:.40}"
            )
        if isinstance(key, datetime) and len(plain) == _DAY_LENGTH and is_after:
            key = datetime.combine(key, time.max)  # A day lasts until its end.
        return Bound(key, is_after)


def _passing(part: Part, test: Callable[[dict[str, Any]], object]) -> list[int]:
    """The live rows whose fields pass a test."""
    records = zip(part.deletions.kept().tolist(), part.segment.documents.all_fields(), strict=True)
    return [row for row, (is_live, fields) in enumerate(records) if is_live and test(fields)]


def _bits_of(part: Part, rows: ArrayLike) -> UInt32s:
    bits = no_rows(part.deletions.row_count)
    add_rows(bits, np.array(rows, np.uint32))
    return bits


def _forms(subject: str, wanted: Any) -> list[Any]:
    """The stored values that match `wanted`, which is one value or several.

    Values from a URL or a CSV file are all strs, so a number also matches the str that spells it.
    """
    is_many = isinstance(wanted, Iterable) and not isinstance(wanted, str | Mapping)
    forms: list[Any] = []
    values = list(map(json.in_microseconds, wanted if is_many else [wanted]))
    for value in json.loads(json.dumps(values)):
        if isinstance(value, list | dict):
            raise TypeError(
                f"{subject} can be matched with a value or a list of them, not {value!r}"
            )
        forms += _forms_of(value)
    # A column of float32 holds the nearest such number to the one that was written.
    return forms + [float(np.float32(x)) for x in forms if isinstance(x, float) and x % 1]


def _forms_of(value: str | float | None) -> Iterator[Any]:
    yield value
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value.lower()), int | float):  # booleans too
                yield parsed
    elif value is not None:
        yield json.dumps(value).decode()
        if isinstance(value, float) and value.is_integer():
            yield str(int(value))
