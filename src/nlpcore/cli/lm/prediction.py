"""Commands that predict and generate."""

import sys
from typing import Any

import click

import nlpcore as nc
from nlpcore.cli.lm.options import ModelFile, model_input
from nlpcore.cli.options import runtime_options
from nlpcore.cli.printing import print_line


@click.command()
@model_input
@click.argument("beginning", required=False)
@click.option("-k", "--top", "k", default=10, help="How many words. 0 gives them all.")
@click.option("--complete", is_flag=True, help="The last word is still being typed.")
@click.option("--bos/--no-bos", default=True, help="BEGINNING starts a sentence.")
@runtime_options
def predict(model: ModelFile, beginning: str | None, k: int, complete: bool, bos: bool) -> None:
    """Print the likeliest words after BEGINNING, with their log10 probabilities.

    Without it, each line of standard input is answered, and a blank line follows each answer.
    A compact model starts at once; any other is first made compact.

    \b
    Example:
      nlpcore lm predict model.nlpc "i want to"
      nlpcore lm predict model.nlpc "i want to kn" --complete
    """
    if complete and not bos:
        raise click.UsageError("--complete works on the start of a sentence, so not with --no-bos")
    loaded = model.load()
    k = k or len(loaded.vocabulary_)
    for text in nc.read_texts("-") if beginning is None else [beginning]:
        context = (["<s>"] if bos else []) + loaded.tokenizer_.tokenize_beginning(text)
        for word, logprob in (
            loaded.complete(text, k) if complete else loaded.next_words(context, k)
        ):
            print_line(word, f"{logprob:.6f}")
        if beginning is None:
            print_line()
            sys.stdout.flush()


@click.command()
@model_input
@click.option("-n", default=1, help="How many sentences.")
@click.option("--prompt", default="", help="What each sentence starts with.")
@click.option("--temperature", default=1.0, help="A lower one gives more predictable text.")
@click.option("--max-words", default=1000, help="The most words in a sentence.")
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(min=0),
    help="A seed, to get the same sentences again.",
)
@runtime_options
def sample(model: ModelFile, **options: Any) -> None:
    """Generate sentences.

    \b
    Example:
      nlpcore lm sample model.nlpc -n 5 --temperature 0.8 --seed 1
    """
    for sentence in model.load().sample(**options):
        print_line(sentence)
