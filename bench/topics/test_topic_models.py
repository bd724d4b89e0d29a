import sys
from functools import cache

import numpy as np
import pytest
import tomotopy
from enstop.plsa import plsa_fit
from scipy.sparse.linalg import svds

import nlpcore as nc

from harness import Command, Row
from support import data_lines


@cache
def posts(*parts):
    rows = (line.split("\t") for line in data_lines("semantics/20ng.tsv"))
    return [tokens.split() for _, part, tokens in rows if part in parts]


@cache
def counted():
    vectorizer = nc.TfidfVectorizer("counts")
    return vectorizer.fit_transform(posts("train")), vectorizer.vocabulary_


def likelihood(documents, components):
    cells, words = counted()[0].tocoo(), np.ascontiguousarray(components.T)
    parts = np.array_split(np.arange(cells.nnz), 200)
    products = [np.einsum("ij,ij->i", documents[cells.row[p]], words[cells.col[p]]) for p in parts]
    return np.average(np.log(np.concatenate(products)), weights=cells.data.astype(float))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("topics", "sweeps"), [(20, 100), (100, 50), (500, 20)])
def test_lda(race, topics, sweeps, threads):
    counts, vocabulary = counted()
    peer = tomotopy.LDAModel(k=topics, alpha=0.1, eta=0.01, seed=1)
    peer.optim_interval = 0
    for post in posts("train"):
        peer.add_doc(post)
    ours = nc.LDA(topics, max_iter=sweeps)
    with nc.config(threads=threads):
        job = f"LDA, K = {topics}, {threads} thread(s)"
        race(job, lambda: ours.fit(counts), {"tomotopy": lambda: peer.train(sweeps, threads)}, 1)
    scores = [(likelihood(ours.document_topics_, ours.components_), ours.coherence(counts))]
    ours.components_[:, vocabulary.ids(peer.used_vocabs)] = [
        peer.get_topic_word_dist(topic) for topic in range(topics)
    ]
    mixes = np.array([post.get_topic_dist() for post in peer.docs])
    scores.append((likelihood(mixes, ours.components_), ours.coherence(counts)))
    race.rows.append(Row("- likelihood, NPMI", *(f"{a:.3f}, {b:.3f}" for a, b in scores), ""))


@pytest.mark.usefixtures("one_thread")
def test_plsa(race):
    counts = counted()[0]
    weights = np.ones(counts.shape[0], np.float32)

    def peer(steps=30):
        return plsa_fit(counts, 20, weights, "random", steps, tolerance=0, random_state=1)

    peer(1)  # compiles
    ours, theirs = race("PLSA, K = 20", lambda: nc.PLSA(20, 36).fit(counts), {"enstop": peer}, 1)
    scores = likelihood(ours.document_topics_, ours.components_), likelihood(*theirs)
    race.rows.append(Row("- likelihood", *(f"{score:.3f}" for score in scores), ""))


@pytest.mark.usefixtures("one_thread")
def test_lsa(race):
    matrix = nc.TfidfVectorizer("scikit-learn").fit_transform(posts("train", "test"))
    peers = {s: lambda s=s: svds(matrix, 100, solver=s, rng=0)[1] for s in ("arpack", "propack")}
    ours, theirs = race("LSA, k = 100", lambda: nc.LSA(100).fit(matrix), peers, 2)
    np.testing.assert_allclose(ours.singular_values_, np.sort(theirs)[::-1], 1e-4)


TEXTBOOK_SCALE = """
import time, numpy as np, nlpcore as nc
from scipy.sparse import csr_array
rng, rows, columns, length = np.random.default_rng(0), 1_000_000, 500_000, 60
# Zipf's law, with the ranks of half of each text's words shifted by its topic, one of 300.
words = (columns ** rng.random((rows, length), np.float32)).astype(np.int32) - 1
words[:, ::2] += 1600 * (300 ** rng.random((rows, 1))).astype(np.int32)
cells = np.ones(words.size, np.float32), words.ravel() % columns, np.arange(rows + 1) * length
matrix = csr_array(cells, (rows, columns))
matrix.sum_duplicates()
del words, cells
start = time.perf_counter()
nc.LSA(100).fit(matrix)
print(f"{time.perf_counter() - start:.0f} s for {matrix.nnz:,} counts")
"""


def test_lsa_at_the_textbook_scale(race, tmp_path):
    command = Command(sys.executable, "-c", TEXTBOOK_SCALE, stdout=tmp_path / "time")
    command()
    found = f"{(tmp_path / 'time').read_text().strip()}, {command.peak / 1e9:.1f} GB at the peak"
    race.rows.append(Row("LSA, 1,000,000 x 500,000, k = 100", found, "", ""))
