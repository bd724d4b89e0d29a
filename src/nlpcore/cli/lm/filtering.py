"""Commands that choose among records."""

from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.lm.options import ModelFile, model_input
from nlpcore.cli.options import (
    FIELD_HELP,
    list_of,
    rank_options,
    read_alike,
    reading_options,
    runtime_options,
    text_input,
    tokenizer_option,
)
from nlpcore.core.bad_records import is_skipping

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile


@click.command("filter")
@model_input
@click.argument("source", nargs=-1)
@click.option("-o", "--output", default="-", help="The file or the folder to write.")
@click.option("--field", default="text", help=FIELD_HELP)
@click.option("--score-field", default="perplexity", help="The field to add.")
@click.option("--min-perplexity", type=float, help="Drop the records of lower perplexity.")
@click.option("--max-perplexity", type=float, help="Drop the records of higher perplexity.")
@click.option(
    "--min-percentile",
    type=float,
    help="Drop this percentage of the records, those of lowest perplexity.",
)
@click.option(
    "--max-percentile",
    type=float,
    help="Keep this percentage of the records, those of lowest perplexity.",
)
@click.option(
    "--buckets",
    callback=list_of(float),
    metavar="P,P",
    help="Add a field bucket: head, middle or tail, split at two percentiles such as 30,60.",
)
@reading_options
@rank_options
@runtime_options
def filter_records(model: ModelFile, source: tuple[str, ...], output: str, **options: Any) -> None:
    """Add the perplexity to each record of the files and folders SOURCE, and filter by it.

    Run again after an interruption, it skips the shards that are complete.

    \b
    Example:
      nlpcore lm filter en.arpa.bin crawl/ -o clean/ --max-percentile 30 \\
          --tokenizer en.sp.model --normalize ccnet --field raw_content
    """
    report = nc.score_records(model.load(), source or "-", output, **options)
    facts = [f"{report.records:,} records scored", f"{report.written:,} written"]
    if is_skipping():
        facts.append(f"{report.bad:,} bad ones set aside")
    if report.skipped_shards:
        facts.append(f"{report.skipped_shards:,} of {report.shards:,} shards already complete")
    if report.unfinished_shards:
        facts.append(
            f"{report.unfinished_shards:,} of {report.shards:,} shards left to other ranks"
        )
    click.echo(", ".join(facts), err=True)


@click.command()
@click.argument("domain")
@click.option("-o", "--output", default="-", help="The file or folder for the chosen records.")
@click.option("--fraction", type=float, help="The share of TEXT's tokens to choose.")
@click.option(
    "--size",
    type=int,
    help="The number of records to choose.  [default: all that are more like DOMAIN than TEXT]",
)
@click.option("--order", default=3, help="The order of the two models.")
@click.option(
    "--seed",
    "random_state",
    default=0,
    type=click.IntRange(min=0),
    help="The seed for sampling TEXT.",
)
@tokenizer_option("whitespace")
@text_input
@runtime_options
def select(domain: str, texts: "TextFile", output: str, **options: Any) -> None:
    """Choose the records of TEXT that are most like DOMAIN (Moore-Lewis), in their own order.

    \b
    Example:
      nlpcore lm select medical.txt crawl.txt --fraction 0.1 -o chosen.txt
    """
    from nlpcore.formats.rewriting import rewriting

    with rewriting(texts, output) as job:
        indices, _ = nc.select_texts(read_alike(texts, domain), job.texts, **options)
        job.write(indices)
