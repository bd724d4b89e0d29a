"""An index at one moment. A change makes a new snapshot, so searches never wait for one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from nlpcore.core.arrays import Int64s, UInt32s
from nlpcore.core.errors import InputError
from nlpcore.core.locks import cached_property
from nlpcore.core.scratch import ScratchPool
from nlpcore.core.strings import Strings, Tokens
from nlpcore.search._bits import count_rows
from nlpcore.search._planning import Queries
from nlpcore.search._querying import Hit, Searcher, new_workers
from nlpcore.search.clauses import compiled, spelled
from nlpcore.search.filters import Filter, allowed_rows, columns_of
from nlpcore.search.ids import Id, Ids
from nlpcore.search.query import Clause, parse, plain_queries
from nlpcore.search.ranking import least_boost_of, searcher_of, terms_of
from nlpcore.search.segments import Part, Segment, purged, tidied
from nlpcore.search.settings import Settings
from nlpcore.similarity.postings import MAX_ROWS
from nlpcore.text.sources import Text
from nlpcore.text.vocabulary import Vocabulary, alphabetical_order

# A plain query, its terms, or the clauses of one that was parsed.
Query: TypeAlias = Text | list[Clause]


class TermScore(NamedTuple):
    term: str
    count: int  # type: ignore[assignment]  # in the document
    score: float  # its part of the relevance


class Explanation(NamedTuple):
    """``score = relevance * quality ** quality_weight``, and the terms add up to the relevance."""

    score: float
    relevance: float
    quality: float
    terms: list[TermScore]


class Snapshot:
    """The parts of an index, and all the ways to query them."""

    def __init__(
        self, settings: Settings, parts: Sequence[Part], workers: ScratchPool | None = None
    ) -> None:
        if sum(part.deletions.row_count for part in parts) > MAX_ROWS:
            raise InputError(f"an index holds at most {MAX_ROWS:,} documents")
        self.settings, self.parts, self._workers = settings, parts, workers or new_workers()
        self.analyzer, self.searched_fields = settings.analyzer, list(settings.field_weights)
        self.fields_by_name = settings.fields_by_name()

    @cached_property
    def searcher(self) -> Searcher:
        weights = list(self.settings.field_weights.values())
        return searcher_of(self.parts, self.settings.scoring, weights, self._workers)

    @property
    def segments(self) -> list[Segment]:
        """The segments of the parts, which still hold their deleted documents."""
        return [part.segment for part in self.parts]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def changed(self, deleted: Sequence[Int64s], added: Sequence[Part]) -> Self:
        """The snapshot after a change. `deleted` has rows for each part, as from `rows_of`."""
        parts = [
            part.without(np.unique(found).astype(np.uint32))
            if len(found := rows[rows >= 0])
            else part
            for part, rows in zip(self.parts, deleted, strict=True)
        ]
        return self._with(tidied([*parts, *added]))

    def state(self) -> list[dict[str, Any]]:
        """What is saved of each segment, with no trace of any deleted document."""
        has_deletions = any(len(part.deletions.dead) for part in self.parts)
        saved = self._with(purged(self.parts, 0)) if has_deletions else self
        _ = saved.searcher
        return [part.state() for part in saved.parts]

    def rows_of(self, ids: Ids) -> list[Int64s]:
        """For each part, the live row of each id, or -1."""
        return [part.rows_of(ids) for part in self.parts]

    def locate(self, id: Id) -> tuple[int, int]:
        """The number of a document's segment, and its row there."""
        with suppress(TypeError, UnicodeError):
            for number, [row] in enumerate(self.rows_of(Ids.of([id]))):
                if row >= 0:
                    return number, int(row)
        raise KeyError(id)

    def ids(self) -> Iterator[Id]:
        for part in self.parts:
            yield from compress(part.segment.documents.ids.tolist(), part.deletions.kept().data)

    def frequencies(self, terms: Strings) -> Int64s:
        """How many documents have each term, in the field where they are most."""
        return self.searcher.frequencies(terms)

    def terms(self, prefix: str = "") -> tuple[Strings, Int64s]:
        """The terms that have a prefix, in order, and their `frequencies`."""
        vocabulary, dfs, _ = terms_of(self.parts, prefix)
        order = alphabetical_order(vocabulary.strings, np.flatnonzero(dfs))
        return vocabulary.strings.take(order.astype(np.int32)), dfs[order]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.from_strings(self.terms()[0])

    def parse(self, query: Text, syntax: bool = True) -> Query:
        """With `syntax`, read the operators of a str. A list of terms has none."""
        if not (syntax and isinstance(query, str)):
            return query
        return parse(query, self.analyzer, self.fields_by_name, self.frequencies)

    def search(self, query: Query, k: int, where: Filter | None = None) -> list[Hit]:
        return self.searcher.search(self._compiled(query)[0], k, self._allowed(where))[0]

    def batch_search(
        self, k: int, where: Filter | None, syntax: bool
    ) -> Callable[[Strings], list[list[Hit]]]:
        """A function that gives the hits of each query in a chunk."""
        searcher, allowed = self.searcher, self._allowed(where)

        def search(chunk: Strings) -> list[list[Hit]]:
            if syntax and not isinstance(chunk, Tokens):
                parsed = (self._compiled(self.parse(text))[0] for text in chunk.tolist())
                return [searcher.search(query, k, allowed)[0] for query in parsed]
            queries = Queries(*plain_queries(chunk, self.analyzer, self.frequencies))
            return searcher.search(queries, k, allowed)

        return search

    def count(self, query: Query | None, where: Filter | None = None) -> int:
        return sum(map(count_rows, self._hits(query, where)))

    def count_by(self, field: str, query: Query | None, where: Filter | None) -> dict[Any, int]:
        counts = Counter[Any]()
        for column, bits in zip(
            columns_of(self.parts, field), self._hits(query, where), strict=True
        ):
            counts.update(column.counts(bits))
        return dict(sorted(counts.items(), key=_by_count_and_value))

    def explain(self, query: Query, id: Id) -> Explanation:
        (number, row), (queries, clause_at) = self.locate(id), self._compiled(query)
        terms = [
            TermScore(spelled(clause_at(token)), count, score)
            for token, count, score in self.searcher.explain(queries, number, row)
        ]
        terms.sort(key=lambda term: -term.score)
        documents, relevance = self.parts[number].segment.documents, sum(x.score for x in terms)
        boost = max(documents.boost_at(row), least_boost_of(self.parts))
        return Explanation(relevance * boost, relevance, documents.quality_at(row), terms)

    def term_weights(self, query: Query) -> dict[str, float]:
        """The terms that add to scores, each with the weight of its clause."""
        queries, clause_at = self._compiled(query)
        weights: dict[str, float] = {}
        for token, weight in self.searcher.weights(queries):
            terms = list((clause := clause_at(token)).terms)
            if clause.prefix:
                terms += self.terms(clause.prefix)[0].tolist()
            weights |= {term: max(weight, weights.get(term, 0)) for term in terms}
        return weights

    def _with(self, parts: Sequence[Part]) -> Self:
        """A snapshot of other parts, which is made ready here so that no search has to wait.

        A cosine's norms are the exception. They take a pass over the whole index, so they are
        left to the first search, and a run of changes pays for them once.
        """
        if self.settings.scoring.has_norms:
            return type(self)(self.settings, [part.unweighed() for part in parts], self._workers)
        snapshot = type(self)(self.settings, parts, self._workers)
        _ = snapshot.searcher
        return snapshot

    def _compiled(self, query: Query) -> tuple[Queries, Callable[[int], Clause]]:
        """A query for the kernel, and a function from a token of it to that token's clause."""
        if type(query) is list and query and isinstance(query[0], Clause):
            return compiled(query, self.searched_fields, self.settings.has_positions)
        chunk = Strings((query,)) if isinstance(query, str) else Tokens([query])  # type: ignore[list-item]
        tokens, weights, suffices = plain_queries(chunk, self.analyzer, self.frequencies)
        return Queries(tokens, weights, suffices), lambda token: Clause((tokens[token],))

    def _allowed(self, where: Filter | None) -> list[UInt32s] | None:
        return None if where is None else allowed_rows(self.parts, where)

    def _hits(self, query: Query | None, where: Filter | None) -> list[UInt32s]:
        """The set of all the hits in each part."""
        if query is None:
            return allowed_rows(self.parts, {} if where is None else where)
        return self.searcher.match(self._compiled(query)[0], self._allowed(where))


def _by_count_and_value(item: tuple[Any, int]) -> tuple[int, bool, bool, Any]:
    value, count = item
    return -count, value is None, isinstance(value, str), value
