"""``nlpcore classify``."""

from collections.abc import Iterable, Iterator
from functools import cache, reduce
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    add_field_option,
    analyzer_options,
    check_mode,
    json_option,
    refuse_given,
    runtime_options,
    text_input,
)
from nlpcore.cli.printing import (
    in_long_chunks,
    print_blocks,
    print_facts,
    print_line,
    printable,
    streaming,
)

if TYPE_CHECKING:
    from nlpcore.classify.base import Classifier
    from nlpcore.classify.labelling import Labeller
    from nlpcore.formats.readers import TextFile

# The options of training that only one method has.
_OWN_OPTIONS = {
    "linear": ["loss", "balanced"],
    "hashed": ["loss", "balanced", "word_ngrams", "character_ngrams", "epochs", "temp_dir"],
    "neighbors": ["neighbors"],
    "centroid": [],
}
_TRAINING_OPTIONS = {name for names in _OWN_OPTIONS.values() for name in names}


@click.command()
@click.option("-m", "--model", metavar="FILE", help="A saved classifier, or a model of fastText.")
@click.option("--train", is_flag=True, help="TEXT is labelled: train on it.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Where to write the classifier of --train, the records of --add-field, or else a table "
    "of labels (.csv, .tsv, .jsonl or .parquet).",
)
@click.option("--evaluate", is_flag=True, help="TEXT is labelled: print accuracy and confusions.")
@click.option(
    "--method",
    type=click.Choice(list(_OWN_OPTIONS)),
    help="The kind of classifier to train. The default is linear, or with -k neighbors. hashed is "
    "linear too, and trains on all cores on text of any size.",
)
@click.option(
    "--loss",
    type=click.Choice(["logistic", "hinge"]),
    default="logistic",
    show_default=True,
    help="What a linear classifier minimises.",
)
@click.option("--balanced", is_flag=True, help="Treat the classes as equally common.")
@click.option("--word-ngrams", default=2, show_default=True, help="The most words in an n-gram.")
@click.option(
    "--character-ngrams",
    type=(int, int),
    metavar="MIN MAX",
    help="Also hash the n-grams of this many characters in each word.",
)
@click.option("--epochs", type=int, help="The passes over the text. By default, from 3 to 8.")
@click.option(
    "--temp-dir", metavar="FOLDER", help="Where hashed training keeps a copy of the text."
)
@click.option("-k", "--neighbors", default=20, show_default=True, help="How many neighbours vote.")
@click.option("--scores", is_flag=True, help="Give each label's probability too.")
@click.option(
    "--top",
    type=click.IntRange(1),
    default=1,
    metavar="K",
    help="Give this many of the best labels, each with its probability.",
)
@click.option(
    "--label-field", default="label", show_default=True, help="The field that holds the label."
)
@add_field_option
@json_option
@analyzer_options()
@text_input
@runtime_options
def classify(
    texts: "TextFile",
    model: str | None,
    train: bool,
    output: str | None,
    evaluate: bool,
    method: str | None,
    scores: bool,
    top: int,
    label_field: str,
    add_field: str | None,
    as_json: bool,
    **training: Any,
) -> None:
    """Print the class of each line or record of TEXT.

    Labelled text is records, lines of a label, a tab and a text, or fastText's __label__ lines.
    --add-field NAME also adds the label's probability, as NAME_score.

    \b
    Example:
      nlpcore classify --train train.tsv -o news.nlpc
      nlpcore classify --model news.nlpc --evaluate test.tsv
      nlpcore classify --model news.nlpc today.txt
      nlpcore classify --model lid.176.ftz crawl/ --add-field language -o labelled/
    """
    from nlpcore.classify.base import Classifier
    from nlpcore.classify.labelled import read_labelled
    from nlpcore.classify.labelling import Labeller, evaluation
    from nlpcore.formats.result_tables import check_table

    table = None if train or evaluate else output
    check_mode(model, train, evaluate, None if table else output)
    if train or evaluate:
        refuse_given("does not go with --train or --evaluate", "add_field", "scores", "top")
    if not add_field or Path(table or "-").is_file():
        check_table(table or "-")
    if not evaluate:
        refuse_given("goes with --evaluate", "as_json")
    if train and output:
        return _trained(texts, label_field, method, training).save(output)
    refuse_given("goes with --train. For the best labels, use --top", "neighbors")
    refuse_given("goes with --train: a model keeps its own", "method", *training)
    classifier = Classifier.load(str(model))
    if add_field:
        return Labeller(classifier, top).add_to(texts, output or "-", add_field)
    if evaluate:
        return _print_evaluation(
            evaluation(classifier, *read_labelled(texts, label_field)), as_json
        )
    return _write_labels(Labeller(classifier, top), texts, table, scores or top > 1)


