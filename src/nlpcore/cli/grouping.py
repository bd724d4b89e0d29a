"""``nlpcore classify``, ``nlpcore cluster`` and ``nlpcore dedup``."""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    analyzer_options,
    check_training,
    json_option,
    print_facts,
    print_line,
    printable,
    refuse_given,
    runtime_options,
    text_input,
)

if TYPE_CHECKING:
    from nlpcore.text.readers import TextFile

_PREDICTED_AT_A_TIME = 10_000
_REPORTED = 20


@click.command()
@click.option("-m", "--model", metavar="FILE", help="A saved classifier.")
@click.option("--train", is_flag=True, help="TEXT is labelled: train on it.")
@click.option("-o", "--output", metavar="FILE", help="Where --train saves the classifier.")
@click.option("--evaluate", is_flag=True, help="TEXT is labelled: print accuracy and confusions.")
@click.option(
    "--method", type=click.Choice(["neighbors", "centroid"]), default="neighbors", show_default=True
)
@click.option("-k", "--neighbors", default=20, show_default=True)
@click.option("--label-field", default="label", show_default=True)
@json_option
@analyzer_options
@text_input
@runtime_options
def classify(
    texts: "TextFile",
    model: str | None,
    train: bool,
    output: str | None,
    evaluate: bool,
    method: str,
    neighbors: int,
    label_field: str,
    as_json: bool,
    **analysis: Any,
) -> None:
    """Print the class of each line or record of TEXT.

    Labelled text is records, or lines of a label, a tab and a text.

    \b
    Example:
      nlpcore classify --train train.tsv -o news.nlpc
      nlpcore classify --model news.nlpc --evaluate test.tsv
      nlpcore classify --model news.nlpc today.txt
    """
    from itertools import islice

    from nlpcore.text.labelled import read_labelled
    from nlpcore.vectors.classifiers import Classifier

    check_training(train, output, texts.path)
    if train == bool(model) or (train and evaluate):
        raise click.UsageError("name a --model to use or --evaluate, or else --train one")
    if output:
        vectorizer = nc.TfidfVectorizer(**analysis)
        is_centroid = method == "centroid"
        new = (
            nc.CentroidClassifier(vectorizer)
            if is_centroid
            else nc.NeighborsClassifier(neighbors, vectorizer=vectorizer)
        )
        return new.fit(*read_labelled(texts, label_field)).save(output)
    refuse_given("goes with --train: a model keeps its own", "method", "neighbors", *analysis)
    classifier = Classifier.load(str(model))
    if not evaluate:
        pending = iter(texts)
        while batch := list(islice(pending, _PREDICTED_AT_A_TIME)):
            for label in classifier.predict(batch).tolist():
                print_line(label)
        return None
    documents, labels = read_labelled(texts, label_field)
    pairs = Counter(zip(labels, map(str, classifier.predict(documents).tolist()), strict=True))
    classes = sorted({*labels, *map(str, classifier.classes_.tolist())})
    facts = {"texts": len(labels), "accuracy": sum(pairs[c, c] for c in classes) / len(labels)}
    table = [[pairs[true, found] for found in classes] for true in classes]
    print_facts(facts | ({"classes": classes, "confusions": table} if as_json else {}), as_json)
    if not as_json:
        width = len(str(len(labels))) + 1
        print_line("Rows are true classes, and columns predicted ones:")
        print_line("".join(f"{number:{width}}" for number in range(1, len(classes) + 1)))
        for number, (name, row) in enumerate(zip(classes, table, strict=True), 1):
            print_line(
                "".join(f"{count:{width}}" for count in row) + f"  {number} {printable(name)}"
            )
    return None


