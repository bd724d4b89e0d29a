"""From marked sentences to the levels of a count trie. `_sorting` explains the method."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Int32s, UInt32s
from nlpcore.core.progress import Progress
from nlpcore.core.threads import even_slices, run_chunks, slices, slices_between
from nlpcore.core.workspace import fill
from nlpcore.lm.counting import _sorting
from nlpcore.lm.symbols import START
from nlpcore.lm.trie import CHUNK_NGRAMS, CountLevel

# The peak per token: itself, two positions, two bounds, a tally, and two levels if none repeats.
BYTES_PER_TOKEN = 4 + 8 + 8 + 1 + 32

_CHUNK_TOKENS = 1 << 20

# Each chunk has a tally for every word. This keeps them all near a byte per token, or at three
# where it takes that to give each thread a chunk. They are gone before a level is whole.
_TOKENS_PER_TALLY, _FEWEST_TOKENS_PER_TALLY = 16, 4
_TALLY_FIELDS = 3


class Chunk(NamedTuple):
    """A range of the occurrences, and the n-gram to which the first of them belongs."""

    start: int
    stop: int
    first_node: int


class _Sorted(NamedTuple):
    """The occurrences of the n-grams of one order."""

    positions: UInt32s
    bounds: UInt32s  # where each n-gram's positions start
    first_ngrams: UInt32s  # where the n-grams that start with each word start
    suffixes: UInt32s


def count_ngrams(tokens: Int32s, vocabulary_size: int, order: int) -> Iterator[CountLevel]:
    """Yield the counts of orders 1 to `order` in `tokens`, which is marked sentences."""
    with Progress("Counting", "n-grams", order * len(tokens)) as progress:
        current = _sort_words(tokens, vocabulary_size)
        words = np.arange(vocabulary_size, dtype=np.int32)
        level = CountLevel(current.suffixes, words, _sizes(current.bounds), current.suffixes)
        yield level
        for length in range(2, order + 1):
            progress.advance(len(tokens))
            lower_first_ngrams = current.first_ngrams
            current = _extend_left(tokens, current, length < order)
            counts = _sizes(current.bounds)
            if length == order:  # where memory peaks
                current = current._replace(bounds=np.empty(0, np.uint32))
            level = _link(level, lower_first_ngrams, current, counts)
            yield level


def _sort_words(tokens: Int32s, vocabulary_size: int) -> _Sorted:
    chunks = _slices(len(tokens), vocabulary_size)
    tallies = np.zeros((len(chunks), vocabulary_size, _TALLY_FIELDS), np.uint32)
    run_chunks(lambda i: _sorting.survey_words(tokens[chunks[i]], tallies[i]), range(len(chunks)))
    firsts = _accumulate(tallies, np.zeros(len(chunks), np.uint32))
    positions = np.empty(len(tokens), np.uint32)

    def scatter(i: int) -> None:
        _sorting.rebase(tallies[i], *firsts)
        _sorting.scatter_words(tokens[chunks[i]], chunks[i].start, tallies[i], positions)

    run_chunks(scatter, range(len(chunks)))
    every_word = np.arange(vocabulary_size + 1, dtype=np.uint32)
    return _Sorted(positions, firsts[0], every_word, np.zeros(vocabulary_size, np.uint32))


def _extend_left(tokens: Int32s, lower: _Sorted, keeps_positions: bool) -> _Sorted:
    source, chunks = (tokens, lower.positions, lower.bounds), _chunks(lower)
    tallies = np.empty((len(chunks), len(lower.first_ngrams) - 1, _TALLY_FIELDS), np.uint32)
    run_chunks(lambda i: _sorting.survey(*source, chunks[i], tallies[i]), range(len(chunks)))
    first_nodes = np.array([chunk.first_node for chunk in chunks], np.uint32)
    first_occurrences, first_ngrams = _accumulate(tallies, first_nodes)
    positions = np.empty(first_occurrences[-1] if keeps_positions else 0, np.uint32)
    bounds = np.empty(int(first_ngrams[-1]) + 1, np.uint32)
    bounds[-1] = first_occurrences[-1]
    suffixes = np.empty(first_ngrams[-1], np.uint32)

    def scatter(i: int) -> None:
        _sorting.rebase(tallies[i], first_occurrences, first_ngrams)
        _sorting.scatter(*source, chunks[i], tallies[i], positions, bounds, suffixes)

    run_chunks(scatter, range(len(chunks)))
    return _Sorted(positions, bounds, first_ngrams, suffixes)


def _chunks(lower: _Sorted) -> list[Chunk]:
    """All the occurrences but those that start a sentence, which nothing precedes."""
    gap_start, gap_stop = lower.bounds[lower.first_ngrams[START : START + 2]].tolist()
    gap, pieces = gap_stop - gap_start, []
    for piece in _slices(int(lower.bounds[-1]) - gap, len(lower.first_ngrams) - 1):
        pieces += slices_between([piece.start, min(piece.stop, gap_start)])
        pieces += slices_between([max(piece.start, gap_start) + gap, piece.stop + gap])
    starts = np.array([piece.start for piece in pieces], np.uint32)
    nodes = (lower.bounds.searchsorted(starts, "right") - 1).tolist()
    return [Chunk(piece.start, piece.stop, node) for piece, node in zip(pieces, nodes, strict=True)]


def _slices(occurrences: int, vocabulary_size: int) -> list[slice]:
    most = max(_CHUNK_TOKENS, _TOKENS_PER_TALLY * vocabulary_size)
    least = max(_CHUNK_TOKENS // 16, _FEWEST_TOKENS_PER_TALLY * vocabulary_size)
    return even_slices(occurrences, most, least)


def _accumulate(tallies: UInt32s, first_nodes: UInt32s) -> tuple[UInt32s, UInt32s]:
    """Sum the tallies over the chunks. Returns where each word's occurrences and n-grams start."""
    chunks, words, _ = tallies.shape
    totals = np.zeros((1 + words, _TALLY_FIELDS), np.uint32)
    run_chunks(
        lambda some: _sorting.accumulate(tallies, first_nodes, some.start, some.stop, totals[1:]),
        slices(words, CHUNK_NGRAMS // max(chunks, 1) + 1),
    )
    return totals[:, 0].cumsum(dtype=np.uint32), totals[:, 1].cumsum(dtype=np.uint32)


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
        lambda nodes: _sorting.link(*arrays, nodes.start, nodes.stop),
        even_slices(size, 4 * CHUNK_NGRAMS, CHUNK_NGRAMS),
    )
    return level
