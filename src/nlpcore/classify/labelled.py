"""Files of texts with labels: records, small tables, and fastText's ``__label__`` lines."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice, starmap
from typing import Any, TypeAlias

import numpy as np

from nlpcore.classify._marked import split_marked
from nlpcore.core import files
from nlpcore.core.arrays import Int64s, offsets_of
from nlpcore.core.bad_records import reject
from nlpcore.core.errors import InputError, warn
from nlpcore.core.strings import Strings
from nlpcore.formats.numbers import is_number, is_word
from nlpcore.formats.readers import CHUNK_BYTES, TextFile
from nlpcore.formats.tables import SAMPLE_ROWS, Row, Table, split, split_lines

# A text's one label, or all its labels where the file lists them.
Label: TypeAlias = str | tuple[str, ...]
Batch: TypeAlias = tuple[Strings, list[Label]]

_LABEL_NAMES = re.compile(r"label|category|class|sentiment|polarity|target|topic|类别|标签", re.I)
_TEXT_NAMES = re.compile(r"text|content|review|sentence|body|document|message|内容|文本|评论", re.I)
_MARK = re.compile(r"(?:^|\s)__label__")
_LONGEST_LABEL = 200
_NAME_THEM = "name its two columns with label_field= and field="
_JUDGED_LABELS = 100_000  # If nearly all of this many differ, the rest need not be read.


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
            if len(first_labels) < _JUDGED_LABELS:
                first_labels += labels
                if len(first_labels) >= _JUDGED_LABELS:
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
    table = _LabelledTable(file, label_field)
    if table.is_marked:
        return starmap(table.marked_batch, starmap(table.data_lines, table.chunks()))
    with suppress(ValueError):  # What a pipe or a bad line causes here is raised again below.
        files.check_rereadable(file.path)
        if table.header and _LabelledTable(file, label_field).spans_lines():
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
            for row in [row for row, label in enumerate(labels) if label in odd] if odd else ():
                if labels[row] is None:
                    where = f"{batch.file_name}, record {done + row + 1}"
                    reject(InputError(f"{where}: {given[row]!r:.40} is no label"))
                # Joined files repeat their header.
                kept[row] = labels[row] is not None and texts[row].casefold() != header[0]
            done += len(texts)
            yield _only(texts, labels, kept)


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


def _only(texts: Strings, labels: list[Any], kept: Any) -> Batch:
    if kept.all():
        return texts, labels
    return texts.take(np.flatnonzero(kept).astype(np.int32)), list(compress(labels, kept))


class _LabelledTable(Table):
    """Lines of a label, a tab and a text, or any columns under a header that names the two.

    Attributes:
        is_marked: Whether the lines are fastText's instead, as most of the first ones show.
    """

    def __init__(self, file: TextFile, label_field: str) -> None:
        self.columns = re.escape(label_field.casefold()), re.escape(file.field.casefold())
        super().__init__(file.path, file.encoding)
        self._open_quote = re.compile(f'(?:^|{self.separator})"(?:[^"]|"")*+$')

    def read_declarations(self) -> None:
        lines = islice((line for _, line in self.peek() if line.strip()), SAMPLE_ROWS)
        marks = [bool(_MARK.search(line)) for line in lines if not line.startswith("#")]
        self.is_marked = 2 * sum(marks) > len(marks)

    def find_separator(self, lines: list[str]) -> str:
        named = (x for x in "\t,;" for line in lines[:10] if self.named_places(split(line, x)))
        return next(named, "\t")

    def find_header(self, rows: list[Row], header: bool | None) -> list[Row]:
        return rows if self.is_marked else super().find_header(rows, header)

    def could_be_data(self, cells: list[str], below: Sequence[Row]) -> bool:
        return len(cells) > 1

    def is_title(self, row: Row, below: list[Row], header: bool | None) -> bool:
        return len(row.cells) < 2 and row.cells[0].split()[0] not in {x.cells[0] for x in below}

    def is_comment(self, number: int, line: str) -> bool:
        return not _MARK.search(line) if self.is_marked else super().is_comment(number, line)

    def spans_lines(self) -> bool:
        """Whether a cell in quotes goes on past its line, as only that of a record can."""
        return any(self._open_quote.search(line) for _, line in self.lines() if '"' in line)

    def marked_batch(self, numbers: Int64s, lines: Strings) -> Batch:
        texts, names = split_marked(lines)
        spaced = names.tolist()
        wrong = {words for words in set(spaced) if not words or "__label__" in words}
        kept = ~np.fromiter(map(wrong.__contains__, spaced), np.bool_, len(spaced))
        for row in np.flatnonzero(~kept).tolist():
            if lines[row].strip():
                expected = "labels that start with __label__, with a space after each"
                self.reject(Row(numbers[row], lines[row], []), expected)
        listed = {words: tuple(dict.fromkeys(words[:-1].split(" "))) for words in set(spaced)}
        labels = {words: names if names[1:] else names[0] for words, names in listed.items()}
        return _only(texts, list(map(labels.__getitem__, spaced)), kept)

    def batches(self) -> Iterator[Batch]:
        if self.header and not self.named_places(self.header):
            raise self.error(self.start, f"this is a header: {_NAME_THEM}")
        if self.sample and not self.header and all(len(row.cells) > 2 for row in self.sample):
            problem = "there are more columns than a label and a text. Give the file a header"
            raise self.error(self.sample[0].number, f"{problem}, and {_NAME_THEM}")
        counts = Counter[Label]()
        for numbers, lines in starmap(self.data_lines, self.chunks()):
            texts, labels = self._batch(numbers, lines)
            if not self.header and len(counts) < _JUDGED_LABELS:
                counts.update(labels)
            yield texts, labels
        if self.sample and not self.header:
            self._check_no_header(counts)

    def _batch(self, numbers: Int64s, lines: Strings) -> Batch:
        label_at, text_at = self.required_places
        cells, sizes = split_lines(lines, self.separator)
        firsts = offsets_of(sizes)[:-1].astype(np.int32)
        if not self.header and (sizes == 2).all():
            names = cells.take(firsts)
            if ((names.lengths() > 0) & (names.lengths() <= _LONGEST_LABEL)).all():
                return cells.take(firsts + 1), [*names.tolist()]
        texts, labels, every_cell = list[str](), list[Label](), cells.tolist()
        for number, line, first, size in zip(numbers, lines.tolist(), firsts, sizes, strict=True):
            row = Row(number, line, every_cell[first : first + size])
            if self.header and '"' in line and self._open_quote.search(line):
                raise self.error(number, "a text goes on past its line: pass a file, not a pipe")
            filled = row.cells + [""] * len(self.header or "..")
            is_whole = self.separator in line and size <= len(self.header or row.cells)
            if is_whole and 0 < len(label := filled[label_at].strip()) <= _LONGEST_LABEL:
                texts.append(filled[text_at] if self.header else "\t".join(row.cells[1:]))
                labels.append(label)
            elif size:
                self.reject(row, "a label, a tab and a text")
        return Strings(texts), labels

    def _check_no_header(self, counts: Counter[Label]) -> None:
        """Refuse a first row whose label is its own and that does not look like the other rows."""
        top = self.sample[0]
        others = [row.cells for row in self.sample if row.line != top.line]
        if len(top.cells) < 2 or not others or any(cells[0] == top.cells[0] for cells in others):
            return
        label, text = top.cells[:2]
        is_named = _LABEL_NAMES.fullmatch(label) or _TEXT_NAMES.fullmatch(text)
        is_odd_label = is_word(label) and all(is_number(cells[0]) for cells in others)
        are_longer = all(" " in cells[-1] or len(cells[-1]) > 2 * len(text) for cells in others[:5])
        is_odd_text = text.isidentifier() and are_longer and counts.total() > len(counts)
        is_own = counts[label] <= len(self.sample) - len(others)  # Joined files repeat a header.
        if is_named or is_odd_label or (is_own and is_odd_text):
            problem = f"{top.line!r:.60} looks like a header"
            raise self.error(top.number, f"{problem}: {_NAME_THEM}, or put one above it")
