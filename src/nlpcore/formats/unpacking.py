"""Reading a file in blocks, decompressed by what its first bytes say that it is."""

import bz2
import gzip
import lzma
import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import partial
from io import BufferedReader, BytesIO
from itertools import chain
from typing import BinaryIO, Protocol, TypeAlias, cast

from nlpcore.core.errors import DamagedFileError, InputError, StorageError
from nlpcore.core.files import PathLike, display_name, is_standard_stream, is_url, reading
from nlpcore.core.threads import map_ahead, read_ahead

if sys.platform == "linux":
    import fcntl


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
_GZIP = b"\x1f\x8b"
_XZ = b"\xfd7zXZ\x00"
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip

# Damage loses the step in which it is met. Steps are of one size whatever blocks are asked for,
# so that each pass finds the same records.
_STEP = 64 << 10
# The fast formats take the GIL a few times a step, and zstd holds it to copy the step's bytes. That
# is cheap while they are still in the cache.
_LONG_STEP = 1 << 20
# Frames of zstd that declare such sizes, as those of `packing` do, are unpacked side by side.
_FRAME_BYTES, _ZSTD_HEADER_BYTES = range(256 << 10, 8 << 20), 18
# This is the most that Linux lets any process ask for.
_PIPE_BYTES = 1 << 20

# A block is given as its pieces, none of them empty, so that any thread can join them.
Pieces: TypeAlias = list[bytes]


def read_blocks(path: PathLike, size: int) -> Generator[bytes, None, None]:
    """The decompressed content, in blocks of up to about twice `size`. A pipe gives what it has."""
    with closing(read_pieces(path, size)) as blocks:
        yield from map(b"".join, blocks)


def read_pieces(path: PathLike, size: int) -> Generator[Pieces, None, None]:
    """`read_blocks`, before the blocks are joined."""
    with _open_input(path) as stream:
        raw = cast(BufferedReader, stream)
        try:
            start, is_local = raw.peek(10), raw.seekable() and not is_url(path)
            if _ZSTD.match(start) and is_local:
                yield from _grouped(chain.from_iterable(map_ahead(_zstd_steps, _frames(raw))), size)
            if start.startswith((_GZIP, _XZ)) or _BZIP2.match(start) or _ZSTD.match(start):
                yield from _unpacked(raw, start, size)
            elif raw.seekable():
                yield from _to_line_ends(raw, size, is_local)
            else:
                yield from _piped(raw, size)
        except (MemoryError, StorageError):
            raise
        except Exception as error:  # each decompressor has error classes of its own
            message = f"{display_name(path)} is damaged or cut short: {error}"
            raise DamagedFileError(message) from error


def _open_input(path: PathLike) -> AbstractContextManager[BinaryIO]:
    if is_standard_stream(path) and sys.stdin is None:
        raise InputError("standard input is closed")
    return nullcontext(sys.stdin.buffer) if is_standard_stream(path) else reading(path)


