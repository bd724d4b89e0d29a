"""Which output each input of a job has, and the checks that no output destroys an input."""

import os
from collections.abc import Iterable
from itertools import pairwise, takewhile
from pathlib import Path

from nlpcore.core import files
from nlpcore.core.files import PathLike, Place
from nlpcore.core.urls import Url
from nlpcore.formats.folders import format_of, is_read_with, names_many, split_pattern, stem_of
from nlpcore.formats.readers import TextFile


def is_folder(target: PathLike, texts: TextFile) -> bool:
    if files.is_standard_stream(target):
        return False
    if (path := files.place(target)).is_dir() or os.fspath(target).endswith(("/", os.sep)):
        return True
    # Spark's folders are named like Parquet files.
    is_of_one_folder = not texts.more and files.place(texts.path).is_dir()
    format = "lines" if format_of(path) == "parquet" and is_of_one_folder else format_of(path)
    names_a_file = format != "lines" or files.format_suffix(path) == ".txt"
    return not (texts.is_one_file or names_a_file or path.exists())


def by_name(texts: TextFile, outputs: list[Place], suffix: str | None) -> dict[str, TextFile]:
    """Each file under the name that it has in the folders `outputs`.

    That is its path from the deepest folder that holds all of the inputs, with any new `suffix`.
    """
    for output in outputs:
        if output.parts[:1] == ("~",):
            raise ValueError(
                f"no shell has expanded the ~ in {output}: write the folder out in full"
            )
    for kept, dropped in pairwise(outputs):
        if is_read_with(dropped, kept):
            raise ValueError(
                f"whatever reads {kept} would read the dropped records in {dropped} too: "
                "put that folder elsewhere, or start its name with _"
            )
    levels = zip(*(_parts(_folder_of(given, outputs)) for given in texts.paths), strict=False)
    depth = len(list(takewhile(lambda names: len({*names}) == 1, levels)))
    named: dict[str, TextFile] = {}
    for source in texts.files(*outputs):
        name = "/".join(_parts(files.place(source.path))[depth:])
        name = name if suffix is None else stem_of(name) + suffix
        if (other := named.setdefault(name, source)) is source:
            continue
        if files.place(other.path).resolve() == files.place(source.path).resolve():
            raise ValueError("a file is among the inputs twice")
        raise ValueError(f"{other.path} and {source.path} would both be written as {name}")
    check_distinct([output / name for output in outputs for name in named], named.values())
    return named


def check_distinct(outputs: Iterable[Place], sources: Iterable[TextFile]) -> None:
    """Links can make a file of the output one of the input, or another of the output."""
    inputs, seen = {files.place(source.path).resolve() for source in sources}, set()
    for output in outputs:
        if (resolved := output.resolve()) in inputs:
            raise ValueError(f"{output} is an input too: choose another output")
        if resolved in seen:
            raise ValueError(f"{output} would be written twice: choose another output")
        seen.add(resolved)


def _folder_of(given: PathLike, outputs: list[Place]) -> Place:
    if files.is_stream(given):
        raise ValueError(f"a pipe has no name to take in the folder {outputs[0]}: name a file")
    if not names_many(given):
        return files.place(given).parent
    folder, _ = split_pattern(files.place(given))
    inner = folder.resolve().parts
    if any(inner[: len(outer)] == outer for outer in (x.resolve().parts for x in outputs)):
        raise ValueError(f"the output for the folder {folder} must be another folder")
    return folder


def _parts(place: Place) -> tuple[str, ...]:
    """The names from the root or the scheme down, with any links left as they are."""
    whole = place.resolve() if isinstance(place, Url) else Path(os.path.abspath(place))  # noqa: PTH100
    return whole.parts[1:]
