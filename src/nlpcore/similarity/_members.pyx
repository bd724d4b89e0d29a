"""The records that have a group, as rows of 64-bit words: a `Member` and then its hashes."""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy

from nlpcore.core._views cimport start_of
from nlpcore.similarity._grouping cimport bin_of

import numpy as np

from nlpcore.core.arrays import offsets_of

HEADER_WORDS = MEMBER_WORDS


def members(
    const uint64_t[::1] hashes, const int64_t[::1] counts, const int64_t[::1] groups, int64_t first,
    size_t bins, int64_t[::1] rows,
):
    """Fill `rows` with those of the records from `first` on. Returns the length of each.

    They are meant for this many `bins`, by a hash of their group.
    """
    result = np.empty(counts.shape[0], np.int64)
    cdef int64_t[::1] lengths = result, lasts = np.full(bins, -1, np.int64)
    cdef const uint64_t *own = start_of(hashes)
    cdef Py_ssize_t record, done = 0, count = 0
    cdef int64_t *last  # where the latest row of the bin with hashes of its own is
    cdef Member *member
    with nogil:
        for record in range(counts.shape[0]):
            if groups[record] >= 0:
                member, last = <Member *> &rows[done], &lasts[bin_of(groups[record], bins, 0)]
                member[0] = Member(groups[record], first + record, counts[record])
                if last[0] >= 0 and is_same(<Member *> &rows[last[0]], member, own):
                    member.size = SAME
                else:
                    memcpy(member + 1, own, 8 * member.size)
                    last[0] = done
                lengths[count] = words_of(member)
                done, count = done + lengths[count], count + 1
            own += counts[record]
    return result[:count]


cdef inline bint is_same(
    const Member *earlier, const Member *member, const uint64_t *hashes
) noexcept nogil:
    return (
        earlier.group == member.group
        and earlier.size == member.size
        and not memcmp(hashes_of(earlier), hashes, 8 * member.size)
    )


@cython.final
cdef class Shelf:
    """Gives the hashes at any place in a bin, whose pieces may be in memory or on disk."""

    def __init__(self, list pieces not None):
        self.pieces, self.copied_place = pieces, -1
        self.starts = offsets_of(np.array(list(map(len, pieces)), np.int64))
        addresses = [x.ctypes.data if isinstance(x, np.ndarray) else 0 for x in pieces]
        self.addresses = np.array(addresses, np.uint64)

    cdef const uint64_t *hashes_at(self, int64_t place, size_t size) except NULL nogil:
        """They are valid until the next call."""
        cdef size_t piece = 0, stop = self.addresses.shape[0], middle
        while (middle := (piece + stop) // 2) > piece:
            piece, stop = (middle, stop) if self.starts[middle] <= place else (piece, middle)
        cdef int64_t start = place - self.starts[piece]
        if self.addresses[piece]:
            return <const uint64_t *> <size_t> self.addresses[piece] + start
        if place != self.copied_place:
            with gil:
                self.copy = self.pieces[piece].read(start, start + size)
                self.copied, self.copied_place = self.copy, place
        return <const uint64_t *> self.copied
