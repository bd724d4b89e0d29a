"""``nlpcore vectors``."""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.groups import Group
from nlpcore.cli.messages import encoding_named
from nlpcore.cli.options import (
    Command,
    check_saving,
    choice_option,
    encoding_option,
    file_option,
    plot_option,
    runtime_options,
    text_input,
    tokenizer_option,
)
from nlpcore.cli.printing import print_line, printable

if TYPE_CHECKING:
    from nlpcore.embeddings.evaluation import Score
    from nlpcore.formats.readers import TextFile

Loader = Callable[[str], "nc.WordVectors"]

pairs_encoding_option = encoding_option(
    "the files of word pairs, ratings or analogies", "--pairs-encoding"
)


def vector_input(command: Command) -> Command:
    """The command receives `load`, which opens a file of vectors."""

    @click.option("--limit", type=int, help="Read only this many words.")
    @encoding_option("the vectors' words")
    @choice_option(
        "--errors",
        ["strict", "replace", "skip"],
        "What to do with a word that is not valid in the encoding.",
    )
    @wraps(command)
    def loading(limit: int | None, encoding: str, errors: str, **options: Any) -> None:
        load = partial(nc.WordVectors.load, limit=limit, encoding=encoding, errors=errors)
        command(load=load, **options)

    return loading


@click.group(cls=Group)
def vectors() -> None:
    """Train, query, evaluate and align word vectors.

    \b
    Example:
      nlpcore vectors train corpus.txt -o words.vec
      nlpcore vectors query words.vec king
    """


@vectors.command()
@file_option(
    "-o", "--output", required=True, help="Where to save the vectors: as .nlpc, .bin, or else text."
)
@choice_option(
    "--method", ["skip-gram", "cbow"], "Predict the context from a word, or (cbow) the reverse."
)
@click.option("--dim", default=100, help="The length of each vector.")
@click.option("--window", default=5, help="The most context words on each side.")
@click.option("--negative", default=5, help="The negative samples for each word.")
@click.option("--epochs", default=5, help="The number of passes over TEXT.")
@click.option("--min-count", default=5, help="Rarer words get no vector.")
@click.option("--sample", default=1e-3, help="Words more frequent than this are subsampled.")
@click.option("--seed", "random_state", default=0, help="The seed of training.")
@tokenizer_option("lower-case words of any script, Chinese ones too")
@text_input
@runtime_options
def train(texts: "TextFile", output: str, **options: Any) -> None:
    """Train word2vec on the lines or records of TEXT.

    \b
    Example:
      nlpcore vectors train corpus.txt -o words.vec
    """
    from nlpcore.core import files

    files.check_writable(output)
    is_whole = files.format_suffix(output) == ".nlpc"
    check_saving(output if is_whole else None)
    model = nc.Word2Vec(**options).fit(texts)
    (model if is_whole else model.vectors_).save(output)
    click.echo("Loss by epoch: " + " ".join(f"{loss:.3f}" for loss in model.losses_), err=True)


@vectors.command()
@click.argument("file")
@click.argument("words", nargs=-1, required=True)
@click.option("-k", "--top", default=10, help="Print this many neighbours.")
@click.option("--analogy", is_flag=True, help="WORDS are A B C: A is to B as C is to what?")
@plot_option("a map of the words")
@vector_input
@runtime_options
def query(
    load: Loader, file: str, words: tuple[str, ...], top: int, analogy: bool, plot: str | None
) -> None:
    """Print the nearest neighbours of WORDS among the vectors in FILE.

    \b
    Example:
      nlpcore vectors query words.vec --analogy man king woman
    """
    if analogy and len(words) != 3:
        raise click.UsageError("--analogy takes three words")
    table = load(file)
    _check_known(table, words)
    if analogy:
        found = {words[2]: table.analogy(words[0], words[1], words[2], top)}
    else:
        found = {word: table.most_similar(word, top) for word in words}
    if plot:
        from nlpcore.plot import save, word_map

        near = [word for scored in found.values() for word, _ in scored]
        save(word_map(table, [*words, *near]), plot)
    _print_scored(found)


@vectors.command()
@click.argument("file")
@file_option("--similarity", multiple=True, help="A file with two words and a rating on each line.")
@file_option("--analogies", multiple=True, help="A file with four words on each line.")
@pairs_encoding_option
@vector_input
@runtime_options
def evaluate(
    load: Loader,
    file: str,
    similarity: tuple[str, ...],
    analogies: tuple[str, ...],
    pairs_encoding: str,
) -> None:
    """Print how well the vectors in FILE agree with ratings and analogies.

    \b
    Example:
      nlpcore vectors evaluate words.vec --similarity wordsim353.tsv
    """
    if not similarity + analogies:
        raise click.UsageError("name a file with --similarity or --analogies")
    table = load(file)
    with encoding_named("--pairs-encoding"):
        for path in similarity:
            _print_score(path, "Spearman", table.evaluate_similarity(path, encoding=pairs_encoding))
        for path in analogies:
            _print_score(path, "accuracy", table.evaluate_analogies(path, encoding=pairs_encoding))


@vectors.command()
@click.argument("source")
@click.argument("target")
@click.argument("dictionary")
@click.argument("words", nargs=-1)
@choice_option("--method", ["procrustes", "least-squares"], "A rotation, or any linear map.")
@click.option("--csls/--no-csls", default=True, help="Hold back words that are near to everything.")
@file_option("--test", help="Another dictionary: print the precision on it.")
@click.option("-k", "--top", default=5, help="Print this many translations.")
@file_option("-o", "--output", help="Save the alignment.")
@plot_option("WORDS beside their translations")
@pairs_encoding_option
@vector_input
@runtime_options
def align(
    load: Loader,
    source: str,
    target: str,
    dictionary: str,
    words: tuple[str, ...],
    test: str | None,
    top: int,
    output: str | None,
    plot: str | None,
    pairs_encoding: str,
    **options: Any,
) -> None:
    """Map the SOURCE vectors onto TARGET by a DICTIONARY of word pairs, and translate WORDS.

    \b
    Example:
      nlpcore vectors align en.vec fr.vec seeds.tsv house water
    """
    if not words and (plot or not (test or output)):
        raise click.UsageError("name some words to translate")
    if output == "-" and (words or test):
        raise click.UsageError("the translations are printed, so --output must be a file")
    check_saving(output)
    spaces = load(source), load(target)
    with encoding_named("--pairs-encoding"):
        alignment = nc.align_vectors(*spaces, dictionary, encoding=pairs_encoding, **options)
        ranks = sorted({1, top}) if test else []
        precisions = [alignment.evaluate(str(test), k, encoding=pairs_encoding) for k in ranks]
    _check_known(alignment.source, words)
    if output:
        alignment.save(output)
    if plot:
        from nlpcore.plot import save, two_languages

        save(two_languages(alignment, words), plot)
    for k, precision in zip(ranks, precisions, strict=True):
        _print_score(str(test), f"P@{k}", precision)
    _print_scored({word: alignment.translate(word, top) for word in words})


def _check_known(table: "nc.WordVectors", words: Iterable[str]) -> None:
    for word in words:
        try:
            table[word]
        except KeyError as error:
            raise click.ClickException(error.args[0]) from None


def _print_scored(found: dict[str, list[tuple[str, float]]]) -> None:
    for word, scored in found.items():
        for other, score in scored:
            print_line(printable(word), printable(other), f"{score:.4f}")


def _print_score(path: str, measure: str, score: "Score") -> None:
    print_line(path, measure, f"{score.value:.4f}", f"{score.used:,} of {score.total:,} used")
