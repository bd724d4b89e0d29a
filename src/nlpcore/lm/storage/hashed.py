"""The form in which a model is scored and saved: a hash table for each order."""

from typing import Self

import numpy as np

from nlpcore.core import arrays, indexing
from nlpcore.core.arrays import Float32s, Int32s, UInt32s, UInt64s
from nlpcore.core.errors import ModelFileError
from nlpcore.core.progress import Progress
from nlpcore.core.sorting import sorted_keys
from nlpcore.core.storable import State
from nlpcore.core.threads import map_all, run_chunks, shared_pool, slices
from nlpcore.lm import trie
from nlpcore.lm._scoring import score_last_words
from nlpcore.lm.storage._hashed import HashTables
from nlpcore.lm.storage.filling import fill_table
from nlpcore.lm.storage.ngrams import Ngrams, word_nodes
from nlpcore.lm.trie import CHUNK_NGRAMS, NO_BACKOFFS, BackoffLevel, BackoffTrie


class HashedNgrams(Ngrams):
    """Starts with the unigrams; `add_table` then adds each higher order."""

    lookup: HashTables

    def __init__(
        self, order: int, unigrams: Float32s, has_suffixes: bool = False, penalty: float = 0
    ) -> None:
        self.unigrams = unigrams
        self.lookup = HashTables(order, unigrams, has_suffixes, penalty)
        self.sizes = [len(unigrams)]

    @classmethod
    def from_trie(cls, source: BackoffTrie) -> Self:
        hashed = cls(len(source.levels), source.unigrams(), source.has_suffixes, source.penalty)
        nodes = word_nodes(source.levels[0].words[:])
        with shared_pool(), Progress("Indexing", "n-grams", sum(source.sizes[1:])) as progress:
            for level in source.levels[1:]:
                hashed.add_table(len(level))
                is_top = level is source.levels[-1]
                nodes = fill_table(hashed.lookup.buckets[-1], level, is_top, nodes)
                progress.advance(len(level))
        return hashed

    @property
    def form(self) -> str:
        return "hashed"

    def add_table(self, size: int, spare: int = 0) -> None:
        trie.check_size(size + spare)
        self.lookup.add_empty(size + spare)
        self.sizes.append(size)

    def nodes_of(self, rows: Int32s) -> UInt32s:
        """The node of the n-gram in each row of word ids, or 0."""
        nodes = word_nodes(rows[:, 0])
        for order in range(2, rows.shape[1] + 1):
            nodes = self.lookup.find_all(order, nodes, rows[:, order - 1])[0]
        return nodes

    def to_trie(self) -> BackoffTrie:
        """Sort the n-grams into a trie. An entry that is only a prefix is scored by backing off."""
        lookup = self.lookup
        levels = [trie.unigram_level(self.unigrams, lookup.order == 1)]
        nodes = word_nodes(levels[0].words[:])
        with shared_pool(), Progress("Sorting", "n-grams", sum(self.sizes[1:])) as progress:
            for order in range(2, lookup.order + 1):
                level, nodes = self._read_level(order, nodes)
                levels.append(level)
                logprobs = level.logprobs[:]
                if len(blank := np.flatnonzero(np.isnan(logprobs)).astype(np.uint32)):
                    backed_off = score_last_words(lookup, trie.spell(levels, blank))
                    logprobs[blank] = np.minimum(backed_off, 0)
                progress.advance(len(level))
        levels[-1].backoffs = NO_BACKOFFS
        return BackoffTrie(levels, lookup.has_suffixes, lookup.penalty)

    def _read_level(self, order: int, parent_nodes: UInt32s) -> tuple[BackoffLevel, UInt32s]:
        keys = self._sorted_keys(order, parent_nodes)
        parents, words = trie.from_keys(keys)
        del keys
        arrays.check_indices("the words of a stored n-gram", words, len(self.unigrams))
        nodes = np.empty(len(words), np.uint32)
        logprobs, backoffs = np.empty((2, len(words)), np.float32)

        def read(chunk: slice) -> None:
            found = self.lookup.find_all(
                order, indexing.take(parent_nodes, parents[chunk]), words[chunk]
            )
            nodes[chunk], logprobs[chunk], backoffs[chunk] = found

        run_chunks(read, slices(len(words), CHUNK_NGRAMS))
        return BackoffLevel(parents, words, logprobs, backoffs), nodes

    def _sorted_keys(self, order: int, parent_nodes: UInt32s) -> UInt64s:
        """(index of the parent in its level, word) for each n-gram of an order."""
        ranks = np.zeros(int(parent_nodes.max(initial=0)) + 1, np.uint32)

        def rank(chunk: slice) -> None:
            ranks[parent_nodes[chunk]] = np.arange(chunk.start, chunk.stop, dtype=np.uint32)

        run_chunks(rank, slices(len(parent_nodes), 4 * CHUNK_NGRAMS))

        def ranked(chunk: slice) -> UInt64s:
            prefixes, words = self.lookup.entries(order, chunk.start, chunk.stop)
            if len(prefixes) and not (len(parent_nodes) and prefixes.max() < len(ranks)):
                raise ModelFileError(f"the model's {order}-grams are damaged")
            return trie.to_keys(indexing.take(ranks, prefixes.copy()), words)

        chunks = slices(len(self.lookup.buckets[order - 2]), 2 * CHUNK_NGRAMS)
        return sorted_keys(map_all(ranked, chunks))

    def _state(self) -> State:
        return self._common_state() | {"tables": self.lookup.buckets, "sizes": self.sizes}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        tables, sizes = state.pop("tables"), state.pop("sizes")
        hashed = cls(len(tables) + 1, **state)
        for table in tables:
            hashed.lookup.add(arrays.aligned(table))
        hashed.sizes = [int(size) for size in sizes]
        return hashed
