"""The words of a query that someone typed, and how a replacement for one fares in the index."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from nlpcore.core.strings import Strings, Tokens
from nlpcore.search.filters import Filter
from nlpcore.search.query import Clause, Occur, Piece, pieces_of
from nlpcore.search.snapshot import Snapshot
from nlpcore.search.snippets import SEARCHED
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
        for piece in pieces_of(text, snapshot.field_names) if syntax else [whole]:
            _, forms, places = locate(piece.text)
            for form, (start, end) in zip(forms.tolist(), places + piece.start, strict=True):
                term = self.term_of(form)
                is_known = term is not None and bool(snapshot.frequencies(Strings([term]))[0])
                self.words.append(Word(int(start), int(end), form, term, is_known, piece))

    def term_of(self, form: str) -> str | None:
        return next(iter(self.snapshot.analyzer.terms_of(Tokens([[form]])).tolist()), None)

    def context_of(self, word: Word) -> list[Clause]:
        """Clauses that require the known words nearest to one, the very nearest first."""
        others = [
            other
            for other in self.words
            if other.is_known
            and other.piece.occur is not Occur.EXCLUDED
            and (other.end <= word.start or word.end <= other.start)
        ]
        others.sort(key=lambda other: abs(other.start - word.start))
        return [required(other.term) for other in others[:_MOST_NEIGHBOURS] if other.term]

    def support(self, forms: Iterable[str], context: list[Clause]) -> dict[str, int]:
        """In how many documents each form is found with the context, or if none is, without it.

        Forms that are in none are left out.
        """
        terms = {form: term for form in forms if (term := self.term_of(form))}
        counts = {
            form: count
            for form, term in terms.items()
            if (count := self.snapshot.count([required(term), *context], self.where))
        }
        return counts if counts or not context else self.support(terms, [])

    def written(self, form: str) -> str:
        """A form as its best document writes it, with its accents and in its own script."""
        hits = self.snapshot.search([required(self.term_of(form) or form)], 1, self.where)
        source = "".join(f"{hit.fields.get('title') or ''}\n{hit.text or ''}" for hit in hits)
        text, forms, places = self.snapshot.analyzer.unrefined.located(source[:SEARCHED])
        table = WordTable()
        table.add(Strings([form]))
        found = (text[start:end] for start, end in places[table.find(forms, -1) == 0].tolist())
        spellings = Counter(x.lower() if form == form.lower() else x for x in found if x)
        return max(spellings, key=spellings.__getitem__, default=form)


def required(*terms: str) -> Clause:
    """The clause that requires a term, or several in a row."""
    return Clause(terms, tuple(range(len(terms))), Occur.REQUIRED)
