"""Writing records in another format than their own: WET as JSONL, and either as Parquet."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from typing import BinaryIO

import numpy as np

from nlpcore.core.errors import InputError, warn
from nlpcore.formats import values
from nlpcore.formats.records import nesting, shapes
from nlpcore.formats.records._json_tree import quoted
from nlpcore.formats.records._splicing import between, spans, spliced
from nlpcore.formats.records._warc import header
from nlpcore.formats.records.base import Batch, Changes, Records, Renderer, Writer
from nlpcore.formats.records.jsonl import as_json, spelt_as_json
from nlpcore.formats.records.wet import HEADERS, Wet

# The last is not called "language", which is what jobs call their own verdict.
_WET_COLUMNS = {name: HEADERS[name] for name in ("id", "url", "date")} | {
    "content_language": HEADERS["language"]
}
_ADDED_HEADER = re.compile(r"(?im)^(?!warc-|content-)([\w.-]+):")


def converter(
    records: Records, format: str, types: Mapping[str, type], shape: shapes.Shape
) -> Renderer:
    """What writes WET or JSONL in a format, with added `types`. JSONL must come with its shape."""
    renderer: Renderer = records
    if isinstance(records, Wet):
        renderer, shape = _WetAsJson(types), dict.fromkeys([*_WET_COLUMNS, "text"], "str")
    if format == "jsonl":
        return renderer
    from nlpcore.formats.records.json_as_parquet import JsonAsParquet

    if shape == shapes.NULL:  # There are no records.
        shape = shapes.with_field(shape, records.field, str)
    shape = reduce(lambda shape, field: shapes.with_field(shape, *field), types.items(), shape)
    return JsonAsParquet(renderer, records.name, shape)


class _WetAsJson:
    def __init__(self, types: Mapping[str, type]) -> None:
        for name in types:
            if (column := name.partition(".")[0]) in (*_WET_COLUMNS, "text"):
                raise InputError(
                    f"WET gives a field {column!r} already: give the new one another name"
                )

    def rendered(self, batch: Batch, changes: Changes) -> bytes:
        heads, bodies = batch.records
        if not batch.before and (added := _ADDED_HEADER.search(heads[0])):
            warn(
                f"the header {added[1]!r} of WET gets no column, nor does any other that a job "
                "added: change the format with suffix= in the job that adds them"
            )
        parts: nesting.Parts = [b"{"]
        for name, key in _WET_COLUMNS.items():
            parts += (
                f'"{name}": '.encode(),
                values.spelt(header(heads, key), str, "null", as_json),
                b", ",
            )
        # A dropped record is not worth escaping.
        starts, ends = spans(texts := bodies if changes.texts is None else changes.texts)
        texts = between(texts, starts, np.where(changes.kept, ends, starts))
        objects = spliced([*parts, b'"text": ', quoted(texts), b"}"], np.ones_like(changes.kept))[1]
        parts = nesting.with_added(objects, spelt_as_json(changes))
        return spliced([*parts, b"\n"], changes.kept)[0]

    @contextmanager
    def writer(self, stream: BinaryIO, types: Mapping[str, type]) -> Iterator[Writer]:
        yield stream.write
