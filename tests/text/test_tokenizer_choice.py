"""Every option that names a tokenizer, a case or a word list follows one rule."""

import pickle
import re

import numpy as np
import pytest

import nlpcore as nc

from support import STORED, run, train

TEXTS = ["The cat sat", "a Dog\xa0ran", "the dog sat"]


@pytest.mark.parametrize("name", ["paris", "Paris", "PARIS"])
@pytest.mark.parametrize("tokenizer", [None, "whitespace", "words"])
def test_lowercase_applies_to_token_lists_and_strs_alike(name, tokenizer):
    index = nc.SearchIndex(tokenizer=tokenizer).fit([[name], ["london"]])
    for query, found in [("London", 1), (["London"], 1), ("paris", 0), (["pARIS"], 0)]:
        assert [hit.id for hit in index.search(query)] == [found]
    cased = nc.SearchIndex(tokenizer=tokenizer, lowercase=False).fit([[name], ["london"]])
    assert not cased.search("London")
    assert cased.search(name)


@pytest.mark.parametrize("word", ["ΟΔΟΣ", "οδος", "İstanbul", "Émile", "Ωμέγα", "Ṡ", "𐐀"])
def test_a_token_gets_the_case_that_it_gets_in_a_str(word):
    from_list = nc.TfidfVectorizer().fit([[word, "中文"]]).vocabulary_
    assert set(from_list) == {*nc.Analyzer().tokenize(word), "中文"}


def test_topic_models_can_keep_case():
    rows = [["Bill", "bill"], ["Bill", "law"]]
    assert set(nc.LDA(2, max_iter=2).fit(rows).vocabulary_) == {"bill", "law"}
    assert "Bill" in nc.LDA(2, max_iter=2, lowercase=False).fit(rows).vocabulary_


def test_a_released_index_leaves_token_lists_as_they_are():
    index = nc.load(STORED / "v1" / "search.nlpc")
    assert index.search(["cat"])
    assert not index.search(["Cat"])
    assert not pickle.loads(pickle.dumps(index)).search(["Cat"])


@pytest.mark.parametrize("words", [["Paris", "is", "big"], ["paris", "is", "big"]])
def test_word_vectors_embed_a_word_as_written_or_else_in_lower_case(words):
    vectors = nc.Word2Vec(4, min_count=1, sample=0).fit([words] * 9).vectors_
    assert np.allclose(vectors.embed(["Paris"])[0], vectors[words[0]])


def test_word_vectors_embed_a_final_sigma():
    vectors = nc.Word2Vec(4, min_count=1, sample=0).fit(["η οδος μας"] * 9).vectors_
    assert vectors.embed(["οδος", "ΟΔΟΣ"]).any(axis=1).all()


def test_every_default_has_a_name():
    texts = ["研究生命 C++ rocks", "The 生命"]
    terms = nc.TfidfVectorizer(tokenizer="terms").fit(texts).vocabulary_
    assert list(terms) == list(nc.TfidfVectorizer().fit(texts).vocabulary_)
    words = nc.TfidfVectorizer(tokenizer="words").fit(texts).vocabulary_
    assert list(words) == list(nc.LSA(1, content_words=False).fit(texts).vocabulary_)
    assert set(nc.Corpus.from_texts(texts, "words").vocabulary) == set(words)


@pytest.mark.parametrize("function", [str.split, list])
def test_built_in_functions_are_tokenizers_that_can_be_saved(function, tmp_path):
    model = train(TEXTS, tokenizer=function)
    assert model.score(TEXTS[1]) == train(list(map(function, TEXTS))).score(function(TEXTS[1]))
    model.save(tmp_path / "m.nlpc")
    assert nc.load(tmp_path / "m.nlpc").score(TEXTS[1]) == model.score(TEXTS[1])


def test_any_other_function_works_and_pickles_but_is_not_saved(tmp_path):
    index = nc.SearchIndex(tokenizer=re.compile("[a-z]+").findall).fit(TEXTS)
    assert [hit.id for hit in pickle.loads(pickle.dumps(index)).search("og")] == [1]
    with pytest.raises(ValueError, match="holds no code"):
        index.save(tmp_path / "i.nlpc")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("function", [str.lower, lambda text: {"input_ids": [1]}])
