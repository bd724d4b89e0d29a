import os
import random

import pytest

import nlpcore as nc
from nlpcore.core import files
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_chunks
from nlpcore.formats import lines

from support import posix_only

TEXT = "first line\n\n第三行 ü\nlast"


def read(tmp_path, content, **options):
    (tmp_path / "text.txt").write_bytes(content)
    return list(nc.read_texts(tmp_path / "text.txt", **options))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["", "\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_file_as_editors_save_it(tmp_path, ending, last, encoding):
    content = (TEXT + last).replace("\n", ending).encode(encoding)
    named = encoding.removesuffix("-sig")
    assert read(tmp_path, content, encoding=named) == TEXT.split("\n")


def test_only_line_feeds_make_rows(tmp_path):
    assert read(tmp_path, "a\rb\u2028c\fd\n\n".encode()) == ["a\rb\u2028c\fd", ""]
    assert read(tmp_path, b"") == []


@pytest.mark.parametrize("size", [1, 2, 7, 64, 5000])
@pytest.mark.parametrize("name", ["text.txt", "text.txt.gz"])
def test_blocks_may_end_anywhere_and_be_read_on_threads(tmp_path, size, name):
    rng = random.Random(size)
    rows = ["".join(rng.choices("ab 中", k=rng.choice([0, 0, 3, 150]))) for _ in range(300)]
    content = "".join(row + "\r\n" for row in rows).encode("utf-8-sig")
    with files.writing(path := tmp_path / name) as stream:
        stream.write(content)
    alone = [chunk.tolist() for chunk in nc.read_texts(path).chunks(size)]
    assert [line for chunk in alone for line in chunk] == rows
    with nc.config(threads=6):
        assert list(map_chunks(Strings.tolist, nc.read_texts(path).chunks(size))) == alone


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_threads_that_read_ahead_name_the_same_bad_line(tmp_path, encoding):
    (path := tmp_path / "text.txt").write_bytes(b"good\n" * 500 + b"\xff\n" + b"good\n" * 500)
    with nc.config(threads=6), pytest.raises(nc.InputError, match="line 501: not valid"):
        list(map_chunks(len, nc.read_texts(path, encoding=encoding).chunks(64)))


@posix_only
def test_a_file_that_shrinks_under_the_threads_is_an_error(tmp_path, monkeypatch):
    (path := tmp_path / "text.txt").write_bytes(b"good\n" * 500)
    monkeypatch.setattr(os, "pread", lambda file, size, start: b"good\n")
    with pytest.raises(nc.InputError, match="cut short"):
        list(nc.read_texts(path).chunks(64))


@pytest.mark.parametrize("bad", ["中文\n".encode("gbk"), "中".encode()[:2]])
def test_bad_bytes_name_the_file_the_line_and_the_option(tmp_path, bad):
    with pytest.raises(nc.InputError, match=r"text\.txt, line 100001: .*encoding="):
        read(tmp_path, b"good line\n" * 100_000 + bad)


def test_utf16_is_not_misread_as_utf8(tmp_path):
    with pytest.raises(nc.InputError, match="UTF-16"):
        read(tmp_path, "plain words\n".encode("utf-16-le"))


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_named(tmp_path, encoding):
    with pytest.raises(ValueError, match=encoding):
        read(tmp_path, b"text", encoding=encoding)


def test_an_overlong_line_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(lines, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(nc.InputError, match="line 1: longer than the limit"):
        read(tmp_path, b"x" * 1001)
