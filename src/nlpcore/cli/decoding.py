"""``nlpcore pinyin`` and ``nlpcore spell``."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import click

import nlpcore as nc
from nlpcore.cli.options import (
    check_saving,
    count_option,
    file_option,
    refuse_given,
    runtime_options,
    text_input,
)
from nlpcore.cli.printing import print_line, streaming

if TYPE_CHECKING:
    from nlpcore.decode.candidates import Candidate
    from nlpcore.formats.readers import TextFile

_candidates_option = count_option(
    "-k", "--candidates", "k", help="Print this many candidates, between tabs."
)


@click.command()
@file_option("-m", "--model", help="A saved decoder.  [default: nlpcore's]")
@file_option("--lexicon", help="Lines of a word, its syllables and its count.")
@file_option("--lm", help="A language model of your own.")
@click.option(
    "--fuzzy", metavar="PAIRS", help="Sounds that may be confused, as in z/zh,n/l,in/ing."
)
@file_option("-o", "--output", help="Save the decoder, and read no TEXT.")
@_candidates_option
@text_input
@runtime_options
def pinyin(
    texts: "TextFile",
    model: str | None,
    lexicon: str | None,
    lm: str | None,
    fuzzy: str | None,
    output: str | None,
    k: int | None,
) -> None:
    """Turn each line of pinyin in TEXT into Chinese.

    \b
    Example:
      echo "zhongguo ren" | nlpcore pinyin
    """
    check_saving(output)
    if model and (lexicon or lm or fuzzy):
        raise click.UsageError("a saved --model has its own --lexicon, --lm and --fuzzy")
    if model:
        decoder = nc.PinyinDecoder.load(model)
    else:
        own_lm = nc.NgramModel.load(lm) if lm else None
        decoder = nc.PinyinDecoder(lexicon, own_lm, fuzzy=fuzzy or False, encoding=texts.encoding)
    if output:
        return decoder.save(output)
    _print_results(texts, decoder.decode_stream, decoder.candidates, k)


@click.command()
@file_option("-m", "--model", help="A saved corrector.")
@file_option("--words", help="Lines of a word and its count.  [default: English]")
@file_option("--add-words", help="Your own terms and names, to add to the English ones.")
@file_option("--errors", help="Lines of a wrong word and the right one.")
@file_option("--lm", help="A language model, to correct in context. Alone, it gives the words.")
@click.option(
    "--error-rate",
    default=0.05,
    help="The share of words that are misspelled. A lower one changes fewer.",
)
@file_option("-o", "--output", help="Save the corrector, and read no TEXT.")
@_candidates_option
@text_input
@runtime_options
def spell(
    texts: "TextFile",
    model: str | None,
    words: str | None,
    add_words: str | None,
    errors: str | None,
    lm: str | None,
    error_rate: float,
    output: str | None,
    k: int | None,
) -> None:
    """Correct the spelling of each line of TEXT. With --candidates, each line is a word.

    \b
    Example:
      nlpcore spell draft.txt
      nlpcore spell --words counts.txt draft.txt
    """
    check_saving(output)
    if model:
        given = "words", "add_words", "errors", "lm", "error_rate"
        refuse_given("does not go with a saved --model", *given)
        corrector = nc.SpellingCorrector.load(model)
    else:
        own_lm = nc.NgramModel.load(lm) if lm else None
        if words or (lm and not add_words):
            refuse_given("does not go with --words", "add_words")
            corrector = nc.SpellingCorrector(own_lm, error_rate)
            corrector.fit(words, errors or (), encoding=texts.encoding)
        else:
            corrector = nc.SpellingCorrector.pretrained(
                add_words or (),
                errors or (),
                lm=own_lm,
                error_rate=error_rate,
                encoding=texts.encoding,
            )
    if output:
        return corrector.save(output)
    _print_results(texts, corrector.correct_stream, corrector.candidates, k)


def _print_results(
    texts: "TextFile",
    best: Callable[["TextFile"], Iterator[str]],
    candidates: Callable[[str, int], Iterable["Candidate"]],
    k: int | None,
) -> None:
    with streaming(texts.path):
        if k:
            for text in texts:
                print_line(*(found.text for found in candidates(text.strip(), k)))
        else:
            for line in best(texts):
                print_line(*line.split("\t"))
