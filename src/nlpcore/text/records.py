"""One field of each record of a JSONL, CSV, TSV or Parquet file."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.text._strings import MAX_TEXT_BYTES

_DELIMITERS = ",;\t|"

# How far down a table its header may be, below titles and comments.
_HEADER_LINES = 50

_PARQUET_ROWS = 4096


def jsonl_field(lines: Iterable[str], name: str, field: str) -> Iterator[str]:
    import orjson

    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {number}: not JSON ({error.msg}). JSONL has one object a line"
            ) from None
        if not isinstance(record, dict):
            raise InputError(f"{name}, line {number}: expected one JSON object a line")
        if field not in record:
            raise _no_such_field(f"{name}, line {number}", field, record)
        if not isinstance(text := record[field], str | None):
            raise InputError(f"{name}, line {number}: {field!r} is {text!r:.40}, not a string")
        yield text or ""


def table_field(lines: Iterable[str], name: str, field: str, is_tsv: bool) -> Iterator[str]:
    """A column of delimited text. The header is the first row that names `field`."""
    lines = iter(lines)
    top = list(islice(lines, _HEADER_LINES))
    if not any(top):
        return
    header_at, delimiter, header = _find_header(top, name, field, is_tsv)
    column = header.index(field.casefold())

    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    body = (line + "\n" for line in chain(top[header_at + 1 :], lines))
    reader = csv.reader(body, delimiter=delimiter, strict=True)
    line = header_at + 2
    try:
        for row in reader:
            if len(header) > 1 and not "".join(row).strip():
                pass  # a blank row; in a table of one column it is an empty text
            elif len(row) < len(header) > 1 or any(row[len(header) :]):
                raise InputError(
                    f"{name}, line {line}: {len(row)} fields under a header of {len(header)}. "
                    f"Put text that holds {delimiter!r} in double quotes"
                )
            else:
                yield row[column] if row else ""
            line = header_at + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: {error}. A field that starts with a quote must end with one; "
            "to read whole lines as they are, use format='lines' or --format lines"
        ) from None


def parquet_field(path: PathLike, field: str) -> Iterator[Any]:
    """The column, as Arrow arrays."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ImportError("reading Parquet needs pyarrow: install nlpcore[parquet]") from None

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if field not in file.schema_arrow.names:
                raise _no_such_field(str(path), field, file.schema_arrow.names)
            for batch in file.iter_batches(_PARQUET_ROWS, columns=[field]):
                yield batch.column(0)
    except pyarrow.ArrowInvalid as error:
        raise InputError(f"{path} is damaged or not Parquet: {error}") from error


def _find_header(top: list[str], name: str, field: str, is_tsv: bool) -> tuple[int, str, list[str]]:
    delimiters = sorted(_DELIMITERS, key=lambda delimiter: (delimiter == "\t") != is_tsv)
    for index, line in enumerate(top):
        for delimiter in delimiters:
            cells = _cells(line, delimiter)
            header = [cell.casefold() for cell in cells]
            if header.count(field.casefold()) > 1:
                raise InputError(f"{name}, line {index + 1}: two columns are named {field!r}")
            if field.casefold() in header:
                return index, delimiter, header
    first = next(filter(None, top))
    raise _no_such_field(name, field, _cells(first, max(delimiters, key=first.count)))


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    except csv.Error:  # a title may hold anything
        return []


def _no_such_field(where: str, field: str, found: Iterable[str]) -> InputError:
    names = ", ".join(f"{name!r:.30}" for name in islice(found, 10))
    return InputError(
        f"{where}: no field {field!r} among {names}. Choose one with field= or --field"
    )
