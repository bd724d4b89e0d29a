"""``nlpcore lm``."""

import re
import sys
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    check_output,
    json_option,
    print_facts,
    runtime_options,
    text_input,
    tokenizer_option,
)
from nlpcore.core import files

if TYPE_CHECKING:
    from nlpcore.text.readers import TextFile

_OUTPUT_HELP = "A name in .arpa, .arpa.gz and so on gives ARPA, as does -. Others give .nlpc."


@click.group()
def lm() -> None:
    """N-gram language models.

    \b
    Example:
      nlpcore lm train corpus.txt --order 3 -o model.nlpc
      nlpcore lm perplexity model.nlpc test.txt
    """


def _counts(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is not None and not re.fullmatch(r"\d+([, ]+\d+)*", text):
        raise click.BadParameter(f"expected counts such as 0,1,1, not {text!r}")
    return None if text is None else [int(count) for count in re.findall(r"\d+", text)]


@lm.command()
@click.option("-o", "--output", required=True, metavar="FILE", help=_OUTPUT_HELP)
@click.option("--order", default=3, show_default=True, help="The longest n-gram, up to 32.")
@click.option(
    "--smoothing", default="kneser-ney", metavar="NAME", help="kneser-ney (default), katz."
)
@tokenizer_option("whitespace")
@click.option(
    "--prune",
    callback=_counts,
    metavar="COUNTS",
    help="Drop n-grams seen this often or less, by order, as in 0,1,1.  [default for katz: 0,0,1]",
)
@click.option("--min-count", default=1, show_default=True, help="Rarer words become <unk>.")
@click.option("--vocabulary", metavar="FILE", help="One word a line. Other words become <unk>.")
@click.option("--katz-threshold", default=7, show_default=True, help="Largest discounted count.")
@text_input
@runtime_options
def train(texts: "TextFile", output: str, vocabulary: str | None, **options: Any) -> None:
    """Train a model on TEXT, which has one sentence a line.

    \b
    Example:
      nlpcore lm train corpus.txt.gz --order 5 --prune 0,0,1 -o model.nlpc
    """
    from nlpcore.lm.sentences import read_word_list

    _check_model_output(output, [texts.path, vocabulary])
    words = None if vocabulary is None else read_word_list(vocabulary, texts.encoding)
    nc.NgramModel(vocabulary=words, **options).fit(texts).save(output)


@lm.command()
@click.argument("model")
@click.option("--bos/--no-bos", default=True, help="Start in the context <s>.  [default: yes]")
@click.option("--eos/--no-eos", default=True, help="Score </s> at the end.  [default: yes]")
@tokenizer_option("the model's")
@text_input
@runtime_options
def score(model: str, texts: "TextFile", tokenizer: str | None, bos: bool, eos: bool) -> None:
    """Print the log10 probability of each line of TEXT, in constant memory.

    \b
    Example:
      nlpcore lm score model.nlpc text.txt > scores.txt
    """
    from nlpcore.cli._numbers import format_lines

    loaded = nc.NgramModel.load(model, tokenizer=tokenizer)
    # Threads read ahead, and a person who types a line expects its score at once.
    is_typed = files.is_standard_stream(texts.path) and sys.stdin.isatty()
    with nc.config(
        threads=1 if is_typed else None, progress=False if sys.stdout.isatty() else None
    ):
        for scores in loaded.score_stream(texts, bos, eos):
            sys.stdout.buffer.write(format_lines(scores))
            sys.stdout.buffer.flush()


@lm.command()
@click.argument("model")
@tokenizer_option("the model's")
@json_option
@text_input
@runtime_options
def perplexity(model: str, texts: "TextFile", tokenizer: str | None, as_json: bool) -> None:
    """Print the perplexity of TEXT as a whole.

    \b
    Example:
      nlpcore lm perplexity model.nlpc test.txt
    """
    result = nc.NgramModel.load(model, tokenizer=tokenizer).evaluate(texts)
    names = ("perplexity", "perplexity_without_oov", "cross_entropy", "sentences", "tokens", "oovs")
    print_facts({name.replace("_", " "): getattr(result, name) for name in names}, as_json)


@lm.command()
@click.argument("model")
@click.argument("target", required=False, metavar="OUTPUT")
@click.option("-o", "--output", metavar="FILE", help="Another way to give OUTPUT.")
@tokenizer_option("the model's")
@click.option("--encoding", default="utf-8", show_default=True, help="Of an ARPA MODEL.")
@runtime_options
def convert(
    model: str, target: str | None, output: str | None, tokenizer: str | None, encoding: str
) -> None:
    """Convert between ARPA and .nlpc, by the name of OUTPUT.

    \b
    Example:
      nlpcore lm convert model.arpa.gz model.nlpc
    """
    if (chosen := target or output) is None or (target and output):
        raise click.UsageError("name one output file")
    _check_model_output(chosen, [model])
    nc.NgramModel.load(model, tokenizer=tokenizer, encoding=encoding).save(chosen)


def _check_model_output(output: str, inputs: list[files.PathLike | None]) -> None:
    from nlpcore.core.modelfile import check_name
    from nlpcore.lm.model import is_arpa_name

    check_output(output, inputs)
    if not is_arpa_name(output):
        check_name(output)
