"""Finding duplicates among any number of sketches, within a budget of memory.

    sketches -> keys in bins -> groups -> members in bins -> matches

The records that share no key, which are most, are never read again. Each of the others goes to the
bin of its group. A bin's members are reduced to their prefixes, which are matched in the order of
the input. If their index would not fit, it is made of one run of them at a time, and the prefixes
of the later runs are looked up in it.
"""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Int64s, offsets_of
from nlpcore.core.columns import Column
from nlpcore.core.config import config, thread_count
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks, row_slices, run_chunks, slices
from nlpcore.core.workspace import Workspace
from nlpcore.similarity import _members, _prefixes
from nlpcore.similarity._matching import WORDS_PER_POSTING, Matcher
from nlpcore.similarity.bins import Bin, Bins, block_words, concatenated, piece_words, runs_of
from nlpcore.similarity.groups import groups_of
from nlpcore.similarity.sketches import Frame, Sketcher, firsts_of

# A run's prefixes and their index may take this many times the words of a block.
_INDEX_BLOCKS = 3
# The allocator reuses arrays of up to this many words, where larger ones cost fresh pages.
_MOST_COPIED = 1 << 21
# Every run of frames adds a piece to every bin, so runs grow rather than pass this number.
_MOST_RUNS = 256


class Partners(NamedTuple):
    """For each record, the kept one that it repeats and their Jaccard index, or else -1 and 0."""

    indices: Column
    similarities: Column


def partners(
    frames: Sequence[Frame], sketcher: Sketcher, workspace: Workspace, settled: int = 0
) -> Partners:
    """Keep each record that matches none that was kept before it, and all the first `settled`."""
    size, window = sum(frame.records for frame in frames), block_words(workspace)
    windows, members = slices(size, window), _members_of(frames, workspace)
    dropped = Bins(workspace, 3 * size, len(windows), window)
    _Search(sketcher, workspace, settled, False, dropped.add).run(members)
    del members
    found = Partners(workspace.zeros(size, np.int64), workspace.zeros(size, np.float32))
    for number, rows in enumerate(windows):
        indices = np.full(rows.stop - rows.start, -1, np.int64)
        similarities = np.zeros(len(indices), np.float32)
        for block, _ in dropped[number].blocks(piece_words(workspace, 0)):
            places = block[::3] - rows.start
            indices[places], similarities[places] = block[1::3], block[2::3].view(np.float64)
        found.indices[rows], found.similarities[rows] = indices, similarities
    return found


def pairs(frames: Sequence[Frame], sketcher: Sketcher, workspace: Workspace) -> Int64s:
    """The earlier and the later index of every two records that match, in no order."""
    found = [np.empty((0, 2), np.int64)]
    _Search(sketcher, workspace, 0, True, found.append).run(_members_of(frames, workspace))
    return np.concatenate(found)


def _members_of(frames: Sequence[Frame], workspace: Workspace) -> Bins:
    """The records that have a group, with their shingles, in the bin of that group."""
    groups = groups_of(frames, workspace)

    def words_in(first: int, frame: Frame) -> int:
        sizes = frame.load().counts[groups[first : first + frame.records] >= 0]
        return int(sizes.sum()) + _members.HEADER_WORDS * len(sizes)

    def spread(run: list[tuple[int, Frame]]) -> None:
        rows, lengths, done = np.empty(sum(words_at[first] for first, _ in run), np.int64), [], 0
        for first, frame in run:
            (hashes, counts, *_), own = frame.load(), groups[first : first + frame.records]
            lengths.append(_members.members(hashes, counts, own, first, len(members), rows[done:]))
            done += int(lengths[-1].sum())
        members.add(rows[:done], np.concatenate(lengths), place=run[0][0])

    firsts = firsts_of(frames)[:-1]
    words = list(map_chunks(lambda x: words_in(*x), zip(firsts, frames, strict=True)))
    words_at = dict(zip(firsts, words, strict=True))
    step = piece_words(workspace, total := sum(words))
    members = Bins(workspace, total, -(-total // step))
    run_chunks(spread, runs_of(frames, words, min(step, max(_MOST_COPIED, total // _MOST_RUNS))))
    return members


class _Search(NamedTuple):
    """It gives `take` the pairs if it `lists_pairs`, and else the rows of `_prefixes.dropped`."""

    sketcher: Sketcher
    workspace: Workspace
    settled: int
    lists_pairs: bool
    take: Callable[[Int64s], None]

    def run(self, members: Bins) -> None:
        """The bins that are too large for one thread's share have all the memory, in turn."""
        share = block_words(self.workspace, thread_count())
        is_small = members.sizes <= _INDEX_BLOCKS * share

        def match_small(number: int) -> None:
            with config(threads=1):
                self._match(members[number], share)

        def match_large(number: int) -> None:
            self._match(members[number], block_words(self.workspace))

        with Progress("Comparing", "bins", len(members)) as progress:
            for _ in chain(
                map_chunks(match_small, np.flatnonzero(is_small & (members.sizes > 0)).tolist()),
                map(match_large, np.flatnonzero(~is_small).tolist()),
            ):
                progress.advance(1)

    def _match(self, members: Bin, most: int) -> None:
        """A thread's block has up to `most` words. A larger bin stays where it is."""
        if len(members) <= (most if self.workspace.on_disk else min(most, _MOST_COPIED)):
            members = Bin([concatenated(members.pieces)])
        pieces, postings = self._prefixes(members, most)
        sizes = np.add(list(map(len, pieces)), WORDS_PER_POSTING * np.array(postings))
        options = self.sketcher.threshold, self.sketcher.band_size, self.settled, self.lists_pairs

        def match_run(run: slice) -> Int64s:
            prefixes = concatenated([pieces.popleft() for _ in postings[run]])
            matcher = Matcher(*options, members.pieces, prefixes, sum(postings[run]))
            matcher.match()
            for piece in pieces:
                matcher.match(later := piece[:].copy())
                piece[:] = later
            return matcher.pairs() if self.lists_pairs else _prefixes.dropped(prefixes)

        for run in row_slices(offsets_of(sizes.astype(np.int64)), _INDEX_BLOCKS * most):
            self.take(match_run(run))

    def _prefixes(self, members: Bin, most: int) -> tuple[deque[Column], list[int]]:
        """The prefixes of one block after another, and the postings that each block needs."""
        step = piece_words(self.workspace, 0) // _INDEX_BLOCKS
        rarity = _prefixes.Rarity(self.sketcher.threshold, min(len(members), 2 * 8 * most))
        for block, _ in members.blocks(step):
            rarity.count(block)
        is_spilled = self.workspace.on_disk and len(members) > most
        file = self.workspace.growing(np.int64) if is_spilled else None
        pieces, postings = deque[Column](), []
        for prefixes, count in map_chunks(lambda x: rarity.prefixes(*x), members.blocks(step)):
            pieces.append(prefixes if file is None else file.append(prefixes))
            postings.append(count)
        return pieces, postings
