"""How probable each slip is, in a word that has one. ``_distances.pyx`` describes the model."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise, permutations, product

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float64s, UInt8s, UInt32s
from nlpcore.core.ragged import Ragged
from nlpcore.spelling._distances import COST_STEPS, MAX_LETTERS, count_errors

_MAX_CLASSES = 48  # the table of costs grows with the fourth power of this
_MAX_EDITS = 3  # a pair that is further apart is more a wrong word than a slip
_DEFAULT_WEIGHT = 100  # the default probabilities count as this many occurrences

_VOWELS = "aeiouy"
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_SOUND_ALIKE = ("c k q ck", "c s z sc", "f ph gh", "f v", "g j dg", "d t", "b p", "m n", "x ks cs",
                "ee ea ie ei", "u oo ou w", "w wh", "ti si ci sh")  # fmt: skip


class Alphabet:
    """Numbers the letters of a dictionary from 1, the most frequent first."""

    def __init__(self, letters: str) -> None:
        self.letters, self.classes = letters, min(len(letters) + 2, _MAX_CLASSES)
        points = np.array(list(map(ord, letters)))
        self.numbers = np.full(points.max() + 2, len(letters) + 1, np.uint16)
        self.numbers[points] = np.arange(1, len(letters) + 1)

    @classmethod
    def of(cls, text: str) -> "Alphabet":
        counts = np.bincount(_code_points(text))
        points = np.flatnonzero(counts)
        ranked = points[np.argsort(-counts[points], kind="stable")]
        return cls("".join(map(chr, ranked[: 2**16 - 2].tolist())))

    def spell(self, words: Sequence[str]) -> Ragged[np.uint16]:
        """Return each word's letter numbers, between two boundary marks."""
        points = _code_points("".join(words))
        plain = Ragged.from_lengths(self.numbers.take(points, mode="clip"), list(map(len, words)))
        letters: NDArray[np.uint16] = np.insert(plain.values, plain.offsets.repeat(2)[1:-1], 0)
        return Ragged.from_lengths(letters, plain.lengths + 2)

    def gram(self, text: str) -> int | None:
        """Number up to two letters as ``gram_of`` does, or return None if one has no own costs."""
        number = 0
        for letter in text:
            if not 0 <= (index := self.letters.find(letter)) < self.classes - 2:
                return None
            number = number * self.classes + index + 2
        return number


def _code_points(text: str) -> UInt32s:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def error_costs(alphabet: Alphabet, pairs: Iterable[tuple[str, str]]) -> UInt8s:
    """Estimate edit costs from wrong and right words. Where those are few, the defaults prevail."""
    probabilities = _defaults(alphabet)
    words = [word for pair in pairs if max(map(len, pair)) <= MAX_LETTERS for word in pair]
    if words:
        spelled = alphabet.spell(words)
        errors, meant = count_errors(alphabet.classes, spelled.values, spelled.offsets, _MAX_EDITS)
        probabilities = (errors + _DEFAULT_WEIGHT * probabilities) / (meant + _DEFAULT_WEIGHT)
    costs = np.rint(-COST_STEPS * np.log10(probabilities.clip(1e-30, 1)))
    return np.asarray(costs.clip(0, 255), np.uint8)


def _defaults(alphabet: Alphabet) -> Float64s:
    """Return rough probabilities [typed, meant] for English, which harm no other language."""
    size = 1 + alphabet.classes + alphabet.classes**2
    table, single = np.zeros((size, size)), slice(2, 1 + alphabet.classes)
    table[single, single], table[0, single], table[single, 0] = 2e-4, 8e-3, 5e-4

    def allow(probability: float, slips: Iterable[Sequence[str]]) -> None:
        for meant, typed in slips:
            cell = alphabet.gram(typed), alphabet.gram(meant)
            if cell[0] is not None and cell[1] is not None:
                table[cell[0], cell[1]] = max(table[cell[0], cell[1]], probability)

    letters = alphabet.letters[: alphabet.classes - 2]
    neighbours = [pair for row in _KEYBOARD for pair in pairwise(row)]
    for upper, lower in pairwise(_KEYBOARD):
        neighbours += [*zip(upper, lower, strict=False), *zip(upper[1:], lower, strict=False)]
    allow(1e-3, [*neighbours, *(pair[::-1] for pair in neighbours)])
    allow(1e-2, permutations(_VOWELS, 2))
    allow(2e-2, ((vowel, "") for vowel in _VOWELS + "h'"))
    allow(3e-3, (("", vowel) for vowel in _VOWELS))
    allow(8e-3, (pair for group in _SOUND_ALIKE for pair in permutations(group.split(), 2)))
    allow(1e-2, ((a + b, b + a) for a, b in product(letters, repeat=2)))
    allow(2e-1, ((2 * letter, letter) for letter in letters))
    allow(2e-2, ((letter, 2 * letter) for letter in letters))
    allow(2e-1, ((letter, unicodedata.normalize("NFD", letter)[0]) for letter in letters))
    return table
