"""Parquet, through pyarrow."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from nlpcore.core import files, json
from nlpcore.core.arrays import Mask
from nlpcore.core.errors import InputError
from nlpcore.core.extras import require
from nlpcore.core.files import PathLike
from nlpcore.text._arrow import Column
from nlpcore.text.records.base import Added, BadRecord, Batch, Records, Writer

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq
else:
    pa, pq = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")

_READ_BUFFER = 1 << 20
_ROW_GROUP_BYTES = 32 << 20

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_DATASETS_SCHEMA = b"huggingface"
_PLAIN = None, 0, 1  # the name, start and step of an index that says nothing


class Parquet(Records):
    def __init__(self, path: PathLike, field: str, added: Mapping[str, type] | None) -> None:
        super().__init__(os.fspath(path), field, added)
        files.check_rereadable(path)

    def batches(self, chunk_bytes: int) -> Iterator[Batch]:
        columns, row = None if self.is_for_writing else [self.field], 0
        with self._explained(), self._file as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            rows = min(max(chunk_bytes * file.metadata.num_rows // max(size, 1), 64), 1 << 14)
            for records in file.iter_batches(rows, columns=columns, use_threads=False):
                bad, count = self._nulls(records, row), len(records)
                if self.is_for_writing and (index := self._range_index):
                    ids = index["start"] + index["step"] * np.arange(row, row + count)
                    records = records.append_column(index["field_name"], pa.array(ids, "int64"))
                if bad:
                    records = _only(records, ~_is_null(records[self.field]))
                yield Batch(list(Column(records[self.field]).chunks(chunk_bytes)), records, bad)
                row += count

    def values(self, chunk_bytes: int) -> Iterator[Any]:
        with self._explained(), pq.ParquetFile(self.name) as file:
            if self.field not in file.schema_arrow.names:
                raise self._no_such_field(self.name, file.schema_arrow.names)
            yield from file.read([self.field]).column(0).to_pylist()

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[Writer]:
        schema = self._output_schema()
        pending: list[Any] = []
        pending_bytes = 0

        def write(batch: Batch, added: Added, kept: Mask) -> None:
            nonlocal pending_bytes
            records = pa.record_batch([*batch.records.columns, *added.values()], schema=schema)
            pending.append(_only(records, kept))
            pending_bytes += pending[-1].nbytes
            if pending_bytes >= _ROW_GROUP_BYTES:
                flush()

        def flush() -> None:
            nonlocal pending_bytes
            if sum(map(len, pending)):
                output.write_table(pa.Table.from_batches(pending))
            pending.clear()
            pending_bytes = 0

        with pq.ParquetWriter(stream, schema, **self._storage_options()) as output:
            yield write
            flush()

    def _output_schema(self) -> Any:
        schema = self._file.schema_arrow
        notes = dict(schema.metadata or {})
        if index := self._range_index:
            schema = schema.append(pa.field(index["field_name"], "int64"))
            pandas = schema.pandas_metadata | {"index_columns": [index["field_name"]]}
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            pandas["columns"].append({key: index[key] for key in ("name", "field_name")} | types)
            notes[b"pandas"] = json.dumps(pandas)
        kinds = {name: "double" if kind is float else "string" for name, kind in self.added.items()}
        for name, kind in kinds.items():
            schema = schema.append(pa.field(name, kind))
        # These tools keep schemas of their own, and would not see the new columns.
        if _SPARK_SCHEMA in notes:
            spark = json.loads(notes[_SPARK_SCHEMA])
            spark["fields"] += [
                {"name": name, "type": kind, "nullable": True, "metadata": {}}
                for name, kind in kinds.items()
            ]
            notes[_SPARK_SCHEMA] = json.dumps(spark)
        if _DATASETS_SCHEMA in notes:
            datasets = json.loads(notes[_DATASETS_SCHEMA])
            datasets.get("info", {}).get("features", {}).update(
                {name: {"dtype": kind, "_type": "Value"} for name, kind in kinds.items()}
            )
            notes[_DATASETS_SCHEMA] = json.dumps(datasets)
        return schema.with_metadata(notes)

    @cached_property
    def _range_index(self) -> dict[str, Any] | None:
        """pandas stores consecutive ids as a range alone, which dropping a row would spoil."""
        schema = self._file.schema_arrow
        index = next(iter((schema.pandas_metadata or {}).get("index_columns", ())), None)
        if not isinstance(index, dict) or (index["name"], index["start"], index["step"]) == _PLAIN:
            return None
        if len(range(index["start"], index["stop"], index["step"])) != self._file.metadata.num_rows:
            return None  # and pandas ignores it too
        taken = [*schema.names, *self.added]
        is_free = isinstance(index["name"], str) and index["name"] not in taken
        return index | {"field_name": index["name"] if is_free else "__index_level_0__"}

    def _storage_options(self) -> dict[str, Any]:
        """The codec of the input's texts, and its way of storing times."""
        metadata, codec = self._file.metadata, "SNAPPY"
        leaves = list(map(metadata.schema.column, range(metadata.num_columns)))
        if metadata.num_row_groups:
            texts = [leaf.path for leaf in leaves].index(self.field)
            codec = metadata.row_group(0).column(texts).compression
        return {
            "compression": {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec),
            "use_deprecated_int96_timestamps": any(x.physical_type == "INT96" for x in leaves),
        }

    @cached_property
    def _file(self) -> Any:
        with self._explained():
            # In nanoseconds, the INT96 times that Spark writes would wrap round after 2262.
            file = pq.ParquetFile(
                self.name,
                buffer_size=_READ_BUFFER,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
            )
        schema = file.schema_arrow
        if self.field not in schema.names:
            raise self._no_such_field(self.name, schema.names)
        if not Column(pa.array([], kind := schema.field(self.field).type)).holds_strings:
            raise InputError(f"{self.name}: {self.field!r} holds {kind}, not strings")
        self._check_new(self.name, schema.names)
        return file

    def _nulls(self, records: Any, rows_before: int) -> list[BadRecord]:
        texts = records[self.field]
        if self.allows_null or not texts.null_count:
            return []
        return [
            BadRecord(
                InputError(f"{self.name}, row {rows_before + row + 1}: {self.field!r} is null"),
                _as_json(records, row),
            )
            for row in _is_null(texts).nonzero()[0].tolist()
        ]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise InputError(f"{self.name} is damaged or not Parquet: {error}") from error


def _is_null(column: Any) -> Mask:
    return np.asarray(column.is_null())


def _only(records: Any, kept: Mask) -> Any:
    try:
        return records if kept.all() else records.filter(kept)
    except pa.ArrowNotImplementedError:  # for view types
        runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2).tolist()
        return pa.concat_batches([records[:0], *(records[start:stop] for start, stop in runs)])


def _as_json(records: Any, row: int) -> bytes:
    """For people to read: what JSON has no type for is described."""
    values = {}
    for name, column in zip(records.schema.names, records.columns, strict=True):
        try:
            values[name] = column[row].as_py()
        except (OverflowError, ValueError):  # a time that Python cannot hold
            values[name] = f"<{column.type}>"
    return json.dumps_anything(values) + b"\n"
