"""Which pages of a site link to which."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

from nlpcore.core.errors import warn
from nlpcore.search.sites.pages import Page, canonical

_MOST_REDIRECTS = 10
_MOST_LEVELS = 10  # between the root of a site and a folder of it
_ROOT = "file:///"


class Links(NamedTuple):
    """The links between different pages, which are numbered in their order."""

    edges: list[tuple[int, int]]  # each source and target, once
    labels: list[list[str]]  # for each page, the texts of the links to it
    root: str  # the URL path at which a folder's pages take the folder to be


def find_links(pages: dict[str, Page], moves: dict[str, str]) -> Links:
    """Find the links, given the pages and the targets of redirects, both by canonical URL."""
    numbers = {url: number for number, url in enumerate(pages)}

    @cache
    def number_of(url: str) -> int | None:
        for _ in range(_MOST_REDIRECTS):
            if url in numbers or url not in moves:
                break
            url = moves[url]
        return next(
            (numbers[url + end] for end in ("", "/", ".html") if url + end in numbers), None
        )

    spelled = cache(canonical)  # most links of a site are repeated on many of its pages
    targets = [
        {href: spelled(url) for href, url in page.targets(href for href, _ in page.links).items()}
        for page in pages.values()
    ]
    address = _address_of_folder(list(pages.values()), targets, number_of) or _ROOT
    edges, labels = dict[tuple[int, int], None](), [list[str]() for _ in pages]
    for source, (page, urls) in enumerate(zip(pages.values(), targets, strict=True)):
        for href, label in page.links:
            url = urls.get(href, "")
            url = _ROOT + url.removeprefix(address) if url.startswith(address) else url
            if (target := number_of(url)) is not None and target != source:
                edges[source, target] = None
                labels[target].append(label)
    based = [page for page in pages.values() if page.base and any(x.href for x in page.links)]
    if based and not edges and len(pages) > 1:
        warn(
            f"no page links to another. {based[0].url} has <base href={based[0].base!r:.80}>: "
            "if that is above this part of the site, read the whole site"
        )
    return Links(list(edges), [list(filter(None, x)) for x in labels], urlsplit(address).path)


def _address_of_folder(
    pages: list[Page], targets: list[dict[str, str]], number_of: Callable[[str], int | None]
) -> str | None:
    """The prefix by which a folder's pages name the folder, if it is not the root of its site.

    With ``<base href="/docs/">``, a link to ``a.html`` leads to ``/docs/a.html``. Each link that
    leads nowhere votes for the prefixes without which it would lead to a page. The best prefix
    wins if it accounts for more links than lead to other pages already.
    """
    votes, found = Counter[str](), 0
    for source, (page, urls) in enumerate(zip(pages, targets, strict=True)):
        if not page.url.startswith(_ROOT):
            return None
        bases = (urlsplit(canonical(base)) for base in page.targets([""]).values())
        origins = (_ROOT, *(f"{base.scheme}://{base.netloc}/" for base in bases))
        for url in urls.values():
            if (number := number_of(url)) is not None:
                found += number != source
            elif url.startswith(origins):
                parts = url.split("/", 3 + _MOST_LEVELS)
                for level in range(3, len(parts)):
                    # An empty rest would match the home page under any prefix.
                    if (rest := "/".join(parts[level:])) and number_of(_ROOT + rest) is not None:
                        votes[url.removesuffix(rest)] += 1
    return next((prefix for prefix, count in votes.most_common(1) if count > found), None)
