import random
from collections import Counter

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.terms import term_counts
from nlpcore.text import numbering, vocabulary
from nlpcore.text.corpus import count_words, pieces_of
from nlpcore.text.tokenizer import WHITESPACE

THREADS = pytest.mark.parametrize("threads", [1, 2, 16])


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(numbering, "_CHUNK_BYTES", 2000)
    monkeypatch.setattr(term_counts, "_MOST_CHUNK_BYTES", 2000)
    monkeypatch.setattr(term_counts, "_CELLS_AT_A_TIME", 500)
    monkeypatch.setattr(term_counts, "_CELLS_PER_TALLY", 1)
    monkeypatch.setattr(vocabulary, "_WORDS_PER_PART", 64)


@pytest.fixture(scope="module")
def texts():
    """New words keep coming, and many of them share a long start."""
    rng = random.Random(0)

    def word():
        return rng.choice(["", "é", "averylongstart"]) + str(int(rng.paretovariate(0.3)))

    return [" ".join(word() for _ in range(rng.randrange(12))) for _ in range(3000)]


@THREADS
def test_words_are_numbered_by_first_occurrence(texts, threads):
    expected, seen = Counter(" ".join(texts).split()), nc.Vocabulary()
    with nc.config(threads=threads):
        corpus = nc.Corpus.from_texts(texts, "whitespace")
        counts = count_words(pieces_of(texts, WHITESPACE, seen), seen)
    assert list(corpus) == [text.split() for text in texts]
    assert list(corpus.vocabulary) == list(seen) == list(expected)
    assert counts.tolist() == list(expected.values())


@THREADS
@pytest.mark.parametrize("min_df", [1, 3])
def test_every_count_is_in_its_cell(texts, threads, min_df):
    rows = [Counter(text.split()) for text in texts]
    df = Counter(term for row in rows for term in row)
    terms = sorted(term for term in df if df[term] >= min_df)
    model = nc.TfidfVectorizer("textbook", tokenizer="whitespace", min_df=min_df, dtype="float64")
    with nc.config(threads=threads):
        matrices = model.fit_transform(texts), model.transform(texts)
    assert list(model.vocabulary_) == terms
    kept = [[term for term in row if df[term] >= min_df] for row in rows]
    weights = [
        row[term] / row.total() * np.log(len(rows) / df[term])
        for row, known in zip(rows, kept, strict=True)
        for term in known
    ]
    for matrix in matrices:
        assert np.diff(matrix.indptr).tolist() == list(map(len, kept))
        assert [terms[i] for i in matrix.indices] == [term for known in kept for term in known]
        np.testing.assert_allclose(matrix.data, weights)


@THREADS
def test_the_first_error_is_the_one_reported(texts, threads):
    bad = [*texts[:2900], "a </s>", *texts[2900:], None]
    with nc.config(threads=threads), pytest.raises(nc.InputError, match="sentence 2901 "):
        nc.NgramCounts().fit(bad)


@THREADS
def test_a_list_may_mix_scripts_and_forms(texts, threads):
    mixed = [*texts[:999], "猫 😀 é", "", *texts[999:2000], ["x", "y"], *texts[2000:]]
    model = nc.TfidfVectorizer("counts", tokenizer="whitespace")
    with nc.config(threads=threads):
        assert (model.fit_transform(mixed) != model.transform(iter(mixed))).nnz == 0
        assert {"猫", "😀", "x"} <= model.vocabulary_.keys()
        with pytest.raises(nc.InputError, match=r"item 1500: .*surrogate"):
            model.fit([*texts[:1500], "\ud800", *texts])
        with pytest.raises(TypeError, match="item 1500"):
            model.fit([*texts[:1500], None])
