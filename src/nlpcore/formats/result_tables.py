"""Writing a table of results to a file, in the format that its name gives."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO, TypeAlias

from nlpcore.core import files
from nlpcore.core.extras import require
from nlpcore.core.files import PathLike
from nlpcore.formats import json
from nlpcore.formats.folders import check_parquet_name, format_of
from nlpcore.formats.values import ARROW_TYPES, cell

Row: TypeAlias = Sequence[Any]

_ROWS_AT_A_TIME = 1 << 16


def check_table(path: PathLike) -> None:
    """Refuse a file that cannot be written, before any work is done."""
    files.check_writable(path)
    if files.format_suffix(path) in (".html", ".htm", ".xlsx", ".xls"):
        raise ValueError(
            f"a table is written as .csv, .tsv, .jsonl or .parquet, unlike {files.place(path)}"
        )
    if format_of(path) == "parquet":
        require("pyarrow", "parquet")
        check_parquet_name(path)


def write_table(
    path: PathLike, columns: dict[str, type], rows: Iterable[Row], heads_tsv: bool = True
) -> None:
    """`columns` has the name and the type of each. A suffix of no known format gives TSV."""
    format, pending = format_of(path), iter(rows)
    batches = iter(lambda: list(islice(pending, _ROWS_AT_A_TIME)), [])
    with files.writing(path) as stream:
        if format == "parquet":
            _write_parquet(stream, columns, batches)
        elif format == "jsonl":
            records = (dict(zip(columns, row, strict=True)) for row in pending)
            stream.writelines(json.dumps(record) + b"\n" for record in records)
        else:
            delimiter = "," if format == "csv" else "\t"
            if heads_tsv or format == "csv":
                stream.write(_delimited([list(columns)], delimiter))
            stream.writelines(_delimited(batch, delimiter) for batch in batches)


def _delimited(rows: list[Any], delimiter: str) -> bytes:
    return "".join(delimiter.join(map(cell, row)) + "\n" for row in rows).encode()


def _write_parquet(
    stream: BinaryIO, columns: dict[str, type], batches: Iterator[list[Row]]
) -> None:
    pa, pq = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    schema = pa.schema({name: ARROW_TYPES[kind] for name, kind in columns.items()})
    with pq.ParquetWriter(stream, schema) as writer:
        for batch in batches:
            cells = zip(columns.values(), zip(*batch, strict=True), strict=True)
            arrays = [list(map(kind, column)) for kind, column in cells]
            writer.write_table(pa.table(arrays, schema=schema))
