"""The groups of records that are connected by shared keys. Only a group's members can match.

Equal keys meet in a bin and give edges. Union-find then takes one window of records at a time, from
the last to the first, and passes on to earlier windows the edges that this implies between them.
"""

from collections.abc import Sequence

import numpy as np

from nlpcore.core.columns import Column
from nlpcore.core.config import thread_count
from nlpcore.core.threads import run_chunks, slices
from nlpcore.core.workspace import Workspace
from nlpcore.similarity import _grouping
from nlpcore.similarity.bins import Bins, block_words, piece_words, runs_of
from nlpcore.similarity.sketches import Frame


def groups_of(frames: Sequence[Frame], workspace: Workspace) -> Column:
    """For each record, the index of the first in its group, or -1 if it is alone."""
    size, window = sum(frame.records for frame in frames), block_words(workspace)
    windows = slices(size, window)
    edges = _edges(frames, workspace, len(windows), window)
    groups = workspace.zeros(size, np.int64)
    for number, rows in reversed(list(enumerate(windows))):
        parents = np.full(rows.stop - rows.start, -1, np.int64)
        for block, _ in edges[number].blocks(piece_words(workspace, 0)):
            edges.add(_grouping.unite(parents, rows.start, block.reshape(-1, 2)))
        _grouping.flatten(parents, rows.start)
        # An edge to itself tells a parent in an earlier window that it is not alone.
        outside = np.unique(parents[(parents >= 0) & (parents < rows.start)])
        edges.add(np.column_stack([outside, outside]))
        groups[rows] = parents
    for number, rows in enumerate(windows[1:], 1):
        parents = groups[rows].copy()
        children = np.flatnonzero((parents >= 0) & (parents < rows.start))
        children = children[parents[children].argsort()]
        cuts = parents[children].searchsorted([x.start for x in windows[1:number]])
        for earlier, some in zip(windows, np.split(children, cuts), strict=False):
            if len(some):
                parents[some] = groups[earlier][parents[some] - earlier.start]
        groups[rows] = parents
    return groups


def _edges(frames: Sequence[Frame], workspace: Workspace, windows: int, window: int) -> Bins:
    """Edges that connect the records of each key, by the window of their later end."""
    words = [2 * frame.keys for frame in frames]
    total, records = sum(words), sum(frame.records for frame in frames)
    workspace.expect(2 * 8 * (2 * total + 3 * records))  # keys, edges, and the columns to come
    step = piece_words(workspace, total)
    keys, edges = Bins(workspace, total, -(-total // step)), Bins(workspace, total, windows, window)

    def spread(run: list[tuple[int, Frame]]) -> None:
        rows, done = np.empty((sum(frame.keys for _, frame in run), 2), np.int64), 0
        for first, frame in run:
            sketches = frame.load()
            _grouping.keyed(sketches.keys, sketches.key_counts, first, rows[done:])
            done += frame.keys
        keys.add(rows)

    def link(number: int) -> None:
        # A bin is large only if a key recurs, so its distinct keys always fit.
        distinct = np.empty(0, np.int64)
        for block, _ in keys[number].blocks(min(2 * step, block_words(workspace, thread_count()))):
            rows = np.concatenate([distinct, block]).reshape(-1, 2)
            count, found = _grouping.link(rows)
            distinct = rows[:count].ravel()
            edges.add(found)

    run_chunks(spread, runs_of(frames, words, step))
    run_chunks(link, range(len(keys)))
    return edges
