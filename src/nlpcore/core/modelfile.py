"""The ``.nlpc`` container: JSON metadata and flat arrays, checksummed and memory-mapped.

All numbers are little-endian::

    prelude    magic (8 bytes), format version, header size, body size (uint64 each)
    header     JSON: {"metadata": ..., "arrays": [[dtype, shape], ...]}
    arrays     in that order, each starting on a multiple of 64 bytes
    checksums  XXH3-64 of every 8 MiB of the body, which is all of the above
"""

import json
import math
import os
import struct
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from nlpcore.core import files
from nlpcore.core.arrays import CACHE_LINE
from nlpcore.core.blocks import Block, write_blocks
from nlpcore.core.columns import Column, DiskArray
from nlpcore.core.errors import ModelFileError
from nlpcore.core.files import PathLike
from nlpcore.core.mapping import MappedFile, check_unspoilt
from nlpcore.core.threads import map_chunks, slices

MAGIC = b"\x89NLPC\r\n\x1a"  # as in PNG, a transfer in text mode corrupts it
VERSION = 1

_PRELUDE = struct.Struct("<8sQQQ")
_BLOCK = 8 << 20
_CHECKSUM_SIZE = 8


class Contents(NamedTuple):
    metadata: Any
    arrays: list[NDArray[Any]]


def is_model_file(path: PathLike) -> bool:
    return files.starts_with(path, MAGIC)


def holds(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.isnative


def write(path: PathLike, metadata: Any, arrays: list[Column]) -> None:
    check_name(path)
    check_unspoilt()
    is_resident = not any(isinstance(array, DiskArray) for array in arrays)
    with files.writing(path) as stream:
        _write_checksummed(stream, _body(metadata, arrays), is_resident)


def fingerprint(metadata: Any, arrays: list[Column]) -> str:
    """A hash of what `write` would store, which identifies a model by its content.

    Saved files name their tokenizers by it, so its value may never change.
    """
    hasher = xxhash.xxh3_128()
    for piece in _body(metadata, arrays):
        hasher.update(piece)
    return hasher.hexdigest()


def _body(metadata: Any, arrays: list[Column]) -> Iterator[memoryview]:
    layout = [[array.dtype.str, array.shape] for array in arrays]
    header = json.dumps({"metadata": metadata, "arrays": layout}).encode()
    size = _PRELUDE.size + len(header)
    paddings = []
    for array in arrays:
        paddings.append(bytes(-size % CACHE_LINE))
        size += len(paddings[-1]) + array.nbytes

    yield memoryview(_PRELUDE.pack(MAGIC, VERSION, len(header), size) + header)
    for padding, array in zip(paddings, arrays, strict=True):
        yield memoryview(padding)
        flat = array if isinstance(array, DiskArray) else array.ravel()
        for chunk in slices(len(flat), _BLOCK // flat.dtype.itemsize):
            yield flat[chunk].view(np.uint8).data


def check_name(path: PathLike) -> None:
    if suffix := files.compression_suffix(path):
        raise ValueError(f"a model file is mapped, so it cannot be compressed: drop the {suffix}")
    if files.format_suffix(path) == ".arpa":
        raise ValueError("only an NgramModel can be saved as ARPA: name the file .nlpc")


def read(path: PathLike) -> Contents:
    """Map and verify a file. Its arrays are read-only views that keep the mapping alive."""
    name = os.fspath(path)
    content = np.asarray(MappedFile(path)).data
    if not (prelude := bytes(content[: _PRELUDE.size])).startswith(MAGIC):
        raise ModelFileError(
            f"{name} is not an nlpcore model file. Other formats open with NgramModel.load, "
            "WordVectors.load or, for fastText's, LinearClassifier.load"
        )
    if len(prelude) < _PRELUDE.size:
        raise ModelFileError(f"{name} is cut short")

    _, version, header_size, body_size = _PRELUDE.unpack(prelude)
    if version != VERSION:
        raise ModelFileError(
            f"{name} has format version {version}, and this nlpcore reads version {VERSION}: "
            "upgrade nlpcore, unless the file is damaged"
        )
    expected_size = body_size + _CHECKSUM_SIZE * math.ceil(body_size / _BLOCK)
    if len(content) != expected_size:
        raise ModelFileError(
            f"{name} is damaged or cut short: it has {len(content):,} bytes, not {expected_size:,}"
        )
    body, checksums = content[:body_size], bytes(content[body_size:])
    blocks = (body[block] for block in slices(body_size, _BLOCK))
    if b"".join(map_chunks(xxhash.xxh3_64_digest, blocks)) != checksums:
        raise ModelFileError(f"{name} is damaged: its checksum does not match")

    header_end = _PRELUDE.size + header_size
    try:
        header = json.loads(bytes(body[_PRELUDE.size : header_end]))
        arrays = list(_view_arrays(body, header_end, header["arrays"]))
        return Contents(header["metadata"], arrays)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ModelFileError(f"{name} has an invalid header: {error}") from error


def _write_checksummed(stream: BinaryIO, body: Iterable[memoryview], is_resident: bool) -> None:
    stream.write(write_blocks(stream, body, _BLOCK, _checksum, is_resident))


def _checksum(block: Block) -> bytes:
    hasher = xxhash.xxh3_64()
    for piece in block:
        hasher.update(piece)
    return hasher.digest()


def _view_arrays(body: memoryview, offset: int, layout: Any) -> Iterator[NDArray[Any]]:
    for dtype, shape in layout:
        offset += -offset % CACHE_LINE
        if not holds(np.dtype(dtype)):
            raise TypeError(f"an array has the type {dtype!r:.40}")
        # frombuffer refuses whatever would reach past the body.
        array = np.frombuffer(body, np.dtype(dtype), math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        yield array
