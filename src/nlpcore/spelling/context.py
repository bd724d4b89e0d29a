"""Correcting whole sentences, with a language model as the prior."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s, offsets_of, rows_of
from nlpcore.decode.beam_search import Grammar
from nlpcore.decode.language import unigram_logprobs
from nlpcore.lm.symbols import MARKERS, UNKNOWN
from nlpcore.spelling import _suggesting
from nlpcore.spelling.dictionary import DOUBT_SCORES, Dictionary
from nlpcore.spelling.words import (
    TOKEN,
    cased_like,
    doubt_at,
    is_correctable,
    key_of,
)

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel

# An unknown word may be right. Its log10 score is the first of these, plus the second per letter.
_NEW_WORD, _NEW_LETTER = -3.0, -0.85
_DOUBT_WEIGHT = 0.5  # The context tells much of what a capital would.
_CHOICES, _BEAM, _MARGIN = 8, 8, 6.0
_NO_WORD = -1  # A sign that the model lacks gets this id, and the search skips it.


class ContextCorrector:
    def __init__(self, dictionary: Dictionary, lm: "NgramModel", error_rate: float) -> None:
        if not lm.tokenizer_.splits_at_spaces:
            raise ValueError(f"spelling needs a model of words, not of {lm.tokenizer_.kind}")
        self._dictionary, self._vocabulary = dictionary, lm.vocabulary_
        self._grammar = Grammar(lm.backoff_.lookup, None, 1, _BEAM, _MARGIN)
        self._error_score = math.log10(error_rate / (1 - error_rate))
        self._words, logprobs = self._ids_of(dictionary.forms), unigram_logprobs(lm)
        # A word that the model lacks is scored as <unk>, and then put right by its frequency.
        self._unknown_score, rarest = logprobs[UNKNOWN], logprobs[len(MARKERS) :].min(initial=0)
        extras = np.minimum(dictionary.frequencies, rarest) - self._unknown_score
        self._extras = np.where(self._words == UNKNOWN, extras, 0).astype(np.float32)

    def correct(self, texts: list[str]) -> list[str]:
        rows = list(map(TOKEN.split, texts))  # Every second part of a row is a token.
        # Choices are found once for each token and each doubt about it.
        cases: dict[tuple[str, int], int] = {}
        seen = (
            cases.setdefault((parts[at], doubt_at(parts, at)), len(cases))
            for parts in rows
            for at in range(1, len(parts), 2)
        )
        ids, lengths = np.fromiter(seen, np.int32), np.array([len(parts) // 2 for parts in rows])
        tokens, offsets = [token for token, _ in cases], offsets_of(lengths)
        keys = [key_of(token) if is_correctable(token) else "" for token in tokens]
        found, slips = self._dictionary.suggest(keys, _CHOICES)
        scores = np.where(found < 0, -np.inf, slips + self._extras[found] + self._error_score)
        # The first choice of each token is to stay as it is.
        own_words, own_scores = self._staying(tokens, keys, [doubt for _, doubt in cases])
        choices = np.c_[own_words, self._words[found]], np.c_[own_scores, scores]
        chosen = _suggesting.choose(self._grammar, offsets, ids, *choices)

        changed = np.flatnonzero(chosen)
        for at, row in zip(changed.tolist(), rows_of(lengths)[changed].tolist(), strict=True):
            word = self._dictionary.forms[found[ids[at], chosen[at] - 1]]
            key, new_key = keys[ids[at]], key_of(word)
            if new_key != key and new_key.count("'") >= key.count("'"):  # An elision stays.
                rows[row][2 * (at - offsets[row]) + 1] = cased_like(tokens[ids[at]], word)
        return list(map("".join, rows))

    def _staying(
        self, tokens: list[str], keys: list[str], doubts: list[int]
    ) -> tuple[Int32s, Float32s]:
        words, scores = self._ids_of(tokens), np.zeros(len(tokens), np.float32)
        for index in np.flatnonzero(words == UNKNOWN).tolist():
            if (key := keys[index]) in self._dictionary.ids:
                scores[index] = self._extras[self._dictionary.ids[key]]
            elif key and not self._dictionary.knows(key):
                new = (
                    _NEW_WORD + _NEW_LETTER * len(key) + _DOUBT_WEIGHT * DOUBT_SCORES[doubts[index]]
                )
                scores[index] = new - self._unknown_score
            if not tokens[index].isalnum():
                words[index] = _NO_WORD
        return words, scores

    def _ids_of(self, words: Iterable[str]) -> Any:
        """The model's id of each word as it is written, or else in lower case."""
        ids = self._vocabulary.ids(words, UNKNOWN)
        return np.where(ids == UNKNOWN, self._vocabulary.ids(map(key_of, words), UNKNOWN), ids)
