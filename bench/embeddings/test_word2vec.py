import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec

import nlpcore as nc

from corpora import OWN, corpora, own_words
from support import data, data_lines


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
@pytest.mark.parametrize("method", ["cbow", "skip-gram"])
def test_training(race, tmp_path, method, corpus):
    path, lines = tmp_path / "text", own_words() if corpus == OWN else data_lines("lm/en.train.txt")
    path.write_text("\n".join(lines), "utf-8")
    model = nc.Word2Vec(epochs=3, method=method, tokenizer="whitespace")
    options = {"epochs": 3, "workers": 2, "sg": method != "cbow"}
    peers = {"gensim": lambda: Word2Vec(corpus_file=str(path), **options).wv}
    with nc.config(threads=2):
        ours, theirs = race(
            f"word2vec, {method}, 2 threads", corpus, lambda: model.fit(path).vectors_, peers, 1
        )
    assert set(ours) == set(theirs.index_to_key)
    if corpus != OWN:
        with nc.config(threads=2):  # WordSim moves by over 0.01 with the seed
            others = [model.set_params(random_state=seed).fit(path).vectors_ for seed in (1, 2)]
        mean = np.mean([scores(vectors) for vectors in (ours, *others)], 0)
        sides = mean, scores(nc.WordVectors(theirs.index_to_key, theirs.vectors))
        for row in zip(["WordSim-353", "SimLex-999", "analogies"], *sides, strict=True):
            race.compare(*row)
