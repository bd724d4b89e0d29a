"""Choosing the words that can say what a text is about."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from nlpcore.core.arrays import Mask, UInt32s
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.stop_lists import could_be_content, stop_words_of

# The words of fewer texts are too few to tell the rare or the common from the topical.
_LEAST_TEXTS = _LEAST_WORDS = 100
_MOST_SHARE = 0.5  # A word may be in this share of the texts.
# If a smaller share of the matrix is left, its words are characters, numbers or codes.
_LEAST_SHARE = 0.1
# A quantity starts like 1990s, 2bn or 5月. One digit and one letter may be a name, as 3d is.
_QUANTITY = re.compile(r"\d\d|\d(?![a-z]$)", re.IGNORECASE)


def content_words(
    analyzer: Analyzer,
    words: Strings,
    df: UInt32s,
    texts: int,
    drops_rare: bool,
    drops_common: bool,
) -> Mask:
    """Which of some words to keep, given how many texts have each.

    Each rule applies only if it leaves enough, so that any corpus can be modelled.
    """
    is_content, everything = content_test(analyzer), np.ones(len(words), np.bool_)
    within_limits = everything.copy()
    if texts >= _LEAST_TEXTS and drops_rare:
        within_limits &= df > 1
    if texts >= _LEAST_TEXTS and drops_common:
        within_limits &= df <= _MOST_SHARE * texts
    for kept, least in (within_limits, _LEAST_WORDS), (everything.copy(), 1):
        candidates = words.take(np.flatnonzero(kept).astype(np.int32)).tolist()
        kept[kept] = list(map(is_content, candidates))
        if kept.sum() >= least and df[kept].sum() >= _LEAST_SHARE * df.sum():
            return kept
    return everything


def content_test(analyzer: Analyzer) -> Callable[[str], bool]:
    """A test that a term of the analyzer is no stop word, filler, number or single character."""
    words = _uninformative()
    terms = words | set(analyzer.terms_of(Tokens([sorted(words)])).tolist())  # They may be stems.
    return lambda term: could_be_content(term, terms) and not _QUANTITY.match(term)


@cache
def _uninformative() -> set[str]:
    """Stop words, and those like "said" that a search needs but that belong to no topic."""
    fillers = Path(__file__).with_name("fillers.txt").read_text("utf-8").split()
    stop_words = stop_words_of("english+chinese")
    return {*stop_words, *(word.partition("'")[0] for word in stop_words), *fillers}
