cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t

from nlpcore.core._simd cimport PANEL_ROWS, Panels

cdef enum:
    GROUP_PANELS = 4
    GROUP_ROWS = GROUP_PANELS * PANEL_ROWS
    MAX_WIDTH = 1 << 15  # so that sums of products fit in 31 bits


cdef struct Group:
    double scale  # s
    double inverse_scale
    double middle  # the middle of the codes' range
    double error  # the |e| / s that a last code of `middle` stands for
    double mean_error  # of the rows' |e| / s
    double size  # the largest |X|
    double lane_size  # the largest length of the part of an X that one short sum covers


cdef struct RoundedQuery:
    double scale  # t
    double inverse_scale
    double size  # |p| / t
    double error  # |f| / t
    double total  # the sum of Q


@cython.final
cdef class RoundedRows:
    cdef size_t columns, quads, fields
    cdef int top  # the largest code
    cdef double step
    cdef uint8_t[:, ::1] codes  # a row of `Panels` for each group
    cdef double[:, ::1] groups  # a `Group` in each row

    cdef void encode(self, size_t number, const float *block, double unit) noexcept nogil
    cdef void round_errors(self, Group *group, const float *squares, int *codes) noexcept nogil
    cdef void store(self, size_t number, size_t column, const int *codes) noexcept nogil
    cdef double lane_size(self) noexcept

    cdef inline Panels panels(self, size_t number) noexcept nogil:
        return Panels(&self.codes[number, 0], GROUP_PANELS, self.quads, self.fields)

    cdef inline Group *group(self, size_t number) noexcept nogil:
        return <Group *> &self.groups[number, 0]


cdef float *rotate(float *block, size_t columns, size_t rows) noexcept nogil
cdef RoundedQuery round_query(
    float *values, size_t columns, double length, double lane_size, int8_t *codes
) noexcept nogil


cdef inline double allowance(const Group *group, const RoundedQuery *query) noexcept nogil:
    """What turns a product of codes into the bound on p . y / (s t)."""
    return query.size * group.error + query.error * group.size - query.total * group.middle


cdef inline double bound(
    const Group *group, const RoundedQuery *query, int32_t product
) noexcept nogil:
    """The most that p . y can be, given the product of their codes."""
    return (product + allowance(group, query)) * group.scale * query.scale


cdef inline double usual_excess(const Group *group, const RoundedQuery *query) noexcept nogil:
    """By about how much `bound` exceeds p . y."""
    return query.size * group.mean_error * group.scale * query.scale


cdef inline int32_t threshold(
    const Group *group, const RoundedQuery *query, double needed
) noexcept nogil:
    """A product of codes that every row reaches whose `bound` is at least `needed`."""
    cdef double limit = 255 * 127 * (MAX_WIDTH + 1.0) + 1
    cdef double least = needed * group.inverse_scale * query.inverse_scale - allowance(group, query)
    return <int32_t> min(max(least - 2, -limit), limit)
