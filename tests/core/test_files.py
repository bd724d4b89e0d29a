import bz2
import gzip
import lzma
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import nlpcore as nc
from nlpcore.core import files
from nlpcore.core.packing import zstd
from nlpcore.core.threads import map_chunks
from nlpcore.formats.unpacking import read_blocks

from support import posix_only


@pytest.mark.parametrize("suffix", ["", *files.COMPRESSED_SUFFIXES])
def test_round_trip_and_detection_by_content(tmp_path, suffix):
    path, content = tmp_path / f"file{suffix}", b"some text\n" * 1000
    with files.writing(path) as stream:
        stream.write(content)
    assert (path.stat().st_size < len(content)) == bool(suffix)
    assert b"".join(read_blocks(path.rename(tmp_path / "unnamed"), 999)) == content


@pytest.mark.parametrize("suffix", files.COMPRESSED_SUFFIXES)
def test_a_cut_archive_is_an_error(tmp_path, suffix):
    path = tmp_path / f"file{suffix}"
    with files.writing(path) as stream:
        stream.write(repr(list(range(9999))).encode())
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(nc.InputError, match="damaged or cut short"):
        list(read_blocks(path, 999))


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")

    def write():
        with files.writing(path) as stream:
            stream.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@posix_only
def test_replacing_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    with files.writing(link) as stream:
        stream.write(b"new")
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


@posix_only
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    with files.writing(path) as stream:
        stream.write(b"text")
    assert os.read(reader, 9) == b"text"
    os.close(reader)


@pytest.mark.parametrize("module", [lzma, bz2, gzip])
def test_no_stream_is_dropped_after_padding_or_damage(tmp_path, module):
    first, second = module.compress(b"one\n"), module.compress(b"two\n")
    for padding in (0, 4, 4000):
        (tmp_path / "f").write_bytes(first + bytes(padding) + second + bytes(padding))
        assert b"".join(read_blocks(tmp_path / "f", 999)) == b"one\ntwo\n"
    for rest in (b"x" + second[1:], second[:3], second[:-1]):
        (tmp_path / "f").write_bytes(first + rest)
        with pytest.raises(nc.InputError, match="damaged or cut short"):
            list(read_blocks(tmp_path / "f", 999))


def test_junk_after_a_zstd_frame_is_an_error(tmp_path):
    with files.writing(path := tmp_path / "f.zst") as stream:
        stream.write(b"one\n")
    path.write_bytes(path.read_bytes() + bytes(4) + path.read_bytes())
    with pytest.raises(nc.InputError, match="damaged or cut short"):
        list(read_blocks(path, 999))


@pytest.mark.parametrize("threads", [1, 5])
def test_zstd_frames_of_any_sizes_come_in_order_and_before_any_damage(tmp_path, threads):
    def read():
        with nc.config(threads=threads):
            found.extend(map_chunks(bytes, read_blocks(path, 100_000)))

    sizes, path = [50_000, 70_000, 60_000, 9, 50_000], tmp_path / "f.zst"
    contents = [repr(list(range(at, at + size))).encode() for at, size in enumerate(sizes)]
    frames, found = list(map(zstd.compress, contents)), []
    path.write_bytes(b"".join(frames))
    read()
    assert b"".join(found) == b"".join(contents)
    for third in (frames[2][:7], frames[2][:-1], frames[2][:20] + bytes(len(frames[2]))):
        path.write_bytes(frames[0] + frames[1] + third)
        found.clear()
        with pytest.raises(nc.InputError, match="damaged or cut short"):
            read()
        assert b"".join(found).startswith(contents[0] + contents[1])


@posix_only
def test_output_is_synced_before_its_rename_and_its_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "out", []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file), path.exists())))
    with files.writing(path) as stream:
        stream.write(b"text")
    found = [(status.st_ino, was_there) for status, was_there in synced]
    assert found == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]
    assert synced[0][0].st_size == 4


def test_a_rerun_removes_the_drafts_of_a_killed_run(tmp_path):
    code = """
import os, sys
from nlpcore.core import files
with files.writing(sys.argv[1]), files.writing(sys.argv[1]):
    os._exit(9)
"""
    path = tmp_path / "out"
    assert subprocess.call([sys.executable, "-c", code, path]) == 9
    assert len(list(tmp_path.iterdir())) == 2
    with files.writing(path):
        pass
    assert list(tmp_path.iterdir()) == [path]


def test_of_two_writers_the_last_to_finish_wins_whole(tmp_path):
    with files.writing(path := tmp_path / "out") as outer:
        outer.write(b"outer")
        with files.writing(path) as inner:
            inner.write(b"inner")
        assert path.read_bytes() == b"inner"
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"outer"]


@pytest.mark.parametrize("url", ["unheard://bucket/a", Path("unheard://b/a"), "zip::unheard://b/a"])
def test_a_url_is_never_taken_for_a_local_folder(model, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.jsonl").write_text('{"text": "w0"}')
    for call in (
        lambda: nc.score_records(model, "in", url),
        lambda: nc.score_records(model, "in/a.jsonl", url),
        lambda: nc.score_records(model, url, "out"),
        lambda: model.save(url),
        lambda: nc.load(url),
        lambda: nc.NgramModel.load(url),
        lambda: nc.Graph.read(url),
        lambda: list(nc.read_texts(url)),
    ):
        with pytest.raises((nc.InputError, ImportError), match=r"scheme|go on with //|\[urls]"):
            call()
    assert list(Path().iterdir()) == [Path("in")]
