"""From texts to the spans of their tokens, a window at a time, by any engine."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_AsUCS4, PyUnicode_GetLength
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from nlpcore.core._native cimport Span, check_signals, reserve
from nlpcore.core._views cimport corner_of
from nlpcore.core.scratch cimport ScratchPool
from nlpcore.decode._lattice cimport Edge, Lattice, add_edge
from nlpcore.chinese.segmentation._engine cimport (
    CUT,
    FREE,
    JOIN,
    MAX_WORD,
    Engine,
    Matcher,
    Workspace,
    is_deleted,
    is_forced,
    obey_gaps,
    remove_edge,
    width_of,
)
from nlpcore.chinese.segmentation._granularity cimport NameSplitter, add_tokens, find_edge
from nlpcore.chinese.segmentation._strs cimport READ_PAST, spell_tokens
from nlpcore.chinese.segmentation._units cimport (
    MAX_UNITS,
    PUNCTUATION,
    SPACE,
    decode_utf8,
    scan,
)
from nlpcore.core.strings cimport TEXT_LIMIT, Strings, Tokens

import numpy as np

from nlpcore.core.errors import InputError

cdef enum:
    WITH_GIL = 512  # the GIL is kept for up to this many characters, which take very little time
    SLAB = 1 << 16  # characters between checks for Ctrl-C
    KEPT_BYTES = 1 << 20  # a workspace that has held a longer text is not reused


@cython.final
cdef class Cutter:
    """An engine and the user's words. It never changes, so threads may share it.

    `recent_words` were added after `user_words`, and override all of those but the forced ones.
    """

    cdef Engine engine
    cdef NameSplitter names
    cdef Matcher user_words
    cdef Matcher recent_words
    cdef const uint32_t[::1] table
    cdef ScratchPool workspaces

    def __cinit__(
        self, const uint32_t[::1] table, Engine engine not None, NameSplitter names,
        Matcher user_words=None, Matcher recent_words=None,
    ):
        self.table, self.engine, self.names = table, engine, names
        self.user_words, self.recent_words = user_words, recent_words
        self.workspaces = ScratchPool(Workspace, engine)

    def cut(self, text, int granularity):
        cdef Workspace work = self.load(text)
        cdef size_t at = self.run_slab(work, 0, granularity)
        cdef list tokens = spell_tokens(work.text.characters, work.spans, work.span_count)
        while at < work.text.length:
            work.span_count = 0
            at = self.run_slab(work, at, granularity)
            tokens += spell_tokens(work.text.characters, work.spans, work.span_count)
        self.put_back(work)
        return tokens

    def spans(self, text, int granularity):
        cdef Workspace work = self.load(text)
        cdef size_t at = 0
        while at < work.text.length:
            at = self.run_slab(work, at, granularity)
        result = spans_of(work)
        self.put_back(work)
        return result

    def spans_chunk(self, Strings texts not None, int granularity, bint keeps_characters):
        """Return all the spans, each text's number of them, the UCS-4 text, and each text's length.
        """
        cdef Workspace work = self.take()
        lengths = np.empty((2, texts.count), np.int64)
        cdef int64_t[:, ::1] counts = lengths
        cdef size_t index, before, done = 0
        with nogil:
            for index in range(texts.count):
                before = work.span_count
                self.run_text(work, texts, index, done, False, granularity)
                counts[0, index], counts[1, index] = work.span_count - before, work.text.length
                done += work.text.length if keeps_characters else 0
        characters = reserve(&work.own_characters, 4 * (done + READ_PAST))[:4 * (done + READ_PAST)]
        result = spans_of(work), lengths[0], characters, lengths[1]
        self.put_back(work)
        return result

    def split(self, Strings texts not None, int granularity):
        """The tokens other than white space."""
        cdef Workspace work = self.take()
        cdef Tokens tokens = Tokens.__new__(Tokens)
        cdef const uint32_t *places
        cdef size_t index, i
        cdef Span span
        tokens.borrow(texts, texts.data, texts.size)
        tokens.reserve_rows(texts.count)
        with nogil:
            for index in range(texts.count):
                work.span_count = 0
                self.run_text(work, texts, index, 0, True, granularity)
                tokens.reserve_spans(tokens.count + work.span_count)
                places = <uint32_t *> work.own_places.data
                for i in range(work.span_count):
                    span = work.spans[i]
                    tokens.spans[tokens.count] = Span(places[span.start], places[span.end])
                    tokens.count += self.table[work.text.characters[span.start]] >> 16 != SPACE
                tokens.offsets[index + 1] = tokens.count
        tokens.rows = texts.count
        self.put_back(work)
        return tokens

    def candidates(self, text, size_t count):
        """For each line, its best segmentations as (score, tokens)."""
        cdef Workspace work = self.load(text)
        cdef size_t at = 0
        cdef uint32_t[::1] edges
        lines = []
        while at < work.text.length:
            self.prepare(work, at)
            if work.window.is_cut_short:
                raise InputError(f"candidates takes lines of under {MAX_UNITS:,} characters")
            self.list_choices(work)
            work.search.run(work.choices)
            lines.append([])
            for _, (score, path) in zip(range(count), work.search.paths()):
                edges, work.span_count = np.array(path, np.uint32), 0
                self.engine.follow(work, &edges[0], edges.shape[0])
                add_tokens(work, 0, None)
                tokens = spell_tokens(work.text.characters, work.spans, work.span_count)
                lines[len(lines) - 1].append((score, tokens))
            at = work.window.starts[work.window.count]
        return lines

    def dictionary_scores(self, words):
        """For each word, the score of its best path through the engine's dictionary."""
        scores = np.zeros(len(words))
        for index, word in enumerate(words):
            work = self.load(word)
            scan(&work.text, 0, &work.window)
            self.engine.propose(work)
            scores[index] = work.words.find_best_path()
            self.put_back(work)
        return scores

    cdef Workspace take(self):
        cdef Workspace work = self.workspaces.take()
        work.text.table, work.span_count = &self.table[0], 0
        return work

    cdef put_back(self, Workspace work):
        if work.own_characters.capacity + work.own_spans.capacity <= 4 * KEPT_BYTES:
            self.workspaces.put_back(work)

    cdef Workspace load(self, text):
        if not isinstance(text, str):
            raise TypeError(f"expected a str, not {type(text).__name__}")
        cdef size_t length = PyUnicode_GetLength(text)
        if length > TEXT_LIMIT:
            raise InputError(f"a text is longer than the limit of {TEXT_LIMIT:,} characters")
        cdef Workspace work = self.take()
        reserve(&work.own_characters, 4 * (length + READ_PAST))
        PyUnicode_AsUCS4(text, <Py_UCS4 *> work.own_characters.data, length, False)
        work.text.characters, work.text.length = <uint32_t *> work.own_characters.data, length
        return work

    cdef Py_ssize_t run_slab(self, Workspace work, size_t at, int granularity) except -1:
        if work.text.length <= WITH_GIL:
            return self.run(work, at, granularity)
        PyErr_CheckSignals()
        with nogil:
            return self.run(work, at, granularity)

    cdef int run_text(
        self, Workspace work, Strings texts, size_t index, size_t first, bint notes_places,
        int granularity,
    ) except -1 nogil:
        """Decodes a text to character `first` of the workspace onwards, and cuts it."""
        cdef size_t size = texts.spans[index].end - texts.spans[index].start
        cdef uint32_t *characters = <uint32_t *> reserve(&work.own_characters, 4 * (first + size))
        cdef uint32_t *places = NULL
        if notes_places:
            places = <uint32_t *> reserve(&work.own_places, 4 * (size + 1))
        work.text.characters = characters + first
        work.text.length = decode_utf8(texts, index, characters + first, places)
        cdef size_t at = self.run(work, 0, granularity)
        while at < work.text.length:
            check_signals()
            at = self.run(work, at, granularity)
        return 0

    cdef Py_ssize_t run(self, Workspace work, size_t at, int granularity) except -1 nogil:
        """Adds the spans of a slab, and returns where it ended."""
        cdef size_t end = min(at + SLAB, work.text.length)
        while at < end:
            self.prepare(work, at)
            self.engine.decide(work)
            if work.is_constrained and find_deleted_words(work, False):
                self.decide_again(work)
                # The search can rebuild a deleted word from several edges, so force a cut in it.
                while find_deleted_words(work, True):
                    self.decide_again(work)
            if work.window.is_cut_short:
                drop_unsure_tokens(work)
            add_tokens(work, granularity, self.names)
            at = work.window.starts[work.ends[work.token_count - 1]]
        return at

    cdef int decide_again(self, Workspace work) except -1 nogil:
        self.list_choices(work)
        work.search.run(work.choices)
        if work.search.path_length:
            self.engine.follow(work, work.search.path, work.search.path_length)
        return 0

    cdef int prepare(self, Workspace work, size_t at) except -1 nogil:
        scan(&work.text, at, &work.window)
        self.engine.propose(work)
        work.is_constrained = False
        if self.user_words is not None:
            work.added.clear(work.window.count)
            self.user_words.add_matches(work, work.added)
            if self.recent_words is not None:
                work.choices.clear(work.window.count)
                self.recent_words.add_matches(work, work.choices)
                override(work.added, work.choices)
            work.is_constrained = work.added.size > 1
        if work.is_constrained:
            return settle_gaps(work, self.engine.unknown_label)
        work.words.find_best_path()
        return 0

    cdef int list_choices(self, Workspace work) except -1 nogil:
        cdef size_t start
        cdef Edge edge
        self.engine.list_choices(work)
        if work.is_constrained:
            for start in range(work.window.count):
                edge.next = work.added.nodes[start].first
                while edge.next:
                    edge = work.added.edges[edge.next]
                    if is_deleted(edge) and edge.end > start + 1:
                        remove_edge(work.choices, start, edge.end, 0)
        return 0


