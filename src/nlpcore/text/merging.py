"""Merging the words that threads find in their chunks into one vocabulary.

Ids follow first occurrence, so only one thread may add words, a chunk after another. But a word
that has an id keeps it. So each thread looks up the words of its own chunk, and leaves only those
that it does not find. Which these are depends on timing, and the ids do not.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from nlpcore.core.arrays import Int32s
from nlpcore.core.config import thread_count
from nlpcore.core.strings import Strings
from nlpcore.text.sources import Texts, map_rows
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.text.word_table import WordTable

Result = TypeVar("Result")

# Adding must wait for the look-ups that are under way, so it is done for a batch of chunks, which
# has one for every so many threads.
_THREADS_PER_BATCHED_CHUNK = 4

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
    if not (batch_size := thread_count() // _THREADS_PER_BATCHED_CHUNK):
        # So few threads do not outrun the one that adds.
        for result, words in map_rows(work, chunks, description, source):
            yield result, growing.table.add(words)
        return

    table = _SharedTable(growing.table)

    def work_and_look_up(chunk: Strings) -> tuple[Result, _Found]:
        result, words = work(chunk)
        return result, table.look_up(words)

    for batch in _batches(map_rows(work_and_look_up, chunks, description, source), batch_size):
        table.add_missing(found for _, found in batch)
        yield from ((result, found.ids) for result, found in batch)


class _Found(NamedTuple):
    ids: Int32s
    missing: Int32s  # the indices of the words that have no id yet
    missing_words: Strings


class _SharedTable:
    """A table that any number of threads read at once, except while one adds to it."""

    def __init__(self, table: WordTable) -> None:
        self._table, self._gate = table, threading.Lock()
        self._readers: list[threading.Lock] = []  # Each is held until its look-up is over.

    def look_up(self, words: Strings) -> _Found:
        reader = threading.Lock()
        with reader:
            with self._gate:
                self._readers.append(reader)
            ids = self._table.find(words, -1)
        missing = np.flatnonzero(ids < 0).astype(np.int32)
        return _Found(ids, missing, words.take(missing))

    def add_missing(self, batch: Iterable[_Found]) -> None:
        with self._gate:
            while self._readers:
                self._readers.pop().acquire()
            for found in batch:
                found.ids.put(found.missing, self._table.add(found.missing_words))


def _batches(items: Iterator[Result], size: int) -> Iterator[list[Result]]:
    """Runs of `size` items. An error comes in its turn, after the items before it."""
    batch: list[Result] = []
    try:
        for item in items:
            batch.append(item)
            if len(batch) == size:
                yield batch
                batch = []
    except Exception:
        yield batch
        raise
    yield batch
