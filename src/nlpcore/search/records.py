"""Indexing files of records, with their ids and fields, in one pass."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings, concatenated
from nlpcore.formats.readers import Chunked, TextFile, as_number
from nlpcore.formats.records.base import Columns
from nlpcore.search.ids import is_id
from nlpcore.search.index import SearchIndex


def index_records(
    index: SearchIndex,
    texts: TextFile,
    stored: Sequence[str],
    id_field: str | None,
    quality_field: str | None,
) -> SearchIndex:
    """Fit `index`. The fields that it searches are stored too."""
    searched = [name for name in index.field_weights or () if name != "text"]
    stored = [*searched, *stored]
    # A record may lack a field that is named here, so with others to search it needs no text.
    optional = [texts.field] if searched else []
    names = list(dict.fromkeys(filter(None, [*optional, *stored, id_field, quality_field])))
    if not names:
        return index.fit(texts)
    # These grow while the texts are read, and `fit` looks at them only after that.
    ids, quality, fields = dict[Any, None](), list[float](), {name: list[Any]() for name in stored}

    def admit(columns: Columns, row: int, where: str) -> None:
        """Check a record, and only if all is well, keep its id and its quality."""
        for name in searched:
            _check_text(columns[name][row], name, where)
        if id_field and (not is_id(id := columns[id_field][row]) or id == ""):
            raise InputError(f"{where}: an id is a text or a 64-bit integer, not {id!r:.40}")
        if id_field and id in ids:
            raise InputError(f"{where}: the id {id!r:.40} is given twice")
        if quality_field:
            value = as_number(columns[quality_field][row], quality_field, where)
            if not 0 <= value < math.inf:
                raise InputError(f"{where}: a quality is a finite number of at least 0")
            quality.append(value)
        if id_field:
            ids[id] = None

    def chunks(chunk_bytes: int) -> Iterator[Strings]:
        """The texts stay packed, since this thread is the one that all the others wait for."""
        for batch in texts.batches(chunk_bytes, names):
            kept = np.ones(batch.size, np.bool_)
            for row in range(batch.size):
                try:
                    admit(batch.fields, row, f"{batch.file_name}, record {batch.before + row + 1}")
                except InputError as error:
                    texts.reject(error)
                    kept[row] = False
            for name, column in fields.items():
                column.extend(compress(batch.fields.get(name, ()), kept.data))
            yield from batch.texts if kept.all() else [concatenated(batch.texts).only(kept)]

    return index.fit(
        Chunked(chunks),
        ids.keys() if id_field else None,
        fields=fields or None,
        quality=quality if quality_field else None,
    )


def _check_text(value: object, name: str, where: str) -> None:
    items = value if isinstance(value, list) else ["" if value is None else value]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"{where}: {name!r} is {value!r:.40}, not a string or a list of them")
