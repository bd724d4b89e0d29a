from functools import partial

import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec

import nlpcore as nc

from cores import CORES, busy_cores
from corpora import OWN, corpora, own_words
from harness import NLPCORE
from support import data, data_lines

NOVELS = "lm/en.train.txt"


def scores(vectors):
    ratings = (data(f"semantics/{name}.tsv") for name in ("wordsim353", "simlex999"))
    analogies = vectors.evaluate_analogies(data("semantics/analogy-google.txt"))
    return [score.value for score in [*map(vectors.evaluate_similarity, ratings), analogies]]


def test_loading_text(race, tmp_path):
    path, matrix = tmp_path / "v.vec", np.random.default_rng(0).normal(size=(30_000, 300))
    nc.WordVectors([f"w{row}" for row in range(len(matrix))], matrix.round(5)).save(path)
    peers = {"gensim": lambda: KeyedVectors.load_word2vec_format(path).vectors}
    with nc.config(threads=1):
        found = race(
            "Loading word2vec text", "30k x 300", lambda: nc.WordVectors.load(path).matrix, peers, 2
        )
    np.testing.assert_array_equal(*found)


@corpora("novels")
@pytest.mark.parametrize(("method", "our_rate"), [("cbow", 0.05), ("skip-gram", 0.035)])
def test_training(race, tmp_path, method, our_rate, corpus):
    """gensim runs at its own rate and at the one that we chose, and keeps its better scores."""
    path, lines = tmp_path / "text", own_words() if corpus == OWN else data_lines(NOVELS)
    path.write_text("\n".join(lines), "utf-8")
    model, theirs = nc.Word2Vec(epochs=3, method=method, tokenizer="whitespace"), []

    def peer(rate):
        options = {"epochs": 3, "workers": 2, "sg": method != "cbow", "alpha": rate}
        vectors = Word2Vec(corpus_file=str(path), **options).wv
        theirs.append((vectors.index_to_key, vectors.vectors))

    peers = {f"gensim, {rate}": partial(peer, rate) for rate in (0.025, our_rate)}
    with nc.config(threads=2):
        job = f"word2vec, {method}, 2 threads"
        ours, _ = race(job, corpus, lambda: model.fit(path).vectors_, peers, 1)
    assert all(set(ours) == set(words) for words, _ in theirs)
    if corpus != OWN:
        with nc.config(threads=2):  # WordSim moves by over 0.01 with the seed.
            others = [model.set_params(random_state=seed).fit(path).vectors_ for seed in (1, 2)]
        mean = np.mean([scores(vectors) for vectors in (ours, *others)], 0)
        best = np.max([scores(nc.WordVectors(*vectors)) for vectors in theirs], 0)
        for row in zip(["WordSim-353", "SimLex-999", "analogies"], mean, best, strict=True):
            race.compare(*row)


def test_busy_cores(record, tmp_path):
    """The whole command with its defaults, and the scores of the vectors that it writes."""
    (path := tmp_path / "text").write_text("\n".join(data_lines(NOVELS)), "utf-8")
    output = tmp_path / "words.vec"
    cores = busy_cores([NLPCORE, "vectors", "train", path, "-o", output, "--threads", CORES])
    record(f"`vectors train`, cores busy of {CORES}", "novels", f"{cores:.1f}")
    found = ", ".join(f"{score:.3f}" for score in scores(nc.WordVectors.load(output)))
    record("Its WordSim-353, SimLex-999 and analogies", "novels", found)
