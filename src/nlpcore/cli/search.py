"""``nlpcore index``, ``nlpcore search`` and ``nlpcore serve``."""

from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    analyzer_options,
    check_saving,
    print_line,
    printable,
    runtime_options,
    text_input,
)

if TYPE_CHECKING:
    from nlpcore.text.readers import TextFile


@click.command()
@click.option("-o", "--output", metavar="FILE", required=True)
@click.option("--id-field", metavar="NAME", help="Of records.  [default: the position, from 0]")
@click.option("--quality-field", metavar="NAME", help="Of records, such as their clicks.")
@click.option(
    "--store", metavar="NAME", multiple=True, help="A field to keep, such as title or url."
)
@click.option(
    "--scoring", type=click.Choice(["bm25", "cosine", "sublinear", "textbook"]), default="bm25"
)
@click.option(
    "--quality-weight", type=float, help="The power of quality in a score.  [default: 0.005]"
)
@analyzer_options()
@text_input
@runtime_options
def index(
    texts: "TextFile",
    output: str,
    id_field: str | None,
    quality_field: str | None,
    store: tuple[str, ...],
    **options: Any,
) -> None:
    """Index TEXT: lines, records, a folder of HTML and text, or a WARC crawl.

    The quality of a site's pages is their PageRank.

    \b
    Example:
      nlpcore index site/ -o site.nlpc
      nlpcore index news.jsonl --id-field id --store title --stemmer english -o news.nlpc
    """
    from nlpcore.search.sites.crawls import is_site

    check_saving(output, texts.path)
    options = {name: value for name, value in options.items() if value is not None}
    if is_site(texts.path):
        if id_field or quality_field or store:
            raise click.UsageError("a site's pages have no fields to name")
        site = nc.read_site(texts.path, texts.encoding)
        built, links = site.index(**options), f" with {site.graph.n_edges:,} links"
    else:
        ids = texts.values(id_field) if id_field else None
        fields = {name: texts.values(name) for name in store} or None
        quality = texts.numbers(quality_field) if quality_field else None
        if ids and (wrong := [id for id in ids if not isinstance(id, str | int) or id == ""]):
            raise nc.InputError(f"an id is a text or an integer, not {wrong[0]!r:.40}")
        built, links = nc.SearchIndex(**options).fit(texts, ids, fields=fields, quality=quality), ""
    if not len(built):
        raise nc.InputError("there are no documents to index")
    built.save(output)
    click.echo(f"Indexed {len(built):,} documents{links}.", err=True)


@click.command()
@click.argument("index_file", metavar="INDEX")
@click.argument("query", nargs=-1)
@click.option("-k", "--top", default=10, show_default=True, type=click.IntRange(min=1))
@click.option("--where", metavar="FIELD=VALUE", multiple=True, help="Only documents that have it.")
@click.option("--explain", is_flag=True, help="Show what each term adds.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each query.")
@runtime_options
def search(
    index_file: str,
    query: tuple[str, ...],
    top: int,
    where: tuple[str, ...],
    explain: bool,
    as_json: bool,
) -> None:
    """Print the id, score, title and snippet of the best hits for QUERY.

    Without one, each line of standard input is a query, and hits start with its number.

    \b
    Example:
      nlpcore search site.nlpc red fox
    """
    from nlpcore.core import json
    from nlpcore.search.results import Result

    loaded, wanted = nc.SearchIndex.load(index_file), dict[str, list[Any]]()
    for name, equals, value in (condition.partition("=") for condition in where):
        if not equals:
            raise click.UsageError(f"--where takes FIELD=VALUE, not {name!r}")
        wanted.setdefault(name, []).extend([value, *_as_json(value)])
    for number, text in enumerate([" ".join(query)] if query else nc.read_texts("-"), 1):
        rows = []
        for hit in loaded.search(text, top, where=wanted or None):
            result, terms = (
                Result.of(loaded, text, hit),
                loaded.explain(text, hit.id).terms if explain else [],
            )
            rows.append(
                result.as_json() | ({"terms": {t.term: t.score for t in terms}} if explain else {})
            )
            if not as_json:
                title = [result.title] if "title" in result.fields else []
                parts = [" ".join(f"{t.term}={t.score:.3f}" for t in terms)] if explain else []
                cells = hit.id, f"{hit.score:.4f}", *title, *parts, result.snippet
                print_line(*([] if query else [number]), *map(printable, cells))
        if as_json:
            print_line(json.dumps({"query": text, "hits": rows}).decode())


def _as_json(text: str) -> list[Any]:
    """So that year=2024 finds the number too."""
    from nlpcore.core import json

    try:
        value = json.loads(text)
    except ValueError:
        return []
    return [] if isinstance(value, list | dict) else [value]


@click.command()
@click.argument("index_file", metavar="INDEX")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Whoever reaches it can read all."
)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(index_file: str, host: str, port: int) -> None:
    """Serve a search page at /, and JSON at /api/search?q=...&k=10&page=1.

    \b
    Example:
      nlpcore serve site.nlpc
    """
    from nlpcore.search import server

    loaded = nc.SearchIndex.load(index_file)
    server.serve(loaded, host, port, lambda url: click.echo(f"Serving at {url}", err=True))
