"""Correcting each word by itself, with its frequency as the prior."""

import math
from itertools import chain

from nlpcore.spelling._distances import MAX_LETTERS
from nlpcore.spelling.dictionary import DOUBT_SCORES, Dictionary
from nlpcore.spelling.spacing import Spacing
from nlpcore.spelling.words import (
    APOSTROPHE,
    TOKEN,
    Doubt,
    cased_like,
    doubt_at,
    is_correctable,
    key_of,
)

USUAL_RATE = 0.05

# An unknown word may be right. Its log10 score is the first of these, plus the second per letter.
_NEW_WORD, _NEW_LETTER = -5.5, -0.5
_LONG = 10  # Against a split, each letter past these counts twice, as few words are so long.
_SHORTEST = 3  # Without context, a shorter word is too near too many others.


class IsolatedCorrector:
    def __init__(self, dictionary: Dictionary, error_rate: float) -> None:
        # The bias is added to the log10 score of every change.
        self._dictionary, self._bias = dictionary, math.log10(error_rate / USUAL_RATE)
        self._spacing = Spacing(dictionary, self._bias)

    def correct(self, texts: list[str], only_spaces: bool = False) -> list[str]:
        """Correct the texts in place. With `only_spaces`, only split and join words."""
        rows = list(map(TOKEN.split, texts))
        for index in self._spacing.join(rows):
            texts[index] = "".join(rows[index])
        tokens = set(chain.from_iterable(parts[1::2] for parts in rows))
        # Doubt can only keep a word, so the place of one that stays without it does not matter.
        changes = {
            token: new
            for token in tokens - self._dictionary.ids.keys()
            if (new := self.corrected(token, Doubt.NONE)) != token
            if " " in new or not only_spaces
        }
        for index, parts in enumerate(rows):
            if not changes.keys().isdisjoint(parts):
                new_parts = parts.copy()
                for at in range(1, len(parts), 2):
                    if (token := parts[at]) in changes:
                        doubt = doubt_at(parts, at)
                        new_parts[at] = self.corrected(token, doubt) if doubt else changes[token]
                texts[index] = "".join(new_parts)
        return texts

    def corrected(self, token: str, doubt: Doubt) -> str:
        dictionary = self._dictionary
        is_plain = token.isascii() and token.islower() and token.isalpha()
        key = token if is_plain else key_of(token)
        if not _SHORTEST <= len(key) <= MAX_LETTERS or key in dictionary.ids:
            return token
        if not is_plain and (dictionary.knows(key) or not is_correctable(token)):
            return token
        staying = _NEW_WORD + _NEW_LETTER * len(key) + DOUBT_SCORES[doubt] - self._bias
        id, score = dictionary.best(key, -math.inf if "'" in key else staying)
        if "'" in key and not (
            id >= 0 and key.endswith(("'t", "'nt")) and "'" in dictionary.forms[id]
        ):
            return self._corrected_part(token, doubt)
        is_better = id >= 0 and score > staying
        least = score if is_better else staying + _NEW_LETTER * max(len(key) - _LONG, 0)
        if doubt < Doubt.NAME and (split := self._spacing.split(key, least)):
            return cased_like(token, " ".join(split))
        if not is_better:
            return token
        return dictionary.forms[id] if is_plain else cased_like(token, dictionary.forms[id])

    def _corrected_part(self, token: str, doubt: Doubt) -> str:
        """Keep an elision or a clitic, as in l'économie and dog's, and correct the rest."""
        parts = APOSTROPHE.split(token)
        at = max(reversed(range(len(parts))), key=lambda at: len(parts[at]))
        parts[at] = self.corrected(parts[at], max(doubt, Doubt.SOME) if at else doubt)
        return "".join(parts)
