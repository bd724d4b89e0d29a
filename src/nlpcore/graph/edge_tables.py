"""What the cells of an edge file mean, and what such a file declares about itself."""

import re
from collections.abc import Sequence
from itertools import islice

from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.strings import Strings
from nlpcore.formats.numbers import Notation, is_number
from nlpcore.formats.tables import SAMPLE_CHARACTERS, SAMPLE_ROWS, Row, Table, numeric_columns

ADJACENCY_HINT = " (for lists of neighbours, pass adjacency=)"

_ID = "[ _]?(node)?[ _]?(id|name)?([ _.][a-z]+)?"
_NUMBERED = "(node|id|user|vertex)[ _]?"
_NOT_A_WEIGHT = re.compile(r"(.*[ _])?(|id|index|key|label|type|time(stamp|set)?|date|year)", re.I)
_OTHER_FORMAT = re.compile(
    r'\s*(\[?\{\s*"|<\?xml|<graphml|\*(vertices|network) |graph\s*\[|digraph\b.*\{)', re.I
)
_MATRIX_MARKET = re.compile(r"%%?MatrixMarket\s+(.*)", re.I)
_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+\w+\s*")
_SNAP_UNDIRECTED = re.compile(r"[#%]\s*undirected\b", re.I)
_ATTRIBUTES = re.compile(r"""(?<=[\s,;|])\{(?:['"].*)?\}\s*$""")
_WEIGHT_ATTRIBUTE = re.compile(r"""['"]weight['"]: *(?:np\.\w+\()?([^,)}]*)""")
_UNIX_TIME = re.compile(r"(?:[5-9]\d{8}|[12]\d{9})(?:\d{3})*(?:\.\d+)?")  # from 1985 to 2065
_SPACED_PAIR = re.compile(r"\S+ +\S+\t\S+")
_DECIMAL_COMMA = re.compile(r"[^\s,]+ +[^\s,]+ +\d+(?:,\d+)?")


