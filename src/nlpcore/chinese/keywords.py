"""The keywords of one text, in Chinese, English or both, without a corpus.

The text becomes a row of terms, with None in place of each word that cannot be a keyword, so that
distances are kept. `tfidf` and `textrank` weigh such a row.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from statistics import median
from typing import TypeAlias

import numpy as np

from nlpcore.chinese import english
from nlpcore.chinese.segmentation.dictionaries import as_entries
from nlpcore.chinese.segmentation.segmenter import Segmenter
from nlpcore.chinese.tagging import tag
from nlpcore.core.arrays import Float64s
from nlpcore.core.checks import check_choice, check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.graph.graph import Graph
from nlpcore.graph.pagerank import pagerank
from nlpcore.text.addresses import is_address, without_addresses
from nlpcore.text.scripts import has_han
from nlpcore.text.stop_lists import StopWords, could_be_content, stop_words_of

Terms: TypeAlias = Sequence[str | None]
Idf: TypeAlias = Callable[[list[str]], Float64s]
Document: TypeAlias = str | Iterable[str] | Iterable[tuple[str, str]]

# Adverbs, conjunctions, locatives, numbers, prepositions, measures, pronouns, times and particles.
_FUNCTION_TAGS = frozenset(["ad", "c", "d", "f", "m", "p", "q", "r", "t", "u", "y"])

_QUANTITY = re.compile(r"\d[\d.,]+[A-Za-z]{1,3}")  # It matches 16GB and 3.5ms, but not 5G or 3D.

# A word of probability p is in a share 1 - exp(-n p) of documents of n words.
_DOCUMENT_WORDS = 400
_RAREST = 10**-6.5  # Rarer words are alike, so that no slip of the segmenter outweighs a name.


def keywords(
    text: Document,
    k: int | None = 10,
    *,
    method: str = "tfidf",
    tags: str | Collection[str] | None = None,
    stop_words: StopWords = "english+chinese",
    idf: PathLike | Mapping[str, float] | None = None,
    segmenter: Segmenter | None = None,
) -> list[tuple[str, float]]:
    """The words that best say what a Chinese or English text is about, with their weights.

    A keyword has a letter and two characters or more, and is no part of a URL or an e-mail address.
    Case and a possessive 's do not count.

    Args:
        text: A str, a list of words, or a list of ``(word, tag)`` from any tagger.
        k: The most words to return, or None for all.
        method: ``"tfidf"`` favours words that are frequent here and rare elsewhere. ``"textrank"``
            favours those that stand near many others.
        tags: Keep only words with these tags, such as ``"nr,ns,nt"`` for people, places and
            organisations. By default Chinese function words, numbers and times are left out.
        stop_words: ``"english"``, ``"chinese"``, ``"english+chinese"``, a file, or a list of words.
        idf: A map of words to their inverse document frequencies, or a file of them. Other words
            get the median. By default they are estimated from the words' frequencies in general.
        segmenter: Cuts the text in place of the shipped one.
    """
    return KeywordFinder(method, tags, stop_words, idf, segmenter).find(text, k)


class KeywordFinder:
    """The options of `keywords`, checked and read once for many texts."""

    def __init__(
        self,
        method: str,
        tags: str | Collection[str] | None,
        stop_words: StopWords,
        idf: PathLike | Mapping[str, float] | None,
        segmenter: Segmenter | None,
    ) -> None:
        self._method = check_choice("method", method, ("tfidf", "textrank"))
        listed = tags.replace(",", " ").split() if isinstance(tags, str) else tags
        self._tags = None if listed is None else set(listed)
        self._stop_words = set(map(str.lower, stop_words_of(stop_words)))
        self._segmenter = _shipped_segmenter() if segmenter is None else segmenter
        self._idf = partial(estimated_idf, self._segmenter) if idf is None else listed_idf(idf)

    def find(self, text: Document, k: int | None) -> list[tuple[str, float]]:
        k = None if k is None else check_integer("k", k, 0)
        words = [word if self._keeps(word, flag) else None for word, flag in self._tagged(text)]
        terms = [word and word.lower() for word in words]
        if self._method == "tfidf":
            weights = tfidf(terms, self._idf)
        else:
            weights = textrank(terms, idf=self._idf)
        # A term is shown in the case that it has most often.
        forms = {word.lower(): word for word, _ in Counter(filter(None, words)).most_common()[::-1]}
        return [(forms[term], weight) for term, weight in heaviest(weights, k)]

    def _tagged(self, text: Document) -> list[tuple[str, str]]:
        if isinstance(text, str):
            pairs = tag(without_addresses(text), self._segmenter)
        elif isinstance(text, bytes | os.PathLike) or not isinstance(text, Iterable):
            raise TypeError(f"expected a str or a list of words, not {type(text).__name__}")
        else:
            pairs = [(item, "") if isinstance(item, str) else item for item in text]
            if self._tags is not None and not all(flag for _, flag in pairs):
                raise InputError("tags= needs a str, or a list of (word, tag)")
        return [
            (word.removesuffix("'s").removesuffix("’s"), flag)
            for word, flag in pairs
            if not word.isspace()
        ]

    def _keeps(self, word: str, flag: str) -> bool:
        if self._tags is not None:
            is_wanted = flag in self._tags
        else:
            is_wanted = flag not in _FUNCTION_TAGS or not has_han(word)
        return is_wanted and is_candidate(word, self._stop_words)


def is_candidate(word: str, stop_words: Collection[str]) -> bool:
    return could_be_content(word, stop_words) and (
        word.isalpha() or not (is_address(word) or _QUANTITY.fullmatch(word))
    )


def tfidf(terms: Terms, idf: Idf) -> dict[str, float]:
    """Each term's share of the terms, times its inverse document frequency."""
    counts = Counter(filter(None, terms))
    shares = np.array(list(counts.values())) / (counts.total() or 1)
    return dict(zip(counts, (shares * idf(list(counts))).tolist(), strict=True))


