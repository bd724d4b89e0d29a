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

from nlpcore.chinese.idf import IdfLike, estimated_idf, read_idf
from nlpcore.chinese.segmentation.characters import Characters
from nlpcore.chinese.segmentation.segmenter import Segmenter
from nlpcore.chinese.tagging import tag
from nlpcore.core.arrays import Float64s
from nlpcore.core.checks import check_choice, check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Tokens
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
# These endings are no part of a keyword. A word in n't is an auxiliary verb, so all of it goes.
_CLITIC = re.compile(r"['’](?:s|re|ve|ll|d|m)$|^\w+n['’]t$", re.IGNORECASE)


def keywords(
    text: Document,
    k: int | None = 10,
    *,
    method: str = "tfidf",
    tags: str | Collection[str] | None = None,
    stop_words: StopWords = "english+chinese",
    idf: IdfLike | None = None,
    segmenter: Segmenter | None = None,
) -> list[tuple[str, float]]:
    """The words that best say what a Chinese or English text is about, with their weights.

    A keyword has a letter and two characters or more, and is no part of a URL or an e-mail address.
    Case, width, Traditional forms and endings such as 's do not count.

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
        idf: IdfLike | None,
        segmenter: Segmenter | None,
    ) -> None:
        self._method = check_choice("method", method, ("tfidf", "textrank"))
        listed = tags.replace(",", " ").split() if isinstance(tags, str) else tags
        self._tags = None if listed is None else set(listed)
        self._stop_words = set(map(str.lower, stop_words_of(stop_words)))
        self._segmenter = _shipped_segmenter() if segmenter is None else segmenter
        self._idf = (
            partial(estimated_idf, self._segmenter) if idf is None else _listed_idf(read_idf(idf))
        )

    def find(self, text: Document, k: int | None) -> list[tuple[str, float]]:
        k = None if k is None else check_integer("k", k, 0)
        words = [pair[0] if self._is_wanted(*pair) else "" for pair in self._tagged(text)]
        terms = terms_of(words, self._stop_words)
        if self._method == "tfidf":
            weights = tfidf(terms, self._idf)
        else:
            weights = textrank(terms, idf=self._idf)
        # A term is shown in the form that it has most often.
        uses = Counter(zip(terms, map(_without_clitic, words), strict=True))
        forms = dict(pair for pair, _ in uses.most_common()[::-1])
        return [(forms[term], weight) for term, weight in heaviest(weights, k)]

    def _tagged(self, text: Document) -> list[tuple[str, str]]:
        if isinstance(text, str):
            pairs = tag(without_addresses(text), self._segmenter)
        elif isinstance(text, bytes | os.PathLike) or not isinstance(text, Iterable):
            raise TypeError(f"expected a str or a list of words, not {type(text).__name__}")
        else:
            pairs = list(map(_as_pair, text))
            if self._tags is not None and not all(pair[1] for pair in pairs):
                raise InputError("tags= needs a str, or a list of (word, tag)")
        return [pair for pair in pairs if not pair[0].isspace()]

    def _is_wanted(self, word: str, word_tag: str) -> bool:
        if self._tags is not None:
            return word_tag in self._tags
        return word_tag not in _FUNCTION_TAGS or not has_han(word)


def _as_pair(item: str | Iterable[str]) -> tuple[str, str]:
    if isinstance(item, str):
        return item, ""
    match tuple(item) if isinstance(item, Iterable) else item:
        case (str(word), str(word_tag)):
            return word, word_tag
    raise TypeError(f"expected a word or a (word, tag), not {item!r:.40}")


def terms_of(words: Iterable[str], stop_words: Collection[str]) -> Terms:
    """The folded form of each word, or None if it cannot be a keyword."""
    stems = map(_without_clitic, words)
    forms = _folded([stem if _is_candidate(stem, stop_words) else "" for stem in stems])
    return [form if form and form not in stop_words else None for form in forms]


def _is_candidate(word: str, stop_words: Collection[str]) -> bool:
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
    weights = None if idf is None else idf(distinct).clip(0)[targets]
    ranks = pagerank(Graph.from_edges(sources, targets, weights, nodes=len(distinct)))
    return dict(zip(distinct, (ranks / ranks.max()).tolist(), strict=True))


def heaviest(weights: Mapping[str, float], k: int | None) -> list[tuple[str, float]]:
    """The `k` best, or all. Of equal weights, the word that came first wins."""
    return sorted(weights.items(), key=lambda pair: -round(pair[1], 7))[:k]


def _listed_idf(table: dict[str, float]) -> Idf:
    by_term = dict(zip(_folded(list(table)), table.values(), strict=True))
    usual = median(table.values())
    return lambda terms: np.array([by_term.get(term, usual) for term in terms], np.float64)


def _folded(words: list[str]) -> list[str]:
    """The words in lower case, Simplified characters and ordinary widths."""
    return list(map(str.lower, Characters.shipped().fold_tokens(Tokens([words])).tolist()))


def _without_clitic(word: str) -> str:
    return word if word.isalpha() else _CLITIC.sub("", word)


@cache
def _shipped_segmenter() -> Segmenter:
    return Segmenter.pretrained()
