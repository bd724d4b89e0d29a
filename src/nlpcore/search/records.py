"""Indexing files of records, with their ids and fields, in one pass."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings
from nlpcore.formats.readers import Chunked, TextFile, as_number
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

    def document(text: str, record: dict[str, Any], where: str) -> str:
        for name in searched:
            _check_text(record[name], name, where)
        if id_field and (not isinstance(id := record[id_field], str | int) or id == ""):
            raise InputError(f"{where}: an id is a text or an integer, not {id!r:.40}")
        if id_field and record[id_field] in ids:
            raise InputError(f"{where}: the id {record[id_field]!r:.40} is given twice")
        if quality_field:
            value = as_number(record[quality_field], quality_field, where)
            if not 0 <= value < math.inf:
                raise InputError(f"{where}: a quality is a finite number of at least 0")
            quality.append(value)
        if id_field:
            ids[record[id_field]] = None
        for name, column in fields.items():
            column.append(record[name])
        return text

    def chunks(chunk_bytes: int) -> Iterator[Strings]:
        file_name, number = "", 0
        for batch in texts.batches(chunk_bytes, names):
            file_name, number = batch.file_name, number if batch.file_name == file_name else 0
            documents, columns = [], [batch.fields.get(name, ()) for name in names]
            for text, *values in zip(batch.text_list(), *columns, strict=True):
                record, number = dict(zip(names, values, strict=True)), number + 1
                try:
                    documents.append(document(text, record, f"{file_name}, record {number}"))
                except InputError as error:
                    texts.reject(error)
            yield Strings(documents)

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
