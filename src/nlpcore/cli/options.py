"""Options that commands share. Nothing here imports NumPy, so ``--help`` is quick."""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeAlias

import click

import nlpcore as nc

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile

Command: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Command], Command]

FIELD_HELP = "The field of each record that holds its text, such as doc.body."
_OUTPUTS = "output", "html", "plot", "report", "save"
_NAMES_OR_FILES = "stop_words", "tokenizer"

file_option = partial(click.option, metavar="FILE")
count_option = partial(click.option, type=click.IntRange(min=1))


def choice_option(name: str, choices: list[str], help: str) -> Decorator:
    """An option that takes one of some words, by default the first."""
    return click.option(name, type=click.Choice(choices), default=choices[0], help=help)


def encoding_option(what: str, name: str = "--encoding") -> Decorator:
    return click.option(name, default="utf-8", help=f"The encoding of {what}.")


def runtime_options(command: Command) -> Command:
    @count_option("--threads", help="How many threads to use.  [default: all usable CPUs]")
    @click.option(
        "--progress/--no-progress",
        default=None,
        help="Draw progress bars.  [default: on a terminal]",
    )
    @click.option(
        "--bad-records",
        type=click.Choice(["stop", "skip"]),
        help="Stop at a record or line that cannot be used, or skip and count it.  [default: stop]",
    )
    @wraps(command)
    def configured(
        threads: int | None, progress: bool | None, bad_records: str | None, **options: Any
    ) -> None:
        _check_outputs(click.get_current_context())
        with nc.config(threads=threads, progress=progress, bad_records=bad_records):
            command(**options)

    return configured


def _check_outputs(context: click.Context) -> None:
    """No output may replace another, or a file that the command reads."""
    from nlpcore.core.files import Place, check_output, place
    from nlpcore.formats.folders import data_files_in, names_many

    given, names = context.params, dict[Place, str]()
    for name in filter(given.get, _OUTPUTS):
        if (other := names.setdefault((output := place(given[name])).resolve(), name)) != name:
            raise click.UsageError(f"--{name} and --{other} must differ")
        if output.is_file():
            for path in map(place, _inputs(context)):
                is_text = not given[name].endswith(".nlpc") and names_many(path)
                check_output(given[name], data_files_in(path) if is_text else [path])


def _inputs(context: click.Context) -> Iterator[str]:
    """Yield what may name a file to read. An argument that is left out is standard input."""
    for parameter in context.command.params:
        name, value = parameter.name, context.params.get(parameter.name or "")
        if isinstance(parameter, click.Argument):
            value = () if value and name in ("query", "words") else value or "-"
        elif name in _OUTPUTS or (parameter.metavar != "FILE" and name not in _NAMES_OR_FILES):
            continue
        yield from [value] if isinstance(value, str) else value or ()


def rank_options(command: Command) -> Command:
    """The command receives `rank` and `world_size`."""

    @click.option(
        "--rank", type=click.IntRange(min=0), help="Which of the --world-size jobs this is, from 0."
    )
    @click.option(
        "--world-size", type=click.IntRange(min=1), help="How many jobs share the output folder."
    )
    @wraps(command)
    def ranked(rank: int | None, world_size: int | None, **options: Any) -> None:
        if (rank is None) != (world_size is None):
            raise click.UsageError("--rank and --world-size go together")
        command(rank=rank or 0, world_size=world_size or 1, **options)

    return ranked


def suffix_option(command: Command) -> Command:
    help = "The format of a folder's outputs, such as .parquet or .jsonl.zst."
    return click.option("--suffix", help=help)(command)


def memory_options(command: Command) -> Command:
    """The command receives `memory` and `temp_dir`."""
    memory = click.option(
        "--memory",
        metavar="SIZE",
        help="The memory to use, such as 4G. Work past it goes to disk.  [default: 75%]",
    )
    temp_dir = click.option(
        "--temp-dir", metavar="DIR", help="Where temporary files go.  [default: the system's]"
    )
    return memory(temp_dir(command))


def reading_options(command: Command) -> Command:
    """The options that say how files of texts are read, but for the field."""
    formats = "Read lines, jsonl, csv, tsv, parquet or wet.  [default: by each file's suffix]"
    encoding = encoding_option("the files of texts, and of any copy of their records")
    return encoding(click.option("--format", metavar="NAME", help=formats)(command))


