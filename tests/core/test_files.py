import os
import stat

import pytest

import nlpcore as nc
from nlpcore.core import files

from support import posix_only


@pytest.mark.parametrize("suffix", ["", *files.COMPRESSED_SUFFIXES])
def test_round_trip_and_detection_by_content(tmp_path, suffix):
    path, content = tmp_path / f"file{suffix}", b"some text\n" * 1000
    with files.writing(path) as stream:
        stream.write(content)
    assert (path.stat().st_size < len(content)) == bool(suffix)
    assert b"".join(files.read_blocks(path.rename(tmp_path / "unnamed"), 999)) == content


@pytest.mark.parametrize("suffix", files.COMPRESSED_SUFFIXES)
def test_a_cut_archive_is_an_error(tmp_path, suffix):
    path = tmp_path / f"file{suffix}"
    with files.writing(path) as stream:
        stream.write(repr(list(range(9999))).encode())
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(nc.InputError, match="damaged or cut short"):
        list(files.read_blocks(path, 999))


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


def test_where_files_are_not_mapped(model, model_file, queries, monkeypatch):
    monkeypatch.setattr(files, "MAPS_FILES", False)
    loaded = nc.load(model_file)
    model_file.write_bytes(b"")
    assert (loaded.score_batch(queries) == model.score_batch(queries)).all()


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
