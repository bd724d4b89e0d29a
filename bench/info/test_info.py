import math
from functools import partial

import numpy as np
import pytest
from gensim.models.phrases import Phrases
from scipy import stats
from sklearn.metrics import mutual_info_score

import nlpcore as nc

from support import data_lines

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.mark.parametrize("size", [10, 26_000, 5_000_000])
def test_entropy(race, size):
    rows = np.random.default_rng(0).integers(0, 999, (max(1, 200_000 // (size + 999)), size))
    peers = {"SciPy": lambda: [stats.entropy(row, base=2) for row in rows]}
    ours, theirs = race(f"entropy of {size:,} counts", lambda: [*map(nc.info.entropy, rows)], peers)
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
    ours, theirs = race(f"mutual information of 2.1M pairs of {form}", ours, peers, 3)
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("name", ["europarl.en.txt", "20ng.tsv"])
def test_collocations(race, name):
    texts = [line.split("\t")[-1] for line in data_lines(f"semantics/{name}")]
    options = {"min_count": 5, "threshold": 0.5}
    peers = {
        "gensim": lambda: Phrases(map(str.split, texts), scoring="npmi", **options).export_phrases()
    }
    job = f"collocations from text, {name}"
    ours, theirs = race(job, lambda: nc.Collocations(**options).fit(texts).top(None), peers, 3)
    found = {f"{first}_{second}": score for first, second, _, score in ours}
    assert {name: found[name] for name in theirs} == pytest.approx(theirs)
