"""Writing ARPA files that KenLM reads, with numbers that read back exactly."""

from dataclasses import replace
from functools import partial

import numpy as np

from nlpcore.core import files
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks, slices
from nlpcore.lm.arpa._formatting import format_entries
from nlpcore.lm.arpa.notes import format_note
from nlpcore.lm.trie import BackoffLevel
from nlpcore.text.tokenizer import WHITESPACE, BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

_CHUNK_LINES = 1 << 15
_FIELD_SEPARATORS = b" \t\r\n"


def write_arpa(
    path: PathLike, levels: list[BackoffLevel], vocabulary: Vocabulary, tokenizer: BaseTokenizer
) -> None:
    _check_words(vocabulary)
    header = "" if tokenizer == WHITESPACE else format_note("tokenizer", tokenizer)
    sizes = [len(level) for level in levels]
    if len(levels) == 1:  # KenLM refuses order 1, but takes an empty order 2
        header += format_note("order", 1)
        levels = [replace(levels[0], backoffs=np.zeros(sizes[0], np.float32))]
        sizes.append(0)
    header += "\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))

    with files.writing(path) as stream, Progress("Writing", "n-grams", sum(sizes)) as progress:
        stream.write(header.encode())
        for order, size in enumerate(sizes, 1):
            stream.write(f"\n\\{order}-grams:\n".encode())
            chunks = slices(size, _CHUNK_LINES)
            texts = map_chunks(partial(_format, levels[:order], vocabulary), chunks)
            for chunk, text in zip(chunks, texts, strict=True):
                stream.write(text)
                progress.advance(chunk.stop - chunk.start)
        stream.write(b"\n\\end\\\n")


def _format(levels: list[BackoffLevel], vocabulary: Vocabulary, chunk: slice) -> memoryview:
    return format_entries(levels, vocabulary._words, chunk.start, chunk.stop)


def _check_words(vocabulary: Vocabulary) -> None:
    data, lengths = vocabulary._words.to_arrays()
    text = data.tobytes()
    if lengths.all() and not any(separator in text for separator in _FIELD_SEPARATORS):
        return
    separators = set(_FIELD_SEPARATORS.decode())
    word = next(word for word in vocabulary if not word or separators.intersection(word))
    raise InputError(
        f"ARPA cannot hold the word {word!r:.50}, because white space separates its words: "
        "save the model as .nlpc, or change such tokens"
    )
