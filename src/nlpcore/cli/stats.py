"""``nlpcore stats``."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    json_option,
    plot_option,
    read_alike,
    runtime_options,
    text_input,
    tokenizer_option,
)
from nlpcore.cli.printing import print_facts, print_line

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile
    from nlpcore.text.tokenizer import BaseTokenizer


@click.command()
@partial(text_input, takes_many=False)
@click.argument("other", required=False)
@tokenizer_option("whitespace, or chinese if TEXT is unsegmented")
@click.option("--order", default=3, help="The length of the longest n-grams.")
@click.option("-k", "--top", default=20, help="How many words to list.")
@click.option("--similar", metavar="WORD", help="List the words with contexts most like WORD's.")
@plot_option("the Zipf curve of the words")
@json_option
@runtime_options
def stats(
    texts: "TextFile",
    other: str | None,
    tokenizer: "BaseTokenizer | None",
    order: int,
    top: int,
    similar: str | None,
    plot: str | None,
    as_json: bool,
) -> None:
    """Print the entropy of TEXT in bits, and how it differs from an OTHER corpus.

    \b
    Example:
      nlpcore stats corpus.txt other.txt
    """
    from nlpcore.core import files
    from nlpcore.text.unsegmented import UnsegmentedError

    if similar and other:
        raise click.UsageError("--similar looks at one corpus")
    is_on_disk = not any(map(files.is_stream, texts.paths))
    source = texts if is_on_disk else list(texts)  # It may be read twice.
    try:
        words = nc.Corpus.from_texts(source, tokenizer)
    except UnsegmentedError:
        if tokenizer:
            raise
        words = nc.Corpus.from_texts(source, "chinese")
    if plot:
        from nlpcore.plot import save, zipf_curve

        save(zipf_curve(words), plot)
    facts: dict[str, Any] = {}
    rows: list[Any] = []
    if similar:
        rows = nc.WordContexts().fit(words).most_similar(similar, top)
    else:
        characters = nc.Corpus.from_texts(source, "char+space")
        for unit, corpus in (("character", characters), ("word", words)):
            facts |= _facts(unit, nc.info.text_statistics(corpus, order=order))
    if other:
        facts["JS divergence"], rows = nc.info.compare_corpora(
            words, read_alike(texts, other), k=top
        )
    if as_json:
        return print_facts(facts | ({"top words": list(map(tuple, rows))} if rows else {}), True)
    if facts:
        print_facts(facts, False)
    if rows and other:
        print_line()
        print_line("word", "bits", "share in TEXT", "share in OTHER")
    for word, *numbers in rows:
        print_line(word, *(f"{number:.6f}" for number in numbers))


def _facts(unit: str, found: Any) -> dict[str, Any]:
    facts = {f"{unit}s": found.tokens, f"different {unit}s": found.types}
    facts[f"{unit} entropy"] = found.entropy
    for before, bits in enumerate(found.conditional_entropies, 1):
        facts[f"{unit} entropy given {before}"] = bits
    facts[f"{unit} redundancy"] = found.redundancy
    return facts | {f"{unit} Zipf exponent": found.zipf_exponent, f"{unit} Zipf R2": found.zipf_r2}
