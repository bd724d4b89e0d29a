import operator
import random
from collections import Counter
from datetime import UTC, date, datetime

import numpy as np
import pytest

import nlpcore as nc

COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def found(values, condition):
    index = nc.SearchIndex().fit(["fox"] * len(values), fields={"x": values})
    return [hit.id for hit in index.search("fox", 99, where={"x": condition})]


@pytest.mark.parametrize("distinct", [7, 10**6])
@pytest.mark.parametrize("most_values", [1, 2])
def test_ranges_and_counts_against_a_loop(distinct, most_values):
    rng = random.Random(distinct)
    cells = [rng.choices(range(distinct), k=rng.randint(0, most_values)) for _ in range(12_000)]
    index = nc.SearchIndex().fit(["fox"] * len(cells), fields={"x": cells})
    for _ in range(8):
        tests = {name: rng.randrange(distinct) for name in rng.sample(list(COMPARISONS), 2)}
        wanted = [
            id
            for id, cell in enumerate(cells)
            if any(all(COMPARISONS[name](x, bound) for name, bound in tests.items()) for x in cell)
        ]
        assert [hit.id for hit in index.search("fox", 20_000, where={"x": tests})] == wanted
        counts = Counter(x for id in wanted for x in set(cells[id]))
        expected = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        assert list(index.count_by("x", where={"x": tests}).items()) == expected


def test_numbers_may_be_spelled_and_are_compared_exactly():
    assert found(["9", 10, "10.5", "ten", None, "010"], {"$gt": "9"}) == [1, 2]
    assert found([2**60, 2**60 + 1, 0.5], {"$gt": np.int64(2**60), "$lt": np.inf}) == [1]


def test_dates():
    days = [date(2021, 3, 1), "2021-03-01 10:00", "2021-03-01T23:30:00-02:00", datetime(2020, 1, 1)]
    assert found(days, {"$lte": "2021-03-01"}) == [0, 1, 3]
    assert found(days, {"$gt": date(2021, 3, 1)}) == [2]
    assert found(days, {"$gte": datetime(2021, 3, 1, 10, tzinfo=UTC)}) == [1, 2]
    assert found(days, {"$lt": np.datetime64("2021-03-01", "ns")}) == [3]
    assert found(np.array(["2020-05-05", "NaT"], "datetime64[D]"), {"$lt": "2021-01-01"}) == [0]


def test_equality_and_its_negation():
    values = ["a", ["a", "b"], None, [], 3]
    assert found(values, {"$ne": "a"}) == [2, 3, 4]
    assert found(values, {"$in": ["b", "3"]}) == [1, 4]
    assert found(values, {"$eq": "a", "$nin": ["b"]}) == [0]


def test_a_comparison_that_cannot_hold_is_named():
    with pytest.warns(nc.DataWarning, match="compared with a number"):
        assert not found(["2021-03-01"], {"$gte": 2021})
    for condition in {"$gt": "soon"}, {"$gt": None}, {"$gt": np.nan}, {"$gt": np.arange(2)}:
        with pytest.raises(TypeError, match="a number or an ISO date"):
            found([1], condition)
    with pytest.raises(TypeError, match="between a number and a date"):
        found([1], {"$gt": 1, "$lt": "2021-03-01"})


def test_a_date_matches_however_it_is_written():
    times = np.array(["2021-03-01", "2021-03-01T18:00", "2021-03-02"], "datetime64[ns]")
    index = nc.SearchIndex().fit(["fox"] * 3, fields={"at": times})
    for wanted, ids in [
        ("2021-03-01", [0, 1]),
        (times[1], [1]),
        (["2021-03-01T19:00+01:00", "2021-03-02"], [1, 2]),
        ({"$ne": "2021-03-01"}, [2]),
    ]:
        assert [hit.id for hit in index.search("fox", where={"at": wanted})] == ids
