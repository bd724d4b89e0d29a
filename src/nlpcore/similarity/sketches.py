"""What is kept of a text in order to find its duplicates.

A text is the set of its shingles: runs of lower-cased words, or of characters in a script without
spaces. Signs and emoji are part of their words, and only the punctuation of prose is ignored. Its
keys, which come from MinHash, are likely to be shared by the texts that are like it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nlpcore.core.arrays import Int64s, Mask, UInt8s, UInt64s, offsets_of
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.locks import cached_property
from nlpcore.core.strings import Strings, Tokens
from nlpcore.core.threads import row_slices
from nlpcore.similarity import _sketching
from nlpcore.text.term_splitter import CHARACTERS_AND_SIGNS, split_terms

_RECALL = 0.995  # the share of pairs right at the threshold that must be found

# Texts are split this many bytes at a time, so that their words and hashes stay in the cache.
_PART_BYTES = 1 << 20
# A text counts for this much more, which bounds the keys of a part that has only short texts.
_TEXT_BYTES = 64


class Sketches(NamedTuple):
    """The shingles and the keys of some texts, end to end, and how many each text has."""

    hashes: UInt64s
    counts: Int64s
    keys: UInt64s
    key_counts: UInt8s

    def only(self, kept: Mask) -> "Sketches":
        return Sketches(
            self.hashes[kept.repeat(self.counts)],
            self.counts[kept],
            self.keys[kept.repeat(self.key_counts)],
            self.key_counts[kept],
        )


class Frame(NamedTuple):
    """`Sketches` that are fetched only while they are in use, and their sizes."""

    records: int
    hashes: int
    keys: int
    load: Callable[[], Sketches]

    @classmethod
    def of(cls, sketches: Sketches) -> Self:
        sizes = len(sketches.counts), len(sketches.hashes), len(sketches.keys)
        return cls(*sizes, lambda: sketches)


def firsts_of(frames: Sequence[Frame]) -> list[int]:
    """The index of each frame's first record, and then the number of records."""
    firsts: list[int] = offsets_of(np.array([x.records for x in frames], np.int64)).tolist()
    return firsts


@dataclass(frozen=True)
class Sketcher:
    """What makes two texts duplicates. Only the sketches of equal sketchers can be compared."""

    threshold: float
    shingle_size: int
    exact: bool

    @classmethod
    def checked(cls, threshold: float = 0.8, shingle_size: int = 3, exact: bool = False) -> Self:
        threshold = float(check_number("threshold", threshold, 0.05, 1))
        shingle_size = check_integer("shingle_size", shingle_size, 1, 100)
        return cls(1.0, 0, True) if exact else cls(threshold, shingle_size, False)

    @cached_property
    def band_size(self) -> int:
        """Longer bands propose fewer pairs. A pair shares one of n hashes with probability J^n."""
        size, least = _sketching.SIGNATURE_SIZE, self.threshold
        return max(n for n in range(1, 17) if 1 - (1 - least**n) ** (size // n) >= _RECALL)

    def sketches(self, texts: Strings) -> list[Sketches]:
        """Those of one part of the texts after another."""
        if isinstance(texts, Tokens):
            if self.exact:
                raise TypeError("exact= compares texts, not lists of tokens")
            return [self._sketch(texts)]
        parts = row_slices(offsets_of(texts.lengths() + _TEXT_BYTES), _PART_BYTES)
        return [self._sketch(texts.part(part.start, part.stop)) for part in parts]

    def _sketch(self, texts: Strings) -> Sketches:
        sets = _sketching.digests(texts) if self.exact else shingles_of(texts, self.shingle_size)
        # A set of n shingles has an index of at most n / (n + 1) with any other set. So small sets
        # match only their equals, and need no signature.
        most_exact = math.ceil(self.threshold / (1 - self.threshold + 1e-15) - 1e-6) - 1
        return Sketches(*sets, *_sketching.bucket_keys(*sets, self.band_size, most_exact))


def shingles_of(texts: Strings, size: int) -> tuple[UInt64s, Int64s]:
    """The hashes of each text's shingles, and their number. Tokens are taken as they are."""
    if isinstance(texts, Tokens):
        return _sketching.shingles(texts, size, False)
    return _sketching.shingles(split_terms(texts, True, CHARACTERS_AND_SIGNS), size, True)
