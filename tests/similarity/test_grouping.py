import json
import pickle
import random
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import nlpcore as nc

from support import labelled_news, paragraphs, run


def blobs(seed=0, count=4, size=200):
    rng = np.random.default_rng(seed)
    labels = rng.integers(count, size=size)
    return 3 * np.eye(count, 9)[labels] + rng.normal(0, 0.3, (size, 9)), labels


def test_votes_agree_with_scikit_learn():
    rows, labels = np.random.default_rng(0).random((200, 6)), np.arange(200) % 3
    theirs = KNeighborsClassifier(10, metric="cosine", weights=lambda d: 1 - d).fit(
        rows[:150], labels[:150]
    )
    ours = nc.NeighborsClassifier(10, "similarity").fit(rows[:150], labels[:150])
    np.testing.assert_allclose(
        ours.predict_proba(rows[150:]), theirs.predict_proba(rows[150:]), atol=1e-6
    )


def test_centroids():
    model = nc.CentroidClassifier().fit([[9, 0], [0, 1], [-1, 0]], ["b", "b", "a"])
    np.testing.assert_allclose(
        model.similarities(sparse.csr_array([[0, 2]])), [[0, 0.5**0.5]], atol=1e-7
    )


@pytest.mark.parametrize("kind", [nc.NeighborsClassifier, nc.CentroidClassifier])
def test_conventions(kind, tmp_path):
    texts, labels = ["good film", "bad film", "good book", "bad book"] * 3, ["+", "-"] * 6
    assert (
        cross_val_score(
            make_pipeline(nc.TfidfVectorizer(), kind()), texts, labels, cv=2, scoring="roc_auc"
        ).min()
        == 1
    )
    kind().fit(texts, labels).save(tmp_path / "c.nlpc")
    assert pickle.loads(pickle.dumps(nc.load(tmp_path / "c.nlpc"))).predict(
        ["bad", ""]
    ).tolist() == ["-", "+"]


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("20news", (0.7481, 0.8042)),
        ("r8", (0.9319, 0.9137)),
        ("agnews", (0.8879, 0.8437)),
        ("thucnews", (0.8022, 0.7907)),
    ],
)
def test_accuracy(name, floors):
    train, test = (labelled_news(name, part) for part in ("train", "test"))
    scores = [
        kind().fit(*train).score(*test) for kind in (nc.NeighborsClassifier, nc.CentroidClassifier)
    ]
    assert min(np.subtract(scores, floors)) >= -0.005


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_k_means_ends_at_a_fixed_point(metric, form):
    rows, labels = blobs()
    model = pickle.loads(pickle.dumps(nc.KMeans(4, metric, n_init=2).fit(form(rows))))
    assert nmi(labels, model.labels_) == pytest.approx(1)
    np.testing.assert_array_equal(model.predict(form(rows)), model.labels_)
    costs = model.transform(rows).min(1) ** (1 if metric == "cosine" else 2)
    assert model.inertia_ == pytest.approx(costs.sum(), 1e-4)
    if metric == "euclidean":
        np.testing.assert_allclose(
            model.cluster_centers_[0], rows[model.labels_ == 0].mean(0), atol=1e-5
        )
        assert nmi(labels, nc.KMeans(4, metric, n_init=2).fit_predict(rows + 1e4)) == pytest.approx(
            1
        )


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_no_cluster_is_empty(metric):
    for rows in np.ones((9, 2)), np.zeros((5, 2)), np.eye(2)[[0, 0, 0, 0, 1, 1]]:
        model = nc.KMeans(5, metric).fit(rows)
        assert (set(model.labels_), model.n_iter_ < 5) == (set(range(5)), True)


