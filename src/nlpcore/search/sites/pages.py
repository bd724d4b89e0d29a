"""The text and the links of a page."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit, urlunsplit

from nlpcore.core.errors import InputError
from nlpcore.core.extras import require
from nlpcore.text.scripts import UNSPACED

MAX_DEPTH = 10_000

_INVISIBLE = "script, style, noscript, template, svg, iframe, rt, rp, title, [hidden]"
# A site repeats these on every page, so their text is left out. Their links still count.
# An aside is a side bar only if it has a menu or a control, since others hold notes.
_MENUS = (
    "nav, [role=navigation], .navheader, .navfooter, aside:has(nav, input), body > footer, "
    "body > header:not(:has(h1))"
)
_LINKS = "a[href]:not([rel~=nofollow]), area[href]"
# Headings and the terms of definition lists name what a page explains, unless they lead elsewhere.
_HEADINGS = ":is(h1, h2, h3, h4, h5, h6, dt):not(:has(a[href]:not([href^='#'])))"
_LONGEST_LABEL = 300  # characters; a longer link is a whole card, or lacks its end tag
_MENU_TAG = re.compile(r"<(/?)(nav|aside|header|footer)[\s>]", re.I)
# These tags do not end a word. `sup` does, because it is mostly the mark of a footnote.
_INLINE = """abbr acronym b bdi bdo cite code em font del i ins kbd mark q ruby s samp small span
strong sub tt u var wbr"""
# The edge of a link is marked by a non-character. It ends a word only beside another link, or
# between the letters of a script that has spaces, so punctuation and Chinese stay joined to it.
_EDGE = "\uffff"
_EDGE_OF_WORD = re.compile(rf"{_EDGE}(?:{_EDGE}+|(?<=[^\W{UNSPACED}]{_EDGE})(?=[^\W{UNSPACED}]))")
# XHTML may close these at once. In HTML they would take in the rest of the page.
_EMPTY_ELEMENT = re.compile(r"<(script|title|style|textarea|iframe)(\s[^<>]*)?/>", re.I)
# This leaves out void elements, and those that the next of their kind closes.
_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:a|area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|source|t[dhr]|wbr)[\s/>])"
    r"([a-z][\w:-]*+)(?![^<>]*+(?<=/)>)"
)
_MARKDOWN_TITLE = re.compile(r"^(?:title:|#) +(.+)", re.M)
_INSTANT_REFRESH = re.compile(r"\s*0\s*;\s*url\s*=\s*['\"]?([^'\"]+)", re.I)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Link(NamedTuple):
    href: str
    label: str = ""  # Links in menus have none, since "Next" says nothing about a page.


class Page(NamedTuple):
    """References are kept as written, so that the same content can stand at another URL."""

    url: str
    title: str = ""
    text: str = ""
    links: tuple[Link, ...] = ()
    base: str = ""
    moved_to: str | None = None
    is_indexed: bool = True
    headings: tuple[str, ...] = ()

    def targets(self, references: Iterable[str]) -> dict[str, str]:
        """The absolute URL that each well-formed reference on this page leads to."""
        base = resolved(self.url, self.base) or self.url
        return {href: url for href in dict.fromkeys(references) if (url := resolved(base, href))}

    def obeying(self, robots: str) -> "Page":
        """Apply the directives of a robots ``<meta>`` or an ``X-Robots-Tag`` header."""
        # "none" is also a value, as in "max-image-preview: none".
        words = set(re.sub(r":\s*", ":", robots.lower()).replace(",", " ").split())
        page = self._replace(links=()) if words & {"nofollow", "none"} else self
        return page._replace(is_indexed=False) if words & {"noindex", "none"} else page


def canonical(url: str) -> str:
    """The one spelling, without a fragment, of all the URLs that name the same page."""
    scheme, host, path, query, _ = urlsplit(url)
    path = quote(unquote(path, errors="surrogateescape"), "/", errors="surrogateescape")
    for name in ("/index.html", "/index.htm"):
        path = path.removesuffix(name[1:]) if path.endswith(name) else path
    host = host.lower().removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return urlunsplit(
        (scheme, host, path or "/", quote(query, "%=&+/:,;") if scheme != "file" else "", "")
    )


def text_page(url: str, text: str) -> Page:
    """The title is a Markdown file's first heading, or else the first line that has a word."""
    heading = _MARKDOWN_TITLE.search(text, 0, 2000) if url.endswith(".md") else None
    named = heading or re.search(r"(\w.*)", text)
    return Page(url, named[1].strip("\"' \t\r")[:100] if named else "", text)


