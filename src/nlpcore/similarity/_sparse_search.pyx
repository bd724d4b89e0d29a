"""The nearest of some sparse rows of length 1, through `Postings`."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from nlpcore.core._topk cimport topk_entry, topk_offer, topk_score, topk_sort
from nlpcore.core._views cimport start_of
from nlpcore.core.scratch cimport ScratchPool
from nlpcore.similarity._found cimport Found
from nlpcore.similarity._postings cimport ProductScan, Query

cdef float MOST = 1.0001  # the most that a rounded cosine can be


@cython.final
cdef class SparseSearch:
    cdef ScratchPool scans

    def __cinit__(self, postings):
        self.scans = ScratchPool(ProductScan, postings)

    def search(self, queries, size_t first, size_t end, size_t k, float least, bint looks_ahead):
        """Find the `k` best rows, in order, for queries `first` to `end`. If `k` is 0, find all
        rows that score at least `least` > 0. With `looks_ahead`, query i finds only rows after i.
        """
        cdef const int64_t[::1] offsets = queries.offsets
        cdef const int32_t[::1] terms = queries.terms
        cdef const float[::1] weights = queries.weights
        cdef Found found = Found()
        cdef Query query = Query(NULL, NULL, 0, k, least, MOST, 0)
        cdef size_t row, i
        cdef ProductScan scan = self.scans.take()
        with nogil:
            for row in range(first, end):
                query.terms = start_of(terms) + offsets[row]
                query.weights = start_of(weights) + offsets[row]
                query.count = offsets[row + 1] - offsets[row]
                query.first_row = looks_ahead * (row + 1)
                scan.find(&query)
                if k and (scan.best.size < k or topk_score(scan.best.entries[k - 1]) <= 0):
                    add_unrelated(scan, &query)
                for i in range(scan.best.size):
                    found.add(row, scan.best.entries[i])
        self.scans.put_back(scan)
        return found.arrays()


cdef void add_unrelated(ProductScan scan, const Query *query) noexcept nogil:
    """Fill up the results with rows that share no term with the query, whose cosine is 0."""
    cdef size_t size = scan.best.size, added = 0, row, i
    for i in range(size // 2):  # from worst to best, they are a heap again
        scan.best.entries[i], scan.best.entries[size - 1 - i] = (
            scan.best.entries[size - 1 - i], scan.best.entries[i]
        )
    scan.load(query)
    for row in range(scan.row_count):
        if not scan.shares_term(row):
            topk_offer(&scan.best, topk_entry(0, row))
            if (added := added + 1) == query.k:
                break
    scan.unload(query)
    topk_sort(&scan.best)
