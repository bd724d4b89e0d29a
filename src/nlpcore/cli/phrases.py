"""``nlpcore phrases``."""

from typing import TYPE_CHECKING

import click

import nlpcore as nc
from nlpcore.cli.options import (
    check_saving,
    choice_option,
    count_option,
    file_option,
    refuse_given,
    runtime_options,
    text_input,
    tokenizer_option,
)
from nlpcore.cli.printing import print_blocks, print_line

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile
    from nlpcore.text.tokenizer import BaseTokenizer


@click.command()
@choice_option("--measure", ["npmi", "pmi", "llr"], "How association is measured.")
@click.option("--min-count", default=5, help="Rarer pairs are left out.")
@click.option(
    "--threshold", type=float, help="The least score of a phrase.  [default: 0.5, 7 or 100]"
)
@count_option("-k", "--top", help="How many to list.  [default: 20, or 1000 new words]")
@click.option("--join", is_flag=True, help="Print TEXT with its phrases joined.")
@click.option("--delimiter", default="_", help="What joins the words of a phrase.")
@click.option("--discover", is_flag=True, help="Print new words of raw Chinese as a dictionary.")
@file_option("--known", help="With --discover: words to leave out, or 'chinese'.")
@file_option("-o", "--output", help="Save the counts or the dictionary.")
@tokenizer_option("whitespace")
@text_input
@runtime_options
def phrases(
    texts: "TextFile",
    measure: str,
    min_count: int,
    threshold: float | None,
    top: int | None,
    join: bool,
    delimiter: str,
    discover: bool,
    known: str | None,
    output: str | None,
    tokenizer: "BaseTokenizer | None",
) -> None:
    """List the pairs of words in TEXT that belong together, with their counts and scores.

    \b
    Example:
      nlpcore phrases corpus.txt --measure llr
      nlpcore phrases corpus.txt --join > joined.txt
      nlpcore phrases news.txt --discover --known chinese > new-words.txt
    """
    from nlpcore.chinese.segmentation.dictionaries import as_entries

    check_saving(output)
    if discover:
        ignored = "join", "threshold", "measure", "delimiter", "tokenizer"
        refuse_given("does not go with --discover", *ignored)
        listed = as_entries(known, texts.encoding) if known and known != "chinese" else {}
        old = nc.Segmenter.pretrained() if known == "chinese" else listed
        found = nc.discover_words(
            texts, 1000 if top is None else top, known=old, min_count=min_count
        )
        return found.save(output or "-")
    refuse_given("goes with --discover", "known")
    if output == "-":
        raise click.UsageError("the phrases are printed, so --output must be a file")
    model = nc.Collocations(measure, min_count, threshold, delimiter, tokenizer)
    if join:
        print_blocks(rows.joined(b" ") for rows in model.fit_transform(texts).chunks())
    else:
        usual = 20 if top is None else top
        listed_pairs = model.fit(texts).top(usual if threshold is None else None)
        for first, second, count, score in listed_pairs[:top]:
            print_line(f"{first} {second}", count, f"{score:.4f}")
    if output:
        model.save(output)
