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
    if _names_a_folder(target):
        return True
    path = files.place(target)
    is_of_one_folder = not texts.more and files.place(texts.path).is_dir()
    return not (texts.is_one_file or _names_a_file(path, is_of_one_folder) or path.exists())


def check_alike(target: PathLike, dropped: PathLike, texts: TextFile) -> None:
    """The dropped records go to a folder if the kept ones do, and otherwise to a file."""
    path = files.place(dropped)
    if not is_folder(target, texts):
        if _names_a_folder(dropped):
            raise ValueError(f"the output is one file, so dropped= must be one too, unlike {path}")
    elif not _names_a_folder(dropped) and (
        files.is_standard_stream(dropped) or path.exists() or _names_a_file(path, True)
    ):
        raise ValueError("the output is a folder, so dropped= must be one too, such as dropped/")


def _names_a_folder(target: PathLike) -> bool:
    return files.place(target).is_dir() or os.fspath(target).endswith(("/", os.sep))


def _names_a_file(path: Place, is_of_one_folder: bool) -> bool:
    if format_of(path) == "parquet":
        return not is_of_one_folder  # Spark's folders are named like Parquet files.
    return stem_of(path.name) != path.name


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


def check_not_a_shard(table: PathLike, folders: Iterable[PathLike | None]) -> None:
    """Refuse a report that would pass for records among the outputs in some folders."""
    path = files.place(table)
    if any(is_read_with(path, files.place(folder)) for folder in filter(None, folders)):
        raise ValueError(f"the next job would read {path} as a shard: name it _{path.name}")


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
