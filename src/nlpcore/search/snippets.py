"""The part of a text that shows why it was found."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nlpcore.core.strings import Strings
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.scripts import is_unspaced
from nlpcore.text.word_table import WordTable

MOST_CHARACTERS = 1_000_000  # Only so much of the start of a text is looked at.

# Beside the weightiest term that a text has, one with less than this share of it is not marked.
# That leaves out words such as "the", and the parts of an identifier where the whole is there.
_LEAST_SHARE = 0.02
_LONGEST_HALF_WORD = 25  # characters that a snippet may grow by, so as to end at a space


class Stretch(NamedTuple):
    text: str
    is_match: bool


class Snippet(list[Stretch]):
    """Stretches of a text, of which some match the query. `str` joins them."""

    def __str__(self) -> str:
        return "".join(stretch.text for stretch in self)


class _Match(NamedTuple):
    """Terms of the query that stand together in the text."""

    start: int
    end: int
    terms: set[str]


def snippet_of(text: str, terms: Mapping[str, float], analyzer: Analyzer, length: int) -> Snippet:
    """The best stretch of a text, given the weight of each term of the query."""
    if analyzer.ngram_range != (1, 1):
        terms = {part: weight for term, weight in terms.items() for part in term.split()}
        analyzer = analyzer.changed(ngram_range=(1, 1))
    text, found = _occurrences(" ".join(text[:MOST_CHARACTERS].split()), terms, analyzer)
    best = _best_start(_merged(found, gap=1), terms, length * 4 // 5)
    start = max(min(best - length // 5, len(text) - length), 0)
    end = min(start + length, len(text))
    start = text.rfind(" ", max(start - _LONGEST_HALF_WORD, 0), start) + 1 or start
    end = max(text.find(" ", end, end + _LONGEST_HALF_WORD), end)

    stretches, done = [Stretch("… " if start else "", False)], start
    for first, last, _ in _merged([x for x in found if start <= x[0] and x[1] <= end], gap=0):
        stretches += [Stretch(text[done:first], False), Stretch(text[first:last], True)]
        done = last
    stretches.append(Stretch(text[done:end] + (" …" if end < len(text) else ""), False))
    return Snippet(stretch for stretch in stretches if stretch.text)


def _occurrences(
    text: str, terms: Mapping[str, float], analyzer: Analyzer
) -> tuple[str, list[tuple[int, int, str]]]:
    """The text in normal form, and the start, the end and the term of each place worth marking."""
    text, tokens, places = analyzer.located(text)
    wanted, table = list(terms), WordTable()
    table.add(Strings(wanted))
    ids = table.find(tokens, -1)
    present = {id: wanted[id] for id in np.unique(ids[ids >= 0]).tolist()}
    least = _LEAST_SHARE * max((terms[term] for term in present.values()), default=0)
    # A character inside a pair of the query is marked only as part of that pair.
    in_pairs = {x for term in terms if len(term) > 1 and is_unspaced(term) for x in term}
    marked = [id for id, term in present.items() if terms[term] >= least and term not in in_pairs]
    is_marked = np.isin(ids, marked)
    found = zip(places[is_marked].tolist(), ids[is_marked].tolist(), strict=True)
    return text, sorted((start, end, wanted[id]) for (start, end), id in found if start < end)


def _merged(found: list[tuple[int, int, str]], gap: int) -> list[_Match]:
    """Join the places that have at most `gap` characters between them."""
    matches: list[_Match] = []
    for start, end, term in found:
        if matches and start <= (last := matches[-1]).end + gap:
            matches[-1] = _Match(last.start, max(last.end, end), last.terms | {term})
        else:
            matches.append(_Match(start, end, {term}))
    return matches


def _best_start(matches: list[_Match], terms: Mapping[str, float], length: int) -> int:
    """Where the first of the best stretches starts.

    A stretch is worth its distinct terms. Those of its first match count twice, so that words that
    stand together, as in a phrase, beat the same words apart.
    """
    inside, stop, best, start = Counter[str](), 0, 0.0, 0
    for match in matches:
        while stop < len(matches) and matches[stop].start <= match.start + length:
            inside.update(matches[stop].terms)
            stop += 1
        weight = sum(terms[term] for term in sorted([*+inside, *match.terms]))
        if weight > best:
            best, start = weight, match.start
        inside.subtract(match.terms)
    return start