def test_levels_start_as_components_and_nest():
    rows, _ = blobs()
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    levels = nc.ThresholdClustering(0.985, None).fit(rows).levels_
    assert nmi(levels[0], connected_components(unit @ unit.T >= 0.985)[1]) == pytest.approx(1)
    capped = pickle.loads(
        pickle.dumps(nc.ThresholdClustering([0.98, 0.9, 0.1], 30).fit(rows))
    ).levels_
    assert np.bincount(capped[-1]).max() <= 30
    for finer, coarser in pairwise(capped):
        assert len(set(zip(finer, coarser, strict=True))) == finer.max() + 1 > coarser.max() + 1
    assert nc.ThresholdClustering().fit_predict(["a", "b"]).tolist() == [0, 1]


def variations(seed):
    rng, texts = random.Random(seed), []
    for _ in range(30):
        words = rng.choices([f"w{n}" for n in range(50)] + [*"北京上海"], k=rng.randrange(60))
        texts += [" ".join(w for w in words if rng.random() > 0.03) for _ in range(4)]
    return texts


@pytest.mark.parametrize("threshold", [0.3, 0.8, 1])
def test_near_duplicates_agree_with_brute_force(threshold):
    texts = variations(0)
    rows = list(map(str.split, texts))
    sets = [{tuple(row[i : i + 3]) for i in range(max(len(row) - 2, bool(row)))} for row in rows]
    near = [
        [i, j]
        for (i, a), (j, b) in combinations(enumerate(sets), 2)
        if a and len(a & b) / len(a | b) >= threshold
    ]
    assert (
        nc.near_duplicates(texts, threshold).tolist()
        == nc.near_duplicates(rows, threshold).tolist()
        == near
    )
    kept, dropped, originals, _ = nc.deduplicate(texts, threshold)
    assert all(
        [old, new] in near and old in kept for old, new in zip(originals, dropped, strict=True)
    )
    assert not any(i in kept and j in kept for i, j in near)


def test_special_texts():
    chinese = "今天北京的天气很好我们一起去颐和园划船然后去吃烤鸭"
    texts = ["", "", "😀", "👍", "😀", "Hi!", "hi", chinese, chinese + "吧。"]
    assert nc.near_duplicates(texts).tolist() == [[2, 4], [5, 6], [7, 8]]
    assert nc.near_duplicates([]).shape == (0, 2)
    assert nc.deduplicate(["one and the same text"] * 100_000).kept.tolist() == [0]


def test_recall_on_newsgroups():
    texts = [text for text in dict.fromkeys(paragraphs()) if text.count(" ") >= 19]
    assert 0.99 * 1855 <= len(nc.near_duplicates(texts)) <= 1855


@pytest.mark.parametrize("distance", [0, 3, 12])
def test_hamming_search(distance):
    prints = nc.simhash(variations(1))
    table = np.bitwise_count(prints[:, None] ^ prints)
    assert table[::4, 1::4].diagonal().mean() < 8 < 20 < table.mean()
    assert (
        nc.hamming_pairs(prints, distance).tolist()
        == np.argwhere(np.triu(table <= distance, 1)).tolist()
    )
    assert set(nc.hamming_search(prints, prints[5], distance)) == set(
        np.flatnonzero(table[5] <= distance)
    )


