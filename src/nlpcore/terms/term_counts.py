"""How often each text has each term."""

import operator
from contextlib import closing
from functools import partial, reduce
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nlpcore.core import indexing
from nlpcore.core.appending import Appender
from nlpcore.core.arrays import (
    Float64s,
    Int32s,
    Int64s,
    UInt32s,
    check_indices,
    check_offsets,
)
from nlpcore.core.config import thread_count
from nlpcore.core.strings import Strings
from nlpcore.core.threads import map_all, row_slices, run_chunks, slices
from nlpcore.terms import row_kernels
from nlpcore.terms.row_kernels import Frequency
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.corpus import Corpus
from nlpcore.text.encoder import row_lengths
from nlpcore.text.merging import map_numbering, number_locally
from nlpcore.text.sources import Texts, map_rows, uneven_chunks_of
from nlpcore.text.vocabulary import Vocabulary

# The distinct terms of each chunk are looked up again, and a larger one has fewer for each token.
_CHUNK_BYTES = 3 << 17
# A chunk holds the GIL for as long whatever its size, so more threads need larger ones.
_CHUNK_BYTES_PER_THREAD, _MOST_CHUNK_BYTES = 1 << 16, 1 << 21

# A pass over this many cells takes about a millisecond.
_CELLS_AT_A_TIME = 1 << 18
# Each thread has a tally for every term. This keeps them all under a byte for each cell.
_CELLS_PER_TALLY = 4


class TermCounts(NamedTuple):
    """A sparse matrix by rows. A row's terms are in no particular order."""

    offsets: Int64s
    terms: Int32s
    counts: UInt32s
    lengths: Int64s  # the tokens of each text, those of dropped terms included

    def check(self, term_count: int) -> None:
        check_offsets(self.offsets, len(self.terms))
        check_indices("terms", self.terms, term_count)
        if (len(self.counts), len(self.lengths)) != (len(self.terms), len(self.offsets) - 1):
            raise ValueError("its counts do not fit together")

    def renumber(self, ids: Int32s) -> Self:
        """Renumber the terms in place, and drop each one whose new id is negative."""
        runs = self._runs()
        starts = [int(self.offsets[rows.start]) for rows in runs]
        ends = self.offsets[1:]
        run_chunks(
            lambda i: row_kernels.renumber(self.terms, self.counts, ends[runs[i]], starts[i], ids),
            range(len(runs)),
        )
        size = 0
        for rows, start in zip(runs, starts, strict=True):
            stop = int(ends[rows.stop - 1])
            if gap := start - size:  # Earlier runs have dropped terms.
                for column in self.terms, self.counts:
                    column[size : stop - gap] = column[start:stop]
                ends[rows] -= gap
            size = stop - gap
        return self._replace(terms=self.terms[:size], counts=self.counts[:size])

    def document_frequencies(self, term_count: int) -> UInt32s:
        def tally(cells: slice) -> UInt32s:
            found = np.zeros(term_count, np.uint32)
            indexing.increment(found, self.terms[cells].view(np.uint32))
            return found

        step = max(
            _CELLS_AT_A_TIME, _CELLS_PER_TALLY * term_count, len(self.terms) // thread_count() + 1
        )
        return reduce(operator.iadd, map_all(tally, slices(len(self.terms), step) or [slice(0)]))

    def weights(
        self,
        frequency: Frequency,
        term_factors: Float64s,
        *,
        row_factors: Float64s | None = None,
        normalises: bool = False,
        out: NDArray[Any] | None = None,
    ) -> NDArray[Any]:
        """Weigh each count as ``row_kernels.weigh`` does. `out` may be the counts' own memory."""
        out = np.empty(len(self.terms), np.float32) if out is None else out
        if row_factors is None:
            row_factors = np.broadcast_to(1.0, len(self.lengths))
        how = frequency, term_factors, row_factors, normalises, out
        run_chunks(lambda rows: row_kernels.weigh(self, rows.start, rows.stop, *how), self._runs())
        return out

    def to_scipy(self, values: NDArray[Any], term_count: int) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((values, self.terms, self.offsets), (len(self.lengths), term_count))

    def _runs(self) -> list[slice]:
        return row_slices(self.offsets, _CELLS_AT_A_TIME)


def count_terms(
    texts: Texts, analyzer: Analyzer, vocabulary: Vocabulary, grows: bool
) -> TermCounts:
    """A term that the vocabulary lacks is added if it `grows`, and otherwise dropped."""

    def count(chunk: Strings) -> tuple[TermCounts, Strings]:
        tokens = analyzer.terms_of(chunk)
        (ids, words), lengths = number_locally(tokens), row_lengths(tokens)
        terms, counts, offsets = row_kernels.count_rows(ids, lengths, len(words))
        return TermCounts(offsets, terms, counts, lengths), words

    def count_known(chunk: Strings) -> tuple[TermCounts, None]:
        part, words = count(chunk)
        return part.renumber(vocabulary.table.find(words, -1)), None

    size = min(max(_CHUNK_BYTES, _CHUNK_BYTES_PER_THREAD * thread_count()), _MOST_CHUNK_BYTES)
    chunks = texts.chunks() if isinstance(texts, Corpus) else uneven_chunks_of(texts, size)
    parts = (
        map_numbering(count, chunks, "Counting", texts, vocabulary)
        if grows
        else map_rows(count_known, chunks, "Counting", texts)
    )
    if len(first := list(islice(parts, 2))) == 1:  # A short call would notice the copying.
        part, ids = first[0]
        return part if ids is None else part.renumber(ids)
    with closing(Appender(np.int64, np.int32, np.uint32, np.int64)) as whole:
        whole.append(lambda offsets, *_: offsets.fill(0), 1, 0, 0, 0)
        for part, ids in chain(first, parts):
            rows, cells = len(part.lengths), len(part.terms)
            copy = partial(row_kernels.copy_rows, part, ids, whole.sizes[1])
            whole.append(copy, rows, cells, cells, rows)
        return TermCounts(*whole.finished())


def learn_terms(texts: Texts, analyzer: Analyzer) -> tuple[TermCounts, Vocabulary, Analyzer]:
    """The counts and the terms of training texts, and the analyzer that suits later ones."""
    analyzer = analyzer.fitted_to(texts) if isinstance(texts, Corpus) else analyzer
    vocabulary = Vocabulary()
    return count_terms(texts, analyzer, vocabulary, True), vocabulary, analyzer
