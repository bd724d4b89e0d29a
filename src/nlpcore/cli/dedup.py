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
from nlpcore.cli.printing import number_of, printable

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile

_FOR_NEAR = "threshold", "shingle_size"
_FOR_RECORDS = *_FOR_NEAR, "exact", "report", "id_field", "save", "against"
_FOR_LINES = "min_documents", "keep_first", "loose"


@click.command()
@click.option(
    "-o", "--output", metavar="PATH", default="-", help="The file or folder for the kept records."
)
@suffix_option
@file_option(
    "--report",
    help="List every dropped record in a .tsv, .csv, .jsonl or .parquet file.",
)
@click.option(
    "--id-field",
    metavar="NAME",
    help="The field that names a record in --report and --save.  [default: id]",
)
@click.option("--threshold", default=0.8, help="The least Jaccard index of two duplicates.")
@click.option("--shingle-size", default=3, help="The words, or Chinese characters, in a shingle.")
@click.option("--exact", is_flag=True, help="Drop only texts with the very same characters.")
@file_option("--save", help="Write the sketches of the kept records, for a later --against.")
@file_option(
    "--against",
    multiple=True,
    help="Also drop what repeats the records in this file from --save. Repeatable.",
)
@click.option(
    "--lines", is_flag=True, help="Instead remove the lines that recur across records, as menus do."
)
@click.option(
    "--min-documents", default=2, help="With --lines: remove a line that this many records have."
)
@click.option(
    "--keep-first/--no-keep-first",
    default=True,
    help="With --lines: whether the first of those records keeps it.",
)
@click.option("--loose", is_flag=True, help="With --lines: ignore digits, punctuation and accents.")
@memory_options
@text_input
@runtime_options
def dedup(texts: "TextFile", output: str, lines: bool, **options: Any) -> None:
    """Copy TEXT without the records that nearly repeat an earlier one.

    In a plain text file, each line is a record. Run again after an interruption, a job that writes
    to a folder goes on where it was.

    \b
    Example:
      nlpcore dedup crawl.jsonl -o unique.jsonl --report dropped.tsv
      nlpcore dedup may/ -o unique-may/ --memory 4G --save may.sketches
      nlpcore dedup june/ -o unique-june/ --against may.sketches
      nlpcore dedup crawl/ -o trimmed/ --lines
    """
    unused = _FOR_RECORDS if lines else _FOR_LINES
    refuse_given("is for whole records, and not for --lines" if lines else "needs --lines", *unused)
    if options["exact"]:
        refuse_given("is for near-duplicates, not for --exact", *_FOR_NEAR)
    job = _remove_lines if lines else _drop_records
    job(texts, output, **{name: value for name, value in options.items() if name not in unused})


def _drop_records(texts: "TextFile", output: str, report: str | None, **options: Any) -> None:
    found = nc.deduplicate_records(texts, output, report=report, **options)
    for row in () if report else found.examples:
        name = row.dropped_id or row.dropped
        partner = f"record {row.kept_id or row.kept}" if row.kept else "a saved record"
        click.echo(printable(f"Dropped record {name}: {row.jaccard:.0%} like {partner}"), err=True)
    dropped = found.records - found.written
    more = " (--report lists them all)" if not report and dropped > len(found.examples) else ""
    click.echo(f"Kept {found.written:,} and dropped {dropped:,}{more}.", err=True)


def _remove_lines(texts: "TextFile", output: str, **options: Any) -> None:
    found = nc.remove_repeated_lines(texts, output, **options)
    share, dropped = found.removed_bytes / (found.bytes or 1), found.records - found.written
    click.echo(
        f"Removed {number_of(found.removed_lines, 'line')}, {share:.1%} of the text. "
        f"Kept {number_of(found.written, 'record')} and dropped {dropped:,} that had no line left.",
        err=True,
    )
