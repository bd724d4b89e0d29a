"""Writing a long file on many threads.

A file system takes one write to a file at a time, and copies 2 to 5 GB a second. Page faults do not
wait for each other, so threads copy their blocks into mappings of the file instead, as linkers do.
"""

import errno
import io
import mmap
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO, TypeAlias

import numpy as np

from nlpcore.core.config import thread_count
from nlpcore.core.threads import map_ahead, map_chunks, shared_pool

# Bytes that are consecutive in the file, and may lie anywhere in memory.
Block: TypeAlias = list[memoryview]

_HUGE_PAGE = 2 << 20

# Without huge pages, one thread that writes is as fast as two or three that map.
_FEWEST_MAPPING_THREADS = 4


def write_blocks(
    stream: BinaryIO,
    pieces: Iterable[memoryview],
    block_size: int = _HUGE_PAGE,
    digest: Callable[[Block], bytes] = lambda block: b"",
    is_resident: bool = False,
) -> bytes:
    """Write bytes to a new stream, and return the digests of its blocks, end to end.

    Args:
        block_size: A multiple of a huge page.
        is_resident: Whether all the pieces are in memory anyway. If not, few are held at a time.
    """

    def placed() -> Iterator[tuple[Block, int | None]]:
        """Each block, with its offset if it is to be mapped. Only leading blocks are."""
        is_mapped = thread_count() >= _FEWEST_MAPPING_THREADS and _is_on_local_disk(stream)
        for number, block in enumerate(_regrouped(pieces, block_size)):
            is_whole = sum(map(len, block)) == block_size
            if is_mapped := is_mapped and is_whole and _reserve(stream, block_size):
                yield block, number * block_size
            else:
                yield block, None

    def work(placed_block: tuple[Block, int | None]) -> tuple[bytes, Block]:
        block, offset = placed_block
        if offset is None:
            return digest(block), block
        for number, page in enumerate(_regrouped(block, _HUGE_PAGE)):
            _copy_to_mapping(stream, page, offset + number * _HUGE_PAGE)
        return digest(block), []

    digests = []
    with shared_pool():
        for found, unwritten in (map_chunks if is_resident else map_ahead)(work, placed()):
            digests.append(found)
            stream.writelines(unwritten)
    return b"".join(digests)


def _is_on_local_disk(stream: BinaryIO) -> bool:
    """Whether the stream is a draft that lies right on a block device.

    Network file systems are slow to map, and those that copy on write may reserve no space.
    Neither kind has a device number of its own.
    """
    is_draft = sys.platform == "linux" and isinstance(stream, io.BufferedRandom)
    return is_draft and os.major(os.fstat(stream.fileno()).st_dev) != 0


def _reserve(stream: BinaryIO, size: int) -> bool:
    """Allocate the next bytes and seek past them, unless the file system cannot allocate or map.

    A full disk is an error now, where in a mapping it would kill the process.
    """
    try:
        os.posix_fallocate(stream.fileno(), stream.tell(), size)
        mmap.mmap(stream.fileno(), 1).close()
    except OSError as error:
        if error.errno in (errno.EOPNOTSUPP, errno.EINVAL, errno.ENODEV):
            return False
        raise
    stream.seek(size, os.SEEK_CUR)
    return True


def _copy_to_mapping(stream: BinaryIO, page: Block, offset: int) -> None:
    mapping = mmap.mmap(stream.fileno(), _HUGE_PAGE, offset=offset)
    with suppress(OSError):  # The kernel may have no huge pages.
        mapping.madvise(mmap.MADV_HUGEPAGE)
    # NumPy copies without the GIL.
    sources = [np.frombuffer(piece, np.uint8) for piece in page]
    np.concatenate(sources, out=np.frombuffer(mapping, np.uint8))


def _regrouped(pieces: Iterable[memoryview], size: int) -> Iterator[Block]:
    """The same bytes in blocks of `size`, of which only the last may be shorter."""
    block, room = [], size
    for piece in pieces:
        while piece:
            block.append(piece[:room])
            piece, room = piece[room:], room - len(block[-1])
            if not room:
                yield block
                block, room = [], size
    if block:
        yield block
