"""Writing ARPA files that KenLM reads, with numbers that read back exactly."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nlpcore.core import columns, files
from nlpcore.core.blocks import write_blocks
from nlpcore.core.errors import InputError, warn
from nlpcore.core.files import PathLike
from nlpcore.core.progress import Progress
from nlpcore.core.threads import map_chunks, slices_between
from nlpcore.lm.arpa._formatting import format_entries
from nlpcore.lm.arpa.notes import format_note
from nlpcore.lm.trie import BackoffLevel, BackoffTrie
from nlpcore.text.tokenizer import WHITESPACE, BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

_CHUNK_LINES = 1 << 15
_FIELD_SEPARATORS = b" \t\r\n"


def write_arpa(
    path: PathLike, trie: BackoffTrie, vocabulary: Vocabulary, tokenizer: BaseTokenizer, notes: bool
) -> None:
    if trie.penalty:
        raise ValueError(
            "ARPA cannot hold stupid back-off's rule for unseen contexts: save as .nlpc"
        )
    _check_words(vocabulary)
    header = "" if tokenizer == WHITESPACE else format_note("tokenizer", tokenizer)
    if "<UNK>" in vocabulary:
        warn("the model has the word <UNK>, which KenLM will take for <unk> and score differently")
        header += format_note("unknown", "<unk>")
    levels, sizes = trie.levels, trie.sizes
    if len(levels) == 1:  # KenLM refuses order 1, but takes an empty order 2
        header += format_note("order", 1)
        levels = [replace(levels[0], backoffs=np.zeros(sizes[0], np.float32))]
        sizes.append(0)
    header = header if notes else ""
    header += "\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))

    with files.writing(path) as stream, Progress("Writing", "n-grams", sum(sizes)) as progress:
        write_blocks(stream, _text(header, levels, sizes, vocabulary, progress))


def _text(
    header: str,
    levels: list[BackoffLevel],
    sizes: list[int],
    vocabulary: Vocabulary,
    progress: Progress,
) -> Iterator[memoryview]:
    yield memoryview(header.encode())
    cuts: list[int] = []
    for order, size in enumerate(sizes, 1):
        yield memoryview(f"\n\\{order}-grams:\n".encode())
        # Cut where the order below was cut, now and then, so that a chunk's ancestors are few.
        inherited = columns.search(levels[order - 1].parents, cuts).tolist() if size else []
        cuts = sorted({*range(0, size, _CHUNK_LINES), *inherited[::4]})
        chunks = slices_between([*cuts, size])
        texts = map_chunks(partial(_format, levels[:order], vocabulary), chunks)
        for chunk, text in zip(chunks, texts, strict=True):
            yield text
            progress.advance(chunk.stop - chunk.start)
    yield memoryview(b"\n\\end\\\n")


def _format(levels: list[BackoffLevel], vocabulary: Vocabulary, chunk: slice) -> memoryview:
    windows = []
    for level in reversed(levels):
        windows.append(level.window(chunk))
        parents = windows[-1].parents[:]
        chunk = slice(int(parents[0]), int(parents[-1]) + 1)
    return format_entries(windows[::-1], vocabulary.strings)


def _check_words(vocabulary: Vocabulary) -> None:
    data, lengths = vocabulary.strings.to_arrays()
    text = data.tobytes()
    if lengths.all() and not any(separator in text for separator in _FIELD_SEPARATORS):
        return
    separators = set(_FIELD_SEPARATORS.decode())
    word = next(word for word in vocabulary if not word or separators.intersection(word))
    raise InputError(
        f"ARPA cannot hold the word {word!r:.50}, because white space separates its words: "
        "save the model as .nlpc, or change such tokens"
    )
