"""What the server answers: the search page, its JSON, and the documents."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from nlpcore.core.errors import InputError
from nlpcore.core.extras import require
from nlpcore.search.conditions import Conditions, filter_of, with_any_value
from nlpcore.search.ids import Id
from nlpcore.search.index import SearchIndex
from nlpcore.search.results import counts_of, results_of, spelled_value
from nlpcore.search.sites.site import Folder
from nlpcore.search.web.files import SiteFiles

PAGE_SIZE, MAX_PAGE_SIZE = 10, 100  # hits
MAX_HITS = 1000  # Paging goes no further.
MAX_QUERY_LENGTH = 1000  # characters
MAX_VALUES = 20  # Only so many of a field's commonest values are given with their counts.


class Views:
    """Each public method is an endpoint."""

    def __init__(
        self,
        index: SearchIndex,
        base_url: str | None,
        folder: Folder | None,
        count_by: Sequence[str],
    ) -> None:
        self._flask = require("flask", "serve")
        self._index, self._base_url, self._count_by = index, base_url, count_by
        self._files = None if folder is None else SiteFiles(folder, index)
        self._check_stored(count_by)

    def search_page(self) -> Any:
        query = self._flask.request.args.get("q", "")[:MAX_QUERY_LENGTH]
        where, suggestion = self._where(), self._index.suggest(query, syntax=True)
        shown, found = query, self._find(query, where, PAGE_SIZE)
        if suggestion and not found["total"]:
            shown, found = suggestion, self._find(suggestion, where, PAGE_SIZE)
        return self._flask.render_template(
            "search.html",
            query=query,
            suggestion=suggestion,
            is_corrected=shown != query and found["total"],
            size=len(self._index),
            searched_fields=self._index.snapshot().searched_fields,
            where=self._flask.request.args.getlist("where"),
            counts={
                name: self._counts(name, shown, with_any_value(where, name))
                for name in self._count_by
            },
            pages=math.ceil(min(found["total"], MAX_HITS) / PAGE_SIZE),
            **found,
        )

    def search_api(self) -> Any:
        count_by = self._flask.request.args.getlist("count_by") or self._count_by
        self._check_stored(count_by)
        query, where = self._query(), self._where()
        found = self._find(query, where, self._number("k", PAGE_SIZE, MAX_PAGE_SIZE))
        return {
            "query": query,
            "suggestion": self._index.suggest(query, syntax=True),
            **found,
            "hits": [result.as_json() for result in found["hits"]],
            "counts": {name: self._counts(name, query, where) for name in count_by},
        }

    def complete_api(self) -> Any:
        query = self._query()
        completions = self._index.complete(query, where=self._where(), syntax=True)
        return {"query": query, "completions": completions}

    def document(self) -> Any:
        arguments = self._flask.request.args
        id = arguments.get("id") if "id" in arguments else arguments.get("number", type=int)
        if id not in self._index:
            self._flask.abort(404)
        text, fields = self._index.document(id)
        title = fields.get("title") or id
        return self._flask.render_template(
            "document.html", title=title, text=text or "", fields=fields, spelled=spelled_value
        )

    def site_file(self, path: str) -> Any:
        return self._files.respond(path) if self._files else self._flask.abort(404)

    def _find(self, query: str, where: Conditions | None, size: int) -> dict[str, Any]:
        """The page of hits that the request asks for."""
        page = self._number("page", 1, MAX_HITS // size)
        ranks = range((page - 1) * size, page * size)
        results = results_of(self._index, query, ranks, where, True, self._base_url)
        total = self._index.count(query, where=where, syntax=True)
        return {
            "total": total,
            "page": page,
            "has_more": ranks.stop < total and page < MAX_HITS // size,
            "hits": [
                result._replace(url=result.url or self._url_of(result.id)) for result in results
            ],
        }

    def _counts(self, field: str, query: str, where: Conditions | None) -> dict[str, int]:
        return dict(islice(counts_of(self._index, field, query, where, True).items(), MAX_VALUES))

    def _url_of(self, id: Id) -> str:
        """Where this server has a document: its file, or else its stored text."""
        if path := self._files and self._files.url_of(id):
            return f"{self._flask.request.script_root}/{path}"
        return str(
            self._flask.url_for("document", **{"id" if isinstance(id, str) else "number": id})
        )

    def _query(self) -> str:
        query: str = self._flask.request.args.get("q", "")
        if len(query) > MAX_QUERY_LENGTH:
            raise InputError(f"a query has at most {MAX_QUERY_LENGTH} characters")
        return query

    def _where(self) -> Conditions | None:
        where = filter_of(self._flask.request.args.getlist("where"))
        self._check_stored(where or ())
        return where

    def _check_stored(self, names: Iterable[str]) -> None:
        """The index builds and keeps a column for any name, so strangers must not make them up."""
        segments = self._index.snapshot().segments
        for name in names:
            if not any(name in segment.documents.stored_fields for segment in segments):
                raise InputError(f"no document was stored with the field {name!r:.60}")

    def _number(self, name: str, default: int, most: int) -> int:
        text = self._flask.request.args.get(name, str(default))
        if not (text.isascii() and text.isdecimal() and len(text) < 9 and 1 <= int(text) <= most):
            raise InputError(f"{name} must be a number from 1 to {most}")
        return int(text)
