import pickle

import numpy as np
import pytest
from scipy import sparse

import nlpcore as nc
from nlpcore.similarity import _dense_search

from support import data_lines


def cosines(queries, rows):
    a, b = (np.asarray(x, np.float32).astype(float) for x in (queries, rows))
    a, b = (x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-300) for x in (a, b))
    return a @ b.T


def assert_best(found, table, k, tolerance=3e-7):
    indices, scores = found
    np.testing.assert_allclose(scores, np.sort(table)[:, ::-1][:, :k], atol=tolerance)
    np.testing.assert_allclose(scores, np.take_along_axis(table, indices, 1), atol=tolerance)
    assert (np.diff(np.sort(indices)) > 0).all()


def matrices(kind, size, width):
    rng = np.random.default_rng(size + width)
    rows = rng.normal(size=(size + 20, width))
    if kind == "near ties":
        rows = rows[np.arange(size + 20) % 3] + 1e-4 * rows
    elif kind == "wild scales":
        rows *= 10.0 ** rng.uniform(-6, 6, (size + 20, 1)) * 10.0 ** rng.uniform(-2, 2, width)
    elif kind != "normal":
        rows *= rng.random(rows.shape) < 1.5 / np.arange(1, width + 1)
        rows = abs(rows) if kind == "counts" else rows
    rows[rng.integers(size + 20, size=3)] = 0
    return rows[:size].astype(np.float32), rows[size - 5 :].astype(np.float32)


KINDS = ["normal", "near ties", "wild scales", "counts", "signed"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("size", "width"), [(5, 1), (70, 5), (1500, 67), (300, 400)])
def test_cosines_agree_with_brute_force(size, width, kind, form):
    rows, queries = matrices(kind, size, width)
    model = nc.CosineNeighbors().fit(form(rows))
    for k in 1, 10, 2000:
        assert_best(model.query(queries, k), cosines(queries, rows), k)
    table = cosines(rows, rows)
    pairs, scores = model.pairs(0.6)
    assert pairs.tolist() == np.argwhere(np.triu(table >= 0.6, 1)).tolist()
    np.testing.assert_allclose(scores, table[tuple(pairs.T)], atol=3e-7)
    np.fill_diagonal(table, -9)
    assert_best(model.query(k=4), table, 4)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize(("width", "noise"), [(2, 1), (15, 0.3), (64, 0.5), (259, 1)])
def test_one_query_finds_what_a_batch_does(width, noise, metric, monkeypatch):
    """Close neighbours among far rows let the codes of 2 and of 4 bits serve."""
    monkeypatch.setattr(_dense_search, "CACHED_CELLS", 0)
    rng = np.random.default_rng(width)
    rows = np.tile(rng.normal(size=(300, width)), (20, 1)) + noise * rng.normal(size=(6000, width))
    model = nc.CosineNeighbors(metric).fit(rows[100:])
    alone = [model.query(row, 5) for row in rows[:100]]
    np.testing.assert_array_equal(np.stack(alone, 1), model.query(rows[:100], 5))


@pytest.mark.parametrize("width", [3, 40, 300])
def test_rows_in_a_plane_are_told_apart(width):
    """Their cosines differ by far less than the rounding, and their products are the largest."""
    rng = np.random.default_rng(width)
    rows = (rng.normal(size=(400, 2)) @ rng.normal(size=(2, width))).astype(np.float32)
    table, model = cosines(rows, rows), nc.CosineNeighbors().fit(rows)
    assert_best(model.query(rows, 3), table, 3)
    for row, products in zip(rows[:50], table, strict=False):
        assert_best(model.query(row[None], 3), products[None], 3)


def test_more_ties_than_can_wait():
    rows = np.tile(np.eye(4), (5000, 1))
    for queries in np.ones((1, 4)), np.ones((7, 4)):
        assert (nc.CosineNeighbors().fit(rows).query(queries, 3)[0] == [0, 1, 2]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_distances_agree_with_brute_force(kind):
    rows, queries = (x + np.float32(100) for x in matrices(kind, 900, 13))
    table = np.linalg.norm(queries[:, None].astype(float) - rows, axis=2)
    model = nc.CosineNeighbors("euclidean").fit(rows)
    np.testing.assert_allclose(model.query(queries, 7)[1], np.sort(table)[:, :7], 1e-6)
    own = np.linalg.norm(rows[:, None].astype(float) - rows, axis=2).astype(np.float32)
    assert model.pairs(2)[0].tolist() == np.argwhere(np.triu(own <= 2, 1)).tolist()


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_the_stated_rules(form, tmp_path):
    nc.CosineNeighbors().fit(form([[-1, 0], [3, 0], [0, 0], [0, 1], [1, 0]])).save(
        tmp_path / "n.nlpc"
    )
    model = pickle.loads(pickle.dumps(nc.load(tmp_path / "n.nlpc")))
    indices, scores = model.query([2, 0], 99)
    assert (indices.tolist(), scores.tolist()) == ([1, 4, 2, 3, 0], [1, 1, 0, 0, -1])
    assert model.query(sparse.csr_array((1, 2)), 2)[0].tolist() == [[0, 1]]
    assert model.pairs(1)[0].tolist() == [[1, 4]]
    assert model.query(np.empty((0, 2)))[0].shape == (0, 5)
    for bad, message in ([np.nan, 1], "NaN"), ([1, 2, 3], "expecting 2 features"):
        with pytest.raises(nc.InputError, match=message):
            model.query(bad)


def test_untidy_sparse_matrices():
    repeated = sparse.csr_matrix(([1.0, 1, 2], [1, 1, 0], [0, 3]), (1, 2))
    assert nc.CosineNeighbors().fit(repeated).query([1, 1])[1] == pytest.approx(1)
    repeated.indices[0] = 7
    with pytest.raises(ValueError, match="malformed"):
        nc.CosineNeighbors().fit(repeated)


def test_texts():
    assert nc.CosineNeighbors().fit(["red fox", "blue hen"]).query("hen", 1)[0].tolist() == [1]


def test_real_word_vectors():
    lines = data_lines("semantics/europarl.en.vec")[1:]
    rows = np.array([line.split()[1:] for line in lines], np.float32)
    assert_best(nc.CosineNeighbors().fit(rows).query(rows), cosines(rows, rows), 10)


def test_pandas_columns_of_several_types_are_a_matrix():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"size": [0.1, 9.0, 0.2], "is_red": [True, False, False]})
    for table in frame, frame.convert_dtypes():
        indices, _ = nc.CosineNeighbors().fit(table).query(frame.astype(float).iloc[0], 1)
        assert indices.tolist() == [0]
