"""Queries that go on from one that is being typed."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from nlpcore.core.strings import Tokens
from nlpcore.search.filters import Filter
from nlpcore.search.query import Clause, parse
from nlpcore.search.snapshot import Snapshot
from nlpcore.search.snippets import MOST_CHARACTERS
from nlpcore.search.typed import TypedQuery, Word, places_of, required
from nlpcore.search.words import words_starting_with
from nlpcore.spelling.words import cased_like
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.folding import folded
from nlpcore.text.scripts import HAN_RUN, has_han
from nlpcore.text.stop_lists import stop_words_of

_CANDIDATES = 40  # the commonest words with a prefix, which are then ranked by the query's others
_SAMPLED_TEXTS = 5  # the hits whose texts show which words follow another
_SAMPLED_HITS = 20  # the hits whose texts show how Chinese goes on
_SAMPLED_RUNS = 20  # the places that are looked at in each of those
_TITLE_VOTES = 5  # What a title goes on with counts for this many places in a text.
_MOST_LAST_WORDS = 3
_SEGMENTER = Analyzer("words")


def complete(
    snapshot: Snapshot, text: str, k: int, where: Filter | None, syntax: bool
) -> list[str]:
    """Up to `k` queries with the last word finished, the likeliest first."""
    query = TypedQuery(snapshot, text, syntax, where)
    if has_han(query.text[-1:]):
        return list(islice(_chinese(query), k))
    # An identifier is finished whole if it can be, and otherwise its last part is.
    for word in query.words:
        if word.end == len(query.text) and (found := list(islice(_finished(query, word, k), k))):
            return found
    return []


def _finished(query: TypedQuery, word: Word, k: int) -> Iterator[str]:
    """The words that directly follow the one before, or if none do, those found with it."""
    has_positions = query.snapshot.settings.has_positions
    before = next(iter(query.neighbours_of(word)), None) if has_positions else None
    forms = words_starting_with(query.snapshot, word.form, _CANDIDATES + k)
    forms += _followers(query, before, word) if before else []
    counts = query.support(word, forms)
    # Of the forms of one stem, the commonest stands for all.
    by_term: dict[str, str] = {}
    for form in counts:
        if form != word.form:
            by_term.setdefault(query.term_of(form) or form, form)

    in_phrase = {
        term: count
        for term in by_term
        if before and before.term and (count := query.count([required(before.term, term)]))
    }
    support = in_phrase or {term: counts[form] for term, form in by_term.items()}
    head, typed = query.text[: word.start], query.text[word.start :]
    for term in sorted(support, key=lambda term: (-support[term], term)):
        yield head + cased_like(typed, query.written(by_term[term]))


def _followers(query: TypedQuery, before: Word, word: Word) -> list[str]:
    """The words that finish `word` after `before` in the best hits. They may be rare elsewhere."""
    votes = Counter[str]()
    for located in query.best_texts(_phrase(query, f"{before.form} {word.form}*"), _SAMPLED_TEXTS):
        starts = located.places[:, 0]
        following = starts.searchsorted(places_of(before.form, located)[:, 1])
        forms = located.terms.take(following[following < len(starts)].astype(np.int32)).tolist()
        votes.update(form for form in forms if form.startswith(word.form))
    return [form for form, _ in votes.most_common(_CANDIDATES)]


def _chinese(query: TypedQuery) -> Iterator[str]:
    """The terms of Chinese are not its words, so these come from the text of the best hits.

    If no document has the whole of the last run of characters, its last words are finished.
    """
    run = HAN_RUN.findall(query.text)[-1]
    for start in 0, *_SEGMENTER.located(run).places[1:, 0][-_MOST_LAST_WORDS:]:
        typed = run[start:]
        if hits := query.snapshot.search(_phrase(query, typed), _SAMPLED_HITS, query.where):
            break
    votes, stop_words = Counter[str](), stop_words_of("chinese")
    for hit in hits:
        for text, weight in (hit.fields.get("title"), _TITLE_VOTES), (hit.text, 1):
            found = islice(_to_end_of_word(typed, str(text or "")), _SAMPLED_RUNS)
            for longer in dict.fromkeys(found):
                if longer[len(typed) :] not in stop_words:
                    votes[longer] += weight
    return (query.text.removesuffix(typed) + longer for longer, _ in votes.most_common())


def _phrase(query: TypedQuery, words: str) -> list[Clause]:
    return parse(f'"{words}"', query.snapshot.analyzer, {}, query.snapshot.frequencies)


def _to_end_of_word(typed: str, text: str) -> Iterator[str]:
    """Each place where a text has `typed` in either script, up to the end of the next word."""
    runs = HAN_RUN.findall(text[:MOST_CHARACTERS])
    wanted, *forms = folded(Tokens([[typed, *runs]])).tolist()
    for run, form in zip(runs, forms, strict=True):
        if 0 <= (start := form.find(wanted)) < len(run) - len(typed):
            ends = _SEGMENTER.located(form).places[:, 1]
            yield run[start : ends[ends > start + len(typed)][0]]
