"""The outline of an ARPA file: its header, and the lines of each order."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import NamedTuple

from nlpcore.core import files, modelfile
from nlpcore.core.errors import ModelFileError
from nlpcore.core.files import PathLike
from nlpcore.core.strings import Strings
from nlpcore.formats.lines import LineFile
from nlpcore.formats.readers import KENLM_MAGIC
from nlpcore.lm.arpa._parsing import next_heading
from nlpcore.lm.arpa.notes import parse_notes
from nlpcore.lm.symbols import MAX_NGRAMS, MAX_ORDER

_CHUNK_BYTES = 512 << 10

# Tools write a paragraph at most above the data. A file with more is some other kind.
_MAX_HEADER_LINES = 10_000

_SIZE = re.compile(r"ngram\s+(\d{1,30})\s*=\s*(\d{1,30})")
_SECTION = re.compile(r"\\(\d{1,30})-grams\s*:")
_DATA, _END = "\\data\\", "\\end\\"


class Lines(NamedTuple):
    first: int  # the line number of lines[0]
    lines: Strings
    is_heading: bool


class ArpaFile:
    """Call `read_header`, then `section` for each order in turn, and in any case `close`."""

    def __init__(self, path: PathLike, encoding: str) -> None:
        self.name = files.display_name(path)
        self.notes: dict[str, str] = {}
        self.sizes: list[int] = []
        file = LineFile(path, encoding, self._check_start)
        self.undecodable = file.undecodable
        # The reader checks the UTF-8 of the 1-grams, and any other word must equal one of those.
        self._runs = _runs(file.chunks(_CHUNK_BYTES, validates=False))
        self._early: dict[int, list[Lines]] = defaultdict(list)
        self._current: int | None = None  # the order being read; None after \end\

    def read_header(self) -> None:
        self._read_preamble()
        self._read_sizes()

    def close(self) -> None:
        self._runs.close()

    def section(self, order: int) -> Iterator[Lines]:
        """The lines of one order. Those of higher orders that come before them are held back."""
        is_found = order in self._early or not self.sizes[order - 1]
        yield from self._early.pop(order, [])
        while self._current is not None:
            if self._current < order:
                raise ModelFileError(f"{self.name} has two sections of {self._current}-grams")
            if self._current == order:
                is_found = True
                yield from self._until_heading()
            elif is_found:
                return
            else:
                self._early[self._current].extend(self._until_heading())

    def finish(self) -> None:
        """Read on to the end, where a compressed file has its checksum."""
        for _ in self._runs:
            pass

    def error(self, line: int, message: str) -> ModelFileError:
        return ModelFileError(f"{self.name}, line {line}: {message}")

    def _check_start(self, start: bytes) -> None:
        if start.startswith((KENLM_MAGIC, modelfile.MAGIC)):
            raise ModelFileError(f"{self.name} must be a plain file to be mapped: unpack it first")
        if b"\0" in start[:32] and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise self._not_a_model()

    def _not_a_model(self) -> ModelFileError:
        return ModelFileError(
            f"{self.name} is not a language model, or is damaged: "
            f"it has neither the mark of an nlpcore file nor ARPA's {_DATA} line"
        )

    def _read_preamble(self) -> None:
        for first, lines, is_heading in self._runs:
            if is_heading and lines[0].strip() == _DATA:
                return
            if first > _MAX_HEADER_LINES:
                break
            self.notes |= parse_notes(lines.tolist())
        raise self._not_a_model()

    def _read_sizes(self) -> None:
        sizes: dict[int, int] = {}
        for run in self._runs:
            if run.is_heading:
                break
            for number, line in enumerate(map(str.strip, run.lines.tolist()), run.first):
                if not line or line.startswith("#"):
                    continue
                if not (match := _SIZE.fullmatch(line)) or int(match[1]) in sizes:
                    raise self.error(number, f"expected 'ngram N=count', not {line!r:.50}")
                order, size = int(match[1]), int(match[2])
                if not 1 <= order <= MAX_ORDER or size > MAX_NGRAMS:
                    raise self.error(
                        number, f"the limits are order {MAX_ORDER} and {MAX_NGRAMS:,} n-grams each"
                    )
                sizes[order] = size
        else:
            raise self._cut_short()
        if not sizes.get(1):
            raise self.error(run.first, "the header declares no 1-grams")
        self.sizes = [sizes.get(order, 0) for order in range(1, max(sizes) + 1)]
        self._enter(run)

    def _until_heading(self) -> Iterator[Lines]:
        for run in self._runs:
            if run.is_heading:
                self._enter(run)
                return
            yield run
        raise self._cut_short()

    def _enter(self, run: Lines) -> None:
        heading = run.lines[0].strip()
        match = _SECTION.fullmatch(heading)
        if heading != _END and not (match and 1 <= int(match[1]) <= len(self.sizes)):
            raise self.error(
                run.first, f"{heading:.50} is no section that the header declares, nor {_END}"
            )
        self._current = int(match[1]) if match else None

    def _cut_short(self) -> ModelFileError:
        return ModelFileError(f"{self.name} is cut short: it ends before its {_END} line")


def _runs(chunks: Iterator[Strings]) -> Generator[Lines, None, None]:
    """Cut the chunks so that each line that starts with a backslash stands alone."""
    first = 1
    for lines in chunks:
        start = 0
        while start < len(lines):
            heading = next_heading(lines, start)
            stop = max(heading, start + 1)
            yield Lines(first + start, lines.part(start, stop), heading == start)
            start = stop
        first += len(lines)
