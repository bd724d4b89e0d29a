"""`SpellingCorrector`, which corrects words alone or in context."""

import lzma
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import Estimator, with_options
from nlpcore.core.files import PathLike
from nlpcore.core.storable import State
from nlpcore.core.strings import Strings
from nlpcore.decode.candidates import Candidate
from nlpcore.decode.channel import DECODED_BYTES
from nlpcore.decode.language import copy_of, unigram_logprobs
from nlpcore.formats.counts import CountTable
from nlpcore.formats.pairs import NUMBER_NAMES, PairsLike, PairTable, as_pairs
from nlpcore.lm.symbols import MARKERS
from nlpcore.spelling import _suggesting
from nlpcore.spelling._distances import MAX_LETTERS
from nlpcore.spelling.context import ContextCorrector
from nlpcore.spelling.dictionary import Dictionary
from nlpcore.spelling.errors import Alphabet, error_costs
from nlpcore.spelling.isolated import USUAL_RATE, IsolatedCorrector
from nlpcore.spelling.words import Doubt, cased_like, key_of, keys_of, words_in
from nlpcore.text.sources import Texts, map_texts
from nlpcore.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel

MAX_CHARACTERS = 10_000_000  # The limit for one text, all of whose tokens become strs.

_KEY_AND_COUNT = re.compile(r"""[^\W\d]["']?: ?\d+[,}]?$""")

_ENGLISH = Path(__file__).with_name("english.tsv.xz")
_ADDED_COUNT = 1000  # A user's word gets this count. The list's counts are out of a billion words.


class _ErrorTable(PairTable):
    columns = "wrong|typo|error|misspell(ing|ed)", "right|correct(ion|ed)?", NUMBER_NAMES


