"""Files that released versions saved must keep opening. Never write these again: add a folder."""

import json
import pickle
from operator import attrgetter
from pathlib import Path

import pytest

import nlpcore as nc
from nlpcore.core import modelfile, registry
from nlpcore.core.storable import Storable

from kinds import KINDS, results
from support import STORED

RECORDED = {
    f"{path.parent.name}/{name}": recorded
    for path in sorted(STORED.glob("v*/results.json"))
    for name, recorded in json.loads(path.read_text("utf-8")).items()
}


def unpickled(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", RECORDED)
def test_files_and_pickles_give_the_recorded_results(name):
    for model in nc.load(STORED / f"{name}.nlpc"), unpickled(name):
        assert results(Path(name).name, model) == pytest.approx(RECORDED[name], abs=1e-5)


@pytest.mark.parametrize("name", ["hashed", "probing"])
def test_0_1_0_pickled_a_loaded_model_as_its_path(name, monkeypatch):
    monkeypatch.chdir(STORED)
    found = results(name, unpickled(f"v1/by-path/{name}"))
    assert found == pytest.approx(RECORDED[f"v1/{name}"], abs=1e-5)


def test_0_1_0_pickled_the_shipped_segmenter_by_its_name():
    words = unpickled("v1/by-path/shipped-segmenter").cut("研究生命起源，总理李强")
    assert words == ["研究", "生命", "起源", "，", "总理", "李", "强"]


@pytest.mark.parametrize(
    ("name", "analyzer"),
    [("index", "analyzer_"), ("lsa", "vectorizer_.analyzer_"), ("word2vec", "tokenizer_")],
)
def test_0_1_0_saved_an_analyzer_of_words_without_its_segmenter(name, analyzer, tmp_path):
    model = nc.load(STORED / "v1" / "by-name" / f"{name}.nlpc")
    model.save(tmp_path / "again.nlpc")
    for each in model, nc.load(tmp_path / "again.nlpc"), pickle.loads(pickle.dumps(model)):
        assert attrgetter(analyzer)(each).tokenize("总理李强") == ["总理", "李", "强"]
    assert nc.Analyzer("words").changed().tokenize("总理李强") == ["总理", "李强"]


def test_word_vectors_of_0_1_0_embed_with_its_segmenter():
    vectors = nc.load(STORED / "v1" / "words.nlpc")
    assert vectors.tokenizer.tokenize("总理李强 Paris") == ["总理", "李", "强", "Paris"]


def test_word_vectors_keep_their_segmenter_when_a_later_one_ships(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("nlpcore.text.analyzer.SEGMENTER_RELEASE", "0.1")
        model = nc.Word2Vec(4, min_count=1, sample=0).fit(["总理李强 Paris"])
        model.save(tmp_path / "model.nlpc")
        model.vectors_.save(tmp_path / "vectors.nlpc")
    tokens = nc.load(tmp_path / "model.nlpc").tokenizer_.tokenize("总理李强 Paris")
    assert tokens == ["总理", "李", "强", "paris"]
    assert nc.load(tmp_path / "vectors.nlpc").embed(["总理李强"]) == pytest.approx(
        model.vectors_.embed([["总理", "李", "强"]])
    )


def test_0_1_0_named_its_segmenter_in_arpa_by_a_digest():
    model = nc.NgramModel.load(STORED / "v1" / "by-name" / "chinese.arpa", tokenizer="chinese")
    assert model.tokenizer_.tokenize("总理李强") == ["总理", "李", "强"]


def test_a_corpus_of_0_1_0_goes_with_the_name_of_its_tokenizer():
    corpus = nc.Corpus.from_texts(["总理李强"], nc.Segmenter.pretrained("0.1"))
    assert nc.NgramCounts(1, tokenizer="chinese").fit(corpus).tokenizer_ == corpus.tokenizer


def test_every_kind_is_stored_with_its_results():
    stored = {f"{path.parent.name}/{path.stem}" for path in STORED.glob("v*/*.nlpc")}
    assert stored == RECORDED.keys()
    assert {Path(name).name for name in stored} == KINDS.keys()


def test_every_class_that_can_be_saved_is_in_a_stored_file():
    headers = json.dumps([modelfile.read(path).metadata for path in STORED.glob("v*/*.nlpc")])
    classes = [
        found for found in map(registry.resolve, registry.MODULES) if isinstance(found, type)
    ]
    names = [found.__name__ for found in classes if issubclass(found, Storable)]
    assert [name for name in names if f'"$kind": "{name}"' not in headers] == []


def test_a_stored_model_names_its_function():
    stored = nc.load(STORED / "v1-0.2" / "function.nlpc")
    assert stored.tokenizer_.tokenize("a\xa0b") == ["a", "b"]


def test_0_1_0_pickled_the_shipped_pinyin_decoder_by_its_name():
    assert unpickled("v1/by-path/shipped-pinyin").decode("zhongguo ren") == "中国人"
