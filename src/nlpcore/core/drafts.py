"""Writing a file whole or not at all, and keeping two jobs off one output.

Output goes to a hidden draft, which is synced to the disk and then renamed. Its writer holds a lock
on it, which the system drops however the process ends, so a draft without one is stale.
"""

import errno
import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from threading import Thread
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

PREFIX = ".nlpcore-draft-"
_SCRATCH_PREFIX = "nlpcore-scratch-"

# A process that is told to stop spends this long at most on removing its drafts.
_ABANDON_SECONDS = 5

_undoers: set[Callable[[], None]] = set()


@contextmanager
def replacing(target: Path, is_exclusive: bool) -> Iterator[BinaryIO]:
    """A stream whose content replaces `target` if the block succeeds.

    Of several writers the last to finish wins, unless `is_exclusive` refuses all but the first.
    """
    draft, stream = _new_draft(target, is_exclusive)

    def discard() -> None:
        _close_on_windows(stream)
        draft.unlink(missing_ok=True)

    with stream, undoing(discard):
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        yield stream
        stream.flush()
        _sync(stream.fileno())
        _close_on_windows(stream)
        draft.replace(target)
    with suppress(OSError):  # not every system lets a folder be opened
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            _sync(folder)
        finally:
            os.close(folder)


@contextmanager
def undoing(undo: Callable[[], None]) -> Iterator[None]:
    """Call `undo` if the block fails, or if the process is abandoned within it."""
    _undoers.add(undo)
    try:
        yield
    except BaseException:
        undo()
        raise
    finally:
        _undoers.remove(undo)


@contextmanager
def awaited_lock(path: Path) -> Iterator[None]:
    """Hold the lock in the file `path`, as soon as it is free."""
    with path.open("ab") as file:
        while _lock(file.fileno()) is False:
            time.sleep(0.1)
        try:
            yield
        finally:
            _unlock(file.fileno())


@contextmanager
def rank_lock(folder: Path, rank: int, world_size: int, output: Path) -> Iterator[None]:
    """Hold a lock in `folder` that only the other ranks of this world size may work beside."""
    with (folder / f"{rank}-of-{world_size}.lock").open("ab") as file:
        if _lock(file.fileno()) is False:
            raise busy(output)
        try:
            # Each job locks before it looks, so of two that start at once, one sees the other.
            for other in folder.glob("*-of-*.lock"):
                if not other.name.endswith(f"-of-{world_size}.lock") and _is_held(other):
                    raise busy(output)
            yield
        finally:
            _unlock(file.fileno())


@contextmanager
def scratch_folder(parent: str | os.PathLike[str] | None) -> Iterator[Path]:
    """A temporary folder. If its process is killed, the next job in `parent` removes it."""
    import tempfile

    for lock in Path(parent or tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*/{PREFIX}lock"):
        if _remove_if_stale(lock):
            shutil.rmtree(lock.parent, ignore_errors=True)
    held = None
    while held is None:  # Another job may have taken the lock for a stale one just as it was made.
        folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
        held = _create_locked(folder / f"{PREFIX}lock")
    remove = partial(shutil.rmtree, folder, ignore_errors=True)
    with undoing(remove), held:
        yield folder
    remove()


def remove_stale(folder: Path) -> None:
    """Remove the drafts that killed processes left in a folder."""
    for draft in folder.glob(f"{PREFIX}*"):
        _remove_if_stale(draft)


def abandon() -> None:
    """Remove the drafts of this process, which is about to end without unwinding."""

    def quietly(undo: Callable[[], None]) -> None:
        with suppress(OSError):
            undo()

    # Aborting an upload waits for the network, which may be why the process is stuck.
    threads = [Thread(target=quietly, args=[undo], daemon=True) for undo in _undoers.copy()]
    deadline = time.monotonic() + _ABANDON_SECONDS
    with suppress(RuntimeError):  # Where no thread can start, a rerun removes the drafts.
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(deadline - time.monotonic())


def _new_draft(target: Path, is_exclusive: bool) -> tuple[Path, BinaryIO]:
    """The drafts of a target are numbered from 0, so that a rerun finds them without a search."""
    stem = f"{PREFIX}{zlib.crc32(os.fsencode(target.name)):08x}"

    def numbered(number: int) -> Path:
        return target.with_name(f"{stem}-{number}.tmp")

    for draft in takewhile(os.path.lexists, map(numbered, count())):
        if _remove_if_stale(draft) is False and is_exclusive:
            raise busy(target)
    number = 0
    while (stream := _create_locked(numbered(number))) is None:
        number += 1
    return numbered(number), stream


def _create_locked(draft: Path) -> BinaryIO | None:
    """Create and lock a draft. Returns None if another writer has its name or got to it first."""
    try:
        stream = draft.open("x+b")  # Only what is open for reading too can be mapped.
    except FileExistsError:
        return None
    # On Windows, to have a file open is to hold its lock.
    if sys.platform == "win32" or (_lock(stream.fileno()) is not False and _is_at(draft, stream)):
        return stream
    stream.close()
    return None


def _remove_if_stale(draft: Path) -> bool | None:
    """Remove a draft that nobody has locked. Returns whether it was stale, or None if unknown."""
    with suppress(OSError):
        if sys.platform == "win32":
            draft.unlink()
            return True
        # NFS locks only what is open for writing.
        with os.fdopen(os.open(draft, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            if (is_stale := _lock(file.fileno())) and _is_at(draft, file):
                draft.unlink()
            return is_stale
    return None


def _is_at(path: Path, file: BinaryIO) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(path.lstat(), os.fstat(file.fileno()))
    return False


def _is_held(lock: Path) -> bool:
    with lock.open("rb") as file:
        # A shared lock, so that ranks that look at once do not take each other for its holder.
        if is_free := _lock(file.fileno(), is_shared=True):
            _unlock(file.fileno())
        return is_free is False


def _lock(descriptor: int, is_shared: bool = False) -> bool | None:
    """Whether the lock was free and is now held, or None on a file system without locks."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True


def _unlock(descriptor: int) -> None:
    """Closing is not enough, since a child that was forked meanwhile would keep the lock."""
    if sys.platform != "win32":
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # a file system that cannot sync
            raise


def _close_on_windows(stream: BinaryIO) -> None:
    """Windows renames no open file. Elsewhere the lock must last until the name is gone."""
    if sys.platform == "win32":
        with suppress(OSError):
            stream.close()


def busy(output: os.PathLike[str]) -> OSError:
    return OSError(errno.EBUSY, "another job is writing this output", os.fspath(output))
