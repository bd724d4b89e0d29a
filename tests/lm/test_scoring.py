import math
import random

import numpy as np
import pytest

import nlpcore as nc

import reference
from support import random_corpus, train


@pytest.mark.parametrize("order", [1, 2, 5, 32])
@pytest.mark.parametrize("bos", [False, True])
@pytest.mark.parametrize("eos", [False, True])
def test_every_call_follows_the_back_off_rule(tmp_path, order, bos, eos):
    corpus = random_corpus(0, sentences=40, words=6, longest=40)
    model = train(corpus, order)
    model.save(tmp_path / "m.arpa")
    entries = reference.parse_arpa(tmp_path / "m.arpa")
    # One text spans blocks, and the empty ones overfill a block's list of rows.
    texts = [*random_corpus(1, 30, 8), " ".join(corpus * 3), *[""] * 300, "w0 </s> <s> w1"]
    expected = [reference.token_scores(entries, order, text, bos, eos) for text in texts]

    details = model.token_scores_batch(texts, bos, eos)
    assert np.diff(details.offsets).tolist() == list(map(len, expected))
    assert details.lengths.tolist() == [length for row in expected for _, length in row]
    np.testing.assert_allclose(details.logprobs, [p for row in expected for p, _ in row], atol=1e-5)
    scores = model.score_batch(texts, bos, eos)
    np.testing.assert_allclose(scores, [sum(p for p, _ in row) for row in expected], rtol=1e-6)
    assert scores.tolist() == [model.score(text, bos, eos) for text in texts]
    assert scores.tolist() == [model.score(text.split(), bos, eos) for text in texts]


def test_token_scores_spell_out_the_score():
    model = train(["a b", "b c"], 2)
    scores = model.token_scores("a zebra")
    assert [(s.word, s.length, s.unknown) for s in scores] == [
        ("a", 2, False),
        ("zebra", 1, True),
        ("</s>", 1, False),
    ]
    assert sum(s.logprob for s in scores) == model.score("a zebra")
    assert scores[1].logprob == model.logprob("<unk>", ["a"]) == model.logprob("zebra", ["a"])
    assert model.token_scores_batch(["a zebra"]).unknown.tolist() == [False, True, False]


def test_logprob_uses_the_end_of_any_context(model):
    rng = random.Random(0)
    contexts = [[f"w{rng.randrange(4)}" for _ in range(length)] for length in range(50)]
    expected = [model.token_scores([*context, "w1"], bos=False)[-2].logprob for context in contexts]
    assert [model.logprob("w1", context) for context in contexts] == expected
    assert model.logprob_batch(["w1"] * 50, contexts).tolist() == expected
    assert model.logprob("w1", ["<s>"]) == model.score("w1", eos=False)
    assert model.logprob("<s>") == model.logprob_batch(["<s>"], [[]])[0] == -math.inf
    assert model.logprob("w1", "w2 w0") == model.logprob("w1", ["w2", "w0"])


def test_perplexity_counts_the_end_but_not_the_start():
    model = train(["a b", "b c"], 2)
    result = model.evaluate(["a b"])
    assert (result.sentences, result.tokens, result.oovs) == (1, 3, 0)
    assert result.perplexity == pytest.approx(10 ** (-model.score("a b") / 3))
    assert result.cross_entropy == pytest.approx(math.log2(result.perplexity))


def test_perplexity_with_an_unknown_word():
    model = train(["a b", "b c"], 2)
    result, (a, _, end) = model.evaluate(["a z"]), model.token_scores("a z")
    assert result.oovs == 1
    assert result.perplexity == pytest.approx(10 ** (-model.score("a z") / 3))
    assert result.perplexity_without_oov == pytest.approx(10 ** (-(a.logprob + end.logprob) / 2))


def test_nothing_has_no_perplexity(model):
    with pytest.raises(nc.InputError, match="no text"):
        model.evaluate([])


def test_a_stream_is_scored_without_reading_it_all(model):
    assert next(model.score_stream(iter(lambda: "w0 w1", None)))[0] == model.score("w0 w1")


def test_sentences_are_not_mistaken_for_words(model):
    with pytest.raises(TypeError, match="score_batch"):
        model.score(["w0 w1", "w1 w2", "w0"])
    assert model.score(["w0", "New York"]) == model.score("w0 <unk>")


def test_a_corpus_that_was_cut_another_way_is_refused(model):
    with pytest.raises(ValueError, match="cut by the tokenizer char"):
        model.score_batch(nc.Corpus.from_texts(["w0"], "char"))
    with pytest.raises(ValueError, match="cut by the tokenizer whitespace"):
        train(nc.Corpus.from_texts(["w0"]), tokenizer="char")
    assert train(nc.Corpus.from_texts([["w", "0"]]), tokenizer="char").score("w0") > -2


def wide_arpa(words, bigram):
    unigrams = "".join(f"-4\t{word}\t-0.5\n" for word in ["<unk>", "<s>", "</s>", *words])
    sizes = f"ngram 1={len(words) + 3}\nngram 2=1\n"
    return f"\\data\\\n{sizes}\\1-grams:\n{unigrams}\\2-grams:\n-1\t{bigram}\n\\end\\\n"


@pytest.mark.parametrize(
    "bigram", ["<unk> w1999", "w1999 <unk>", "<unk> <unk>", "w508 <unk>", "w0 w1"]
)
def test_bigrams_of_unknown_words_are_skipped_only_if_there_are_none(tmp_path, bigram):
    (tmp_path / "m.arpa").write_text(wide_arpa([f"w{i}" for i in range(2000)], bigram))
    model = nc.NgramModel.load(tmp_path / "m.arpa")
    texts = [bigram.replace("<unk>", "zebra"), "w7 zebra", "zebra w7"] * 200
    for _ in range(3):  # Each batch checks some more of the vocabulary.
        assert model.score_batch(texts, False, False).tolist() == [-5, -8.5, -8.5] * 200


@pytest.mark.parametrize("smoothing", ["kneser-ney", "stupid-backoff"])
@pytest.mark.parametrize("letter", ["a", "é", "한", "😀"])
def test_one_text_of_any_length_scores_as_in_a_batch(smoothing, letter):
    rng, words = random.Random(0), [letter, "b", "c", letter * 13]
    model = train([rng.choices(words, k=9) for _ in range(30)], 4, smoothing)
    texts = [" ".join(rng.choices([*words, "z"], k=count)) for count in range(70)]
    texts += [f"{letter} " * 512, f"{letter} " * 513, letter * 1024, f"b\n{letter}"]
    assert list(map(model.score, texts)) == model.score_batch(texts).tolist()
    with pytest.raises(nc.InputError, match="surrogate"):
        model.score(f"{letter} \ud800")
