"""``nlpcore cluster``."""

from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    add_field_option,
    analyzer_options,
    refuse_given,
    runtime_options,
    text_input,
)
from nlpcore.cli.printing import number_of, print_line, printable

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile


@click.command()
@click.option("-k", "--clusters", type=int, help="Use k-means, with this many clusters.")
@click.option(
    "--threshold", type=float, help="Join clusters at this cosine.  [default: find the main topics]"
)
@click.option(
    "--max-size", type=int, help="The most texts in a cluster.  [default: 5% with --threshold]"
)
@click.option("--seed", default=0, show_default=True, help="The seed of k-means.")
@click.option(
    "--show",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many clusters to describe.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Where to write the records of --add-field, or else each text's cluster at each level.",
)
@add_field_option
@analyzer_options("prose, which is the words of any script without markup and addresses")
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
    add_field: str | None,
    **analysis: Any,
) -> None:
    """Cluster the lines or records of TEXT, and print the size, keywords and centre of the largest.

    By default the clusters are the main topics. The columns of --output go from those, through
    subtopics, to single stories.

    \b
    Example:
      nlpcore cluster news.txt -o clusters.tsv
      nlpcore cluster news.txt --clusters 20
    """
    from nlpcore.formats.result_tables import check_table, write_table
    from nlpcore.formats.rewriting import rewriting
    from nlpcore.similarity.describing import describe_clusters

    if clusters is not None:
        refuse_given("does not go with --clusters", "threshold", "max_size")
    analysis["tokenizer"] = analysis["tokenizer"] or "prose"  # People read these terms.
    vectorizer = nc.TfidfVectorizer(**analysis)

    def levels_of(documents: list[str]) -> tuple[Any, Any]:
        matrix = vectorizer.fit_transform(documents)
        if clusters is not None:
            return matrix, nc.KMeans(clusters, random_state=seed).fit(matrix).labels_[None]
        given: dict[str, Any] = {"threshold": threshold, "max_size": max_size}
        options = {name: value for name, value in given.items() if value is not None}
        return matrix, nc.ThresholdClustering(**options).fit(matrix).levels_

    if add_field:
        with rewriting(texts, output := output or "-") as job:
            matrix, levels = levels_of(documents := list(job.texts))
            job.write(added={add_field: levels[-1]}, types={add_field: int})
    else:
        check_table(output or "-")
        matrix, levels = levels_of(documents := list(texts))
        if output:
            columns: dict[str, type] = {f"level_{n + 1}": int for n in range(len(levels))}
            write_table(output, columns, levels[::-1].T.tolist(), heads_tsv=False)
    if output != "-":
        print_line(
            f"{number_of(levels[-1].max() + 1, 'cluster')} of {number_of(len(documents), 'text')}"
        )
        for found in describe_clusters(matrix, levels[-1], vectorizer, limit=show):
            print_line()
            size, keywords = number_of(found.size, "text"), " ".join(found.keywords)
            print_line(f"Cluster {found.label}, {size}: {keywords}")
            for row in found.central:
                print_line(f"  {row + 1}: {printable(' '.join(documents[row].split())[:100])}")
