import math
from functools import partial

import numpy as np
import pytest
from gensim.models.phrases import Phrases
from scipy import stats
from sklearn.metrics import mutual_info_score

import nlpcore as nc

from corpora import OWN, corpora, own_words
from support import data_lines

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.mark.parametrize("size", [10, 26_000, 5_000_000])
def test_entropy(race, size):
    rows = np.random.default_rng(0).integers(0, 999, (max(1, 200_000 // (size + 999)), size))
    peers = {"SciPy": lambda: [stats.entropy(row, base=2) for row in rows]}
    ours, theirs = race("Entropy", f"{size:,} counts", lambda: [*map(nc.info.entropy, rows)], peers)
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("form", ["integers", "strs"])
def test_mutual_information(race, form):
    rows = [line.split("\t") for line in data_lines("semantics/20ng.tsv")]
    pairs = [(word, label) for label, _, text in rows for word in text.split()]
    x, y = map(list, zip(*pairs, strict=True))
    if form == "integers":
        x, y = (np.unique(side, return_inverse=True)[1] for side in (x, y))
    ours = partial(nc.info.mutual_information, x, y, math.e)
    peers = {"scikit-learn": partial(mutual_info_score, x, y)}
    ours, theirs = race("Mutual information of 2.1M pairs", form, ours, peers, 3)
    assert ours == pytest.approx(theirs)


@corpora("europarl.en.txt", "20ng.tsv")
def test_collocations(race, corpus):
    lines = own_words() if corpus == OWN else data_lines(f"semantics/{corpus}")
    texts = [line.split("\t")[-1] for line in lines]
    options = {"min_count": 5, "threshold": 0.5}
    peers = {
        "gensim": lambda: Phrases(map(str.split, texts), scoring="npmi", **options).export_phrases()
    }
    ours, theirs = race(
        "Collocations from text",
        corpus,
        lambda: nc.Collocations(**options).fit(texts).top(None),
        peers,
        3,
    )
    found = {f"{first}_{second}": score for first, second, _, score in ours}
    assert {name: found[name] for name in theirs} == pytest.approx(theirs)
