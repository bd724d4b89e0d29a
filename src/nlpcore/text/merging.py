"""Merging the words that threads find in their chunks into one vocabulary.

Ids follow first occurrence, so only one thread may add words, a chunk after another. But a word
that has an id keeps it. So each thread looks up the words of its own chunk in an earlier copy of
the table, which needs no lock, and leaves only those that it does not find. Which these are depends
on timing, and the ids do not.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from nlpcore.core.arrays import Int32s
from nlpcore.core.config import thread_count
from nlpcore.core.strings import Strings
from nlpcore.text.sources import Texts, map_rows
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.text.word_table import WordTable

Result = TypeVar("Result")

# Fewer threads than this do not outrun the one that adds.
_FEWEST_THREADS_THAT_LOOK_UP = 4
# The first words are the frequent ones, so a larger copy would find few more for its memory.
_MOST_COPIED_WORDS = 2_000_000

# A table grows under the GIL, so it starts with room for the words that a chunk of prose has.
_TOKENS_PER_WORD, _MOST_EXPECTED_WORDS = 16, 1 << 15


def number_locally(tokens: Strings) -> tuple[Int32s, Strings]:
    """The index of each token among the distinct ones, and those, in order of first occurrence."""
    table = WordTable(min(len(tokens) // _TOKENS_PER_WORD, _MOST_EXPECTED_WORDS))
    return table.add(tokens), table.words


def map_numbering(
    work: Callable[[Strings], tuple[Result, Strings]],
    chunks: Iterable[Strings],
    description: str,
    source: Texts,
    growing: Vocabulary,
) -> Iterator[tuple[Result, Int32s]]:
    """`map_rows` for work that also returns words. Yields each result with the ids of its words."""
    table = growing.table
    if thread_count() < _FEWEST_THREADS_THAT_LOOK_UP:
        for result, words in map_rows(work, chunks, description, source):
            yield result, table.add(words)
        return

    copy, misses = WordTable(), 0

    def work_and_look_up(chunk: Strings) -> tuple[Result, Int32s, Int32s, Strings]:
        result, words = work(chunk)
        ids = copy.find(words, -1)
        missing = np.flatnonzero(ids < 0).astype(np.int32)
        return result, ids, missing, words.take(missing)

    for result, ids, missing, words in map_rows(work_and_look_up, chunks, description, source):
        # A new copy costs about as much as the misses since the last have.
        if misses >= (size := min(len(table), _MOST_COPIED_WORDS)) > len(copy):
            copy, misses = Vocabulary.from_strings(table.words.part(0, size)).table, 0
        ids[missing], misses = table.add(words), misses + len(missing)
        yield result, ids
