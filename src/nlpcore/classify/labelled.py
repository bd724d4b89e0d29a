"""Reading texts with their labels from files of any format, and checking those labels."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice, starmap
from typing import Any

import numpy as np

from nlpcore.classify.labelled_batches import JUDGED_LABELS, Batch, Label, kept_rows
from nlpcore.classify.labelled_tables import LabelledTable
from nlpcore.core import files
from nlpcore.core.bad_records import reject
from nlpcore.core.errors import InputError, warn
from nlpcore.core.strings import Strings
from nlpcore.formats.readers import CHUNK_BYTES, TextFile


def read_labelled(file: TextFile, label_field: str) -> tuple[list[str], list[Label]]:
    """Return all the texts of some files, and their labels."""
    all_texts, all_labels = [], []
    for texts, labels in labelled_batches(file, label_field):
        all_texts += texts.tolist()
        all_labels += labels
    return all_texts, all_labels


def labelled_batches(file: TextFile, label_field: str) -> Iterator[Batch]:
    """Yield chunks of texts with their labels. Some mistakes show only after the last one."""
    name, first_labels = files.display_name(file.path), list[Label]()
    for one in file.files():
        for texts, labels in _batches(one, label_field):
            if labels and not first_labels:
                _check_not_swapped(name, texts, labels)
            if labels:
                yield texts, labels
            if len(first_labels) < JUDGED_LABELS:
                first_labels += labels
                if len(first_labels) >= JUDGED_LABELS:
                    _check_labels_recur(name, first_labels)
    if not first_labels:
        raise InputError(f"{name} has no labelled texts")
    _check_labels_recur(name, first_labels)
    _mention_lookalikes(name, first_labels)


def _check_not_swapped(name: str, texts: Strings, labels: list[Label]) -> None:
    if len(set(labels)) >= 2 * len(set(texts.tolist())) > 2:
        raise InputError(f"the texts of {name} recur more than its labels: put the label first")


def _check_labels_recur(name: str, labels: list[Label]) -> None:
    single = [label for label in labels if isinstance(label, str)]
    if len(single) > 20 and len(set(single)) > 0.8 * len(labels):
        raise InputError(
            f"nearly all labels of {name} differ: does its label come first, or have a header?"
        )


def _mention_lookalikes(name: str, labels: list[Label]) -> None:
    names = {x for label in set(labels) for x in ([label] if isinstance(label, str) else label)}
    first_spelling: dict[str, str] = {}
    for label in sorted(names):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if (other := first_spelling.setdefault(plain, label)) != label:
            return warn(f"{name} has the labels {other!r} and {label!r}, which are two classes")


def _batches(file: TextFile, label_field: str) -> Iterator[Batch]:
    if file.format not in ("lines", "tsv"):
        return _record_batches(file, label_field)
    table = LabelledTable(file, label_field)
    if table.is_marked:
        return starmap(table.marked_batch, starmap(table.data_lines, table.chunks()))
    with suppress(ValueError):  # What a pipe or a bad line causes here is raised again below.
        files.check_rereadable(file.path)
        if table.header and LabelledTable(file, label_field).spans_lines():
            return _record_batches(replace(file, format="tsv"), label_field)
    return table.batches()


def _record_batches(file: TextFile, label_field: str) -> Iterator[Batch]:
    header = file.field.casefold(), label_field.casefold()
    for batch in file.batches(CHUNK_BYTES, [label_field]):
        values, done = iter(batch.fields.get(label_field, ())), batch.before
        for texts in batch.texts:
            given = list(islice(values, len(texts)))
            labels, kept = _labels_of(given), np.ones(len(texts), np.bool_)
            odd = {x for x in set(labels) if x is None or str(x).casefold() == header[1]}
            if odd:
                for row in compress(range(len(labels)), map(odd.__contains__, labels)):
                    if labels[row] is None:
                        where = f"{batch.file_name}, record {done + row + 1}"
                        reject(InputError(f"{where}: {given[row]!r:.40} is no label"))
                    # Joined files repeat their header.
                    kept[row] = labels[row] is not None and texts[row].casefold() != header[0]
            done += len(texts)
            yield kept_rows(texts, labels, kept)


def _labels_of(values: list[Any]) -> list[Any]:
    """Each value as a `Label`, or None if it is none."""
    with suppress(TypeError):  # Values are usually hashable, and few are distinct.
        return list(map({value: _label_of(value) for value in set(values)}.__getitem__, values))
    return list(map(_label_of, values))


def _label_of(value: object) -> Label | None:
    if isinstance(value, list):
        names = tuple(name for name in map(_label_of, value) if isinstance(name, str))
        return names if len(names) == len(value) else None
    if not isinstance(value, str | int | float) or value != value:
        return None
    is_whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if is_whole else value).strip() or None
