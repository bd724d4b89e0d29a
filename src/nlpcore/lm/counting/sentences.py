"""From training text to one column of word ids, with a marker around each sentence."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

import numpy as np

from nlpcore.core import columns
from nlpcore.core.arrays import Int32s, Int64s, offsets_of
from nlpcore.core.bad_records import is_skipping, reject
from nlpcore.core.columns import Column
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings, pack
from nlpcore.core.threads import Errands, map_chunks, slices
from nlpcore.core.workspace import Workspace, fill
from nlpcore.formats.readers import Chunked, TextFile
from nlpcore.lm.counting import _sorting
from nlpcore.lm.symbols import END, MARKERS, MAX_SHARD_TOKENS, START
from nlpcore.text.corpus import Corpus, pieces_of
from nlpcore.text.numbering import Piece
from nlpcore.text.sentences import by_line
from nlpcore.text.sources import Texts, chunks_of, row_count, texts_in
from nlpcore.text.tokenizer import BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

# Large enough that malloc gives a freed slab back to the system.
_SLAB_TOKENS = 1 << 24


def read_sentences(
    texts: Texts, tokenizer: BaseTokenizer, workspace: Workspace, bytes_per_token: int
) -> tuple[Column, Vocabulary]:
    """The tokens and their words. If at `bytes_per_token` they would overfill the workspace, it
    moves to disk.
    """
    seen = Vocabulary(MARKERS)
    most = min(workspace.room // bytes_per_token, MAX_SHARD_TOKENS)
    if not isinstance(texts, Corpus) and (
        texts.skips if isinstance(texts, TextFile) else is_skipping()
    ):
        texts = Chunked(partial(_without_markers, texts, tokenizer))
    pieces = pieces_of(texts, tokenizer, seen, by_line(tokenizer))
    slabs = _marked(_checked(pieces), min(most, _SLAB_TOKENS))
    held = []
    for slab in slabs:
        held.append(slab)
        if sum(map(len, held)) > most:
            break
    else:
        return _joined(held), seen
    workspace.on_disk = True
    tokens = workspace.growing(np.int32)
    while held:
        tokens.append(held.pop(0))
    for slab in slabs:
        tokens.append(slab)
    return tokens, seen


def word_counts(tokens: Column, vocabulary_size: int) -> Int64s:
    chunks = slices(len(tokens), max(columns.CHUNK_ITEMS, vocabulary_size))
    counts = map_chunks(lambda chunk: np.bincount(tokens[chunk], minlength=vocabulary_size), chunks)
    return sum(counts, np.zeros(vocabulary_size, np.int64))


def shards(tokens: Column, size: int) -> Iterator[slice]:
    """Runs of whole sentences with about `size` tokens."""
    start = 0
    while start < len(tokens):
        stop = min(start + size, len(tokens)) - 1
        while not len(ends := np.flatnonzero(tokens[stop : stop + 4096] == END)):
            stop += 4096
        stop += int(ends[0]) + 1
        yield slice(start, stop)
        start = stop


def _checked(pieces: Iterable[Piece]) -> Iterator[Piece]:
    rows = 0
    for piece in pieces:
        # Look at whichever is shorter first: a piece of a Corpus maps its whole vocabulary.
        is_short = len(piece.global_ids) < len(piece.local_ids)
        if _marker_indices(piece.global_ids if is_short else piece.ids()).size:
            _refuse_markers(piece, rows)
        rows += len(piece.lengths)
        yield piece
    if not rows:
        raise InputError("the corpus is empty")


def _marker_indices(ids: Int32s) -> Int64s:
    return np.flatnonzero((ids == START) | (ids == END))


def _refuse_markers(piece: Piece, rows_before: int) -> None:
    ids = piece.ids()
    for index in _marker_indices(ids)[:1]:
        row = rows_before + np.searchsorted(offsets_of(piece.lengths), index, "right")
        raise _marker_error(int(row), MARKERS[ids[index]])


def _marker_error(row: int, marker: str) -> InputError:
    return InputError(
        f"sentence {row} of the training text holds {marker}: remove every <s> and </s>, "
        "because they are added around each sentence, or skip such texts with bad_records='skip'"
    )


def _without_markers(texts: Texts, tokenizer: BaseTokenizer, chunk_bytes: int) -> Iterator[Strings]:
    """Skip texts with a marker before their words are numbered, so that they leave no trace."""
    rows, skip = 0, texts.reject if isinstance(texts, TextFile) else reject
    for chunk in chunks_of(texts, chunk_bytes):
        if b"s>" in chunk.to_arrays()[0].tobytes():
            kept = []
            for row, text in enumerate(texts_in(chunk), rows + 1):
                words = tokenizer.tokenize(text) if isinstance(text, str) else text
                if found := {*words} & {MARKERS[START], MARKERS[END]}:
                    skip(_marker_error(row, max(found)))
                else:
                    kept.append(text)
            yield from pack(kept, chunk_bytes)
        else:
            yield chunk
        rows += row_count(chunk)


def _marked(pieces: Iterable[Piece], slab_size: int) -> Iterator[Int32s]:
    """The sentences with their markers, in slabs."""
    slab, filled = np.empty(0, np.int32), 0
    with closing(Errands()) as marking:
        for piece in pieces:
            lengths = piece.line_lengths()
            size = len(piece.local_ids) + 2 * len(lengths)
            if filled + size > len(slab):
                if filled:
                    marking.finish()
                    yield slab[:filled]
                slab, filled = np.empty(max(size, slab_size), np.int32), 0
            marking.do(partial(_sorting.mark_sentences, *piece[:2], lengths, slab[filled:][:size]))
            filled += size
        marking.finish()
    yield slab[:filled]


def _joined(slabs: list[Int32s]) -> Column:
    """Copy the slabs end to end on threads, and free each in turn."""
    tokens = np.empty(sum(map(len, slabs)), np.int32)
    rest = tokens
    while slabs:
        slab = slabs.pop(0)
        fill(rest[: len(slab)], slab.__getitem__)
        rest = rest[len(slab) :]
    return tokens
