import pickle
import random

import numpy as np
import pytest

import nlpcore as nc


def test_it_is_a_mapping_in_id_order():
    vocabulary = nc.Vocabulary(["b", "a", "b", ""])
    assert dict(vocabulary) == {"b": 0, "a": 1, "": 2}
    assert (vocabulary.word(1), vocabulary.get("z"), 7 in vocabulary) == ("a", None, False)
    assert vocabulary.ids(["a", "z"]).tolist() == [1, -1]
    with pytest.raises(KeyError):
        vocabulary["z"]
    with pytest.raises(IndexError):
        vocabulary.word(3)


def test_similar_words_of_every_length_stay_apart():
    rng = random.Random(0)
    words = ["".join(rng.choices("a\0é", k=rng.randrange(30))) for _ in range(30_000)]
    expected = {word: id for id, word in enumerate(dict.fromkeys(words[:20_000]))}
    vocabulary = pickle.loads(pickle.dumps(nc.Vocabulary(words[:20_000])))
    assert list(vocabulary) == list(expected)
    assert vocabulary.ids(words).tolist() == [expected.get(word, -1) for word in words]


@pytest.mark.parametrize("threads", [1, 3])
def test_corpus_ids_follow_first_occurrence_across_chunks(threads):
    rng = random.Random(0)
    rows = [[f"word{rng.randrange(50_000)}" for _ in range(n % 20)] for n in range(30_000)]
    with nc.config(threads=threads):
        corpus = nc.Corpus.from_texts(map(" ".join, rows))
    assert list(corpus.vocabulary) == list(dict.fromkeys(word for row in rows for word in row))
    assert list(corpus) == rows
    assert (corpus.ids.dtype, corpus.offsets.dtype) == (np.int32, np.int64)


def test_a_corpus_is_saved_with_its_tokenizer(tmp_path):
    nc.Corpus.from_texts(["ab", "", "c"], "char").save(tmp_path / "c.nlpc")
    corpus = nc.load(tmp_path / "c.nlpc")
    assert (list(corpus), corpus[-1]) == ([["a", "b"], [], ["c"]], ["c"])
    assert corpus.tokenizer == nc.Tokenizer("char")


@pytest.mark.parametrize(
    ("ids", "offsets"), [([2], [0, 1]), ([-1], [0, 1]), ([0], [0, 2]), ([0], [0, 2, 1]), ([], [])]
)
def test_a_malformed_corpus_is_refused(ids, offsets):
    with pytest.raises(ValueError, match="must"):
        nc.Corpus(ids, offsets, nc.Vocabulary(["a", "b"]))


def test_a_map_to_ids_keeps_them_and_one_to_counts_its_order():
    assert list(nc.Vocabulary({"b": 1, "a": 0})) == ["a", "b"]
    assert list(nc.Vocabulary({"b": 2, "a": 1})) == ["b", "a"]