def text_input(command: Command, takes_fields: bool = False, takes_many: bool = True) -> Command:
    """The argument TEXT, which is files and folders, and its options. The command gets `texts`."""
    help = FIELD_HELP + (" Several are each searched." if takes_fields else "")

    @click.argument("text", nargs=-1 if takes_many else 1, required=False)
    @click.option("--field", multiple=takes_fields, help=f"{help}  [default: text]")
    @reading_options
    @wraps(command)
    def reading(text: Any, field: Any, encoding: str, format: str | None, **options: Any) -> None:
        first, *others = (field if takes_fields else field and [field]) or ["text"]
        options |= {"other_fields": others} if takes_fields else {}
        command(texts=nc.read_texts(text or "-", first, encoding, format), **options)

    return reading


def tokenizer_option(default: str) -> Decorator:
    """The command receives `tokenizer`, or None if none was named."""
    kinds = (
        "whitespace, char, char+space, chinese, terms, words, prose, a segmenter's .nlpc file "
        f"or a SentencePiece .model file.  [default: {default}]"
    )
    presets = "With --tokenizer: ccnet, datatrove, edugp, nemo-curator or data-juicer."

    def decorate(command: Command) -> Command:
        @click.option("--tokenizer", metavar="KIND", help=kinds)
        @click.option("--normalize", metavar="PRESET", help=presets)
        @wraps(command)
        def tokenizing(tokenizer: str | None, normalize: str | None, **options: Any) -> None:
            from nlpcore.text.tokenizer import TERM_KINDS, as_tokenizer

            if normalize and not tokenizer:
                raise click.UsageError(
                    "--normalize is part of a tokenizer: name the --tokenizer too"
                )
            is_name = not tokenizer or (tokenizer in TERM_KINDS and not normalize)
            command(
                tokenizer=tokenizer if is_name else as_tokenizer(tokenizer, normalize), **options
            )

        return tokenizing

    return decorate


def analyzer_options(
    terms: str = "the words of any script, and the characters and pairs of Chinese",
) -> Decorator:
    """The command receives the options of `Analyzer`."""
    stemmer_option = click.option(
        "--stemmer", metavar="LANGUAGE", help="Stem words of this language, such as english."
    )
    return lambda command: tokenizer_option(terms)(
        stop_words_option("none")(stemmer_option(command))
    )


def stop_words_option(default: str) -> Decorator:
    help = "english, chinese, both with +, none, or a UTF-8 file."

    def decorate(command: Command) -> Command:
        @click.option("--stop-words", metavar="NAME", default=default, help=help)
        @wraps(command)
        def reading(stop_words: str, **options: Any) -> None:
            command(stop_words=None if stop_words == "none" else stop_words, **options)

        return reading

    return decorate


def refuse_given(reason: str, *names: str) -> None:
    """Refuse options that were given but would have no effect."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[-1]} {reason}")


def read_alike(texts: "TextFile", path: str) -> "TextFile":
    """Another file, read with the options that were given for `texts`, as far as they apply."""
    from nlpcore.formats.folders import format_of, names_many

    if names_many(path):
        format = texts.format if texts.is_format_named else None
    else:
        was_named = texts.is_format_named and texts.format != format_of(texts.path)
        format = texts.format if was_named and format_of(path) == "lines" else format_of(path)
    return nc.read_texts(path, texts.field, texts.encoding, format)


def plot_option(what: str) -> Decorator:
    """The command receives `plot`, a path that is known to be usable, or None."""

    def check(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path:
            from nlpcore.plot.figures import check_picture

            check_picture(path)
        return path

    help = f"Draw {what}, as PNG, SVG or PDF."
    return file_option("--plot", callback=check, help=help)


add_field_option = click.option(
    "--add-field",
    metavar="NAME",
    help="Copy the records to --output, with the result in this field.",
)
table_option = file_option("-o", "--output", help="Write a table: .csv, .tsv, .jsonl or .parquet.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def check_training(train: bool, output: str | None) -> None:
    """Check the options of a command that takes ``--train -o FILE``."""
    if train != (output is not None):
        raise click.UsageError("--train and --output go together; other results are printed")
    check_saving(output)


def check_mode(model: str | None, train: bool, evaluate: bool, output: str | None) -> None:
    """Check the options of a command that either trains a model or is given one."""
    check_training(train, output)
    if train == bool(model) or (train and evaluate):
        raise click.UsageError("name a --model to use or --evaluate, or else --train one")


def check_saving(output: str | None) -> None:
    """Refuse a bad name for a model file before any work is done."""
    from nlpcore.core import files, modelfile

    if output is not None:
        modelfile.check_name(output)
        files.check_writable(output)


def list_of(kind: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, str], Any]:
    """The callback for an option whose values are separated by commas."""

    def parse(context: click.Context, option: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else list(map(kind, text.replace(",", " ").split()))
        except ValueError:
            raise click.BadParameter(
                f"expected {kind.__name__}s and commas, not {text!r}"
            ) from None

    return parse
