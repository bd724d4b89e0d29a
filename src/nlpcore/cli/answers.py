"""What ``nlpcore search`` says about a query: as lines, as rows of a table, or as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nlpcore.search.filters import Filter
from nlpcore.search.index import SearchIndex
from nlpcore.search.results import Result, counts_of, results_of


@dataclass
class Answers:
    """The fields after `index` are the command's options."""

    index: SearchIndex
    where: Filter | None
    base_url: str | None
    top: int
    syntax: bool
    count: bool
    count_by: tuple[str, ...]
    explain: bool

    def columns(self) -> dict[str, type]:
        """The name and the type of each cell in `rows`."""
        if self.count or self.count_by:
            return ({"field": str, "value": str} if self.count_by else {}) | {"hits": int}
        id_type = int if all(isinstance(id, int) for id in self.index.ids_) else str
        columns = {"id": id_type, "score": float, "title": str, "snippet": str}
        extras = {"terms": self.explain, "url": self.base_url}
        return columns | {name: str for name, is_wanted in extras.items() if is_wanted}

    def rows(self, query: str) -> Iterator[list[Any]]:
        if self.count:
            yield [self._total(query)]
        elif self.count_by:
            for name, counts in self._counts(query).items():
                yield from ([name, value, hits] for value, hits in counts.items())
        else:
            for result in self._results(query):
                title, url = result.title if result.fields.get("title") else "", self._url(result)
                terms = self._spelled(query, result)
                yield [result.id, result.score, title, str(result.snippet), *terms, *url]

    def lines(self, query: str) -> Iterator[list[Any]]:
        """As `rows`, but for reading: scores are rounded, and the long snippet comes last."""
        if self.count or self.count_by:
            yield from self.rows(query)
            return
        for result in self._results(query):
            title = [result.title] if "title" in result.fields else []
            extras = *self._url(result), *self._spelled(query, result)
            yield [result.id, f"{result.score:.4f}", *title, *extras, result.snippet]

    def as_json(self, query: str) -> dict[str, Any]:
        hits = [
            result.as_json() | ({"terms": self._terms(query, result)} if self.explain else {})
            for result in self._results(query)
        ]
        found = {"query": query, "total": self._total(query), "suggestion": self.suggestion(query)}
        return found | {"hits": hits} | ({"counts": self._counts(query)} if self.count_by else {})

    def suggestion(self, query: str) -> str | None:
        return self.index.suggest(query, syntax=self.syntax)

    def _results(self, query: str) -> list[Result]:
        return results_of(
            self.index, query, range(self.top), self.where, self.syntax, self.base_url
        )

    def _total(self, query: str) -> int:
        return self.index.count(query, where=self.where, syntax=self.syntax)

    def _counts(self, query: str) -> dict[str, dict[str, int]]:
        return {
            field: counts_of(self.index, field, query, self.where, self.syntax)
            for field in self.count_by
        }

    def _terms(self, query: str, result: Result) -> dict[str, float]:
        terms = self.index.explain(query, result.id, syntax=self.syntax).terms
        return {found.term: found.score for found in terms}

    def _spelled(self, query: str, result: Result) -> list[str]:
        if not self.explain:
            return []
        return [" ".join(f"{term}={x:.3f}" for term, x in self._terms(query, result).items())]

    def _url(self, result: Result) -> list[str | None]:
        return [result.url] if self.base_url else []
