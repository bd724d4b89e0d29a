"""Text files as chunks of lines."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from typing import NamedTuple

from nlpcore.core import files
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.strings import MAX_TEXT_BYTES, Strings, split_lines
from nlpcore.core.threads import map_ahead
from nlpcore.formats.unpacking import Pieces, read_pieces

_START_BYTES = 4096


def check_encoding(encoding: str) -> None:
    try:
        " ".encode(encoding)  # refuses codecs that are not for text, too
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None


class _Run(NamedTuple):
    """Whole lines. Unless it is the last, the start of the next run's first line may follow."""

    pieces: Pieces
    is_first: bool
    is_last: bool


class _LongLineError(Exception):
    """It is raised before the line's number is known."""


class LineFile:
    """Lines end at LF or CRLF, as ``wc -l`` has it, and at CR only in a file that has no LF.

    Args:
        check_start: Sees the first bytes, and may object to the kind of file that they show.
        drops_marks: Whether a byte-order mark is dropped at the start of later lines too.
    """

    def __init__(
        self,
        path: PathLike,
        encoding: str,
        check_start: Callable[[bytes], None],
        drops_marks: bool = False,
    ) -> None:
        check_encoding(encoding)
        self.path, self.name = path, files.display_name(path)
        self.encoding = codecs.lookup(encoding).name
        self.mark = b""  # the byte-order mark, if reading finds one that the codec leaves
        self._check_start, self._drops_marks = check_start, drops_marks

    def chunks(self, chunk_bytes: int, validates: bool = True) -> Iterator[Strings]:
        """UTF-8 needs no conversion, so it is decoded only to validate it, if `validates`."""
        with closing(read_pieces(self.path, chunk_bytes)) as pieces:
            blocks, lines_done = self._with_start_checked(pieces), 0
            if validates or self.encoding != "utf-8":
                blocks = self._decoded(blocks)
            try:
                for lines in filter(len, map_ahead(self._split, _runs_of_lines(blocks))):
                    lines_done += len(lines)
                    yield lines
            except UnicodeError as error:
                good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                raise self.undecodable(lines_done + good.count(b"\n") + 1) from None
            except _LongLineError:
                raise InputError(
                    f"{self.name}, line {lines_done + 1}: "
                    f"longer than the limit of {MAX_TEXT_BYTES:,} bytes"
                ) from None

    def undecodable(self, line: int) -> InputError:
        others = [name for name in ("utf-8", "gbk", "big5", "cp1252") if name != self.encoding]
        return InputError(
            f"{self.name}, line {line}: not valid {self.encoding}. Save it as UTF-8, or name its "
            f"encoding with encoding=, such as {', '.join(others)} or utf-16"
        )

    def _with_start_checked(self, blocks: Iterator[Pieces]) -> Iterator[Pieces]:
        for number, block in enumerate(blocks):
            if not number:
                self._check_start(b"".join(piece[:_START_BYTES] for piece in block)[:_START_BYTES])
            yield block

    def _decoded(self, blocks: Iterator[Pieces]) -> Iterator[Pieces]:
        decoder, is_utf8 = codecs.getincrementaldecoder(self.encoding)(), self.encoding == "utf-8"
        for block in map(b"".join, chain(blocks, [[]])):
            if is_utf8 and (decoder.getstate()[0] or not block.isascii()):
                decoder.decode(block, not block)
            yield [block if is_utf8 else decoder.decode(block, not block).encode()]

    def _split(self, run: _Run) -> Strings:
        data = b"".join(run.pieces)
        run.pieces.clear()  # The readers that made them would otherwise keep them alive.
        if run.is_first:
            self.mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
            data = data.removeprefix(self.mark)
            data = data.replace(b"\r", b"\n") if run.is_last else data
        return split_lines(data, run.is_last, self._drops_marks)[0]


def _runs_of_lines(blocks: Iterator[Pieces]) -> Iterator[_Run]:
    unfinished, size, is_first = Pieces(), 0, True
    for block in blocks:
        if (size := size + sum(map(len, block))) > MAX_TEXT_BYTES:
            raise _LongLineError
        if (rest := _after_last_line(block)) is None:
            unfinished += block
            continue
        block[:0] = unfinished
        yield _Run(block, is_first, is_last=False)
        unfinished, size, is_first = rest, sum(map(len, rest)), False
    if size:
        yield _Run(unfinished, is_first, is_last=True)


def _after_last_line(block: Pieces) -> Pieces | None:
    """What follows the last LF, or None if there is no LF."""
    for index in reversed(range(len(block))):
        if end := block[index].rfind(b"\n") + 1:
            return list(filter(None, [block[index][end:], *block[index + 1 :]]))
    return None
