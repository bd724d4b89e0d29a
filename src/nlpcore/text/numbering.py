"""Giving ids to the words of training text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nlpcore.core.arrays import Int32s, Int64s, offsets_of
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text import unsegmented
from nlpcore.text._line_breaks import line_offsets
from nlpcore.text._unsegmented import find_unsegmented
from nlpcore.text.encoder import row_lengths
from nlpcore.text.merging import map_numbering, number_locally
from nlpcore.text.sentences import Splitter
from nlpcore.text.sources import Texts, chunks_of
from nlpcore.text.tokenizer import BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

# The distinct words of each chunk are looked up again, and a larger one has fewer for each token.
_CHUNK_BYTES = 1 << 20


class Piece(NamedTuple):
    """Some rows of a corpus. Token i is the word ``global_ids[local_ids[i]]``."""

    local_ids: Int32s
    global_ids: Int32s
    lengths: Int64s
    was_split: bool = False  # The rows came as strs, and not as lists of tokens.
    breaks: Int64s | None = None  # These tokens start a later line of their row.

    @property
    def rows(self) -> int:
        return len(self.lengths)

    def ids(self) -> Int32s:
        return self.global_ids.take(self.local_ids)

    def without(self, dropped: Int64s) -> "Piece":
        """The piece without the tokens at some ascending indices."""
        offsets = offsets_of(self.lengths)
        lengths = np.diff(offsets - dropped.searchsorted(offsets))
        breaks = None if self.breaks is None else self.breaks - dropped.searchsorted(self.breaks)
        return self._replace(
            local_ids=np.delete(self.local_ids, dropped), lengths=lengths, breaks=breaks
        )

    def line_lengths(self) -> Int64s:
        if self.breaks is None:
            return self.lengths
        return np.diff(line_offsets(offsets_of(self.lengths), self.breaks)[0])


def number_words(
    texts: Texts, tokenizer: BaseTokenizer, growing: Vocabulary, split: Splitter | None = None
) -> Iterator[Piece]:
    """Tokenize `texts`, and add their words to `growing` in order of first occurrence.

    `split` takes the place of the tokenizer's own, to give the pieces their breaks.
    """
    cut = split or tokenizer.split

    def number(chunk: Strings) -> tuple[tuple[Piece, tuple[str | None, int, int]], Strings]:
        tokens = chunk if isinstance(chunk, Tokens) else cut(chunk)
        is_checked = tokens is not chunk and tokenizer.splits_at_spaces
        run_on = find_unsegmented(tokens) if is_checked else (None, 0, chunk.size)
        ids, words = number_locally(tokens)
        piece = Piece(ids, ids, row_lengths(tokens), tokens is not chunk, tokens.breaks)
        return (piece, run_on), words

    first_example, run_on_size, total_size = None, 0, 0
    chunks = chunks_of(texts, _CHUNK_BYTES)
    for (piece, run_on), ids in map_numbering(number, chunks, "Reading", texts, growing):
        first_example = first_example or run_on[0]
        run_on_size += run_on[1]
        total_size += run_on[2]
        yield piece._replace(global_ids=ids)
    if first_example:
        unsegmented.report(first_example, run_on_size, total_size)