@with_options
class SpellingCorrector(Estimator):
    """Replaces a word by the one that maximises P(word) x P(what was typed | word).

    Args:
        lm: A model of words. With one, P(word) depends on the context, and a word of the
            dictionary may be corrected too.
        error_rate: The share of words that are misspelled. A lower one changes fewer.
    """

    lm: "NgramModel | None" = None
    error_rate: float = USUAL_RATE

    @classmethod
    def pretrained(
        cls,
        extra_words: Iterable[str] | PathLike = (),
        errors: PairsLike = (),
        *,
        lm: "NgramModel | None" = None,
        error_rate: float = USUAL_RATE,
        encoding: str = "utf-8",
    ) -> Self:
        """A corrector of English, which accepts both American and British spellings.

        Args:
            extra_words: Your own terms and names, or a file of them.
            errors: Pairs of a wrong word and the right one, or a file of them.
            lm: A model of words, with which to correct in context.
            error_rate: The share of words that are misspelled. A lower one changes fewer.
            encoding: The files' encoding.
        """
        corrector = cls(lm, error_rate)
        cells = lzma.decompress(_ENGLISH.read_bytes()).decode().split()
        forms, counts = cells[::2], list(map(float, cells[1::2]))
        if extra := _tally(corrector._counts_of(extra_words, encoding))[0]:
            new = extra.keys() - keys_of(forms)
            forms += (form for key, form in extra.items() if key in new)
            counts += [_ADDED_COUNT] * len(new)
        return corrector._learn(forms, counts, errors, encoding)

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
            encoding: The files' encoding.
        """
        forms, counts = _tally(self._counts_of(word_counts, encoding))
        return self._learn(list(forms.values()), list(counts.values()), errors, encoding)

    def correct(self, text: str) -> str:
        """Correct a word or a text, keeping its case and its punctuation."""
        if not isinstance(text, str):
            raise _not_a_str(text)
        if self._in_context is None and text.isalpha() and text.islower():
            return self._isolated.corrected(text, Doubt.NONE)
        return self._correct_all([text])[0]

    def correct_batch(self, texts: Texts) -> list[str]:
        """Correct many texts."""
        return list(self.correct_stream(texts))

    def correct_stream(self, texts: Texts) -> Iterator[str]:
        """Correct many texts in constant memory, and yield each result."""
        self._check_fitted()

        def correct(chunk: Any) -> list[str]:
            return self._correct_all(chunk.tolist())

        return chain.from_iterable(map_texts(correct, texts, "Correcting", None, 4 * DECODED_BYTES))

    def candidates(self, word: str, k: int = 5) -> list[Candidate]:
        """Return the known words that `word` most probably stands for, without context."""
        if not isinstance(word, str):
            raise _not_a_str(word)
        k, words = check_integer("k", k, 1, 10_000), self._dictionary
        ids, scores = words.suggest([key_of(word)], k)
        found = zip(ids[0].tolist(), (scores[0] + words.priors[ids[0]]).tolist(), strict=True)
        return [
            Candidate(cased_like(word, words.forms[id]), score) for id, score in found if id >= 0
        ]

    def summary(self) -> dict[str, Any]:
        return {"words": len(self._dictionary.forms), "language model": bool(self._in_context)}

    def _learn(
        self, forms: list[str], counts: list[float], errors: PairsLike, encoding: str
    ) -> Self:
        if not 0 < len(forms) <= _suggesting.MAX_WORDS:
            raise InputError(f"expected 1 to {_suggesting.MAX_WORDS:,} words, not {len(forms):,}")
        shares = np.array(counts, np.float64) / math.fsum(counts)
        order = np.argsort(-shares, kind="stable")
        alphabet = Alphabet.of("".join(keys_of(forms)))
        rows = as_pairs(errors, _ErrorTable, encoding)
        pairs = ((key_of(row.first), key_of(row.second)) for row in rows)
        return self._adopt(
            None if self.lm is None else copy_of(self.lm),
            self.error_rate,
            words=Vocabulary.from_strings(Strings(forms).take(order.astype(np.int32))),
            frequencies=np.log10(shares[order]).astype(np.float32),
            letters=alphabet.letters,
            costs=error_costs(alphabet, pairs),
        )

    def _correct_all(self, texts: list[str]) -> list[str]:
        if max(map(len, texts), default=0) > MAX_CHARACTERS:
            raise InputError(
                f"a text to correct has at most {MAX_CHARACTERS:,} characters: split it"
            )
        if self._in_context is None:
            return self._isolated.correct(texts)
        return self._in_context.correct(self._isolated.correct(texts, only_spaces=True))

    def _counts_of(self, source: Any, encoding: str) -> Iterable[tuple[str, Any]]:
        if source is None and self.lm is not None:
            words = zip(self.lm.vocabulary_, unigram_logprobs(self.lm).tolist(), strict=True)
            return ((word, 10**score) for word, score in words if word not in MARKERS)
        if source is None:
            raise TypeError("without a language model, fit needs word_counts")
        if isinstance(source, str | os.PathLike):
            return _read_counts(source, encoding).items()
        counts = source if hasattr(source, "items") else Counter(source)
        if not all(isinstance(word, str) for word, _ in counts.items()):
            raise TypeError("expected a map from words to counts, or the words of a text")
        return ((word, check_number("a count", count, 0)) for word, count in counts.items())

    def _adopt(self, lm: "NgramModel | None", error_rate: float, **tables: Any) -> Self:
        rate, dictionary = check_number("error_rate", error_rate, 1e-9, 0.99), Dictionary(**tables)
        self._in_context = None if lm is None else ContextCorrector(dictionary, lm, rate)
        self._dictionary, self._isolated = dictionary, IsolatedCorrector(dictionary, rate)
        self._fitted = tables | {"lm": lm, "error_rate": rate}
        return self._set_fitted()

    def _stored_params(self) -> State:
        return self.get_params() | {"lm": None}  # The fitted state holds the model.

    def _restore(self, fitted: State) -> None:
        self.lm = fitted["lm"]
        self._adopt(**fitted)


def _not_a_str(value: object) -> TypeError:
    return TypeError(f"expected a str, not {type(value).__name__}")


def _tally(entries: Iterable[tuple[str, Any]]) -> tuple[dict[str, str], Counter[str]]:
    """The form and the total count of each key. A form has capitals only if it always does."""
    forms, counts = dict[str, str](), Counter[str]()
    for entry, count in entries:
        for word in words_in(entry):
            if len(key := key_of(word)) <= MAX_LETTERS and count:
                counts[key] += count
                forms[key] = key if key == word else forms.get(key, word)
    return forms, counts


def _read_counts(path: PathLike, encoding: str) -> Counter[str]:
    """Read a table of counts, or else count the lines of a list of words or of texts."""
    table = CountTable(path, encoding)
    if table.has_counts():
        return table.counts()
    table.start = 0  # In a list, every line could be data.
    lines = [line.strip() for _, line in table.peek() if not line.startswith("# ")]
    if lines and lines[0].isdigit() and any("/" in line for line in lines[:100]):
        raise InputError(
            f"{table.name} has Hunspell's stems and flags: list its words with unmunch"
        )
    if 2 * sum(map(bool, map(_KEY_AND_COUNT.search, lines[:100]))) > len(lines[:100]):
        raise InputError(f"{table.name} has colons before its counts: use tabs, or pass a dict")
    return Counter(lines)