def html_page(url: str, source: str) -> Page:
    source = _EMPTY_ELEMENT.sub(r"<\1\2></\1>", source)
    if _is_too_deep(source):
        raise InputError(f"{url} has more than {MAX_DEPTH:,} elements open at once")
    tree = require("selectolax.lexbor", "sites").LexborHTMLParser(source)
    base = next(iter(_values(tree, "base[href]", "href")), "")
    # A refresh within noscript only sends browsers without scripts away from a real page.
    for refresh in _values(tree, ":not(noscript) > meta[http-equiv=refresh i]", "content"):
        if target := _INSTANT_REFRESH.match(refresh):
            return Page(url, base=base, moved_to=target[1])
    links = [Link(href.partition("#")[0]) for href in _values(tree, _LINKS, "href")]
    robots = ",".join(_values(tree, "meta[name=robots i]", "content"))
    titles, text = [node.text() for node in tree.css("head > title, body > title")], ""
    headings: tuple[str, ...] = ()
    if tree.body:
        _close_menus(tree.body, source)
        for node in reversed(tree.body.css(f"{_INVISIBLE}, {_MENUS}")):  # the inner ones first
            if node.tag != "body":
                node.decompose()
        tree.body.unwrap_tags(_INLINE.split(), delete_empty=True)
        tree.body.merge_text_nodes()
        headings = tuple(dict.fromkeys(map(_text_of, tree.body.css(_HEADINGS))))
        links += map(_labelled, tree.body.css(_LINKS))
        titles += [node.text(separator=" ") for node in tree.css("h1")]
        text = _running_text(tree.body)
    title = " ".join(next(filter(str.strip, titles), "").split())
    page = Page(url, title, text, tuple(dict.fromkeys(links)), base, headings=headings)
    return page.obeying(robots)


def _text_of(node: Any) -> str:
    return " ".join(node.text(separator=" ").split())


def _running_text(body: Any) -> str:
    """The text with its links joined to what is around them. This removes the links."""
    for anchor in body.css("a"):
        anchor.insert_before(_EDGE)
        anchor.insert_after(_EDGE)
    body.unwrap_tags(["a"], delete_empty=True)
    body.merge_text_nodes()
    return " ".join(_EDGE_OF_WORD.sub(" ", body.text(separator=" ")).replace(_EDGE, "").split())


def _labelled(anchor: Any) -> Link:
    href, label = anchor.attributes["href"] or "", _text_of(anchor)
    return Link(href.partition("#")[0], label if len(label) <= _LONGEST_LABEL else "")


def _values(tree: Any, selector: str, attribute: str) -> list[str]:
    return [node.attributes.get(attribute) or "" for node in tree.css(selector)]


def _close_menus(body: Any, source: str) -> None:
    """A menu that lacks its end tag takes in the text after it. Move that text back out.

    The menu is taken to end at ``<main>``, which no menu may hold. If an end tag is known to be
    missing, it also ends at an article, a top heading or a paragraph, or else is just its links.
    """
    surplus = Counter[str]()
    for slash, name in _MENU_TAG.findall(source):
        surplus[name.lower()] += -1 if slash else 1
    for menu in body.css(_MENUS):
        start, is_unclosed = menu.css_first("main, [role=main]"), surplus[menu.tag] > 0
        if menu.tag == "body" or not (start or is_unclosed):
            continue
        start = start or menu.css_first("article, h1, p")
        menu.attrs["data-unclosed"] = ""
        for node in _before(start, menu) if start else menu.css("a"):
            if (node.tag or "-").startswith("-"):  # text or a comment
                node.decompose()
            else:  # it may hold other menus, so it is removed later, with what is invisible
                node.attrs["hidden"] = ""
    for menu in reversed(body.css("[data-unclosed]")):
        menu.unwrap()


def _before(node: Any, ancestor: Any) -> list[Any]:
    """The largest parts of `ancestor` that come before `node`."""
    found = []
    while node.mem_id != ancestor.mem_id:
        if node.prev is None:
            node = node.parent
        else:
            found.append(node := node.prev)
    return found


def _is_too_deep(source: str) -> bool:
    """Estimate the depth before parsing, which takes time quadratic in it."""
    if source.count("<") <= MAX_DEPTH:
        return False
    open_counts, depth = Counter[str](), 0
    for slash, name in _NESTING_TAG.findall(source.lower()):
        change = -bool(open_counts[name]) if slash else 1
        open_counts[name] += change
        if (depth := depth + change) > MAX_DEPTH:
            return True
    return False


def resolved(base: str, reference: str) -> str | None:
    """The absolute URL of a reference, or None if it is malformed."""
    with suppress(ValueError):
        urlsplit(url := urljoin(base, reference.strip()))
        return url
    return None
