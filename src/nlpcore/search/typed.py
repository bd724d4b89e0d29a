"""The words of a query that someone typed, and how a replacement for one fares in the index."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from nlpcore.core.strings import Strings, Tokens
from nlpcore.search._planning import Occur
from nlpcore.search.fields import joined_texts
from nlpcore.search.filters import Filter
from nlpcore.search.query import Clause, Piece, pieces_of
from nlpcore.search.snapshot import Snapshot
from nlpcore.search.snippets import MOST_CHARACTERS
from nlpcore.text.analyzer import LocatedTerms
from nlpcore.text.word_table import WordTable

_MOST_NEIGHBOURS = 4  # the other words that a replacement is looked for with


class Word(NamedTuple):
    start: int
    end: int
    form: str  # in the case and the letters of a term, but not stemmed
    term: str | None  # None for a stop word
    is_known: bool
    piece: Piece


class TypedQuery:
    """A query in normal form, with its words. An identifier comes before its parts."""

    def __init__(
        self, snapshot: Snapshot, text: str, syntax: bool, where: Filter | None = None
    ) -> None:
        self.snapshot, self.where = snapshot, where
        locate = snapshot.analyzer.unrefined.located
        self.text = text = locate(text).text
        whole = Piece(text, 0, Occur.OPTIONAL, None, False)
        self.words = []
        for piece in pieces_of(text, snapshot.fields_by_name) if syntax else [whole]:
            _, forms, places = locate(piece.text)
            for form, (start, end) in zip(forms.tolist(), places + piece.start, strict=True):
                term = self.term_of(form)
                is_known = term is not None and bool(snapshot.frequencies(Strings([term]))[0])
                self.words.append(Word(int(start), int(end), form, term, is_known, piece))

    def term_of(self, form: str) -> str | None:
        return next(iter(self.snapshot.analyzer.terms_of(Tokens([[form]])).tolist()), None)

    def neighbours_of(self, word: Word) -> list[Word]:
        """The known words that are sought and are nearest to one, the very nearest first."""
        others = [
            other
            for other in self.words
            if other.is_known
            and other.piece.occur is not Occur.EXCLUDED
            and (other.end <= word.start or word.end <= other.start)
        ]
        others.sort(key=lambda other: abs(other.start - word.start))
        return others[:_MOST_NEIGHBOURS]

    def support(self, word: Word, forms: Iterable[str]) -> dict[str, int]:
        """How many documents have each form, in the field that `word` is sought in.

        Only those that also have the word's neighbours count, unless there are none. Forms that
        are in no document are left out.
        """
        terms = {form: term for form in forms if (term := self.term_of(form))}

        def counts_with(others: list[Clause]) -> dict[str, int]:
            return {
                form: count
                for form, term in terms.items()
                if (count := self.count([required(term, field=word.piece.field), *others]))
            }

        neighbours = [required(other.term) for other in self.neighbours_of(word) if other.term]
        return (counts_with(neighbours) if neighbours else {}) or counts_with([])

    def count(self, clauses: list[Clause]) -> int:
        return self.snapshot.count(clauses, self.where)

    def best_texts(self, clauses: list[Clause], k: int) -> Iterator[LocatedTerms]:
        """The words of each of the `k` best hits."""
        for hit in self.snapshot.search(clauses, k, self.where):
            text = joined_texts(hit.text, hit.fields, self.snapshot.searched_fields)
            yield self.snapshot.analyzer.unrefined.located(text[:MOST_CHARACTERS])

    def written(self, form: str) -> str:
        """A form as its best document writes it, with its accents and in its own script."""
        spellings = Counter[str]()
        for located in self.best_texts([required(self.term_of(form) or form)], 1):
            found = (located.text[start:end] for start, end in places_of(form, located).tolist())
            spellings.update(x.lower() if form == form.lower() else x for x in found if x)
        return max(spellings, key=spellings.__getitem__, default=form)


def required(*terms: str, field: str | None = None) -> Clause:
    """The clause that requires a term, or several in a row."""
    return Clause(terms, tuple(range(len(terms))), Occur.REQUIRED, field)


def places_of(form: str, located: LocatedTerms) -> NDArray[Any]:
    """The start and the end of each place where a text has a word."""
    table = WordTable()
    table.add(Strings([form]))
    places: NDArray[Any] = located.places[table.find(located.terms, -1) == 0]
    return places
