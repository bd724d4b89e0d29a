"""Hits with titles, snippets and addresses, as the command line and the search page show them."""

from collections import Counter
from typing import Any, NamedTuple
from urllib.parse import quote

from nlpcore.core.errors import InputError
from nlpcore.formats import json
from nlpcore.search.filters import Filter
from nlpcore.search.ids import Id
from nlpcore.search.index import SearchIndex
from nlpcore.search.snippets import Snippet, snippet_of
from nlpcore.text.scripts import has_unspaced

_WEB = "http://", "https://"
_SNIPPET_LENGTH = 200  # characters, or half as many of Chinese, which take twice the room


class Result(NamedTuple):
    id: Id
    title: str
    url: str | None
    score: float
    relevance: float
    quality: float
    snippet: Snippet
    fields: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        matches = [stretch.text for stretch in self.snippet if stretch.is_match]
        return self._asdict() | {"snippet": str(self.snippet), "matches": matches}


def results_of(
    index: SearchIndex,
    query: str,
    ranks: range,
    where: Filter | None,
    syntax: bool,
    base_url: str | None,
) -> list[Result]:
    """The hits at some ranks, which count from 0."""
    length = _SNIPPET_LENGTH // 2 if has_unspaced(query) else _SNIPPET_LENGTH
    snapshot, results = index.snapshot(), []
    parsed = snapshot.parse(query, syntax)
    terms = snapshot.term_weights(parsed)
    for hit in snapshot.search(parsed, min(ranks.stop, len(snapshot) + 1), where)[ranks.start :]:
        fields = hit.fields
        title, url = spelled_value(fields.get("title") or hit.id), _url_of(hit.id, fields, base_url)
        snippet = snippet_of(hit.text or "", terms, snapshot.analyzer, length)
        scores = hit.score, hit.relevance, hit.quality
        results.append(Result(hit.id, title, url, *scores, snippet, fields))
    return results


def counts_of(
    index: SearchIndex, field: str, query: str, where: Filter | None, syntax: bool
) -> dict[str, int]:
    """The number of hits for each value of a field. Values that are spelled alike count as one."""
    counts = Counter[str]()
    for value, hits in index.count_by(field, query, where=where, syntax=syntax).items():
        counts[spelled_value(value)] += hits
    return dict(counts.most_common())


def spelled_value(value: object) -> str:
    """A stored value as people read it, and as a filter takes it. A list is its items."""
    if isinstance(value, list):
        return ", ".join(map(spelled_value, value))
    return value if isinstance(value, str) else json.dumps(value).decode()


def check_base_url(url: str) -> str:
    if not url.startswith((*_WEB, "/")):
        raise InputError(f"a base URL starts with https://, http:// or /, unlike {url!r:.60}")
    return url


def _url_of(id: Id, fields: dict[str, Any], base_url: str | None) -> str | None:
    """A document's address on the web. No other scheme is let through, such as ``javascript:``."""
    address = str(fields.get("url") or id)
    if address.startswith(_WEB):
        return address
    if base_url is None:
        return None
    # The field is a URL already, whereas an id is a file's name, in which ? and % are letters.
    path = quote(address, "/%?#&=+:,;@" if fields.get("url") else "/")
    return f"{check_base_url(base_url).rstrip('/')}/{path.lstrip('/')}"
