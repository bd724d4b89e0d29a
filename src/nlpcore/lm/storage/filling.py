"""Putting a level of a trie into its hash table. `_regions` explains the method."""

import numpy as np

from nlpcore.core import indexing
from nlpcore.core.arrays import UInt32s, UInt64s, offsets_of
from nlpcore.core.threads import even_slices, map_all, run_chunks
from nlpcore.core.workspace import fill
from nlpcore.lm.storage._regions import Regions
from nlpcore.lm.trie import CHUNK_NGRAMS, BackoffLevel

# Settling this many regions takes a few milliseconds.
_REGIONS_AT_A_TIME = 16


def fill_table(
    buckets: UInt64s, level: BackoffLevel, is_top: bool, parent_nodes: UInt32s, is_cut: bool = True
) -> UInt32s:
    """Fill an empty table. Returns the node of each n-gram, or nothing at the top order."""
    regions = Regions(buckets, is_top, is_cut)
    chunks = even_slices(len(level), 4 * CHUNK_NGRAMS, CHUNK_NGRAMS // 2)
    surveys = map_all(lambda chunk: regions.survey(parent_nodes, level.window(chunk)), chunks)
    sizes = np.array(surveys, np.uint32).reshape(len(chunks), len(regions))
    first_ranks = offsets_of(sizes.sum(axis=0, dtype=np.int64))
    if not regions.allot(first_ranks):  # Only keys that were chosen to collide are so uneven.
        return fill_table(buckets, level, is_top, parent_nodes, is_cut=False)
    next_ranks = sizes.cumsum(axis=0, dtype=np.uint32) - sizes + first_ranks[:-1].astype(np.uint32)

    ranks, nodes = (np.empty(0 if is_top else len(level), np.uint32) for _ in range(2))
    run_chunks(
        lambda i: regions.deal(
            parent_nodes, level.window(chunks[i]), next_ranks[i], ranks[chunks[i]]
        ),
        range(len(chunks)),
    )
    for parity in range(2):
        apart = np.arange(parity, len(regions), 2, dtype=np.int64)
        run_chunks(
            lambda some: regions.settle(some, nodes),
            [apart[some] for some in even_slices(len(apart), _REGIONS_AT_A_TIME, 1)],
        )
    return fill(ranks, lambda chunk: indexing.take(nodes, ranks[chunk]))[:]
