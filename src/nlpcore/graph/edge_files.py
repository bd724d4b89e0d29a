"""Reading files of edges, as tools and spreadsheets write them."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float64s, Int32s, joined, offsets_of
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks
from nlpcore.graph import _parsing
from nlpcore.graph.edges import Edges, Part
from nlpcore.text._encoder import row_lengths
from nlpcore.text._strings import Strings
from nlpcore.text._word_table import WordTable
from nlpcore.text.readers import read_texts

_CHUNK_BYTES = 1 << 18
_SAMPLE_LINES = 30
_ADJACENCY_HINT = " (for lists of neighbours, pass adjacency= or --adjacency)"

_ID = "[ _]?(node)?[ _]?(id)?"
_ROLES = (
    re.compile(rf"(source|src|from|citing|package|起点){_ID}|(node|id|user)[ _]1"),
    re.compile(
        rf"(target|tgt|dst|dest|destination|to|cited|dependency|终点){_ID}|(node|id|user)[ _]2"
    ),
    re.compile(r"weights?|count|value|score|权重"),
)
_INTEGER = re.compile(r"(?:0|-?[1-9]\d{0,17})(?:\.0)?")  # pandas may write floats
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:e[-+]?\d+)?|nan|-?inf", re.I)


class _Layout(NamedTuple):
    delimiter: int
    skipped: int  # lines, down to the header
    width: int  # 0 for adjacency lists
    columns: list[int]  # of the source, the target and perhaps the weight


class _Part(NamedTuple):
    """Edges between small integers, or between indices of `names`."""

    sources: Int32s
    targets: Int32s
    weights: Float64s | None = None
    names: Strings | None = None
    lonely: Int32s = np.empty(0, np.int32)  # nodes that a line names without an edge


def read_edges(
    path: PathLike, encoding: str, header: bool | None, weighted: bool | None, adjacency: bool
) -> Edges:
    file = read_texts(path, encoding=encoding, format="lines").line_file()
    chunks, head = file.chunks(_CHUNK_BYTES), list[Strings]()
    sample: list[tuple[int, str]] = []
    while len(sample) < _SAMPLE_LINES and (lines := next(chunks, None)) is not None:
        numbered = enumerate(map(lines.__getitem__, range(len(lines))), sum(map(len, head)))
        filled = (item for item in numbered if item[1].strip(" \t,;") and item[1][0] not in "#%")
        sample += islice(filled, _SAMPLE_LINES)
        head.append(lines)
        if head[0][0].startswith("%%MatrixMarket"):
            raise InputError(f"{file.name} is a matrix: pass scipy.io.mmread's to Graph.from_scipy")
    layout = _layout_of(file.name, sample or [(0, "0 0")], header, weighted, adjacency)

    def numbered_chunks() -> Iterator[tuple[int, Strings]]:
        done = 0
        for lines in chain(head, chunks):
            skipped = min(max(layout.skipped - done, 0), len(lines))
            yield done + skipped, lines.part(skipped, len(lines))
            done += len(lines)

    parts = []
    with Progress("Reading", "edges") as progress:
        for part in map_chunks(lambda chunk: _parse(file.name, layout, *chunk), numbered_chunks()):
            parts.append(part)
            progress.advance(len(part.sources))
    if not any(len(part.sources) + len(part.lonely) for part in parts):
        raise InputError(f"{file.name} has no edges")
    return _joined(parts)


def _layout_of(
    name: str,
    sample: list[tuple[int, str]],
    header: bool | None,
    weighted: bool | None,
    adjacency: bool,
) -> _Layout:
    lines = Strings(line for _, line in sample)
    text = "".join(line for _, line in sample)
    splits = {d: _rows(lines, d) for d in b"\t;,|\0" if not d or chr(d) in text}
    delimiter = next(
        (d for d, rows in splits.items() if 2 * sum(len(r) > 1 for r in rows) > len(rows)), 0
    )
    rows = splits[delimiter]
    if adjacency:
        delimiter = next((d for d in b";,|" if chr(d) in text), 0)
        if ":" in sample[0][1].split()[0][-1:]:
            raise InputError(f"{name}: write a source and its targets without a colon")
        return _Layout(delimiter, sample[0][0] + 1 if header else 0, 0, [])

    # Above a header there may be titles, but nothing that could be an edge.
    titles = takewhile(lambda row: len(row) < 2, rows[:10])
    top_row = min(len(list(titles)), len(rows) - 1)
    named = top_row if None not in _roles(rows[top_row])[:2] else None
    if named is None and rows[0][:1] == [""] and len(rows[0]) > 2:  # pandas' and R's index
        has_weights = len(rows[0]) == 4 if weighted is None else weighted
        return _Layout(delimiter, sample[0][0] + 1, len(rows[0]), [1, 2, 3][: 2 + has_weights])
    if header is None:
        # Words above numbers are a header, whatever they are.
        are_numbers = [[bool(_NUMBER.fullmatch(cell)) for cell in row] for row in rows]
        columns = zip(*are_numbers, strict=False) if len(rows) > 1 else ()
        header = named is not None or (not any(are_numbers[0]) and any(all(c[1:]) for c in columns))
    top = (named or 0) if header else 0
    width, skipped = len(rows[top]), sample[top][0] + 1 if header else 0
    if header and named is not None:
        source, target, weight = _roles(rows[top])
        others = [column for column in range(width) if column not in (source, target)]
        if weight is None and weighted:
            weight = others[0] if others else width
        found = [source, target, None if weighted is False else weight]
        return _Layout(
            delimiter, skipped, width, [column for column in found if column is not None]
        )
    if width > 3 and weighted is None:
        raise InputError(
            f"{name}, line {sample[top][0] + 1}: {width} cells. Say whether the third is a weight "
            f"with weighted= or --weighted/--unweighted{_ADJACENCY_HINT}"
        )
    has_weights = width > 2 if weighted is None else weighted
    return _Layout(delimiter, skipped, max(width, 2 + has_weights), list(range(2 + has_weights)))


def _rows(lines: Strings, delimiter: int) -> list[list[str]]:
    cells = _parsing.split_cells(lines, delimiter)
    words, offsets = cells.tolist(), offsets_of(row_lengths(cells)).tolist()
    return [words[offsets[row] : offsets[row + 1]] for row in range(len(lines))]


def _roles(row: list[str]) -> list[int | None]:
    return [
        next((i for i, cell in enumerate(row) if role.fullmatch(cell.lower())), None)
        for role in _ROLES
    ]


def _parse(name: str, layout: _Layout, first_line: int, lines: Strings) -> _Part:
    if layout.width == 2 and (ends := _parsing.plain_edges(lines, layout.delimiter)) is not None:
        return _Part(ends[layout.columns[0]], ends[layout.columns[1]])
    if layout.width == 2 and (named := _parsing.plain_names(lines, layout.delimiter)):
        return _Part(named[1][layout.columns[0]], named[1][layout.columns[1]], names=named[0])
    cells = _parsing.split_cells(lines, layout.delimiter)
    sizes = row_lengths(cells)
    rows = np.flatnonzero(sizes)
    starts, sizes = offsets_of(sizes)[rows].astype(np.int32), sizes[rows]

    def refuse(is_wrong: NDArray[np.bool_], problem: str) -> None:
        if is_wrong.any():
            row = int(rows[is_wrong.argmax()])
            raise InputError(
                f"{name}, line {first_line + row + 1}: {problem}, not {lines[row]!r:.60}"
            )

    weights = None
    if layout.width:
        is_wrong = (sizes <= max(layout.columns)) | (sizes > layout.width)
        refuse(
            is_wrong,
            f"expected {layout.width} cells{_ADJACENCY_HINT}",
        )
        ends = (starts[:, None] + np.array(layout.columns[:2], np.int32)).ravel()
        nodes = cells.take(ends)
        refuse((nodes.to_arrays()[1] == 0).reshape(-1, 2).any(1), "expected a source and a target")
        if len(layout.columns) > 2:
            weights = _parsing.numbers(cells.take(starts + layout.columns[2]))
            refuse(
                ~((weights >= 0) & (weights < np.inf)), "a weight is a plain number of at least 0"
            )
    else:
        nodes = cells
        empty = np.add.reduceat(cells.to_arrays()[1] == 0, starts) if len(starts) else starts
        refuse(empty > 0, "expected a name in each cell")
    ids = _parsing.integers(nodes)
    names, ids = (nodes, np.arange(len(nodes), dtype=np.int32)) if ids is None else (None, ids)
    if layout.width:
        return _Part(ids[::2].copy(), ids[1::2].copy(), weights, names)
    return _Part(ids[starts].repeat(sizes - 1), np.delete(ids, starts), None, names, ids[starts])


def _joined(parts: list[_Part]) -> Edges:
    if all(part.names is None for part in parts):
        lonely = joined([part.lonely for part in parts], np.int32)
        return Edges(None, [Part(*part[:3]) for part in parts], lonely)

    table, numbered = WordTable(sum(len(part.sources) for part in parts) // 5), []
    for sources, targets, weights, names, lonely in parts:
        if names is None:
            numbers, indices = np.unique(
                np.concatenate([sources, targets, lonely]), return_inverse=True
            )
            sources, targets, _ = np.split(
                indices.astype(np.int32), [len(sources), 2 * len(sources)]
            )
            names = Strings(map(str, numbers.tolist()))
        ids = table.add(names)
        numbered.append(Part(ids.take(sources), ids.take(targets), weights))
    if not all(_INTEGER.fullmatch(table.words[i]) for i in range(len(table))):
        return Edges(table.words, numbered)
    # They are integers, but some are negative, large or written as floats.
    nodes, ranks = np.unique(
        np.array([int(name.removesuffix(".0")) for name in table.words.tolist()], np.int64),
        return_inverse=True,
    )
    ids = ranks.astype(np.int32)
    return Edges(
        nodes, [Part(ids[part.sources], ids[part.targets], part.weights) for part in numbered]
    )
