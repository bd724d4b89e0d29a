"""Opening files: compression by name or content, ``-`` for the standard streams, atomic output."""

import errno
import mmap
import os
import shutil
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

from nlpcore.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")

# Windows would let nothing replace a model's file while the model is in use.
MAPS_FILES = sys.platform != "win32"

# Otherwise each open model holds a file descriptor, of which macOS allows 256.
_WITHOUT_DESCRIPTOR: dict[str, Any] = {"trackfd": False} if sys.version_info >= (3, 13) else {}

_DRAFT = ".nlpcore-draft-"
_open_drafts: set[Path] = set()


def is_standard_stream(path: PathLike) -> bool:
    return os.fspath(path) == "-"


def display_name(path: PathLike) -> str:
    return "standard input" if is_standard_stream(path) else os.fspath(path)


def compression_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    return suffix if suffix in COMPRESSED_SUFFIXES else ""


def format_suffix(path: PathLike) -> str:
    """The suffix that names the content: ``.arpa`` for ``model.ARPA.gz``."""
    return Path(Path(path).stem if compression_suffix(path) else path).suffix.lower()


def read_blocks(path: PathLike, size: int) -> Generator[bytes, None, None]:
    """The decompressed content, in blocks of at most `size`. A pipe gives what it has so far."""
    from xopen import xopen

    with _open_input(path) as raw:
        try:
            stream = xopen(raw, "rb", threads=0)
            read = cast(BufferedIOBase, raw).read1 if stream is raw else stream.read
            while block := read(size):
                yield block
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has error classes of its own
            raise InputError(f"{display_name(path)} is damaged or cut short: {error}") from error


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """A stream, compressed as the name says, that replaces `path` only if the block succeeds."""
    try:
        with _open_output(path) as raw:
            if suffix := compression_suffix(path):
                from xopen import xopen

                with xopen(raw, "wb", threads=0, format=suffix[1:4]) as compressed:
                    yield compressed
            else:
                yield raw
            raw.flush()
    except OSError as error:
        # A full disk names no file, and the draft's name means nothing to the user.
        if error.errno and (error.filename is None or _DRAFT in str(error.filename)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def map_file(path: PathLike) -> mmap.mmap:
    """The content, in memory that starts on a page."""
    with Path(path).open("rb") as file:
        if not MAPS_FILES:
            copy = mmap.mmap(-1, os.fstat(file.fileno()).st_size)
            file.readinto(copy)
            return copy
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, **_WITHOUT_DESCRIPTOR)
    with suppress(AttributeError, OSError):  # a hint that only some systems take
        mapping.madvise(mmap.MADV_HUGEPAGE)
    return mapping


def starts_with(path: PathLike, magic: bytes) -> bool:
    if not Path(path).is_file():  # reading a pipe would consume it
        return False
    with Path(path).open("rb") as file:
        return file.read(len(magic)) == magic


def remove_drafts(folder: Path) -> None:
    """Those that a process left when it was killed outright."""
    for draft in folder.glob(f"{_DRAFT}*"):
        draft.unlink(missing_ok=True)


def abandon_drafts() -> None:
    """Those of this process, which is about to end without unwinding."""
    for draft in _open_drafts.copy():
        with suppress(OSError):
            draft.unlink()


def check_rereadable(path: PathLike) -> None:
    if is_standard_stream(path) or (Path(path).exists() and not Path(path).is_file()):
        raise ValueError(
            f"{display_name(path)} must be a file, not a pipe or a folder: this takes two passes"
        )


def check_output(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that cannot be written or is an input, before any work is done."""
    check_writable(output)
    for source in filter(None, inputs if Path(output).is_file() else ()):
        with suppress(OSError):
            status = os.fstat(0) if is_standard_stream(source) else Path(source).stat()
            if os.path.samestat(status, Path(output).stat()):
                raise ValueError(f"{os.fspath(output)} is an input too: choose another output")


def check_writable(path: PathLike) -> None:
    """Fail now as `writing` would fail after a long job."""
    if is_standard_stream(path):
        return
    target = Path(path)
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        code = errno.EISDIR
    elif not target.parent.is_dir():
        code = errno.ENOENT
    elif not os.access(target if target.exists() else target.parent, os.W_OK):
        code = errno.EACCES
    else:
        return
    raise OSError(code, os.strerror(code), os.fspath(path))


def _open_input(path: PathLike) -> AbstractContextManager[BinaryIO]:
    if is_standard_stream(path) and sys.stdin is None:
        raise InputError("standard input is closed")
    return nullcontext(sys.stdin.buffer) if is_standard_stream(path) else Path(path).open("rb")


def _open_output(path: PathLike) -> AbstractContextManager[BinaryIO]:
    if is_standard_stream(path):
        return nullcontext(sys.stdout.buffer)
    is_descriptor = os.fspath(path).startswith(("/dev/std", "/dev/fd/"))
    if is_descriptor or (Path(path).exists() and not Path(path).is_file()):
        return Path(path).open("ab")  # a device or a pipe, which a rename would destroy
    return _replacing(path)


@contextmanager
def _replacing(path: PathLike) -> Iterator[BinaryIO]:
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f"{_DRAFT}{os.urandom(6).hex()}.tmp")
    _open_drafts.add(draft)
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
        _open_drafts.remove(draft)
