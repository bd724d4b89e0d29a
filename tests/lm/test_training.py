import subprocess
import sys

import numpy as np
import pytest

import nlpcore as nc

from support import measures_memory, random_corpus, train


def never_read():
    raise AssertionError("the text was read")
    yield


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"order": 0}, ValueError, "order must be from 1 to 32"),
        ({"order": 33}, ValueError, "order must be from 1 to 32"),
        ({"order": 2.5}, TypeError, "order must be an integer"),
        ({"smoothing": "best"}, ValueError, "'kneser-ney', 'katz'"),
        ({"prune": [0, 2, 1]}, ValueError, "must not decrease"),
        ({"prune": [0, 0, 1, 1]}, ValueError, "4 counts, but the order is 3"),
        ({"prune": 1}, TypeError, "list"),
        ({"min_count": 0}, ValueError, "min_count"),
        ({"vocabulary": "absent.txt"}, FileNotFoundError, "absent.txt"),
        ({"vocabulary": []}, ValueError, "empty"),
        ({"tokenizer": "spaces"}, ValueError, "tokenizer must be one of"),
        ({"smoothing": "katz", "katz_threshold": -1}, ValueError, "katz_threshold"),
    ],
)
def test_bad_options_are_refused_before_reading(options, error, message):
    with pytest.raises(error, match=message):
        nc.NgramModel(**options).fit(never_read())


@pytest.mark.parametrize("corpus", [[], ["", " \t"], [[]]])
def test_an_empty_corpus_is_refused(corpus):
    with pytest.raises(nc.InputError, match="empty"):
        nc.NgramModel().fit(corpus)


@pytest.mark.parametrize("form", [list, nc.Corpus.from_texts])
def test_sentence_markers_in_the_text_are_located(form):
    with pytest.raises(nc.InputError, match=r"sentence 3 .* holds <s>"):
        nc.NgramModel().fit(form(["a b", "", "<s> c </s>"]))


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz", "m.nlpc", "kenlm.bin"])
def test_a_model_is_not_training_text(model, tmp_path, name):
    model.save(tmp_path / name.replace(".bin", ""))
    (tmp_path / "kenlm.bin").write_bytes(b"mmap lm http://kheafield.com/code format version 5\n\0")
    with pytest.raises(nc.InputError, match="is a model"):
        nc.NgramModel().fit(tmp_path / name)


@pytest.mark.parametrize("name", ["m.nlpc", "m.arpa"])
def test_a_character_model_of_order_12_keeps_its_tokenizer(tmp_path, corpus, queries, name):
    model = train(corpus, 12, tokenizer="char+space")
    model.save(tmp_path / name)
    loaded = nc.NgramModel.load(tmp_path / name)
    np.testing.assert_array_equal(loaded.score_batch(queries), model.score_batch(queries))
    assert max(score.length for score in loaded.token_scores(corpus[0])) == 12
    assert len(nc.NgramModel.load(tmp_path / name, tokenizer="whitespace").token_scores("ab")) == 2


def test_counts_serve_any_order_up_to_their_own(model, corpus, queries):
    counts = nc.NgramCounts(5).fit(corpus)
    for _ in range(2):
        np.testing.assert_array_equal(
            train(counts, 3).score_batch(queries), model.score_batch(queries)
        )
    with pytest.raises(ValueError, match="from 1 to 5"):
        train(counts, 6)
    with pytest.raises(ValueError, match="unpruned"):
        train(nc.NgramCounts(prune=[0, 1]).fit(corpus))


def test_files_do_not_depend_on_the_thread_count(tmp_path):
    corpus = random_corpus(0, sentences=60_000, words=3000, longest=40)
    for threads in (1, 5):
        with nc.config(threads=threads):
            model = train(corpus, 3)
            model.save(tmp_path / f"{threads}.arpa")
            model.save(tmp_path / f"{threads}.nlpc")
            nc.NgramModel.load(tmp_path / "1.arpa").save(tmp_path / f"{threads}.converted")
    for suffix in ("arpa", "nlpc", "converted"):
        assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"5.{suffix}").read_bytes()
    assert (tmp_path / "1.nlpc").stat().st_size < 20 * sum(model.sizes_)


@measures_memory
def test_a_small_corpus_needs_little_memory():
    code = """
import nlpcore as nc
nc.NgramModel(5).fit([f"line {i} of text {i % 7}" for i in range(1000)]).score("line 1")
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(subprocess.check_output([sys.executable, "-W", "ignore", "-c", code])) < 100_000
