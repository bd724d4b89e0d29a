"""The pages of a folder or of a WARC file."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from nlpcore.core import bad_records, files
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.formats.lines import check_encoding
from nlpcore.formats.readers import read_texts
from nlpcore.search.sites.bodies import check_size
from nlpcore.search.sites.charsets import decode_page
from nlpcore.search.sites.pages import Page, html_page, text_page
from nlpcore.search.sites.warcs import read_warc

HTML_SUFFIXES = {".html", ".htm", ".xhtml"}
TEXT_SUFFIXES = {".txt", ".md", ".rst"}


def is_site(path: PathLike) -> bool:
    """Whether a path is a folder or a WARC file. A lone HTML page is an error."""
    if files.format_suffix(path) in HTML_SUFFIXES:
        raise InputError(f"{os.fspath(path)} is one page: name the folder that it is in")
    return files.place(path).is_dir() or files.format_suffix(path) == ".warc"


def read_pages(path: PathLike, encoding: str) -> Iterator[Page]:
    """In a folder, a page's URL is ``file:///`` and its path from there."""
    check_encoding(encoding)
    if files.place(path).is_dir():
        return _in_folder(files.local(path), encoding)
    return read_warc(path, encoding)


def is_public(path: Path, root: Path) -> bool:
    """Whether a path is a file of the site in `root`, so that a search page may show it.

    Both the path and the file that it leads to must be inside, and neither may be hidden.
    """
    is_file = os.path.isfile(path)  # noqa: PTH113 (`Path.is_file` raises on too long a name)
    return is_file and all(
        inner.is_relative_to(outer)
        and not any(part.startswith(".") for part in inner.relative_to(outer).parts)
        for inner, outer in ((path, root), (path.resolve(), root.resolve()))
    )


def _in_folder(root: Path, encoding: str) -> Iterator[Page]:
    def fail(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(root, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names)):
            is_page = path.suffix.lower() in HTML_SUFFIXES | TEXT_SUFFIXES
            if not (is_page and is_public(path, root)):
                continue
            url = "file:///" + quote(os.fsencode(path.relative_to(root).as_posix()))
            try:
                yield _read_file(path, url, encoding)
            except InputError as error:
                bad_records.reject(error)


def _read_file(path: Path, url: str, encoding: str) -> Page:
    check_size(os.fspath(path), path.stat().st_size)
    if path.suffix.lower() in HTML_SUFFIXES:
        return html_page(url, decode_page(url, path.read_bytes(), "text/html", encoding))
    return text_page(url, "\n".join(read_texts(path, encoding=encoding, format="lines")))
