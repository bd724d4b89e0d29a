"""Reading the values that come with some texts, from lists, columns and tables."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TypeAlias

from nlpcore.core.errors import InputError
from nlpcore.formats import json
from nlpcore.text.sources import python_values

# A record for each document, or a column for each field.
Fields: TypeAlias = Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]]


def counted(name: str, values: Iterable[Any], count: int) -> list[Any]:
    """The values as a list, after checking that there is one for each of `count` texts."""
    if isinstance(values, str):
        raise TypeError(f"{name} must have a value for each text, and not be one str")
    values = json.in_microseconds(values)
    values = python_values(values) if hasattr(values, "to_pylist") else values
    listed = values.tolist() if hasattr(values, "tolist") else list(values)
    if len(listed) != count:
        raise InputError(f"there are {count:,} texts, but {len(listed):,} values of {name}")
    return list(listed)


def records_of(fields: Any, count: int) -> list[dict[str, Any]]:
    """A new dict of fields for each of `count` documents."""
    # Tables of polars and pyarrow iterate their columns.
    if hasattr(fields, "to_dicts"):
        fields = fields.to_dicts()
    elif hasattr(fields, "column_names") and hasattr(fields, "columns"):
        fields = dict(zip(fields.column_names, fields.columns, strict=True))
    if not hasattr(fields, "items"):
        return list(map(_record, counted("fields", fields, count)))
    records: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, column in fields.items():
        for record, value in zip(records, counted(name, column, count), strict=True):
            record[name] = value
    return records


def searched_items(name: str, value: object) -> list[str]:
    """The texts of a field that is searched, of which there is at least one."""
    if isinstance(value, str):
        return [value]
    plain = json.loads(json.dumps(value))  # which turns each kind of missing value into None
    if isinstance(plain, dict):
        raise InputError(f"the field {name!r} is searched, so it cannot be {value!r:.40}")
    if isinstance(plain, list):
        return [text for item in plain for text in searched_items(name, item)] or [""]
    return ["" if plain is None else str(plain)]


def joined_texts(text: str | None, fields: Mapping[str, Any], searched: Iterable[str]) -> str:
    """All that is both searched and stored of a document: those of its fields, then its text."""
    others = [searched_items(name, fields[name]) for name in searched if name in fields]
    return "\n".join(chain(*others, [text or ""]))


def _record(fields: object) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        raise TypeError(f"a document's fields are a map, not {fields!r:.40}")
    return dict(fields)
