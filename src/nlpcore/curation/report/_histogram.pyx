"""A histogram of any numbers in constant memory, whose range need not be known beforehand.

A value's bin is the leading bits of its double, so bins are narrow near zero and wide far from
it. Only bins that hold a value are stored, and as few bits are cut as leave at most `MAX_BINS`.
That depends on the values alone, so histograms merge to the same result in any order.
"""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memmove

from nlpcore.core._native cimport load64, select

import numpy as np

from nlpcore.curation.percentiles import from_ordered_bits, ordered_bits

cdef enum:
    BINS = 256

MAX_BINS = BINS


cdef struct Bins:
    uint64_t keys[BINS + 1]  # These ascend.
    int64_t counts[BINS + 1]
    uint32_t size
    uint32_t cut_bits
    int64_t infinite
    double least
    double most


@cython.final
cdef class Histogram:
    """Infinite values are only counted."""

    cdef Bins own

    def __cinit__(self):
        self.own.least, self.own.most = INFINITY, -INFINITY

    @property
    def infinite(self):
        return self.own.infinite

    @property
    def counts(self):
        return np.array([self.own.counts[i] for i in range(self.own.size)], np.int64)

    @property
    def total(self):
        return self.own.infinite + int(self.counts.sum())

    def merge(self, dict state not None):
        """Add the values of the histogram that has this `state`."""
        cdef uint32_t cut_bits = state["cut_bits"]
        cdef uint64_t key
        cdef double end
        if cut_bits >= 64:
            raise ValueError("a histogram's bins are wider than all numbers")
        self.own.infinite += state["infinite"]
        while self.own.cut_bits < cut_bits:
            widen(&self.own)
        for key, times in zip(state["keys"], state["counts"], strict=True):
            count(&self.own, key << cut_bits, times)
        for end in state["range"] or ():
            self.own.least, self.own.most = min(self.own.least, end), max(self.own.most, end)

    def state(self):
        return {
            "keys": [self.own.keys[i] for i in range(self.own.size)],
            "counts": [self.own.counts[i] for i in range(self.own.size)],
            "cut_bits": self.own.cut_bits,
            "range": [self.own.least, self.own.most] if self.own.size else None,
            "infinite": self.own.infinite,
        }

    def bins(self):
        """The least and the greatest value that each of the `counts` may hold."""
        starts = np.array(self.state()["keys"], np.uint64) << np.uint64(self.own.cut_bits)
        ends = starts | np.uint64((<uint64_t> 1 << self.own.cut_bits) - 1)
        least, most = ordered_bits(np.array([self.own.least, self.own.most]))
        return tuple([from_ordered_bits(keys.clip(least, most)) for keys in (starts, ends)])


def count_checked(
    list histograms not None, const double[:, :] values, failed, const uint32_t[:] sizes
):
    """Add each rule's row of values to its two histograms, of the passed and of the failed.

    Returns for each rule the records that failed it and no earlier one, and the sum of their sizes.
    """
    cdef const uint8_t[:, :] marks = failed.view(np.uint8)
    cdef Py_ssize_t rules = values.shape[0], records = values.shape[1], rule, i
    if (len(histograms), failed.shape, len(sizes)) != (2 * rules, (rules, records), records):
        raise ValueError("expected two histograms a rule, and a mark and a size for each value")
    addresses = [<size_t> &(<Histogram?> each).own for each in histograms]
    cdef const size_t[::1] bins = np.array(addresses, np.uintp)
    cdef uint8_t[::1] was_dropped = np.zeros(records, np.uint8)
    dropped = np.zeros((rules, 2), np.int64)
    cdef int64_t[:, ::1] totals = dropped
    with nogil:
        for rule in range(rules):
            for i in range(records):
                add(<Bins *> bins[2 * rule + (marks[rule, i] != 0)], values[rule, i])
                if marks[rule, i] and not was_dropped[i]:
                    totals[rule, 0] += 1
                    totals[rule, 1] += sizes[i]
                    was_dropped[i] = True
    return dropped.tolist()


cdef inline void add(Bins *bins, double value) noexcept nogil:
    if not isfinite(value):
        bins.infinite += 1
        return
    value = 0 if value == 0 else value  # This and the key are as in `ordered_bits`.
    cdef uint64_t bits = load64(&value)
    bins.least, bins.most = min(bins.least, value), max(bins.most, value)
    count(bins, bits ^ (<uint64_t> (<int64_t> bits >> 63) | <uint64_t> 1 << 63), 1)


cdef inline void count(Bins *bins, uint64_t bits, int64_t times) noexcept nogil:
    cdef uint64_t key = bits >> bins.cut_bits
    cdef uint32_t at = 0, left = bins.size, later
    while left > 1:
        at += select(bins.keys[at + left // 2 - 1] < key, left // 2, 0)
        left -= left // 2
    at += left > 0 and bins.keys[at] < key
    if at == bins.size or bins.keys[at] != key:
        later = bins.size - at
        memmove(bins.keys + at + 1, bins.keys + at, later * sizeof(uint64_t))
        memmove(bins.counts + at + 1, bins.counts + at, later * sizeof(int64_t))
        bins.keys[at], bins.counts[at] = key, 0
        bins.size += 1
    bins.counts[at] += times
    while bins.size > BINS:
        widen(bins)


cdef void widen(Bins *bins) noexcept nogil:
    cdef uint32_t used = 0, i
    for i in range(bins.size):
        if used and bins.keys[used - 1] == bins.keys[i] >> 1:
            bins.counts[used - 1] += bins.counts[i]
        else:
            bins.keys[used], bins.counts[used] = bins.keys[i] >> 1, bins.counts[i]
            used += 1
    bins.size, bins.cut_bits = used, bins.cut_bits + 1
