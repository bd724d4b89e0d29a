"""A short, seeded run of the fuzzer's targets."""

import random

import pytest

import nlpcore as nc

from targets import TARGETS, feed

pytestmark = pytest.mark.filterwarnings("ignore")


def mutated(data, rng):
    start = rng.randrange(len(data))
    new = rng.choice([b"", b"\0", b"\xff" * 4, b"\n", b'"', b"9" * 12, data[: rng.randrange(9)]])
    return data[:start] + new + data[start + rng.choice([0, 1, len(new), len(data)]) :]


@pytest.mark.parametrize("name", TARGETS)
def test_any_bytes_give_a_result_or_a_value_error(name, tmp_path):
    target, rng, path = TARGETS[name], random.Random(0), tmp_path / "input"
    for module in target.needs:
        pytest.importorskip(module)
    seeds = target.seeds(path)
    assert all(feed(target, seed, path) for seed in seeds if name != "model")
    accepted = [feed(target, mutated(rng.choice(seeds), rng), path) for _ in range(150)]
    assert any(accepted)


def test_a_stray_carriage_return_in_a_quoted_table(tmp_path):
    (path := tmp_path / "words.csv").write_bytes(b'"a",b\rc\n')
    for read in nc.Segmenter.from_dictionary, nc.PinyinDecoder:
        with pytest.raises(nc.InputError, match="carriage return"):
            read(path)


def test_an_empty_first_line_above_named_edges(tmp_path):
    (tmp_path / "edges").write_bytes(b"\n% a comment\na b")
    assert nc.Graph.read(tmp_path / "edges").nodes.tolist() == ["a", "b"]


def test_a_zstd_frame_that_understates_its_size_is_not_unpacked_whole(tmp_path):
    header = b"\x28\xb5\x2f\xfd\x80\x38" + (1 << 20).to_bytes(4, "little")
    run, last_run = b"\2\0\x10a", b"\3\0\x10a"  # Each stands for 128 KiB.
    (tmp_path / "texts.zst").write_bytes(header + run * 999 + last_run)
    with pytest.raises(nc.InputError, match="longer than it declares"):
        list(nc.read_texts(tmp_path / "texts.zst"))


@pytest.mark.parametrize("name", ["edges", "tables", "dictionaries"])
@pytest.mark.parametrize("line", ["\f", "\xa0", '" "', "{}"])
def test_a_line_without_a_word_in_a_table(name, line, tmp_path):
    rows = "a\tb c\t{'weight': 1}\nb\tc\n", "a\tthe cat\nb\ta dog\na\tcat\n"
    for text in (f"{line}\n{each}{line}\n" for each in rows):
        assert feed(TARGETS[name], text.encode(), tmp_path / "input")


def test_a_label_that_ends_in_nul_is_named(tmp_path):
    (path := tmp_path / "train.txt").write_bytes(b"__label__a\0 cat\n__label__b dog\n")
    with pytest.raises(nc.InputError, match="ends in a NUL"):
        nc.LinearClassifier().fit_stream(path)
