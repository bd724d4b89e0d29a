import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import nlpcore as nc

from kinds import TEXTS

TERMS = ["the", "emu", "cat", "the cat", "bank"]


def test_the_matrix_is_scikit_learns():
    options = {"vocabulary": TERMS, "ngram_range": (1, 2)}
    ours = nc.TfidfVectorizer("scikit-learn", **options)
    theirs = TfidfVectorizer(token_pattern=r"\w+", **options).fit_transform(TEXTS).toarray()
    np.testing.assert_allclose(ours.fit_transform(TEXTS).toarray(), theirs, atol=1e-6)
    assert ours.transform(["an emu"]).toarray().tolist() == [[0, 1, 0, 0, 0]]


def test_every_form_gives_the_same_columns_and_is_saved(tmp_path):
    (path := tmp_path / "terms.txt").write_text("\ufeffThe\r\ncat\r\n\r\nbank", "utf-8")
    learnt = nc.Vocabulary(["the", "cat", "bank"])
    for terms in ["The", "CAT", "bank"], {"bank": 2, "the": 0, "cat": 1}, learnt, str(path):
        nc.TfidfVectorizer(vocabulary=terms).fit(TEXTS).save(tmp_path / "m.nlpc")
        loaded = nc.load(tmp_path / "m.nlpc")
        assert loaded.vocabulary_ == learnt
    path.unlink()
    assert loaded.fit(["a bank"]).vocabulary_ == learnt


def test_a_term_that_can_never_be_found_is_mentioned():
    with pytest.warns(nc.DataWarning, match=r"1 terms .* 'the cat' gives \['the', 'cat'\]"):
        nc.TfidfVectorizer(vocabulary=TERMS).fit(TEXTS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocabulary": ["Cat", "dog", "cat"]}, r"more than once: \['Cat', 'cat'\]"),
        ({"vocabulary": []}, "empty"),
        ({"vocabulary": ["cat"], "min_df": 2}, "min_df"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        nc.TfidfVectorizer(**options).fit(TEXTS)
