"""``nlpcore tag``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import click

import nlpcore as nc
from nlpcore.cli.dictionaries import Dictionaries, dictionary_options
from nlpcore.cli.options import (
    check_training,
    file_option,
    refuse_given,
    runtime_options,
    text_input,
    tokenizer_option,
)
from nlpcore.cli.printing import in_long_chunks, print_blocks, print_facts, print_line, streaming

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile
    from nlpcore.text.tokenizer import BaseTokenizer


@click.command()
@file_option("-m", "--model", help="A saved tagger.  [default: nlpcore's, for Chinese]")
@click.option("--train", is_flag=True, help="TEXT is tagged: train on it.")
@file_option("-o", "--output", help="Where --train saves the tagger.")
@click.option("--evaluate", is_flag=True, help="TEXT is tagged: measure against it.")
@click.option(
    "--layout",
    type=click.Choice(["conllu", "columns", "slash"]),
    help="The layout of tagged TEXT, or else of the output.  [default: guessed, or slash]",
)
@click.option(
    "--column",
    help="The column of TEXT that has the tags: a name such as upos, or a number from 1.",
)
@tokenizer_option("the model's, or whitespace")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@text_input
@runtime_options
@dictionary_options
def tag(
    texts: "TextFile",
    model: str | None,
    dictionaries: Dictionaries,
    train: bool,
    output: str | None,
    evaluate: bool,
    layout: str | None,
    column: str | None,
    tokenizer: "BaseTokenizer | None",
    as_json: bool,
) -> None:
    """Tag the words on each line of TEXT with their parts of speech.

    With a --user-dictionary, the shipped segmenter cuts the text, even for another --model.

    \b
    Example:
      nlpcore tag news.txt --user-dictionary names.txt
      nlpcore tag --train train.conllu --column xpos -o tagger.nlpc
      nlpcore tag --model tagger.nlpc text.txt
      nlpcore tag --model tagger.nlpc --evaluate test.conllu --column xpos
    """
    check_training(train, output)
    if train and (model or evaluate):
        raise click.UsageError("--train goes with neither --model nor --evaluate")
    if train or tokenizer:
        refuse_given("goes with neither --train nor --tokenizer", "added")
    if train or evaluate:
        refuse_given("does not go with tagged text: see --layout", "format", "field")
    else:
        refuse_given("goes with --train or --evaluate", "column")
    place = int(column) if column and column.isdecimal() else column
    tagged = (
        sentence
        for file in replace(texts, is_format_named=True).files()
        for sentence in nc.read_tagged(file.path, layout, place, texts.encoding)
    )
    if output:
        return nc.Tagger(tokenizer).fit(tagged).save(output)
    if dictionaries.added:
        tokenizer = dictionaries.added_to(nc.Segmenter.pretrained()).as_tokenizer()
    if model:
        tagger = nc.Tagger.load(model, tokenizer=tokenizer)
    else:
        tagger = nc.Tagger.pretrained(tokenizer or "chinese")
    if evaluate:
        return print_facts(tagger.evaluate(tagged)._asdict(), as_json)
    if layout == "conllu":
        raise click.UsageError("output is written in the layout slash or columns")
    with streaming(texts.path):
        if as_json:
            from nlpcore.formats import json

            for pairs in tagger.tag_stream(texts):
                print_line(json.dumps(pairs).decode())
        else:
            print_blocks(_tagged_lines(tagger, texts, in_columns=layout == "columns"))


def _tagged_lines(tagger: "nc.Tagger", texts: "TextFile", in_columns: bool) -> Iterator[bytes]:
    from nlpcore.cli._printing import paired
    from nlpcore.core.arrays import offsets_of
    from nlpcore.core.strings import Strings, Tokens, grouped
    from nlpcore.formats.values import on_one_line
    from nlpcore.text.encoder import row_lengths

    between, ending, separator = (b"\t", "\n", b"") if in_columns else (b"/", "", b" ")

    def lines(words: Tokens, tags: Strings) -> bytes:
        offsets = offsets_of(row_lengths(words))
        return grouped(paired(words, between, tags), offsets).joined(separator)

    return tagger.map_tagged(lines, in_long_chunks(texts), lambda tag: on_one_line(tag) + ending)
