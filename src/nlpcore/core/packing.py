"""Compressing an output on threads.

Each format lets streams follow one another in a file, so the content is cut into pieces that are
packed on their own. The cuts depend on the writes alone, and so the bytes not on the threads.
"""

import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, BinaryIO, cast

from nlpcore.core.threads import InOrder

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

# A piece starts with an empty window, which costs more the further back a format can look. With
# these sizes, posts and web pages grow by 1 or 2% as zstd, and by under 0.1% as gzip.
_PIECE_BYTES = {"gz": 1 << 20, "bz2": 4 << 20, "zst": 2 << 20, "xz": 8 << 20}


@contextmanager
def packing(raw: BinaryIO, suffix: str, in_members: bool = False) -> Iterator[BinaryIO]:
    """A stream whose content goes to `raw`, in the format that a suffix such as ``.gz`` names.

    With `in_members`, gzip makes a member of each write, as readers of WARC need one a record.
    """
    format = suffix[1:4]
    pack = _as_members if in_members and format == "gz" else partial(_as_stream, format)
    with closing(InOrder[bytes]()) as pieces:
        stream = _Packer(raw, pieces, pack, _PIECE_BYTES[format])
        yield cast(BinaryIO, stream)
        stream.finish()


class _Packer(io.BufferedIOBase):
    def __init__(
        self, raw: BinaryIO, pieces: InOrder[bytes], pack: Callable[[list[bytes]], bytes], size: int
    ) -> None:
        self._raw, self._pieces, self._pack, self._piece_bytes = raw, pieces, pack, size
        self._writes: list[bytes] = []
        self._size, self._was_cut = 0, False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if data := bytes(data):
            self._writes.append(data)
            self._size += len(data)
        if self._size >= self._piece_bytes:
            self._cut()
            self._raw.writelines(self._pieces.due())
        return len(data)

    def finish(self) -> None:
        if self._writes or not self._was_cut:  # Even no content needs a stream.
            self._cut()
        self._raw.writelines(self._pieces.rest())

    def _cut(self) -> None:
        self._pieces.put(partial(self._pack, self._writes))
        self._writes, self._size, self._was_cut = [], 0, True


def _as_stream(format: str, writes: list[bytes]) -> bytes:
    if format == "zst":
        # One call is quicker than a stream, which would also leave an empty frame unfinished.
        return zstd.compress(b"".join(writes), options={zstd.CompressionParameter.checksum_flag: 1})
    from xopen import xopen

    packed = io.BytesIO()
    with xopen(packed, "wb", threads=0, format=format) as stream:
        stream.write(b"".join(writes))
    return packed.getvalue()


def _as_members(writes: list[bytes]) -> bytes:
    return b"".join([zlib.compress(data, 4, wbits=31) for data in writes or [b""]])
