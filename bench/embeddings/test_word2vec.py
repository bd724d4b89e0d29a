import lzma

import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec

import nlpcore as nc

from harness import Row
from support import data


def scores(vectors):
    ratings = (data(f"semantics/{name}.tsv") for name in ("wordsim353", "simlex999"))
    analogies = vectors.evaluate_analogies(data("semantics/analogy-google.txt"))
    found = [*map(vectors.evaluate_similarity, ratings), analogies]
    return ", ".join(f"{score.value:.3f}" for score in found)


def test_loading_text(race, tmp_path):
    path, matrix = tmp_path / "v.vec", np.random.default_rng(0).normal(size=(30_000, 300))
    nc.WordVectors([f"w{row}" for row in range(len(matrix))], matrix.round(5)).save(path)
    peers = {"gensim": lambda: KeyedVectors.load_word2vec_format(path).vectors}
    with nc.config(threads=1):
        found = race("word2vec text, 30k x 300", lambda: nc.WordVectors.load(path).matrix, peers, 2)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("method", ["cbow", "skip-gram"])
def test_training(race, tmp_path, method):
    path = tmp_path / "novels.txt"
    path.write_bytes(lzma.decompress(data("lm/en.train.txt").read_bytes()))
    model = nc.Word2Vec(epochs=3, method=method, tokenizer="whitespace")
    options = {"epochs": 3, "workers": 2, "sg": method != "cbow"}
    peers = {"gensim": lambda: Word2Vec(corpus_file=str(path), **options).wv}
    with nc.config(threads=2):
        ours, theirs = race(
            f"{method}, file to vectors", lambda: model.fit(path).vectors_, peers, 1
        )
    sides = ours, nc.WordVectors(theirs.index_to_key, theirs.vectors)
    race.rows.append(Row("- WordSim, SimLex, analogies", *map(scores, sides), ""))