def _trained(
    texts: "TextFile", label_field: str, method: str | None, options: dict[str, Any]
) -> "Classifier":
    from nlpcore.classify.labelled import read_labelled

    source = click.get_current_context().get_parameter_source("neighbors")
    method = method or ("linear" if source is click.core.ParameterSource.DEFAULT else "neighbors")
    refuse_given(
        f"does not go with --method {method}", *_TRAINING_OPTIONS - {*_OWN_OPTIONS[method]}
    )
    analysis = {name: options.pop(name) for name in options.keys() - _TRAINING_OPTIONS}
    neighbors, weights = options.pop("neighbors"), "balanced" if options.pop("balanced") else None
    linear = nc.LinearClassifier(options.pop("loss"), class_weight=weights)
    if method == "hashed":
        analyzer = nc.Analyzer(unspaced="characters", **analysis)
        return linear.fit_stream(texts, label_field=label_field, tokenizer=analyzer, **options)
    others = {"neighbors": nc.NeighborsClassifier(neighbors), "centroid": nc.CentroidClassifier()}
    new = others.get(method, linear).set_params(vectorizer=nc.TfidfVectorizer(**analysis))
    return new.fit(*read_labelled(texts, label_field))


def _write_labels(
    labeller: "Labeller", texts: "TextFile", table: str | None, has_scores: bool
) -> None:
    from nlpcore.formats.result_tables import write_table
    from nlpcore.text.sources import map_texts

    types = labeller.columns("label", "score")
    types = types if has_scores else {"label": types["label"]}
    if table and table != "-":
        chunks = map_texts(labeller, texts, "Classifying")
        rows = (row for columns in chunks for row in zip(*columns[: len(types)], strict=True))
        numbered = ((number, *row) for number, row in enumerate(rows, 1))
        return write_table(table, {"record": int} | types, numbered)
    with streaming(texts.path):
        return print_blocks(_labelled_lines(labeller, texts, len(types)))


def _labelled_lines(labeller: "Labeller", texts: "TextFile", width: int) -> Iterator[bytes]:
    """The first `width` of the labeller's columns. A linear model's make no Python objects."""
    import numpy as np

    from nlpcore.cli._printing import paired, six_digits
    from nlpcore.core.strings import Strings, grouped
    from nlpcore.text.sources import map_texts

    model, shown = labeller.classifier, cache(printable)
    names = Strings(map(shown, model.classes_.tolist()))
    is_linear = isinstance(model, nc.LinearClassifier)

    def ranks(chunk: Strings) -> Iterable[tuple[Strings, Any]]:
        if isinstance(model, nc.LinearClassifier) and not labeller.lists_labels:
            best, scores = model.rank(chunk, labeller.top)
            return zip(map(names.take, best.T.copy()), scores.T, strict=True)
        columns = labeller(chunk)
        return zip((Strings(map(shown, x)) for x in columns[::2]), columns[1::2], strict=True)

    def cells(chunk: Strings) -> Iterator[Strings]:
        for labels, scores in ranks(chunk):
            yield labels
            yield six_digits(np.asarray(scores, np.float64))

    def lines(chunk: Strings) -> bytes:
        rows = reduce(lambda left, right: paired(left, b"\t", right), islice(cells(chunk), width))
        return grouped(rows, np.arange(len(rows) + 1)).joined(b"")

    return map_texts(lines, in_long_chunks(texts) if is_linear else texts, "Classifying")


def _print_evaluation(facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_facts(facts, as_json)
    classes, table = facts.pop("classes", []), facts.pop("confusions", [])
    print_facts(facts, as_json)
    # A model may have hundreds of classes that the texts never touch.
    shown = [i for i, row in enumerate(table) if any(row) or any(other[i] for other in table)]
    if shown:
        width = len(str(facts["texts"])) + 1
        print_line("Rows are true classes, and columns predicted ones:")
        print_line("".join(f"{number:{width}}" for number in range(1, len(shown) + 1)))
        for number, i in enumerate(shown, 1):
            counts = "".join(f"{table[i][j]:{width}}" for j in shown)
            print_line(f"{counts}  {number} {printable(classes[i])}")
