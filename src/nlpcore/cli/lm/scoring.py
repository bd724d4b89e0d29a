"""Commands that score text."""

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

import click

from nlpcore.cli.lm.options import ModelFile, model_input
from nlpcore.cli.options import json_option, plot_option, runtime_options, text_input
from nlpcore.cli.printing import in_long_chunks, print_blocks, print_facts, print_line, streaming

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile


@click.command()
@model_input
@click.option("--bos/--no-bos", default=True, help="Start in the context <s>.")
@click.option("--eos/--no-eos", default=True, help="Score </s> at the end.")
@plot_option("the surprisal of each word of the first line")
@text_input
@runtime_options
def score(model: ModelFile, texts: "TextFile", bos: bool, eos: bool, plot: str | None) -> None:
    """Print the log10 probability of each line of TEXT, in constant memory.

    \b
    Example:
      nlpcore lm score model.nlpc text.txt > scores.txt
    """
    from nlpcore.cli._printing import format_lines

    loaded = model.load()
    lines: Iterable[str] = in_long_chunks(texts)
    if plot:
        from nlpcore.plot import save, surprisal

        first = next(rest := iter(texts), None)
        save(surprisal(loaded, first or "", bos, eos), plot)
        lines = () if first is None else chain([first], rest)
    encoder, score_rows = loaded.backoff_.encoder, loaded.backoff_.scorer.score_rows
    with streaming(texts.path):
        print_blocks(encoder.map(lambda x: format_lines(score_rows(x, bos, eos)), lines, "Scoring"))


@click.command()
@model_input
@json_option
@text_input
@runtime_options
def perplexity(model: ModelFile, texts: "TextFile", as_json: bool) -> None:
    """Print the perplexity of TEXT as a whole.

    \b
    Example:
      nlpcore lm perplexity model.nlpc test.txt
    """
    result = model.load().evaluate(in_long_chunks(texts))
    names = ("perplexity", "perplexity_without_oov", "cross_entropy", "sentences", "tokens", "oovs")
    print_facts({name: getattr(result, name) for name in names}, as_json)


@click.command()
@model_input
@click.option("--weight", default=1.0, help="How much this model counts.")
@click.option("--word-bonus", default=0.0, help="Added to the score for each word.")
@click.option("--score-field", metavar="NAME", help="The field with the other model's score.")
@click.option("--best", is_flag=True, help="Print only the text of each group's winner.")
@text_input
@runtime_options
def rerank(
    model: ModelFile, texts: "TextFile", score_field: str | None, best: bool, **weights: float
) -> None:
    """Sort candidate sentences, best first. Blank lines in TEXT separate groups of them.

    A line may end with a tab and another model's score, to which this model's is added.

    \b
    Example:
      nlpcore lm rerank model.nlpc candidates.txt --weight 0.5 --best
    """
    from nlpcore.lm.candidates import read_candidates

    loaded = model.load()
    groups = (group for file in texts.files() for group in read_candidates(file, score_field))
    for number, (candidates, scores) in enumerate(groups):
        ranked = loaded.rerank(candidates, scores, **weights)
        if best:
            print_line(ranked[0].text)
            continue
        if number:
            print_line()
        for text, total, _ in ranked:
            print_line(f"{total:.6f}", text)