@pytest.mark.parametrize("header", ["", "label\ttext\n"])
def test_commands(tmp_path, monkeypatch, header):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.tsv").write_text(
        header + "pet\tcat and dog\npet\tdog and cat\ncar\tfast red car\n"
    )
    assert run("classify", "--train", "a.tsv", "-o", "c.nlpc").returncode == 0
    assert run("classify", "-m", "c.nlpc", stdin=b"red car\ndog\n").stdout == "car\npet\n"
    report = json.loads(run("classify", "-m", "c.nlpc", "--evaluate", "a.tsv", "--json").stdout)
    assert (report["accuracy"], report["confusions"]) == (1, [[1, 0], [0, 2]])

    lines = b"cat and dog\nred car\nCat and dog!\n"
    assert "2 texts: cat dog" in run("cluster", "-o", "labels.tsv", stdin=lines).stdout
    assert (tmp_path / "labels.tsv").read_text() == "0\n1\n0\n"
    done = run("dedup", stdin=lines)
    assert (done.stdout, "record 3: 100% like record 1" in done.stderr) == (
        "cat and dog\nred car\n",
        True,
    )
    assert "is an input" in run("dedup", "a.tsv", "-o", "a.tsv").stderr


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_no_single_move_improves_sparse_k_means(metric):
    rows = sparse.random_array((60, 40), density=0.2, rng=0).toarray() + np.eye(60, 40)
    model = nc.KMeans(4, metric).fit(sparse.csr_array(rows))
    if metric == "cosine":
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)

    def inertia(labels):
        groups = [rows[labels == label] for label in set(labels)]
        if metric == "cosine":
            return sum(len(group) - np.linalg.norm(group.sum(0)) for group in groups)
        return sum(((group - group.mean(0)) ** 2).sum() for group in groups)

    assert model.inertia_ == pytest.approx(inertia(model.labels_), 1e-5)
    moves = (np.where(np.arange(60) == row, to, model.labels_) for row, to in np.ndindex(60, 4))
    assert min(map(inertia, moves)) >= model.inertia_ - 1e-4


def test_copies_are_clustered_without_listing_their_pairs():
    labels = nc.ThresholdClustering(0.5, None).fit_predict(["a b"] * 50_000 + ["c", "", ""])
    assert np.bincount(labels).tolist() == [50_000, 1, 1, 1]


@pytest.mark.parametrize("kind", [nc.NeighborsClassifier, nc.CentroidClassifier])
def test_unknown_text_gets_the_commonest_class(kind):
    model = kind().set_params(vectorizer__stop_words=["c"]).fit(["a", "b", "b c"], list("xyy"))
    assert (model.predict(["c"]), model.n_features_in_) == (["y"], 2)
    assert model.predict_top(["c"], 2)[0].tolist() == [["y", "x"]]


@pytest.mark.parametrize("content", ["category\tcontent\nsport\tgoal\n", "1\tsport\tgoal\n"])
def test_unclear_columns_are_refused(content, tmp_path):
    done = run("classify", "--train", "-o", tmp_path / "m", stdin=content.encode())
    assert "label_field" in done.stderr.replace("-", "_")


def test_signed_fingerprints_and_two_class_decisions():
    assert nc.hamming_search(np.array([1, -1]), -1).tolist() == [1]
    model = nc.CentroidClassifier().fit(np.eye(2), ["a", "b"])
    assert model.decision_function(np.eye(2)).tolist() == [-1, 1]


@pytest.mark.parametrize(
    "texts",
    [
        ("What is 12 + 7?", "What is 12 - 7?", "What is 12 × 7?", "What is 12 7?"),
        ("+500", "-500", "500", ".500", "500%", "500!"),
        ("a == b", "a != b", "a = b", "a ≠ b"),
        ("I love C++", "I love C#", "I love C"),
        ("$100", "€100", "£100"),
        ("great 👍", "great 👎", "great 👍🏿", "great :)", "great :("),
        ("3.14", "3,14", "3:14", "3/14", "3 14"),
        ("x² + 1", "x³ + 1", "x2 + 1"),
        ("(a + b) * c", "a + (b * c)"),
        ("温度+5度", "温度-5度"),
        ("?", "!", "..."),
    ],
)
@pytest.mark.parametrize("threshold", [0.8, 1])
def test_signs_count_in_duplicates(texts, threshold):
    assert nc.deduplicate(texts * 2, threshold).kept.tolist() == list(range(len(texts)))
    assert len(set(nc.simhash(texts).tolist())) > 1


@pytest.mark.parametrize(
    "texts",
    [
        ('He said, "Don\'t go."', "he said don't go", "He said: “Don’t go…”"),
        ("你好，世界！", "你好 世界", "「你好」,世界。"),
        ("1 − 2 ＋ 3", "1 - 2 + 3"),
    ],
)
def test_the_punctuation_of_prose_does_not(texts):
    assert nc.deduplicate(texts, 1).kept.tolist() == [0]