def textrank(terms: Terms, window: int = 5, idf: Idf | None = None) -> dict[str, float]:
    """Each term's PageRank, over that of the best (Mihalcea and Tarau 2004).

    Two terms have an edge for each time that they lie within `window` words in a row. With `idf`,
    the walk picks a neighbour in proportion to that as well, or else common verbs would win.
    """
    distinct = list(dict.fromkeys(filter(None, terms)))
    if not distinct:
        return {}
    numbers = {term: number for number, term in enumerate(distinct)}
    ids = np.array([numbers[term] if term else -1 for term in terms])
    pairs = np.hstack([[ids[:-gap], ids[gap:]] for gap in range(1, window)])
    pairs = pairs[:, (pairs >= 0).all(axis=0) & (pairs[0] != pairs[1])]
    sources, targets = np.hstack([pairs, pairs[::-1]])
    weights = None if idf is None else idf(distinct)[targets]
    ranks = pagerank(Graph.from_edges(sources, targets, weights, nodes=len(distinct)))
    return dict(zip(distinct, (ranks / ranks.max()).tolist(), strict=True))


def heaviest(weights: Mapping[str, float], k: int | None) -> list[tuple[str, float]]:
    """The `k` best, or all. Of equal weights, the word that came first wins."""
    return sorted(weights.items(), key=lambda pair: -round(pair[1], 7))[:k]


def estimated_idf(segmenter: Segmenter, terms: list[str]) -> Float64s:
    """Estimate from the segmenter's dictionary for Chinese, and from a word's rank for English."""
    is_chinese = np.array(list(map(has_han, terms)), bool)
    probabilities = english.probabilities()[english.common_words().ids(map(str.lower, terms))]
    chinese = [term for term, is_han in zip(terms, is_chinese, strict=True) if is_han]
    probabilities[is_chinese] = 10 ** segmenter.dictionary_scores(chinese)
    return np.asarray(-np.log(-np.expm1(-_DOCUMENT_WORDS * probabilities.clip(_RAREST))))


def listed_idf(source: PathLike | Mapping[str, float]) -> Idf:
    table = {word.lower(): value for word, value in read_idf(source).items()}
    usual = median(table.values())
    return lambda terms: np.array([table.get(term, usual) for term in terms], np.float64)


def read_idf(source: PathLike | Mapping[str, float]) -> dict[str, float]:
    """Check a map of words to numbers, or read lines of a word and its number."""
    entries = as_entries(source).items()
    table = {word: float(value) for word, (value, _) in entries if value is not None}
    if not table or len(table) < len(entries):
        raise InputError("a table of idf needs words, and a number for each")
    return table


@cache
def _shipped_segmenter() -> Segmenter:
    return Segmenter.pretrained()
