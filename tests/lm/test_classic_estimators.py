import math
from collections import Counter

import numpy as np
import pytest

import nlpcore as nc

import reference
from distributions import contexts_of, distribution
from support import quietly, random_corpus, train

CORPUS = ["a b", "a c", "a b"]  # predicts <unk>, </s>, a, b and c, in nine tokens


@pytest.mark.parametrize(
    ("options", "seen", "unseen"),
    [
        ({"smoothing": "mle"}, 2 / 3, 0),
        ({"smoothing": "laplace"}, 3 / 8, 1 / 8),
        ({"smoothing": "add-k", "add_k": 0.5}, 2.5 / 5.5, 0.5 / 5.5),
        ({"smoothing": "witten-bell"}, (2 + 2 * 2.8 / 13) / 5, 2 * 3.8 / 13 / 5),
        ({"smoothing": "interpolation", "weights": [0.9, 0.5]}, 1 / 3 + 0.11, 0.16),
        ({"smoothing": "stupid-backoff"}, 2 / 3, 0.4 * 3 / 9),
    ],
    ids=str,
)
def test_by_hand(options, seen, unseen):
    model = nc.NgramModel(2, **options).fit(CORPUS)
    assert [10 ** model.logprob(word, ["a"]) for word in "ba"] == pytest.approx([seen, unseen])


@pytest.mark.parametrize(
    "smoothing", ["mle", "laplace", "add-k", "witten-bell", "interpolation", "stupid-backoff"]
)
@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_against_the_textbook(tmp_path, smoothing, order):
    corpus = random_corpus(order, sentences=80)
    model = nc.NgramModel(order, smoothing).fit(corpus)
    probability = reference.classic(corpus, order, smoothing, weights=model.weights_)
    model.save(tmp_path / "m.nlpc")
    for text in random_corpus(99, sentences=30, words=14):
        words = ("<s>", *(w if w in model.vocabulary_ else "<unk>" for w in text.split()), "</s>")
        expected = [
            probability(words[i], words[max(i + 1 - order, 0) : i]) for i in range(1, len(words))
        ]
        for form in (model, model.compact(), nc.load(tmp_path / "m.nlpc")):
            found = [10**score.logprob for score in form.token_scores(text)]
            assert found == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("prune", [None, [0, 1]])
def test_maximum_likelihood_sums_to_one_and_has_zeros(corpus, prune):
    model = nc.NgramModel(3, "mle", prune=prune).fit(corpus)
    for context in contexts_of(model, corpus):
        assert distribution(model, context).sum() == pytest.approx(1, abs=1e-6)
    assert model.score("zebra") == -math.inf
    assert model.evaluate(["zebra"]).perplexity == math.inf


def test_zero_is_written_to_arpa_as_kenlm_expects(tmp_path):
    nc.NgramModel(2, "mle").fit(CORPUS).save(tmp_path / "m.arpa")
    assert reference.parse_arpa(tmp_path / "m.arpa")[("<unk>",)] == (-99, 0)


def test_stupid_backoff_has_no_perplexity_and_no_arpa(tmp_path):
    model = nc.NgramModel(2, "stupid-backoff").fit(CORPUS)
    with pytest.raises(ValueError, match="no perplexity"):
        model.compact().evaluate(CORPUS)
    with pytest.raises(ValueError, match="ARPA cannot hold"):
        model.save(tmp_path / "m.arpa")


def test_tuned_weights_are_the_best_for_the_held_out_text(corpus, queries):
    tuned = nc.NgramModel(3, "interpolation").fit(corpus, held_out=queries)
    for step in (*np.eye(3), *-np.eye(3)):
        weights = np.clip(tuned.weights_ + 0.02 * step, 0, 0.999)
        other = nc.NgramModel(3, "interpolation", weights=weights).fit(corpus)
        assert other.evaluate(queries).logprob <= tuned.evaluate(queries).logprob + 1e-3


