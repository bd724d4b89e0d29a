"""From texts to the terms that they are searched and compared by."""

import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core import registry
from nlpcore.core.arrays import Int32s, Int64s, offsets_of
from nlpcore.core.checks import check_choice, check_integer
from nlpcore.core.extras import require
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text._blanking import Blanker
from nlpcore.text._case import in_ascii_lower_case
from nlpcore.text._prose import prose_of
from nlpcore.text._rewriting import ngram_starts, ngrams_of, respelled, segmented, without
from nlpcore.text.compounds import IDENTIFIER, positions_of, with_identifiers, with_pair_roles
from nlpcore.text.corpus import Corpus
from nlpcore.text.encoder import row_lengths
from nlpcore.text.folding import folded
from nlpcore.text.scripts import is_unspaced
from nlpcore.text.stop_lists import StopWords, stop_words_of
from nlpcore.text.term_splitter import CHARACTERS, PAIRS, RUNS, places_of, split_terms, trace_terms
from nlpcore.text.tokenizer import (
    SEGMENTER_RELEASE,
    TERM_KINDS,
    BaseTokenizer,
    TokenizerLike,
    as_tokenizer,
)
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.text.word_table import WordTable

_UNSPACED = {"pairs": PAIRS, "characters": CHARACTERS, "words": RUNS}
_WIDEST_GAP = 200  # characters between two tokens, beyond which the second is not looked for


class PlacedTerms(NamedTuple):
    """The terms of some texts, as an index needs them."""

    terms: Tokens
    positions: Int32s  # each term's position in its text; a compound has that of its first part
    roles: bytes | None  # as in ``compounds.pyx``

    def lengths(self) -> Int64s:
        """Each text's number of terms, without identifiers, whose parts count."""
        lengths = row_lengths(self.terms)
        if self.roles is not None:
            identifiers = np.flatnonzero((np.frombuffer(self.roles, np.uint8) & IDENTIFIER) > 0)
            lengths -= np.diff(identifiers.searchsorted(offsets_of(lengths)))
        return lengths


class LocatedTerms(NamedTuple):
    """The terms of one text, with the characters that each stands for."""

    text: str  # in the normal form to which `places` refers
    terms: Tokens
    places: Int32s  # a row for each term, with its start and its end


