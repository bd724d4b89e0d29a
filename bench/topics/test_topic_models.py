import sys
from functools import cache, partial

import numpy as np
import pytest
import tomotopy
from enstop.plsa import plsa_fit
from scipy.sparse.linalg import svds

import nlpcore as nc

from cores import CORES, busy_cores
from corpora import OWN, corpora, own_words
from harness import NLPCORE, Command, on, timed
from support import data_lines, labelled_news

SEEDS = 1, 2, 3
NOISE = 0.02  # Either measure moves by about half of this with the seed.


@cache
def documents(corpus, parts=("train",)):
    if corpus == OWN:
        return [text.split() for text in own_words()]
    rows = (line.split("\t") for line in data_lines("semantics/20ng.tsv"))
    return [tokens.split() for _, part, tokens in rows if part in parts]


@cache
def counted(corpus):
    vectorizer = nc.TfidfVectorizer("counts")
    return vectorizer.fit_transform(documents(corpus)), vectorizer.vocabulary_


def likelihood(counts, mixes, components):
    cells, words = counts.tocoo(), np.ascontiguousarray(components.T)
    parts = np.array_split(np.arange(cells.nnz), 2000)
    products = [np.einsum("ij,ij->i", mixes[cells.row[p]], words[cells.col[p]]) for p in parts]
    return np.average(np.log(np.concatenate(products)), weights=cells.data.astype(float))


def qualities(counts, models):
    """Each model's log-likelihood of a token, and each one's NPMI."""
    rows = [
        (likelihood(counts, model.document_topics_, model.components_), model.coherence(counts))
        for model in models
    ]
    return np.transpose(rows)


def untrained_peer(corpus, topics, seed):
    peer = tomotopy.LDAModel(k=topics, alpha=0.1, eta=0.01, seed=seed)
    peer.optim_interval = 0
    for tokens in documents(corpus):
        peer.add_doc(tokens)
    return peer


def as_ours(peer, counts, vocabulary):
    model = nc.LDA(peer.k, max_iter=1).fit(counts[:1])
    rows = [peer.get_topic_word_dist(topic) for topic in range(peer.k)]
    model.components_[:, vocabulary.ids(peer.used_vocabs)] = rows
    model.document_topics_ = np.array([document.get_topic_dist() for document in peer.docs])
    return model


@corpora("20ng")
@pytest.mark.parametrize(("topics", "sweeps"), [(20, 100), (100, 50), (500, 20)])
@pytest.mark.parametrize("threads", [1, 2])
def test_lda(race, corpus, topics, sweeps, threads):
    counts, vocabulary = counted(corpus)
    peers = [untrained_peer(corpus, topics, seed) for seed in SEEDS]
    models = [nc.LDA(topics, max_iter=sweeps, random_state=seed) for seed in SEEDS]
    seconds = []
    for model, peer in zip(models, peers, strict=True):
        with nc.config(threads=threads):
            ours = timed(partial(model.fit, counts))[0]
        seconds.append((ours, timed(partial(peer.train, sweeps, threads))[0]))
    case = f"{topics} topics, {sweeps} sweeps"
    race.enter(f"LDA{on(threads)}", case, "tomotopy", *np.mean(seconds, 0))
    found = qualities(counts, models)
    wanted = qualities(counts, (as_ours(peer, counts, vocabulary) for peer in peers))
    for measure, *sides in zip(["log-likelihood of a token", "NPMI"], found, wanted, strict=True):
        race.note(measure, " / ".join(f"{x.mean():.3f} ± {x.std(ddof=1):.3f}" for x in sides))
    assert (found.mean(1) > wanted.mean(1) - NOISE).all()


@pytest.mark.parametrize("corpus", ["20news", "novels"])
def test_busy_cores(record, corpus, tmp_path):
    """The whole command with its defaults. A text of the novels is ten sentences."""
    if corpus == "novels":
        lines = data_lines("lm/en.train.txt")
        texts = [" ".join(lines[first : first + 10]) for first in range(0, len(lines), 10)]
    else:
        texts = [text for part in ("train", "test") for text in labelled_news(corpus, part)[0]]
    (path := tmp_path / "texts").write_text("\n".join(" ".join(t.split()) for t in texts), "utf-8")
    cores = busy_cores([NLPCORE, "topics", path, "--threads", CORES])
    record(f"`topics`, cores busy of {CORES}", corpus, f"{cores:.1f}")


@corpora("20ng")
@pytest.mark.usefixtures("one_thread")
def test_plsa(race, corpus):
    counts = counted(corpus)[0]
    weights = np.ones(counts.shape[0], np.float32)

    def peer(steps=30):
        return plsa_fit(counts, 20, weights, "random", steps, tolerance=0, random_state=1)

    peer(1)  # compiles
    job = "PLSA, 20 topics, 36 iterations to its 30"
    ours, theirs = race(job, corpus, lambda: nc.PLSA(20, 36).fit(counts), {"enstop": peer}, 2)
    sides = (ours.document_topics_, ours.components_), theirs
    found, wanted = (likelihood(counts, *side) for side in sides)
    race.compare("log-likelihood of a token", found, wanted)
    assert found > wanted - NOISE


@corpora("20ng")
@pytest.mark.usefixtures("one_thread")
def test_lsa(race, corpus):
    matrix = nc.TfidfVectorizer("scikit-learn").fit_transform(documents(corpus, ("train", "test")))
    peers = {
        f"SciPy, {solver}": partial(svds, matrix, 100, solver=solver, rng=0)
        for solver in ("arpack", "propack")
    }
    ours, theirs = race("LSA, rank 100", corpus, lambda: nc.LSA(100).fit(matrix), peers, 3)
    np.testing.assert_allclose(ours.singular_values_, np.sort(theirs[1])[::-1], 1e-4)


TEXTBOOK_SCALE = """
import time, numpy as np, nlpcore as nc
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits
rng, rows, columns, length = np.random.default_rng(0), 1_000_000, 500_000, 60
# Zipf's law, with the ranks of half of each text's words shifted by its topic, one of 300.
words = (columns ** rng.random((rows, length), np.float32)).astype(np.int32) - 1
words[:, ::2] += 1600 * (300 ** rng.random((rows, 1))).astype(np.int32)
cells = np.ones(words.size, np.float32), words.ravel() % columns, np.arange(rows + 1) * length
matrix = csr_array(cells, (rows, columns))
matrix.sum_duplicates()
del words, cells
start = time.perf_counter()
with nc.config(threads=2), threadpool_limits(2):
    nc.LSA(100).fit(matrix)
print(f"{time.perf_counter() - start:.0f} s for {matrix.nnz:,} counts")
"""


def test_lsa_at_the_textbook_scale(record, tmp_path):
    command = Command(sys.executable, "-c", TEXTBOOK_SCALE, stdout=tmp_path / "time")
    command()
    found = f"{(tmp_path / 'time').read_text().strip()}, {command.peak / 1e9:.1f} GB at the peak"
    record("LSA, rank 100, of 1,000,000 x 500,000, 2 threads", "", found)