class EdgeTable(Table):
    """A file with a source, a target and perhaps a weight on each line.

    Attributes:
        is_undirected: Whether the file says that each edge goes both ways.
        is_bipartite: Whether it says that sources and targets are numbered separately.
        size: The rows, columns and entries that a Matrix Market file declares.
        labels: The names of the columns, if the file is a labelled adjacency matrix.
    """

    columns: tuple[str, ...] = (
        f"(source|src|from|citing|package|follower|sender|起点){_ID}|{_NUMBERED}1",
        "(target|tgt|dst|dest|destination|to|cited|dependency|followee|followed|receiver|recipient"
        f"|终点){_ID}|{_NUMBERED}2",
        "weights?|count|value|score|amount|strength|freq|frequency|权重",
    )
    separators = "\t;,|"
    comment_marks = "#%"
    number_places = range(SAMPLE_ROWS)
    takes_header = True

    def __init__(
        self,
        path: PathLike,
        encoding: str,
        header: bool | None,
        weighted: bool | None,
        comments: bool | None,
        decimal: str | None,
    ) -> None:
        self.weighted, self._comments, self._decimal = weighted, comments, decimal
        self.is_undirected = self.is_bipartite = self._has_attributes = self._is_konect = False
        self.size: list[int] = []
        super().__init__(path, encoding, header)
        if not self.sample:
            raise InputError(f"{self.name} has no edges")
        self.labels = [] if header is False else self._matrix_labels()

    def read_declarations(self) -> None:
        for number, line in self.peek():
            if banner := _MATRIX_MARKET.match(line):
                return self._read_matrix_market(number, banner[1].lower().split())
            if konect := _KONECT.fullmatch(line):
                self._is_konect = True
                self.is_undirected, self.is_bipartite = konect[1] != "asym", konect[1] == "bip"
            elif _SNAP_UNDIRECTED.match(line):
                self.is_undirected = True
            elif _OTHER_FORMAT.match(line):
                raise InputError(
                    f"{self.name} is JSON, XML, GML, DOT or Pajek: write a table of edges, or read "
                    "it with networkx and use Graph.from_networkx"
                )
            elif line.strip()[:1] not in self.comment_marks:
                self._has_attributes = _ATTRIBUTES.search(line) is not None
                break
        return None

    def find_separator(self, lines: list[str]) -> str:
        lines = list(map(self._without_attributes, lines))
        separator = super().find_separator(lines)
        if separator == "," and all(map(_DECIMAL_COMMA.fullmatch, lines[1:] or lines)):
            return ""
        if separator != "\t" or self.weighted is False or " " not in "".join(lines):
            return separator
        # Some tools put a space between the nodes and a tab before the weight.
        rows = [line for line in lines if any(map(is_number, line.split()[-1:]))]
        is_spaced = len(lines) - 1 <= len(rows) > 0 and all(" " in x.split("\t")[0] for x in rows)
        if is_spaced and all(is_number(cell) for line in rows for cell in line.split()):
            return ""
        if is_spaced and all(map(_SPACED_PAIR.fullmatch, rows)):
            if self.weighted:
                return ""
            problem = f"{rows[0]!r:.60} may be two nodes and a weight, or two nodes"
            number = next((n for n, line in self.peek() if line == rows[0]), 1)
            raise self.error(number, f"{problem}: say which with weighted=")
        return separator

    def split(self, line: str) -> list[str]:
        return super().split(self._without_attributes(line))

    def is_comment(self, number: int, line: str) -> bool:
        if self._comments or self.size or super().is_comment(number, line):
            return True
        if self._comments is None:
            problem = f"{line!r:.60} may be an edge or a comment"
            raise self.error(number, f"{problem}: say which with comments=")
        return False

    def edge_lines(self, lines: Strings) -> Strings:
        """Return the lines with networkx's attribute dicts, if any, replaced by their weights."""
        if not self._has_attributes:
            return lines
        return Strings(map(self._without_attributes, lines.tolist()))

    def layout(self) -> tuple[int, list[int]]:
        """Return the most cells in a row, and the columns of the source, target and any weight."""
        (source, target), weight = self.required_places, self.places[2]
        first = self.sample[0]
        if len(first.line) == SAMPLE_CHARACTERS:
            raise self.error(first.number, f"too long for an edge{ADJACENCY_HINT}")
        width = len(self.header) or len(first.cells)
        if self.named_places(self.header):
            weight = self._unnamed_weight(source, target) if weight is None else weight
        elif any(re.fullmatch(self.columns[2], x.casefold()) for x in self.header[source:weight]):
            raise self.error(self.start, "name the columns of the nodes source and target")
        elif self.weighted is None:
            weight = target + 1 if width > target + 1 else None
            if width > target + 2 and not self._is_konect:
                problem = f"{width} cells. Say whether the third is a weight with weighted="
                raise self.error(first.number, problem + ADJACENCY_HINT)
            if weight and (doubt := self._doubt_about(weight)):
                raise self.error(first.number, f"{doubt}: say if there are weights with weighted=")
        used = [source, target] + ([] if weight is None or self.weighted is False else [weight])
        return max(width, max(used) + 1, 4 if self._is_konect else 0), used

    def notation(self, columns: Sequence[int]) -> Notation:
        """Return how the weights in some columns are written."""
        cells = (cell for column in columns for cell in self._cells_in(column))
        return Notation.of(cells, self.separator, self._decimal)

    def _doubt_about(self, column: int) -> str:
        """Return the reason, if any, to doubt that an unnamed last column holds weights."""
        cells, rows = self._cells_in(column), [row.cells for row in self.sample]
        if cells and all(map(_UNIX_TIME.fullmatch, cells)):
            return f"{cells[0]} looks like a Unix time"
        if self.header[column:] and _NOT_A_WEIGHT.fullmatch(self.header[column]):
            return f"the third column is named {self.header[column]!r}"
        is_square = len(rows) == 3 and all(is_number(cell) for row in rows for cell in row)
        if is_square and all(row[i : i + 1] == ["0"] for i, row in enumerate(rows)):
            return "this looks like an adjacency matrix, which needs names on its rows and columns"
        return ""

    def _cells_in(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.sample if column < len(row.cells)]

    def _without_attributes(self, line: str) -> str:
        if not (self._has_attributes and (found := _ATTRIBUTES.search(line))):
            return line
        weight = _WEIGHT_ATTRIBUTE.search(found[0])
        return line[: found.start()] + (weight[1] if weight else "1")

    def _unnamed_weight(self, *ends: int) -> int | None:
        """Find the weights under a header that names only the source and the target."""
        others = [i for i in numeric_columns(self.sample) if i not in ends and self.header[i:]]
        likely = [i for i in others if not _NOT_A_WEIGHT.fullmatch(self.header[i])]
        if self.weighted:
            return next(iter(likely + others), min({0, 1, 2} - {*ends}))
        if likely and self.weighted is None:
            problem = f"the column {self.header[likely[0]]!r} has numbers"
            raise self.error(self.start, f"{problem}: say if they are weights with weighted=")
        return None

    def _matrix_labels(self) -> list[str]:
        """Recognise a matrix by its rows, each of which starts with the name of a column."""
        top, rows = self.header or self.sample[0].cells, self.sample[not self.header :]
        is_short = bool(rows) and max(len(row.cells) for row in rows) > len(top)
        labels = top if is_short else top[1:]
        names = {row.cells[0] for row in rows}
        is_matrix = (
            len(labels) > 1
            and (is_short or not is_number(top[0]))
            and min(len(labels), SAMPLE_ROWS - 10) <= len(rows) == len(names)
            and names <= {*labels}
            and all(is_number(cell) or not cell for row in rows for cell in row.cells[1:20])
        )
        if is_matrix:
            self.start = self.start if self.header else self.sample[0].number
            self.sample, self.doubted_header = rows, None
        elif not (top[0] or 0 in numeric_columns(rows) or self.named_places(top)):
            problem = "expected edges, or a matrix with the same names on its rows and its columns"
            raise self.error(self.start if self.header else self.sample[0].number, problem)
        return labels if is_matrix else []

    def _read_matrix_market(self, number: int, kind: list[str]) -> None:
        if kind[1:2] != ["coordinate"] or {"complex", "skew-symmetric"} & {*kind}:
            problem = "expected a coordinate matrix of weights"
            raise self.error(number, f"{problem}: pass scipy.io.mmread's to Graph.from_scipy")
        lines = ((n, line) for n, line in self.peek() if line.strip()[:1] not in "%")
        for self.start, line in islice(lines, 1):
            if not re.fullmatch(r"\s*(?:\d{1,9}\s+){2}\d{1,10}\s*", line):
                raise self.error(self.start, "expected the numbers of rows, columns and entries")
            self.size = list(map(int, line.split()))
            self.is_bipartite = self.size[0] != self.size[1]
            self.is_undirected = self.is_bipartite or "symmetric" in kind


