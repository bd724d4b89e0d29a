"""The segments of a saved index. A file may hold anything, so all that kernels trust is checked."""

import numpy as np

from nlpcore.core.arrays import offsets_of
from nlpcore.core.storable import State
from nlpcore.core.threads import row_slices
from nlpcore.search._inverting import check_size
from nlpcore.search.documents import Documents
from nlpcore.search.impacts import Impacts
from nlpcore.search.inverted import Inverted
from nlpcore.search.segments import FULL_SIZE, Part, Segment
from nlpcore.search.settings import Settings
from nlpcore.terms.term_counts import TermCounts


def from_state(state: State, settings: Settings) -> Part:
    """The part that `Part.state` saved."""
    documents = Documents.from_state(state["documents"], settings.quality_weight)
    postings = [Inverted(**field["inverted"]) for field in state["fields"]]
    impacts = [Impacts(**field["impacts"]) for field in state["fields"]]
    has_all_fields = len(postings) == len(settings.field_weights)
    stores_text = documents.texts is not None
    if not (len(documents) and has_all_fields and stores_text == settings.store_text):
        raise ValueError("its segments do not fit its settings")
    for inverted, bounds in zip(postings, impacts, strict=True):
        inverted.check(len(documents))
        bounds.check(inverted, settings.scoring.has_norms)
    return Part.of(Segment(documents, postings), impacts)


def from_counts(state: State, quality_weight: float) -> list[Part]:
    """The segments of an index from release 0.1.0. It has no positions, so all are 0."""
    words, counts = state["vocabulary"].strings, TermCounts(**state["counts"])
    documents = Documents.from_state(state["documents"], quality_weight)
    counts.check(len(words))
    first_tokens = offsets_of(counts.counts)[counts.offsets]
    do_add_up = np.array_equal(np.diff(first_tokens), counts.lengths)
    if not do_add_up or len(documents) != len(counts.lengths):
        raise ValueError("its counts do not fit its documents")
    parts = []
    for rows in row_slices(first_tokens, FULL_SIZE):
        cells, lengths = slice(*counts.offsets[[rows.start, rows.stop]]), counts.lengths[rows]
        check_size(lengths.sum())
        is_used = np.bincount(counts.terms[cells], minlength=len(words)) > 0
        ids = (is_used.cumsum(dtype=np.int32) - 1)[counts.terms[cells]].repeat(counts.counts[cells])
        inverted = Inverted.of(words.only(is_used), ids, np.zeros_like(ids), lengths, lengths)
        parts.append(Part.of(Segment(documents.part(rows), [inverted])))
    return parts
