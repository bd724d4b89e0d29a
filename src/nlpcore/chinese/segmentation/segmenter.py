"""`Segmenter`, which cuts Chinese text into words."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from nlpcore.chinese.segmentation._cutting import Cutter
from nlpcore.chinese.segmentation._granularity import GRANULARITIES
from nlpcore.chinese.segmentation._strs import spell_rows
from nlpcore.chinese.segmentation.character_model import CharacterModel
from nlpcore.chinese.segmentation.characters import Characters
from nlpcore.chinese.segmentation.methods import DictionaryMethod, LanguageModelMethod, Method
from nlpcore.chinese.segmentation.snapshot import (
    FORCED,
    UNCOUNTED,
    AddedWord,
    SegmentingTokenizer,
    Snapshot,
)
from nlpcore.core.arrays import Int32s, Int64s, joined
from nlpcore.core.checks import check_choice, check_integer, check_seed
from nlpcore.core.estimator import Estimator, with_options
from nlpcore.core.locks import Lock, no_fork
from nlpcore.core.ragged import Ragged
from nlpcore.core.storable import State
from nlpcore.text.tokenizer import SEGMENTER_RELEASE

# Readers of files are imported where they are used, as a first `segment` needs none of them.
if TYPE_CHECKING:
    from nlpcore.chinese.segmentation.dictionaries import DictionaryLike
    from nlpcore.chinese.segmentation.gold import SegmentationScores
    from nlpcore.lm.model import NgramModel
    from nlpcore.text.sources import Texts


# Up to this many words are compiled apart from the earlier ones, which takes about 1 ms.
_RECENT_WORDS = 500


class Segmentation(NamedTuple):
    words: list[str]
    score: float  # It is log10. Under a character model, only differences mean anything.


@with_options
class Segmenter(Estimator):
    """Cuts Chinese into words. Start from `pretrained`, `from_dictionary`, `from_language_model`
    or `fit`.

    Where a method takes a `granularity`, ``"coarse"`` gives whole words and ``"fine"`` splits them
    into known words of two characters or more. Both join back to the text. ``"search"`` gives
    each word after the known words within it, and ``"all"`` every known word in the text.
    With the shipped model, ``"fine"`` and ``"search"`` also give the parts of people's names.

    Args:
        dictionary: Words that training may lean on besides those of the text: a file in jieba's
            format, a list, or a map to counts.
        epochs: The number of passes over the training text.
        random_state: The seed of training.
    """

    _how_to_fit = "call fit, or start from pretrained, from_dictionary or load"

    dictionary: "DictionaryLike | None" = None
    _: KW_ONLY
    epochs: int = 10
    random_state: int | None = 0

    @classmethod
    def pretrained(cls, release: str = SEGMENTER_RELEASE) -> Self:
        """Make a new segmenter with the model that comes with nlpcore.

        Args:
            release: ``"0.1"`` gives that release's model, to match text that it has cut.
        """
        return cls()._adopt(CharacterModel.pretrained(release))

    @classmethod
    def from_dictionary(cls, dictionary: "DictionaryLike", encoding: str = "utf-8") -> Self:
        """Make a segmenter that takes the most probable sequence of a dictionary's words.

        Words with a count of 0 are left out, unless they are most of the dictionary.
        """
        from nlpcore.chinese.segmentation.dictionaries import as_entries, has_mostly_zeros

        entries = as_entries(dictionary, encoding)
        keeps_zeros = has_mostly_zeros(entries)
        counts = {word: n or 1 for word, (n, _) in entries.items() if n != 0 or keeps_zeros}
        return cls()._adopt(DictionaryMethod.of(counts))

    @classmethod
    def from_language_model(cls, model: "NgramModel") -> Self:
        """Make a segmenter that takes the words that an n-gram model of words scores highest."""
        from nlpcore.decode.language import copy_of

        return cls()._adopt(LanguageModelMethod(Characters.shipped(), copy_of(model)))

    def fit(self, texts: "Texts", y: object = None) -> Self:
        """Train a character model on lists of words, or on texts with spaces between words."""
        from nlpcore.chinese.segmentation.dictionaries import as_entries
        from nlpcore.chinese.segmentation.gold import sentences_of
        from nlpcore.chinese.segmentation.training import train

        epochs = check_integer("epochs", self.epochs, 1)
        dictionary = {} if self.dictionary is None else as_entries(self.dictionary)
        return self._adopt(
            train(list(sentences_of(texts)), dictionary, epochs, check_seed(self.random_state))
        )

    def cut(self, text: str, granularity: str = "coarse") -> list[str]:
        """Return the tokens of a text. Each white space character is one, as is CRLF."""
        return self._cutter.cut(text, _code_of(granularity))

    def cut_batch(self, texts: "Texts", granularity: str = "coarse") -> list[list[str]]:
        """Cut many texts, on threads."""
        return list(self.cut_stream(texts, granularity))

    def cut_stream(self, texts: "Texts", granularity: str = "coarse") -> Iterator[list[str]]:
        """Cut many texts in constant memory, and yield the tokens of each."""
        chunks = self._chunks(texts, granularity, True)
        return (tokens for chunk in chunks for tokens in spell_rows(*chunk))

    def spans(self, text: str, granularity: str = "coarse") -> Int32s:
        """Return a row ``(start, end)`` for each token, which is ``text[start:end]``."""
        return self._cutter.spans(text, _code_of(granularity))

    def spans_batch(self, texts: "Texts", granularity: str = "coarse") -> Ragged[np.int32]:
        """Return the `spans` of many texts, which are cut on threads."""
        chunks = list(self._chunks(texts, granularity, False))
        spans = joined([chunk[0] for chunk in chunks], np.int32).reshape(-1, 2)
        return Ragged.from_lengths(spans, joined([chunk[1] for chunk in chunks], np.int64))

    def candidates(self, text: str, k: int = 5) -> list[Segmentation]:
        """Return the `k` best segmentations, best first."""
        # Each choice links to that of the line before, so that no words are copied.
        best: list[tuple[float, Any]] = [(0.0, None)]
        for line in self._cutter.candidates(text, check_integer("k", k, 1)):
            sums = ((total + score, (words, link)) for total, link in best for score, words in line)
            best = heapq.nlargest(k, sums, key=lambda choice: choice[0])
        found = []
        for total, link in best:
            lines = []
            while link:
                words, link = link
                lines.append(words)
            found.append(Segmentation([word for words in lines[::-1] for word in words], total))
        return found

    def add_word(
        self, word: str, count: float | None = None, *, tag: str | None = None, force: bool = False
    ) -> None:
        """Make a word known to this segmenter, or change its count.

        Args:
            word: The word, which stays whole wherever the dictionary's best path takes it.
            count: Its count on the dictionary's scale, which for the shipped model is jieba's. By
                default it is enough for the word to win on its own. 0 deletes the word.
            tag: The part of speech that `tag` and a `Tagger` are to give it. By default it keeps
                the one that it was added with before, if any.
            force: Keep it whole wherever it occurs, whatever else is known.
        """
        from nlpcore.chinese.segmentation.dictionaries import check_count, check_word

        self._update({check_word(word): _added(check_count(count), tag, force)})

    def del_word(self, word: str) -> None:
        """Never give this token, unless it cannot be cut."""
        from nlpcore.chinese.segmentation.dictionaries import check_word

        self._update({check_word(word): AddedWord(0)})

    def load_dictionary(
        self,
        dictionary: "DictionaryLike",
        encoding: str = "utf-8",
        *,
        force: bool = False,
        zero_counts: str | None = None,
    ) -> None:
        """Call `add_word` for each entry of a dictionary.

        Args:
            dictionary: A file in jieba's format, a list of words, or a map of words to counts or to
                ``(count, tag)``.
            encoding: The file's encoding.
            force: Keep the words whole wherever they occur.
            zero_counts: Whether to ``"delete"`` or ``"keep"`` a word whose count is 0. By default
                it is deleted, but a file in which most counts are 0 is refused.
        """
        from nlpcore.chinese.segmentation.dictionaries import as_entries

        entries = as_entries(dictionary, encoding, zero_counts).items()
        self._update({word: _added(count, tag, force) for word, (count, tag) in entries})

    def evaluate(
        self, gold: "Texts", vocabulary: "DictionaryLike | None" = None, granularity: str = "coarse"
    ) -> "SegmentationScores":
        """Cut each text of `gold` with its spaces removed, and compare.

        Args:
            gold: Lists of words, or texts with spaces between words.
            vocabulary: The words that do not count towards `oov_recall`, or a file of them.
            granularity: ``"coarse"`` or ``"fine"``.
        """
        from nlpcore.chinese.segmentation.gold import measure

        check_choice("granularity", granularity, ("coarse", "fine"))
        return measure(partial(self.spans_batch, granularity=granularity), gold, vocabulary)

    def __contains__(self, word: object) -> bool:
        """Whether the model's dictionary or the added words have it."""
        if not isinstance(word, str) or not word:
            return False
        return [0, len(word)] in self.spans(word, "all").tolist()

    def __sklearn_clone__(self) -> Self:
        # As another model's tokenizer, it must stay trained.
        return self._from_state(self._state()).set_params(**self.get_params())

    def as_tokenizer(
        self, granularity: str = "coarse", normalize: str | None = None
    ) -> SegmentingTokenizer:
        """Return this segmenter as it is now, as a model's tokenizer, which drops white space."""
        return SegmentingTokenizer(self._current(), granularity, normalize)

    def dictionary_scores(self, words: list[str]) -> Any:
        """The log10 probability that the dictionary gives each word."""
        return self._cutter.dictionary_scores(words)

    def summary(self) -> dict[str, Any]:
        return self._method.summary() | {"added words": len(self._words)}

    def _chunks(
        self, texts: "Texts", granularity: str, keeps_characters: bool
    ) -> Iterator[tuple[Int32s, Int64s, bytes, Int64s]]:
        from nlpcore.text.sources import map_texts

        cut, code = self._cutter.spans_chunk, _code_of(granularity)
        return map_texts(lambda chunk: cut(chunk, code, keeps_characters), texts, "Segmenting")

    def _adopt(self, method: Method, snapshot: Snapshot | None = None) -> Self:
        self._method, self._snapshot, self._lock = method, snapshot, Lock()
        self._words = dict(snapshot.words) if snapshot else {}
        self._base = snapshot  # It has compiled all the words but those in `_recent`.
        self._recent: dict[str, AddedWord] = {}
        return self._set_fitted()

    def _update(self, words: Mapping[str, AddedWord]) -> None:
        """The words are compiled when next needed, so that adding many costs one compilation."""
        with self._lock, no_fork:
            for word, added in words.items():
                old = self._words.pop(word, None)
                if old and added.count != 0:
                    # Adding a word again undoes neither its force nor its tag.
                    count = FORCED if old.count == FORCED else added.count
                    added = AddedWord(count, added.tag or old.tag)
                elif old and old.count == FORCED:
                    self._base = None
                self._recent.pop(word, None)
                self._words[word] = self._recent[word] = added
            self._snapshot = None

    def _current(self) -> Snapshot:
        with self._lock:
            if self._snapshot is None:
                if self._base and len(self._recent) <= _RECENT_WORDS:
                    self._snapshot = Snapshot(self._method, dict(self._recent), self._base)
                else:
                    self._snapshot = self._base = Snapshot(self._method, dict(self._words))
                    self._recent = {}
            return self._snapshot

    @property
    def _cutter(self) -> Cutter:
        return (self._snapshot or self._current()).cutter

    def _stored_params(self) -> State:
        return self.get_params() | {"dictionary": None}  # its words are in the model

    def _fitted_state(self) -> State:
        return {"snapshot": self._current()}

    def _restore(self, fitted: State) -> None:
        self._adopt(fitted["snapshot"].method, fitted["snapshot"])


def segment(text: str, granularity: str = "coarse") -> list[str]:
    """`Segmenter.cut` with the model that comes with nlpcore."""
    return _shipped_cutter().cut(text, _code_of(granularity))


@cache
def _shipped_cutter() -> Cutter:
    return Segmenter.pretrained()._cutter


def _added(count: float | None, tag: str | None, force: bool) -> AddedWord:
    if not isinstance(tag, str | None):
        raise TypeError(f"a tag is a str, not {type(tag).__name__}")
    if count == 0:
        return AddedWord(0)
    return AddedWord(FORCED if force else UNCOUNTED if count is None else count, tag or "")


def _code_of(granularity: str) -> int:
    if granularity not in GRANULARITIES:
        check_choice("granularity", granularity, GRANULARITIES)
    return GRANULARITIES[granularity]
