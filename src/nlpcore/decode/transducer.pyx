"""Decoding through a table of phrases.

A `Reader` turns the input into a lattice of symbols. A trie maps each run of symbols, a key, to
its entries: the texts that it may stand for. An entry's prior is its score with the language
model's unigrams, by which most entries can be ruled out before the model is asked about context.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._double_array cimport ROOT, Cell, cells_of, child_of
from nlpcore.core._native cimport Span, prefetch, reserve
from nlpcore.core.scratch cimport ScratchPool
from nlpcore.decode._lattice cimport Edge, Lattice, add_edge
from nlpcore.decode.beam_search cimport Grammar, Search
from nlpcore.lm._symbols cimport UNKNOWN
from nlpcore.core.strings cimport Strings, Tokens, one_text
from nlpcore.text.word_table cimport WordTable

import numpy as np

MAX_SYMBOLS = MAX_PHRASE

from nlpcore.core.errors import InputError

cdef enum:
    MAX_BYTES = 4_000_000  # the longest text; its lattices take up to 200 times as much
    MARKED = 10  # the symbols of a key whose marks are kept
    LOW_MARK_BITS = 0o1111111111
    WITH_GIL = 256  # the GIL is kept for up to this many bytes of input
    KEPT_EDGES = 1 << 16  # a job that has grown past this many edges is not reused

cdef float MISMATCH = -3  # the score of a mark, such as a tone, that is not the entry's


@cython.final
cdef class Job:
    """One thread's memory."""

    def __cinit__(self, Grammar grammar):
        self.symbols, self.keys, self.choices = Lattice(), Lattice(), Lattice()
        self.search = Search(grammar)

    def __dealloc__(self):
        free(self.own_copies.data)
        free(self.readings.data)
        free(self.forward.data)
        free(self.scratch.data)
        free(self.output.data)

    cdef int start(self, size_t positions) except -1 nogil:
        """Clear the lattices for a new input. A reader may shorten `symbols` afterwards."""
        self.symbols.clear(positions)
        self.keys.clear(positions)
        self.copies = <Span *> reserve(&self.own_copies, (positions + 1) * sizeof(Span))
        return 0

    cdef int allow_copy(self, size_t start, size_t end, Span span, Copy copy) except -1 nogil:
        """Add an edge that copies `span` of the input."""
        self.copies[start].start, self.copies[end].end = span.start, span.end
        return add_key(self, start, end, Reading(0, copy.score), copy.prior, -1 - copy.word)


cdef class Reader:
    cdef int read(self, Strings input, const Span *spans, size_t count, Job job) except -1 nogil:
        """Starts the job, and gives it its symbols and enough copies that a path gets through."""
        return job.start(0)


@cython.final
cdef class TokenReader(Reader):
    """Each token is a symbol: its id plus 1. One that is not a key on its own may be copied."""

    cdef WordTable symbols
    cdef WordTable words
    cdef const Cell *cells
    cdef object owner
    cdef float copy_score

    def __cinit__(self, WordTable symbols not None, trie, WordTable words, float copy_score):
        self.symbols, self.words, self.copy_score = symbols, words, copy_score
        self.owner, self.cells = trie, cells_of(trie)

    cdef int read(self, Strings input, const Span *spans, size_t count, Job job) except -1 nogil:
        cdef size_t at
        cdef int32_t symbol, word = UNKNOWN
        job.start(count)
        for at in range(count):
            symbol = self.symbols.find_span(input.data, input.size, spans[at], -1) + 1
            add_edge(job.symbols, at, at + 1, 0, symbol << MARK_BITS)
            if not self.cells[child_of(self.cells, ROOT, symbol)].value:
                if self.words is not None:
                    word = self.words.find_span(input.data, input.size, spans[at], UNKNOWN)
                job.allow_copy(at, at + 1, spans[at], Copy(word, self.copy_score, 0))
        return 0


