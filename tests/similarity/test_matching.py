import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import nlpcore as nc
from nlpcore.core.strings import Strings
from nlpcore.core.workspace import Workspace
from nlpcore.similarity import _matching, _members, _prefixes, matching
from nlpcore.similarity.groups import groups_of
from nlpcore.similarity.sketches import Frame, Sketcher

from support import listings, revisions, templated_pages


def frames_of(texts, sketcher, step):
    parts = (Strings(texts[at : at + step]) for at in range(0, len(texts), step))
    return [Frame.of(sketches) for part in parts for sketches in sketcher.sketches(part)]


def naive_matches(texts, sketcher):
    """For each text, the Jaccard index and the place of every earlier one that it matches."""
    rows = list(map(str.split, texts))
    sets = [{tuple(row[i : i + 3]) for i in range(max(len(row) - 2, bool(row)))} for row in rows]
    keys = [set(frame.load().keys.tolist()) for frame in frames_of(texts, sketcher, 1)]
    return [
        [
            (score, old)
            for old in range(new)
            if keys[old] & keys[new]
            and (score := len(sets[old] & own) / len(sets[old] | own)) >= sketcher.threshold
        ]
        for new, own in enumerate(sets)
    ]


@pytest.mark.parametrize(
    ("texts", "threshold"),
    [
        (revisions(0), 0.8),
        (revisions(1), 0.5),
        (revisions(2), 0.1),
        (revisions(3), 1),
        (templated_pages(60, range(50, 90)) + templated_pages(60, range(80), 1), 0.8),
        (templated_pages(80, [37, 38]), 0.8),
        ([text for n, text in enumerate(revisions(4)[:90]) for _ in range(n % 4)], 0.7),
        (listings(60, 12), 0.75),
    ],
    ids=range(8),
)
def test_any_budget_and_split_agree_with_comparing_all_pairs(texts, threshold):
    sketcher = Sketcher.checked(threshold)
    matches = naive_matches(texts, sketcher)
    pairs = sorted([old, new] for new, found in enumerate(matches) for _, old in found)
    for memory, step, threads, settled in (None, 1000, 1, 0), ("64K", 20, 1, 50), ("1M", 7, 3, 0):
        best = [(0, -1)] * settled
        for found in matches[settled:]:
            best.append(max((x for x in found if best[x[1]][1] < 0), default=(0, -1)))
        frames = frames_of(texts, sketcher, step)
        with nc.config(threads=threads):
            indices, scores = matching.partners(frames, sketcher, Workspace(memory), settled)
            assert sorted(matching.pairs(frames, sketcher, Workspace(memory)).tolist()) == pairs
        assert indices[:].tolist() == [old for _, old in best]
        assert scores[:].tolist() == np.float32([score for score, _ in best]).tolist()
    assert pairs


@pytest.mark.parametrize("memory", [None, "64K"])
def test_groups_are_the_connected_components(memory):
    keys = np.random.default_rng(0).integers(9000, size=(3000, 2), dtype=np.uint64)
    rows = np.arange(3000).repeat(2)
    incidence = sparse.csr_array((np.ones(6000), (rows, keys.ravel().astype(int))))
    labels = connected_components(incidence @ incidence.T)[1]
    _, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    keys[keys[:, 0] == keys[:, 1], 1] += 10_000  # No record has one key twice.
    sketches = Sketcher.checked().sketches(Strings([""] * 3000))[0]
    frame = Frame.of(sketches._replace(keys=keys.ravel(), key_counts=np.full(3000, 2, np.uint8)))
    expected = np.where(sizes > 1, firsts, -1)[labels]
    assert groups_of([frame], Workspace(memory))[:].tolist() == expected.tolist()


def test_indices_have_64_bits():
    first, (sketches,) = 5 << 32, Sketcher.checked().sketches(Strings(["a b c", "x", "A b c"]))
    rows = np.empty(3 * (_members.HEADER_WORDS + 1), np.int64)
    _members.members(sketches.hashes, sketches.counts, np.full(3, first), first, 1, rows)
    (rarity := _prefixes.Rarity(0.8, 100)).count(rows)
    prefixes, postings = rarity.prefixes(rows, 0)
    _matching.Matcher(0.8, 6, 0, False, [rows], prefixes, postings).match()
    assert _prefixes.dropped(prefixes)[:, :2].tolist() == [[first + 2, first]]


def test_exact_duplicates_have_the_same_characters():
    texts = ["x = 1", "X = 1", "x  = 1", "x = 1\n", "x = 1", "", "", " \n", " \n", "x = 1\0"]
    _, dropped, originals, scores = nc.deduplicate(texts, exact=True)
    assert (dropped.tolist(), originals.tolist(), scores.tolist()) == ([4], [0], [1])
    with pytest.raises(TypeError, match="not lists of tokens"):
        nc.deduplicate([["a"], ["a"]], exact=True)
