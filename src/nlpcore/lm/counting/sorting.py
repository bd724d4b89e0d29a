"""From marked sentences to the levels of a count trie. `_sorting` explains the method."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Int32s, UInt32s
from nlpcore.core.progress import Progress
from nlpcore.core.threads import run_chunks, slices, slices_between
from nlpcore.core.workspace import fill
from nlpcore.lm.counting import _sorting
from nlpcore.lm.symbols import START
from nlpcore.lm.trie import CHUNK_NGRAMS, CountLevel

# The peak per token: itself, two positions, two bounds, a tally, and two levels if none repeats.
BYTES_PER_TOKEN = 4 + 8 + 8 + 1 + 32

_CHUNK_TOKENS = 1 << 20

# Each chunk has a tally for every word. This keeps them all under a byte per token.
_TOKENS_PER_TALLY = 16
_TALLY_FIELDS = 3


class _Sorted(NamedTuple):
    """The occurrences of the n-grams of one order."""

    positions: UInt32s
    bounds: UInt32s  # where each n-gram's positions start
    first_ngrams: UInt32s  # where the n-grams that start with each word start
    suffixes: UInt32s


def count_ngrams(tokens: Int32s, vocabulary_size: int, order: int) -> Iterator[CountLevel]:
    """Yield the counts of orders 1 to `order` in `tokens`, which is marked sentences."""
    step = max(_CHUNK_TOKENS, _TOKENS_PER_TALLY * vocabulary_size)
    with Progress("Counting", "n-grams", order * len(tokens)) as progress:
        current = _sort_words(tokens, vocabulary_size, step)
        words = np.arange(vocabulary_size, dtype=np.int32)
        level = CountLevel(current.suffixes, words, _sizes(current.bounds), current.suffixes)
        yield level
        for length in range(2, order + 1):
            progress.advance(len(tokens))
            lower_first_ngrams = current.first_ngrams
            current = _extend_left(tokens, current, step, length < order)
            counts = _sizes(current.bounds)
            if length == order:  # where memory peaks
                current = current._replace(bounds=np.empty(0, np.uint32))
            level = _link(level, lower_first_ngrams, current, counts)
            yield level


def _sort_words(tokens: Int32s, vocabulary_size: int, step: int) -> _Sorted:
    chunks = slices(len(tokens), step)
    tallies = np.zeros((len(chunks), vocabulary_size, _TALLY_FIELDS), np.uint32)
    run_chunks(lambda i: _sorting.survey_words(tokens[chunks[i]], tallies[i]), range(len(chunks)))
    bounds, _ = _assign_cursors(tallies)
    positions = np.empty(len(tokens), np.uint32)
    run_chunks(
        lambda i: _sorting.scatter_words(tokens[chunks[i]], chunks[i].start, tallies[i], positions),
        range(len(chunks)),
    )
    every_word = np.arange(vocabulary_size + 1, dtype=np.uint32)
    return _Sorted(positions, bounds, every_word, np.zeros(vocabulary_size, np.uint32))


def _extend_left(tokens: Int32s, lower: _Sorted, step: int, keeps_positions: bool) -> _Sorted:
    # Nothing precedes an n-gram that starts a sentence.
    first, last = lower.first_ngrams[START : START + 2].tolist()
    chunks = [
        (tokens, lower.positions, lower.bounds, nodes.start, nodes.stop)
        for nodes in _balanced(lower.bounds, step, (first, last))
        if not first <= nodes.start < last
    ]
    tallies = np.empty((len(chunks), len(lower.first_ngrams) - 1, _TALLY_FIELDS), np.uint32)
    run_chunks(lambda i: _sorting.survey(*chunks[i], tallies[i]), range(len(chunks)))
    first_occurrences, first_ngrams = _assign_cursors(tallies)
    positions = np.empty(first_occurrences[-1] if keeps_positions else 0, np.uint32)
    bounds = np.zeros(int(first_ngrams[-1]) + 1, np.uint32)
    suffixes = np.empty(first_ngrams[-1], np.uint32)
    run_chunks(
        lambda i: _sorting.scatter(*chunks[i], tallies[i], positions, bounds, suffixes),
        range(len(chunks)),
    )
    return _Sorted(positions, bounds, first_ngrams, suffixes)


def _assign_cursors(tallies: UInt32s) -> tuple[UInt32s, UInt32s]:
    first_occurrences, first_ngrams = np.empty((2, tallies.shape[1] + 1), np.uint32)
    _sorting.assign_cursors(tallies, first_occurrences, first_ngrams)
    return first_occurrences, first_ngrams


def _sizes(bounds: UInt32s) -> UInt32s:
    """`numpy.diff`, on threads."""
    starts, ends = bounds[:-1], bounds[1:]
    return fill(np.empty(len(starts), np.uint32), lambda chunk: ends[chunk] - starts[chunk])[:]


def _link(
    lower: CountLevel, lower_first_ngrams: UInt32s, current: _Sorted, counts: UInt32s
) -> CountLevel:
    size = len(current.suffixes)
    level = CountLevel(
        parents=np.empty(size, np.uint32),
        words=np.empty(size, np.int32),
        counts=counts,
        suffixes=current.suffixes,
    )
    arrays = (lower, lower_first_ngrams, level, current.first_ngrams)
    run_chunks(
        lambda words: _sorting.link(*arrays, words.start, words.stop),
        _balanced(current.first_ngrams, 4 * CHUNK_NGRAMS),
    )
    return level


def _balanced(bounds: UInt32s, step: int, also_cut_at: Iterable[int] = ()) -> list[slice]:
    """Runs of whole groups with about `step` items each, where group i starts at ``bounds[i]``."""
    cuts = np.searchsorted(bounds, np.arange(0, bounds[-1], step, dtype=np.uint32))
    return slices_between(sorted([*cuts.tolist(), *also_cut_at, len(bounds) - 1]))