def _piped(raw: BufferedReader, size: int) -> Iterator[Pieces]:
    if sys.platform == "linux":
        with suppress(OSError):  # A pipe of the usual size would make every block tiny.
            fcntl.fcntl(raw, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    while block := raw.read1(size):
        yield [block]


def _to_line_ends(raw: BufferedReader, size: int, is_local: bool) -> Iterator[Pieces]:
    """Each block goes on to the end of a line, if that is near, so lines need no second copy."""

    def spans() -> Iterator[range]:
        start = raw.tell()
        raw.seek(start + size)
        while ending := raw.readline(size):
            yield range(start, start := start + size + len(ending))
            raw.seek(start + size)
        raw.seek(start)

    def read(span: range) -> Pieces:
        if len(block := os.pread(raw.fileno(), len(span), span.start)) < len(span):
            raise EOFError("it shrank while it was being read")
        return [block]

    if is_local and sys.platform != "win32":
        yield from map_ahead(read, spans())
    while block := raw.read(size):
        yield [block, ending] if (ending := raw.readline(size)) else [block]


def _unpacked(raw: BufferedReader, start: bytes, size: int) -> Iterator[Pieces]:
    if start.startswith(_XZ):
        steps = _every_stream(raw, lzma.LZMADecompressor, _STEP)
    elif _BZIP2.match(start):
        steps = _every_stream(raw, bz2.BZ2Decompressor, _STEP)
    elif _ZSTD.match(start):
        steps = _zstd_stream(raw)
    else:
        steps = _gzip_stream(raw)
    # A thread that waited on a pipe could not be stopped.
    groups = _grouped(steps, size)
    return read_ahead(groups) if raw.seekable() else groups


def _frames(raw: BufferedReader) -> Iterator[memoryview]:
    """The leading frames of a zstd file that can be tasks. The file is left after the last."""
    from nlpcore.core.packing import zstd

    start = raw.tell()
    with suppress(zstd.ZstdError):  # Reading on in order will tell the end from damage.
        while True:
            size = zstd.get_frame_info(raw.read(_ZSTD_HEADER_BYTES)).decompressed_size or 0
            if size not in _FRAME_BYTES:
                break
            raw.seek(start)
            data = raw.read(size)  # A frame that packing made no smaller ends the search.
            frame = memoryview(data)[: zstd.get_frame_size(data)]
            raw.seek(start := start + len(frame))
            yield frame
    raw.seek(start)


def _zstd_steps(frame: memoryview) -> list[bytes]:
    """The library compares a frame with its declared size only once all of it is unpacked."""
    steps = []
    for step in _zstd_stream(BytesIO(frame)):
        steps.append(step)
        if sum(map(len, steps)) >= _FRAME_BYTES.stop:
            raise ValueError("a frame is longer than it declares")
    return steps


def _zstd_stream(raw: BinaryIO) -> Iterator[bytes]:
    from nlpcore.core.packing import zstd

    return _every_stream(raw, zstd.ZstdDecompressor, _LONG_STEP, padding=b"")


def _gzip_stream(raw: BufferedReader) -> Iterator[bytes]:
    from xopen import xopen

    read = xopen(raw, "rb", threads=0).read
    if raw.seekable():
        return _with_last_bytes(iter(partial(read, _LONG_STEP), b""), raw)
    return iter(partial(read, _STEP), b"")


def _with_last_bytes(steps: Iterator[bytes], raw: BufferedReader) -> Iterator[bytes]:
    """The fast gzip readers drop the step in which they meet damage, so Python's rereads it."""
    done = 0
    try:
        for step in steps:
            done += len(step)
            yield step
    except StorageError:
        raise
    except Exception:
        raw.seek(0)
        with gzip.GzipFile(fileobj=raw) as slow:
            slow.seek(done)
            yield from iter(partial(slow.read1, _STEP), b"")
        raise


def _grouped(steps: Iterator[bytes], size: int) -> Iterator[Pieces]:
    """Yield all that was unpacked before any damage, so that each pass finds the same records."""
    held, damage = Pieces(), None
    try:
        for step in steps:
            for start in range(0, len(step), size):
                held.append(step[start : start + size])
                if sum(map(len, held)) >= size:
                    yield held
                    held = []
    except Exception as error:
        damage = error
    if held:
        yield held
    if damage:
        raise damage


def _every_stream(
    raw: BinaryIO,
    new_decompressor: Callable[[], _Decompressor],
    size: int,
    padding: bytes = b"\0",
) -> Iterator[bytes]:
    """Python's own readers stop in silence at whatever follows a stream and is not another.

    That would drop all that comes after the NULs that xz allows there, or after some damage.
    """
    decompressor: _Decompressor | None = None
    data = b""
    while data or (data := raw.read(size)):
        if decompressor is None:
            if not (data := data.lstrip(padding)):
                continue
            decompressor = new_decompressor()
        while not decompressor.eof and (data or not decompressor.needs_input):
            block, data = decompressor.decompress(data, size), b""
            if block:
                yield block
        if decompressor.eof:
            data, decompressor = decompressor.unused_data, None
    if decompressor is not None:
        raise EOFError("it ends in the middle of a compressed stream")
