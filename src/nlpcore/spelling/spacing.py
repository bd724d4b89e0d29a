"""Spaces that are missing or stray, judged by how often the words occur.

Scores are log10 probabilities, in which words are taken to be independent.
"""

from operator import add

import numpy as np

from nlpcore.spelling._splitting import Splitter
from nlpcore.spelling.dictionary import Dictionary
from nlpcore.spelling.words import key_of
from nlpcore.text.vocabulary import Vocabulary

# These were chosen on news. The first is high because a single word's prior is damped.
_MISSING_SPACE = -0.2
_STRAY_SPACE = -4.7
_UNKNOWN_PART = -8.0
_RAREST_PART = -5.5  # Rarer words, such as bona and fide, are far from independent.
# Any letters are made of short rare words. So one of 1, 2 or 3 letters must be this frequent.
_LEAST_FREQUENCIES = -2.5, -3.5, -4.5, -np.inf


class Spacing:
    def __init__(self, dictionary: Dictionary, bias: float) -> None:
        self._stray = _STRAY_SPACE + bias
        self._ids, self._frequencies = dictionary.ids, dictionary.frequencies
        ids, keys = list(self._ids.values()), Vocabulary(list(self._ids))
        scores, lengths = self._frequencies[ids], np.fromiter(map(len, self._ids), np.int64)
        is_usable = scores >= np.take(_LEAST_FREQUENCIES, lengths - 1, mode="clip")
        scores = np.where(is_usable, scores + np.float32(_MISSING_SPACE), -np.inf)
        self._splitter = Splitter(keys.table, scores)

    def split(self, key: str, least: float) -> list[str] | None:
        """The likeliest known words that make up an unknown one, if their score is over `least`."""
        return self._splitter.split(key, least + _MISSING_SPACE)

    def join(self, rows: list[list[str]]) -> list[int]:
        """Take stray spaces out of rows of `TOKEN.split`, and return the rows that changed."""
        known, changed = self._ids.keys(), []
        for index, parts in enumerate(rows):
            tokens = parts[1::2]
            if known.isdisjoint(unions := list(map(add, map(str.lower, tokens), tokens[1:]))):
                continue
            kept = parts[:2]
            for at, union in zip(range(2, len(parts) - 1, 2), unions, strict=True):
                gap, token = parts[at : at + 2]
                if gap == " " and union in known and self._is_one_word(kept[-1], token):
                    kept[-1] += token
                else:
                    kept += gap, token
            if len(kept) + 1 < len(parts):
                rows[index] = [*kept, parts[-1]]
                changed.append(index)
        return changed

    def _is_one_word(self, first: str, second: str) -> bool:
        key = key_of(first)
        if not (key + second).isalpha() or first.isupper() or key + second not in self._ids:
            return False
        whole = float(self._frequencies[self._ids[key + second]])
        return whole + self._stray > self._as_part(key) + self._as_part(second)

    def _as_part(self, key: str) -> float:
        id = self._ids.get(key)
        return _UNKNOWN_PART if id is None else max(float(self._frequencies[id]), _RAREST_PART)
