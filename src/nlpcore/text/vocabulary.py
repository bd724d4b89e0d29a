"""The two-way map between words and ids."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from numbers import Integral
from typing import Self

import numpy as np

from nlpcore.core.arrays import Int32s, Int64s, Mask
from nlpcore.core.config import thread_count
from nlpcore.core.storable import State, Storable
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_all, slices
from nlpcore.text._rewriting import sort_keys
from nlpcore.text.word_table import WordTable

# Sorting fewer words than this is not worth a thread.
_WORDS_PER_PART = 1 << 13


class Vocabulary(Mapping[str, int], Storable):
    """An immutable map from word to id. It iterates its words in id order.

    Args:
        words: Each distinct word takes the next id, from 0. A map to the ids from 0 keeps them.
    """

    _loaded = Strings()  # the words as a file has them, which processes can share

    def __init__(self, words: Iterable[str] = ()) -> None:
        if isinstance(words, dict) and _are_ids(list(words.values())):
            words = sorted(words, key=words.__getitem__)
        self.table = WordTable()
        self.table.add(as_strings(words))

    @classmethod
    def from_strings(cls, *groups: Strings) -> Self:
        """The vocabulary of some packed words, which are not turned into Python objects."""
        vocabulary = cls.__new__(cls)
        vocabulary.table = WordTable(sum(map(len, groups)))
        for words in groups:
            vocabulary.table.add(words)
        return vocabulary

    def only(self, kept: Mask) -> Self:
        """The words where the mask is true, numbered anew."""
        return self.from_strings(self.strings.take(np.flatnonzero(kept).astype(np.int32)))

    @property
    def strings(self) -> Strings:
        """The words in id order, packed for kernels."""
        return self.table.words

    def word(self, id: int) -> str:
        """The word with this id."""
        return self.strings[id]

    def ids(self, words: Iterable[str], missing: int = -1) -> Int32s:
        """The id of each word, or `missing`."""
        return self.table.find(as_strings(words), missing)

    def __getitem__(self, word: str) -> int:
        if (found := self.table.get(word)) < 0:
            raise KeyError(word)
        return found

    def __contains__(self, word: object) -> bool:
        return self.table.get(word) >= 0

    def __iter__(self) -> Iterator[str]:
        return iter(self.strings.tolist())

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"

    def _state(self) -> State:
        words = self._loaded if len(self._loaded) == len(self) else self.strings
        data, lengths = words.to_arrays()
        return {"bytes": data, "lengths": lengths}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        words = Strings.from_arrays(state["bytes"], state["lengths"])
        vocabulary = cls.from_strings(words)
        if len(vocabulary) != len(words):
            raise ValueError("its vocabulary repeats a word")
        if not state["bytes"].flags.writeable:
            vocabulary._loaded = words
        return vocabulary


def alphabetical_order(words: Strings, indices: Int64s) -> Int64s:
    """Some distinct words, sorted by code point. Each thread sorts a range of the alphabet."""
    parts = min(len(indices) // _WORDS_PER_PART, thread_count(), 256)
    if parts < 2:
        return _sorted(words, indices)
    sample = np.sort(sort_keys(words, indices[:: _WORDS_PER_PART // 64].copy(), 0))
    limits = sample[np.arange(1, parts) * len(sample) // parts]

    def deal(chunk: slice) -> list[Int64s]:
        ranges = limits.searchsorted(sort_keys(words, indices[chunk], 0)).astype(np.uint8)
        ends = np.bincount(ranges, minlength=parts).cumsum().tolist()
        dealt = indices[chunk][ranges.argsort(kind="stable")]
        return [dealt[start:end] for start, end in pairwise([0, *ends])]

    hands = zip(*map_all(deal, slices(len(indices), -(-len(indices) // parts))), strict=True)
    return np.concatenate(map_all(lambda hand: _sorted(words, np.concatenate(hand)), [*hands]))


def _sorted(words: Strings, indices: Int64s) -> Int64s:
    """Each round sorts the words that still tie, by their next seven bytes."""
    order, tied = indices.copy(), np.arange(len(indices))
    groups, skipped = np.zeros(len(indices), np.int64), 0
    while len(tied):
        keys = sort_keys(words, order[tied], skipped)
        by_key = np.lexsort((keys, groups)) if skipped else keys.argsort()
        order[tied], keys = order[tied][by_key], keys[by_key]
        is_new = np.append(True, (keys[1:] != keys[:-1]) | (groups[1:] != groups[:-1]))
        goes_on = ~(is_new & np.append(is_new[1:], True))
        tied, groups, skipped = tied[goes_on], is_new.cumsum()[goes_on], skipped + 7
    return order


def _are_ids(values: list[object]) -> bool:
    """Whether the values of a dict are the ids from 0, and so not counts."""
    return all(isinstance(x, Integral) for x in values) and set(values) == set(range(len(values)))


def as_strings(words: Iterable[str]) -> Strings:
    if isinstance(words, str):
        raise TypeError("expected a list of words, not one str")
    if hasattr(words, "columns"):
        raise TypeError("expected a list of words, not a table: pass one of its columns")
    return words.strings if isinstance(words, Vocabulary) else Strings(words)
