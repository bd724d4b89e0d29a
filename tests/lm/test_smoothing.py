import math
import random

import pytest

import nlpcore as nc
from nlpcore.lm import trie

import reference
from distributions import assert_matches, assert_normalised
from support import random_corpus, train

SMOOTHINGS = ["kneser-ney", "katz", "witten-bell", "interpolation", "add-k"]


def test_kneser_ney_by_hand():
    # Left extensions: a 1, b 2, c 1, </s> 2. Discounts free 3 of 6 for five words, <unk> included.
    model = train(["a b", "b c"], 2)
    assert 10 ** model.logprob("b") == pytest.approx((2 - 1) / 6 + 0.5 / 5)
    assert 10 ** model.logprob("<unk>") == pytest.approx(0.5 / 5)
    assert 10 ** model.logprob("b", ["a"]) == pytest.approx(0.5 + 0.5 * (1 / 6 + 0.1))


def test_katz_by_hand():
    # Unigrams: a 1, b 2, c 1, </s> 2, and one more count for <unk>. Singletons lose a half.
    model = train(["a b", "b c"], 2, "katz")
    assert 10 ** model.logprob("b") == pytest.approx(2 / 7)
    assert 10 ** model.logprob("b", ["a"]) == pytest.approx(0.5)
    assert 10 ** model.logprob("c", ["a"]) == pytest.approx(0.5 * (1 / 7) / (1 - 2 / 7))


@pytest.mark.parametrize("seed", range(12))
def test_both_methods_match_the_textbook(monkeypatch, seed):
    monkeypatch.setattr(trie, "CHUNK_NGRAMS", 50)
    rng = random.Random(seed)
    order, threshold = 1 + seed % 5, rng.choice([0, 2, 7])
    prune = [0, *sorted(rng.choices([0, 0, 1, 2], k=order - 1))]
    corpus = random_corpus(seed, rng.choice([3, 40, 400]), rng.choice([2, 10, 60]))
    if seed % 3 == 0:
        corpus = [sentence.replace("w1 ", "<unk> ") for sentence in corpus]
    model = train(corpus, order, prune=prune)
    assert_matches(model, corpus, reference.kneser_ney(corpus, order, model.discounts_, prune))
    model = train(corpus, order, "katz", prune=prune, katz_threshold=threshold)
    assert_matches(model, corpus, reference.katz(corpus, order, threshold, prune))


ODD_CORPORA = [
    ["a"],
    ["<unk>"],
    ["a a a a a a a a a a a a"] * 50,
    ["a <unk> a a", "<unk> <unk>", "a", "", "<unk> a"] * 9,  # contexts that see every word
    ["", "", "x"],
    [" ".join(map(str, range(100)))],
]


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("corpus", [*ODD_CORPORA, *(random_corpus(s, 300, 30) for s in range(2))])
@pytest.mark.parametrize(
    "options",
    [
        {"order": 1},
        {"order": 3},
        {"order": 6, "prune": [0]},
        {"order": 3, "prune": [2, 2, 4]},
        {"order": 3, "min_count": 3},
        {"order": 3, "vocabulary": ["w0", "a", "never"]},
        {"order": 3, "vocabulary": ["w0", "a", "never"], "prune": [0, 1]},
    ],
    ids=str,
)
def test_every_context_sums_to_one(corpus, smoothing, options):
    assert_normalised(train(corpus, smoothing=smoothing, **options), corpus)


def test_a_tiny_corpus_warns_once_and_names_the_orders():
    corpus = ["the cat sat", "the dog sat", "a cat ran"]
    with pytest.warns(nc.DataWarning, match="orders 1, 2, 3") as warned:
        model = nc.NgramModel(3).fit(corpus)
    assert [warning.filename for warning in warned] == [__file__]
    assert_normalised(model, corpus)


def test_only_the_orders_that_need_it_fall_back():
    rng = random.Random(0)
    corpus = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz.,;!", k=60)) for _ in range(1500)]
    with pytest.warns(nc.DataWarning, match="orders 1, 2,"):
        model = nc.NgramModel(4, tokenizer="char").fit(corpus)
    assert [d == [0.5, 1, 1.5] for d in model.discounts_] == [True, True, False, False]


def test_an_unseen_context_backs_off():
    model = train(["a b c", "a d e"], 4)
    assert -math.inf < model.logprob("c", ["e", "b", "a"]) < 0
    assert model.logprob("c", ["e", "b", "a"]) == model.logprob("c", ["a"])


def test_a_literal_unk_is_the_unknown_word():
    model = train(["the <unk> sat", "the <unk> ran", "a cat sat"])
    assert model.score("the zebra sat") == model.score("the <unk> sat") > model.score("the cat sat")
    assert [score.length for score in model.token_scores("the zebra sat")] == [2, 3, 3, 3]
