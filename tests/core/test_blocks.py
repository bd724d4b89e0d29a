import errno
import io
import os
import random
import sys
from unittest import mock

import pytest
import xxhash

import nlpcore as nc
from nlpcore.core import blocks, files

BLOCK = 4 << 20

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux maps its output")


@pytest.fixture
def mapped(monkeypatch):
    """The test's folder is mapped whatever its file system."""
    monkeypatch.setattr(blocks, "_is_on_local_disk", lambda s: isinstance(s, io.BufferedRandom))
    with nc.config(threads=8):
        yield


def digest(block):
    return xxhash.xxh3_64_digest(b"".join(block))


@on_linux
@pytest.mark.usefixtures("mapped")
@pytest.mark.parametrize("size", [0, 5, BLOCK, 3 * BLOCK + 1])
def test_a_file_and_a_stream_get_the_same_bytes(tmp_path, size):
    rng = random.Random(size)
    data = memoryview(rng.randbytes(size))
    cuts = sorted([0, 0, size, *rng.choices(range(size + 1), k=9)])
    pieces = list(map(data.__getitem__, map(slice, cuts, cuts[1:])))
    expected = b"".join(digest([data[at : at + BLOCK]]) for at in range(0, size, BLOCK))
    with files.writing(tmp_path / "f") as file, io.BytesIO() as stream:
        for target in file, stream:
            assert blocks.write_blocks(target, pieces, BLOCK, digest) == expected
            target.write(b"end")
        written = stream.getvalue()
    assert (tmp_path / "f").read_bytes() == written == bytes(data) + b"end"


@on_linux
@pytest.mark.usefixtures("mapped")
def test_a_full_disk_is_an_error_and_leaves_nothing(tmp_path, monkeypatch):
    def allocate(descriptor, offset, size, allocate=os.posix_fallocate):
        if offset > BLOCK:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        allocate(descriptor, offset, size)

    monkeypatch.setattr(os, "posix_fallocate", allocate)
    with pytest.raises(OSError, match=r"No space.*full"), files.writing(tmp_path / "full") as file:
        blocks.write_blocks(file, [memoryview(bytes(4 * BLOCK))])
    assert not list(tmp_path.iterdir())


@on_linux
@pytest.mark.usefixtures("mapped")
@pytest.mark.parametrize(
    ("call", "code"), [("os.posix_fallocate", errno.EOPNOTSUPP), ("mmap.mmap", errno.ENODEV)]
)
def test_a_file_system_that_cannot_allocate_or_map_is_written_to(tmp_path, call, code):
    data = random.Random(0).randbytes(BLOCK + 1)
    with mock.patch(call, side_effect=OSError(code, "")), files.writing(tmp_path / "f") as file:
        blocks.write_blocks(file, [memoryview(data)])
    assert (tmp_path / "f").read_bytes() == data
