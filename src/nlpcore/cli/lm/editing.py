"""Commands that make one model file from others."""

from typing import TYPE_CHECKING

import click

import nlpcore as nc
from nlpcore.cli.lm.options import (
    ModelFile,
    check_model_output,
    model_input,
    model_output,
    notes_option,
)
from nlpcore.cli.options import (
    encoding_option,
    file_option,
    list_of,
    runtime_options,
    tokenizer_option,
)
from nlpcore.core.files import check_output

if TYPE_CHECKING:
    from nlpcore.text.tokenizer import BaseTokenizer


@click.command()
@model_input
@click.argument("target", required=False, metavar="OUTPUT")
@file_option("-o", "--output", help="Another way to give OUTPUT.")
@encoding_option("MODEL's words")
@notes_option
@runtime_options
def convert(
    model: ModelFile, target: str | None, output: str | None, encoding: str, notes: bool
) -> None:
    """Convert between ARPA and .nlpc, by the name of OUTPUT.

    \b
    Example:
      nlpcore lm convert model.arpa.gz model.nlpc
    """
    if (chosen := target or output) is None or (target and output):
        raise click.UsageError("name one output file")
    check_output(chosen, [model.path])
    check_model_output(chosen)
    model.load(encoding).save(chosen, notes=notes)


@click.command()
@model_input
@file_option("-o", "--output", required=True, help="Where to save the compact model.")
@click.option("--bits", type=int, help="Quantise to this many bits; 8 is usual.  [default: exact]")
@runtime_options
def compact(model: ModelFile, output: str, bits: int | None) -> None:
    """Store a model in less space.

    \b
    Example:
      nlpcore lm compact model.nlpc --bits 8 -o small.nlpc
    """
    check_model_output(output, arpa=False)
    model.load().compact(bits).save(output)


@click.command()
@model_input
@model_output
@click.option("--threshold", type=float, help="The least gain in perplexity, such as 1e-8.")
@click.option("--size", type=int, help="The number of n-grams to keep, in place of --threshold.")
@runtime_options
def prune(
    model: ModelFile, output: str, notes: bool, threshold: float | None, size: int | None
) -> None:
    """Drop the n-grams that matter least, by relative entropy.

    \b
    Example:
      nlpcore lm prune model.nlpc --size 1000000 -o small.arpa
    """
    if (threshold is None) == (size is None):
        raise click.UsageError("give either --threshold or --size")
    check_model_output(output)
    model.load().entropy_prune(threshold, size=size).save(output, notes=notes)


@click.command()
@model_input
@model_output
@file_option("--vocabulary", required=True, help="The words to keep, one on each line.")
@encoding_option("that list")
@runtime_options
def restrict(model: ModelFile, output: str, notes: bool, vocabulary: str, encoding: str) -> None:
    """Keep only some words, and renormalise.

    \b
    Example:
      nlpcore lm restrict model.arpa --vocabulary lexicon.txt -o small.arpa
    """
    from nlpcore.text.word_lists import read_word_list

    check_output(output, [vocabulary])
    check_model_output(output)
    words = read_word_list(vocabulary, encoding)
    model.load().restrict(words).save(output, notes=notes)


@click.command()
@click.argument("models", nargs=-1, required=True)
@model_output
@click.option(
    "--weights", callback=list_of(float), help="A weight for each model.  [default: equal]"
)
@file_option("--held-out", help="Text on which to learn the weights instead.")
@click.option("--field", default="text", help="The field of each held-out record.")
@encoding_option("the held-out text")
@tokenizer_option("the models'")
@runtime_options
def mix(
    models: tuple[str, ...],
    output: str,
    notes: bool,
    weights: list[float] | None,
    held_out: str | None,
    field: str,
    encoding: str,
    tokenizer: "BaseTokenizer | None",
) -> None:
    """Interpolate MODELS into one. Learnt weights go to standard error.

    \b
    Example:
      nlpcore lm mix news.nlpc medical.arpa --held-out notes.txt -o mixed.nlpc
    """
    check_model_output(output)
    texts = None if held_out is None else nc.read_texts(held_out, field, encoding)
    loaded = [nc.NgramModel.load(path, tokenizer=tokenizer) for path in models]
    mixture = nc.NgramModel.mix(loaded, weights, held_out=texts)
    mixture.save(output, notes=notes)
    if texts:
        click.echo(f"weights: {','.join(f'{w:.6g}' for w in mixture.weights_)}", err=True)
