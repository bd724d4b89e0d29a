"""``nlpcore segment``."""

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
)
from nlpcore.cli.printing import in_long_chunks, print_blocks, print_facts, streaming

if TYPE_CHECKING:
    from nlpcore.formats.readers import TextFile


@click.command()
@file_option("-m", "--model", help="A saved segmenter or language model.  [default: nlpcore's]")
@file_option(
    "--dictionary", help="Cut by this dictionary alone, or use it in --train. To add words, see -u."
)
@click.option(
    "-g",
    "--granularity",
    type=click.Choice(["coarse", "fine", "search", "all"]),
    default="coarse",
    help="Print whole words, their parts, both, or every known word.",
)
@click.option(
    "-d", "--delimiter", default=" ", help="What to print between words.", show_default="a space"
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON. Its tokens include white space.")
@click.option("--train", is_flag=True, help="TEXT is segmented: train on it.")
@file_option("-o", "--output", help="Where --train saves the segmenter.")
@click.option("--evaluate", is_flag=True, help="TEXT is segmented: measure against it.")
@file_option("--vocabulary", help="Known words, for the OOV recall of --evaluate.")
@text_input
@runtime_options
@dictionary_options
def segment(
    texts: "TextFile",
    model: str | None,
    dictionary: str | None,
    dictionaries: Dictionaries,
    granularity: str,
    delimiter: str,
    as_json: bool,
    train: bool,
    output: str | None,
    evaluate: bool,
    vocabulary: str | None,
) -> None:
    """Cut each line of TEXT into words, in constant memory.

    \b
    Example:
      nlpcore segment news.txt --user-dictionary names.txt > words.txt
      nlpcore segment --train segmented.txt -o mine.nlpc
      nlpcore segment --evaluate gold.txt --model mine.nlpc
    """
    from nlpcore.text.sources import map_texts

    check_training(train, output)
    if (model and (train or dictionary)) or (train and evaluate):
        raise click.UsageError(
            "--model goes with neither --train nor --dictionary, and --train not with --evaluate"
        )
    if not evaluate:
        refuse_given("goes with --evaluate", "vocabulary")
    if as_json or train or evaluate:
        refuse_given("goes with none of --json, --train and --evaluate", "delimiter")

    entries = dictionaries.read(dictionary) if dictionary else None
    if train:
        segmenter = nc.Segmenter(entries).fit(texts)
    elif entries is not None:
        segmenter = nc.Segmenter.from_dictionary(entries)
    else:
        segmenter = _load(model) if model else nc.Segmenter.pretrained()
    dictionaries.added_to(segmenter)

    if output:
        segmenter.save(output)
    elif evaluate:
        known = dictionaries.read(vocabulary) if vocabulary else None
        scores = segmenter.evaluate(texts, known, granularity)._asdict().items()
        print_facts({name: x for name, x in scores if x is not None}, as_json)
    elif as_json:
        from nlpcore.formats import json

        with streaming(texts.path):
            rows = segmenter.cut_stream(texts, granularity)
            print_blocks(json.dumps(row) + b"\n" for row in rows)
    else:
        split, between = segmenter.as_tokenizer(granularity).split, delimiter.encode()
        lines = in_long_chunks(texts)
        with streaming(texts.path):
            print_blocks(map_texts(lambda chunk: split(chunk).joined(between), lines, "Segmenting"))


def _load(path: str) -> "nc.Segmenter":
    from nlpcore.core.modelfile import is_model_file

    loaded = nc.load(path) if is_model_file(path) else nc.NgramModel.load(path)
    if isinstance(loaded, nc.Segmenter):
        return loaded
    if not isinstance(loaded, nc.NgramModel):
        raise nc.ModelFileError(f"{path} holds a {type(loaded).__name__}, which cannot segment")
    return nc.Segmenter.from_language_model(loaded)
