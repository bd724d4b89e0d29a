"""A query with its misspelled words corrected, from the words of the index."""

from difflib import SequenceMatcher

from nlpcore.search._planning import Occur
from nlpcore.search.snapshot import Snapshot
from nlpcore.search.typed import TypedQuery, Word
from nlpcore.search.words import is_spelled, words_near
from nlpcore.spelling.corrector import SpellingCorrector
from nlpcore.spelling.words import cased_like

_CANDIDATES = 10  # for a word, from each part of the index
_MOST_CORRECTED = 8  # words of one query
_SHORTEST = 3  # letters; a shorter word is too near too many others
_LEAST_LIKENESS = 2 / 3  # the share of their letters that "teh" and "the" have in the same order


def suggest(snapshot: Snapshot, text: str, syntax: bool) -> str | None:
    """Replace the words that no document has. Returns None if none can be."""
    query = TypedQuery(snapshot, text, syntax)
    better = query.text
    for word in reversed(list(filter(_may_be_misspelled, query.words))[:_MOST_CORRECTED]):
        if form := _correction(query, word):
            spelling = cased_like(query.text[word.start : word.end], query.written(form))
            better = better[: word.start] + spelling + better[word.end :]
    return None if better == query.text else better


def _may_be_misspelled(word: Word) -> bool:
    is_sought = word.term and word.piece.occur is not Occur.EXCLUDED and not word.piece.is_prefix
    return bool(
        is_sought and not word.is_known and len(word.form) >= _SHORTEST and is_spelled(word.form)
    )


def _correction(query: TypedQuery, word: Word) -> str | None:
    """The corrector decides among the near words, by how often each is with the query's others."""
    near = [
        form
        for form in sorted(words_near(query.snapshot, word.form, _CANDIDATES))
        if SequenceMatcher(None, word.form, form).ratio() >= _LEAST_LIKENESS
    ]
    counts = query.support(word, near)
    if len(counts) < 2:
        return next(iter(counts), None)
    return next(
        (form for form, _ in SpellingCorrector().fit(counts).candidates(word.form, 1)), None
    )
