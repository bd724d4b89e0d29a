from functools import lru_cache, partial
from itertools import islice

import faiss
import numpy as np
import pytest
from rensa import RMinHash, RMinHashLSH
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score as nmi
from sparse_dot_topn import sp_matmul_topn

import nlpcore as nc

from corpora import OWN, corpora, own_texts, own_words
from support import data_lines, labelled_news, paragraphs

pytestmark = pytest.mark.usefixtures("one_thread")


@corpora("20news")
def test_sparse_all_pairs(race, corpus):
    posts = (text for part in ("train", "test") for text in labelled_news(corpus, part)[0])
    matrix = nc.TfidfVectorizer().fit_transform(own_texts()[:20_000] if corpus == OWN else posts)
    peers = {"sparse_dot_topn": lambda: sp_matmul_topn(matrix, matrix.T.tocsr(), 10, sort=True)}
    ours, theirs = race(
        "Sparse all-pairs top 10",
        corpus,
        lambda: nc.CosineNeighbors().fit(matrix).query(matrix, 10),
        peers,
        2,
    )
    # The peer sums in float32, which can take a cosine past 1.
    np.testing.assert_allclose(ours[1][ours[1] > 0], theirs.data.clip(max=1), atol=1e-4)


def dense_rows(kind, width):
    """201,000 rows of length 1, in random order."""
    rng = np.random.default_rng(0)
    if kind == "LSA":
        lines = (line for line in dict.fromkeys(data_lines("lm/en.train.txt")) if len(line) > 50)
        model = nc.LSA(width, content_words=False, min_df=2).fit(islice(lines, 201_000))
        rows = rng.permutation(model.document_vectors_)
    else:
        rows = rng.standard_normal((201_000, width), np.float32)
    if kind == "clusters":
        rows += rng.standard_normal((500, width), np.float32)[rng.integers(500, size=len(rows))]
    faiss.normalize_L2(rows)
    return rows


def recall(found, exact):
    """The share of the scores that are as high as the exact tenth."""
    return np.mean(found >= exact[:, -1:] - 1e-6)


def fast_scan(rows, queries, exact):
    """The index that rescores the fewest rows for a recall of 1.000 on these very queries."""
    index = faiss.index_factory(rows.shape[1], "PQ100x4fs,RFlat", faiss.METRIC_INNER_PRODUCT)
    index.train(rows[:20_000])
    index.add(rows)
    for factor in 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128:
        index.k_factor = factor
        if recall(index.search(queries, 10)[0], exact) >= 0.9995:
            break
    return index


@lru_cache(1)
def dense_sides(kind, width):
    """The queries, their exact scores, our model and faiss's indexes."""
    queries, rows = np.split(dense_rows(kind, width), [1000])
    ours, flat = nc.CosineNeighbors().fit(rows), faiss.IndexFlatIP(width)
    ours.query(queries[0])
    flat.add(rows)
    faiss.cvar.distance_compute_blas_threshold = 20
    exact = flat.search(queries, 10)[0]
    return queries, exact, ours, {"flat": flat, "fast scan": fast_scan(rows, queries, exact)}


@pytest.mark.parametrize("batch", [1, 1000])
@pytest.mark.parametrize("index", ["flat", "fast scan"])
@pytest.mark.parametrize(
    ("kind", "width"), [("clusters", 100), ("clusters", 300), ("noise", 100), ("LSA", 100)]
)
def test_dense(race, kind, width, index, batch):
    queries, exact, model, indexes = dense_sides(kind, width)
    batches = [queries] if batch > 1 else queries[:50, None]
    ours, theirs = race(
        f"Dense top 10, {batch:,} at a time, against {index}",
        f"{kind} x {width}",
        lambda: np.vstack([model.query(part, 10)[1] for part in batches]),
        {"faiss": lambda: np.vstack([indexes[index].search(part, 10)[0] for part in batches])},
        3 if index == "flat" else 5,
    )
    np.testing.assert_allclose(ours, exact[: len(ours)], atol=1e-5)
    if index == "fast scan":
        race.compare(
            "recall", *(recall(side, exact[: len(side)]) for side in (ours, theirs)), ".4f"
        )


def objectives(matrix, labels):
    """The mean 1 - cosine, and the mean squared distance, of unit rows to their clusters' means."""
    sums = np.array([np.ravel(matrix[labels == label].sum(0)) for label in range(labels.max() + 1)])
    lengths = np.linalg.norm(sums, axis=1)
    return 1 - np.array([lengths.sum(), (lengths**2 / np.bincount(labels)).sum()]) / len(labels)


@pytest.mark.parametrize("name", ["20news", "r8", "agnews", "thucnews"])
def test_clustering(race, name):
    texts, labels = labelled_news(name, "train")
    matrix, count = nc.TfidfVectorizer().fit_transform(texts), len(set(labels))

    def five_seeds(kind):
        return [kind(count, n_init=1, random_state=seed).fit(matrix).labels_ for seed in range(5)]

    runs = race(
        "k-means, five seeds",
        name,
        partial(five_seeds, nc.KMeans),
        {"scikit-learn": partial(five_seeds, KMeans)},
        1 + (name != "20news"),
    )
    race.compare("mean NMI", *(np.mean([nmi(labels, found) for found in side]) for side in runs))
    costs = np.array([[objectives(matrix, found) for found in side] for side in runs]).mean(1)
    race.compare("our objective, 1 - cosine", *costs[:, 0], ".4f")
    race.compare("its objective, squared distance", *costs[:, 1], ".4f")
    found = nc.ThresholdClustering().fit_predict(matrix)
    sizes = np.bincount(found)
    shape = f"{len(sizes):,}; {(sizes == 1).sum():,}; {sizes[0]:,}"
    race.note("NMI of `ThresholdClustering`", f"{nmi(labels, found):.3f}")
    race.note("its clusters, those of one text, the largest", shape)


def rensa_pairs(texts):
    index, sketches, pairs = RMinHashLSH(0.8, 128, 16), [], []
    for number, words in enumerate(map(str.split, texts)):
        sketches.append(sketch := RMinHash(128, 42))
        sketch.update(list(map(" ".join, zip(words, words[1:], words[2:], strict=False))))
        pairs += [
            (other, number)
            for other in index.query(sketch)
            if sketch.jaccard(sketches[other]) >= 0.8
        ]
        index.insert(number, sketch)
    return pairs


@corpora("paragraphs")
def test_near_duplicates(race, corpus):
    distinct = dict.fromkeys(own_words() if corpus == OWN else paragraphs())
    texts = [text for text in distinct if text.count(" ") >= 19]
    ours, theirs = race(
        "Near-duplicate pairs",
        corpus,
        partial(nc.near_duplicates, texts),
        {"rensa": partial(rensa_pairs, texts)},
        3,
    )
    right = len(set(theirs) & set(map(tuple, ours.tolist())))
    race.compare("pairs that are true", len(ours), right, ",")
    race.note("the peer's others", f"{len(theirs) - right:,}")
