"""The form in which a model is scored and saved: a hash table for each order."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from nlpcore.core import arrays
from nlpcore.core.arrays import Float32s, Int32s, UInt32s, UInt64s
from nlpcore.core.errors import InputError, ModelFileError
from nlpcore.core.progress import Progress
from nlpcore.core.storable import State, Storable
from nlpcore.core.threads import map_chunks, run_chunks, slices
from nlpcore.lm import trie
from nlpcore.lm._hashed import HashTables
from nlpcore.lm._scoring import score_last_words
from nlpcore.lm.symbols import MAX_NGRAMS
from nlpcore.lm.trie import CHUNK_NGRAMS, BackoffLevel


class HashedNgrams(Storable):
    """Starts with the unigrams; `add_table` then adds each higher order."""

    def __init__(self, order: int, unigrams: Float32s, has_suffixes: bool = False) -> None:
        self.unigrams = unigrams
        self.lookup = HashTables(order, unigrams, has_suffixes)
        self.sizes = [len(unigrams)]

    @classmethod
    def from_levels(cls, levels: Sequence[BackoffLevel]) -> Self:
        unigrams = np.zeros((len(levels[0]), 2), np.float32)
        unigrams[:, 0] = levels[0].logprobs
        unigrams[: len(levels[0].backoffs), 1] = levels[0].backoffs
        hashed = cls(len(levels), unigrams, has_suffixes=True)
        nodes = _word_nodes(levels[0].words)
        with Progress("Indexing", "n-grams", sum(map(len, levels[1:]))) as progress:
            for level in levels[1:]:
                nodes = hashed._add_level(level, nodes, progress)
        return hashed

    def add_table(self, size: int, spare: int = 0) -> None:
        if size + spare > MAX_NGRAMS:
            raise InputError(f"an order holds at most {MAX_NGRAMS:,} n-grams, not {size:,}")
        self.lookup.add_empty(size + spare)
        self.sizes.append(size)

    def nodes_of(self, rows: Int32s) -> UInt32s:
        """The node of the n-gram in each row of word ids, or 0."""
        nodes = _word_nodes(rows[:, 0])
        for order in range(2, rows.shape[1] + 1):
            nodes = self.lookup.find_all(order, nodes, rows[:, order - 1])[0]
        return nodes

    def to_levels(self) -> list[BackoffLevel]:
        """The same model as a trie, in which even a mere prefix has a probability."""
        size = len(self.unigrams)
        logprobs, backoffs = self.unigrams.T.copy()
        words = np.arange(size, dtype=np.int32)
        levels = [BackoffLevel(np.zeros(size, np.uint32), words, logprobs, backoffs)]
        nodes = _word_nodes(words)
        with Progress("Sorting", "n-grams", sum(self.sizes[1:])) as progress:
            for order in range(2, self.lookup.order + 1):
                level, nodes = self._read_level(order, nodes)
                levels.append(level)
                if len(blank := np.flatnonzero(np.isnan(level.logprobs)).astype(np.uint32)):
                    backed_off = score_last_words(self.lookup, trie.spell(levels, blank))
                    level.logprobs[blank] = np.minimum(backed_off, 0)
                progress.advance(len(level))
        levels[-1].backoffs = np.empty(0, np.float32)
        return levels

    @property
    def nbytes(self) -> int:
        return self.unigrams.nbytes + sum(table.nbytes for table in self.lookup.buckets)

    def _add_level(self, level: BackoffLevel, parent_nodes: UInt32s, progress: Progress) -> UInt32s:
        self.add_table(len(level))
        order = len(self.sizes)
        nodes = np.empty(len(level.backoffs), np.uint32)
        chunks = slices(len(level), CHUNK_NGRAMS)
        # One thread inserts, so that the layout is the same on every run.
        prefixes = map_chunks(lambda chunk: parent_nodes.take(level.parents[chunk]), chunks)
        for chunk, prefix in zip(chunks, prefixes, strict=True):
            placed = self.lookup.insert(
                order, prefix, level.words[chunk], level.logprobs[chunk], level.backoffs[chunk]
            )
            if len(nodes):
                nodes[chunk] = placed
            progress.advance(len(placed))
        return nodes

    def _read_level(self, order: int, parent_nodes: UInt32s) -> tuple[BackoffLevel, UInt32s]:
        keys = self._sorted_keys(order, parent_nodes)
        parents, words = keys.view(np.uint32)[1::2].copy(), keys.view(np.int32)[::2].copy()
        del keys
        arrays.check_indices("the words of a stored n-gram", words, len(self.unigrams))
        nodes = np.empty(len(words), np.uint32)
        logprobs, backoffs = np.empty((2, len(words)), np.float32)

        def read(chunk: slice) -> None:
            found = self.lookup.find_all(order, parent_nodes.take(parents[chunk]), words[chunk])
            nodes[chunk], logprobs[chunk], backoffs[chunk] = found

        run_chunks(read, slices(len(words), CHUNK_NGRAMS))
        return BackoffLevel(parents, words, logprobs, backoffs), nodes

    def _sorted_keys(self, order: int, parent_nodes: UInt32s) -> UInt64s:
        """(index of the parent in its level, word) for each n-gram of an order."""
        ranks = np.zeros(int(parent_nodes.max(initial=0)) + 1, np.uint32)
        ranks[parent_nodes] = np.arange(len(parent_nodes), dtype=np.uint32)

        def ranked(chunk: slice) -> UInt64s:
            prefixes, words = self.lookup.entries(order, chunk.start, chunk.stop)
            if len(prefixes) and not (len(parent_nodes) and prefixes.max() < len(ranks)):
                raise ModelFileError(f"the model's {order}-grams are damaged")
            return np.column_stack([words.view(np.uint32), ranks[prefixes]]).view(np.uint64).ravel()

        chunks = slices(len(self.lookup.buckets[order - 2]), 2 * CHUNK_NGRAMS)
        keys = arrays.joined(list(map_chunks(ranked, chunks)), np.uint64)
        keys.sort()
        return keys

    def _state(self) -> State:
        return {
            "unigrams": self.unigrams,
            "tables": self.lookup.buckets,
            "sizes": self.sizes,
            "has_suffixes": self.lookup.has_suffixes,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        hashed = cls(len(state["tables"]) + 1, state["unigrams"], state["has_suffixes"])
        for table in state["tables"]:
            hashed.lookup.add(arrays.aligned(table))
        hashed.sizes = [int(size) for size in state["sizes"]]
        return hashed


def _word_nodes(words: Int32s) -> UInt32s:
    return (words + np.int32(1)).view(np.uint32)