class Analyzer(BaseTokenizer):
    """Cuts texts into terms, drops stop words, stems the rest, and makes n-grams of them.

    Args:
        tokenizer: By default, ``"terms"``, a term is a run of letters, digits and marks of any
            script, in NFC and with full-width forms folded. Where a script has no spaces, as in
            Chinese, each character and each pair of neighbours is a term. With ``"words"``, the
            shipped segmenter cuts those scripts. ``"prose"`` is ``"words"`` without mail headers,
            markup, addresses and encoded data. Any other tokenizer is taken too.
        lowercase: Whether terms are put in lower case, those in lists of tokens too.
        stop_words: ``"english"``, ``"chinese"``, ``"english+chinese"``, a file, or a list of terms.
        stemmer: A language of Snowball, such as ``"english"``. Needs the extra ``stemming``.
        ngram_range: The fewest and the most terms in an n-gram.
        unspaced: In place of ``"pairs"``, the default tokenizer can give just ``"characters"``, or
            ``"words"`` by the shipped segmenter. With those, an underscore joins words too.
        fold: Whether terms lose their accents, and Traditional Chinese becomes Simplified.
        identifiers: Whether the default tokenizer gives ``pg_dump``, ``pg_hba.conf`` and ``C++``
            both whole and by their parts.
    """

    def __init__(
        self,
        tokenizer: TokenizerLike = None,
        lowercase: bool = True,
        stop_words: StopWords = None,
        stemmer: str | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        unspaced: str = "pairs",
        *,
        fold: bool = False,
        identifiers: bool = False,
    ) -> None:
        super().__init__(None)
        self._is_prose = False
        if isinstance(tokenizer, str) and tokenizer in TERM_KINDS:
            unspaced = unspaced if tokenizer == "terms" else "words"
            self._is_prose, tokenizer = tokenizer == "prose", None
        self._unspaced = check_choice("unspaced", unspaced, _UNSPACED)
        self._tokenizer = None if tokenizer is None else as_tokenizer(tokenizer)
        self._lowercase, self._stemmer = bool(lowercase), stemmer
        self._lowercases_lists, self._release = self._lowercase, SEGMENTER_RELEASE
        self._fold, self.identifiers = bool(fold), bool(identifiers)
        self._rules = self._lowercase, _UNSPACED[unspaced], self._fold, self.identifiers
        stops = stop_words_of(stop_words)
        forms = stops | {word.lower() for word in stops if lowercase}
        if tokenizer is None:  # The default folds forms, and cuts don't in two.
            spaced = Strings(word for word in stops if len(word.split()) == 1)
            forms |= set(split_terms(spaced, self._lowercase, RUNS).tolist())
        if fold:
            forms |= set(folded(Tokens([forms])).tolist())
        self._stop_words = Vocabulary(sorted(forms))
        # A stop word that is longer than any term can only be taken out of the text itself.
        longest_term = {"pairs": 2, "characters": 1}.get(unspaced, math.inf)
        phrases = [word for word in stops if len(word) > longest_term and is_unspaced(word)]
        self._blanker = Blanker(phrases) if phrases and tokenizer is None else None
        shortest, longest = ngram_range
        self.ngram_range = shortest, check_integer("the longest n-gram", longest, 1, 16)
        check_integer("the shortest n-gram", shortest, 1, longest)
        self._is_plain = not (stops or stemmer or longest > 1)
        if stemmer is not None:
            check_choice("stemmer", stemmer, require("Stemmer", "stemming").algorithms())

    @cached_property
    def kind(self) -> str:
        return f"analyzer-{self.changed(lowercases_lists=False).fingerprint()[:16]}"

    @property
    def changes_words(self) -> bool:
        """Whether the terms are stems or n-grams, and so not the words that people type."""
        return self._stemmer is not None or self.ngram_range != (1, 1)

    @property
    def gives_plain_words(self) -> bool:
        """Whether it is certain that no term of a str holds white space."""
        return self._tokenizer is None and self.ngram_range == (1, 1)

    @property
    def keeps_lines(self) -> bool:
        is_in_unigrams = self.ngram_range == (1, 1)  # an n-gram may span a line break
        return is_in_unigrams and (self._tokenizer is None or self._tokenizer.keeps_lines)

    @cached_property
    def unrefined(self) -> "Analyzer":
        """The analyzer that gives the words of a text: all of them, unstemmed and one by one."""
        return self.changed(stop_words=None, stemmer=None, ngram_range=(1, 1))

    def terms_of(self, chunk: Strings) -> Tokens:
        """The terms of some texts. `Tokens` are not cut again, but the other steps apply."""
        terms, _ = self._cut(chunk)
        return terms if self._is_plain else self._refined(terms)[0]

    def with_roles(self, chunk: Strings) -> tuple[Tokens, bytes | None]:
        """The terms, and what each is in its identifier or pair, as ``compounds.pyx`` has it."""
        terms, roles = self._cut_with_roles(chunk)
        if self._is_plain:
            return terms, roles
        if roles is None:
            return self._refined(terms)[0], None
        terms, [kept] = self._refined(terms, np.frombuffer(roles, np.uint8))
        return terms, kept.tobytes()

    def placed(self, chunk: Strings) -> PlacedTerms:
        """The terms with their positions. A stop word leaves a gap.

        Positions never decrease within a text, except from one size of n-gram to the next.
        """
        terms, roles = self._cut_with_roles(chunk)
        positions = positions_of(terms, roles)
        if self._is_plain:
            return PlacedTerms(terms, positions, roles)
        if roles is None:
            terms, [positions] = self._refined(terms, positions)
            return PlacedTerms(terms, positions, None)
        terms, [positions, kept] = self._refined(terms, positions, np.frombuffer(roles, np.uint8))
        return PlacedTerms(terms, positions, kept.tobytes())

    def located(self, text: str) -> LocatedTerms:
        """The terms of a text with their places in it. An n-gram has that of its first term."""
        if self._tokenizer is None:
            text, words, origins = trace_terms(text, *self._rules)
            terms, _ = self._regrouped(words)
            places = places_of(terms, origins)
        else:
            tokens = self._tokenizer.split(Strings([text]))
            terms, places = self._respelled(tokens, self._lowercase), _find(tokens, text)
        terms, [places] = self._refined(terms, places)
        return LocatedTerms(text, terms, places)

    def fitted_to(self, corpus: Corpus) -> Self:
        """The analyzer with the corpus's tokenizer. Having named another is an error."""
        if corpus.tokenizer is None:
            return self
        corpus._check_tokenizer(self._tokenizer)
        return self.changed(tokenizer=corpus.tokenizer)

    def changed(self, **options: Any) -> Self:
        """The same analyzer but for some options."""
        return self._from_state(self._state() | options)

    def _cut(self, chunk: Strings) -> tuple[Tokens, bytes | None]:
        """The tokens in the case and form of terms, and their roles in any identifiers."""
        if isinstance(chunk, Tokens):
            return self._respelled(chunk, self._lowercases_lists), None
        if self._tokenizer is not None:
            return self._respelled(self._tokenizer.split(chunk), self._lowercase), None
        chunk = prose_of(chunk) if self._is_prose else chunk
        chunk = self._blanker.apply(chunk) if self._blanker else chunk
        return self._regrouped(split_terms(chunk, *self._rules))

    def _cut_with_roles(self, chunk: Strings) -> tuple[Tokens, bytes | None]:
        terms, roles = self._cut(chunk)
        has_pairs = self._tokenizer is None and not isinstance(chunk, Tokens)
        return terms, with_pair_roles(terms, roles) if has_pairs else roles

    def _regrouped(self, words: Tokens) -> tuple[Tokens, bytes | None]:
        """Segment the default tokenizer's unspaced runs, and join its words into identifiers."""
        words = segmented(words, self._split_chinese) if self._unspaced == "words" else words
        return with_identifiers(words) if self.identifiers else (words, None)

    def _refined(self, terms: Tokens, *columns: NDArray[Any]) -> tuple[Tokens, list[NDArray[Any]]]:
        """Drop stop words, stem, and make n-grams. The `columns` keep a row for each term."""
        kept = list(columns)
        if self._stop_words:
            found = self._stop_words.table.find(terms, -1)
            terms, kept = without(terms, found), [column[found < 0] for column in kept]
        if self._stemmer:
            terms = _rewritten(terms, _stemmers.of(self._stemmer).stemWords)
        if self.ngram_range != (1, 1):
            kept = [column[ngram_starts(terms, *self.ngram_range)] for column in kept]
            terms = ngrams_of(terms, *self.ngram_range)
        return terms, kept

    def _respelled(self, tokens: Tokens, lowers: bool) -> Tokens:
        tokens = self._in_lower_case(tokens) if lowers else tokens
        return folded(tokens) if self._fold else tokens

    def _in_lower_case(self, tokens: Tokens) -> Tokens:
        """Tokens get the form that the same words get in a str."""
        if (lowered := in_ascii_lower_case(tokens)) is not None:
            return lowered
        lower = str.lower if self._tokenizer else term_case
        return _rewritten(tokens, lambda words: list(map(lower, words)))

    def _split_chinese(self, runs: Strings) -> Tokens:
        return _shipped_segmenter(self._release)(runs)

    def _splitter(self) -> Callable[[Strings], Tokens]:
        return self.terms_of

    def __repr__(self) -> str:
        return f"<Analyzer {self}>"

    def _state(self) -> State:
        steps = {
            "lowercases_lists": self._lowercases_lists,
            "blanks_phrases": bool(self._blanker),
            "fold": self._fold,
            "identifiers": self.identifiers,
            "prose": self._is_prose,
        }
        state: State = {
            "tokenizer": self._tokenizer,
            "lowercase": self._lowercase,
            "stop_words": self._stop_words,
            "stemmer": self._stemmer,
            "ngram_range": self.ngram_range,
            "unspaced": self._unspaced,
        }
        if self._unspaced == "words" and self._release != "0.1":
            state["segmenter"] = self._release
        return state | {name: True for name, applies in steps.items() if applies}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        """A state from release 0.1.0 lacks the later steps and the segmenter's release.

        Its model goes on without those steps, and with the segmenter that it was made with.
        """
        options = dict(state)
        lowercases_lists = options.pop("lowercases_lists", False)
        blanks_phrases = options.pop("blanks_phrases", False)
        release = options.pop("segmenter", "0.1")
        is_prose = bool(options.pop("prose", False))
        analyzer = cls(**options)
        analyzer._is_prose = is_prose
        analyzer._release = check_choice("its segmenter", release, ("0.1", SEGMENTER_RELEASE))
        analyzer._lowercases_lists &= bool(lowercases_lists)
        analyzer._blanker = analyzer._blanker if blanks_phrases else None
        return analyzer