cdef spans_of(Workspace work):
    result = np.empty((work.span_count, 2), np.int32)
    cdef int32_t[:, ::1] spans = result
    if work.span_count:
        memcpy(corner_of(spans), work.spans, work.span_count * sizeof(Span))
    return result


cdef int override(Lattice added, Lattice recent) except -1 nogil:
    """Merge the edges of `recent` into `added`, whose lists must stay in order, longest first."""
    cdef size_t start
    cdef uint32_t known
    cdef uint32_t *place
    cdef Edge edge
    added.make_room(recent.size)
    for start in range(recent.length):
        edge.next, place = recent.nodes[start].first, &added.nodes[start].first
        while edge.next:
            edge = recent.edges[edge.next]
            while place[0] and added.edges[place[0]].end > edge.end:
                place = &added.edges[place[0]].next
            known = place[0]
            if not known or added.edges[known].end != edge.end:
                added.edges[added.size] = Edge(known, edge.end, edge.score, edge.label)
                place[0] = added.size
                added.size += 1
            elif not is_forced(added.edges[known]):
                added.edges[known].score = edge.score
    return 0


cdef int settle_gaps(Workspace work, int32_t unknown_label) except -1 nogil:
    """Mark the gaps that the user's words decide. Forced words are kept whole, leftmost and longest
    first, and so is any other user word that the best path through the merged lattice takes.
    """
    cdef size_t count = work.window.count, first_added = work.words.size, start, free_from = 0
    cdef uint32_t choice
    cdef int32_t label
    cdef Edge edge
    memset(work.gaps, FREE, count + 1)
    for start in range(count):
        edge.next = work.added.nodes[start].first
        while edge.next:
            edge = work.added.edges[edge.next]
            if is_deleted(edge) and edge.end == start + 1:
                continue
            if is_forced(edge) and start < free_from:
                continue
            label = remove_edge(work.words, start, edge.end, unknown_label)
            if is_forced(edge):
                keep_whole(work, start, edge.end)
                edge.score, free_from = 0, edge.end
            if not is_deleted(edge):
                add_edge(work.words, start, edge.end, edge.score, label)
    find_obedient_path(work, free_from > 0)
    start = 0
    while start < count:
        choice = work.words.nodes[start].choice
        # A single character may yet be part of a name.
        if choice >= first_added and width_of(work, start, work.words.edges[choice].end) > 1:
            keep_whole(work, start, work.words.edges[choice].end)
        start = work.words.edges[choice].end
    return 0