def test_without_held_out_text_weights_follow_how_much_context_helps():
    def weights(corpus):
        return nc.NgramModel(2, "interpolation").fit(corpus).weights_[1]

    noise = random_corpus(0, 500, 50)
    assert weights(noise) < 0.2 < 0.5 < weights(["a b c d e"] * 2000 + noise)
    with pytest.warns(nc.DataWarning, match="repeats itself"):
        assert weights(["a b c d e"] * 50) == 0.5


def test_sentences_shorter_than_the_order_tune_the_weights_too():
    corpus, test = (
        [*random_corpus(0, 900, 50, 2), "w1 w2 w3 w4 w5 w6"],
        random_corpus(1, 300, 50, 2),
    )
    alone, helped = (
        nc.NgramModel(6, "interpolation").fit(corpus, held_out=h) for h in (None, test)
    )
    assert alone.evaluate(test).perplexity < 1.05 * helped.evaluate(test).perplexity


def test_an_option_of_another_estimator_is_a_mistake():
    with pytest.raises(ValueError, match="add_k is an option of add-k"):
        nc.NgramModel(add_k=1).fit(CORPUS)
    with pytest.raises(ValueError, match="tunes interpolation"):
        nc.NgramModel().fit(CORPUS, held_out=CORPUS)


def test_comparing_ranks_by_perplexity_on_every_tenth_sentence(corpus):
    results = nc.compare_models(corpus, orders=[1, 3])
    perplexities = [result.evaluation.perplexity_without_oov for result in results]
    assert (len(results), perplexities) == (14, sorted(perplexities))
    training = [text for index, text in enumerate(corpus) if index % 10 != 9]
    for smoothing, order, _, evaluation in results:
        assert evaluation == train(training, order, smoothing).evaluate(corpus[9::10])


def naive_good_turing(n):
    """r* as in Gale and Sampson's step-by-step description."""
    rs, z = sorted(n), []
    for index, r in enumerate(rs):
        before = rs[index - 1] if index else 0
        after = rs[index + 1] if r != rs[-1] else 2 * r - before
        z.append(2 * n[r] / (after - before))
    slope, adjusted, uses_line = np.polyfit(np.log(rs), np.log(z), 1)[0], {}, False
    for r in rs:
        line, turing = (r + 1) * ((r + 1) / r) ** slope, (r + 1) * n[r + 1] / n[r]
        deviation = math.sqrt((r + 1) ** 2 * n[r + 1] / n[r] ** 2 * (1 + n[r + 1] / n[r]))
        uses_line |= not n[r + 1] or abs(turing - line) <= 1.96 * deviation
        adjusted[r] = line if uses_line else turing
    return adjusted


@pytest.mark.parametrize("seed", range(5))
def test_simple_good_turing_against_the_paper_and_the_truth(seed):
    truth = 1 / np.arange(1, 20_001) ** (1 + seed / 10)
    truth /= truth.sum()
    counts = np.random.default_rng(seed).multinomial(30_000, truth)
    result = nc.simple_good_turing(counts)
    assert result.adjusted_counts == pytest.approx(naive_good_turing(Counter(counts[counts > 0])))
    assert result.probabilities.sum() + result.unseen == pytest.approx(1)
    assert result.unseen == pytest.approx(truth[counts == 0].sum(), rel=0.1)


def test_simple_good_turing_by_hand():
    # Z is 4 at 1 and 1 at 2, so the slope is -2 and r* = r^2 / (r + 1).
    result = nc.simple_good_turing({"a": 1, "b": 1, "c": 1, "d": 1, "e": 2, "never": 0})
    assert result.adjusted_counts == pytest.approx({1: 1 / 2, 2: 4 / 3})
    assert result.unseen == pytest.approx(4 / 6)
    assert list(result.probabilities.values()) == pytest.approx([0.05] * 4 + [2 / 15, 0])


@pytest.mark.parametrize("counts", [[], [0], [1, 1], [1, -2], [1, 2.5]])
def test_simple_good_turing_refuses_what_it_cannot_fit(counts):
    with quietly(), pytest.raises(ValueError, match="count"):
        nc.simple_good_turing(counts)
