"""``nlpcore index``, ``nlpcore search`` and ``nlpcore serve``."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    analyzer_options,
    check_saving,
    choice_option,
    count_option,
    file_option,
    print_line,
    printable,
    refuse_given,
    runtime_options,
    table_option,
    text_input,
)

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile
    from nlpcore.search.results import Result


@click.command()
@file_option("-o", "--output", required=True, help="Where to save the index.")
@click.option(
    "--id-field", metavar="NAME", help="The field with the id.  [default: the position, from 0]"
)
@click.option("--quality-field", metavar="NAME", help="The field with the quality, such as clicks.")
@click.option(
    "--store", metavar="NAME", multiple=True, help="A field to keep, such as title or url."
)
@choice_option("--scoring", ["bm25", "cosine", "sublinear", "textbook"], "How hits are scored.")
@click.option("--quality-weight", default=0.005, help="The power of quality in a score.")
@analyzer_options()
@partial(text_input, joins_fields=True)
@runtime_options
def index(
    texts: "TextFile",
    output: str,
    id_field: str | None,
    quality_field: str | None,
    store: tuple[str, ...],
    other_fields: list[str],
    **options: Any,
) -> None:
    """Index TEXT: lines, records, a folder of HTML and text, or a WARC crawl.

    The quality of a site's pages is their PageRank.

    \b
    Example:
      nlpcore index site/ -o site.nlpc
      nlpcore index news.jsonl --id-field id --store title --stemmer english -o news.nlpc
    """
    from nlpcore.core.files import place
    from nlpcore.formats.folders import holds_records
    from nlpcore.search.records import index_records
    from nlpcore.search.sites.crawls import is_site

    check_saving(output)
    is_records = texts.is_format_named or texts.field != "text"
    sites = [
        path
        for path in map(place, texts.paths)
        if is_site(path) and not (path.is_dir() and (is_records or holds_records(path)))
    ]
    if sites and texts.more:
        raise click.UsageError(f"{sites[0]} is a site, which is indexed on its own")
    if sites:
        if id_field or quality_field or store or other_fields:
            raise click.UsageError("a site's pages have no fields to name")
        site = nc.read_site(texts.path, texts.encoding)
        built, links = site.index(**options), f" with {site.graph.n_edges:,} links"
    else:
        searched = [texts.field, *other_fields] if other_fields else []
        texts = replace(texts, field="text") if "text" in searched else texts
        fields = searched, store, id_field, quality_field
        built, links = index_records(nc.SearchIndex(**options), texts, *fields), ""
    if not len(built):
        raise nc.InputError("there are no documents to index")
    built.save(output)
    click.echo(f"Indexed {len(built):,} documents{links}.", err=True)


@click.command()
@click.argument("index_file", metavar="INDEX")
@click.argument("query", nargs=-1)
@count_option("-k", "--top", default=10, help="How many hits to print.")
@click.option(
    "--where", metavar="FIELD=VALUE", multiple=True, help="Find only documents with this value."
)
@click.option("--explain", is_flag=True, help="Show what each term adds.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each query.")
@table_option
@runtime_options
def search(
    index_file: str,
    query: tuple[str, ...],
    top: int,
    where: tuple[str, ...],
    explain: bool,
    as_json: bool,
    output: str | None,
) -> None:
    """Print the id, score, title and snippet of the best hits for QUERY.

    Without one, each line of standard input is a query, and hits start with its number.

    \b
    Example:
      nlpcore search site.nlpc red fox
    """
    from nlpcore.formats import json
    from nlpcore.formats.result_tables import check_table, write_table

    check_table(output or "-")
    loaded, wanted = nc.SearchIndex.load(index_file), _conditions(where)
    queries = [" ".join(query)] if query else nc.read_texts("-")
    answers = ((text, _results(loaded, text, top, wanted, explain)) for text in queries)
    if output and output != "-":
        refuse_given("does not go with --output: name the file .jsonl", "as_json")
        id_type = int if all(isinstance(id, int) for id in loaded.ids_) else str
        columns = {"query": str, "id": id_type, "score": float, "title": str, "snippet": str}
        rows = (
            [
                text,
                result.id,
                result.score,
                str(result.fields.get("title") or ""),
                str(result.snippet),
            ]
            + ([_spelled(terms)] if explain else [])
            for text, results in answers
            for result, terms in results
        )
        return write_table(output, columns | ({"terms": str} if explain else {}), rows)
    for number, (text, results) in enumerate(answers, 1):
        if as_json:
            hits = [r.as_json() | ({"terms": terms} if explain else {}) for r, terms in results]
            print_line(json.dumps({"query": text, "hits": hits}).decode())
            continue
        for result, terms in results:
            title = [result.title] if "title" in result.fields else []
            parts = [_spelled(terms)] if explain else []
            cells = result.id, f"{result.score:.4f}", *title, *parts, result.snippet
            print_line(*([] if query else [number]), *map(printable, cells))
    return None


def _conditions(where: tuple[str, ...]) -> dict[str, list[Any]] | None:
    wanted: dict[str, list[Any]] = {}
    for name, equals, value in (condition.partition("=") for condition in where):
        if not equals:
            raise click.UsageError(f"--where takes FIELD=VALUE, not {name!r}")
        wanted.setdefault(name, []).extend([value, None] if value == "null" else [value])
    return wanted or None


def _results(
    index: "nc.SearchIndex", query: str, k: int, where: Any, explain: bool
) -> "Iterator[tuple[Result, dict[str, float]]]":
    """Each hit, and with `explain` what each term adds to it."""
    from nlpcore.search.results import Result

    for hit in index.search(query, k, where=where):
        terms = index.explain(query, hit.id).terms if explain else []
        yield Result.of(index, query, hit), {found.term: found.score for found in terms}


def _spelled(terms: dict[str, float]) -> str:
    return " ".join(f"{term}={score:.3f}" for term, score in terms.items())


@click.command()
@click.argument("index_file", metavar="INDEX")
@click.option(
    "--host", default="127.0.0.1", help="The address to listen on. Whoever reaches it can read all."
)
@click.option("--port", default=8000, type=click.IntRange(0, 65535), help="The port to listen on.")
def serve(index_file: str, host: str, port: int) -> None:
    """Serve a search page at /, and JSON at /api/search?q=...&k=10&page=1.

    \b
    Example:
      nlpcore serve site.nlpc
    """
    from nlpcore.search import server

    loaded = nc.SearchIndex.load(index_file)
    server.serve(loaded, host, port, lambda url: click.echo(f"Serving at {url}", err=True))
