"""`PinyinDecoder`, which turns pinyin into Chinese text."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from nlpcore.chinese.pinyin import readings
from nlpcore.chinese.pinyin.spellings import fuzzy_pairs
from nlpcore.chinese.pinyin.syllables import reader_of
from nlpcore.chinese.shipped import shipped
from nlpcore.core.arrays import Float32s, rows_of
from nlpcore.core.checks import check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.locks import cached_property
from nlpcore.core.migration import Source
from nlpcore.core.ragged import Ragged
from nlpcore.core.storable import State, Storable
from nlpcore.core.strings import Strings
from nlpcore.decode.beam_search import Grammar
from nlpcore.decode.candidates import Candidate, distinct
from nlpcore.decode.channel import DECODED_BYTES
from nlpcore.decode.language import copy_of, unigram_scores, words_of
from nlpcore.decode.phrase_table import PhraseTable
from nlpcore.decode.transducer import Transducer
from nlpcore.formats.pairs import PairsLike
from nlpcore.lm.symbols import UNKNOWN
from nlpcore.text.sources import Texts, map_texts

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel


class _Width(NamedTuple):
    """How widely to search. See `Transducer` and `Grammar`; both limits are in log10."""

    spread: float
    beam: int
    margin: float


# On held-out text, the first is within a point of the second.
_NARROW, _WIDE = _Width(1.8, 6, 3.0), _Width(9.0, 200, 9.0)
_LONGEST_RANKED = 500

# An initial stands for some twenty syllables, so only a short text is searched for them.
_LOOSE, _LONGEST_LOOSE = _Width(5.0, 40, 5.0), 40

_SHIPPED_WITH_0_1_0 = bytes.fromhex("39190c1e1ad410ee82ac6f8c703cdd54")


class _RankedLexicon(NamedTuple):
    """A lexicon whose entries are best first within each key."""

    table: PhraseTable
    frequencies: Float32s  # log10 P(word) under the lexicon, for each entry
    lm: "NgramModel | None"
    entries: PhraseTable  # the table, with the scores that are added to the model's
    priors: Float32s  # those scores with the model's unigrams
    phrases: Ragged[np.int32] | None  # each entry as the model's words


class PinyinDecoder(Storable):
    """Finds the most probable Chinese text that is read as some pinyin.

    Args:
        lexicon: Rows of a word, its syllables with spaces between them, and perhaps a count, or a
            file of them. Any codes of letters or digits will do as syllables. By default, the
            lexicon that comes with nlpcore.
        lm: A model of words or of characters. Its words that the lexicon lacks are read character
            by character. By default the shipped model ranks the shipped lexicon, and a Rime
            dictionary that asks for a preset vocabulary. Any other is ranked by its counts.
        fuzzy: Pairs of sounds that may be typed for each other, such as ``["z/zh", "in/ing"]``.
            True is z/zh, c/ch, s/sh, n/l, an/ang, en/eng and in/ing. The others are f/h, r/l, k/g,
            ian/iang and uan/uang.
        encoding: The file's encoding.
    """

    _lexicon: _RankedLexicon

    def __init__(
        self,
        lexicon: PairsLike | None = None,
        lm: "NgramModel | None" = None,
        *,
        fuzzy: bool | str | Iterable[str] = False,
        encoding: str = "utf-8",
    ) -> None:
        pairs = fuzzy_pairs(fuzzy)
        if lexicon is None and lm is None:
            self._lexicon, self._fuzzy = self.pretrained()._lexicon, pairs
            return
        if hasattr(lexicon, "vocabulary_"):
            raise TypeError("the first argument is a lexicon: pass a model as lm=")
        lm = None if lm is None else copy_of(lm)
        if lexicon is None:
            shipped_lexicon = self.pretrained()._lexicon
            counts = readings.counts_in(shipped_lexicon.table, shipped_lexicon.frequencies)
        else:
            counts, needs_ranking = readings.read(lexicon, encoding)
            if lm is None and needs_ranking:
                lm = self.pretrained()._lexicon.lm
        if lm is not None:
            counts |= readings.composed(lm.vocabulary_, counts)
        self._lexicon, self._fuzzy = _ranked(*readings.table_of(counts), lm), pairs

    @classmethod
    @cache
    def pretrained(cls) -> Self:
        """Return the decoder that comes with nlpcore."""
        return cls.load(shipped("pinyin"))

    def decode(self, pinyin: str) -> str:
        """Return the most probable text.

        Syllables may be spaced or run together, with or without tones, or typed as the digits of
        a telephone's keypad. The last may be unfinished. Anything else in the text is copied, as
        is English that is more probable than its reading as pinyin.
        """
        return self._narrow.decode_text(pinyin)

    def decode_batch(self, texts: Texts) -> list[str]:
        """Decode many texts, on threads."""
        return list(self.decode_stream(texts))

    def decode_stream(self, texts: Texts) -> Iterator[str]:
        """Decode many texts in constant memory, and yield each result."""
        return chain.from_iterable(
            map_texts(self._narrow.decode, texts, "Decoding", None, DECODED_BYTES)
        )

    def candidates(self, pinyin: str, k: int = 5) -> list[Candidate]:
        """Return what `decode` gives, and then the best other texts that a wider search finds.

        In a text of up to 40 characters, initials may stand for syllables: ``bjdx`` is 北京大学.
        """
        text = Strings([pinyin])
        if len(pinyin) > _LONGEST_RANKED:
            raise InputError(f"candidates takes up to {_LONGEST_RANKED} characters")
        searches = [self._wide, self._loose] if len(pinyin) <= _LONGEST_LOOSE else [self._wide]
        others = heapq.merge(*(search.paths(text) for search in searches), key=lambda way: -way[1])
        paths = chain([next(self._narrow.paths(text))], others)
        return distinct(paths, check_integer("k", k, 1))

    def __repr__(self) -> str:
        return f"<PinyinDecoder of {len(self._lexicon.table.texts):,} readings>"

    def _transducer(self, width: _Width, is_loose: bool = False) -> Transducer:
        table, _, lm, entries, priors, phrases = self._lexicon
        lookup = None if lm is None else lm.backoff_.lookup
        reader = reader_of(table.symbols, self._fuzzy, lm, is_loose)
        grammar = Grammar(lookup, phrases, 1, width.beam, width.margin)
        return Transducer(reader, entries, priors, grammar, "", width.spread)

    @cached_property
    def _narrow(self) -> Transducer:
        return self._transducer(_NARROW)

    @cached_property
    def _wide(self) -> Transducer:
        return self._transducer(_WIDE)

    @cached_property
    def _loose(self) -> Transducer:
        return self._transducer(_LOOSE, is_loose=True)

    def _state(self) -> State:
        table, frequencies, lm, *_ = self._lexicon
        return {"table": table, "frequencies": frequencies, "lm": lm, "fuzzy": self._fuzzy}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        decoder = cls.__new__(cls)
        decoder._fuzzy = fuzzy_pairs(state.pop("fuzzy", False))
        decoder._lexicon = _ranked(**state)
        return decoder

    @classmethod
    def _reopen(cls, source: Source) -> Self:
        # Release 0.1.0 pickled its shipped decoder as the path of a file that has been replaced.
        return (
            cls.load(shipped("pinyin"))
            if source.digest == _SHIPPED_WITH_0_1_0
            else super()._reopen(source)
        )


@cache
def shipped_syllables() -> dict[str, set[str]]:
    """The toneless readings of each character of the shipped lexicon."""
    return readings.syllables_by_character(PinyinDecoder.pretrained()._lexicon.table)


def _ranked(table: PhraseTable, frequencies: Float32s, lm: "NgramModel | None") -> _RankedLexicon:
    scores, unigrams = table.scores + frequencies, np.zeros_like(frequencies)
    words = None if lm is None else words_of(table.texts, lm, are_spaced=False)
    if lm is not None and words is not None:
        # The model gives its unknown words one probability between them. The lexicon shares it.
        rows = rows_of(words.lengths)
        is_unknown = np.bincount(rows, words.values == UNKNOWN, len(words)) > 0
        share = np.log10((10.0 ** scores[is_unknown]).sum() or 1)
        scores = np.where(is_unknown, scores - share, table.scores).astype(np.float32)
        unigrams = unigram_scores(words, lm)
    order = table.best_first(scores + unigrams)
    if (np.diff(order) != 1).any():  # a saved table is in order, and stays in its file
        table, frequencies = table.in_order(order), frequencies[order]
        words = None if lm is None else words_of(table.texts, lm, are_spaced=False)
    entries = replace(table, scores=scores[order])
    return _RankedLexicon(table, frequencies, lm, entries, (scores + unigrams)[order], words)
