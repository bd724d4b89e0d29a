import math
import random

import numpy as np
import pytest

import nlpcore as nc

import reference
from distributions import assert_normalised
from support import data, data_lines, quietly, random_corpus, train


def entries_of(model, tmp_path):
    model.save(tmp_path / "m.arpa")
    return reference.parse_arpa(tmp_path / "m.arpa")


def test_mixing_by_hand():
    one, two = (nc.NgramModel(1, "mle").fit([text]) for text in ("a a a", "a b b"))
    mixture = nc.NgramModel.mix([one, two], [3, 1])
    assert mixture.weights_ == [0.75, 0.25]
    assert [10 ** mixture.logprob(w) for w in "ab"] == pytest.approx([10 / 16, 2 / 16])


@pytest.mark.parametrize("seed", range(6))
def test_a_mixture_has_the_average_of_every_ngram_and_sums_to_one(tmp_path, seed):
    rng = random.Random(seed)
    corpora = [random_corpus(seed * 9 + i, 40, rng.choice([5, 25])) for i in range(3)]
    models = [train(c, rng.randint(1, 4), rng.choice(["katz", "kneser-ney"])) for c in corpora]
    mixture, weights = nc.NgramModel.mix(models, [0.5, 0.3, 0.2]), [0.5, 0.3, 0.2]
    entries = entries_of(mixture, tmp_path)
    assert entries.keys() == {ngram for model in models for ngram in entries_of(model, tmp_path)}
    for (*context, word), (logprob, _) in entries.items():
        parts = [10 ** m.logprob(word, context) * (word in m.vocabulary_) for m in models]
        assert word == "<s>" or logprob == pytest.approx(
            math.log10(np.dot(weights, parts)), abs=1e-5
        )
    assert_normalised(mixture, corpora[0] + corpora[1])


def test_restricting_by_hand():
    model = nc.NgramModel(2, "mle").fit(["a b", "a c", "a c", "a a d"]).restrict(["a", "b"])
    assert list(model.vocabulary_) == ["<unk>", "<s>", "</s>", "a", "b"]
    assert [10 ** model.logprob(word, "a") for word in "ab"] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("seed", range(10))
def test_a_restricted_model_is_the_old_one_given_a_listed_word(seed):
    rng = random.Random(seed)
    corpus = random_corpus(seed, 150, 25)
    model = train(corpus, seed % 5 + 1, rng.choice(["katz", "kneser-ney", "witten-bell"]))
    model = model.entropy_prune(1e-3) if seed > 6 else model
    words = rng.sample(list(model.vocabulary_)[3:], rng.choice([2, 12]))
    restricted = model.restrict([*words, "unheard"])
    assert list(restricted.vocabulary_)[3:] == [x for x in model.vocabulary_ if x in words]
    ids = model.vocabulary_.ids(restricted.vocabulary_)
    for sentence in corpus[:40]:
        kept = [word for word in sentence.split() if word in words]
        for context in (["<s>", *kept[:end]] for end in range(len(kept) + 1)):
            before = model.distribution(context)[ids]
            assert restricted.distribution(context) == pytest.approx(before / before.sum(), 1e-4)


def test_a_list_that_the_model_hardly_knows_is_named():
    model = train(["the cat sat"], 2)
    with pytest.raises(nc.InputError, match="none of the listed words, such as 'THE'"):
        model.restrict(["THE", "CAT"])
    with pytest.warns(nc.DataWarning, match="lacks 2 of the 3 listed words, such as 'CAT'"):
        model.restrict(["the", "CAT", "SAT"])


