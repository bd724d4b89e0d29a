"""``nlpcore topics``."""

from typing import TYPE_CHECKING, Any

import click

import nlpcore as nc
from nlpcore.cli.options import (
    analyzer_options,
    check_saving,
    choice_option,
    count_option,
    file_option,
    plot_option,
    refuse_given,
    runtime_options,
    text_input,
)
from nlpcore.cli.printing import print_line, printable

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile


@click.command()
@count_option("-k", "--topics", "n_components", default=20, help="How many topics to find.")
@choice_option("--method", ["lda", "plsa", "lsa"], "The kind of model.")
@count_option("--iterations", help="The passes over TEXT.  [default: 200 for lda, 100 for plsa]")
@click.option("--seed", "random_state", default=0, help="The seed of training.")
@count_option("--words", default=10, help="How many words to show for each topic.")
@click.option(
    "--content-words/--all-words",
    default=True,
    help="Drop or keep stop words, fillers, numbers, single characters, and rare and common words.",
)
@count_option("--min-df", help="Drop words in fewer texts.  [default: 2, from 100 texts on]")
@click.option(
    "--max-df",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Drop words in a larger share of the texts.  [default: 0.5, from 100 texts on]",
)
@file_option("-o", "--output", help="Save the model.")
@file_option("--html", help="Write a report that needs no other file.")
@plot_option("the words of the largest topics")
@analyzer_options("prose, which is the words of any script without markup and addresses")
@text_input
@runtime_options
def topics(
    texts: "TextFile",
    method: str,
    iterations: int | None,
    words: int,
    output: str | None,
    html: str | None,
    plot: str | None,
    **options: Any,
) -> None:
    """Print the topics of the lines or records of TEXT: number, share and words.

    \b
    Example:
      nlpcore topics news.txt -k 20 --html topics.html
    """
    from nlpcore.core import files
    from nlpcore.topics.report import describe_topics, html_report

    check_saving(output)
    if html:
        files.check_writable(html)
    if method == "lsa":
        refuse_given("does not go with lsa", "iterations")
    if iterations is not None:
        options["max_iter"] = iterations
    documents = list(texts) if html else texts
    model = getattr(nc, method.upper())(**options).fit(documents)
    if output:
        model.save(output)
    if html:
        with files.writing(html) as stream:
            stream.write(html_report(model, list(documents), words).encode())
    if plot:
        from nlpcore.plot import save, topic_words

        save(topic_words(model, words), plot)
    if "-" in (html, output):
        return
    for topic in describe_topics(model, words, 0):
        names = " ".join(word for word, _ in topic.words)
        print_line(topic.number, f"{topic.share:.1%}", printable(names))
