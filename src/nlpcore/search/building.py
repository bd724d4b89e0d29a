"""From texts to segments. Threads invert a chunk each, and chunks are merged as segments are."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core.arrays import Int32s, Int64s, offsets_of, reals
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings, Tokens, concatenated
from nlpcore.core.threads import map_chunks, row_slices, shared_pool, slices_between
from nlpcore.search import segments
from nlpcore.search._inverting import check_size
from nlpcore.search._reading import Reader
from nlpcore.search.cells import Cells, empty_cells, joined_cells, json_cells, text_cells
from nlpcore.search.documents import Documents, checked_quality
from nlpcore.search.fields import Fields, counted, records_of, searched_items
from nlpcore.search.ids import Id, Ids
from nlpcore.search.inverted import Inverted
from nlpcore.search.segments import Part, Segment
from nlpcore.search.settings import Settings
from nlpcore.text.analyzer import PlacedTerms
from nlpcore.text.corpus import Corpus
from nlpcore.text.encoder import row_lengths
from nlpcore.text.merging import number_locally
from nlpcore.text.sources import Texts, chunks_of, map_rows

# A larger chunk has fewer terms to merge for each token, but its counting sort leaves the cache.
_CHUNK_BYTES = 2 << 20
# This many positions are left empty between the items of a list, so that no phrase spans two.
_ITEM_GAP = 16


class _Chunk(NamedTuple):
    reader: Reader
    texts: Cells | None


def build(
    texts: Texts,
    ids: Iterable[Id] | None,
    fields: Fields | None,
    quality: ArrayLike | None,
    settings: Settings,
    first_id: int,
) -> list[Part]:
    """The arguments are those of `SearchIndex.fit`. The texts are read before the others."""
    with shared_pool():
        groups = [
            (Inverted.merged([chunk.reader for chunk in group]), _texts_of(group))
            for group in _groups(_chunks(texts, settings))
        ]
        cuts = offsets_of(np.array([len(inverted.lengths) for inverted, _ in groups], np.int64))
        count = int(cuts[-1])
        records = [] if fields is None else records_of(fields, count)
        searched = {
            name: _column(records, name, count) for name in list(settings.field_weights)[1:]
        }
        documents = Documents(
            Ids.counting(first_id, count) if ids is None else _distinct(counted("ids", ids, count)),
            None,
            _stored(records, settings) if records else empty_cells(count),
            np.ones(count) if quality is None else checked_quality(reals(quality), count),
            settings.quality_weight,
        )
        _ = documents.boosts  # This refuses a quality whose boost is too large.
        parts = []
        for rows, (inverted, stored) in zip(slices_between(cuts.tolist()), groups, strict=True):
            others = [_inverted(column[rows], settings) for column in searched.values()]
            with_texts = replace(documents.part(rows), texts=stored)
            parts.append(Part.of(Segment(with_texts, [inverted, *others])))
        return parts


def _chunks(texts: Texts, settings: Settings) -> Iterator[_Chunk]:
    def invert(chunk: Strings) -> _Chunk:
        placed = settings.analyzer.placed(chunk)
        sizes, lengths = row_lengths(placed.terms), placed.lengths()
        reader = _reader(placed.terms, placed.positions, sizes, lengths, settings)
        return _Chunk(reader, text_cells(chunk) if settings.store_text else None)

    chunks = texts.chunks() if isinstance(texts, Corpus) else chunks_of(texts, _CHUNK_BYTES)
    return map_rows(invert, chunks, "Indexing", texts)


def _inverted(values: list[list[str]], settings: Settings) -> Inverted:
    """A field that has one or more items for each document."""

    def invert(rows: slice) -> Reader:
        items = list(chain.from_iterable(values[rows]))
        firsts = offsets_of(np.array([len(value) for value in values[rows]]))
        placed = settings.analyzer.placed(concatenated(list(chunks_of(items, _CHUNK_BYTES))))
        sizes, lengths = (
            np.diff(offsets_of(each)[firsts])
            for each in (row_lengths(placed.terms), placed.lengths())
        )
        return _reader(placed.terms, _spaced(placed, firsts), sizes, lengths, settings)

    characters = offsets_of(np.array([sum(map(len, value)) + len(value) for value in values]))
    return Inverted.merged(list(map_chunks(invert, row_slices(characters, _CHUNK_BYTES))))


def _spaced(placed: PlacedTerms, firsts: Int64s) -> Int32s:
    """The positions within documents, of which the i-th has the items from ``firsts[i]`` on."""
    sizes = row_lengths(placed.terms)
    item_of_term, extents = np.arange(len(sizes)).repeat(sizes), np.zeros(len(sizes), np.int32)
    np.maximum.at(extents, item_of_term, placed.positions + 1 + _ITEM_GAP)
    starts = offsets_of(extents.astype(np.int64))
    check_size(starts[-1])
    starts = starts[:-1] - starts[firsts[:-1]].repeat(np.diff(firsts))
    return placed.positions + starts.astype(np.int32)[item_of_term]


def _reader(
    terms: Tokens, positions: Int32s, sizes: Int64s, lengths: Int64s, settings: Settings
) -> Reader:
    ids, words = number_locally(terms)
    positions = positions if settings.has_positions else np.zeros_like(positions)
    return Inverted.of(words, ids, positions, sizes, lengths).reader()


def _groups(chunks: Iterable[_Chunk]) -> Iterator[list[_Chunk]]:
    """The chunks of each segment. Each list is emptied when the next is asked for."""
    group: list[_Chunk] = []
    size = 0
    for chunk in chunks:
        if rows := len(chunk.reader.inverted.lengths):
            group.append(chunk)
            size += rows + len(chunk.reader.inverted.positions)
        if size >= segments.FULL_SIZE:
            yield group
            group.clear()
            size = 0
    if group:
        yield group


def _texts_of(group: list[_Chunk]) -> Cells | None:
    texts = [chunk.texts for chunk in group if chunk.texts is not None]
    return joined_cells(texts, [None] * len(texts)) if texts else None


def _column(records: list[dict[str, Any]], name: str, count: int) -> list[list[str]]:
    return [searched_items(name, record.get(name, "")) for record in records] or [[""]] * count


def _stored(records: list[dict[str, Any]], settings: Settings) -> Cells:
    for name in settings.unstored_fields:
        for record in records:
            record.pop(name, None)
    return json_cells(records)


def _distinct(listed: list[Id]) -> Ids:
    ids = Ids.of(listed)
    if len(repeats := np.flatnonzero(ids.rows_of(ids) != np.arange(len(ids)))):
        raise InputError(f"the id {ids[repeats[0]]!r} is given twice")
    return ids
