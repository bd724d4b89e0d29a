"""What the lines of a labelled file mean: a small table, or fastText's ``__label__`` lines."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, starmap

import numpy as np

from nlpcore.classify._marked import split_marked
from nlpcore.classify.labelled_batches import JUDGED_LABELS, Batch, Label, kept_rows
from nlpcore.core.arrays import Int64s, offsets_of
from nlpcore.core.strings import Strings
from nlpcore.formats.numbers import is_number, is_word
from nlpcore.formats.readers import TextFile
from nlpcore.formats.tables import SAMPLE_ROWS, Row, Table, split, split_lines

_LABEL_NAMES = re.compile(r"label|category|class|sentiment|polarity|target|topic|类别|标签", re.I)
_TEXT_NAMES = re.compile(r"text|content|review|sentence|body|document|message|内容|文本|评论", re.I)
_MARK = re.compile(r"(?:^|\s)__label__")
_LONGEST_LABEL = 200
_NAME_THEM = "name its two columns with label_field= and field="


class LabelledTable(Table):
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
        first_word = row.cells[0].split()[:1]
        return len(row.cells) < 2 and {x.cells[0] for x in below}.isdisjoint(first_word)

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
        return kept_rows(texts, list(map(labels.__getitem__, spaced)), kept)

    def batches(self) -> Iterator[Batch]:
        if self.header and not self.named_places(self.header):
            raise self.error(self.start, f"this is a header: {_NAME_THEM}")
        if self.sample and not self.header and all(len(row.cells) > 2 for row in self.sample):
            problem = "there are more columns than a label and a text. Give the file a header"
            raise self.error(self.sample[0].number, f"{problem}, and {_NAME_THEM}")
        counts = Counter[Label]()
        for numbers, lines in starmap(self.data_lines, self.chunks()):
            texts, labels = self._batch(numbers, lines)
            if not self.header and len(counts) < JUDGED_LABELS:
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
