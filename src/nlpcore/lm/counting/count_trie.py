"""Building a count trie, from text or from other tries, within a workspace's memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nlpcore.core import columns
from nlpcore.core.arrays import Int32s
from nlpcore.core.columns import Column
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_all
from nlpcore.core.workspace import Workspace, fill, loaded
from nlpcore.lm.counting import merging, sentences, sorting, word_lists
from nlpcore.lm.counting.merging import Shard
from nlpcore.lm.symbols import MAX_SHARD_TOKENS, START, UNKNOWN
from nlpcore.lm.trie import COUNT_TYPES, CountLevel
from nlpcore.text.corpus import Corpus
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

# This covers a word's spelling, its slots in a table, and its item in each array indexed by word.
BYTES_PER_WORD = 200

# Bytes that every n-gram takes, and the further bytes while its order is being smoothed.
_BYTES_PER_NGRAM = 16
_SMOOTHING_BYTES = 32


class CountTrie(NamedTuple):
    levels: list[CountLevel]
    vocabulary: Vocabulary
    tokenizer: BaseTokenizer

    def predicted_tokens(self) -> int:
        """The words and sentence ends that were counted: all but ``<s>``."""
        words = self.levels[0].counts[:]
        return int(words.sum(dtype=np.int64)) - int(words[START])

    def smoothing_bytes(self) -> int:
        sizes = [len(level) for level in self.levels]
        return _BYTES_PER_NGRAM * sum(sizes) + _SMOOTHING_BYTES * max(sizes)


class WordChoice(NamedTuple):
    """Words that are not listed, or are too rare, are counted as ``<unk>``."""

    listed: Vocabulary | None
    min_count: int


def count_texts(
    texts: Texts, order: int, tokenizer: BaseTokenizer, choice: WordChoice, workspace: Workspace
) -> CountTrie:
    # At worst, every token starts a new n-gram of every order above 1.
    worst = max(sorting.BYTES_PER_TOKEN, _BYTES_PER_NGRAM * (order - 1) + _SMOOTHING_BYTES)
    tokens, seen = sentences.read_sentences(texts, tokenizer, workspace, worst)
    vocabulary = choice.listed or seen
    # A Corpus may have words that none of its texts use.
    if choice.min_count > 1 or (isinstance(texts, Corpus) and choice.listed is None):
        counts = sentences.word_counts(tokens, len(seen))
        vocabulary = word_lists.frequent_words(vocabulary, seen, counts, choice.min_count)
    if vocabulary is not seen:
        new_ids = vocabulary.ids(seen, UNKNOWN)
        fill(tokens, lambda chunk: new_ids.take(tokens[chunk]))
    workspace.set_aside(BYTES_PER_WORD * len(seen))
    if not workspace.on_disk:
        levels = list(sorting.count_ngrams(tokens[:], len(vocabulary), order))
    else:
        shards = _count_shards(tokens, len(vocabulary), order, workspace)
        levels = merging.merge(shards, len(vocabulary), workspace)
    return CountTrie(levels, vocabulary, tokenizer)


def merge_tries(parts: Sequence[CountTrie], choice: WordChoice, workspace: Workspace) -> CountTrie:
    """Merge count tries into the counts of all their texts together."""
    seen = Vocabulary()
    new_words = [seen.table.add(part.vocabulary.strings) for part in parts]
    vocabulary = choice.listed or seen
    if choice.min_count > 1:
        shards = list(map(Shard, (part.levels for part in parts), new_words))
        counts = merging.unigram_counts(shards, len(seen))
        vocabulary = word_lists.frequent_words(vocabulary, seen, counts, choice.min_count)
    new_ids = vocabulary.ids(seen, UNKNOWN)
    shards = [
        Shard(list(part.levels), _unless_unchanged(new_ids.take(words)))
        for part, words in zip(parts, new_words, strict=True)
    ]
    workspace.set_aside(BYTES_PER_WORD * len(seen))
    workspace.expect(merging.BYTES_PER_NGRAM * sum(len(x) for part in parts for x in part.levels))
    return CountTrie(
        merging.merge(shards, len(vocabulary), workspace), vocabulary, parts[0].tokenizer
    )


def _unless_unchanged(new_words: Int32s) -> Int32s | None:
    return None if np.array_equal(new_words, np.arange(len(new_words))) else new_words


def _count_shards(
    tokens: Column, vocabulary_size: int, order: int, workspace: Workspace
) -> list[Shard]:
    """Count as many tokens at a time as memory allows, and move each level to disk when done."""
    # Each shard has a level of all the words, so a smaller one would save nothing.
    size = min(max(workspace.room // sorting.BYTES_PER_TOKEN, vocabulary_size), MAX_SHARD_TOKENS)
    stores = [[workspace.growing(kind) for kind in COUNT_TYPES] for _ in range(order)]
    shards = []
    with Progress("Counting shards", "tokens", len(tokens)) as progress:
        for where in sentences.shards(tokens, size):
            counted = sorting.count_ngrams(
                loaded(columns.part(tokens, where)), vocabulary_size, order
            )
            levels = [_stored(level, store) for level, store in zip(counted, stores, strict=True)]
            shards.append(Shard(levels, None))
            progress.advance(where.stop - where.start)
    return shards


def _stored(level: CountLevel, store: list[columns.DiskArray]) -> CountLevel:
    """Append each column to its file. A file takes one write at a time, so each has a thread."""
    values = list(vars(level).values())
    return CountLevel(*map_all(lambda i: store[i].append(values[i]), range(len(store))))