@click.command()
@click.option("-k", "--clusters", type=int, help="Use k-means, with this many.")
@click.option("--threshold", type=float, help="Join at this cosine.  [default: 0.5 down to 0.1]")
@click.option("--max-size", type=int, help="Of a cluster.  [default: 5% of the texts]")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--show",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many clusters to describe.",
)
@click.option(
    "-o", "--output", metavar="FILE", help="A line for each text: its cluster at each level."
)
@analyzer_options
@text_input
@runtime_options
def cluster(
    texts: "TextFile",
    clusters: int | None,
    threshold: float | None,
    max_size: int | None,
    seed: int,
    show: int,
    output: str | None,
    **analysis: Any,
) -> None:
    """Cluster the lines or records of TEXT, and print the size, keywords and centre of the largest.

    The columns of --output go from the coarsest level to the finest.

    \b
    Example:
      nlpcore cluster news.txt -o clusters.tsv
      nlpcore cluster news.txt --clusters 20
    """
    from nlpcore.core import files
    from nlpcore.vectors.describing import describe_clusters

    if clusters is not None:
        refuse_given("does not go with --clusters", "threshold", "max_size")
    if output:
        files.check_output(output, [texts.path])
    documents, vectorizer = list(texts), nc.TfidfVectorizer(**analysis)
    matrix = vectorizer.fit_transform(documents)
    if clusters is not None:
        levels = nc.KMeans(clusters, random_state=seed).fit(matrix).labels_[None]
    else:
        given: dict[str, Any] = {"threshold": threshold, "max_size": max_size}
        options = {name: value for name, value in given.items() if value is not None}
        levels = nc.ThresholdClustering(**options).fit(matrix).levels_
    if output:
        with files.writing(output) as stream:
            stream.writelines(
                ("\t".join(map(str, row)) + "\n").encode() for row in levels[::-1].T.tolist()
            )
    if output != "-":
        print_line(f"{levels[-1].max() + 1:,} clusters of {len(documents):,} texts")
        for found in describe_clusters(matrix, levels[-1], vectorizer, limit=show):
            print_line()
            print_line(f"Cluster {found.label}, {found.size:,} texts: {' '.join(found.keywords)}")
            for row in found.central:
                print_line(f"  {row + 1}: {printable(' '.join(documents[row].split())[:100])}")


@click.command()
@click.option("-o", "--output", metavar="FILE", default="-", help="The kept records, as they are.")
@click.option(
    "--report", metavar="FILE", help="What was dropped and why.  [default: standard error]"
)
@click.option("--threshold", default=0.8, show_default=True, help="The least Jaccard index.")
@click.option(
    "--shingle-size", default=3, show_default=True, help="In words, or Chinese characters."
)
@text_input
@runtime_options
def dedup(
    texts: "TextFile", output: str, report: str | None, threshold: float, shingle_size: int
) -> None:
    """Copy TEXT without the lines or records that nearly repeat an earlier one.

    \b
    Example:
      nlpcore dedup crawl.jsonl -o unique.jsonl --report dropped.tsv
    """
    from nlpcore.core import files

    for path in filter(None, (output, report)):
        files.check_output(path, [texts.path])
    if report and Path(report).resolve() == Path(output).resolve():
        raise click.UsageError("--report and --output must differ")
    texts.check_target(output)
    with tempfile.TemporaryDirectory() as folder:
        if not Path(texts.path).is_file():  # it is read twice
            with Path(folder, "input").open("wb") as copy:
                copy.writelines(files.read_blocks(texts.path, 1 << 20))
            texts = replace(texts, path=copy.name)
        kept, dropped, originals, similarities = nc.deduplicate(texts, threshold, shingle_size)
        texts.copy(output, kept)
    rows = list(zip(dropped.tolist(), originals.tolist(), similarities.tolist(), strict=True))
    if report:
        with files.writing(report) as stream:
            stream.write(b"dropped\tkept\tjaccard\n")
            stream.writelines(b"%d\t%d\t%.4f\n" % (new + 1, old + 1, j) for new, old, j in rows)
    else:
        for new, old, jaccard in rows[:_REPORTED]:
            click.echo(f"Dropped record {new + 1}: {jaccard:.0%} like record {old + 1}", err=True)
    more = " (--report lists them all)" if not report and len(rows) > _REPORTED else ""
    click.echo(f"Kept {len(kept):,} and dropped {len(rows):,}{more}.", err=True)
