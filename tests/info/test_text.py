import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest

import nlpcore as nc
from nlpcore import info

from support import data, data_lines, random_corpus


def test_statistics_agree_with_counting_by_hand(corpus):
    found, rows = info.text_statistics(corpus, order=3), [text.split() for text in corpus]
    assert found.entropy == pytest.approx(info.entropy(Counter(" ".join(corpus).split())))
    for before, bits in enumerate(found.conditional_entropies, 1):
        pairs = [(tuple(r[i - before : i]), r[i]) for r in rows for i in range(before, len(r))]
        assert bits == pytest.approx(info.conditional_entropy(Counter(pairs)))
    assert math.isnan(info.text_statistics(["a"]).conditional_entropies[0])


def test_the_zipf_fit():
    found = info.text_statistics([f"w{rank} " * (7200 // rank**2) for rank in range(1, 7)])
    assert (found.zipf_exponent, found.zipf_r2) == pytest.approx((2, 1))


def test_comparing_corpora():
    divergence, words = info.compare_corpora(["a a b c"], [["a", "a"], ["b", "d"]], k=2)
    assert divergence == pytest.approx(info.js_divergence("aabc", "aabd"))
    assert words == [("c", 0.125, 0.25, 0), ("d", 0.125, 0, 0.25)]


def test_contexts(corpus):
    texts = ["a big dog ran", "a large dog ran", "the cat", "alone"]
    contexts = pickle.loads(pickle.dumps(nc.WordContexts(1).fit(texts)))
    assert contexts.context("dog") == {"big": 1, "large": 1, "ran": 2}
    assert (contexts.divergence("big", "large"), contexts.divergence("big", "cat")) == (0, 1)
    with pytest.raises(ValueError, match="alone"):
        contexts.most_similar("alone")
    contexts = nc.WordContexts().fit(corpus)
    expected = sorted((contexts.divergence("w3", w), w) for w in contexts.vocabulary_)[1:6]
    assert contexts.most_similar("w3", 5) == [(w, pytest.approx(d)) for d, w in expected]


def test_collocation_scores():
    model = nc.Collocations(min_count=2).fit(["new york is new", "in new york", "york"])
    assert model.top(5, "pmi") == [("new", "york", 2, pytest.approx(math.log2(2 * 8 / 9)))]
    assert model.score("new", "york") == pytest.approx(math.log2(16 / 9) / 2)
    assert model.score("york", "is") is model.score("york", "zebra") is None


def test_log_likelihood_ratios_agree_with_nltk():
    top = nc.Collocations("llr").fit(data("semantics/europarl.en.txt")).top(10**6)
    assert len(top) == 14_465
    assert [(a, b, round(score, 2)) for a, b, _, score in top[:2]] == [
        ("of", "the", 9798.19),
        ("member", "states", 8773.45),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_joining_goes_from_left_to_right(seed):
    model = nc.Collocations("pmi", 2, threshold=-0.4).fit(random_corpus(seed, words=4))
    phrases, texts = {pair[:2] for pair in model.top(None)}, random_corpus(seed + 9, words=6)

    def joined(words):
        if tuple(words[:2]) in phrases:
            return ["_".join(words[:2]), *joined(words[2:])]
        return words and [words[0], *joined(words[1:])]

    assert phrases
    assert list(pickle.loads(pickle.dumps(model)).transform(texts)) == [
        joined(text.split()) for text in texts
    ]


def test_planted_words_are_discovered(tmp_path):
    rng, planted = random.Random(0), ["蓝瘦香菇", "元宇宙", "躺平"]
    fillers = [chr(0x5000 + i) for i in range(60)] + ["，", " ", "a"]
    texts = ["".join(rng.choices(fillers + planted, k=30)) for _ in range(200)]
    found = nc.discover_words(texts)
    assert {new.word for new in found[:3]} == set(planted)
    text = "\n".join(texts)
    best = next(new for new in found if new.word == "躺平")
    assert best.count == text.count("躺平")
    assert best.cohesion == pytest.approx(math.log2(found.characters / best.count), abs=1e-5)
    assert "躺平" not in {new.word for new in nc.discover_words(texts, known=["躺平"])}
    assert nc.discover_words(["", "abc"]) == []

    found.save(tmp_path / "new.txt")
    segmenter = nc.Segmenter.pretrained()
    segmenter.load_dictionary(tmp_path / "new.txt")
    assert "蓝瘦香菇" in segmenter.cut("我很蓝瘦香菇")


def test_discovery_on_peoples_daily():
    sentences = [[word for word, _ in s] for s in nc.read_tagged(data("zh/pd199801.pos.txt"))]
    words = {word for sentence in sentences for word in sentence}
    assert sum(new.word in words for new in nc.discover_words(map("".join, sentences))) > 800


def test_term_information_is_that_of_presence(corpus):
    labels = [len(text) % 3 for text in corpus]
    found = info.term_information(corpus, labels)
    assert list(found.values()) == sorted(found.values(), reverse=True)
    for word, bits in found.items():
        is_present = [word in text.split() for text in corpus]
        assert bits == pytest.approx(info.mutual_information(is_present, labels), abs=1e-12)


def test_senses(tmp_path):
    texts = ["the river bank is muddy", "a bank of the river", "the bank lends money", "bank money"]
    model = nc.SenseClassifier().fit(texts, ["shore", "shore", "lender", "lender"], [2, 1, 1, 0])
    model.save(tmp_path / "bank.nlpc")
    model = nc.load(tmp_path / "bank.nlpc")
    assert model.predict(["money in the bank", "river bank"]).tolist() == ["lender", "shore"]
    assert model.classify("every bank lends", 1) == "lender"
    assert (model.clues("shore", 1), model.clues("lender", 1)) == (["river"], ["money"])
    assert "_ lends" in model.clues("lender", 99)
    np.testing.assert_allclose(model.predict_proba([""]), [[0.5, 0.5]])
    with pytest.raises(ValueError, match="positions"):
        model.predict(["bank"], [1])


@pytest.mark.parametrize("word", ["line", "hard", "interest"])
def test_accuracy_of_senses(word):
    rows = [line.split("\t") for line in data_lines(f"semantics/wsd-{word}.tsv")]
    train, test = (
        [*zip(*((r[3], r[0], int(r[2])) for r in rows if r[1] == part), strict=True)]
        for part in ("train", "test")
    )
    scores = [nc.SenseClassifier().fit(*train[:n]).score(*test[:n]) for n in (2, 3)]
    assert min(scores) >= 0.82
