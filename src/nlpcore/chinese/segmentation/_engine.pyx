"""What the ways of segmenting have in common.

An engine `propose`s the words of its dictionary as a lattice. The user's words then join them,
and those on the best path settle some gaps. The engine `decide`s the rest in its own way.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport free

from nlpcore.core._double_array cimport ROOT, cells_of, child_of
from nlpcore.core._native cimport Span, reserve
from nlpcore.decode._lattice cimport Lattice, add_edge
from nlpcore.decode.beam_search cimport Search
from nlpcore.chinese.segmentation._units cimport folded

MAX_WORD_LENGTH = MAX_WORD


@cython.final
cdef class Workspace:
    """One thread's memory. Everything but `spans` is about the current window."""

    def __cinit__(self, Engine engine not None):
        self.words, self.choices, self.added = Lattice(), Lattice(), Lattice()
        self.search = Search(engine.grammar)

    def __dealloc__(self):
        free(self.own_spans.data)
        free(self.own_characters.data)
        free(self.own_places.data)
        free(self.scratch.data)

    cdef int reserve_spans(self, size_t more) except -1 nogil:
        self.spans = <Span *> reserve(&self.own_spans, (self.span_count + more) * sizeof(Span))
        return 0


@cython.final
cdef class Matcher:
    """Finds the words of a `Lexicon` that start and end between units."""

    def __cinit__(self, trie, const uint32_t[::1] symbols, const float[::1] scores):
        self.owner = trie, symbols, scores
        self.cells, self.symbols, self.scores = cells_of(trie), &symbols[0], &scores[0]

    cdef int add_matches(self, Workspace work, Lattice lattice) except -1 nogil:
        """Each edge has the word's number as its label."""
        cdef const uint32_t *starts = work.window.starts
        cdef size_t count = work.window.count, start, end, at
        cdef uint32_t node, word
        for start in range(count):
            node, end = ROOT, start + 1
            for at in range(starts[start], starts[count]):
                node = child_of(self.cells, node, self.symbols[folded(&work.text, at)])
                if node == ROOT:
                    break
                if at + 1 == starts[end]:
                    if (word := self.cells[node].value):
                        add_edge(lattice, start, end, self.scores[word - 1], word - 1)
                    end += 1
        return 0


cdef class Engine:
    cdef int propose(self, Workspace work) except -1 nogil:
        """Fills `words`. Each unit has an edge of its own, so there is always a path."""
        return 0

    cdef int list_choices(self, Workspace work) except -1 nogil:
        """Fills `choices` so that, under `grammar`, each path scores as a segmentation does."""
        return 0

    cdef int decide(self, Workspace work) except -1 nogil:
        """Fills `ends`, given the best path through `words`."""
        return self.decide_by_search(work)

    cdef int decide_by_search(self, Workspace work) except -1 nogil:
        cdef size_t unit
        self.list_choices(work)
        work.search.run(work.choices)
        self.follow(work, work.search.path, work.search.path_length)
        if not work.token_count:  # a model may give every path probability 0
            for unit in range(work.window.count):
                work.ends[unit] = unit + 1
            work.token_count = work.window.count
        return 0

    cdef void follow(self, Workspace work, const uint32_t *path, size_t length) noexcept nogil:
        cdef size_t count = 0, i
        for i in range(length):
            if count and work.choices.edges[path[i]].label & self.continues:
                count -= 1
            work.ends[count] = work.choices.edges[path[i]].end
            count += 1
        work.token_count = count


cdef void obey_gaps(Workspace work, Lattice lattice) noexcept nogil:
    """Removes the edges that span a cut, or start or end at a join."""
    cdef size_t next_cut = lattice.length, start, end
    cdef uint32_t *edge
    if work.is_constrained:
        for start in reversed(range(lattice.length)):
            edge = &lattice.nodes[start].first
            while edge[0]:
                end = lattice.edges[edge[0]].end
                if end > next_cut or work.gaps[start] == JOIN or work.gaps[end] == JOIN:
                    edge[0] = lattice.edges[edge[0]].next
                else:
                    edge = &lattice.edges[edge[0]].next
            if work.gaps[start] == CUT:
                next_cut = start


cdef int32_t remove_edge(Lattice lattice, size_t start, size_t end, int32_t absent) noexcept nogil:
    """Remove the edge from `start` to `end`, and return its label, or `absent` if there is none."""
    cdef uint32_t *edge = &lattice.nodes[start].first
    cdef int32_t label = absent
    while edge[0]:
        if lattice.edges[edge[0]].end == end:
            label = lattice.edges[edge[0]].label
            edge[0] = lattice.edges[edge[0]].next
            break
        edge = &lattice.edges[edge[0]].next
    return label
