import numpy as np
import pytest

import nlpcore as nc
from nlpcore.lm.storage._hashed import HashTables
from nlpcore.lm.storage.filling import fill_table
from nlpcore.lm.trie import NO_BACKOFFS, BackoffLevel

WORDS = 2000
PARENT_NODES = np.arange(1, WORDS + 1, dtype=np.uint32)


def filled(pairs, is_top, room):
    """Tables with the bigrams ``divmod(pair, WORDS)``, whose values are their indices."""
    parents, words = np.divmod(np.sort(pairs), WORDS)
    values = np.arange(len(pairs), dtype=np.float32)
    columns = parents.astype(np.uint32), words.astype(np.int32), -values
    level = BackoffLevel(*columns, NO_BACKOFFS if is_top else values)
    tables = HashTables(2 if is_top else 3, np.zeros((WORDS, 2), np.float32), False, 0)
    tables.add_empty(room)
    nodes = fill_table(tables.buckets[0], level, is_top, PARENT_NODES)

    found, logprobs, backoffs = tables.find_all(2, level.parents + 1, level.words)
    np.testing.assert_array_equal(logprobs, level.logprobs)
    if not is_top:
        np.testing.assert_array_equal(backoffs, level.backoffs)
        np.testing.assert_array_equal(found, nodes)
    assert len(tables.entries(2, 0, len(tables.buckets[0]))[0]) == len(pairs)
    return tables


@pytest.mark.parametrize("is_top", [False, True])
@pytest.mark.parametrize("size", [0, 1, 3, 1000, 60_000, 100_000, 300_000])
def test_a_table_has_every_ngram_and_one_layout(size, is_top):
    pairs, layouts = np.random.default_rng(size).choice(WORDS**2, size, replace=False), set()
    for threads in (1, 6):
        with nc.config(threads=threads):
            layouts.add(filled(pairs, is_top, size).buckets[0].tobytes())
    assert len(layouts) == 1


def test_a_region_with_no_room_to_wait():
    """A first table tells which n-grams lie in its first region. More of those then join them."""
    size, chosen = 60_000, []
    for seed, share in (0, 1), (1, 0.2):
        pairs = np.random.default_rng(seed).choice(WORDS**2 // 2, size, replace=False) * 2 + seed
        tables = filled(pairs, False, size)
        prefixes, words = tables.entries(2, 0, 8 << 13)
        chosen.append(((prefixes - 1) * WORDS + words)[:: round(1 / share)])
    filled(np.concatenate(chosen), False, size)
