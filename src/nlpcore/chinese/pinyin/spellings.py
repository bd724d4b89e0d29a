"""What each run of typed letters may stand for: a syllable, one that sounds alike, or its start."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s, Int64s, offsets_of
from nlpcore.core.ragged import Ragged
from nlpcore.decode.trie import Trie

_USUAL_FUZZY = "z/zh", "c/ch", "s/sh", "n/l", "an/ang", "en/eng", "in/ing"
_FUZZY = *_USUAL_FUZZY, "f/h", "r/l", "k/g", "ian/iang", "uan/uang"

# The log10 probabilities of typing a similar sound, and of stopping within a syllable.
_FUZZY_SCORE, _UNFINISHED_SCORE = -1.0, -1.0

# A lexicon with more codes than this spells shapes, as Wubi does, and not sounds.
_MOST_SYLLABLES = 2000

_INITIAL_AND_FINAL = re.compile("([zcs]h|[^aeiouv]?)(.*)")
_ONLY_UMLAUT = re.compile("[jqxy]u(?:e|n|an)?|[ln]ve")  # Here ü may be typed as u or as v.


def fuzzy_pairs(fuzzy: bool | str | Iterable[str]) -> list[str]:
    """Check the option `fuzzy`, and return the pairs of sounds that it names."""
    if isinstance(fuzzy, bool):
        return list(_USUAL_FUZZY) if fuzzy else []
    known = {frozenset(pair.split("/")): pair for pair in _FUZZY}
    pairs = []
    for pair in fuzzy.split(",") if isinstance(fuzzy, str) else fuzzy:
        if (sounds := frozenset(str(pair).strip().split("/"))) not in known:
            raise ValueError(f"fuzzy= takes pairs among {', '.join(_FUZZY)}, unlike {pair!r}")
        pairs.append(known[sounds])
    return pairs


def are_sounds(syllables: Collection[str]) -> bool:
    return len(syllables) <= _MOST_SYLLABLES and all(map(str.isalpha, syllables))


class Spellings(NamedTuple):
    """A trie of letters, whose values are rows of symbols and their scores.

    Row r has the syllables that the letters spell, and row r + 1 those that they only start. Rows 0
    and 1 are empty. Row r runs from ``firsts[r]`` up to ``firsts[r + 1]``.
    """

    trie: Trie
    firsts: Int64s
    symbols: Int32s
    scores: Float32s

    @classmethod
    def of(cls, syllables: Collection[str], fuzzy: list[str]) -> Self:
        """Syllable i becomes symbol i + 1."""
        may_be_unfinished = are_sounds(syllables)
        found: dict[str, tuple[dict[int, float], ...]] = defaultdict(lambda: ({}, {}))
        for symbol, syllable in enumerate(syllables, 1):
            for spelling, score in _ways_to_type(syllable, fuzzy):
                found[spelling][0].setdefault(symbol, score)
                if may_be_unfinished:
                    for length in range(1, len(spelling)):
                        found[spelling[:length]][1].setdefault(symbol, score + _UNFINISHED_SCORE)
        rows = [{}, {}, *(row for pair in found.values() for row in pair)]
        letters = np.frombuffer("".join(found).encode("ascii"), np.uint8)
        trie, cells = Trie.of(Ragged.from_lengths(letters, list(map(len, found))), 256)
        trie.values[cells] = np.arange(2, len(rows), 2)
        return cls(
            trie,
            offsets_of(np.array(list(map(len, rows)))),
            np.array([symbol for row in rows for symbol in row], np.int32),
            np.array([score for row in rows for score in row.values()], np.float32),
        )


def _ways_to_type(syllable: str, fuzzy: list[str]) -> Iterator[tuple[str, float]]:
    """Yield spellings and their scores, the exact one first."""
    ways = [(syllable, 0.0)]
    if fuzzy and (parts := _INITIAL_AND_FINAL.fullmatch(syllable)):
        sounds = product(*(_alike(part, fuzzy) for part in parts.groups()))
        ways = [(initial + final, first + second) for (initial, first), (final, second) in sounds]
    for spelling, score in ways:
        yield spelling, score
        if _ONLY_UMLAUT.fullmatch(spelling):
            yield spelling.translate(str.maketrans("uv", "vu")), score


def _alike(sound: str, fuzzy: list[str]) -> list[tuple[str, float]]:
    pairs = (pair.split("/") for pair in fuzzy)
    others = (other for pair in pairs if sound in pair for other in pair if other != sound)
    return [(sound, 0.0), *((other, _FUZZY_SCORE) for other in others)]
