"""Keeping a folder of outputs to the ranks of one job.

Of two jobs with the same rank or with different world sizes, only one may go on. On a file system
the first holds a lock, and the second is refused. An object store has no lock that a killed job
would drop, so there the second takes over, and the first stops before it completes another file.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nlpcore.core import drafts, files
from nlpcore.core.errors import warn
from nlpcore.core.files import Place
from nlpcore.formats.folders import stem_of

STATE_FOLDER = ".nlpcore"


@contextmanager
def claimed(
    folders: list[Place], names: Collection[str], rank: int, world_size: int
) -> Iterator[Callable[[], None]]:
    """Claim the first folder, and make room for `names` in each.

    Yields a function that raises if another job has taken over since.
    """
    state = folders[0] / STATE_FOLDER
    if isinstance(state, Path):
        state.mkdir(parents=True, exist_ok=True)
        with drafts.rank_lock(state, rank, world_size, state.parent):
            _prepare([*folders, state], names, world_size)
            yield lambda: None
        return
    marks = {state / "world-size": b"%d" % world_size, state / f"rank-{rank}": os.urandom(16)}
    for place, mark in marks.items():
        if _content(place) != mark:  # Stores limit how often one object may be written.
            with files.writing(place) as stream:
                stream.write(mark)
    _prepare(folders, names, world_size)

    def check() -> None:
        if any(_content(place) != mark for place, mark in marks.items()):
            raise drafts.busy(folders[0])

    yield check


def check_leftovers(folder: Place, names: Collection[str], mentions: bool) -> None:
    """Look for earlier outputs that this job will not replace, and that readers would get too.

    One that differs from a new output only in its suffix is refused, as it has the same records.
    With `mentions`, any others draw a warning.
    """
    earlier = {*_names_of_receipts(folder / STATE_FOLDER, "")} - {*names}
    stale = sorted(name for name in earlier if (folder / name).exists())
    by_stem = {stem_of(name): name for name in names} if stale else {}
    for name in stale:
        if twin := by_stem.get(stem_of(name)):
            raise ValueError(
                f"an earlier run wrote {folder / name}, whose records {twin} would repeat: "
                "keep to its suffix, remove the earlier outputs, or choose another folder"
            )
    if stale and mentions:
        warn(f"{len(stale)} earlier output(s) have no input now, such as {folder / stale[0]}")


def _prepare(folders: list[Place], names: Collection[str], world_size: int) -> None:
    local = [folder for folder in folders if isinstance(folder, Path)]
    for parent in {(folder / name).parent for folder in local for name in names}:
        parent.mkdir(parents=True, exist_ok=True)
        if world_size == 1:  # The locks that other machines hold on their drafts may not show here.
            drafts.remove_stale(parent)


def _content(place: Place) -> bytes | None:
    with suppress(FileNotFoundError):
        return place.read_bytes()
    return None


def _names_of_receipts(state: Place, above: str) -> Iterator[str]:
    for child in state.iterdir():
        if child.is_dir():
            yield from _names_of_receipts(child, f"{above}{child.name}/")
        elif child.name.endswith(".json"):
            yield above + child.name.rsplit(".", 2)[0]
