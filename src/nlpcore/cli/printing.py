"""How commands print their results. Nothing here imports NumPy, so ``--help`` is quick."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import nlpcore as nc

if TYPE_CHECKING:
    from nlpcore.core.files import PathLike
    from nlpcore.formats.readers import Chunked, TextFile

# A chunk holds the GIL for about 0.3 ms, and the quickest kernels take 4 ms a megabyte.
_LONG_CHUNK_BYTES = 2 << 20


def streaming(path: "PathLike") -> AbstractContextManager[None]:
    """The settings for a command that prints a result for each line of `path`."""
    from nlpcore.core import files

    # Threads read ahead, and a person who types a line expects its result at once.
    is_typed = files.is_standard_stream(path) and os.isatty(0)
    return nc.config(
        threads=1 if is_typed else None, progress=False if sys.stdout.isatty() else None
    )


def in_long_chunks(texts: "TextFile") -> "Chunked":
    """The texts in chunks that keep 32 threads busy even with quick work."""
    from nlpcore.formats.readers import Chunked

    return Chunked(lambda _: texts.chunks(_LONG_CHUNK_BYTES))


def print_blocks(blocks: Iterable[bytes]) -> None:
    for block in blocks:
        sys.stdout.buffer.write(block)
        sys.stdout.buffer.flush()


def printable(cell: object) -> str:
    """A document must not be able to send commands to the terminal."""
    return str(cell).translate(dict.fromkeys([*range(32), *range(127, 160)], " "))


def print_line(*fields: object) -> None:
    """Print fields between tabs, in UTF-8 whatever the locale, and always on one line."""
    line = "\t".join(str(field).replace("\n", " ").replace("\t", " ") for field in fields)
    sys.stdout.buffer.write(f"{line}\n".encode())
    if sys.stdout.line_buffering:
        sys.stdout.buffer.flush()


def print_facts(facts: dict[str, Any], as_json: bool) -> None:
    """Print named values. Names have underscores in JSON, and otherwise spaces."""
    if as_json:
        from nlpcore.formats.json import dumps

        return print_line(dumps({key.replace(" ", "_"): x for key, x in facts.items()}).decode())
    width = max(map(len, facts)) + 1
    for name, value in facts.items():
        shown = f"{value:.4f}" if isinstance(value, float) else value
        print_line(f"{name.replace('_', ' ') + ':':{width}} {shown}")
    return None


def number_of(count: int, noun: str) -> str:
    """A count with its noun, such as "1 text" or "1,200 texts"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
