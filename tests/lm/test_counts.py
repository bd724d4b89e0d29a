from collections import Counter

import pytest

import nlpcore as nc
from nlpcore.lm.counting import sentences, sorting

import reference
from support import random_corpus


def as_dict(counts):
    orders = range(1, len(counts.sizes_) + 1)
    return {ngram: count for order in orders for ngram, count in counts.most_common(None, order)}


def test_worked_example():
    counts = nc.NgramCounts(2).fit(["a b a b", "b a"])
    assert (counts["a b"], counts["b", "a"], counts["<s>"], counts.count(["a"])) == (2, 2, 2, 3)
    assert counts.count_batch(["a a", "z", "z a", "a z", "b </s>"]).tolist() == [0, 0, 0, 0, 1]
    assert counts.counts_of_counts() == {1: 4, 2: 2}
    assert counts.most_common(3) == [(("a", "b"), 2), (("b", "a"), 2), (("<s>", "a"), 1)]
    assert (counts.total(), counts.sizes_, "a b" in counts) == (8, [5, 6], True)
    with pytest.raises(ValueError, match="1 to 2 words, not 3"):
        counts.count("a b a")


@pytest.mark.parametrize("order", [1, 2, 3, 5, 16, 32])
@pytest.mark.parametrize("seed", range(3))
def test_counts_match_a_counter(monkeypatch, order, seed):
    monkeypatch.setattr(sorting, "_CHUNK_TOKENS", 10**seed * 50)
    monkeypatch.setattr(sorting, "CHUNK_NGRAMS", 10**seed)
    corpus = random_corpus(seed, sentences=200, words=3 + 10 * seed, longest=25)
    expected = reference.count_ngrams(corpus, order)
    with nc.config(threads=1 + 3 * seed):
        counts = nc.NgramCounts(order).fit(corpus)
    assert as_dict(counts) == expected
    assert counts.count_batch(list(expected)).tolist() == list(expected.values())
    assert counts.counts_of_counts() == Counter(c for g, c in expected.items() if len(g) == order)


def test_a_corpus_of_several_slabs(monkeypatch):
    monkeypatch.setattr(sentences, "_SLAB_TOKENS", 300_000)
    counts = nc.NgramCounts(3).fit(["a b c", "b c"] * 300_000)
    assert counts.most_common(1) == [(("b", "c", "</s>"), 600_000)]


@pytest.mark.parametrize("prune", [[0, 0, 1], [0, 2], [30, 30, 31]])
def test_pruning_drops_counts_up_to_the_threshold(corpus, prune):
    limits = prune + prune[-1:]
    expected = reference.count_ngrams(corpus, 3)
    kept = {g: c for g, c in expected.items() if c > limits[len(g) - 1]}
    counts = nc.NgramCounts(3, prune=prune).fit(corpus)
    assert as_dict(counts) == kept
    assert counts.count_batch(list(expected)).tolist() == [kept.get(g, 0) for g in expected]


def test_rare_and_unlisted_words_are_counted_as_unknown(tmp_path):
    corpus = ["a b c", "a b d"]
    assert nc.NgramCounts(2, min_count=2).fit(corpus)["b <unk>"] == 2
    (tmp_path / "words").write_text("z\r\n\r\n b \r\n<unk>\r\n", "utf-8-sig")
    for listed in (["z", "b"], tmp_path / "words"):
        counts = nc.NgramCounts(3, vocabulary=listed).fit(corpus)
        assert list(counts.vocabulary_) == ["<unk>", "<s>", "</s>", "z", "b"]
        assert (counts["<unk> b <unk>"], counts["z"]) == (2, 0)


def test_a_word_list_with_counts_is_refused(tmp_path):
    (tmp_path / "words").write_text("a\nb 12\n")
    with pytest.raises(nc.InputError, match="line 2: expected one word"):
        nc.NgramCounts(vocabulary=tmp_path / "words").fit(["a"])


def test_a_corpus_brings_its_tokenizer_but_not_its_unused_words():
    corpus = nc.Corpus([2, 0], [0, 2], nc.Vocabulary(["a", "<s>", "b", "unused"]), "char")
    counts = nc.NgramCounts(2).fit(corpus)
    assert (counts["ba"], "unused" in counts.vocabulary_) == (1, False)


def test_saved_counts_are_the_same(tmp_path, corpus):
    counts = nc.NgramCounts(3, vocabulary={"w1", "w0"}).fit(corpus)
    counts.save(tmp_path / "c.nlpc")
    assert as_dict(nc.load(tmp_path / "c.nlpc")) == as_dict(counts)


def test_a_merge_of_one_part_remembers_its_min_count():
    merged = nc.NgramCounts.merge([nc.NgramCounts(1, min_count=2).fit(["a a b"])])
    with pytest.raises(ValueError, match="rare"):
        nc.NgramCounts.merge([merged, merged])


def test_a_merge_remembers_that_its_words_were_listed():
    parts = [nc.NgramCounts(2, vocabulary=["a", "b"]).fit([text]) for text in ("a z", "b", "a b")]
    merged = nc.NgramCounts.merge(parts[:2])
    assert nc.NgramCounts.merge([merged, parts[2]])["a"] == 2
    with pytest.raises(ValueError, match="different vocabularies"):
        nc.NgramCounts.merge([merged, nc.NgramCounts(2).fit(["z"])])


def test_the_lines_of_an_open_file_are_no_vocabulary():
    with pytest.raises(nc.InputError, match="line breaks"):
        nc.NgramCounts(2, vocabulary=["a\n", "b\n"]).fit(["a b"])


def test_markers_in_a_str_are_words_under_any_tokenizer():
    counts = nc.NgramCounts(tokenizer="char").fit(["ab", "ab", "ba"])
    assert [counts["<s> a"], *counts.count_batch(["<s>ab", "a </s>", "ab"])] == [2, 2, 1, 2]