@cython.final
cdef class Transducer:
    """`entries` is a `PhraseTable` in the order of `priors`, which is best first within a key.

    Only the entries on a path whose priors are within `spread` of the best path's are searched.
    Input is `Tokens` with a row for each text, or `Strings` for a reader of whole texts.
    """

    def __cinit__(
        self, Reader reader not None, entries, const float[::1] priors, Grammar grammar not None,
        str separator, double spread,
    ):
        self.owner, self.cells = entries.trie, cells_of(entries.trie)
        self.firsts, self.scores, self.marks = entries.firsts, entries.scores, entries.marks
        self.texts, self.priors, self.separator = entries.texts, priors, Strings([separator])
        self.reader, self.grammar, self.spread = reader, grammar, spread
        self.jobs = ScratchPool(Job, grammar)

    def decode(self, Strings input not None):
        """The best output text for each input."""
        cdef Job job = self.jobs.take()
        cdef Strings results = Strings.__new__(Strings)
        cdef const int64_t *offsets = NULL
        cdef size_t rows = input.count
        if isinstance(input, Tokens):
            offsets, rows = (<Tokens> input).offsets, (<Tokens> input).rows
        if input.size <= WITH_GIL:
            decode_all(self, job, input, offsets, rows, results)
        else:
            with nogil:
                decode_all(self, job, input, offsets, rows, results)
        if job.choices.capacity + job.symbols.capacity <= KEPT_EDGES:
            self.jobs.put_back(job)
        return results.tolist()

    def decode_text(self, text):
        """`decode` for one str."""
        if not isinstance(text, str):
            raise TypeError(f"expected a str, not {type(text).__name__}")
        cdef Strings input = one_text(<str> text)
        if input.size > WITH_GIL:
            return self.decode(input)[0]
        cdef Job job = self.jobs.take()
        decode_row(self, job, input, 0, 1)
        result = job.output.data[:job.output_size].decode()
        self.jobs.put_back(job)
        return result

    def paths(self, Strings input not None):
        """Yields the text and the score of each path for one input, best first."""
        cdef Job job = Job(self.grammar)
        cdef uint32_t[::1] edges
        self.reader.read(input, input.spans, input.count, job)
        self.search(job)
        for score, path in job.search.paths():
            edges = np.array([*path, 0], np.uint32)
            self.write(job, input.data, &edges[0], len(path))
            yield job.output.data[:job.output_size].decode(errors="replace"), score

    cdef int search(self, Job job) except -1 nogil:
        cdef size_t start
        job.keys.length = job.symbols.length
        for start in range(job.symbols.length):
            self.find_keys(job, start, start, ROOT, 0, Reading(0, 0))
        self.list_choices(job)
        job.search.run(job.choices)
        return 0

    cdef int find_keys(
        self, Job job, size_t start, size_t at, uint32_t node, size_t depth, Reading reading
    ) except -1 nogil:
        """Adds the keys that go on from a node of the trie."""
        cdef Edge edge
        cdef uint32_t child, key
        cdef Reading longer
        cdef int64_t entry
        cdef float best
        edge.next = job.symbols.nodes[at].first
        while edge.next:
            edge = job.symbols.edges[edge.next]
            if (child := child_of(self.cells, node, edge.label >> MARK_BITS)) == ROOT:
                continue
            longer = Reading(reading.marks, reading.score + edge.score)
            if depth < MARKED:
                longer.marks |= (edge.label & ((1 << MARK_BITS) - 1)) << MARK_BITS * depth
            if (key := self.cells[child].value):
                best = -INFINITY
                for entry in range(self.firsts[key - 1], self.firsts[key]):
                    best = max(best, self.priors[entry] + mark_score(self, entry, longer.marks))
                    if best >= self.priors[entry]:
                        break
                prefetch(&self.scores[self.firsts[key - 1]])
                prefetch(self.texts.spans + self.firsts[key - 1])
                prefetch(self.grammar.offsets + self.firsts[key - 1])
                add_key(job, start, edge.end, longer, best, key - 1)
            if self.cells[child].base and depth + 1 < MAX_PHRASE:
                self.find_keys(job, start, edge.end, child, depth + 1, longer)
        return 0

    cdef int list_choices(self, Job job) except -1 nogil:
        cdef size_t length = job.keys.length, start
        cdef double *forward = <double *> reserve(&job.forward, (length + 1) * sizeof(double))
        cdef double floor = job.keys.find_best_path() - self.spread, least
        cdef int64_t entry
        cdef uint32_t index
        cdef float extra
        cdef Reading reading
        cdef Edge edge
        job.choices.clear(length)
        for start in range(length + 1):
            forward[start] = -INFINITY if start else 0
        for start in range(length):
            edge.next = job.keys.nodes[start].first if forward[start] > -INFINITY else 0
            while (index := edge.next):
                edge = job.keys.edges[index]
                forward[edge.end] = max(forward[edge.end], forward[start] + edge.score)
                least = floor - forward[start] - job.keys.nodes[edge.end].best
                if not edge.score >= least:
                    continue
                reading = (<Reading *> job.readings.data)[index]
                if edge.label < 0:
                    entry = self.texts.count + ~edge.label
                    add_edge(job.choices, start, edge.end, reading.score, entry)
                    continue
                for entry in range(self.firsts[edge.label], self.firsts[edge.label + 1]):
                    if self.priors[entry] + reading.score < least:
                        break
                    extra = reading.score + mark_score(self, entry, reading.marks)
                    if self.priors[entry] + extra >= least:
                        add_edge(job.choices, start, edge.end, self.scores[entry] + extra, entry)
        return 0

    cdef int write(self, Job job, const char *input, const uint32_t *path, size_t length) \
            except -1 nogil:
        cdef const Edge *edge
        cdef const char *data = NULL
        cdef Span span
        cdef size_t at = 0, i
        job.output_size = 0
        reserve(&job.output, 0)
        for i in range(length):
            edge = job.choices.edges + path[i]
            if <size_t> edge.label < self.texts.count:
                data, span = self.texts.data, self.texts.spans[edge.label]
            elif data == input and self.reader.keeps_gaps:
                span = Span(span.end, job.copies[edge.end].end)
            else:
                data, span = input, Span(job.copies[at].start, job.copies[edge.end].end)
            at = edge.end
            if job.output_size and span.start < span.end:
                append(job, self.separator.data, self.separator.spans[0])
            append(job, data, span)
        return 0


