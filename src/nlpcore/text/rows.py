"""Small tables whose columns are known by their order, such as word pairs and lexicons."""

import csv
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from nlpcore.core import files
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.text.readers import read_texts

# A file, rows, or a map from each first cell to the second or to a map of the rest.
PairsLike: TypeAlias = PathLike | Iterable[Sequence[Any]] | Mapping[str, Any]


class Pair(NamedTuple):
    first: str
    second: str
    weight: float | None


def as_pairs(table: PairsLike, headers: Collection[str], encoding: str = "utf-8") -> Iterator[Pair]:
    """Rows of two strs and perhaps a finite number that is at least 0.

    A first line is a header if its number is none, or if its strs are both among `headers`.
    """
    if isinstance(table, str | os.PathLike):
        rows = _read(table, headers, encoding)
    elif isinstance(table, Mapping):
        rows = ((repr(first), row) for first, rest in table.items() for row in _rows(first, rest))
    else:
        rows = ((f"row {number}", row) for number, row in enumerate(table))
    for place, row in rows:
        is_row = not isinstance(row, str) and len(row) in (2, 3)
        if not (is_row and isinstance(row[0], str) and isinstance(row[1], str)):
            raise InputError(f"{place}: expected two texts and perhaps a number, not {row!r:.60}")
        weight = _number(row[2]) if len(row) == 3 else None
        if weight is not None and not 0 <= weight < math.inf:
            raise InputError(f"{place}: expected a plain number of at least 0, not {row[2]!r:.40}")
        yield Pair(row[0], row[1], weight)


def _rows(first: str, rest: Any) -> list[Sequence[Any]]:
    if isinstance(rest, Mapping):
        return [(first, *item) for item in rest.items()]
    seconds = [rest] if isinstance(rest, str) else rest
    return [(first, *([other] if isinstance(other, str) else other)) for other in seconds]


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def _read(
    path: PathLike, headers: Collection[str], encoding: str
) -> Iterator[tuple[str, Sequence[Any]]]:
    lines = list(enumerate(read_texts(path, encoding=encoding, format="lines"), 1))
    # Rime's dictionaries start with a YAML document.
    start = next((number for number, line in lines[:200] if line == "..."), 0)
    lines = [
        (n, line) for n, line in lines[start:] if line.strip(" \t,;") and not _is_comment(line)
    ]
    sample = [line for _, line in lines[:50]]
    delimiter = next(
        (d for d in "\t;," if 2 * sum(d in line for line in sample) > len(sample)), None
    )
    for index, (number, line) in enumerate(lines):
        cells = line.split(delimiter)
        if delimiter and '"' in line and (delimiter != "\t" or _are_quoted(cells)):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        while len(cells) > 2 and not cells[-1]:
            cells.pop()
        is_named = all(cell.casefold() in headers for cell in cells[:2])
        if index or not (is_named or (len(cells) == 3 and cells[2].isalpha())):
            yield f"{files.display_name(path)}, line {number}", cells


def _is_comment(line: str) -> bool:
    return line == "#" or line.startswith("# ")


def _are_quoted(cells: list[str]) -> bool:
    return any(len(cell) > 2 and cell[0] == cell[-1] == '"' for cell in cells)
