"""``nlpcore index``, ``nlpcore search`` and ``nlpcore serve``."""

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
    refuse_given,
    runtime_options,
    table_option,
    text_input,
)
from nlpcore.cli.printing import number_of, print_line, printable

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile

_base_url_option = click.option(
    "--base-url", metavar="URL", help="Where the pages are published, for hits to link to."
)
_count_by_option = partial(click.option, "--count-by", metavar="FIELD", multiple=True)


@click.command()
@file_option("-o", "--output", required=True, help="Where to save the index.")
@click.option(
    "--id-field", metavar="NAME", help="The field with the id.  [default: the position, from 0]"
)
@click.option("--quality-field", metavar="NAME", help="The field with the quality, such as clicks.")
@click.option(
    "--store", metavar="NAME", multiple=True, help="A field to show, filter by or count by."
)
@click.option(
    "--weight",
    "weights",
    metavar="FIELD=NUMBER",
    multiple=True,
    help="The weight of a searched field in a score.  [default: title=2, others 1]",
)
@_base_url_option
@click.option(
    "--fold/--no-fold",
    default=True,
    help="Let accented and plain letters, and Traditional and Simplified, find each other.",
)
@choice_option("--scoring", ["bm25", "cosine", "sublinear", "textbook"], "How hits are scored.")
@click.option("--quality-weight", default=0.005, help="The power of quality in a score.")
@analyzer_options()
@partial(text_input, takes_fields=True)
@runtime_options
def index(
    texts: "TextFile",
    output: str,
    id_field: str | None,
    quality_field: str | None,
    store: tuple[str, ...],
    weights: tuple[str, ...],
    base_url: str | None,
    other_fields: list[str],
    **options: Any,
) -> None:
    """Index TEXT: lines, records, a folder of HTML and text, or a WARC crawl.

    The quality of a site's pages is their PageRank.

    \b
    Example:
      nlpcore index site/ -o site.nlpc
      nlpcore index news.jsonl --id-field id --field title --field text --store year -o news.nlpc
    """
    from nlpcore.core.files import place
    from nlpcore.formats.folders import holds_records
    from nlpcore.search.records import index_records
    from nlpcore.search.results import check_base_url
    from nlpcore.search.sites.crawls import is_site
    from nlpcore.search.sites.site import FIELD_WEIGHTS

    check_saving(output)
    metadata = {"base_url": check_base_url(base_url)} if base_url else {}
    weighted = dict(map(_weight_of, weights))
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
        _check_weighted(weighted, ["text", *FIELD_WEIGHTS])
        site = nc.read_site(texts.path, texts.encoding)
        built = site.index(field_weights=weighted, **options)
        links = f" with {number_of(site.graph.n_edges, 'link')}"
    else:
        body, field_weights = _searched([texts.field, *other_fields], weighted)
        built, links = nc.SearchIndex(field_weights=field_weights, text_alias=body, **options), ""
        index_records(built, replace(texts, field=body), store, id_field, quality_field)
    if not len(built):
        raise nc.InputError("there are no documents to index")
    built.metadata_.update(metadata)
    built.save(output)
    click.echo(f"Indexed {number_of(len(built), 'document')}{links}.", err=True)


def _weight_of(option: str) -> tuple[str, float]:
    name, _, number = option.rpartition("=")
    try:
        return name, float(number)
    except ValueError:
        raise click.UsageError(f"--weight takes FIELD=NUMBER, not {option!r}") from None


def _check_weighted(weighted: dict[str, float], searched: list[str]) -> None:
    if unknown := [name for name in weighted if name not in searched]:
        raise click.UsageError(
            f"--weight names {unknown[0]!r}, but the searched fields are {', '.join(searched)}"
        )


def _searched(names: list[str], weighted: dict[str, float]) -> tuple[str, dict[str, float]]:
    """The field that is a record's text, and the weights of all under their names in the index."""
    from nlpcore.search.sites.site import FIELD_WEIGHTS

    _check_weighted(weighted, names)
    body = "text" if "text" in names else ([x for x in names if x != "title"] or names)[-1]
    others = {name: FIELD_WEIGHTS.get(name, 1.0) for name in names if name != body}
    return body, others | {"text" if name == body else name: x for name, x in weighted.items()}