def test_a_function_must_return_tokens(function):
    with pytest.raises(TypeError, match="must return a list"):
        nc.Corpus.from_texts(TEXTS, function)


@pytest.mark.parametrize("form", [str, lambda path: path])
def test_stop_words_come_from_a_file_and_outlive_it(form, tmp_path):
    (path := tmp_path / "stop.txt").write_text("the\nsat\n")
    nc.TfidfVectorizer(stop_words=form(path)).fit(TEXTS).save(tmp_path / "v.nlpc")
    path.unlink()
    assert list(nc.load(tmp_path / "v.nlpc").fit(TEXTS).vocabulary_) == ["a", "cat", "dog", "ran"]


def test_a_misspelt_language_is_refused():
    with pytest.raises(ValueError, match="stop_words= is a language"):
        nc.Analyzer(stop_words="englsh")


@pytest.mark.parametrize("tokenizer", [None, "whitespace"])
def test_english_stop_words_cover_contractions(tokenizer):
    analyzer = nc.Analyzer(tokenizer, stop_words="english")
    assert analyzer.tokenize("didn't isn’t goal Couldn't") == ["goal"]


@pytest.mark.parametrize("unspaced", ["pairs", "characters", "words"])
def test_a_chinese_stop_word_of_any_length_is_dropped(unspaced):
    analyzer = nc.Analyzer(stop_words=["为什么", "我们"], unspaced=unspaced)
    assert analyzer.tokenize("猫为什么叫") == ["猫", "叫"]
    assert analyzer.tokenize("为什么") == []
    vectorizer = nc.TfidfVectorizer(stop_words=["为什么"]).fit(["因为", "什么"])
    assert "什么" in vectorizer.vocabulary_  # a phrase does not span two texts


def test_a_corpus_of_characters_and_spaces_has_the_sentences_of_its_texts():
    texts = ["a b\nc d", "e\n\nf g\nh"]
    corpus = nc.Corpus.from_texts(texts, "char+space")
    direct, through = (nc.NgramCounts(2, tokenizer="char+space").fit(x) for x in (texts, corpus))
    assert sorted(through.most_common(None)) == sorted(direct.most_common(None))
    model = train(texts, tokenizer="char+space")
    assert model.score_batch(corpus).tolist() == model.score_batch(texts).tolist()


def test_commands_take_the_names_too(tmp_path):
    (text := tmp_path / "t.txt").write_text("\n".join(TEXTS))
    run("index", text, "--tokenizer", "words", "-o", tmp_path / "i.nlpc")
    assert nc.load(tmp_path / "i.nlpc").tokenizer == "words"


PLAIN = ["the walking cats jumped over sleeping dogs"]


@pytest.mark.parametrize(
    ("pieces", "tokenizer"),
    [
        ("▁the ▁walk ing ▁cat s ▁jump ed", None),
        ("▁the ▁walk ing ▁cat s ▁jump ed", "chinese"),
        ("▁the ▁walk ing ▁cat s ▁jump ed", "char"),
        ("the walk@@ ing cat@@ s jump@@ ed", None),
        ("the walk ##ing cat ##s jump ##ed", None),
    ],
)
def test_a_model_of_subwords_refuses_plain_text_in_any_form(pieces, tokenizer):
    model = train([pieces.split()], tokenizer=tokenizer)
    corpus = nc.Corpus.from_texts(PLAIN, tokenizer)
    for score in (
        lambda: model.score(PLAIN[0]),
        lambda: model.score_batch(PLAIN),
        lambda: model.evaluate(corpus),
        lambda: nc.NgramModel.mix([model, model], held_out=PLAIN),
    ):
        with pytest.raises(nc.InputError, match="is plain text"):
            score()
    if tokenizer is None:
        assert model.score(pieces) == model.score(pieces.split())


def test_the_comments_of_a_stop_list_are_no_stop_words(tmp_path):
    (path := tmp_path / "stop.txt").write_text("# words about the president\nof | preposition\n")
    analyzer = nc.Analyzer(stop_words=path)
    assert analyzer.tokenize("president of preposition") == ["president", "preposition"]


def test_a_released_model_goes_on_without_removing_long_stop_words():
    released = nc.load(STORED / "v1" / "analyzer.nlpc")
    assert "什么" in released.changed(stop_words=["为什么"]).tokenize("为什么")
