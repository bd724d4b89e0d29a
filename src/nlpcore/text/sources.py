"""Every way of passing many texts, as one stream of chunks."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from operator import call
from typing import Any, Protocol, TypeAlias, TypeVar

from nlpcore.core.arrays import split_rows
from nlpcore.core.config import thread_count
from nlpcore.core.errors import InputError
from nlpcore.core.mapping import check_unspoilt
from nlpcore.core.progress import Progress
from nlpcore.core.strings import Strings, Tokens, end_of_strs, pack, pack_strs
from nlpcore.core.threads import map_ahead, map_chunks
from nlpcore.formats.arrow import Column
from nlpcore.formats.readers import CHUNK_BYTES, Chunked, TextFile, read_texts
from nlpcore.text.encoder import row_lengths

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

# Packing a list is up to a tenth of a job, so the caller keeps up with fewer threads than this.
_FEWEST_THREADS_THAT_PACK = 8


class _ArrowArray(Protocol):
    def __arrow_c_array__(self) -> Any: ...


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> Any: ...


# A str to be tokenized, or its tokens.
Text: TypeAlias = str | Iterable[str]

# A Corpus iterates its token lists, so it is one of these too.
Texts: TypeAlias = Iterable[Text] | Strings | os.PathLike[str] | _ArrowArray | _ArrowStream


def chunks_of(texts: Texts, chunk_bytes: int) -> Iterator[Strings]:
    """The texts in order, as `Strings` that need tokenizing or `Tokens` that do not."""
    if type(texts) is list:  # For a few texts, the tests below would cost as much as the work.
        return pack(texts, chunk_bytes)
    if isinstance(texts, Strings):
        return iter([texts])
    if isinstance(texts, str | bytes):
        raise TypeError(
            f"expected many texts, not one {type(texts).__name__}: "
            "pass [text] for one text, or pathlib.Path(name) for a file"
        )
    if isinstance(texts, Mapping):
        raise TypeError("expected many texts, not a mapping: pass its values, or one column of it")
    if isinstance(texts, os.PathLike):
        texts = read_texts(texts)
    if isinstance(texts, TextFile | Chunked):
        return texts.chunks(chunk_bytes)
    if column := _string_column(texts):
        return _checked_utf8(column.chunks(chunk_bytes))
    if hasattr(texts, "to_pylist"):  # pyarrow iterates scalars of its own
        texts = python_values(texts)
    if not isinstance(texts, Iterable):
        raise TypeError(
            "expected an iterable of str or of token lists, a pathlib.Path, an Arrow string "
            f"column or a Corpus, not {type(texts).__name__}"
        )
    return pack(texts, chunk_bytes)


def uneven_chunks_of(texts: Texts, chunk_bytes: int) -> Iterator[Strings]:
    """As `chunks_of`, for a job that does not depend on the cuts. Its threads then pack a list."""
    if (
        type(texts) is not list
        or thread_count() < _FEWEST_THREADS_THAT_PACK
        or end_of_strs(texts, 0, chunk_bytes) == len(texts)
    ):
        yield from chunks_of(texts, chunk_bytes)
        return
    done = 0

    def runs_of_strs() -> Iterator[Callable[[], Strings]]:
        nonlocal done
        while (end := end_of_strs(texts, done, chunk_bytes)) > done:
            yield partial(pack_strs, texts[done:end], chunk_bytes, done)
            done = end

    yield from map_ahead(call, runs_of_strs())
    if done < len(texts):
        yield from pack(islice(texts, done, None), chunk_bytes, done)


def each_text(texts: Texts) -> Iterator[str | list[str]]:
    """The texts as Python objects, for work that no kernel does."""
    for chunk in chunks_of(texts, CHUNK_BYTES):
        yield from texts_in(chunk)


def texts_in(chunk: Strings) -> list[str] | list[list[str]]:
    strings = chunk.tolist()
    return split_rows(strings, row_lengths(chunk)) if isinstance(chunk, Tokens) else strings


def map_texts(
    work: Callable[[Any], Result],
    texts: Texts,
    description: str,
    split: Callable[[Strings], Strings] | None = None,
    chunk_bytes: int = CHUNK_BYTES,
) -> Iterator[Result]:
    """Yield ``work(chunk)`` for successive chunks. Lists of tokens are taken only with `split`."""

    def run(chunk: Strings) -> Result:
        if not isinstance(chunk, Tokens):
            return work(split(chunk) if split else chunk)
        if not split:
            raise TypeError("expected each text as a str, not as a list of tokens")
        return work(chunk)

    return map_rows(run, chunks_of(texts, chunk_bytes), description, texts)


def map_rows(
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk], description: str, source: Any
) -> Iterator[Result]:
    """Yield ``work(chunk)`` in order, from threads, with a bar that counts the texts of `source`.

    Every job on many texts runs through here.
    """

    def counted(chunk: Chunk) -> tuple[int, Result]:
        return row_count(chunk), work(chunk)

    total = len(source) if hasattr(source, "__len__") else None
    pending = iter(chunks)
    first = list(islice(pending, 2)) if total else []  # A stream's second chunk may be long coming.
    if len(first) == 1:  # Preparing threads and a bar would slow a short call by half.
        check_unspoilt()
        result = work(first[0])
        check_unspoilt()
        yield result
        return
    with Progress(description, "texts", total) as progress:
        for rows, result in map_chunks(counted, chain(first, pending)):
            progress.advance(rows)
            yield result


def row_count(chunk: Any) -> int:
    """The number of texts in a chunk. The length of a chunk of tokens is that of its tokens."""
    return len(chunk) if type(chunk) is Strings else int(chunk.rows)


def _checked_utf8(chunks: Iterator[Strings]) -> Iterator[Strings]:
    """Arrow does not enforce the encoding of its strings."""
    rows_before = 0
    for chunk in chunks:
        if wrong := chunk.not_utf8():
            raise InputError(f"row {rows_before + wrong[0]} of the column is not valid UTF-8")
        rows_before += len(chunk)
        yield chunk


def _string_column(texts: object) -> Column | None:
    if not (hasattr(texts, "__arrow_c_array__") or hasattr(texts, "__arrow_c_stream__")):
        return None
    column = None
    # pandas offers the interface even without pyarrow, and for objects that Arrow cannot hold.
    with suppress(ImportError, TypeError, ValueError):
        column = Column(texts)
    if column.is_table if column else hasattr(texts, "columns"):
        raise TypeError("expected one column of texts, not a table: pass table['text']")
    return column if column and column.holds_strings else None


def python_values(column: Any) -> list[Any]:
    """The values of a pyarrow column, whose strings may hold bytes that are not UTF-8."""
    with suppress(UnicodeDecodeError):
        return list(column.to_pylist())
    values = []
    for row, cell in enumerate(column):
        try:
            values.append(cell.as_py())
        except UnicodeDecodeError:
            raise InputError(f"row {row} of the column is not valid UTF-8") from None
    return values
