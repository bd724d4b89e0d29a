"""The text and the links of a page."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit, urlunsplit

from nlpcore.core.extras import require

_INVISIBLE = "script, style, noscript, template, svg, [hidden]"
# What a site repeats on every page. Its links still count.
_FURNITURE = "nav, [role=navigation], body > footer, body > header:not(:has(h1))"
# Tags that do not end a word.
_INLINE = (
    "a abbr b bdi bdo cite code em font i kbd mark q s samp small span strong sub sup tt u var wbr"
)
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
    return urlunsplit((scheme, host, path or "/", query if scheme != "file" else "", ""))


def parse_page(url: str, content: bytes, content_type: str, encoding: str) -> Page:
    """`encoding` is for a page that declares none."""
    codecs = require("w3lib.encoding", "sites")
    _, source = codecs.html_to_unicode(content_type, content, encoding)
    if "html" not in content_type:
        return Page(url, source.strip().partition("\n")[0].strip()[:100], source)

    tree = require("selectolax.lexbor", "sites").LexborHTMLParser(source)
    base = tree.css_first("base[href]")
    base_url = (base and resolved(url, base.attributes["href"])) or url
    hrefs = dict.fromkeys(
        (anchor.attributes["href"] or "").partition("#")[0]
        for anchor in tree.css("a[href]:not([rel~=nofollow]), area[href]")
    )
    links = dict.fromkeys(filter(None, (resolved(base_url, href) for href in hrefs)))
    heading = tree.css_first("head > title") or tree.css_first("h1")
    title = " ".join(heading.text().split()) if heading else ""
    text = ""
    if tree.body:
        for node in reversed(tree.body.css(f"{_INVISIBLE}, {_FURNITURE}")):  # the inner ones first
            if node.tag != "body":
                node.decompose()
        tree.body.unwrap_tags(_INLINE.split(), delete_empty=True)
        tree.body.merge_text_nodes()
        text = " ".join(tree.body.text(separator=" ").split())
    return Page(url, title, text, tuple(map(canonical, links)))


def resolved(base: str, reference: str | None) -> str | None:
    """None for one that is no URL."""
    with suppress(ValueError):
        urlsplit(url := urljoin(base, (reference or "").strip()))
        return url
    return None
