"""Stochastic dual coordinate ascent (Hsieh et al. 2008; Shalev-Shwartz and Zhang 2013).

It minimises |W|^2 / 2 + C x the sum of loss(x_i W). The minimum has the form W = the sum of
x_i' a_i, with a row a_i of dual variables for each example. A step moves one a_i towards its
best value given all the others, for every class at once. It needs no learning rate: adding d to
a_i adds q d to the example's own scores, where q = |x_i|^2.
"""

from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t

from nlpcore.core._native cimport prefetch
from nlpcore.core._simd cimport Rows, simd
from nlpcore.core._views cimport start_of
from nlpcore.linear.losses cimport HINGE, ONE, SOFTMAX, Loss, mark_classes, sigmoids, softmax

import numpy as np


cdef struct Step:
    size_t classes
    float softness  # 1 / C
    float square  # q
    const float *targets  # 1 for the example's classes, and 0 for the others
    const float *duals
    float *scores  # These are overwritten.
    float *change  # d


def ascend(
    examples, const int64_t[::1] order, Loss loss, float cost, float bias, float least_change,
    float[:, ::1] weights, float[:, ::1] duals,
):
    """Take a step on each example in `order`, unless the sum of |d| is below `least_change`.

    Each example also has a constant feature with the value `bias`, whose weights are the last row.
    """
    cdef const int64_t[::1] offsets = examples.offsets, label_offsets = examples.targets.offsets
    cdef const int32_t[::1] features = examples.features, labels = examples.targets.labels
    cdef const float[::1] values = examples.values, squares = examples.squares
    cdef size_t width = weights.shape[1], classes = examples.targets.classes, k, label_count
    cdef float[:, ::1] scratch = np.zeros((3, width), np.float32)
    cdef float *table = &weights[0, 0]
    cdef float *intercepts = &weights[weights.shape[0] - 1, 0]
    cdef float *targets = &scratch[0, 0]
    cdef Step step = Step(classes, 1 / cost, 0, targets, NULL, &scratch[1, 0], &scratch[2, 0])
    cdef const int32_t *own_labels
    cdef Py_ssize_t turn, i, coming
    cdef float moved
    cdef Rows rows
    with nogil:
        for turn in range(order.shape[0]):
            i, coming = order[turn], order[min(turn + 2, order.shape[0] - 1)]
            prefetch(start_of(features) + offsets[coming])
            prefetch(start_of(values) + offsets[coming])
            prefetch(&duals[coming, 0])
            rows = row_at(start_of(features), start_of(values), &offsets[i])
            for k in range(width):
                step.scores[k] = bias * intercepts[k]
            simd().sum_rows(&rows, table, width, step.scores)

            own_labels = start_of(labels) + label_offsets[i]
            label_count = label_offsets[i + 1] - label_offsets[i]
            step.square, step.duals = squares[i] + bias * bias, &duals[i, 0]
            mark_classes(own_labels, label_count, 1, targets)
            if loss == HINGE:
                hinge_step(step)
            elif loss == SOFTMAX:
                softmax_step(step)
            else:
                logistic_step(step)
            mark_classes(own_labels, label_count, 0, targets)

            moved = 0
            for k in range(classes):
                moved += fabsf(step.change[k])
            if moved > least_change:
                simd().add_to_rows(&rows, step.change, table, width)
                for k in range(classes):
                    duals[i, k] += step.change[k]
                    intercepts[k] += bias * step.change[k]


cdef inline void hinge_step(Step step) noexcept nogil:
    """The exact step. With y = 1 or -1, the best a is 2 C y max(0, 1 - y score)."""
    cdef float ridge = <float> 0.5 * step.softness, rate = ONE / (step.square + ridge), y, best
    cdef size_t k
    for k in range(step.classes):
        y = step.targets[k] + step.targets[k] - ONE
        best = y * step.duals[k] + rate * (ONE - y * (step.scores[k] + ridge * step.duals[k]))
        step.change[k] = y * <float> 0.5 * (best + fabsf(best)) - step.duals[k]


cdef inline void logistic_step(Step step) noexcept nogil:
    """The best a is C (target - p), so a stands for a probability r = target - a / C.

    The step solves r - d / C = sigmoid(score + q d) with a slope h that is at least the sigmoid's
    anywhere between r and p, and therefore never overshoots: d = C (r - p) / (1 + C q h).
    """
    cdef float implied, p, nearest
    cdef size_t k
    sigmoids(step.scores, step.classes)
    for k in range(step.classes):
        implied, p = step.targets[k] - step.duals[k] * step.softness, step.scores[k]
        nearest = min(max(<float> 0.5, min(implied, p)), max(implied, p))
        step.change[k] = (implied - p) / (step.softness + step.square * nearest * (ONE - nearest))


cdef inline void softmax_step(Step step) noexcept nogil:
    """As `logistic_step`, with h = max(r, p) as the slope of each class's exponential.

    The normaliser moves too, by the amount m for which the changes add up to 0:
    d = C (r - p + h m) / (1 + C q h).
    """
    cdef float implied, slope, damping, shift, changes = 0, slopes = 0
    cdef size_t k
    softmax(step.scores, step.classes)
    for k in range(step.classes):
        implied = step.targets[k] - step.duals[k] * step.softness
        slope = max(implied, step.scores[k])
        damping = ONE / (step.softness + step.square * slope)
        step.change[k], step.scores[k] = (implied - step.scores[k]) * damping, slope * damping
    for k in range(step.classes):
        changes += step.change[k]
        slopes += step.scores[k]
    shift = -changes / slopes
    for k in range(step.classes):
        step.change[k] += shift * step.scores[k]


def sum_by_class(examples, const int64_t[::1] order, float[:, ::1] sums, double[::1] totals):
    """Add each example in `order` to the columns of its classes, and to the last column.

    `totals` gets the sums of the columns.
    """
    cdef const int64_t[::1] offsets = examples.offsets, label_offsets = examples.targets.offsets
    cdef const int32_t[::1] features = examples.features, labels = examples.targets.labels
    cdef const float[::1] values = examples.values
    cdef Py_ssize_t turn, i, label, column, at
    cdef double total
    with nogil:
        for turn in range(order.shape[0]):
            i = order[turn]
            for label in range(label_offsets[i], label_offsets[i + 1] + 1):
                column = labels[label] if label < label_offsets[i + 1] else sums.shape[1] - 1
                total = 0
                for at in range(offsets[i], offsets[i + 1]):
                    sums[features[at], column] += values[at]
                    total += values[at]
                totals[column] += total


def pool_rows(
    const int64_t[::1] offsets, const int32_t[::1] features, const float[::1] values,
    const int64_t[::1] chosen, const float[:, ::1] weights,
):
    """The products of some rows of a sparse matrix with `weights`.

    Unlike `Sparse.times`, it takes weights of any width, since padding would make a model of two
    classes four times as large.
    """
    result = np.zeros((chosen.shape[0], weights.shape[1]), np.float32)
    cdef float[:, ::1] out = result
    cdef Py_ssize_t turn, i
    cdef Rows rows
    with nogil:
        for turn in range(chosen.shape[0]):
            i = chosen[turn]
            rows = row_at(start_of(features), start_of(values), &offsets[i])
            simd().sum_rows(&rows, &weights[0, 0], weights.shape[1], &out[turn, 0])
    return result


cdef inline Rows row_at(
    const int32_t *features, const float *values, const int64_t *offset
) noexcept nogil:
    cdef size_t count = offset[1] - offset[0]
    return Rows(features + offset[0], values + offset[0], count, count)