@click.command()
@click.argument("index_file", metavar="INDEX")
@click.argument("query", nargs=-1)
@count_option("-k", "--top", default=10, help="How many hits to print.")
@click.option(
    "--where",
    metavar="FIELD=VALUE",
    multiple=True,
    help="Find only documents with this value. Also takes !=, <, <=, > and >=.",
)
@click.option(
    "--syntax/--plain", default=True, help="Whether quotes, +, -, * and FIELD: are operators."
)
@click.option("--count", is_flag=True, help="Print the number of hits, in place of the hits.")
@_count_by_option(help="Print the number of hits for each value of this field.")
@click.option("--explain", is_flag=True, help="Show what each term adds to a score.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each query.")
@_base_url_option
@table_option
@runtime_options
def search(
    index_file: str,
    query: tuple[str, ...],
    where: tuple[str, ...],
    base_url: str | None,
    as_json: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Print the id, score, title and snippet of the best hits for QUERY.

    Without one, each line of standard input is a query, and hits start with its number.

    \b
    Example:
      nlpcore search site.nlpc red fox
      nlpcore search news.nlpc '"red fox" -hen title:hunt*' --where 'year>=2021'
    """
    from nlpcore.cli.answers import Answers
    from nlpcore.formats import json
    from nlpcore.formats.result_tables import check_table, write_table
    from nlpcore.search.conditions import filter_of

    check_table(output or "-")
    if options["count"]:
        refuse_given("does not go with --count", "count_by")
    if (options["count"] or options["count_by"]) and not as_json:
        refuse_given("does not go with counts, which print no hits", "top", "explain", "base_url")
    loaded = nc.SearchIndex.load(index_file)
    base_url = base_url or loaded.metadata_.get("base_url")
    answers = Answers(loaded, filter_of(where), base_url, **options)
    queries = [" ".join(query)] if query else nc.read_texts("-")
    if output and output != "-":
        refuse_given("does not go with --output: name the file .jsonl", "as_json")
        rows = ([text, *row] for text in queries for row in answers.rows(text))
        return write_table(output, {"query": str} | answers.columns(), rows)
    for number, text in enumerate(queries, 1):
        if as_json:
            print_line(json.dumps(answers.as_json(text)).decode())
            continue
        for cells in answers.lines(text):
            print_line(*([] if query else [number]), *map(printable, cells))
        if query and (suggestion := answers.suggestion(text)):
            click.echo(f"Did you mean: {printable(suggestion)}", err=True)
    return None


@click.command()
@click.argument("index_file", metavar="INDEX")
@click.option(
    "--host",
    default="127.0.0.1",
    help="The address to listen on. Anyone who reaches it can read the index, with no login.",
)
@click.option("--port", default=8000, type=click.IntRange(0, 65535), help="The port to listen on.")
@_base_url_option
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False),
    help="Where the indexed folder is now, if it has moved.",
)
@_count_by_option(help="Offer this field's values as filters, with their numbers of hits.")
def serve(
    index_file: str,
    host: str,
    port: int,
    base_url: str | None,
    folder: str | None,
    count_by: tuple[str, ...],
) -> None:
    """Serve a search page at /, and JSON at /api/search?q=...&k=10&page=1.

    Hits open their pages under the base URL, or without one, from the indexed folder.

    \b
    Example:
      nlpcore serve site.nlpc
    """
    from nlpcore.search.web import server

    if base_url:
        refuse_given("does not go with --base-url, under which no files are served", "folder")
    loaded = nc.SearchIndex.load(index_file)
    base_url = None if folder else base_url or loaded.metadata_.get("base_url")
    files = None if base_url else server.folder_of(loaded, folder)

    def announce(url: str) -> None:
        click.echo(f"Serving {f'{printable(files.path)} ' if files else ''}at {url}", err=True)

    server.serve(loaded, host, port, announce, base_url=base_url, folder=files, count_by=count_by)