cdef int find_obedient_path(Workspace work, bint has_forced_words) except -1 nogil:
    """Find the best path that obeys `gaps`, in a copy: finer granularities need all the edges."""
    cdef size_t start
    if not has_forced_words:
        work.words.find_best_path()
        return 0
    work.choices.clear(work.words.length)
    work.choices.make_room(work.words.size)
    memcpy(work.choices.edges, work.words.edges, work.words.size * sizeof(Edge))
    for start in range(work.words.length):
        work.choices.nodes[start].first = work.words.nodes[start].first
    obey_gaps(work, work.choices)
    work.choices.find_best_path()
    for start in range(work.words.length):
        work.words.nodes[start].choice = work.choices.nodes[start].choice
    return 0


cdef void keep_whole(Workspace work, size_t start, size_t end) noexcept nogil:
    memset(work.gaps + start, JOIN, end - start)
    work.gaps[start] = work.gaps[end] = CUT


cdef bint find_deleted_words(Workspace work, bint cuts_them) noexcept nogil:
    """Whether a token is a deleted word, or an unknown word around one. That is then cut free."""
    cdef size_t start = 0, token, end, unit
    cdef bint found = False
    cdef Edge edge
    for token in range(work.token_count):
        end = work.ends[token]
        for unit in range(start, end - 1):
            edge.next = work.added.nodes[unit].first
            while edge.next:
                edge = work.added.edges[edge.next]
                if not (is_deleted(edge) and unit + 1 < edge.end <= end):
                    continue
                if edge.end - unit == end - start:
                    found |= work.gaps[start + 1] == FREE
                    if cuts_them:
                        cut_if_free(work, start + 1)
                elif not find_edge(work.words, start, end):
                    found |= cut_if_free(work, unit) | cut_if_free(work, edge.end)
        start = end
    return found


cdef inline bint cut_if_free(Workspace work, size_t unit) noexcept nogil:
    if work.gaps[unit] != FREE:
        return False
    work.gaps[unit] = CUT
    return True


cdef void drop_unsure_tokens(Workspace work) noexcept nogil:
    """What follows a window could change its last tokens, so the next one takes them again.

    It starts after punctuation or a space if it can, where context matters least.
    """
    cdef size_t token
    cdef uint8_t kind
    while work.token_count > 1 and work.ends[work.token_count - 1] > MAX_UNITS - MAX_WORD - 1:
        if work.ends[work.token_count - 2] < MAX_UNITS // 2:
            return  # dropping more would leave the next window too little progress
        work.token_count -= 1
    for token in reversed(range(work.token_count * 3 // 4, work.token_count)):
        kind = work.window.kinds[work.ends[token] - 1]
        if (kind == PUNCTUATION or kind == SPACE) and work.ends[token] >= MAX_UNITS // 2:
            work.token_count = token + 1
            return
