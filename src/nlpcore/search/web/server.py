"""A search page and JSON endpoints over an index. Needs the extra ``serve``."""

import ipaddress
import logging
import re
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from nlpcore.core.errors import InputError, warn
from nlpcore.core.extras import require
from nlpcore.search.index import SearchIndex
from nlpcore.search.results import check_base_url
from nlpcore.search.sites.site import Folder
from nlpcore.search.web.views import MAX_QUERY_LENGTH, Views

# Templates escape all text. This is a second guard, under which only the page's own script runs.
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; form-action 'self'; base-uri 'none'"
)
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}
_LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]


def create_app(
    index: SearchIndex,
    hosts: list[str] | None = None,
    *,
    base_url: str | None = None,
    folder: Folder | None = None,
    count_by: Sequence[str] = (),
) -> Any:
    """A WSGI application.

    Args:
        index: What is searched.
        hosts: The only names that it answers to. By default, any.
        base_url: Where the documents are published, for hits to link to.
        folder: The site's files, which it then serves.
        count_by: The fields whose values it counts hits by, and offers as filters.
    """
    flask = require("flask", "serve")
    app = flask.Flask(__name__, static_folder=None)
    app.json.ensure_ascii = app.json.sort_keys = False
    app.jinja_env.globals["longest_query"] = MAX_QUERY_LENGTH
    views = Views(index, base_url and check_base_url(base_url), folder, count_by)

    def report(message: str, status: int = 400) -> Any:
        if flask.request.path.startswith("/api/"):
            return {"error": message}, status
        return flask.render_template("error.html", message=message), status

    def begin() -> None:
        flask.g.nonce = secrets.token_urlsafe()
        if hosts and re.sub(r":\d+$", "", flask.request.host).lower() not in hosts:
            raise InputError("this server does not answer to that name")

    def guard(response: Any) -> Any:
        response.headers.setdefault("Content-Security-Policy", _POLICY.format(flask.g.nonce))
        response.headers.update(_HEADERS)
        return response

    app.add_url_rule("/", view_func=views.search_page)
    app.add_url_rule("/api/search", view_func=views.search_api)
    app.add_url_rule("/api/complete", view_func=views.complete_api)
    app.add_url_rule("/document", view_func=views.document)
    app.add_url_rule("/<path:path>", view_func=views.site_file)
    app.register_error_handler(InputError, lambda error: report(str(error)))
    app.register_error_handler(404, lambda _: report("there is no such page", 404))
    app.before_request(begin)
    app.after_request(guard)
    return app


def folder_of(index: SearchIndex, moved_to: str | None = None) -> Folder | None:
    """The folder that an index was made from, if it is still there or has `moved_to` a path."""
    saved = index.metadata_.get("folder", {})
    if moved_to:
        return Folder(**saved | {"path": str(Path(moved_to).absolute())})
    if saved and not Path(saved["path"]).is_dir():
        warn(f"hits show their stored text, because {saved['path']} is gone: name it with --folder")
        return None
    return Folder(**saved) if saved else None


def serve(
    index: SearchIndex, host: str, port: int, announce: Callable[[str], object], **options: Any
) -> None:
    """Serve until interrupted. `announce` is called with the URL once the port is open."""
    # Any web page can point a name of its own at this machine, and so read a loopback server.
    name = f"[{host}]" if ":" in host else host
    hosts = [*_LOOPBACK_NAMES, name] if _is_loopback(host) else None
    app = create_app(index, hosts, **options)
    server = require("waitress", "serve").create_server(app, host=host, port=port)
    sockets = getattr(server, "effective_listen", None) or [(host, server.effective_port)]
    announce(f"http://{name}:{sockets[0][1]}/")
    # A page with many images fills the queue for a moment, which is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server.run()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
