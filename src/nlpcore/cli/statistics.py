"""``nlpcore stats`` and ``nlpcore phrases``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    check_saving,
    json_option,
    plot_option,
    print_blocks,
    print_facts,
    print_line,
    read_alike,
    runtime_options,
    text_input,
    tokenizer_option,
)

if TYPE_CHECKING:
    from nlpcore.text.readers import TextFile
    from nlpcore.text.tokenizer import BaseTokenizer


@click.command()
@text_input
@click.argument("other", required=False)
@tokenizer_option("whitespace, or chinese if TEXT is unsegmented")
@click.option("--order", default=3, show_default=True, help="The longest n-grams.")
@click.option("-k", "--top", default=20, show_default=True, help="How many words to list.")
@click.option("--similar", metavar="WORD", help="List the words whose contexts are nearest to its.")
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
    from nlpcore.text.unsegmented import UnsegmentedError

    if similar and other:
        raise click.UsageError("--similar looks at one corpus")
    source = texts if Path(texts.path).is_file() else list(texts)  # it is read twice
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


@click.command()
@click.option(
    "--measure", type=click.Choice(["npmi", "pmi", "llr"]), default="npmi", show_default=True
)
@click.option("--min-count", default=5, show_default=True)
@click.option("--threshold", type=float, help="Of a phrase.  [default: 0.5, 7 or 100]")
@click.option("-k", "--top", type=int, help="How many to list.  [default: 20, or 1000 new words]")
@click.option("--join", is_flag=True, help="Print TEXT with its phrases joined.")
@click.option("--delimiter", default="_", show_default=True, help="What joins them.")
@click.option("--discover", is_flag=True, help="Print new words of raw Chinese as a dictionary.")
@click.option("--known", metavar="FILE", help="With --discover: words to leave out, or 'chinese'.")
@click.option("-o", "--output", metavar="FILE", help="Save the counts or the dictionary.")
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
    from nlpcore.decode.segmentation.dictionaries import as_entries

    check_saving(output, texts.path, known)
    if (discover and (join or threshold is not None)) or (known and not discover):
        raise click.UsageError("--known goes with --discover, and --join and --threshold do not")
    if discover:
        listed = as_entries(known, texts.encoding) if known and known != "chinese" else {}
        old = nc.Segmenter.pretrained() if known == "chinese" else listed
        found = nc.discover_words(
            texts, 1000 if top is None else top, known=old, min_count=min_count
        )
        return found.save(output or "-")
    if output == "-":
        raise click.UsageError("the phrases are printed, so --output must be a file")
    model = nc.Collocations(measure, min_count, threshold, delimiter, tokenizer)
    if join:
        print_blocks(rows.joined(b" ") for rows in model.fit_transform(texts)._chunks())
    else:
        for first, second, count, score in model.fit(texts).top(
            None if threshold is not None else 20 if top is None else top
        )[:top]:
            print_line(f"{first} {second}", count, f"{score:.4f}")
    if output:
        model.save(output)
