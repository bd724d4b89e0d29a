"""The words of an index as people type them: unstemmed, and one by one.

They are listed for each segment when first needed. A segment never changes, so after an `add`
only the new one is read. A list still has the words of deleted documents: it offers candidates,
which the caller looks for in the live index.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.locks import cached_property
from nlpcore.core.strings import Strings
from nlpcore.search.fields import joined_texts
from nlpcore.search.segments import Segment
from nlpcore.search.snapshot import Snapshot
from nlpcore.spelling.corrector import SpellingCorrector
from nlpcore.terms.term_counts import learn_terms
from nlpcore.text.scripts import has_unspaced

_MOST_SPELLED = 200_000  # The corrector of a segment knows this many of its commonest words.
_LONGEST_SPELLED = 30  # letters
_LAST_CHARACTER = "\U0010ffff"


class WordList:
    """Sorted words, and the number of documents that have each."""

    def __init__(self, words: Strings, counts: NDArray[Any]) -> None:
        self._words, self._counts = words, counts

    def starting_with(self, prefix: str, k: int) -> dict[str, int]:
        """The `k` commonest words that have a prefix."""
        start, stop = (bisect_left(self._words, x) for x in (prefix, prefix + _LAST_CHARACTER))
        return self._commonest(start, stop, k)

    def near(self, word: str, k: int) -> list[str]:
        """The `k` words of which this one is most probably a misspelling."""
        if self._corrector is None:
            return []
        return [found for found, _ in self._corrector.candidates(word, k)]

    def _commonest(self, start: int, stop: int, k: int) -> dict[str, int]:
        order = start + np.argsort(-self._counts[start:stop].astype(np.int64), kind="stable")[:k]
        words = self._words.take(order.astype(np.int32)).tolist()
        return dict(zip(words, self._counts[order].tolist(), strict=True))

    @cached_property
    def _corrector(self) -> SpellingCorrector | None:
        counts = self._commonest(0, len(self._words), _MOST_SPELLED)
        spelled = {word: count for word, count in counts.items() if is_spelled(word)}
        return SpellingCorrector().fit(spelled) if spelled else None


_lists: WeakKeyDictionary[Segment, list[WordList]] = WeakKeyDictionary()


def words_starting_with(snapshot: Snapshot, prefix: str, k: int) -> list[str]:
    """About the `k` commonest words of the index that have a prefix."""
    counts = Counter[str]()
    for words in _lists_of(snapshot):
        counts.update(words.starting_with(prefix, k))
    return [word for word, _ in counts.most_common(k)]


def words_near(snapshot: Snapshot, word: str, k: int) -> set[str]:
    """The `k` likeliest corrections of a word from each part of the index."""
    return {found for words in _lists_of(snapshot) for found in words.near(word, k)}


def is_spelled(word: str) -> bool:
    """Whether a term is a word of letters, such as a spelling corrector deals with."""
    return word.isalpha() and len(word) <= _LONGEST_SPELLED and not has_unspaced(word)


def _lists_of(snapshot: Snapshot) -> Iterator[WordList]:
    for segment in snapshot.segments:
        if segment not in _lists:
            _lists[segment] = _read(segment, snapshot)
        yield from _lists[segment]


def _read(segment: Segment, snapshot: Snapshot) -> list[WordList]:
    """The terms of each field, or where those are stems or n-grams, the words that are stored."""
    documents, analyzer = segment.documents, snapshot.analyzer
    if not analyzer.changes_words or documents.texts is None:
        return [WordList(*postings.terms()) for postings in segment.postings]
    texts = (
        joined_texts(documents.text_at(row), fields, snapshot.searched_fields)
        for row, fields in enumerate(documents.all_fields())
    )
    counts, vocabulary, _ = learn_terms(texts, analyzer.unrefined)
    order = np.argsort(np.array(list(vocabulary), object)).astype(np.int32)
    frequencies = counts.document_frequencies(len(vocabulary))
    return [WordList(vocabulary.strings.take(order), frequencies[order])]
