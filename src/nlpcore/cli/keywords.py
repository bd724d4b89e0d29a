"""``nlpcore keywords``."""

from typing import TYPE_CHECKING

import click

import nlpcore as nc
from nlpcore.cli.dictionaries import Dictionaries, dictionary_options
from nlpcore.cli.messages import encoding_named
from nlpcore.cli.options import file_option, list_of, runtime_options, stop_words_option, text_input
from nlpcore.cli.printing import print_blocks, print_line, streaming

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile


@click.command()
@click.option("-k", type=click.IntRange(1), default=10, help="The most keywords of a text.")
@click.option(
    "--method",
    type=click.Choice(["tfidf", "textrank"]),
    default="tfidf",
    help="Favour words that are rare elsewhere, or those that stand near many others.",
)
@click.option(
    "--tags", callback=list_of(str), help="Keep only these parts of speech, as in nr,ns,nt."
)
@stop_words_option("english+chinese")
@file_option("--idf", help="A dictionary of each word's inverse document frequency.")
@click.option("--whole", is_flag=True, help="Take all of TEXT as one text.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the weights.")
@text_input
@runtime_options
@dictionary_options
def keywords(
    texts: "TextFile",
    k: int,
    method: str,
    tags: list[str] | None,
    stop_words: str | None,
    idf: str | None,
    dictionaries: Dictionaries,
    whole: bool,
    as_json: bool,
) -> None:
    """Print the keywords of each Chinese or English text in TEXT, between tabs.

    \b
    Example:
      nlpcore keywords news.txt
      nlpcore keywords report.txt --whole --tags nr,ns,nt
    """
    from nlpcore.chinese.idf import read_idf
    from nlpcore.chinese.keywords import KeywordFinder
    from nlpcore.formats import json

    with encoding_named("--dictionary-encoding"):
        table = read_idf(idf, dictionaries.encoding) if idf else None
    segmenter = dictionaries.added_to(nc.Segmenter.pretrained())
    finder = KeywordFinder(method, tags, stop_words, table, segmenter)
    with streaming(texts.path):
        found = (finder.find(text, k) for text in (["\n".join(texts)] if whole else texts))
        if as_json:
            print_blocks(json.dumps(dict(pairs)) + b"\n" for pairs in found)
        else:
            for pairs in found:
                print_line(*(word for word, _ in pairs))
