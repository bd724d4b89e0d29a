"""The public face of spelling correction."""

import math
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nlpcore.core.arrays import Float32s, UInt8s
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import Estimator
from nlpcore.core.files import PathLike
from nlpcore.core.storable import State
from nlpcore.decode._search import Grammar
from nlpcore.decode.channel import CHUNK_BYTES
from nlpcore.decode.phrase_table import Candidate, copy_of
from nlpcore.decode.spelling import _suggesting
from nlpcore.decode.spelling._distances import MAX_LETTERS
from nlpcore.decode.spelling.errors import Alphabet, error_costs
from nlpcore.decode.spelling.words import (
    TOKEN,
    is_correctable,
    key_of,
    like,
    name_evidence,
    without_accents,
    words_in,
)
from nlpcore.lm.symbols import MARKERS, UNKNOWN
from nlpcore.text.corpus import Corpus
from nlpcore.text.frequencies import read_frequencies
from nlpcore.text.readers import read_texts
from nlpcore.text.rows import PairsLike, as_pairs
from nlpcore.text.sources import Texts, map_texts
from nlpcore.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel

_HEADERS = {"wrong", "typo", "misspelling"}, {"right", "correct", "correction"}

# Frequent words are misspelled less often than they are used, so frequency counts for less.
_PRIOR_WEIGHT = 0.7
# An unknown word may be right. It scores as this, and this for each letter.
_NEW_WORD, _NEW_LETTER = -5.5, -0.5
_NEW_IN_CONTEXT = -3.0, -0.85  # the same, on a language model's scale
_NAME = 0, 2.0, 3.0  # added, by `name_evidence`
_SHORTEST_ALONE = 3  # without context, a shorter word is too near too many others
_USUAL_RATE = 0.05
_CHOICES, _BEAM, _MARGIN = 8, 8, 6.0  # in context


