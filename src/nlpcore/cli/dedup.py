"""``nlpcore dedup``."""

from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    file_option,
    memory_options,
    refuse_given,
    runtime_options,
    suffix_option,
    text_input,
)
from nlpcore.cli.repeated_lines import line_options

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile


@click.command()
@click.option(
    "-o", "--output", metavar="PATH", default="-", help="The file or folder for the kept records."
)
@suffix_option
@file_option(
    "--report",
    help="What was dropped and why, as .tsv, .csv, .jsonl or .parquet.  [default: standard error]",
)
@click.option(
    "--id-field", metavar="NAME", help="What --report and --save call a record.  [default: id]"
)
@click.option(
    "--threshold", default=0.8, show_default=True, help="The least Jaccard index of two duplicates."
)
@click.option(
    "--shingle-size",
    default=3,
    show_default=True,
    help="The words, or Chinese characters, in a shingle.",
)
@click.option("--exact", is_flag=True, help="Drop only texts with the very same characters.")
@file_option("--save", help="Write the sketches of the kept records, for a later --against.")
@file_option(
    "--against",
    multiple=True,
    help="Also drop what repeats the records of this --save. Repeatable.",
)
@memory_options
@text_input
@runtime_options
@line_options
def dedup(texts: "TextFile", output: str, report: str | None, **options: Any) -> None:
    """Copy TEXT without the lines or records that nearly repeat an earlier one.

    Run again after an interruption, a job that writes to a folder goes on where it was.

    \b
    Example:
      nlpcore dedup crawl.jsonl -o unique.jsonl --report dropped.tsv
      nlpcore dedup may/ -o unique-may/ --memory 4G --save may.sketches
      nlpcore dedup june/ -o unique-june/ --against may.sketches
      nlpcore dedup crawl/ -o trimmed/ --lines
    """
    if options["exact"]:
        refuse_given("is for near-duplicates, not for --exact", "threshold", "shingle_size")
    found = nc.deduplicate_records(texts, output, report=report, **options)
    for row in () if report else found.examples:
        partner = f"record {row.kept}" if row.kept else "a saved record"
        click.echo(f"Dropped record {row.dropped}: {row.jaccard:.0%} like {partner}", err=True)
    dropped = found.records - found.written
    more = " (--report lists them all)" if not report and dropped > len(found.examples) else ""
    click.echo(f"Kept {found.written:,} and dropped {dropped:,}{more}.", err=True)
