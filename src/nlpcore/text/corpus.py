"""Text that has been turned into integers once, for any number of models."""

import operator
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core import arrays, indexing
from nlpcore.core.arrays import Int32s, Int64s
from nlpcore.core.ragged import Ragged
from nlpcore.core.storable import State, Storable
from nlpcore.core.strings import Tokens, grouped
from nlpcore.core.threads import map_chunks, row_slices, run_chunks
from nlpcore.text.numbering import Piece, number_words
from nlpcore.text.sentences import Splitter, noting_breaks
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import CHINESE, BaseTokenizer, TokenizerLike, as_tokenizer
from nlpcore.text.vocabulary import Vocabulary

_PIECE_TOKENS = 1 << 16


class Corpus(Storable):
    """Texts as word ids: text i is ``ids[offsets[i]:offsets[i + 1]]``.

    Build one with `from_texts`. It indexes and iterates as lists of words.

    Args:
        ids: The id of every token, text after text.
        offsets: Where each text starts, and where the last one ends.
        vocabulary: The words that the ids stand for.
        tokenizer: How the texts were cut. A model trained on the corpus cuts queries with it,
            and models with another refuse the corpus. None if the texts came as tokens.
        breaks: In ascending order, the index of each token that starts a later line of its text.
            A language model takes each line as a sentence.
    """

    def __init__(
        self,
        ids: ArrayLike,
        offsets: ArrayLike,
        vocabulary: Vocabulary,
        tokenizer: TokenizerLike = None,
        breaks: ArrayLike = (),
    ) -> None:
        ids, offsets = np.asarray(ids), np.asarray(offsets)
        if any(a.ndim != 1 or (a.size and a.dtype.kind not in "iu") for a in (ids, offsets)):
            raise TypeError("ids and offsets must be flat arrays of integers")
        if not isinstance(vocabulary, Vocabulary):
            raise TypeError(f"vocabulary must be a Vocabulary, not {type(vocabulary).__name__}")
        arrays.check_offsets(offsets, len(ids))
        arrays.check_indices("ids", ids, len(vocabulary))
        self.ids: Int32s = arrays.read_only(arrays.own(ids, np.int32))
        self.offsets: Int64s = arrays.read_only(arrays.own(offsets, np.int64))
        self.vocabulary = vocabulary
        self.tokenizer = None if tokenizer is None else as_tokenizer(tokenizer)
        self.breaks: Int64s = arrays.read_only(arrays.own(np.asarray(breaks).ravel(), np.int64))
        arrays.check_indices("breaks", self.breaks, len(ids))
        is_at_a_start = self.offsets[self.offsets.searchsorted(self.breaks)] == self.breaks
        if is_at_a_start.any() or (np.diff(self.breaks) <= 0).any():
            raise ValueError("breaks must ascend, and lie within texts")

    @classmethod
    def from_texts(cls, texts: Texts, tokenizer: TokenizerLike = None) -> Self:
        """Tokenize `texts`. Words get their ids in order of first occurrence."""
        if isinstance(texts, cls):
            texts._check_tokenizer(tokenizer)
            return texts
        vocabulary, chosen = Vocabulary(), as_tokenizer(tokenizer)
        pieces = list(number_words(texts, chosen, vocabulary, noting_breaks(chosen)))
        is_known = tokenizer is not None or any(piece.was_split for piece in pieces)
        starts = arrays.offsets_of(np.array([len(piece.local_ids) for piece in pieces], np.int64))
        ids = np.empty(starts[-1], np.int32)

        def gather(index: int) -> None:
            ids[starts[index] : starts[index + 1]] = pieces[index].ids()

        run_chunks(gather, range(len(pieces)))
        offsets = arrays.offsets_of(arrays.joined([piece.lengths for piece in pieces], np.int64))
        breaks = [p.breaks + starts[i] for i, p in enumerate(pieces) if p.breaks is not None]
        known = chosen if is_known else None
        return cls(
            arrays.read_only(ids), offsets, vocabulary, known, arrays.joined(breaks, np.int64)
        )

    def take(self, rows: ArrayLike) -> Self:
        """The texts at some indices, or where a mask is true, with the same vocabulary."""
        chosen = np.asarray(rows, None if np.size(rows) else np.int64)
        starts, lengths = self.offsets[:-1][chosen], np.diff(self.offsets)[chosen]
        offsets = arrays.offsets_of(lengths)
        places = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)
        breaks = np.flatnonzero(np.isin(places, self.breaks))
        return type(self)(self.ids[places], offsets, self.vocabulary, self.tokenizer, breaks)

    def rows_of_tokens(self) -> Int32s:
        """For each token, the index of its text."""
        return arrays.rows_of(np.diff(self.offsets), np.int32)

    def line_counts(self) -> Int64s:
        """How many lines with tokens each text has. An empty text is one line."""
        return np.diff(self.breaks.searchsorted(self.offsets)) + 1

    def chunks(self) -> Iterator[Tokens]:
        """The texts, a few at a time, as packed tokens."""
        for piece in self.pieces(np.empty(0, np.int32)):
            words = self.vocabulary.strings.take(piece.local_ids)
            yield grouped(words, arrays.offsets_of(piece.lengths))

    def _check_tokenizer(self, wanted: TokenizerLike) -> None:
        if wanted is not None and self.tokenizer not in (None, other := as_tokenizer(wanted)):
            raise ValueError(f"the corpus was cut by the tokenizer {self.tokenizer}, not {other}")

    def pieces(self, new_ids: Int32s, in_sentences: bool = False) -> Iterator[Piece]:
        """The texts, a few at a time, with word i renumbered as ``new_ids[i]``.

        With `in_sentences`, a token that stands for a line break is left out, as the break is kept.
        """
        drops_spaces = in_sentences and self.tokenizer is not None and self.tokenizer.marks_spaces
        for rows in row_slices(self.offsets, _PIECE_TOKENS):
            offsets = self.offsets[rows.start : rows.stop + 1]
            breaks = self.breaks[slice(*self.breaks.searchsorted(offsets[[0, -1]]))] - offsets[0]
            ids = self.ids[offsets[0] : offsets[-1]]
            piece = Piece(ids, new_ids, np.diff(offsets), breaks=breaks if len(breaks) else None)
            yield piece.without(breaks - 1) if drops_spaces and len(breaks) else piece

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[str]:
        row = range(len(self))[operator.index(index)]
        return self.vocabulary.strings.take(self.ids[slice(*self.offsets[row : row + 2])]).tolist()

    def __iter__(self) -> Iterator[list[str]]:
        words = np.array(self.vocabulary.strings.tolist(), object)
        for piece in self.pieces(np.empty(0, np.int32)):
            yield from Ragged.from_lengths(words[piece.local_ids], piece.lengths).tolist()

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} texts and {len(self.ids):,} tokens>"

    def _state(self) -> State:
        names = "ids", "offsets", "vocabulary", "tokenizer", "breaks"
        return {name: getattr(self, name) for name in names}


