"""Files that released versions saved must keep opening. Never write these again: add a folder."""

from pathlib import Path

import pytest

import nlpcore as nc

V1 = Path(__file__).with_name("v1")


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("hashed", [-1.707681, -3.734054]),
        ("compact", [-1.707681, -3.734054]),
        ("quantised", [-1.807253, -3.734054]),
        ("characters", [-0.778151, -15.889196]),
    ],
)
def test_version_1_models(name, scores):
    assert nc.load(V1 / f"{name}.nlpc").score_batch(["the cat ran", "an emu sat"]) == pytest.approx(
        scores, abs=1e-5
    )


def test_version_1_counts_and_corpus():
    assert nc.load(V1 / "counts.nlpc").most_common(1, order=2) == [(("<s>", "the"), 2)]
    assert nc.load(V1 / "corpus.nlpc")[2] == ["a", "cat", "ran"]


@pytest.mark.parametrize(
    ("name", "use", "result"),
    [
        ("tfidf", lambda m: m.transform(["cat pet"]).max(), 0.802636),
        ("search", lambda m: m.search("cat")[0].score, 0.596448),
        ("neighbors", lambda m: m.query("cat")[1][0], 0.689326),
        ("votes", lambda m: m.predict_proba(["cat tax rate"])[0, 0], 0.269217),
        ("centroids", lambda m: m.similarities(["cat"])[0, 0], 0.394729),
        ("kmeans", lambda m: m.transform(["cat"]).min(), 0.605271),
        ("levels", lambda m: m.levels_[0].sum(), 6.000000),
        ("lsa", lambda m: m.transform(["cat"]).max(), 0.394729),
        ("plsa", lambda m: m.perplexity(["cat dog pet " * 9]), 3.779763),
        ("lda", lambda m: m.transform(["cat"])[0, 0], 0.083586),
        ("word2vec", lambda m: m.vectors_.similarity("cat", "dog"), -0.275531),
        ("alignment", lambda m: m.translate("cat")[0][1], 2.196546),
    ],
)
def test_version_1_vector_models(name, use, result):
    assert use(nc.load(V1 / f"{name}.nlpc")) == pytest.approx(result, abs=1e-5)
