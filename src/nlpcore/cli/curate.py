"""``nlpcore curate``."""

from typing import Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    FIELD_HELP,
    count_option,
    file_option,
    json_option,
    rank_options,
    reading_options,
    refuse_given,
    runtime_options,
    suffix_option,
)
from nlpcore.cli.printing import print_facts, printable

_FOR_WRITING = "output", "dropped", "reason_field", "suffix", "rank", "world_size"


@click.command()
@click.argument("recipe")
@click.argument("source", nargs=-1)
@click.option("-o", "--output", default="-", help="The file or folder for the kept records.")
@suffix_option
@click.option("--dropped", metavar="PATH", help="A file or folder for the dropped records.")
@click.option(
    "--reason-field", default="reason", help="The field in which a dropped record names its rule."
)
@file_option("--report", help="Write histograms and samples as .html, or the counts as .json.")
@json_option
@count_option("--trial", metavar="RECORDS", help="Report on a sample, and write no records.")
@click.option("--field", default="text", help=FIELD_HELP)
@reading_options
@rank_options
@runtime_options
def curate(
    recipe: str, source: tuple[str, ...], trial: int | None, as_json: bool, **options: Any
) -> None:
    """Take the records of the files and folders SOURCE through the steps of RECIPE.

    RECIPE is a TOML file with a [[step]] for each classifier, set of rules, perplexity, threshold,
    overlap with benchmarks, or function. Run again after an interruption, this skips the shards
    that are complete.

    \b
    Example:
      nlpcore curate recipe.toml crawl/ --trial 5000 --report trial.html
      nlpcore curate recipe.toml crawl/ -o clean/ --dropped dropped/ --report report.html
    """
    writing = {name: options.pop(name) for name in _FOR_WRITING}
    if trial:
        refuse_given("is for writing records, which --trial does not do", *_FOR_WRITING)
        report = nc.Recipe.read(recipe).trial(source or "-", trial, **options)
    else:
        if as_json and "-" in (writing["output"], writing["dropped"]):
            raise click.UsageError("--json needs standard output: name an --output for the records")
        output = writing.pop("output")
        report = nc.Recipe.read(recipe).run(source or "-", output, **writing, **options)
    if as_json:
        print_facts(report.as_dict(), as_json)
    else:
        click.echo("\n".join(map(printable, str(report).split("\n"))), err=not trial)