class SpellingCorrector(Estimator):
    """Replaces a word by the one that maximises P(word) x P(what was typed | word).

    Args:
        lm: A model of words. With one, P(word) depends on the context, and a word of the
            dictionary may be corrected too.
        error_rate: The share of words that are misspelled. A lower one changes fewer.
    """

    def __init__(self, lm: "NgramModel | None" = None, error_rate: float = _USUAL_RATE) -> None:
        self.lm = lm
        self.error_rate = error_rate

    def fit(
        self,
        word_counts: Mapping[str, float] | Iterable[str] | PathLike | None = None,
        errors: PairsLike = (),
        *,
        encoding: str = "utf-8",
    ) -> Self:
        """Learn the words, and how they are misspelled.

        Args:
            word_counts: A map or a file of words and their counts, or words or texts. By
                default, the language model's.
            errors: Pairs of a wrong word and the right one, or a file of them. Without any, slips
                on a QWERTY keyboard and the usual confusions of English are assumed.
            encoding: That of the files.
        """
        forms, counts = dict[str, str](), Counter[str]()
        lm = None if self.lm is None else copy_of(self.lm)
        for entry, count in self._counts_of(word_counts, encoding):
            for word in words_in(entry):
                if len(key := key_of(word)) <= MAX_LETTERS and count:
                    counts[key] += count
                    forms[key] = key if key == word else forms.get(key, word)
        if not 0 < len(counts) <= _suggesting.MAX_WORDS:
            raise InputError(f"expected 1 to {_suggesting.MAX_WORDS:,} words, not {len(counts):,}")
        keys, totals = zip(*counts.most_common(), strict=True)
        alphabet = Alphabet.of(keys)
        pairs = (
            (key_of(row.first), key_of(row.second)) for row in as_pairs(errors, _HEADERS, encoding)
        )
        frequencies = np.log10(np.array(totals, np.float64) / counts.total()).astype(np.float32)
        words = Vocabulary(map(forms.__getitem__, keys))
        costs = error_costs(alphabet, pairs)
        return self._adopt(words, frequencies, alphabet.letters, costs, lm, self.error_rate)

    def correct(self, text: str) -> str:
        """A word or a text, with its case, punctuation and spacing kept."""
        if not isinstance(text, str):
            raise TypeError(f"expected a str, not {type(text).__name__}")
        if self._lm is None and text.isalpha():
            return self._corrected(text, 0)
        return self._correct_all([text])[0]

    def correct_batch(self, texts: Texts) -> list[str]:
        """`correct` for many texts."""
        return list(self.correct_stream(texts))

    def correct_stream(self, texts: Texts) -> Iterator[str]:
        """`correct_batch` in constant memory."""
        self._check_fitted()

        def correct(chunk: Any) -> list[str]:
            return self._correct_all(chunk.tolist())

        return chain.from_iterable(map_texts(correct, texts, "Correcting", None, 8 * CHUNK_BYTES))

    def candidates(self, word: str, k: int = 5) -> list[Candidate]:
        """The words of the dictionary that `word` most probably stands for, without context."""
        ids, scores = self._suggester.suggest([_typed_key(word)], check_integer("k", k, 1, 10_000))
        found = zip(ids[0].tolist(), (scores[0] + self._priors[ids[0]]).tolist(), strict=True)
        return [Candidate(like(word, self._forms[id]), score) for id, score in found if id >= 0]

    def summary(self) -> dict[str, Any]:
        return {"words": len(self._forms), "language model": self._lm is not None}

    def _is_known(self, key: str) -> bool:
        return key in self._known or (not key.isascii() and without_accents(key) in self._known)

    def _corrected(self, token: str, name_evidence: int) -> str:
        is_plain = token.isascii() and token.isalpha() and token.islower()
        key = token if is_plain else _typed_key(token)
        if len(key) < _SHORTEST_ALONE or key in self._known:
            return token
        if not is_plain and (self._is_known(key) or not is_correctable(token)):
            return token
        if key.endswith("'s") and len(key) > 3:
            return self._corrected(token[:-2], name_evidence) + token[-2:]
        id, score = self._suggester.best(key)
        staying = _NEW_WORD + _NEW_LETTER * len(key) + _NAME[name_evidence]
        if id < 0 or score + self._boldness <= staying:
            return token
        return self._forms[id] if is_plain else like(token, self._forms[id])

    def _correct_all(self, texts: list[str]) -> list[str]:
        rows = list(map(TOKEN.split, texts))  # every second part is a token
        if self._lm is not None:
            return self._correct_in_context(rows, self._lm)
        tokens = set(chain.from_iterable(parts[1::2] for parts in rows)) - self._known
        changes = {token: new for token in tokens if (new := self._corrected(token, 0)) != token}
        for index, parts in enumerate(rows):
            if not changes.keys().isdisjoint(parts):
                new_parts = parts.copy()
                for at in range(1, len(parts), 2):
                    if (token := parts[at]) in changes:
                        evidence = name_evidence(parts, at)
                        new_parts[at] = (
                            self._corrected(token, evidence) if evidence else changes[token]
                        )
                texts[index] = "".join(new_parts)
        return texts

    def _correct_in_context(self, rows: list[list[str]], lm: "NgramModel") -> list[str]:
        # Leading spaces carry the evidence that a token is a name.
        corpus = Corpus.from_texts(
            [" " * name_evidence(parts, at) + parts[at] for at in range(1, len(parts), 2)]
            for parts in rows
        )
        marked = list(corpus.vocabulary)
        tokens = [token.lstrip(" ") for token in marked]
        keys, is_open = list(map(_typed_key, tokens)), list(map(is_correctable, tokens))
        asked = [key if is_asked else "" for key, is_asked in zip(keys, is_open, strict=True)]
        ids, slips = self._suggester.suggest(asked, _CHOICES)
        words, scores = self._lm_words[ids], slips + self._lm_extras[ids] + self._error_score
        scores[ids < 0] = -np.inf

        # The first choice of each token is to stay as it is.
        own_words = _lm_ids(lm, tokens)
        own_scores = np.zeros(len(tokens), np.float32)
        for index in np.flatnonzero((own_words == UNKNOWN) & np.array(is_open, bool)).tolist():
            key, id = keys[index], self._keys.get(keys[index])
            if id is not None:
                own_scores[index] = self._lm_extras[id]
            elif not self._is_known(key.removesuffix("'s")):
                new = _NEW_IN_CONTEXT[0] + _NEW_IN_CONTEXT[1] * len(key)
                new += _NAME[marked[index].count(" ")]
                own_scores[index] = new - self._unknown_score
        own_words[(own_words == UNKNOWN) & ~np.array(list(map(str.isalnum, tokens)), bool)] = -1
        choices = np.column_stack([own_words, words]), np.column_stack([own_scores, scores])
        chosen = _suggesting.choose(self._grammar, corpus.offsets, corpus.ids, *choices)

        changed = np.flatnonzero(chosen)
        for at, row in zip(
            changed.tolist(), corpus.rows_of_tokens()[changed].tolist(), strict=True
        ):
            token = corpus.ids[at]
            word = self._forms[ids[token, chosen[at] - 1]]
            if key_of(word) != keys[token]:
                rows[row][2 * (at - corpus.offsets[row]) + 1] = like(tokens[token], word)
        return list(map("".join, rows))

    def _counts_of(self, source: Any, encoding: str) -> Iterable[tuple[str, Any]]:
        if source is None and self.lm is not None:
            words = zip(
                self.lm.vocabulary_, self.lm._lookup.unigram_logprobs().tolist(), strict=True
            )
            return ((word, 10**score) for word, score in words if word not in MARKERS)
        if source is None:
            raise TypeError("without a language model, fit needs word_counts")
        if isinstance(source, str | os.PathLike):
            lines = [line.strip() for line in read_texts(source, encoding=encoding, format="lines")]
            is_list = not any(map(str.isdigit, "".join(lines[:100])))
            return (Counter(lines) if is_list else read_frequencies(source, None, encoding)).items()
        counts = source if hasattr(source, "items") else Counter(source)
        if not all(isinstance(word, str) for word, _ in counts.items()):
            raise TypeError("expected a map from words to counts, or the words of a text")
        return ((word, check_number("a count", count, 0)) for word, count in counts.items())

    def _adopt(
        self,
        words: Vocabulary,
        frequencies: Float32s,
        letters: str,
        costs: UInt8s,
        lm: "NgramModel | None",
        error_rate: float,
    ) -> Self:
        self._error_rate = rate = check_number("error_rate", error_rate, 1e-9, 0.99)
        self._error_score = math.log10(rate / (1 - rate))
        self._boldness = math.log10(rate / _USUAL_RATE)
        alphabet, forms = Alphabet(letters), list(words)
        keys = list(map(key_of, forms))
        grams = 1 + alphabet.classes + alphabet.classes**2
        if costs.shape != (grams, grams) or len(frequencies) != len(keys):
            raise ValueError("its tables do not fit its words")
        if max(map(len, keys)) > MAX_LETTERS:
            raise ValueError("one of its words is too long")
        if lm is not None:
            self._take_context_from(lm, forms, frequencies)
        spelled, self._priors = alphabet.spell(keys), _PRIOR_WEIGHT * frequencies
        tables = self._priors, alphabet.numbers, costs, alphabet.classes
        self._suggester = _suggesting.Suggester(spelled.values, spelled.offsets, *tables)
        self._keys = {key: id for id, key in enumerate(keys)}
        self._forms, self._known, self._lm = forms, self._keys.keys(), lm
        self._parts = {
            "words": words,
            "frequencies": frequencies,
            "letters": letters,
            "costs": costs,
        }
        return self._set_fitted()

    def _take_context_from(self, lm: "NgramModel", forms: list[str], frequencies: Float32s) -> None:
        if lm.tokenizer_.kind != "whitespace":
            raise ValueError(f"spelling needs a model of words, not of {lm.tokenizer_.kind}")
        self._grammar, self._lm_words = (
            Grammar(lm._lookup, None, 1, _BEAM, _MARGIN),
            _lm_ids(lm, forms),
        )
        # A word that the model lacks is scored as <unk>, and then put right by its frequency.
        self._unknown_score = max(float(lm._lookup.unigram_logprobs()[UNKNOWN]), -99)
        rarest = lm._lookup.unigram_logprobs()[len(MARKERS) :].min(initial=0)
        extras = np.minimum(frequencies, rarest) - self._unknown_score
        self._lm_extras = (extras * (self._lm_words == UNKNOWN)).astype(np.float32)

    def _stored_params(self) -> State:
        return self.get_params() | {"lm": None}  # it is among what was fitted

    def _fitted_state(self) -> State:
        return self._parts | {"lm": self._lm, "error_rate": self._error_rate}

    def _restore(self, fitted: State) -> None:
        self.lm = fitted["lm"]
        self._adopt(**fitted)


def _typed_key(token: str) -> str:
    return key_of(token if token.isascii() else unicodedata.normalize("NFC", token))


def _lm_ids(lm: "NgramModel", words: list[str]) -> Any:
    """As written, or else in lower case."""
    ids = lm.vocabulary_.ids(words, UNKNOWN)
    return np.where(ids == UNKNOWN, lm.vocabulary_.ids(map(key_of, words), UNKNOWN), ids)
