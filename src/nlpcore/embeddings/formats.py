"""The files of word2vec, as text and binary, and of GloVe."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

import numpy as np

from nlpcore.core import files
from nlpcore.core.arrays import Float32s, Growing, read_only
from nlpcore.core.bad_records import reject
from nlpcore.core.errors import InputError, warn
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_chunks, slices
from nlpcore.embeddings import _lines
from nlpcore.formats.lines import LineFile
from nlpcore.formats.unpacking import read_blocks

FORMATS = ("text", "binary", "glove")

_BLOCK = 1 << 20
_NUMBERS_AT_A_TIME = 1 << 16
_LONGEST_LINE = 4_000_000  # This holds the 99,999 numbers that a header may declare.
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,12})[ \t]+(\d{1,5})[ \t]*(?:\r?\n|\Z)")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_NUMBER = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", re.I)
_TEXT_ENTRY = re.compile(rb"\s*\S+(?:[ \t]+[-+.\deE]+)+[ \t]*(?:\r?\n|\Z)")

Entries = Iterator[tuple[list[bytes], Float32s]]


def read(
    path: PathLike, limit: int | None, encoding: str, errors: str
) -> tuple[list[str], Float32s]:
    """Read vectors in the format that the content shows. A repeated word keeps its first one."""
    files.check_rereadable(path)
    name, start = files.display_name(path), next(read_blocks(path, _BLOCK), b"")
    header = _HEADER.match(start)
    if header and not _TEXT_ENTRY.match(start, header.end()) and _is_binary(start, encoding):
        entries = _binary_entries(path, header.end(), int(header[1]), int(header[2]))
    else:
        entries, encoding = _text_entries(path, encoding), "utf-8"
    rows: dict[str, int] = {}
    values, count, width, repeats = Growing(np.float32), 0, 0, 0
    with Progress("Reading", "words") as progress:
        for words, matrix in entries:
            width = matrix.shape[1]
            values.extend(matrix)
            for word in islice(words, None if limit is None else limit - count):
                try:
                    decoded = word.decode(encoding, "strict" if errors == "skip" else errors)
                    repeats += rows.setdefault(decoded, count) != count
                except UnicodeDecodeError:
                    if errors != "skip":
                        problem = f"{name}, entry {count + 1}: the word is not valid {encoding}"
                        remedy = "Name the encoding, or say replace or skip with errors="
                        reject(InputError(f"{problem}. {remedy}"))
                count += 1
            progress.advance(len(words))
            if count == limit:
                break
    if not rows:
        raise InputError(f"{name} has no word vectors")
    if repeats:
        warn(f"{name} repeats {repeats:,} words. Each keeps its first vector")
    matrix = values.finished().reshape(-1, width)
    return list(rows), read_only(matrix if len(rows) == len(matrix) else matrix[[*rows.values()]])


def write(path: PathLike, words: Strings, matrix: Float32s, format: str) -> None:
    if bad := [word for word in words.to_bytes() if word.split() != [word]]:
        raise ValueError(f"this format cannot hold the word {bad[0].decode()!r}: save as .nlpc")

    def render(rows: slice) -> bytes | memoryview:
        part = words.part(rows.start, rows.stop)
        if format != "binary":
            return _lines.format_lines(part, matrix[rows])
        entries = zip(part.to_bytes(), matrix[rows].astype("<f4"), strict=True)
        return b"".join(b"%s %s\n" % (word, row.tobytes()) for word, row in entries)

    with files.writing(path) as stream:
        if format != "glove":
            stream.write(b"%d %d\n" % matrix.shape)
        for block in map_chunks(
            render, slices(len(words), _NUMBERS_AT_A_TIME // matrix.shape[1] + 1)
        ):
            stream.write(block)


def _is_binary(start: bytes, encoding: str) -> bool:
    """Floats show control characters, or in a tiny file at least bytes that are not text."""
    return bool(_CONTROL.search(start)) or "\ufffd" in start[:200].decode(encoding, "replace")[:-1]


def _text_entries(path: PathLike, encoding: str) -> Entries:
    file = LineFile(path, encoding, lambda start: None)
    chunks, line = file.chunks(_BLOCK, validates=False), 1
    for first in chunks:
        start = next((row for row in range(len(first)) if first[row].strip()), len(first))
        line += start
        if start < len(first):
            break
    else:
        return
    top = first.part(start, start + 1).to_bytes()[0]
    if len(top) > _LONGEST_LINE:
        raise InputError(f"{file.name}: a line of vectors has at most {_LONGEST_LINE:,} bytes")
    if header := _HEADER.match(top):
        width = int(header[2])
    else:  # the word may have spaces in it
        width = len(list(takewhile(_NUMBER.fullmatch, top.split()[:0:-1])))
    cells = top.split()
    if len(cells) > 2 and all(b"." in cell and _NUMBER.fullmatch(cell) for cell in cells):
        below = first.part(start + 1, min(start + 2, len(first))).to_bytes()
        if not (below and len(below[0].split()) == len(cells) + 1):
            raise InputError(f"{file.name} has numbers alone: each line must start with its word")
        width = len(cells)  # Only the first line lacks its word.
    if width > 2 and cells[1:] == [b"%d" % column for column in range(width)]:
        raise InputError(f"{file.name} starts with the numbers of its columns: remove that line")
    first = first.part(start + bool(header), len(first))
    if width < 1 or b"\0" in top:
        raise InputError(
            f"{file.name} does not start as word2vec's or GloVe's vectors do. "
            "If it is a zip archive, unpack it, and if it is UTF-16, name that encoding"
        )
    line, count = line + bool(header), 0
    for found, matrix in map_chunks(lambda c: _lines.parse(c, width), chain([first], chunks)):
        for index, word in enumerate(found):
            if word is None or ((b" " in word or b"\t" in word) and _ends_in_number(word)):
                problem = f"expected a word and {width} finite numbers"
                reject(InputError(f"{file.name}, line {line + index}: {problem}"))
                found[index], count = None, count + 1
        words = list(filter(None, found))
        if words:
            yield words, matrix if all(found) else matrix[list(map(bool, found))]
        line, count = line + len(found), count + len(words)
    if header and count != int(header[1]):
        raise InputError(f"{file.name} has {count:,} words, but its header says {int(header[1]):,}")


def _ends_in_number(word: bytes) -> bool:
    """Whether a word ends in a number, which means that its line has too many numbers."""
    return bool(_NUMBER.fullmatch(word, max(word.rfind(b" "), word.rfind(b"\t")) + 1))


def _binary_entries(path: PathLike, start: int, count: int, width: int) -> Entries:
    """Read entries of a word, a space and floats. The C tool adds a line feed; gensim does not."""
    data, size, left = b"", 4 * width, count
    for block in read_blocks(path, _BLOCK):
        data += block
        words: list[bytes] = []
        vectors: list[bytes] = []
        while len(words) < left and 0 <= (end := data.find(b" ", start)) < len(data) - size:
            words.append(data[start:end].lstrip(b"\n"))
            start = end + 1 + size
            vectors.append(data[end + 1 : start])
        if words and width:
            yield words, np.frombuffer(b"".join(vectors), "<f4").reshape(-1, width)
        data, start, left = data[start:], 0, left - len(words)
        if len(data) > size + _BLOCK:
            break
    if left or data.strip():
        name = files.display_name(path)
        raise InputError(
            f"{name} is cut short or damaged after entry {count - left:,} of {count:,}"
        )
