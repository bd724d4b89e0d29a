"""``jieba.Tokenizer``."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import IO, Any

from nlpcore.chinese.segmentation.character_model import CharacterModel
from nlpcore.chinese.segmentation.dictionaries import DictionaryTable, Entry, as_entries, as_lines
from nlpcore.chinese.segmentation.segmenter import Segmenter
from nlpcore.core.config import config
from nlpcore.core.files import PathLike
from nlpcore.core.locks import cached_property
from nlpcore.text.tokenizer import SEGMENTER_RELEASE

_SHIPPED_TOTAL = 60_101_967  # The model keeps the scale of jieba's counts, which add up to this.
_HEAD_START = 3  # A suggested count makes a word this many times as probable as its best split.

_split_lines = re.compile("(?<=\n)").split


def strdecode(sentence: str | bytes) -> str:
    """Decode bytes as UTF-8, or failing that as GB 18030, which includes GBK."""
    if isinstance(sentence, str):
        return sentence
    if not isinstance(sentence, bytes):
        raise TypeError(f"expected a str or bytes, not {type(sentence).__name__}")
    try:
        return sentence.decode()
    except UnicodeDecodeError:
        return sentence.decode("gb18030")


class Frequencies(Mapping[str, int]):
    """``Tokenizer.FREQ``: the count of each known word."""

    def __init__(self, tokenizer: "Tokenizer") -> None:
        self._tokenizer = tokenizer

    def __contains__(self, word: object) -> bool:
        return word in self._tokenizer.segmenter

    def __getitem__(self, word: str) -> int:
        if word not in self:
            raise KeyError(word)
        return self._tokenizer._count(word)

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._tokenizer._listed_words())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(self)


class Tokenizer:
    """`HMM` and `use_paddle` have no effect: one model finds known and unknown words.

    Args:
        dictionary: A file to cut by, in place of the shipped model.
    """

    tmp_dir = cache_file = None  # There is no cache to put anywhere.
    threads: int | None = 1

    def __init__(self, dictionary: PathLike | None = None) -> None:
        self.dictionary = dictionary
        self.user_word_tag_tab: dict[str, str] = {}
        self._added_counts: dict[str, float | None] = {}

    def __repr__(self) -> str:
        return f"<Tokenizer dictionary={self.dictionary!r}>"

    @cached_property
    def segmenter(self) -> Segmenter:
        if self.dictionary is None:
            return Segmenter.pretrained()
        return Segmenter.from_dictionary(self._entries)

    @cached_property
    def total(self) -> float:
        return sum(count or 1 for count, _ in self._entries.values()) or _SHIPPED_TOTAL

    @property
    def FREQ(self) -> Frequencies:
        return Frequencies(self)

    @property
    def initialized(self) -> bool:
        return "segmenter" in vars(self)

    def initialize(self, dictionary: PathLike | None = None) -> None:
        if dictionary is not None and dictionary != self.dictionary:
            self.set_dictionary(dictionary)
        _ = self.segmenter

    check_initialized = initialize

    def set_dictionary(self, dictionary_path: PathLike) -> None:
        """Cut by this dictionary alone, and forget the added words."""
        fresh = Tokenizer(dictionary_path)
        _ = fresh.segmenter, fresh.total  # A bad file is refused before anything changes.
        self.user_word_tag_tab.clear()
        vars(self).update(vars(fresh), user_word_tag_tab=self.user_word_tag_tab)

    def get_dict_file(self) -> IO[bytes]:
        if self.dictionary is None:
            raise ValueError("the shipped model has no dictionary file: look words up in FREQ")
        return open(self.dictionary, "rb")  # noqa: PTH123

    def lcut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> list[str]:
        return self._cut(strdecode(sentence), "all" if cut_all else "coarse")

    def cut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> Iterator[str]:
        yield from self.lcut(sentence, cut_all)

    def lcut_for_search(self, sentence: str | bytes, HMM: bool = True) -> list[str]:
        return self._cut(strdecode(sentence), "search")

    def cut_for_search(self, sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
        yield from self.lcut_for_search(sentence)

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        spans = self.segmenter.spans(unicode_sentence, "coarse" if mode == "default" else "search")
        return ((unicode_sentence[start:end], start, end) for start, end in spans.tolist())

    def get_DAG(self, sentence: str) -> dict[int, list[int]]:
        """For each position, the last positions of the known words that start there."""
        found: dict[int, list[int]] = {}
        for start, end in sorted(self.segmenter.spans(sentence, "all").tolist()):
            found.setdefault(start, []).append(end - 1)
        return {start: found.get(start, [start]) for start in range(len(sentence))}

    def calc(
        self, sentence: str, DAG: Mapping[int, list[int]], route: dict[int, tuple[float, int]]
    ) -> None:
        """Give `route` the log probability of the best way on from each position, and its step."""
        route[len(sentence)] = 0, 0
        for start in reversed(range(len(sentence))):
            counts = {last: self.FREQ.get(sentence[start : last + 1], 1) for last in DAG[start]}
            route[start] = max(
                (math.log(count / self.total) + route[last + 1][0], last)
                for last, count in counts.items()
            )

    def add_word(
        self, word: str | bytes, freq: float | str | None = None, tag: str | None = None
    ) -> None:
        count = None if freq is None else float(freq)
        # jieba's users pass a file's lines as they are, blank ones included.
        if text := strdecode(word).strip():
            self._add(as_entries({text: (count, tag)}))

    def del_word(self, word: str | bytes) -> None:
        self.add_word(word, 0)

    def load_userdict(
        self, f: PathLike | IO[Any] | Iterable[str | bytes], zero_counts: str | None = None
    ) -> None:
        """Add the words of a file, or of a list of its lines. See `Segmenter.load_dictionary`."""
        if getattr(f, "ndim", 1) > 1 or isinstance(f, bytes):
            raise TypeError(f"expected a file or a list of lines, not {type(f).__name__}")
        if isinstance(f, str | os.PathLike | Mapping) or hasattr(f, "read"):
            self._add(as_entries(f, zero_counts=zero_counts))  # type: ignore[arg-type]
        else:
            self._add(DictionaryTable(as_lines(f)).entries(zero_counts))

    def suggest_freq(self, segment: str | Iterable[str | bytes], tune: bool = False) -> int:
        """The count that keeps a word whole, or that splits several. `tune` also sets it."""
        if isinstance(segment, str):
            count = _HEAD_START * self._count(segment)
            if tune:
                self.add_word(segment)
            return count
        parts = list(map(strdecode, segment))
        if len(parts) == 1:
            return self.suggest_freq(parts[0], tune)
        if tune:
            self.del_word("".join(parts))
            if self.lcut("".join(parts)) != parts:
                self._add(as_entries([part for part in parts if len(part) > 1]))
        return 0

    def own_tag(self, word: str) -> str | None:
        """The tag that the user gave a word, when adding it or in the main dictionary."""
        return self.user_word_tag_tab.get(word) or self._entries.get(word, (None, None))[1]

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return {} if self.dictionary is None else as_entries(self.dictionary)

    def _listed_words(self) -> Iterable[str]:
        """Each word of the main dictionary and each added one, even if it has been deleted."""
        main = self._entries or CharacterModel.pretrained(SEGMENTER_RELEASE).words()
        return dict.fromkeys(chain(main, self._added_counts))

    def _count(self, word: str) -> int:
        """The count that a word was given, or else that of its best path in the dictionary."""
        count = self._added_counts.get(word) or self._entries.get(word, (None, None))[0]
        return max(
            1, round(count or self.total * 10 ** self.segmenter.dictionary_scores([word])[0])
        )

    def _add(self, entries: dict[str, Entry]) -> None:
        self.segmenter.load_dictionary(entries)
        self._added_counts |= {word: count for word, (count, _) in entries.items()}
        self.user_word_tag_tab |= {word: tag for word, (_, tag) in entries.items() if tag}

    def _cut(self, text: str, granularity: str) -> list[str]:
        if self.threads == 1 or "\n" not in text:
            return self.segmenter.cut(text, granularity)
        with config(threads=self.threads):
            rows = self.segmenter.cut_batch(_split_lines(text), granularity)
        return list(chain.from_iterable(rows))
