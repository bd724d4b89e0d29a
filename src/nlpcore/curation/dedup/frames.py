"""Sketches in files: those of a job's first pass, and those that it saves of the kept records.

A frame is four little-endian 64-bit sizes and then six arrays, padded to eight bytes. A first pass
is frames and nothing else. A saved file has a `_HEADER`, frames, and the XXH3 of all that.
"""

import mmap
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from nlpcore.core import files
from nlpcore.core.arrays import Mask, UInt8s, UInt32s
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.threads import run_chunks
from nlpcore.similarity._grouping import joined_bytes
from nlpcore.similarity.sketches import Frame, Sketcher, Sketches

# This must change with the layout, and with the hashes of words, shingles or keys.
VERSION = 1
_MAGIC = b"nlpcore sketches" + VERSION.to_bytes(8, "little")
_HEADER = struct.Struct(f"<{len(_MAGIC)}sdI?3x")  # and the fields of a `Sketcher`
_SIZES = struct.Struct("<4Q")  # records, hashes, keys, and the bytes of ids
_DIGEST_BYTES = 8


class Ids(NamedTuple):
    """The UTF-8 of some records' ids, end to end."""

    data: UInt8s
    lengths: UInt32s

    def only(self, kept: Mask) -> "Ids":
        return Ids(self.data[kept.repeat(self.lengths)], self.lengths[kept])


class StoredFrame(NamedTuple):
    path: Path
    start: int  # of the arrays
    records: int
    hashes: int
    keys: int
    id_bytes: int

    @property
    def size(self) -> int:
        return _padded(8 * (self.hashes + self.keys) + 13 * self.records + self.id_bytes)

    @property
    def frame(self) -> Frame:
        return Frame(self.records, self.hashes, self.keys, lambda: self.load()[0])

    def load(self) -> tuple[Sketches, Ids]:
        """The arrays are mapped, so only what is used of them is read, and only while it is."""
        at = self.start % mmap.ALLOCATIONGRANULARITY
        with self.path.open("rb", buffering=0) as file:
            mapping = mmap.mmap(
                file.fileno(), at + self.size, access=mmap.ACCESS_READ, offset=self.start - at
            )

        def take(dtype: str, count: int) -> NDArray[Any]:
            nonlocal at
            array = np.frombuffer(mapping, dtype, count, at)
            at += array.nbytes
            return array

        hashes, keys = take("<u8", self.hashes), take("<u8", self.keys)
        counts, lengths = take("<i8", self.records), take("<u4", self.records)
        sketches = Sketches(hashes, counts, keys, take("u1", self.records))
        return sketches, Ids(take("u1", self.id_bytes), lengths)


def packed(parts: Sequence[Sketches], ids: Ids | None = None) -> UInt8s:
    """One frame of all the parts, or nothing if they have no record. Ids are empty by default."""
    if not (records := sum(len(part.counts) for part in parts)):
        return np.empty(0, np.uint8)
    hashes, counts, keys, key_counts = zip(*parts, strict=True)
    data, lengths = ids or (np.empty(0, np.uint8), np.zeros(records, np.uint32))
    sizes = np.array([records, sum(map(len, hashes)), sum(map(len, keys)), len(data)], np.uint64)
    arrays = [sizes, *hashes, *keys, *counts, lengths, *key_counts, data]
    size = sum(array.nbytes for array in arrays)
    arrays.append(np.zeros(_padded(size) - size, np.uint8))
    return joined_bytes(arrays)


def frames_in(path: Path, start: int = 0, trailing: int = 0) -> Iterator[StoredFrame]:
    """The frames from `start` to within `trailing` bytes of the file's end."""
    stop = path.stat().st_size - trailing
    with path.open("rb", buffering=0) as file:
        while start < stop:
            file.seek(start)
            sizes = _SIZES.unpack(file.read(_SIZES.size).ljust(_SIZES.size, b"\0"))
            frame = StoredFrame(path, start + _SIZES.size, *sizes)
            if not frame.records or (start := frame.start + frame.size) > stop:
                raise _damaged(path)
            yield frame


def check_name(path: PathLike) -> None:
    if files.compression_suffix(path) or files.is_stream(path):
        raise ValueError(
            f"sketches are read in place, so {files.display_name(path)} must be a plain file, "
            "without compression"
        )


def save(path: PathLike, sketcher: Sketcher, pieces: Iterable[UInt8s]) -> None:
    header = _HEADER.pack(_MAGIC, sketcher.threshold, sketcher.shingle_size, sketcher.exact)
    hasher = xxhash.xxh3_64(header)
    with files.writing(path) as stream:
        stream.write(header)
        for piece in pieces:
            hasher.update(piece.data)
            stream.write(piece.data)
        stream.write(hasher.digest())


def saved_frames(path: PathLike, sketcher: Sketcher) -> list[StoredFrame]:
    """The frames of a saved file, which is checked in full."""
    check_name(path)
    copy, name = files.local_copy(path), files.display_name(path)
    with copy.open("rb") as file:
        header = file.read(_HEADER.size)
        magic, *settings = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
        if magic != _MAGIC:
            raise InputError(f"{name} is not a file that this version writes with save=")
        hasher, left = xxhash.xxh3_64(header), copy.stat().st_size - len(header) - _DIGEST_BYTES
        while left > 0 and (block := file.read(min(left, 1 << 20))):
            hasher.update(block)
            left -= len(block)
        if file.read() != hasher.digest():
            raise _damaged(path)
    if (saved := Sketcher(*settings)) != sketcher:
        options = f"threshold={saved.threshold} and shingle_size={saved.shingle_size}"
        raise InputError(
            f"{name} was saved with {'exact=True' if saved.exact else options}: use the same"
        )
    frames = list(frames_in(copy, _HEADER.size, _DIGEST_BYTES))
    run_chunks(partial(_check_frame, path), frames)
    return frames


def _check_frame(path: PathLike, frame: StoredFrame) -> None:
    sketches, ids = frame.load()
    totals = sketches.counts.sum(), sketches.key_counts.sum(), ids.lengths.sum()
    are_within = 0 <= sketches.counts.min() <= sketches.counts.max() <= frame.hashes
    if not are_within or totals != (frame.hashes, frame.keys, frame.id_bytes):
        raise _damaged(path)


def _padded(size: int) -> int:
    return size + -size % 8


def _damaged(path: PathLike) -> InputError:
    return InputError(f"{files.display_name(path)} is damaged or cut short")
