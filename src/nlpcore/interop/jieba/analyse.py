"""``jieba.analyse``: keywords, and an analyzer for Whoosh."""

from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from statistics import median_high
from typing import Any, ClassVar

import numpy as np

from nlpcore.chinese import keywords
from nlpcore.chinese.idf import estimated_idf, read_idf
from nlpcore.core.arrays import Float64s
from nlpcore.core.files import PathLike
from nlpcore.interop import jieba
from nlpcore.interop.jieba import posseg
from nlpcore.text.addresses import without_addresses
from nlpcore.text.stop_lists import stop_words_of


class KeywordExtractor:
    STOP_WORDS: ClassVar = stop_words_of("english+chinese")

    def __init__(self) -> None:
        self.tokenizer: Any = jieba.dt
        self.postokenizer = posseg.dt
        self.stop_words = self.STOP_WORDS.copy()

    def set_stop_words(self, stop_words_path: PathLike) -> None:
        """Add the words of a file, one on each line."""
        self.stop_words.update(map(str.lower, stop_words_of(Path(stop_words_path))))

    def _candidates(self, words: list[str]) -> list[str | None]:
        """Each word as it is written, as in jieba, or None if it cannot be a keyword."""
        terms = keywords.terms_of(words, self.stop_words)
        return [word if term else None for word, term in zip(words, terms, strict=True)]

    def _with_flags(
        self, pairs: list[posseg.pair], allowed: Collection[str]
    ) -> tuple[list[str | None], dict[str, posseg.pair]]:
        """The terms that have an allowed flag, and the first such pair of each."""
        flags = {allowed} if isinstance(allowed, str) else set(allowed)
        terms = self._candidates([pair.word if pair.flag in flags else "" for pair in pairs])
        return terms, {pair.word: pair for pair in pairs[::-1] if pair.flag in flags}


class TFIDF(KeywordExtractor):
    """Without `idf_path`, a word's idf is estimated from its frequency in general."""

    def __init__(self, idf_path: PathLike | None = None) -> None:
        super().__init__()
        self.idf_freq: dict[str, float] = {}
        self.median_idf: float | None = None
        if idf_path:
            self.set_idf_path(idf_path)

    def set_idf_path(self, idf_path: PathLike) -> None:
        self.idf_freq = read_idf(idf_path)
        self.median_idf = median_high(self.idf_freq.values())

    def extract_tags(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = (),
        withFlag: bool = False,
    ) -> list[Any]:
        """The words of two characters or more with the highest TF-IDF."""
        text = _prose(sentence)
        if allowPOS:
            terms, pairs = self._with_flags(list(self.postokenizer.cut(text)), allowPOS)
        else:
            terms, pairs = self._candidates(list(self.tokenizer.cut(text))), {}
        return _best(keywords.tfidf(terms, self._idf), topK, withWeight, pairs if withFlag else {})

    def _idf(self, terms: list[str]) -> Float64s:
        if self.median_idf is None:
            others = estimated_idf(jieba.dt.segmenter, terms).tolist()
        else:
            others = [self.median_idf] * len(terms)
        return np.array(list(map(self.idf_freq.get, terms, others)), np.float64)


class TextRank(KeywordExtractor):
    def __init__(self) -> None:
        super().__init__()
        self.tokenizer, self.span = self.postokenizer, 5

    def textrank(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = ("ns", "n", "vn", "v"),
        withFlag: bool = False,
    ) -> list[Any]:
        """The words with the highest PageRank, where those within `span` in a row are linked."""
        terms, pairs = self._with_flags(list(self.tokenizer.cut(_prose(sentence))), allowPOS)
        return _best(
            keywords.textrank(terms, self.span), topK, withWeight, pairs if withFlag else {}
        )

    extract_tags = textrank


def _prose(sentence: str | bytes) -> str:
    return without_addresses(jieba.strdecode(sentence))


def _best(
    weights: dict[str, float], k: int | None, with_weights: bool, pairs: dict[str, posseg.pair]
) -> list[Any]:
    best = [
        (pairs.get(word, word), weight) for word, weight in keywords.heaviest(weights, k or None)
    ]
    return best if with_weights else [item for item, _ in best]


default_tfidf = TFIDF()
default_textrank = TextRank()
extract_tags = tfidf = default_tfidf.extract_tags
set_idf_path = default_tfidf.set_idf_path
textrank = default_textrank.extract_tags


def set_stop_words(stop_words_path: PathLike) -> None:
    """Add the words of a file to the stop words of `extract_tags` and `textrank`."""
    default_tfidf.set_stop_words(stop_words_path)
    default_textrank.set_stop_words(stop_words_path)


def __getattr__(name: str) -> Any:
    if name not in ("analyzer", "ChineseAnalyzer"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    analyzer = import_module(f"{__package__}.analyzer")  # It needs Whoosh.
    return analyzer if name == "analyzer" else analyzer.ChineseAnalyzer
