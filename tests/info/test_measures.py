import math
from collections import Counter

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import jensenshannon

from nlpcore import info
from nlpcore.core.counting import number_keys

seeds = pytest.mark.parametrize("seed", range(10))


def random_table(seed, shape=(5, 7)):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 9, shape) * (rng.random(shape) < 0.6) + np.eye(*shape, dtype=int)


def test_worked_values():
    assert info.entropy([1] * 32) == pytest.approx(5, 1e-15)
    assert info.entropy([0.3, 0.7]) == pytest.approx(0.881291, abs=1e-6)
    assert info.symmetric_kl([0.3, 0.7], [1, 1]) == pytest.approx(0.122239, abs=1e-6)
    assert info.js_divergence([0.3, 0.7], [1, 1]) == pytest.approx(0.030305, abs=1e-6)
    assert info.perplexity([2] * 6) == pytest.approx(6)
    assert info.perplexity([1, 0], [1, 3]) == pytest.approx(4)
    assert info.redundancy([1, 1, 0, 0]) == pytest.approx(0.5)
    assert info.entropy("aabb") == info.entropy({"a": 2, "b": 2}) == info.entropy(iter("xy")) == 1


def test_zeros_and_infinities():
    assert str(info.entropy([0, 5])) == "0.0"
    assert info.redundancy([3]) == 0
    assert info.kl_divergence([1, 0], [1, 1]) == 1
    assert info.kl_divergence([1, 1], [1, 0]) == info.cross_entropy([1, 1], [1, 0]) == math.inf
    assert info.symmetric_kl([1, 0], [1, 1]) == info.perplexity([1, 1], [0, 1]) == math.inf
    assert info.js_divergence({"a": 1}, {"b": 1}) == 1
    assert info.kl_divergence([1, 0], [1e-320, 1]) == pytest.approx(-math.log2(1e-320))
    assert info.entropy(np.full(300, 200, np.uint8)) == pytest.approx(math.log2(300))


@pytest.mark.parametrize(
    "p", [[], [0, 0], [1, -1, 1], [1, math.nan], [1, math.inf], 3, [[1], [1, 2]]]
)
def test_invalid_distributions(p):
    for measure in (info.entropy, lambda p: info.kl_divergence(p, p)):
        with pytest.raises((ValueError, TypeError)):
            measure(p)


@seeds
def test_agrees_with_scipy(seed):
    p, q = random_table(seed), random_table(seed + 99) + 1
    assert info.entropy(p, math.e) == pytest.approx(stats.entropy(p.ravel()))
    assert info.kl_divergence(p, q) == pytest.approx(stats.entropy(p.ravel(), q.ravel(), 2))
    assert info.js_divergence(p, q) == pytest.approx(jensenshannon(p.ravel(), q.ravel(), 2) ** 2)
    assert info.cross_entropy(p, q) == pytest.approx(info.entropy(p) + info.kl_divergence(p, q))
    for form in (np.asarray, sparse.csr_matrix, sparse.coo_array):
        np.testing.assert_allclose(info.entropy(form(p), axis=1), stats.entropy(p, None, 2, 1))
        assert info.redundancy(form(p)) == pytest.approx(info.redundancy(p))
        assert info.js_divergence(form(p), form(q)) == pytest.approx(info.js_divergence(p, q))


@seeds
def test_joint_measures_in_every_form(seed):
    table = random_table(seed)
    rows, columns = (np.repeat(index, table[table > 0]) for index in table.nonzero())
    information = pytest.importorskip("sklearn.metrics").mutual_info_score(rows, columns)
    forms = [
        (table,),
        (table / table.sum(),),
        (sparse.coo_matrix((np.ones(len(rows)), (rows, columns))),),
        (Counter(zip(rows, columns, strict=True)),),
        (rows, columns.tolist()),
        (rows * 10**15 - 7, columns.astype(np.int8) - 99),
        (rows.astype(str), [(column, None) for column in columns]),
    ]
    for form in forms:
        assert info.mutual_information(*form, base=math.e) == pytest.approx(information)
        chained = info.entropy(table.sum(1)) + info.conditional_entropy(*form)
        assert info.joint_entropy(*form) == pytest.approx(chained)
    pointwise = info.pointwise_mutual_information(table, base=math.e)
    assert (pointwise[table > 0] @ table[table > 0]) / table.sum() == pytest.approx(information)
    assert (pointwise[table == 0] == -math.inf).all()
    by_pair = info.pointwise_mutual_information(rows, columns)
    assert by_pair[0, 0] == pytest.approx(info.pointwise_mutual_information(forms[2][0])[0, 0])


def test_outcomes_are_matched_by_name():
    series = pytest.importorskip("pandas").Series
    p, q = series([3, 1], ["a", "b"]), series([1, 3], ["b", "a"])
    assert info.kl_divergence(p, q) == info.kl_divergence(dict(p), dict(q)) == 0


@pytest.mark.parametrize("error", [0, 0.1, 0.5])
def test_binary_channels(error):
    capacity, inputs = info.channel_capacity([[1 - error, error], [error, 1 - error]])
    assert capacity == pytest.approx(1 - info.entropy([error, 1 - error]), abs=1e-9)
    assert inputs.tolist() == [0.5, 0.5]
    z_channel = info.channel_capacity(sparse.csr_array([[2, 0], [1, 1]]))
    assert [z_channel[0], *z_channel[1]] == pytest.approx([math.log2(1.25), 0.6, 0.4], abs=1e-6)


@seeds
@pytest.mark.parametrize("shape", [(4, 9), (60, 3), (100, 100)])
def test_no_input_is_further_from_the_output_than_the_capacity(seed, shape):
    channel = np.random.default_rng(seed).dirichlet(np.ones(shape[1]), shape[0])
    capacity, inputs = info.channel_capacity(channel)
    assert info.mutual_information(inputs[:, None] * channel) == pytest.approx(capacity)
    assert max(info.kl_divergence(row, inputs @ channel) for row in channel) < capacity + 2e-9
    with pytest.raises(ValueError, match="max_iter"):
        info.channel_capacity(channel, max_iter=2)


def test_counting_keys():
    keys = np.random.default_rng(0).integers(-9, 300_000, 400_000) << 20
    ids, distinct, counts = number_keys(keys)
    assert dict(zip(distinct, counts, strict=True)) == Counter(keys[keys >= 0])
    np.testing.assert_array_equal(np.append(distinct, -1)[ids], keys.clip(-1))


def test_pandas_tables_and_samples():
    pd = pytest.importorskip("pandas")
    table = [[8, 0], [0, 2]]
    assert info.entropy(pd.DataFrame(table, columns=["a", "b"])) == info.entropy(table)
    frames = pd.DataFrame({"n": [9, 1]}), pd.DataFrame({"n": [1, 9]})
    assert info.kl_divergence(*frames) == info.kl_divergence([9, 1], [1, 9]) > 0
    samples = pd.Series(["1", "2", "1"]), pd.Series(["2", "1", "1"], [7, 8, 9], "category")
    assert info.js_divergence(*samples) == 0
    assert info.js_divergence(samples[0], samples[1].value_counts()) == 0
