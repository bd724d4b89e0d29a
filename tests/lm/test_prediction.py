import copy
import math
import pickle
from collections import Counter

import numpy as np
import pytest

import nlpcore as nc

from distributions import contexts_of
from support import random_corpus, train

KINDS = {
    "kneser-ney": {"order": 4},
    "unigram": {"order": 1},
    "katz": {"smoothing": "katz"},
    "pruned": {"prune": [0, 1, 2]},
    "mle": {"smoothing": "mle"},
    "laplace": {"smoothing": "laplace"},
    "stupid": {"smoothing": "stupid-backoff"},
}


@pytest.fixture(scope="module", params=KINDS)
def any_model(request, corpus):
    return train(corpus, **KINDS[request.param])


def brute_force(model, context):
    scored = [(word, model.logprob(word, context)) for word in model.vocabulary_]
    return sorted((pair for pair in scored if pair[1] > -math.inf), key=lambda pair: -pair[1])


def test_worked_example():
    model = nc.NgramModel(2, "mle").fit(["we see", "we see", "we sing", "we eat"])
    assert [(w, round(10**p, 2)) for w, p in model.next_words("we", 2)] == [
        ("see", 0.5),
        ("sing", 0.25),
    ]
    assert [word for word, _ in model.complete("we s")] == ["see", "sing"]
    assert model.sample(temperature=0) == ["we see"]


def test_predictions_equal_a_scan_of_the_vocabulary(any_model, corpus):
    contexts = contexts_of(any_model, corpus)
    ids, logprobs = any_model.next_words_batch(contexts, 3)
    for row, context in enumerate(contexts):
        expected = brute_force(any_model, context)
        for k in (1, 7, 999):
            assert any_model.next_words(context, k) == expected[:k]
        batch = zip(ids[row], logprobs[row], strict=True)
        assert [(any_model.vocabulary_.word(i), p) for i, p in batch if i >= 0] == expected[:3]
        by_id = [10 ** any_model.logprob(word, context) for word in any_model.vocabulary_]
        np.testing.assert_allclose(any_model.distribution(context), by_id, rtol=1e-12)


@pytest.mark.parametrize("typed", ["", "w", "w1", "w0 ", "w0 w2", "w0 w1 w39", "w0 x", "<"])
def test_completions_are_the_likeliest_words_with_the_prefix(model, typed):
    *words, prefix = typed.split(" ")
    expected = brute_force(model, ["<s>", *words])
    expected = [(w, p) for w, p in expected if w.startswith(prefix) and not w.startswith("<")]
    assert model.complete(typed, 5) == expected[:5]


@pytest.mark.parametrize("temperature", [0.3, 1, 3])
def test_samples_pass_a_frequency_test(any_model, temperature):
    draws = 20_000
    texts = any_model.sample(
        draws, prompt="w0 w1", temperature=temperature, max_words=1, random_state=0
    )
    seen = Counter([*text.split(), "</s>"][2] for text in texts)
    found = np.array([seen[word] for word in any_model.vocabulary_])
    expected = any_model.distribution("<s> w0 w1") ** (1 / temperature)
    expected *= draws / expected.sum()
    assert not found[expected == 0].any()
    cells = expected >= 5
    chi_square = ((found - expected)[cells] ** 2 / expected[cells]).sum()
    assert chi_square < cells.sum() + 4.5 * math.sqrt(2 * cells.sum())
    assert found[~cells].sum() < 2 * expected[~cells].sum() + 10


def test_whole_sentences_come_as_often_as_they_score():
    model = train(random_corpus(0, 200, 3, 3), 3)
    for text, count in Counter(model.sample(20_000, random_state=0)).most_common(8):
        expected = 20_000 * 10 ** model.score(text)
        assert abs(count - expected) < 4.5 * math.sqrt(expected)


def test_at_temperature_zero_the_best_word_wins(any_model, corpus):
    for prompt in corpus[:40]:
        (text,) = any_model.sample(prompt=prompt, temperature=0, max_words=1)
        word = [*text.split(), "</s>"][len(prompt.split())]
        best = any_model.next_words(f"<s> {prompt}", 1)[0][1]
        assert any_model.logprob(word, f"<s> {prompt}") == pytest.approx(best, abs=1e-6)


def test_a_seed_repeats_the_sample(model):
    assert model.sample(9, random_state=1) == model.compact().sample(9, random_state=1)
    assert model.sample(9, random_state=1) != model.sample(9, random_state=2)


def test_a_typed_space_counts_where_spaces_are_tokens():
    model = nc.NgramModel(3, "mle", tokenizer="char+space").fit(["ab c"])
    assert [model.complete(typed)[0][0] for typed in ("ab", "ab ")] == ["▁", "c"]


def test_characters_are_joined_into_text():
    assert nc.NgramModel(3, "mle", tokenizer="char+space").fit(["ab c"]).sample() == ["ab c"]


def test_advancing_word_by_word_gives_the_token_scores(any_model, queries):
    for text in queries:
        state = any_model.start()
        for word, expected, *_ in any_model.token_scores(text):
            logprob, state = any_model.advance(state, word)
            assert logprob == expected


def test_states_forget_what_the_model_cannot_use():
    model = train(["a b c", "d b e"], 3)
    assert len({model.start(text) for text in ("x b", "y b", "c b", "b")}) == 1
    assert len({model.start(text) for text in ("a b", "d b", "b", "x a b")}) == 3
    assert model.advance(model.start("a"), "b")[1] == model.start("a b")


def test_states_survive_copies_and_other_forms_of_the_model(model, corpus):
    state = model.start("w0 w1")
    for other in (copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert model.compact().advance(other, "w2") == model.advance(state, "w2")
    assert model.next_words(state) == model.next_words("w0 w1")
    with pytest.raises(ValueError, match="another model"):
        train(corpus[::-1]).advance(state, "w2")


def test_reranking():
    model = train(["the cat sat", "the dog sat"] * 3)
    candidates = ["sat cat the", "the cat sat", "the cat sat sat sat"]
    assert model.rerank(candidates)[0] == ("the cat sat", model.score("the cat sat"), 1)
    assert model.rerank(candidates, [99, 0, 0])[0].position == 0
    assert model.rerank(candidates, word_bonus=9, weight=0.5)[0].position == 2
    with pytest.raises(ValueError, match="3 scores"):
        model.rerank(candidates, [1])


def test_a_str_context_may_start_a_sentence_under_any_tokenizer():
    model = train(["ab", "abb", "bba"], tokenizer="char")
    assert (
        model.logprob("b", "<s> a") == model.logprob("b", ["<s>", "a"]) != model.logprob("b", "a")
    )
    assert model.next_words("<s>") == model.next_words(["<s>"])


def test_columns_of_contexts_and_candidates(model):
    pd, texts = pytest.importorskip("pandas"), ["w0 w1", "w2"]
    np.testing.assert_equal(model.next_words_batch(pd.Series(texts)), model.next_words_batch(texts))
    for call in model.rerank, model.next_words_batch:
        with pytest.raises(TypeError, match="table"):
            call(pd.DataFrame({"text": texts}))