def choose_tokenizer(option: TokenizerLike, *inputs: object) -> BaseTokenizer:
    """The tokenizer of a job: that of any corpus among its inputs, or else the option's."""
    for texts in inputs:
        if isinstance(texts, Corpus):
            if option == CHINESE and texts.tokenizer:
                option = as_tokenizer(option).as_recorded(texts.tokenizer.kind)
            texts._check_tokenizer(option)
            option = texts.tokenizer or option
    return as_tokenizer(option)


def pieces_of(
    texts: Texts, tokenizer: BaseTokenizer, growing: Vocabulary, split: Splitter | None = None
) -> Iterator[Piece]:
    """The pieces of `number_words`, or those of a corpus in the ids of `growing`."""
    if isinstance(texts, Corpus):
        return texts.pieces(growing.table.add(texts.vocabulary.strings), split is not None)
    return number_words(texts, tokenizer, growing, split)


def count_words(pieces: Iterable[Piece], growing: Vocabulary) -> Int64s:
    """How often the pieces have each word of the vocabulary, as it is after the last of them."""

    def tally(piece: Piece) -> tuple[Int32s, Int64s | int]:
        if len(piece.global_ids) > len(piece.local_ids):  # A piece of a Corpus maps every word.
            return piece.ids(), 1
        local_counts = np.zeros(len(piece.global_ids), np.uint32)
        indexing.increment(local_counts, piece.local_ids.view(np.uint32))
        return piece.global_ids, local_counts.astype(np.int64)

    counts = np.zeros(len(growing), np.int64)
    for ids, amounts in map_chunks(tally, pieces):
        if len(counts) < len(growing):
            counts = np.pad(counts, (0, len(growing)))
        np.add.at(counts, ids, amounts)
    return np.pad(counts, (0, len(growing)))[: len(growing)]
