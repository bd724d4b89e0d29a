"""Parquet, through pyarrow."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO

import orjson

from nlpcore.core.arrays import Mask
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.text._arrow import Column
from nlpcore.text.records.base import Added, BadRecord, Batch, Records, Writer

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise ImportError("Parquet needs the extra nlpcore[parquet]") from None

_READ_BUFFER = 1 << 20
_ROW_GROUP_BYTES = 32 << 20


class Parquet(Records):
    def __init__(self, path: PathLike, field: str, added: Mapping[str, type] | None) -> None:
        super().__init__(os.fspath(path), field, added)

    def batches(self, chunk_bytes: int) -> Iterator[Batch]:
        columns, row = None if self.is_for_writing else [self.field], 0
        with self._explained(), self._file as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            rows = min(max(chunk_bytes * file.metadata.num_rows // max(size, 1), 64), 1 << 14)
            for records in file.iter_batches(rows, columns=columns, use_threads=False):
                bad, count = self._nulls(records, row), len(records)
                if bad:
                    records = records.filter(records[self.field].is_valid())
                yield Batch(list(Column(records[self.field]).chunks(chunk_bytes)), records, bad)
                row += count

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[Writer]:
        schema, metadata = self._file.schema_arrow, self._file.metadata
        for name, kind in self.added.items():
            schema = schema.append(pa.field(name, pa.float64() if kind is float else pa.string()))
        codec = metadata.row_group(0).column(0).compression if metadata.num_row_groups else "SNAPPY"
        pending: list[Any] = []
        pending_bytes = 0

        def write(batch: Batch, added: Added, kept: Mask) -> None:
            nonlocal pending_bytes
            records = pa.record_batch([*batch.records.columns, *added.values()], schema=schema)
            pending.append(records if kept.all() else records.filter(kept))
            pending_bytes += pending[-1].nbytes
            if pending_bytes >= _ROW_GROUP_BYTES:
                flush()

        def flush() -> None:
            nonlocal pending_bytes
            if sum(map(len, pending)):
                output.write_table(pa.Table.from_batches(pending))
            pending.clear()
            pending_bytes = 0

        compression = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec)
        with pq.ParquetWriter(stream, schema, compression=compression) as output:
            yield write
            flush()

    @cached_property
    def _file(self) -> Any:
        with self._explained():
            file = pq.ParquetFile(self.name, buffer_size=_READ_BUFFER, pre_buffer=False)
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
                orjson.dumps(records.slice(row, 1).to_pylist()[0], str, orjson.OPT_APPEND_NEWLINE),
            )
            for row in texts.is_null().to_numpy(zero_copy_only=False).nonzero()[0].tolist()
        ]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise InputError(f"{self.name} is damaged or not Parquet: {error}") from error
