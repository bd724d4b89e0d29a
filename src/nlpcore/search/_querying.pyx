"""Runs queries against the segments of an index, and makes their hits."""

cimport cython
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from nlpcore.core._native cimport Memory, reserve
from nlpcore.core._topk cimport topk_index, topk_score
from nlpcore.core._views cimport start_of
from nlpcore.core.scratch cimport ScratchPool
from nlpcore.core.strings cimport Strings
from nlpcore.search._planning cimport Clause, Index, Plan, Queries, View
from nlpcore.search._reading cimport Postings, count_at
from nlpcore.search._selecting cimport Selector, find_rows
from nlpcore.search._weighing cimport Weigher, weight_of

import sys

import numpy as np

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject *object)

cdef enum:
    FEWEST_SWEPT = 48  # the fewest hits before a sweep; the freelist can take all that it frees

# A C variable, because the module's Python globals may be cleared before the last segment dies.
cdef object is_finalizing = sys.is_finalizing


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Hit:
    """A document that was found. Its `score` is its `relevance` times its quality to a power."""

    cdef object _documents  # its segment's, or only its own once the segment is gone
    cdef uint32_t _position
    cdef double _least_boost
    cdef readonly double score

    @property
    def id(self):
        return self._documents.id_at(self._position)

    @property
    def quality(self):
        return self._documents.quality_at(self._position)

    @property
    def relevance(self):
        return self.score / self._boost()

    @property
    def text(self):
        """The document's text, or None if texts are not stored."""
        return self._documents.text_at(self._position)

    @property
    def fields(self):
        return self._documents.fields_at(self._position)

    def __iter__(self):
        return iter((self.id, self.score))

    def __eq__(self, other):
        return tuple(self) == tuple(other) if isinstance(other, (Hit, tuple)) else NotImplemented

    def __hash__(self):
        return hash(tuple(self))

    def __reduce__(self):
        excerpt = self._documents.excerpt(self._position)._replace(boost=self._boost())
        return hit_in, (excerpt, 0, self.score)

    def __repr__(self):
        return f"Hit(id={self.id!r}, score={self.score:.4g})"

    cdef double _boost(self) except -1:
        return max(<double> self._documents.boost_at(self._position), self._least_boost)


cpdef Hit hit_in(documents, uint32_t position, double score):
    cdef Hit hit = Hit.__new__(Hit)
    hit._documents, hit._position, hit.score = documents, position, score
    return hit


@cython.final
cdef class HitMaker:
    """Makes the hits of one segment, which owns it."""

    cdef object documents
    cdef list hits  # those that were given out, and may still be held
    cdef Py_ssize_t most_hits

    def __cinit__(self, documents):
        self.documents, self.hits, self.most_hits = documents, [], FEWEST_SWEPT

    def __del__(self):
        """A hit that outlives its segment must not keep all of that segment's documents alive."""
        cdef Hit hit
        if is_finalizing() or not self.hits:
            return
        self.forget_dropped_hits()
        excerpts = {}
        for hit in self.hits:
            if hit._position not in excerpts:
                excerpts[hit._position] = hit._documents.excerpt(hit._position)
            hit._documents = excerpts[hit._position]

    cdef Hit make(self, uint32_t position, double score, double least_boost):
        cdef Hit hit = hit_in(self.documents, position, score)
        hit._least_boost = least_boost
        with cython.critical_section(self):
            if len(self.hits) > self.most_hits:
                self.forget_dropped_hits()
            self.hits.append(hit)
        return hit

    cdef forget_dropped_hits(self):
        """Reference counts show which hits only this list holds. Weak references cost more."""
        cdef Py_ssize_t i
        self.hits = [
            self.hits[i] for i in range(len(self.hits))
            if Py_REFCNT(PyList_GET_ITEM(self.hits, i)) > 1
        ]
        self.most_hits = max(2 * len(self.hits), <Py_ssize_t> FEWEST_SWEPT)


@cython.final
cdef class Worker:
    """One thread's memory."""

    cdef Selector selector
    cdef Memory allowed
    cdef Memory results  # for each query, the number of its hits and then those

    def __cinit__(self, unused):
        self.selector = Selector()

    def __dealloc__(self):
        free(self.allowed.data)
        free(self.results.data)


def new_workers():
    return ScratchPool(Worker, None)