def test_learnt_weights_recover_the_source_of_the_text():
    backwards = [
        " ".join(f"w{29 - int(w[1:])}" for w in s.split()) for s in random_corpus(1, 900, 30)
    ]
    models = [train(random_corpus(0, 900, 30), 1), train(backwards, 1)]
    text = nc.NgramModel.mix(models, [0.8, 0.2]).sample(4000, random_state=0)
    assert nc.NgramModel.mix(models, held_out=text).weights_ == pytest.approx([0.8, 0.2], abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_a_tuned_mixture_is_no_worse_than_its_best_part(seed):
    rng = random.Random(seed)
    corpora = [random_corpus(seed * 9 + i, rng.choice([10, 300])) for i in range(3)]
    words = [f"w{rank}" for rank in range(10)]
    models = [train(corpus, rng.randint(1, 4), vocabulary=words) for corpus in corpora[:2]]
    text = corpora[rng.choice([0, 2])]
    with quietly():
        mixture = nc.NgramModel.mix(models, held_out=iter(text))
    best = min(model.evaluate(text).perplexity for model in models)
    assert mixture.evaluate(text).perplexity <= best * (1 + 1e-9)


def test_mixing_two_real_domains_beats_both():
    models = [nc.NgramModel(3).fit(data(f"lm/{n}.train.txt")) for n in ("golden/golden", "ptb/ptb")]
    text = data_lines("lm/golden/golden.test.txt")
    mixture = nc.NgramModel.mix(models, held_out=text)
    assert 0.8 < mixture.weights_[0] < 1
    assert mixture.evaluate(text).perplexity < min(m.evaluate(text).perplexity for m in models)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"tokenizer": "char"}, None, "different tokenizers"),
        ({"smoothing": "stupid-backoff"}, None, "no probabilities"),
        ({}, [1], "expected 2 weights"),
        ({}, [1, -1], "a weight must be"),
    ],
)
def test_what_cannot_be_mixed(model, options, weights, message):
    with pytest.raises(ValueError, match=message):
        nc.NgramModel.mix([model, train(["a b"], **options)], weights)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz"])
@pytest.mark.parametrize("threshold", [1e-4, 1e-3])
def test_pruning_keeps_what_the_relative_entropy_says(tmp_path, smoothing, threshold):
    corpus = random_corpus(0, 100)
    model = train(corpus, 4, smoothing)
    entries = entries_of(model, tmp_path)
    worthy = [
        ngram
        for ngram in entries
        if len(ngram) == 1 or math.expm1(reference.pruning_cost(entries, ngram)) >= threshold
    ]
    parts = {g[i:j] for g in worthy for j in range(len(g) + 1) for i in range(j)}
    pruned = model.entropy_prune(threshold)
    found = entries_of(pruned, tmp_path)
    assert found.keys() == parts
    assert len(model.vocabulary_) < len(found) < len(entries)
    assert all(found[ngram][0] == entries[ngram][0] for ngram in found)
    assert_normalised(pruned, corpus)
    assert entries_of(model, tmp_path) == entries


@pytest.mark.parametrize("extra", [0, 1, 100, 1000, 10**9])
def test_pruning_to_a_size_is_exact(model, corpus, extra):
    size = model.sizes_[0] + extra
    pruned = model.compact().entropy_prune(size=size)
    assert sum(pruned.sizes_) == min(size, sum(model.sizes_))
    assert_normalised(pruned, corpus)


def test_a_foreign_model_with_gaps_can_be_pruned():
    model = nc.NgramModel.load(data("lm/kenlm_test/test.arpa"))
    assert sum(model.entropy_prune(size=60).sizes_) == 60


def test_entropy_pruning_beats_count_pruning_of_the_same_size():
    text, test = data("lm/ptb/ptb.train.txt"), data("lm/ptb/ptb.test.txt")
    by_count = nc.NgramModel(3, "katz", prune=[0, 3]).fit(text)
    by_entropy = nc.NgramModel(3, "katz").fit(text).entropy_prune(size=sum(by_count.sizes_))
    assert by_entropy.evaluate(test).perplexity < by_count.evaluate(test).perplexity


@pytest.mark.parametrize(
    "options", [{}, {"threshold": 1, "size": 99}, {"size": 3}, {"threshold": -1}]
)
def test_pruning_needs_one_sensible_goal(model, options):
    with pytest.raises(ValueError, match=r"threshold|size"):
        model.entropy_prune(**options)


def test_pruning_nothing_changes_nothing(corpus, queries):
    model = train(corpus, 8, "witten-bell", tokenizer="char")
    assert model.entropy_prune(0).evaluate(queries) == model.evaluate(queries)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_absurd_weights_do_not_derail_pruning(model, tmp_path):
    entries = {g: (p, 400) for g, (p, _) in entries_of(model, tmp_path).items()}
    (tmp_path / "m.arpa").write_text(reference.format_arpa(entries, 3))
    assert sum(nc.NgramModel.load(tmp_path / "m.arpa").entropy_prune(size=500).sizes_) == 500
