"""The phrases by which the items of benchmarks are recognised."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import xxhash

from nlpcore.core.arrays import Int32s, Int64s
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings
from nlpcore.curation.overlap._matching import Phrases, Words
from nlpcore.text.normalization import by_character
from nlpcore.text.term_splitter import CHARACTERS, split_terms

# Thai and its like are cut into letters, as Chinese is into characters, but those say far less.
_LETTERS_PER_WORD = 3

# Below this, offsets and the nodes of the tables have 32 bits.
_MOST_BYTES = 1 << 30


class NgramIndex:
    """An item's phrases are its n-grams, each of its parts as a whole, and all of them together.

    An n-gram of numbers alone is a phrase only of an item that has nothing else.

    Args:
        items: The parts of each, such as a question and its answer. N-grams run across them.
        min_words: A whole part or item with fewer words is no phrase.

    Attributes:
        too_short: The indices of the items that have no phrase.
        digest: It differs between indexes that find different things.
    """

    def __init__(self, items: Sequence[Sequence[str]], n: int, min_words: int) -> None:
        self._arguments = items, n, min_words
        parts = Strings(chain.from_iterable(items))
        if parts.size > _MOST_BYTES:
            raise InputError("one step takes at most 1 GiB of texts: divide them among several")
        words = _words_of(parts)
        item_offsets = words.offsets[np.cumsum([0, *map(len, items)])]
        firsts, stops = _phrases(words, item_offsets, n, min_words)
        owners = (item_offsets.searchsorted(firsts, "right") - 1).astype(np.int32)

        letters = words.letters[: words.bounds[-1]]
        arrays = letters, words.bounds[firsts], words.bounds[stops], owners
        self._phrases = Phrases(*arrays)
        self.too_short = np.flatnonzero(np.bincount(owners, minlength=len(items)) == 0)
        self.digest = [xxhash.xxh3_128_hexdigest(array.data) for array in arrays]

    def find(self, texts: Strings) -> tuple[Int32s, Strings]:
        """For each text, an item that it shares a phrase with or else -1, and that phrase."""
        words = _words_of(texts)
        items, firsts, stops = self._phrases.find(words)
        return items, words.spelt(firsts, stops)

    def __reduce__(self) -> tuple[Any, ...]:
        return NgramIndex, self._arguments


def _phrases(words: Words, item_offsets: Int64s, n: int, min_words: int) -> tuple[Int64s, Int64s]:
    """The first word of each phrase, ascending, and the word after its last."""
    is_lettered, is_thai_like = words.kinds()
    # Entry i of each is the sum over the words before word i. Lengths are in letters of Thai.
    length = np.concatenate([[0], np.where(is_thai_like, 1, _LETTERS_PER_WORD).cumsum()])
    lettered = np.concatenate([[0], is_lettered.cumsum()])

    item_sizes, stops = np.diff(item_offsets), length.searchsorted(length + n * _LETTERS_PER_WORD)
    firsts = np.flatnonzero(stops[:-1] <= item_offsets[1:].repeat(item_sizes))
    # One item that counts from 1 to 13 would otherwise match every calendar and list of pages.
    is_all_numbers = (np.diff(lettered[item_offsets]) == 0).repeat(item_sizes)
    firsts = firsts[(lettered[stops[firsts]] > lettered[firsts]) | is_all_numbers[firsts]]
    ranges = [(firsts, stops[firsts])]
    for offsets in words.offsets, item_offsets:
        is_long = np.diff(length[offsets]) >= min_words * _LETTERS_PER_WORD
        ranges.append((offsets[:-1][is_long], offsets[1:][is_long]))
    firsts, stops = map(np.concatenate, zip(*ranges, strict=True))
    order = firsts.argsort(kind="stable")
    return firsts[order], stops[order]


def _words_of(texts: Strings) -> Words:
    return Words(split_terms(_case_folding()(texts), True, CHARACTERS))


@cache
def _case_folding() -> Callable[[Strings], Strings]:
    """Lower case is not enough, as the capitals of ß are SS, and Turkish has two letters i."""
    return by_character(lambda letter: "i" if letter == "İ" else letter.upper().casefold())