cdef inline int add_key(
    Job job, size_t start, size_t end, Reading reading, float prior, int32_t label
) except -1 nogil:
    reserve(&job.readings, (job.keys.size + 1) * sizeof(Reading))
    (<Reading *> job.readings.data)[job.keys.size] = reading
    return add_edge(job.keys, start, end, reading.score + prior, label)


cdef inline float mark_score(Transducer table, int64_t entry, uint32_t marks) noexcept nogil:
    """The penalty for marks that differ from the entry's. A mark of 0 matches any other."""
    if not marks:
        return 0
    cdef uint32_t own = table.marks[entry]
    cdef uint32_t wrong = are_set(marks) & are_set(own) & are_set(marks ^ own)
    cdef float score = 0
    while wrong:
        score, wrong = score + MISMATCH, wrong & (wrong - 1)
    return score


cdef inline uint32_t are_set(uint32_t marks) noexcept nogil:
    return (marks | marks >> 1 | marks >> 2) & LOW_MARK_BITS


cdef inline int append(Job job, const char *data, Span span) except -1 nogil:
    cdef size_t size = span.end - span.start
    memcpy(reserve(&job.output, job.output_size + size) + job.output_size, data + span.start, size)
    job.output_size += size
    return 0


cdef int decode_row(
    Transducer table, Job job, Strings input, size_t first, size_t count
) except -1 nogil:
    if count and input.spans[first + count - 1].end > input.spans[first].start + <size_t> MAX_BYTES:
        with gil:
            raise InputError(f"a text to decode has at most {MAX_BYTES:,} bytes: split it")
    table.reader.read(input, input.spans + first, count, job)
    table.search(job)
    return table.write(job, input.data, job.search.path, job.search.path_length)


cdef int decode_all(
    Transducer table, Job job, Strings input, const int64_t *offsets, size_t rows, Strings results
) except -1 nogil:
    cdef size_t row, first, count
    for row in range(rows):
        first, count = row, 1
        if offsets != NULL:
            first, count = offsets[row], offsets[row + 1] - offsets[row]
        decode_row(table, job, input, first, count)
        results.append(job.output.data, job.output_size)
    return 0
