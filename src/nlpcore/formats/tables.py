"""The one reader of small tables: edges, counts, pairs, dictionaries, tagged text and word lists.

`Table` settles the separator, quotes, titles, header and comments from a file's first lines. A
format subclasses it to say what its cells mean. The rule is that content may cause an error, but
never a silently different reading, so a line is dropped only if it cannot be data.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice, pairwise, starmap, takewhile
from operator import itemgetter
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from nlpcore.core import files
from nlpcore.core.arrays import Int64s, offsets_of
from nlpcore.core.bad_records import reject
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.strings import Strings
from nlpcore.formats import _cells
from nlpcore.formats.numbers import GROUPED, is_number, is_word
from nlpcore.formats.readers import read_texts

Item = TypeVar("Item")

SAMPLE_ROWS = 100
SAMPLE_CHARACTERS = 1_000_000  # A longer line is cut short in the sample.
_MOST_TITLES = 10
_CHUNK_BYTES = 1 << 18

EXCEL_SEPARATOR = re.compile(r'"?sep=([\t -~])"?\s*')
COMMENT = re.compile(r"\s*([#%:])\1*(?: |@/|$)")  # "#@/" starts a setting in Rime's tables
_GROUPED_AT_AN_END = re.compile(rf"^\s*{GROUPED}\s|\s{GROUPED}\s*$")
_DIGITS = re.compile(r"\d+")
_TOTALS = "total", "grand total", "sum", "合计", "总计"


class Row(NamedTuple):
    number: int  # The number of its line, counting from 1.
    line: str
    cells: list[str]


class Table:
    """The rows of a file, or of a list of lines. They can be read once.

    Args:
        source: A path, or the lines themselves.
        encoding: The file's encoding.
        header: Whether the first row below any titles is a header. By default it is one if it has
            the format's column names, or a word where a number must be.
        name: What messages call a list of lines.

    Attributes:
        separator: The character between cells, or "" for white space.
        header: The header's cells. It is empty if there is no header.
        places: For each of `columns`, its index in a row, or None if the header lacks it.
        sample: The first rows of data.
        start: How many lines come before the data.
    """

    # A pattern of the names that a header may give each column, in the columns' default order.
    columns: tuple[str, ...] = ()
    required: ClassVar[int] = 2  # Every row has this many cells.
    separators: ClassVar[str] = "\t;,"
    comment_marks = "#"
    # If one of these columns holds numbers, a word at its top shows a header.
    number_places: ClassVar[range] = range(2, SAMPLE_ROWS)
    # A format with the option header= can refuse a doubtful header, since the caller can settle it.
    takes_header: ClassVar[bool] = False

    def __init__(
        self,
        source: PathLike | list[str],
        encoding: str = "utf-8",
        header: bool | None = None,
        name: str = "the table",
    ) -> None:
        if isinstance(source, list):
            self.name, self._unread = name, iter([Strings(source)])
        else:
            file = read_texts(source, encoding=encoding, format="lines").line_file()
            self.name, self._unread = files.display_name(source), file.chunks(_CHUNK_BYTES)
        self._head: list[Strings] = []
        self._copies: list[str] = []  # The titles and the header, which joined files repeat.
        self.doubted_header: Row | None = None  # A header that could also be a row of data.
        self.header: list[str] = []
        self.places: list[int | None] = [*range(len(self.columns))]

        self.start, self.separator = 0, ""
        if declared := EXCEL_SEPARATOR.fullmatch(next(self.peek(), (0, ""))[1]):
            self.start, self.separator = 1, declared[1].strip(" ")
        self.read_declarations()
        plain, marked = self._sample_lines()
        lines = plain or marked
        self.separator = self.separator or self.find_separator([line for _, line in lines])
        rows = [Row(number, line, self.split(line)) for number, line in lines]
        self.sample = self.find_header([row for row in rows if row.cells], header)
        if not self.sample:
            self.sample = [Row(n, line, self.split(line)) for n, line in marked if n > self.start]

    # What a format may override.

    def read_declarations(self) -> None:
        """Obey what the first lines say about the file, and move `start` past them."""

    def find_separator(self, lines: list[str]) -> str:
        """Return the first separator that cuts most of the lines, or "" for white space."""
        bare = [_GROUPED_AT_AN_END.sub("", line) if "\t" not in line else line for line in lines]
        for separator in self.separators:
            is_cut = [separator in line for line in bare]
            first = is_cut.index(True) if any(is_cut[:_MOST_TITLES]) else 0
            below_titles = is_cut[first:] if len(lines) - first > 1 or separator == "\t" else is_cut
            if 2 * sum(below_titles) > len(below_titles) and not self._is_spaced(lines[:first]):
                return separator
        return ""

    def split(self, line: str) -> list[str]:
        """Return the cells of one line."""
        return split(line, self.separator)

    def could_be_data(self, cells: list[str], below: Sequence[Row]) -> bool:
        """Whether a row has the shape of the rows below it."""
        widest = max((len(row.cells) for row in below), default=len(cells))
        numbers = (cells[column] for column in self.number_columns(below) if column < len(cells))
        return self.required <= len(cells) <= widest and all(map(is_number, numbers))

    def find_header(self, rows: list[Row], header: bool | None) -> list[Row]:
        """Find the titles and the header, and return the rows below them."""
        if not rows:
            return rows
        top = self._count_titles(rows, header)
        if header is None:
            self._check_no_title(rows[top:])
        first, below = rows[top], [row for row in rows[top + 1 :] if row.line != rows[top].line]
        if header or (header is None and self._is_header(first, below)):
            self.header = _with_row_names(first, below)
            shift = int(not self.header[0] and len(self.header) > self.required)  # pandas' index
            in_order = range(shift, shift + len(self.columns))
            self.places = self.named_places(self.header) or [*in_order]
            top += 1
        self.start = rows[top - 1].number if top else self.start
        self._copies = [row.line for row in rows[:top] if not all(map(is_number, row.cells))]
        return [row for row in rows[top:] if row.line not in self._copies]

    def is_title(self, row: Row, below: list[Row], header: bool | None) -> bool:
        """Whether a leading row is a title. One that may be damaged data is not, and so fails."""
        full = [other for other in below if len(other.cells) >= self.required]
        if not (full and any(map(str.isalpha, row.line))) or self.named_places(row.cells):
            return False
        if len(row.cells) < self.required:
            if header or self._has_word_for_number(full[0], full[1:]):
                return True
            # The row may have lost a cell, or have spaces in place of the separator.
            words = row.line.split()
            if len(words) > 1 and not self.could_be_data(words, full):
                return True
            is_set_apart = below[0].number > row.number + 1
            is_new = all({*words}.isdisjoint(other.cells) for other in full)
            return is_set_apart or (
                is_new and not row.line[0].islower() and not any(map(is_number, words))
            )
        # Between spaces, a title falls into any number of cells.
        widths = {len(other.cells) for other in full[len(full) // 2 :]}
        is_odd = not self.separator and len(row.cells) > max(widths)
        return is_odd and not self.could_be_data(row.cells[: max(widths)], full[len(full) // 2 :])

    def is_comment(self, number: int, line: str) -> bool:
        """Whether a line that starts with a comment mark is a comment and not a row."""
        if COMMENT.match(line) or self.named_places(self.split(line.lstrip()[1:])):
            return True
        return not self.could_be_data(self.split(line), self.sample)

    def named_places(self, cells: list[str]) -> list[int | None]:
        """Return where the cells name each column, or nothing unless they look like a header."""
        if any(map(is_number, cells)):
            return []
        names = [cell.casefold() for cell in cells]
        places = [
            next((index for index, name in enumerate(names) if re.fullmatch(pattern, name)), None)
            for pattern in self.columns
        ]
        is_named = None not in places[: self.required] and len({*places} - {None}) > 1
        return places if is_named else []

    # What a format uses.

    @property
    def required_places(self) -> list[int]:
        """The indices of the columns that every row has."""
        return [place for place in self.places[: self.required] if place is not None]

    def number_columns(self, rows: Sequence[Row]) -> list[int]:
        """Return the columns in which a number must be, judging by some rows of data."""
        return [column for column in numeric_columns(rows) if column in self.number_places]

    def peek(self) -> Iterator[tuple[int, str]]:
        """Yield the lines below `start` with their numbers, and keep them to be read again."""
        done = 0
        for index in count():
            if index == len(self._head):
                self._head += islice(self._unread, 1)
            if index == len(self._head):
                return
            lines = self._head[index]
            for row in range(max(self.start - done, 0), len(lines)):
                yield done + row + 1, lines[row]
            done += len(lines)

    def chunks(self) -> Iterator[tuple[int, Strings]]:
        """Yield chunks of the lines below `start`, each with the number of its first line."""
        done = 0
        for lines in chain(self._head, self._unread):
            skipped = min(max(self.start - done, 0), len(lines))
            yield done + skipped + 1, lines.part(skipped, len(lines))
            done += len(lines)

    def data_lines(self, first: int, lines: Strings) -> tuple[Int64s, Strings]:
        """Drop a chunk's comments and repeated headers. Return line numbers and the other lines."""
        found = _cells.find(lines, self.comment_marks.encode(), Strings(self._copies))
        dropped = [
            i for i in found if lines[i] in self._copies or self.is_comment(first + i, lines[i])
        ]
        numbers = np.arange(first, first + len(lines))
        if not dropped:
            return numbers, lines
        numbers = np.delete(numbers, dropped)
        return numbers, lines.take((numbers - first).astype(np.int32))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the lines of data with their numbers, for a format that cuts them by itself."""
        for numbers, lines in starmap(self.data_lines, self.chunks()):
            yield from zip(numbers.tolist(), lines.tolist(), strict=True)

    def rows(self) -> Iterator[Row]:
        """Yield the rows of data."""
        return map(Row._make, filter(itemgetter(2), self.rows_and_blanks()))

    def rows_and_blanks(self) -> Iterator[tuple[int, str, list[str]]]:
        """Yield the fields of each `Row` as a plain tuple, for speed. A blank has no cells."""
        for numbers, lines in starmap(self.data_lines, self.chunks()):
            found, sizes = split_lines(lines, self.separator)
            cells = found.tolist()
            self.check_header(cells.__contains__)
            rows = (cells[start:end] for start, end in pairwise(offsets_of(sizes).tolist()))
            yield from zip(numbers.tolist(), lines.tolist(), rows, strict=True)

    def check_header(self, is_value: Callable[[str], bool]) -> None:
        """Refuse a header that could be data, if one of its names turns up as a value."""
        if row := self.doubted_header:
            names = (self.header[place] for place in self.required_places if self.header[place:])
            for name in filter(is_value, names):
                problem = f"{row.line!r:.60} looks like a header, but {name!r} is also a value"
                raise self.error(row.number, f"{problem}: say whether it is one with header=")

    def drop_total(self, line: int, items: dict[str, Item], value: Callable[[Item], float]) -> None:
        """Reject a last item that has the name of a total, and the sum of the others' values."""
        last = next(reversed(items), "")
        is_named = len(items) > 2 and last.casefold() in _TOTALS
        if is_named and 0 < 2 * value(items[last]) == sum(map(value, items.values())):
            reject(self.error(line, f"{last!r} is the total of the rows above: remove it"))
            del items[last]

    def error(self, number: int, problem: str) -> InputError:
        """Make the error about one line."""
        return InputError(f"{self.name}, line {number}: {problem}")

    def reject(self, row: Row, expected: str) -> None:
        """Raise an error about a row, or count it and return if bad records are skipped."""
        reject(self.error(row.number, f"expected {expected}, not {row.line!r:.60}"))

    def _sample_lines(self) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
        """Return the first lines without a comment mark, and those with one that may be data."""
        plain, marked = [], []
        for number, whole in self.peek():
            line = whole[:SAMPLE_CHARACTERS]
            if not (text := line.strip(" \t,;\u3000")):
                continue
            if text[0] not in self.comment_marks:
                plain.append((number, line))
            elif not COMMENT.match(line):
                marked.append((number, line))
            if len(plain) == SAMPLE_ROWS or len(marked) == 100 * SAMPLE_ROWS:
                break
        return plain, marked[:SAMPLE_ROWS]

    def _is_spaced(self, lines: list[str]) -> bool:
        """Whether the lines are rows of as many words each, which titles are unlikely to be."""
        widths = {len(line.split()) for line in lines}
        return len(lines) > 2 and len(widths) == 1 and widths != {1}

    def _count_titles(self, rows: list[Row], header: bool | None) -> int:
        for index, row in enumerate(rows[:_MOST_TITLES] if header is not False else []):
            if index and self.named_places(row.cells):
                if not any(self.could_be_data(x.cells, rows[index + 1 :]) for x in rows[:index]):
                    return index
                if self.takes_header and not header and row.number > rows[index - 1].number + 1:
                    problem = f"{row.line!r:.60} looks like a header, below rows that could be data"
                    raise self.error(row.number, f"{problem}: remove those, or pass header=False")
        for index, row in enumerate(rows[: min(_MOST_TITLES, len(rows) - 1)]):
            if not self.is_title(row, rows[index + 1 :], header):
                return index
        return min(_MOST_TITLES, len(rows) - 1) * (len(rows[-1].cells) >= self.required)

    def _check_no_title(self, rows: list[Row]) -> None:
        """Refuse lone cells that could be data, but stand as a spreadsheet's title does."""
        lone = list(takewhile(lambda row: len(row.cells) == 1, rows))
        if not (below := rows[len(lone) :]) or not lone or any(len(x.cells) == 1 for x in below):
            return
        is_padded = lone[0].line.endswith(self.separator or "\t")
        if is_padded and below[0].number > lone[-1].number + 1:
            problem = f"{lone[0].line!r:.60} may be a title or a row"
            raise self.error(lone[0].number, f"{problem}: remove it, or the blank line below it")

    def _is_header(self, row: Row, below: list[Row]) -> bool:
        cells = _with_row_names(row, below)
        has_word = self._has_word_for_number(row._replace(cells=cells), below)
        if not cells[0] and len(cells) > self.required and 0 in numeric_columns(below):
            return True
        if has_word and any(re.fullmatch(x, cells[-1].casefold()) for x in self.columns[2:]):
            return True
        named = [place for place in self.named_places(cells)[:2] if place is not None]
        if named and not has_word:
            # A name such as user_1 recurs in user_3 as much as in itself.
            values = {_DIGITS.sub("0", cell) for other in below for cell in other.cells}
            if any(_DIGITS.search(x) and _DIGITS.sub("0", x) in values for x in cells):
                return False
            recurs = (any(x.cells[i : i + 1] == [cells[i]] for x in below) for i in named)
            if all(recurs) and not self.takes_header:
                return False
        if self.takes_header and bool(named) != has_word:
            self.doubted_header = row
        return bool(named) or has_word

    def _has_word_for_number(self, row: Row, below: list[Row]) -> bool:
        if any(map(is_number, row.cells)) or self.could_be_data(row.cells, below):
            return False
        columns = self.number_columns(below)
        return any(is_word(row.cells[column]) for column in columns if column < len(row.cells))


def split_lines(lines: Strings, separator: str) -> tuple[Strings, Int64s]:
    """Return the cells of all the lines, and how many each has. Empty last cells are left out."""
    return _cells.split(lines, ord(separator or "\0"))


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line, without the spaces or the double quotes around them."""
    return split_lines(Strings([line]), separator)[0].tolist()


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    """Return the columns that have a number in the first row, and in three quarters of all."""
    found = []
    if rows:
        for column in range(min(len(rows[0].cells), SAMPLE_ROWS)):
            cells = [row.cells[column] for row in rows[:20] if column < len(row.cells)]
            if is_number(cells[0]) and 4 * sum(map(is_number, cells)) >= 3 * len(cells):
                found.append(column)
    return found


def _with_row_names(header: Row, below: list[Row]) -> list[str]:
    """R's write.table numbers the rows, in a column that its header lacks."""
    is_short = {len(row.cells) for row in below} == {len(header.cells) + 1}
    is_numbered = all(row.line.startswith(f'"{n}"') for n, row in enumerate(below, 1))
    return ["", *header.cells] if is_short and is_numbered else header.cells
