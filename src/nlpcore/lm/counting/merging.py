"""Merging the count tries of shards into the trie of their concatenation, one order at a time.

Once an order is merged, each shard knows where its n-grams of that order went. Through that map
the parents and suffixes of its next order become global, and being monotone, the map leaves them
sorted. What remains is to merge sorted runs, a range of parents at a time.
"""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nlpcore.core import columns
from nlpcore.core.arrays import Int32s, Int64s, UInt32s, offsets_of
from nlpcore.core.columns import Column
from nlpcore.core.errors import InputError
from nlpcore.core.progress import Progress
from nlpcore.core.threads import Errands, map_chunks
from nlpcore.core.workspace import Workspace, fill
from nlpcore.lm import trie
from nlpcore.lm.counting._merging import merge_runs
from nlpcore.lm.symbols import MAX_COUNT
from nlpcore.lm.trie import CHUNK_NGRAMS, COUNT_TYPES, CountLevel

# Merging in memory holds each n-gram in its shard's run, in the merged level, and in two maps.
BYTES_PER_NGRAM = 16 + 16 + 8


class Shard(NamedTuple):
    levels: list[CountLevel]  # emptied as they are merged
    new_words: Int32s | None  # None if the shard has the merged vocabulary already


def unigram_counts(shards: Sequence[Shard], vocabulary_size: int) -> Int64s:
    counts = np.zeros(vocabulary_size, np.int64)
    for levels, new_words in shards:
        words = levels[0].words[:] if new_words is None else new_words
        np.add.at(counts, words, levels[0].counts[:].astype(np.int64))
    return counts


def merge(shards: Sequence[Shard], vocabulary_size: int, workspace: Workspace) -> list[CountLevel]:
    counts = unigram_counts(shards, vocabulary_size)
    # No n-gram is more frequent than its words.
    if counts.max() > MAX_COUNT:
        raise InputError(f"a word occurs more often than the limit of {MAX_COUNT:,} times")
    parents, words = trie.every_word(vocabulary_size)
    merged = [CountLevel(parents, words, counts.astype(np.uint32), parents)]
    maps: Sequence[Column] = [
        (words if shard.new_words is None else shard.new_words).view(np.uint32) for shard in shards
    ]
    for shard in shards:
        del shard.levels[0]
    total = sum(len(level) for shard in shards for level in shard.levels)
    with Progress("Merging", "n-grams", total) as progress:
        while shards[0].levels:
            level, maps = _merge_order(shards, maps, workspace, progress)
            merged.append(level)
    return merged


def _merge_order(
    shards: Sequence[Shard], maps: Sequence[Column], workspace: Workspace, progress: Progress
) -> tuple[CountLevel, list[Column]]:
    """Merge the shards' next order, and return it with the new node of each shard's n-grams."""
    sizes = [len(shard.levels[0]) for shard in shards]
    # Shards share columns, because a file for each would run out of descriptors.
    rooms = zip(*(_parts(workspace, sizes, kind) for kind in COUNT_TYPES), strict=True)
    moves = _parts(workspace, sizes, "u4")
    runs = []
    for shard, node_map, room, move in zip(shards, maps, rooms, moves, strict=True):
        level, run = shard.levels.pop(0), CountLevel(*room)
        fill(run.parents, workspace.gather(node_map, level.parents))
        fill(run.suffixes, workspace.gather(node_map, level.suffixes))
        if shard.new_words is None:
            run.words, run.counts = level.words, level.counts
        else:
            _sort_again(level, shard.new_words, run, move)
        runs.append(run)

    merged, new_maps = _merge_runs(runs, workspace, progress)
    for shard, node_map, move in zip(shards, new_maps, moves, strict=True):
        if shard.new_words is not None and shard.levels:
            node_map[:] = node_map[:].take(move[:])
    return merged, new_maps


def _parts(workspace: Workspace, sizes: list[int], dtype: str) -> list[Column]:
    whole = workspace.zeros(sum(sizes), dtype)
    bounds = offsets_of(np.array(sizes)).tolist()
    return [columns.part(whole, slice(*where)) for where in pairwise(bounds)]


def _sort_again(level: CountLevel, new_words: Int32s, run: CountLevel, move: Column) -> None:
    """Sort a level into `run` under new word ids. `move` receives each n-gram's new place."""
    keys = trie.to_keys(run.parents[:], new_words.take(level.words[:]))
    sources = keys.argsort()
    run.parents[:], run.words[:] = trie.from_keys(keys.take(sources))
    del keys
    run.counts[:], run.suffixes[:] = level.counts[:].take(sources), run.suffixes[:].take(sources)
    targets = np.empty(len(sources), np.uint32)
    targets[sources] = np.arange(len(sources), dtype=np.uint32)
    move[:] = targets


def _merge_runs(
    runs: list[CountLevel], workspace: Workspace, progress: Progress
) -> tuple[CountLevel, list[Column]]:
    sizes = [len(run) for run in runs]
    merged = [workspace.zeros(sum(sizes), kind) for kind in COUNT_TYPES]
    maps = _parts(workspace, sizes, "u4")

    def store(start: int, pieces: list[slice], found: list[NDArray[Any]], nodes: UInt32s) -> None:
        for column, values in zip(merged, found, strict=True):
            column[start : start + len(values)] = values
        nodes += np.uint32(start)
        bounds = np.cumsum([piece.stop - piece.start for piece in pieces])
        for node_map, piece, part in zip(maps, pieces, np.split(nodes, bounds[:-1]), strict=True):
            node_map[piece] = part

    chunks, size = _aligned_chunks(runs), 0
    results = map_chunks(partial(_merge_chunk, runs), chunks)
    with closing(Errands()) as storing:
        for pieces, (found, nodes) in zip(chunks, results, strict=True):
            trie.check_size(size + len(found[0]))
            storing.do(partial(store, size, pieces, found, nodes))
            size += len(found[0])
            progress.advance(len(nodes))
        storing.finish()
    return CountLevel(*(columns.part(column, slice(size)) for column in merged)), maps


def _aligned_chunks(runs: list[CountLevel]) -> list[list[slice]]:
    """For successive ranges of parents, the piece of each run that falls in the range."""
    step = max(2 * CHUNK_NGRAMS // len(runs), 1)
    samples = np.sort(np.concatenate([columns.sample(run.parents, step) for run in runs]))
    firsts = np.unique(samples[:: len(runs)])
    cuts = [[*columns.search(run.parents, firsts).tolist(), len(run)] for run in runs]
    return [[slice(cut[i], cut[i + 1]) for cut in cuts] for i in range(len(firsts))]


def _merge_chunk(runs: list[CountLevel], pieces: list[slice]) -> tuple[list[NDArray[Any]], UInt32s]:
    bounds = offsets_of(np.array([piece.stop - piece.start for piece in pieces]))
    keys = np.empty(bounds[-1], np.uint64)
    counts, suffixes = np.empty((2, bounds[-1]), np.uint32)
    for run, piece, (start, stop) in zip(runs, pieces, pairwise(bounds), strict=True):
        keys[start:stop] = trie.to_keys(run.parents[piece], run.words[piece])
        counts[start:stop], suffixes[start:stop] = run.counts[piece], run.suffixes[piece]
    return merge_runs(keys, counts, suffixes, bounds)
