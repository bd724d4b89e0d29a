"""Commands that count text and estimate from counts."""

from functools import wraps
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.lm.options import check_model_output, model_output
from nlpcore.cli.options import (
    Command,
    encoding_option,
    file_option,
    list_of,
    memory_options,
    read_alike,
    runtime_options,
    text_input,
    tokenizer_option,
)
from nlpcore.cli.printing import print_line

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile

order_option = click.option("--order", type=int, help="The longest n-gram, up to 32.  [default: 3]")
prune_option = click.option(
    "--prune",
    callback=list_of(int),
    metavar="COUNTS",
    help="Drop n-grams seen this often or less, by order, as in 0,1,1.  [default for katz: 0,0,1]",
)
counts_output = file_option("-o", "--output", required=True, help="Where to save the counts.")


def counting_options(command: Command) -> Command:
    """Add the options of training. Only those given are passed on, so that defaults apply."""

    @click.option("--min-count", type=int, help="Rarer words become <unk>.")
    @file_option("--vocabulary", help="One word a line. Others become <unk>.")
    @memory_options
    @wraps(command)
    def counting(vocabulary: str | None, **options: Any) -> None:
        from nlpcore.text.word_lists import read_word_list

        if vocabulary is not None:
            encoding = options["texts"].encoding if "texts" in options else "utf-8"
            options["vocabulary"] = read_word_list(vocabulary, encoding)
        command(**{name: value for name, value in options.items() if value is not None})

    return counting


@click.command()
@model_output
@order_option
@click.option(
    "--smoothing",
    metavar="NAME",
    help="kneser-ney (the default), katz, witten-bell, interpolation, add-k, laplace, mle or "
    "stupid-backoff.",
)
@tokenizer_option("whitespace")
@prune_option
@click.option(
    "--katz-threshold", type=int, help="katz: the largest discounted count.  [default: 7]"
)
@file_option("--held-out", help="interpolation: text to tune the weights on.")
@click.option("--weights", callback=list_of(float), help="interpolation: a weight for each order.")
@click.option("--add-k", type=float, help="What add-k adds to every count.  [default: 0.1]")
@click.option("--backoff-factor", type=float, help="Stupid back-off's factor.  [default: 0.4]")
@text_input
@runtime_options
@counting_options
def train(
    texts: "TextFile", output: str, notes: bool, held_out: str | None = None, **options: Any
) -> None:
    """Train a model on TEXT, which has one sentence a line or is a file of counts.

    \b
    Example:
      nlpcore lm train corpus.txt.gz --order 5 --prune 0,0,1 --memory 4G -o model.nlpc
    """
    from nlpcore.core.modelfile import is_model_file
    from nlpcore.core.threads import shared_pool

    is_arpa_possible = options.get("smoothing") != "stupid-backoff"
    check_model_output(output, is_arpa_possible)
    source: TextFile | nc.NgramCounts = texts
    if (
        texts.is_one_file
        and is_model_file(texts.path)
        and isinstance(saved := nc.load(texts.path), nc.NgramCounts)
    ):
        source, options = saved, {"order": len(saved.sizes_), **options}
    tuning = read_alike(texts, held_out) if held_out else None
    with shared_pool():
        nc.NgramModel(**options).fit(source, held_out=tuning).save(output, notes=notes)


@click.command()
@counts_output
@order_option
@tokenizer_option("whitespace")
@prune_option
@text_input
@runtime_options
@counting_options
def count(texts: "TextFile", output: str, **options: Any) -> None:
    """Count the n-grams of TEXT, to merge them or train on them later.

    \b
    Example:
      nlpcore lm count part1.txt --order 5 -o part1.nlpc
    """
    check_model_output(output, arpa=False)
    nc.NgramCounts(**options).fit(texts).save(output)


@click.command()
@click.argument("counts", nargs=-1, required=True)
@counts_output
@runtime_options
@counting_options
def merge(counts: tuple[str, ...], output: str, **options: Any) -> None:
    """Add up the COUNTS of several shards of a corpus.

    \b
    Example:
      nlpcore lm merge part1.nlpc part2.nlpc -o all.nlpc
      nlpcore lm train all.nlpc -o model.arpa
    """
    check_model_output(output, arpa=False)
    nc.NgramCounts.merge(counts, **options).save(output)


@click.command()
@file_option("--test", help="Text to evaluate on.  [default: every tenth line]")
@click.option("--orders", callback=list_of(int), help="The orders to try.  [default: 1,2,3,4,5]")
@click.option(
    "--smoothings",
    callback=list_of(str),
    help="The methods to try.  [default: all with a perplexity]",
)
@tokenizer_option("whitespace")
@text_input
@runtime_options
@counting_options
def compare(texts: "TextFile", test: str | None = None, **options: Any) -> None:
    """Rank estimators and orders by their perplexity, when trained on TEXT.

    \b
    Example:
      nlpcore lm compare corpus.txt --orders 2,3,4
    """
    results = nc.compare_models(texts, read_alike(texts, test) if test else None, **options)
    row = "{:14} {:>5} {:>12} {:>12} {:>12}".format
    print_line(row("smoothing", "order", "n-grams", "without OOVs", "perplexity"))
    for smoothing, order, ngrams, found in results:
        perplexities = f"{found.perplexity_without_oov:.2f}", f"{found.perplexity:.2f}"
        print_line(row(smoothing, order, ngrams, *perplexities))


@click.command()
@click.argument("table", default="-")
@click.option(
    "--counts",
    type=click.Choice(["first", "last"]),
    help="Where each line has its count.  [default: the end that always has a number]",
)
@encoding_option("TABLE")
@runtime_options
def good_turing(table: str, counts: str | None, encoding: str) -> None:
    """Estimate probabilities by Simple Good-Turing from a TABLE of items and their counts.

    Prints the probability of all unseen items, and then of each item.

    \b
    Example:
      sort words.txt | uniq -c | nlpcore lm good-turing
    """
    from nlpcore.formats.counts import read_frequencies

    frequencies = read_frequencies(table, counts, encoding)
    result = nc.simple_good_turing(frequencies)
    print_line("<unseen>", 0, f"{result.unseen:.6g}")
    for item, probability in result.probabilities.items():
        print_line(item, frequencies[item], f"{probability:.6g}")
