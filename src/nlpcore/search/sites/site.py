"""A web site as documents whose quality is their PageRank."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike, place
from nlpcore.core.progress import Progress
from nlpcore.graph.graph import Graph
from nlpcore.graph.pagerank import pagerank
from nlpcore.search.index import SearchIndex
from nlpcore.search.sites.crawls import read_pages
from nlpcore.search.sites.links import find_links
from nlpcore.search.sites.pages import Page, canonical

# These were chosen on PostgreSQL's manual, and checked on those of Python and LibreOffice.
FIELD_WEIGHTS = {"title": 2.0, "headings": 1.0, "links": 1.0}


class Folder(NamedTuple):
    """Where a site's files are, which its index remembers so that they can be served."""

    path: str
    root: str = "/"  # the URL path at which the pages take the folder to be
    encoding: str = "utf-8"


@dataclass(frozen=True)
class Site:
    """A site's pages, and a graph with one edge for each page that links to another."""

    ids: list[str]  # URLs, or paths within a folder
    titles: list[str]
    texts: list[str]
    graph: Graph
    link_texts: list[list[str]]  # for each page, the texts of the links to it
    headings: list[list[str]]
    folder: Folder | None

    def index(self, damping: float = 0.85, **options: Any) -> SearchIndex:
        """An index whose quality is PageRank, scaled so that the average page has 1.

        The fields ``title``, ``headings`` and ``links``, the text of the links to a page, are
        searched too, and hits have the first. The options are those of `SearchIndex`.
        """
        options["field_weights"] = FIELD_WEIGHTS | dict(options.get("field_weights") or {})
        options.setdefault("unstored_fields", ["headings", "links"])
        index = SearchIndex(**options)
        fields: dict[str, list[Any]] = {
            "title": self.titles,
            "headings": self.headings,
            "links": self.link_texts,
        }
        quality = pagerank(self.graph, damping) * len(self.ids)
        index.fit(self.texts, self.ids, fields=fields, quality=quality)
        if self.folder:
            index.metadata_["folder"] = self.folder._asdict()
        return index


def read_site(path: PathLike, encoding: str = "utf-8") -> Site:
    """Read a folder of HTML and text files, or a WARC crawl. Needs the extra ``sites``.

    Args:
        path: The folder or the file.
        encoding: The encoding of text files, and of pages that declare none.
    """
    pages: dict[str, Page] = {}
    moves: dict[str, str] = {}
    with Progress("Reading", "pages") as progress:
        for page in read_pages(path, encoding):
            key = canonical(page.url)
            if page.moved_to:
                for target in page.targets([page.moved_to]).values():  # none if it is malformed
                    moves[key] = canonical(target)
            elif page.url.startswith("file:") and key in pages:  # index.htm beside index.html
                pages[page.url] = page
            else:
                pages[key] = page  # a later capture replaces an earlier one
            progress.advance(1)
    if not any(page.is_indexed for page in pages.values()):
        reason = "only pages marked noindex" if pages else "no HTML or text pages"
        raise InputError(f"{os.fspath(path)} has {reason}")
    pages = {url: page for url, page in pages.items() if page.is_indexed}
    links = find_links(pages, moves)
    ids = [
        unquote(p.url[8:], errors="backslashreplace") if p.url.startswith("file:///") else p.url
        for p in pages.values()
    ]
    ends = ([ids[edge[end]] for edge in links.edges] for end in (0, 1))
    is_folder = place(path).is_dir()
    return Site(
        ids,
        [page.title for page in pages.values()],
        [page.text for page in pages.values()],
        Graph.from_edges(*ends, nodes=ids),
        links.labels,
        [list(page.headings) for page in pages.values()],
        Folder(str(Path(path).absolute()), links.root, encoding) if is_folder else None,
    )
