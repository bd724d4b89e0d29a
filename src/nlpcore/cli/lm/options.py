"""Options that the ``lm`` commands share."""

from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import nlpcore as nc
from nlpcore.cli.options import Command, file_option, tokenizer_option
from nlpcore.core.files import check_writable

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel
    from nlpcore.text.tokenizer import TokenizerLike


class ModelFile(NamedTuple):
    path: str
    tokenizer: "TokenizerLike"

    def load(self, encoding: str = "utf-8") -> "NgramModel":
        return nc.NgramModel.load(self.path, tokenizer=self.tokenizer, encoding=encoding)


def model_input(command: Command) -> Command:
    """The argument MODEL. The command receives it as a `ModelFile`."""

    @click.argument("model")
    @tokenizer_option("the model's")
    @wraps(command)
    def naming(model: str, tokenizer: "TokenizerLike", **options: Any) -> None:
        if model == "-" and "-" in (options.get("text"), options.get("source")):
            raise click.UsageError("the model and the text cannot both be standard input")
        command(model=ModelFile(model, tokenizer), **options)

    return naming


notes_option = click.option(
    "--notes/--no-notes",
    default=True,
    help="Name the tokenizer in a comment of an ARPA file. NeMo needs --no-notes.",
)


def model_output(command: Command) -> Command:
    """The command receives `output` and `notes`."""
    help = "Where to save the model: as ARPA for .arpa, .arpa.gz or -, and otherwise as .nlpc."
    option = file_option("-o", "--output", required=True, help=help)
    return option(notes_option(command))


def check_model_output(output: str, arpa: bool = True) -> None:
    from nlpcore.lm.model import check_own_format, is_arpa_name

    check_writable(output)
    if not is_arpa_name(output):
        check_own_format(output)
    elif not arpa:
        raise ValueError("ARPA cannot hold this result: name the output .nlpc")
