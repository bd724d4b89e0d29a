"""Which format a file's name shows, and which files of a folder or a pattern hold texts."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import TypeAlias

from nlpcore.core import files
from nlpcore.core.errors import InputError, warn
from nlpcore.core.files import PathLike, Place
from nlpcore.core.urls import Url

FORMATS = ("lines", "jsonl", "csv", "tsv", "parquet", "wet")
_FORMAT_OF_SUFFIX = {f".{name}": name for name in FORMATS[1:]} | {
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_CONVERSIONS = {("wet", "jsonl"), ("wet", "parquet"), ("jsonl", "parquet")}
_HIDING = ".", "_"
_PAPERWORK = re.compile(r"(README|LICEN[SC]E)(?![A-Za-z])")
_WILDCARD = re.compile(r"[*?[]")

# The parts of a path that remain to be matched. All that lies below a match is matched too.
Pattern: TypeAlias = tuple[str, ...]


def format_of(path: PathLike) -> str:
    return _FORMAT_OF_SUFFIX.get(files.format_suffix(path), "lines")


def stem_of(name: str) -> str:
    """A name without the suffixes of its format and compression: ``a`` for ``a.warc.wet.gz``."""
    path = PurePosixPath(name)
    path = path.with_suffix("") if files.compression_suffix(path) else path
    if files.format_suffix(path) in (*_FORMAT_OF_SUFFIX, ".txt"):
        path = path.with_suffix("")
    return str(path).removesuffix(".warc")


def output_format(format: str, target: PathLike) -> str:
    """The format in which records are written: their own, unless they convert to the target's."""
    return format_of(target) if (format, format_of(target)) in _CONVERSIONS else format


def check_parquet_name(path: PathLike) -> None:
    """Refuse a name that asks for Parquet inside a compressed stream, which no reader opens."""
    if suffix := files.compression_suffix(path):
        raise ValueError(
            f"Parquet is compressed inside: drop the {suffix} from {files.place(path)}"
        )


def split_pattern(path: Place) -> tuple[Place, Pattern]:
    """The folder above a name's first wildcard, and the rest. A file's own name is no pattern."""
    parts = path.parts
    first = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), None)
    if first is None or (isinstance(path, Url) and path.is_web):
        return path, ()
    if isinstance(path, Url) and first == 1:
        raise InputError(f"{path} has a wildcard in the name of its bucket or host")
    rest: Pattern = ()
    while len(path.parts) > first and not path.exists():
        path, rest = path.parent, (path.name, *rest)
    return path, rest


def names_many(path: PathLike) -> bool:
    """Whether it is a folder or a pattern."""
    root, pattern = split_pattern(files.place(path))
    return bool(pattern) or root.is_dir()


def text_files_in(folder: Place, takes_all: bool, *outputs: Place) -> list[Place]:
    """The files of records below a folder, in order, or if it has none, its other files."""
    found = data_files_in(folder, *outputs)
    chosen = [path for path in found if takes_all or format_of(path) != "lines"] or found
    if not chosen:
        raise InputError(f"{folder} has no files of texts")
    if others := sorted(map(str, {*found} - {*chosen})):
        warn(f"{len(others)} file(s) of unknown format are left out, such as {others[0]}")
    return chosen


def holds_records(folder: Place) -> bool:
    """Whether most of its files are records or compressed lines, and so it is no site."""
    found = data_files_in(folder)
    are_shards = [format_of(path) != "lines" or _is_packed_text(path) for path in found]
    return 2 * sum(are_shards) > len(found)


def _is_packed_text(path: Place) -> bool:
    return bool(files.compression_suffix(path)) and files.format_suffix(path) in ("", ".txt")


def data_files_in(folder: Place, *outputs: Place) -> list[Place]:
    """The files below a folder or a pattern, in the same order on any storage."""
    root, pattern = split_pattern(folder)
    seen = {place.resolve() for place in (root, *outputs)}
    found = _walk(root, {pattern}, seen)
    data = (x for x in found if format_of(x) != "lines" or not _PAPERWORK.match(x.name))
    return sorted(data, key=lambda path: path.parts)


def is_read_with(path: Place, folder: Place) -> bool:
    """Whether a path lies below a folder, where those who read the folder do not pass over it."""
    parts, above = path.resolve().parts, folder.resolve().parts
    below = parts[len(above) :] if parts[: len(above)] == above else ()
    return bool(below) and not any(name.startswith(_HIDING) for name in below)


def _walk(folder: Place, patterns: set[Pattern], seen: set[Place]) -> Iterator[Place]:
    """Links are followed, but no folder that has been `seen` is entered."""
    below = []
    children: list[Place] = list(folder.iterdir())
    children.sort(key=lambda child: child.name)
    for child in children:
        if child.name.startswith(_HIDING) or not (rest := _after(child.name, patterns)):
            continue
        if not child.is_dir():
            yield from [child] if () in rest else []
        elif (resolved := child.resolve()) not in seen:
            seen.add(resolved)
            below.append((child, rest))
    for child, rest in below:
        yield from _walk(child, rest, seen)


def _after(name: str, patterns: set[Pattern]) -> set[Pattern]:
    """What remains of the patterns that `name` matches. ``**`` is any number of folders."""
    rest = set()
    for pattern in patterns:
        if pattern[:1] == ("**",):
            rest |= {pattern, *_after(name, {pattern[1:]})}
        elif not pattern or fnmatchcase(name, pattern[0]):
            rest.add(pattern[1:])
    return rest
