"""What a segmenter knows of each code point: its kind, and the form that models see."""

from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.chinese.segmentation._folding import folded_tokens
from nlpcore.chinese.segmentation._units import CODES, Kind, spell
from nlpcore.chinese.shipped import shipped
from nlpcore.core.arrays import Scalar, UInt32s
from nlpcore.core.ragged import Ragged
from nlpcore.core.storable import State, Storable
from nlpcore.core.strings import Strings, Tokens

CODE_POINTS = 0x110000


class Characters(Storable):
    """The table of ``Text`` in ``_units.pxd``, stored as runs of equal entries.

    Each model keeps its own copy, so that a newer Unicode does not change its results.
    """

    def __init__(self, entries: UInt32s, lengths: UInt32s) -> None:
        if lengths.dtype != np.uint32 or lengths.sum(dtype=np.uint64) != CODE_POINTS:
            raise ValueError("its character table has the wrong size")
        if entries.dtype != np.uint32 or entries.max() >> 16 > Kind.MARK:
            raise ValueError("its character table has an unknown kind")
        self._runs = {"entries": entries, "lengths": lengths}
        self.table = entries.repeat(lengths)

    @classmethod
    @cache
    def shipped(cls) -> Self:
        return cls.load(shipped("characters"))

    def fold(self, words: Strings) -> Ragged[np.uint32]:
        return spell(self.table, words, False)[0]

    def form_of(self, character: str) -> str:
        """The form that models see, which for a Traditional character is the Simplified one."""
        return chr(ord(character) ^ int(self.table[ord(character)]) & 0xFFFF)

    def fold_tokens(self, tokens: Tokens) -> Tokens:
        return folded_tokens(self.table, tokens)

    def _state(self) -> State:
        return self._runs


def number_codes(codes: UInt32s) -> UInt32s:
    """For every code, its place in `codes`, or 0."""
    symbols = np.zeros(CODES, np.uint32)
    symbols[codes] = np.arange(len(codes))
    return symbols


def by_frequency(codes: NDArray[Scalar]) -> NDArray[Scalar]:
    """The distinct codes. With the frequent ones first, the hot cells of a trie lie together."""
    distinct, counts = np.unique(codes, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")]