class AdjacencyTable(EdgeTable):
    """A file with a source and all its targets on each line."""

    columns = ()
    required = 1
    number_places = range(1)

    def find_separator(self, lines: list[str]) -> str:
        if lines and re.match(r"\s*\S*:(?!\S)", lines[0]):
            raise InputError(f"{self.name}: write a source and its targets without a colon")
        lines = [line.strip() for line in lines if re.search(r"[\s;,|]", line.strip())]
        tabbed = [line for line in lines if "\t" in line]
        # One tab may only set the source apart from targets that have spaces between them.
        has_cells = any(re.search(r"\t[^\t]+\t", line) for line in tabbed)
        if has_cells and any(re.search("[ ;,|]", line) for line in tabbed):
            return "\t"
        usual = next((d for d in ";,|" if 2 * sum(d in line for line in lines) > len(lines)), "")
        if usual and any(re.search(r"\w\t", line) for line in tabbed):
            raise InputError(f"{self.name} separates names by tabs and by {usual!r}: use just one")
        return usual

    def could_be_data(self, cells: list[str], below: Sequence[Row]) -> bool:
        are_numbers = all(is_number(row.cells[0]) for row in below[:20])
        return not (below and are_numbers) or all(map(is_number, cells))

    def layout(self) -> tuple[int, list[int]]:
        return 0, []

    def _matrix_labels(self) -> list[str]:
        return []
