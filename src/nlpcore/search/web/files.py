"""Serving the pages of an indexed folder, with what they need in order to be shown."""

import mimetypes
from collections.abc import Container
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from nlpcore.core.extras import require
from nlpcore.search.sites.bodies import check_size
from nlpcore.search.sites.charsets import decode_page
from nlpcore.search.sites.crawls import HTML_SUFFIXES, TEXT_SUFFIXES, is_public
from nlpcore.search.sites.site import Folder

# Without allow-same-origin, a page's scripts run in an origin of their own. They can read neither
# the search page nor anything else from this server.
_SANDBOX = "sandbox allow-scripts allow-forms allow-popups allow-downloads allow-modals"

# A folder may also hold keys, settings and data. Only what pages are made of is served.
_FONTS = {".woff", ".woff2", ".ttf", ".otf"}
_PARTS = {".css", ".js", ".pdf", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico"}
_MEDIA = {".mp3", ".mp4", ".ogg", ".webm"}
_SERVED = HTML_SUFFIXES | _FONTS | _PARTS | _MEDIA


class SiteFiles:
    """A folder, served at the URL path where its pages take it to be.

    A text file is served only if it was indexed, that is, if it is among the `ids`.
    """

    def __init__(self, folder: Folder, ids: Container[object]) -> None:
        self._path, self._root = Path(folder.path), unquote(folder.root).lstrip("/")
        self._encoding, self._ids = folder.encoding, ids

    def url_of(self, id: object) -> str | None:
        """The path from the server's root to a document's file, if that is still there."""
        is_there = isinstance(id, str) and self._serves(id)
        return quote(f"{self._root}{id}") if is_there else None

    def respond(self, path: str) -> Any:
        """The response for a path from the server's root."""
        flask = require("flask", "serve")
        name = path.removeprefix(self._root)
        if self._serves(f"{name}/index.html") and not name.endswith("/") and name:
            return flask.redirect(f"{flask.request.script_root}/{quote(path)}/")
        endings = ("index.html", "index.htm") if path.endswith("/") else ("", ".html")
        name = next((name + ending for ending in endings if self._serves(name + ending)), "")
        if not (name and path.startswith(self._root)):
            flask.abort(404)
        file = self._path / name
        suffix = file.suffix.lower()
        if suffix in HTML_SUFFIXES | TEXT_SUFFIXES:
            kind = "text/html" if suffix in HTML_SUFFIXES else "text/plain"
            response = flask.Response(self._decoded(file, name, kind), mimetype=kind)
        else:
            response = flask.send_file(file, mimetypes.guess_type(name)[0])
            response.content_type = response.mimetype  # The file's encoding is not known.
        response.headers["Content-Security-Policy"] = _SANDBOX
        if suffix in _FONTS:  # Browsers want this before they use a font from another origin.
            response.headers["Access-Control-Allow-Origin"] = "*"
        return response

    def _serves(self, name: str) -> bool:
        path = self._path / name
        suffix = path.suffix.lower()
        is_wanted = suffix in _SERVED or (suffix in TEXT_SUFFIXES and name in self._ids)
        return is_wanted and is_public(path, self._path)

    def _decoded(self, file: Path, name: str, kind: str) -> str:
        """A page is decoded as it was for indexing, since browsers would guess otherwise."""
        check_size(name, file.stat().st_size)
        return decode_page(name, file.read_bytes(), kind, self._encoding)
