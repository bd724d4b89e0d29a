"""A web site as documents with a quality."""

import os
from dataclasses import dataclass
from itertools import starmap
from typing import Any
from urllib.parse import unquote

from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.graph.graph import Graph
from nlpcore.graph.pagerank import pagerank
from nlpcore.search.index import SearchIndex
from nlpcore.search.sites.crawls import read_pages
from nlpcore.search.sites.pages import Page, canonical
from nlpcore.search.titles import titled

_MOST_REDIRECTS = 10


@dataclass(frozen=True)
class Site:
    """Pages, and the links between different ones, each pair once."""

    ids: list[str]  # URLs, or paths within a folder
    titles: list[str]
    texts: list[str]
    graph: Graph

    def index(self, damping: float = 0.85, **options: Any) -> SearchIndex:
        """An index whose quality is PageRank, scaled so that the average page has 1.

        Hits have the field ``title``. The options are those of `SearchIndex`.
        """
        texts = starmap(titled, zip(self.texts, self.titles, strict=True))
        quality = pagerank(self.graph, damping) * len(self.ids)
        return SearchIndex(**options).fit(
            texts, self.ids, fields={"title": self.titles}, quality=quality
        )


def read_site(path: PathLike, encoding: str = "utf-8") -> Site:
    """Read a folder of HTML and text files, or a WARC crawl. Needs the extra ``sites``.

    Args:
        path: The folder or the file.
        encoding: That of text files, and of pages that declare none.
    """
    pages: dict[str, Page] = {}
    moves: dict[str, str] = {}
    with Progress("Reading", "pages") as progress:
        for page in read_pages(path, encoding):
            key = canonical(page.url)
            if page.moved_to:
                moves[key] = canonical(page.moved_to)
            elif page.url.startswith("file:") and key in pages:  # index.htm beside index.html
                pages[page.url] = page
            else:
                pages[key] = page  # of two captures, the later
            progress.advance(1)
    if not pages:
        raise InputError(f"{os.fspath(path)} has no HTML or text pages")
    numbers = {url: number for number, url in enumerate(pages)}

    def number_of(url: str) -> int | None:
        for _ in range(_MOST_REDIRECTS):
            if url in numbers or url not in moves:
                break
            url = moves[url]
        return next(
            (numbers[url + end] for end in ("", "/", ".html") if url + end in numbers), None
        )

    links = [
        (source, target)
        for source, page in enumerate(pages.values())
        for target in dict.fromkeys(map(number_of, page.links))
        if target not in (None, source)
    ]
    ids = [
        unquote(p.url[8:], errors="backslashreplace") if p.url.startswith("file:///") else p.url
        for p in pages.values()
    ]
    graph = Graph.from_edges(
        *([ids[link[end] or 0] for link in links] for end in (0, 1)), nodes=ids
    )
    return Site(ids, [p.title for p in pages.values()], [p.text for p in pages.values()], graph)
