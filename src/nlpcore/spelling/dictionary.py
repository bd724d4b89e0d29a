"""The words that a corrector knows, and the search for those near a typed one."""

from nlpcore.core.arrays import Float32s, Int32s, UInt8s
from nlpcore.spelling import _suggesting
from nlpcore.spelling._distances import MAX_LETTERS
from nlpcore.spelling.errors import Alphabet
from nlpcore.spelling.words import CONTRACTION, keys_of, plain_spellings, without_accents
from nlpcore.text.vocabulary import Vocabulary

# Added to the log10 score of an unknown word that stays, for each `Doubt`.
DOUBT_SCORES = 0.0, 3.0, 4.5, 99.0

# Frequent words are misspelled less often than they are used, so frequency counts for less.
PRIOR_WEIGHT = 0.7
_PLAINLY_SPELLED = -0.5  # the log10 probability that a word is typed in plain letters


class Dictionary:
    """`frequencies` are log10, and `costs` those of the edits between an `Alphabet`'s letters."""

    def __init__(
        self, words: Vocabulary, frequencies: Float32s, letters: str, costs: UInt8s
    ) -> None:
        self.forms, self.frequencies = list(words), frequencies
        alphabet, keys = Alphabet(letters), keys_of(self.forms)
        grams = 1 + alphabet.classes + alphabet.classes**2
        if costs.shape != (grams, grams) or len(frequencies) != len(keys):
            raise ValueError("its tables do not fit its words")
        if not all(keys) or max(map(len, keys)) > MAX_LETTERS:
            raise ValueError("one of its words is empty or too long")
        spelled, self.priors = alphabet.spell(keys), PRIOR_WEIGHT * frequencies
        tables = self.priors, alphabet.numbers, costs, alphabet.classes
        self._suggester = _suggesting.Suggester(spelled.values, spelled.offsets, *tables)
        self.ids = dict(zip(keys, range(len(keys)), strict=True))
        # Of words with the same plain spelling, the most frequent is entered last.
        marked = [
            (key, id) for key, id in reversed(self.ids.items()) if not key.isascii() or "'" in key
        ]
        self._by_plain_spelling = {
            plain: id for key, id in marked for plain in plain_spellings(key)
        }

    def knows(self, key: str) -> bool:
        """Whether a word is listed, or is a listed one with accents, an elision or 's added."""
        if key in self.ids or (not key.isascii() and without_accents(key) in self.ids):
            return True
        if "'" not in key:
            return False
        if CONTRACTION.fullmatch(key):
            return True
        is_misplaced = CONTRACTION.fullmatch(key.replace("'nt", "n't"))
        return not is_misplaced and self.knows(max(reversed(key.split("'")), key=len))

    def best(self, key: str, least: float) -> tuple[int, float]:
        """The id of the word that was most probably meant, and its score with its prior.

        The id may be -1 if no word scores `least`.
        """
        if (id := self._by_plain_spelling.get(key)) is not None:
            return id, float(self.priors[id]) + _PLAINLY_SPELLED
        return self._suggester.best(key, least)

    def suggest(self, keys: list[str], k: int) -> tuple[Int32s, Float32s]:
        """For each word, `k` ids, best first and then -1, and log10 P(typed | each of those)."""
        ids, slips = self._suggester.suggest(keys, k)
        for row, key in enumerate(keys if self._by_plain_spelling else ()):
            if (id := self._by_plain_spelling.get(key)) is not None and key not in self.ids:
                is_other = ids[row] != id
                ids[row] = [id, *ids[row, is_other]][:k]
                slips[row] = [_PLAINLY_SPELLED, *slips[row, is_other]][:k]
        return ids, slips
