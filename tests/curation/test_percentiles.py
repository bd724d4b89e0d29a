import numpy as np
import pytest

from nlpcore.curation.percentiles import NO_GROUP, RANKED, Percentile, boundaries
from nlpcore.curation.report._histogram import MAX_BINS, Histogram, count_checked


def awkward_numbers(seed):
    rng = np.random.default_rng(seed)
    spread = [
        *rng.lognormal(5, 3, 2000),
        *-rng.lognormal(0, 9, 2000),
        *(50 + rng.random(994) / 1e12),
    ]
    ends = [np.inf, -np.inf, 5e-324, -5e-324, 1.7e308, -1.7e308]
    return rng.permutation([*spread, *[7.0, -7.0, 0.0, -0.0] * 1250, *ends])


def test_percentiles_are_those_of_a_stable_sort():
    ranked = np.zeros(10_000, RANKED)
    ranked["score"] = awkward_numbers(0)
    ranked["group"] = np.random.default_rng(1).choice([NO_GROUP, 0, 1], len(ranked))
    shards = np.split(ranked, [999, 999, 6000])
    percents = 0, 0.1, 25, 29, 45, 50, 60, 99.99, 100
    wanted = [Percentile(group, percent) for group in (0, 1, 2) for percent in percents]
    found = boundaries([np.array_split(shard, 3).copy for shard in shards], wanted)
    for percentile in wanted:
        is_below = [
            own[percentile].is_below(shard["score"], np.arange(len(shard)))
            for own, shard in zip(found, shards, strict=True)
        ]
        is_member = ranked["group"] == percentile.group
        order = ranked["score"][is_member].argsort(kind="stable")
        expected = sorted(order[: int(len(order) * percentile.percent / 100)])
        assert np.flatnonzero(np.concatenate(is_below)[is_member]).tolist() == expected


@pytest.mark.parametrize(
    "values",
    [awkward_numbers(2), np.arange(1990.0, 2030).repeat(3), np.random.default_rng(3).random(5000)],
    ids=["awkward", "years", "fractions"],
)
def test_a_histogram_counts_each_value_in_its_bin_however_it_was_merged(values):
    def add(histogram, values):
        none = np.zeros((1, len(values)), np.bool_)
        count_checked([histogram, Histogram()], values[None], none, np.ones(len(values), np.uint32))

    whole, merged = Histogram(), Histogram()
    add(whole, values)
    for part in reversed(np.array_split(np.sort(values), 7)):
        add(own := Histogram(), part[::2])
        add(own, part[1::2])
        merged.merge(own.state())
    assert merged.state() == whole.state()
    assert whole.total == len(values)
    assert min(len(set(values)), MAX_BINS // 2) <= len(whole.counts) <= MAX_BINS
    lows, highs = (ends.repeat(whole.counts) for ends in whole.bins())
    finite = np.sort(values[np.isfinite(values)])
    assert ((lows <= finite) & (finite <= highs)).all()


def test_a_record_counts_against_the_first_rule_that_it_failed():
    failed = np.array([[1, 0, 0, 1], [1, 1, 0, 0]], np.bool_)
    histograms, sizes = [Histogram() for _ in range(4)], np.array([1, 10, 100, 1000], np.uint32)
    dropped = count_checked(histograms, np.arange(8.0).reshape(2, 4), failed, sizes)
    assert dropped == [[2, 1001], [1, 10]]
    assert [own.bins()[0].tolist() for own in histograms] == [[1, 2], [0, 3], [6, 7], [4, 5]]