@cython.final
cdef class Searcher:
    """The segments of an index at one moment.

    `views` has, for each segment and then each field, a `Weigher` and the rest of a `View`.
    Wherever it is an argument, `allowed` is None or has a set of rows for each segment.
    """

    cdef Index index
    cdef list hit_makers
    cdef list weighers
    cdef ScratchPool workers
    cdef Memory memory

    def __cinit__(self, method, documents, field_count, list hit_makers, views, workers):
        cdef size_t segments = len(hit_makers), i
        reserve(&self.memory, len(views) * sizeof(View) + 4 * (segments + 1))
        cdef View *view = <View *> self.memory.data
        cdef uint32_t *first_rows = <uint32_t *> (view + len(views))
        cdef Weigher weigher
        self.index = Index(method, documents, segments, field_count, view, first_rows)
        self.hit_makers, self.weighers, self.workers = hit_makers, [], workers
        for weigher, weight, least_drift, most_drift in views:
            view[0] = View(weigher.weighing, weight, least_drift, most_drift)
            self.weighers.append(weigher)
            view += 1
        first_rows[0] = 0
        for i in range(segments):
            first_rows[i + 1] = first_rows[i] + self.views_of(i).weighing.field.row_count

    def __dealloc__(self):
        free(self.memory.data)

    def search(self, Queries queries not None, size_t k, allowed):
        """A list of hits for each query."""
        cdef Worker worker = self.workers.take()
        cdef Selector selector = worker.selector
        cdef const uint32_t **sets = self.sets_of(worker, allowed)
        cdef const uint64_t *results
        cdef size_t row, size = 0, found, i
        with nogil:
            for row in range(queries.tokens.rows):
                selector.plan.prepare(&self.index, queries, row)
                selector.select(k, sets)
                found = selector.best.size
                reserve(&worker.results, 8 * (size + found + 1))
                (<uint64_t *> worker.results.data)[size] = found
                memcpy(worker.results.data + 8 * (size + 1), selector.best.entries, 8 * found)
                size += found + 1
        lists, results = [], <uint64_t *> worker.results.data
        for _ in range(queries.tokens.rows):
            lists.append([self.hit_of(results[i]) for i in range(1, results[0] + 1)])
            results += results[0] + 1
        self.workers.put_back(worker)
        return lists

    def match(self, Queries query not None, allowed):
        """The set of all the hits of one query, for each segment."""
        cdef Worker worker = self.prepared(query)
        cdef const uint32_t **sets = self.sets_of(worker, allowed)
        cdef uint32_t[::1] bits
        cdef size_t i
        found = []
        for i in range(self.index.segment_count):
            found.append(np.empty(self.views_of(i).weighing.field.word_count, np.uint32))
            bits = found[i]
            with nogil:
                memcpy(&bits[0], worker.selector.plan.admitted(i, sets[i], True), 4 * bits.shape[0])
        self.workers.put_back(worker)
        return found

    def weights(self, Queries query not None):
        """The first token and the weight of each clause that adds to scores."""
        cdef Worker worker = self.prepared(query)
        cdef const Clause *clauses = worker.selector.plan.clauses
        cdef size_t i
        found = [
            (clauses[i].token, clauses[i].weight)
            for i in range(worker.selector.plan.clause_count) if clauses[i].df
        ]
        self.workers.put_back(worker)
        return found

    def explain(self, Queries query not None, size_t segment, uint32_t row):
        """The first token of each clause that adds to a row's relevance, its count and its part."""
        cdef Worker worker = self.prepared(query)
        cdef Plan plan = worker.selector.plan
        cdef const View *views = self.views_of(segment)
        cdef const Postings *postings
        cdef size_t clause, field, total
        cdef uint32_t unused, at, count
        cdef double part
        found = []
        for clause in range(plan.clause_count):
            postings, total, part = plan.postings_in(clause, segment), 0, 0
            for field in range(self.index.field_count):
                if find_rows(postings + field, &row, 1, &unused, &at):
                    count = count_at(postings + field, at)
                    total += count
                    part += views[field].weight * weight_of(&views[field].weighing, count, row)
            if total and plan.clauses[clause].df:
                part *= plan.clauses[clause].weight
                found.append((plan.clauses[clause].token, total, part))
        self.workers.put_back(worker)
        return found

    def frequencies(self, Strings terms not None):
        """For each term, the most live documents that have it in any one field."""
        cdef Worker worker = self.workers.take()
        cdef Plan plan = worker.selector.plan
        result = np.empty(terms.count, np.int64)
        cdef int64_t[::1] dfs = result
        cdef size_t i
        with nogil:
            for i in range(terms.count):
                dfs[i] = plan.frequency(&self.index, terms, i)
        self.workers.put_back(worker)
        return result

    cdef inline const View *views_of(self, size_t segment) noexcept nogil:
        return self.index.views + segment * self.index.field_count

    cdef Worker prepared(self, Queries query):
        cdef Worker worker = self.workers.take()
        with nogil:
            worker.selector.plan.prepare(&self.index, query, 0)
        return worker

    cdef const uint32_t **sets_of(self, Worker worker, allowed) except NULL:
        cdef size_t segments = self.index.segment_count, i
        cdef const uint32_t **sets = <const uint32_t **> reserve(&worker.allowed, 8 * segments)
        for i in range(segments):
            sets[i] = NULL if allowed is None else start_of[uint32_t](allowed[i])
        return sets

    cdef Hit hit_of(self, uint64_t entry):
        cdef size_t segment = 0
        while self.index.first_rows[segment + 1] <= topk_index(entry):
            segment += 1
        return (<HitMaker> self.hit_makers[segment]).make(
            topk_index(entry) - self.index.first_rows[segment], topk_score(entry),
            self.views_of(segment).weighing.least_boost,
        )
