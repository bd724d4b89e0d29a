"""Hits with titles and snippets, as the command line and the search page show them."""

from typing import Any, NamedTuple

from nlpcore.search._querying import Hit
from nlpcore.search.ids import Id
from nlpcore.search.index import SearchIndex
from nlpcore.search.snippets import Snippet
from nlpcore.search.titles import body_of


class Result(NamedTuple):
    id: Id
    title: str
    score: float
    relevance: float
    quality: float
    snippet: Snippet
    fields: dict[str, Any]

    @classmethod
    def of(cls, index: SearchIndex, query: str, hit: Hit) -> "Result":
        fields = hit.fields
        title = str(fields.get("title") or "")
        snippet = index.snippet(query, body_of(hit.text or "", title))
        return cls(
            hit.id, title or str(hit.id), hit.score, hit.relevance, hit.quality, snippet, fields
        )

    def as_json(self) -> dict[str, Any]:
        matches = [piece.text for piece in self.snippet if piece.is_match]
        return self._asdict() | {"snippet": str(self.snippet), "matches": matches}