def term_case(word: str) -> str:
    """Lower case as the default tokenizer has it, with one form of sigma and a plain i."""
    return word.replace("İ", "i").lower().replace("ς", "σ")


def _find(tokens: Tokens, text: str) -> Int32s:
    """Where another tokenizer's tokens are in their text. One that was respelled has no width."""
    places, end = [], 0
    for token in tokens.tolist():
        token = token.lstrip("▁")
        start = text.find(token, end, end + len(token) + _WIDEST_GAP)
        start, end = (end, end) if start < 0 else (start, start + len(token))
        places.append((start, end))
    return np.array(places, np.int32).reshape(-1, 2)


def _rewritten(tokens: Tokens, rewrite: Callable[[list[str]], list[str]]) -> Tokens:
    distinct = WordTable()
    ids = distinct.add(tokens)
    return respelled(tokens, ids, Strings(rewrite(distinct.words.tolist())))


@cache
def _shipped_segmenter(release: str) -> Callable[[Strings], Tokens]:
    return as_tokenizer(registry.resolve("Segmenter").pretrained(release)).split


class _Stemmers(threading.local):
    """A stemmer has state, so each thread has its own."""

    def of(self, language: str) -> Any:
        if language not in vars(self):
            setattr(self, language, require("Stemmer", "stemming").Stemmer(language, 0))
        return getattr(self, language)


_stemmers = _Stemmers()
