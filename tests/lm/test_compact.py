import lzma
import pickle
import random

import numpy as np
import pytest

import nlpcore as nc

from support import data, random_corpus, train


@pytest.mark.parametrize("seed", range(12))
def test_the_lossless_form_gives_the_same_bits(tmp_path, seed):
    rng = random.Random(seed)
    words = rng.choice([1, 5, 29, 3000])
    smoothing, prune = (
        rng.choice(["kneser-ney", "katz", "mle"]),
        rng.choice([None, [0], [9], [0, 999]]),
    )
    model = train(
        random_corpus(seed, rng.choice([1, 999]), words), 2 + seed % 5, smoothing, prune=prune
    )
    texts = random_corpus(seed, 99, words) + random_corpus(99, 999, words + 2)
    model.compact().save(tmp_path / "m.nlpc")
    for compact in (nc.load(tmp_path / "m.nlpc"), pickle.loads(pickle.dumps(model.compact()))):
        np.testing.assert_equal(compact.token_scores_batch(texts), model.token_scores_batch(texts))
    for name, form in (("a.arpa", model), ("b.arpa", compact)):
        form.save(tmp_path / name)
    assert (tmp_path / "a.arpa").read_bytes() == (tmp_path / "b.arpa").read_bytes()


def test_a_unigram_model(corpus):
    model = train(corpus, 1)
    assert model.compact(8).score("w0 w1") == model.score("w0 w1")


@pytest.mark.parametrize(("bits", "error"), [(4, 0.4), (8, 0.02), (16, 1e-4)])
def test_more_bits_give_less_error(model, corpus, bits, error):
    exact, found = (m.token_scores_batch(corpus) for m in (model, model.compact(bits)))
    assert np.abs(found.logprobs - exact.logprobs).max() < error
    np.testing.assert_array_equal(found.lengths, exact.lengths)


def test_quantising_keeps_the_impossible_impossible(corpus, queries):
    model = train(corpus, 3, "mle")
    exact, found = (m.token_scores_batch(queries).logprobs for m in (model, model.compact(4)))
    np.testing.assert_array_equal(np.isinf(found), np.isinf(exact))


@pytest.mark.parametrize(("bits", "peer"), [(None, "trie"), (8, "q8")])
def test_no_larger_than_kenlms_and_as_good(tmp_path, bits, peer):
    model = nc.NgramModel.load(data("lm/golden/golden.kn3.arpa")).compact(bits)
    model.save(tmp_path / "m.nlpc")
    theirs = lzma.decompress(data(f"lm/golden/golden.kn3.{peer}.bin").read_bytes())
    assert (tmp_path / "m.nlpc").stat().st_size <= len(theirs)
    perplexity = model.evaluate(data("lm/golden/golden.test.txt")).perplexity
    assert perplexity == pytest.approx(126.8372, rel=0.01)
