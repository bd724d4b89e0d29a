"""The compact form of a model: a bit-packed trie. `_packed` has the layout."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from nlpcore.core import arrays, indexing
from nlpcore.core.arrays import Float32s, UInt32s, UInt64s, rows_of
from nlpcore.core.errors import ModelFileError
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State
from nlpcore.core.threads import map_chunks, run_chunks, shared_pool, slices
from nlpcore.lm import trie
from nlpcore.lm.storage import _bits
from nlpcore.lm.storage._packed import PackedTrie, pack_first_children
from nlpcore.lm.storage.coding import Coding, choose_coding
from nlpcore.lm.storage.ngrams import Ngrams
from nlpcore.lm.trie import CHUNK_NGRAMS, NO_BACKOFFS, BackoffLevel, BackoffTrie

# A multiple of 64, so that packed chunks can be joined.
_CHUNK = 1 << 17

# Reads are eight bytes wide, and may be of the item after the last.
_PADDING_WORDS = 3


class PackedLevel(NamedTuple):
    size: int
    groups: UInt32s
    deviations: UInt32s
    words: UInt64s
    values: UInt64s
    logprobs: Coding
    backoffs: Coding


class PackedNgrams(Ngrams):
    lookup: PackedTrie

    def __init__(
        self, levels: Sequence[PackedLevel], unigrams: Float32s, has_suffixes: bool, penalty: float
    ) -> None:
        self.unigrams, self._levels = unigrams, levels
        self.sizes = [len(unigrams), *(level.size for level in levels)]
        self.lookup = PackedTrie(len(self.sizes), unigrams, has_suffixes, penalty)
        for level in levels:
            self.lookup.add(level)

    @classmethod
    def from_trie(cls, source: BackoffTrie, bits: int | None = None) -> Self:
        """Pack a trie. With `bits`, the values above order 1 are quantised to that many bits."""
        sizes, levels = source.sizes, []
        with shared_pool(), Progress("Packing", "n-grams", sum(sizes[1:])) as progress:
            for level, parent_count in zip(source.levels[1:], sizes, strict=False):
                levels.append(_pack_level(level, parent_count, (sizes[0] - 1).bit_length(), bits))
                progress.advance(len(level))
        return cls(levels, source.unigrams(), source.has_suffixes, source.penalty)

    @property
    def form(self) -> str:
        is_exact = not any(len(x.logprobs.table) + len(x.backoffs.table) for x in self._levels)
        return "compact" if is_exact else "compact, quantised"

    def to_trie(self) -> BackoffTrie:
        order = len(self.sizes)
        levels = [trie.unigram_level(self.unigrams, order == 1)]
        levels += map(self._unpack_level, range(2, order + 1))
        return BackoffTrie(levels, self.lookup.has_suffixes, self.lookup.penalty)

    def _unpack_level(self, order: int) -> BackoffLevel:
        size, counts = self.sizes[order - 1], self.lookup.child_counts(order)
        if counts.sum(dtype=np.int64) != size:
            raise ModelFileError(f"the model's {order}-grams are damaged")
        words, (logprobs, backoffs) = np.empty(size, np.int32), np.empty((2, size), np.float32)

        def unpack(chunk: slice) -> None:
            found = self.lookup.entries(order, chunk.start, chunk.stop)
            words[chunk], logprobs[chunk], backoffs[chunk] = found

        run_chunks(unpack, slices(size, CHUNK_NGRAMS))
        arrays.check_indices("the words of a stored n-gram", words, self.sizes[0])
        parents = rows_of(counts, np.uint32)
        is_top = order == len(self.sizes)
        return BackoffLevel(parents, words, logprobs, NO_BACKOFFS if is_top else backoffs)

    def _state(self) -> State:
        return self._common_state() | {"levels": [level._asdict() for level in self._levels]}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        state["levels"] = [
            PackedLevel(**level | {name: Coding(*level[name]) for name in ("logprobs", "backoffs")})
            for level in state["levels"]
        ]
        return cls(**state)


def _pack_level(
    level: BackoffLevel, parent_count: int, word_width: int, bits: int | None
) -> PackedLevel:
    first_children = np.zeros(parent_count + 1, np.uint32)
    indexing.increment(first_children[1:], level.parents[:])
    logprobs, backoffs = choose_coding(level.logprobs, bits), choose_coding(level.backoffs, bits)

    def codes(chunk: slice) -> UInt64s:
        found = logprobs.encode(level.logprobs[chunk])
        if backoffs.width:
            found |= backoffs.encode(level.backoffs[chunk]) << np.uint64(logprobs.width)
        return found

    return PackedLevel(
        len(level),
        *pack_first_children(first_children.cumsum(dtype=np.uint32)),
        _packed(lambda chunk: level.words[chunk].astype(np.uint64), len(level), word_width),
        _packed(codes, len(level), logprobs.width + backoffs.width),
        logprobs,
        backoffs,
    )


def _packed(source: Callable[[slice], UInt64s], size: int, width: int) -> UInt64s:
    pieces = map_chunks(lambda chunk: _bits.pack(source(chunk), width), slices(size, _CHUNK))
    return np.concatenate([*pieces, np.zeros(_PADDING_WORDS, np.uint64)])
