"""Removing the lines that recur across documents, as CCNet does first (Wenzek et al. 2020).

One pass stores a key for each distinct line of each record. `repeats` turns those into flags, and a
second pass finds the same lines again and leaves out the flagged ones.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from nlpcore.core.arrays import Int64s, Mask
from nlpcore.core.checks import check_integer
from nlpcore.core.columns import CHUNK_ITEMS, Column, chunks, part
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.strings import Strings, concatenated
from nlpcore.core.threads import map_chunks, run_chunks
from nlpcore.core.workspace import Workspace
from nlpcore.curation.lines._lines import KeyedLines
from nlpcore.curation.lines.repeats import BYTES_PER_KEY, repeats
from nlpcore.formats import runner
from nlpcore.formats.readers import Source, as_text_file
from nlpcore.formats.records.base import Batch, Needs
from nlpcore.formats.runner import Task, Verdict
from nlpcore.formats.shards import shards_of
from nlpcore.text.normalization import by_character
from nlpcore.text.sources import Texts, map_texts

# Raise this when keys or results change, so that a rerun skips nothing.
_VERSION = 1
_PASS = "lines"
_END = -1  # In a shard's file, this follows the keys of each record.


class LineReport(NamedTuple):
    """What `remove_repeated_lines` did. The bytes are those of the texts."""

    records: int
    written: int
    removed_lines: int
    removed_bytes: int
    bytes: int


def without_repeated_lines(
    texts: Texts, min_documents: int = 2, *, keep_first: bool = True, loose: bool = False
) -> list[str]:
    """Each text less the lines that recur across the texts. It is ``""`` if none is left.

    Args:
        min_documents: A line is removed if at least this many texts have it.
        keep_first: Whether the first of those texts keeps it, so that no line is lost altogether.
        loose: Lines are equal whatever their case and spacing. With this they are also equal
            whatever their digits, punctuation and accents, as in CCNet.
    """
    check_integer("min_documents=", min_documents, 2)
    parts = list(map_texts(partial(_lines_of, loose), texts, "Hashing lines"))
    keys = np.concatenate([np.empty(0, np.int64), *(lines.keys for lines in parts)])
    flags = repeats(keys, min_documents, keep_first, Workspace())[:].view(np.uint8)
    own_flags = np.split(flags, np.cumsum([len(lines.keys) for lines in parts], dtype=np.int64))
    cleaned = map_chunks(lambda x: x[0].without(x[1])[0], zip(parts, own_flags, strict=False))
    return [text for chunk in cleaned for text in chunk.tolist()]


def remove_repeated_lines(
    source: Source,
    target: PathLike,
    min_documents: int = 2,
    *,
    keep_first: bool = True,
    loose: bool = False,
    memory: int | str | None = None,
    temp_dir: PathLike | None = None,
    suffix: str | None = None,
    field: str = "text",
) -> LineReport:
    """Copy records as `without_repeated_lines` leaves them, but for those that lose every line.

    Args:
        source: Files, folders or URLs, as for `read_texts`, or the result of that call.
        target: The file or folder to write. A rerun skips a folder's shards that are complete.
        memory: A budget such as ``"4G"``, past which the work goes to disk. By default it is three
            quarters of the machine's. The result does not depend on it.
        temp_dir: The folder for that work.
        suffix: The format of a folder's outputs, such as ``".parquet"``, if not the inputs'.
        field: The field that holds the text.
    """
    check_integer("min_documents=", min_documents, 2)
    texts = as_text_file(source, field)
    workspace, needs = Workspace(memory, temp_dir), Needs(texts.field, added={})
    with (
        workspace.limited_threads(),
        shards_of(texts, target, rereads=True, suffix=suffix, temp_dir=temp_dir) as shards,
    ):
        hashing = Task(needs, partial(_hashed, loose), [_VERSION, loose])
        stored = runner.store_scores(shards, [hashing] * len(shards), _PASS)
        records = [outcome.records for outcome in stored]
        keys, bounds = _loaded([shard.pass_file(_PASS) for shard in shards], records, workspace)
        flags = repeats(keys, min_documents, keep_first, workspace)
        del keys

        def task_of(own: Column) -> Task:
            settings = [_VERSION, loose, _digest(flags, own)]
            judge = partial(_cleaned, loose, flags, own)
            return Task(needs, judge, settings, tally=_Sums, records=len(own) - 1)

        sums: list[list[int]] = []
        outcomes = runner.write_judged(shards, list(map_chunks(task_of, bounds)), sums.append)
        run_chunks(lambda shard: shard.discard(_PASS), shards)
    written = sum(outcome.written for outcome in outcomes)
    return LineReport(sum(records), written, *map(sum, zip(*sums, strict=True)))


def _lines_of(loose: bool, texts: Strings) -> KeyedLines:
    return KeyedLines(texts, _folding(loose)(texts))


@cache
def _folding(loose: bool) -> Callable[[Strings], Strings]:
    def folded(character: str) -> str:
        if character.isspace():
            return "\n" if character == "\n" else ""
        parts = unicodedata.normalize("NFD", character.casefold())
        return "".join(map(_loosened, parts)) if loose else parts

    return by_character(folded)


def _loosened(character: str) -> str:
    """Only Latin, Greek and Cyrillic accents go. The marks of other scripts are often vowels."""
    if "\u0300" <= character <= "\u036f" or unicodedata.category(character)[0] == "P":
        return ""
    return "0" if character.isdecimal() else character


def _hashed(loose: bool, batch: Batch, first: int) -> Verdict:
    lines = _lines_of(loose, concatenated(batch.texts))
    return Verdict({}, stored=np.insert(lines.keys, lines.ends, _END).tobytes())


def _loaded(
    paths: Sequence[Path], records: Sequence[int], workspace: Workspace
) -> tuple[Column, list[Column]]:
    """The keys of all shards, and for each shard where its records' keys start and the last end."""
    sizes = [path.stat().st_size // 8 - count for path, count in zip(paths, records, strict=True)]
    workspace.expect(BYTES_PER_KEY * (sum(sizes) + sum(records)))
    keys = workspace.zeros(sum(sizes), np.int64)
    every = workspace.zeros(sum(records) + len(records), np.int64)
    ends = list(accumulate(count + 1 for count in records))
    bounds = [part(every, slice(*pair)) for pair in zip([0, *ends], ends, strict=False)]

    def load(shard: tuple[Path, Column, int]) -> None:
        (path, own_bounds, at), row = shard, 1
        own_bounds[:1] = np.array([at])
        for chunk in _chunks_in(path):
            marks, found = np.flatnonzero(chunk == _END), chunk[chunk != _END]
            own_bounds[row : row + len(marks)] = at + marks - np.arange(len(marks))
            keys[at : at + len(found)] = found
            row, at = row + len(marks), at + len(found)

    run_chunks(load, zip(paths, bounds, accumulate(sizes, initial=0), strict=False))
    return keys, bounds


def _chunks_in(path: Path) -> Iterator[Int64s]:
    with path.open("rb") as file:
        while block := file.read(8 * CHUNK_ITEMS):
            yield np.frombuffer(block, np.int64)


def _flags_of(flags: Column, bounds: Column) -> Column:
    """Those of a run of records."""
    return part(flags, slice(bounds[:1].item(), bounds[-1:].item()))


def _digest(flags: Column, bounds: Column) -> str:
    """A shard is written again only if what it loses has changed."""
    own, digest = _flags_of(flags, bounds), xxhash.xxh3_128()
    for chunk in chunks(len(own)):
        digest.update(own[chunk].data)
    return digest.hexdigest()


def _cleaned(loose: bool, flags: Column, bounds: Column, batch: Batch, first: int) -> Verdict:
    lines = _lines_of(loose, texts := concatenated(batch.texts))
    own: Mask = _flags_of(flags, part(bounds, slice(first, first + len(texts) + 1)))[:]
    if len(own) != len(lines.keys):
        raise InputError(f"{batch.file_name} changed while it was being read")
    cleaned, removed = lines.without(own.view(np.uint8))
    before, after = int(texts.lengths().sum()), cleaned.lengths()
    sums = [int(removed.sum()), before - int(after.sum()), before]
    return Verdict({}, (after > 0) | (removed == 0), cleaned if removed.any() else None, tally=sums)


class _Sums:
    """The last three numbers of a `LineReport`, for one shard."""

    def __init__(self) -> None:
        self._sums = np.zeros(3, np.int64)

    def add(self, batch: list[int]) -> None:
        self._sums += batch

    def state(self) -> list[int]:
        return list(self._sums.tolist())
