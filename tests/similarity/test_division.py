"""The levels that `ThresholdClustering` gives by default."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score as nmi

import nlpcore as nc
from nlpcore.similarity import threshold_clustering

from support import labelled_news


def sections(count, size=600, seed=0):
    """Texts of common words and of their section's own. The last ten retell the first."""
    rng = np.random.default_rng(seed)
    labels = np.arange(size) % count
    words = rng.zipf(1.3, (size, 40)) % 300
    texts = [
        " ".join([*(f"any{x}" for x in row[:28]), *(f"own{label}x{x}" for x in row[28:])])
        for label, row in zip(labels, words, strict=True)
    ]
    return texts + [f"{text} today" for text in texts[:10]], np.append(labels, labels[:10])


def assert_nested(levels):
    for finer, coarser in pairwise(levels):
        assert len(set(zip(finer, coarser, strict=True))) == finer.max() + 1 > coarser.max() + 1
    assert all((np.diff(np.bincount(level)) <= 0).all() for level in levels)


@pytest.mark.parametrize("count", [2, 4, 6])
def test_the_last_level_has_the_sections_and_the_first_the_stories(count):
    texts, labels = sections(count)
    model = nc.ThresholdClustering().fit(texts)
    assert nmi(labels, model.labels_) > 0.97
    assert_nested(model.levels_)
    assert (model.thresholds_[0], model.thresholds_[-1]) == (0.5, 0)
    assert (model.levels_[0][:10] == model.levels_[0][-10:]).all()
    with nc.config(threads=1):
        assert (nc.ThresholdClustering().fit(texts).levels_ == model.levels_).all()


def test_dense_rows():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    rows = rng.normal(size=(3, 30))[labels] + rng.normal(size=(300, 30))
    assert nmi(labels, nc.ThresholdClustering().fit_predict(rows)) > 0.97


def test_no_level_passes_a_size_that_is_set():
    levels = nc.ThresholdClustering(max_size=40).fit(sections(2)[0] + ["same"] * 100).levels_
    assert np.bincount(levels[-1]).max() <= 40
    assert_nested(levels)


def test_a_size_of_one_parts_even_copies():
    assert nc.ThresholdClustering(max_size=1).fit_predict(["cat"] * 3).tolist() == [0, 1, 2]


def test_copies_stay_together_and_blank_texts_apart(monkeypatch):
    monkeypatch.setattr(threshold_clustering, "_MOST_COMPARED", 50)
    model = nc.ThresholdClustering().fit(["a b"] * 400 + ["c d"] * 200 + ["", ""])
    assert np.bincount(model.labels_).tolist() == [400, 200, 1, 1]
    assert nc.ThresholdClustering().fit_predict(np.zeros((2, 2))).tolist() == [0, 1]


@pytest.mark.parametrize("name", ["bbc", "agnews"])
def test_news_is_sorted_as_well_as_by_k_means_with_the_true_k(name):
    texts, labels = labelled_news(name, "train")
    theirs = nmi(labels, nc.KMeans(len(set(labels))).fit_predict(texts))
    assert nmi(labels, nc.ThresholdClustering().fit_predict(texts)) > theirs - 0.05
