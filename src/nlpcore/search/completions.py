"""Queries that go on from one that is being typed."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from nlpcore.core.strings import Tokens
from nlpcore.search.filters import Filter
from nlpcore.search.query import parse
from nlpcore.search.snapshot import Snapshot
from nlpcore.search.snippets import SEARCHED
from nlpcore.search.typed import TypedQuery, Word, required
from nlpcore.search.words import words_starting_with
from nlpcore.spelling.words import cased_like
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.folding import folded
from nlpcore.text.scripts import HAN_RUN, has_han
from nlpcore.text.stop_lists import stop_words_of

_CANDIDATES = 40  # the commonest words with a prefix, which are then ranked by the query's others
_SAMPLED_HITS = 20  # whose text shows how Chinese goes on
_SAMPLED_RUNS = 20  # from each of those
_TITLE_VOTES = 5  # What a title goes on with counts for this many places in a text.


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
    context = query.context_of(word)
    before = context[0].terms if context and query.snapshot.settings.has_positions else ()
    forms = words_starting_with(query.snapshot, word.form, _CANDIDATES + k)
    counts = query.support(forms, context)
    # Of the forms of one stem, the commonest stands for all.
    by_term: dict[str, str] = {}
    for form in counts:
        if form != word.form:
            by_term.setdefault(query.term_of(form) or form, form)

    in_phrase = {
        term: count
        for term in by_term
        if before and (count := query.snapshot.count([required(*before, term)], query.where))
    }
    support = in_phrase or {term: counts[form] for term, form in by_term.items()}
    head, typed = query.text[: word.start], query.text[word.start :]
    for term in sorted(support, key=lambda term: -support[term]):
        yield head + cased_like(typed, query.written(by_term[term]))


def _chinese(query: TypedQuery) -> Iterator[str]:
    """The terms of Chinese are not its words, so these come from the text of the best hits."""
    snapshot, typed = query.snapshot, HAN_RUN.findall(query.text)[-1]
    phrase = parse(f'"{typed}"', snapshot.analyzer, (), snapshot.frequencies)
    votes, stop_words = Counter[str](), stop_words_of("chinese")
    for hit in snapshot.search(phrase, _SAMPLED_HITS, query.where):
        for text, weight in (hit.fields.get("title"), _TITLE_VOTES), (hit.text, 1):
            for longer in set(islice(_to_end_of_word(typed, str(text or "")), _SAMPLED_RUNS)):
                votes[longer] += weight if longer[len(typed) :] not in stop_words else 0
    return (query.text.removesuffix(typed) + longer for longer, _ in (+votes).most_common())


def _to_end_of_word(typed: str, text: str) -> Iterator[str]:
    """Each place where a text has `typed` in either script, up to the end of the next word."""
    runs = HAN_RUN.findall(text[:SEARCHED])
    wanted, *forms = folded(Tokens([[typed, *runs]])).tolist()
    for run, form in zip(runs, forms, strict=True):
        if 0 <= (start := form.find(wanted)) < len(run) - len(typed):
            ends = _SEGMENTER.located(form).places[:, 1]
            yield run[start : ends[ends > start + len(typed)][0]]


_SEGMENTER = Analyzer("words")
