"""From training text to one array of word ids, with sentence markers and a settled vocabulary."""

import os
from collections.abc import Iterable, Iterator, Set
from typing import TypeAlias

import numpy as np

from nlpcore.core.arrays import Int32s, Int64s, offsets_of
from nlpcore.core.errors import InputError
from nlpcore.core.threads import map_chunks, run_chunks, slices
from nlpcore.lm import _counting
from nlpcore.lm.symbols import END, MARKERS, MAX_TOKENS, START, UNKNOWN
from nlpcore.text._strings import Strings
from nlpcore.text.corpus import Corpus
from nlpcore.text.numbering import Piece, number_words
from nlpcore.text.readers import read_texts
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import WHITESPACE, BaseTokenizer, as_tokenizer
from nlpcore.text.vocabulary import Vocabulary, as_strings

WordList: TypeAlias = Iterable[str] | os.PathLike[str]

# Large enough that malloc gives a freed slab back to the system.
_SLAB_TOKENS = 1 << 24
_CHUNK_TOKENS = 1 << 20


def choose_tokenizer(option: BaseTokenizer | str | None, texts: Texts) -> BaseTokenizer:
    if option is None and isinstance(texts, Corpus):
        return texts.tokenizer
    return as_tokenizer(option)


def read_sentences(
    texts: Texts, tokenizer: BaseTokenizer, min_count: int, word_list: WordList | None
) -> tuple[Int32s, Vocabulary]:
    """Words that are rarer than `min_count`, or missing from `word_list`, become ``<unk>``."""
    listed = None if word_list is None else _listed_words(word_list)
    seen = Vocabulary(MARKERS)
    tokens = np.concatenate(list(_marked(_checked(_pieces_of(texts, tokenizer, seen)))))

    vocabulary = seen if listed is None else Vocabulary._of(Strings(MARKERS), listed)
    # A Corpus may have words that none of its texts use.
    if min_count > 1 or (isinstance(texts, Corpus) and listed is None):
        counts = np.append(_word_counts(tokens, len(seen)), 0)
        is_kept = counts[seen.ids(vocabulary)] >= min_count
        is_kept[: len(MARKERS)] = True
        vocabulary = vocabulary._only(is_kept)
    if vocabulary is not seen:
        _renumber(tokens, vocabulary.ids(seen, UNKNOWN))
    return tokens, vocabulary


def _listed_words(word_list: WordList) -> Strings:
    if isinstance(word_list, os.PathLike):
        word_list = read_word_list(word_list)
    # The order of a set changes from one process to the next.
    words = as_strings(sorted(word_list) if isinstance(word_list, Set) else word_list)
    if not len(words):
        raise InputError("the vocabulary is empty")
    return words


def read_word_list(path: str | os.PathLike[str], encoding: str = "utf-8") -> list[str]:
    """One word a line."""
    words = []
    lines = read_texts(path, encoding=encoding, format="lines")
    for number, line in enumerate(lines, 1):
        if len(found := WHITESPACE.tokenize(line)) > 1:
            raise InputError(
                f"{os.fspath(path)}, line {number}: expected one word a line, not {line!r:.50}"
            )
        words += found
    return words


def _pieces_of(texts: Texts, tokenizer: BaseTokenizer, growing: Vocabulary) -> Iterator[Piece]:
    if isinstance(texts, Corpus):
        return texts._pieces(growing._table.add(texts.vocabulary._words))
    return number_words(texts, tokenizer, growing)


def _checked(pieces: Iterable[Piece]) -> Iterator[Piece]:
    rows = words = 0
    for piece in pieces:
        # Look at whichever is shorter first: a piece of a Corpus maps its whole vocabulary.
        is_short = len(piece.global_ids) < len(piece.local_ids)
        if _marker_indices(piece.global_ids if is_short else piece.ids()).size:
            _refuse_markers(piece, rows)
        rows += len(piece.lengths)
        words += len(piece.local_ids)
        if words + 2 * rows > MAX_TOKENS:
            raise InputError(f"the corpus has more than the limit of {MAX_TOKENS:,} tokens")
        yield piece
    if not words:
        raise InputError("the corpus is empty: there is no word to train on")


def _marker_indices(ids: Int32s) -> Int64s:
    return np.flatnonzero((ids == START) | (ids == END))


def _refuse_markers(piece: Piece, rows_before: int) -> None:
    ids = piece.ids()
    for index in _marker_indices(ids)[:1]:
        row = rows_before + np.searchsorted(offsets_of(piece.lengths), index, "right")
        raise InputError(
            f"sentence {row} of the training text holds {MARKERS[ids[index]]}: remove every "
            "<s> and </s>, because they are added around each sentence"
        )


def _marked(pieces: Iterable[Piece]) -> Iterator[Int32s]:
    """The sentences with their markers, in slabs."""
    slab, filled = np.empty(0, np.int32), 0
    for piece in pieces:
        size = len(piece.local_ids) + 2 * len(piece.lengths)
        if filled + size > len(slab):
            if filled:
                yield slab[:filled]
            slab, filled = np.empty(max(size, _SLAB_TOKENS), np.int32), 0
        _counting.mark_sentences(*piece, slab[filled : filled + size])
        filled += size
    yield slab[:filled]


def _word_counts(tokens: Int32s, vocabulary_size: int) -> Int64s:
    chunks = slices(len(tokens), max(_CHUNK_TOKENS, vocabulary_size))
    counts = map_chunks(lambda chunk: np.bincount(tokens[chunk], minlength=vocabulary_size), chunks)
    return sum(counts, np.zeros(vocabulary_size, np.int64))


def _renumber(tokens: Int32s, new_ids: Int32s) -> None:
    def renumber(chunk: slice) -> None:
        tokens[chunk] = new_ids.take(tokens[chunk])

    run_chunks(renumber, slices(len(tokens), _CHUNK_TOKENS))
