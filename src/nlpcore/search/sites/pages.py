"""The text and the links of a page."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit, urlunsplit

from nlpcore.core.errors import InputError
from nlpcore.core.extras import require

MAX_DEPTH = 10_000

_INVISIBLE = "script, style, noscript, template, svg, iframe, rt, rp, title, [hidden]"
# What a site repeats on every page. Its links still count.
_FURNITURE = (
    "nav, [role=navigation], .navheader, .navfooter, body > footer, body > header:not(:has(h1))"
)
# Tags that do not end a word. Not sup, which is mostly the mark of a footnote.
_INLINE = """abbr acronym b bdi bdo cite code em font del i ins kbd mark q ruby s samp small span
strong sub tt u var wbr"""
# XHTML may close these at once. In HTML they would take in the rest of the page.
_EMPTY_ELEMENT = re.compile(r"<(script|title|style|textarea|iframe)(\s[^<>]*)?/>", re.I)
# Not those that have no content, or that the next of their kind closes.
_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:a|area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|source|t[dhr]|wbr)[\s/>])"
    r"([a-z][\w:-]*+)(?![^<>]*+(?<=/)>)"
)
_MARKDOWN_TITLE = re.compile(r"^(?:title:|#) +(.+)", re.M)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Page(NamedTuple):
    url: str
    title: str = ""
    text: str = ""
    links: tuple[str, ...] = ()
    moved_to: str | None = None


def canonical(url: str) -> str:
    """One spelling of those that name the same page. It has no fragment."""
    scheme, host, path, query, _ = urlsplit(url)
    path = quote(unquote(path, errors="surrogateescape"), "/", errors="surrogateescape")
    for name in ("/index.html", "/index.htm"):
        path = path.removesuffix(name[1:]) if path.endswith(name) else path
    host = host.lower().removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return urlunsplit(
        (scheme, host, path or "/", quote(query, "%=&+/:,;") if scheme != "file" else "", "")
    )


def parse_page(url: str, content: bytes, content_type: str, encoding: str) -> Page:
    """`encoding` is for a page that declares none."""
    codecs = require("w3lib.encoding", "sites")
    declared = codecs.http_content_type_encoding(
        content_type
    ) or codecs.html_body_declared_encoding(content)
    used, source = codecs.html_to_unicode(f"text/html; charset={declared or encoding}", content)
    # Browsers forgive a stray byte, but this is a page in some other encoding.
    foreign = len(source) - len(source.encode("ascii", "ignore"))
    if not declared and source.count("\ufffd") > foreign / 2:
        raise InputError(
            f"{url} declares no encoding, and is not valid {used}. "
            "Name it with encoding= or --encoding"
        )
    if "html" not in content_type:
        heading = _MARKDOWN_TITLE.search(source, 0, 2000) if url.endswith(".md") else None
        named = heading or re.search(r"(\w.*)", source)
        return Page(url, named[1].strip("\"' \t\r")[:100] if named else "", source)

    source = _EMPTY_ELEMENT.sub(r"<\1\2></\1>", source)
    if _is_too_deep(source):
        raise InputError(f"{url} has more than {MAX_DEPTH:,} elements open at once")
    tree = require("selectolax.lexbor", "sites").LexborHTMLParser(source)
    base = tree.css_first("base[href]")
    base_url = (base and resolved(url, base.attributes["href"])) or url
    hrefs = dict.fromkeys(
        (anchor.attributes["href"] or "").partition("#")[0]
        for anchor in tree.css("a[href]:not([rel~=nofollow]), area[href]")
    )
    links = dict.fromkeys(filter(None, (resolved(base_url, href) for href in hrefs)))
    titles, text = [node.text() for node in tree.css("head > title, body > title")], ""
    # One within noscript only sends browsers without scripts away from a real page.
    refresh = tree.css_first(":not(noscript) > meta[http-equiv=refresh i][content]")
    if refresh and (
        target := re.match(
            r"\s*0\s*;\s*url\s*=\s*['\"]?([^'\"]+)", refresh.attributes["content"] or "", re.I
        )
    ):
        return Page(url, moved_to=resolved(base_url, target[1]))
    if tree.body:
        for node in reversed(tree.body.css(f"{_INVISIBLE}, {_FURNITURE}")):  # the inner ones first
            if node.tag != "body":
                node.decompose()
        tree.body.unwrap_tags(_INLINE.split(), delete_empty=True)
        tree.body.merge_text_nodes()
        text = " ".join(tree.body.text(separator=" ").split())
        titles += [node.text(separator=" ") for node in tree.css("h1")]
    title = " ".join(next(filter(str.strip, titles), "").split())
    return Page(url, title, text, tuple(map(canonical, links)))


def _is_too_deep(source: str) -> bool:
    """Parsing takes time with the square of the depth."""
    if source.count("<") <= MAX_DEPTH:
        return False
    open_counts, depth = Counter[str](), 0
    for slash, name in _NESTING_TAG.findall(source.lower()):
        change = -bool(open_counts[name]) if slash else 1
        open_counts[name] += change
        if (depth := depth + change) > MAX_DEPTH:
            return True
    return False


def resolved(base: str, reference: str | None) -> str | None:
    """None for one that is no URL."""
    with suppress(ValueError):
        urlsplit(url := urljoin(base, (reference or "").strip()))
        return url
    return None
