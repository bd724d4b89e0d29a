"""From the pooled rows of a text to its scores, its probabilities and its best classes."""

cimport cython
from libc.math cimport INFINITY, expf
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from nlpcore.core._simd cimport FLOAT_LANES, simd
from nlpcore.core._topk cimport TopK, topk_entry, topk_index, topk_offer, topk_score, topk_sort
from nlpcore.core._views cimport start_of
from nlpcore.core.scratch cimport ScratchPool
from nlpcore.linear.losses cimport sigmoids, softmax

import numpy as np

cdef enum:
    STEP_RANGE = 8  # fastText's sigmoid is 0 or 1 beyond this,
    STEPS_PER_UNIT = 32  # and has this many steps in each unit between.


@cython.final
cdef class Ranking:
    """Scratch memory for one text. `Head.rank` reads `pooled`, and writes the two `best` arrays."""

    def __cinit__(self, shape):
        width, classes = shape
        self.pooled = np.zeros(width + FLOAT_LANES, np.float32)
        self.scores, self.probabilities = np.zeros((2, classes), np.float32)
        self.best_probabilities = np.zeros(classes, np.float32)
        self.heap, self.best = np.zeros(classes, np.uint64), np.zeros(classes, np.int32)
        self.stack = np.zeros(2 * classes * sizeof(Branch) // 4, np.int32)


@cython.final
cdef class Head:
    """The scores are ``output @ pooled + intercepts``, or without `output` ``pooled + intercepts``.

    `floor` is added to each probability, and under `TREE` at each node, as fastText does. With n
    classes, node n + i of that tree has score i and ``children[i]``, the second of which gets the
    sigmoid. Nodes below n are classes, and the last node is the root.
    """

    def __cinit__(self, link, intercepts not None, output, children, float floor):
        self.link, self.floor = Link(link), floor
        self.intercepts, self.classes = intercepts, len(intercepts)
        self.has_output, self.every_class = output is not None, np.arange(self.classes, dtype="i4")
        self.width = output.shape[1] if self.has_output else self.classes
        rows = len(output) if self.has_output else len(intercepts)
        if not self.classes or not self.width or rows != len(intercepts):
            raise ValueError("its output weights do not fit its classes")
        if self.has_output:
            padding = (FLOAT_LANES - self.width % FLOAT_LANES) % FLOAT_LANES
            self.output = np.pad(output, [(0, 0), (0, padding)])
        if self.link == TREE:
            self.children = check_tree(children, self.classes)
        self.rankings = ScratchPool(Ranking, (self.width, self.classes))

    def scores(self, const float[:, ::1] pooled not None):
        """The score of each class, or under `TREE` the logarithm of its probability."""
        if self.link == TREE:
            return np.log(self.probabilities(pooled).clip(np.finfo(np.float32).tiny))
        return every_row(self, pooled, False)

    def probabilities(self, const float[:, ::1] pooled not None):
        return every_row(self, pooled, True)

    def top(
        self, const float[:, ::1] pooled not None, size_t k, float threshold,
        const uint8_t[::1] is_wanted,
    ):
        """The `k` best of the wanted classes, best first, and their probabilities.

        Where fewer reach the threshold, -1 fills the row.
        """
        if <size_t> pooled.shape[1] != self.width or not 0 < k <= self.classes:
            raise ValueError("the rows or k do not fit the model")
        class_array = np.full((pooled.shape[0], k), -1, np.int32)
        probability_array = np.zeros((pooled.shape[0], k), np.float32)
        cdef int32_t[:, ::1] classes = class_array
        cdef float[:, ::1] probabilities = probability_array
        if is_wanted is not None and self.link == TREE:
            is_wanted = with_ancestors(self, is_wanted)
        cdef const uint8_t *mask = NULL if is_wanted is None else start_of(is_wanted)
        cdef Ranking ranking = self.rankings.take()
        cdef Py_ssize_t row
        cdef size_t count, i
        with nogil:
            for row in range(pooled.shape[0]):
                memcpy(&ranking.pooled[0], &pooled[row, 0], self.width * sizeof(float))
                count = self.rank(ranking, k, threshold, mask)
                for i in range(count):
                    classes[row, i] = ranking.best[i]
                    probabilities[row, i] = ranking.best_probabilities[i]
        self.rankings.put_back(ranking)
        return class_array, probability_array

    cdef size_t rank(
        self, Ranking ranking, size_t k, float threshold, const uint8_t *is_wanted
    ) noexcept nogil:
        """Find up to `k` classes whose probability reaches `threshold`, and return their number."""
        cdef TopK top = TopK(&ranking.heap[0], 0, k)
        cdef const float *probabilities = &ranking.probabilities[0]
        # Scores tell apart what probabilities round together. fastText breaks ties by the last.
        cdef const float *keys = probabilities if self.link == STEPPED else &ranking.scores[0]
        cdef uint32_t reversal = ~0u if self.link == STEPPED else 0
        cdef size_t i
        if self.link == TREE:
            search_tree(self, ranking, &top, threshold + self.floor, is_wanted)
        else:
            find_probabilities(self, ranking)
            for i in range(self.classes):
                if not probabilities[i] < threshold and (is_wanted == NULL or is_wanted[i]):
                    topk_offer(&top, topk_entry(keys[i], i ^ reversal))
        topk_sort(&top)
        for i in range(top.size):
            ranking.best[i] = topk_index(top.entries[i]) ^ reversal
            ranking.best_probabilities[i] = probabilities[ranking.best[i]]
            if self.link != TREE:
                ranking.best_probabilities[i] += self.floor
        return top.size


cdef every_row(Head head, const float[:, ::1] pooled, bint are_probabilities):
    if <size_t> pooled.shape[1] != head.width:
        raise ValueError("the rows do not fit the model")
    result = np.empty((pooled.shape[0], head.classes), np.float32)
    cdef float[:, ::1] out = result
    cdef Ranking ranking = head.rankings.take()
    cdef const float *found = &ranking.probabilities[0] if are_probabilities else &ranking.scores[0]
    cdef float floor = head.floor if are_probabilities and head.link != TREE else 0
    cdef Py_ssize_t row
    cdef size_t i
    with nogil:
        for row in range(pooled.shape[0]):
            memcpy(&ranking.pooled[0], &pooled[row, 0], head.width * sizeof(float))
            if head.link == TREE:
                search_tree(head, ranking, NULL, -INFINITY, NULL)
            else:
                find_probabilities(head, ranking)
            for i in range(head.classes):
                out[row, i] = found[i] + floor
    head.rankings.put_back(ranking)
    return result


cdef inline void find_scores(Head head, Ranking ranking, size_t first, size_t count) noexcept nogil:
    cdef float *scores = &ranking.scores[first]
    cdef const float *products = scores if head.has_output else &ranking.pooled[first]
    cdef const float *intercepts = &head.intercepts[first]
    cdef size_t i
    if head.has_output:
        simd().pair_products(
            &ranking.pooled[0], &head.every_class[first], count, &head.output[0, 0],
            head.output.shape[1], scores,
        )
    for i in range(count):
        scores[i] = products[i] + intercepts[i]


cdef void find_probabilities(Head head, Ranking ranking) noexcept nogil:
    """Write the scores, and the probabilities without the floor."""
    cdef float *values = &ranking.probabilities[0]
    cdef size_t i
    find_scores(head, ranking, 0, head.classes)
    memcpy(values, &ranking.scores[0], head.classes * sizeof(float))
    if head.link == EXCLUSIVE:
        softmax(values, head.classes)
        return
    if head.link == STEPPED:
        for i in range(head.classes):
            if -STEP_RANGE <= values[i] <= STEP_RANGE:
                values[i] = <int> ((values[i] + STEP_RANGE) * STEPS_PER_UNIT)
                values[i] = values[i] / STEPS_PER_UNIT - STEP_RANGE
            else:
                values[i] *= INFINITY
    sigmoids(values, head.classes)


cdef void search_tree(
    Head head, Ranking ranking, TopK *top, float least, const uint8_t *is_wanted
) noexcept nogil:
    """Visit the likelier child first, and leave a branch that cannot reach `least` or enter `top`.

    `is_wanted` covers the inner nodes too. Each class that is reached gets its probability.
    Damaged weights may make that NaN.
    """
    cdef Branch *stack = <Branch *> &ranking.stack[0]
    cdef int32_t classes = head.classes, inner
    cdef size_t size = 1, second_at
    cdef Branch branch
    cdef float second
    stack[0] = Branch(2 * classes - 2, 1)
    while size:
        size -= 1
        branch = stack[size]
        if branch.probability < least or (is_wanted != NULL and not is_wanted[branch.node]):
            continue
        if branch.node < classes:
            ranking.probabilities[branch.node] = branch.probability
            if top != NULL:
                topk_offer(top, topk_entry(branch.probability, branch.node))
                least = topk_score(top.entries[0]) if top.size == top.capacity else least
            continue
        inner = branch.node - classes
        find_scores(head, ranking, inner, 1)
        second = 1 / (1 + expf(-ranking.scores[inner]))
        second_at = ranking.scores[inner] > 0  # So the next node need not wait for the sigmoid.
        stack[size + second_at] = Branch(
            head.children[inner, 1], branch.probability * (second + head.floor)
        )
        stack[size + 1 - second_at] = Branch(
            head.children[inner, 0], branch.probability * (1 - second + head.floor)
        )
        size += 2


cdef with_ancestors(Head head, const uint8_t[::1] is_wanted):
    """Extend a mask of classes to the inner nodes above them, which come after their children."""
    result = np.empty(2 * head.classes - 1, np.uint8)
    cdef uint8_t[::1] mask = result
    cdef size_t inner
    mask[:head.classes] = is_wanted
    for inner in range(head.classes - 1):
        mask[head.classes + inner] = mask[head.children[inner, 0]] | mask[head.children[inner, 1]]
    return result


cdef check_tree(children, size_t classes):
    is_tree = (
        children.shape == (classes - 1, 2)
        and np.array_equal(np.sort(children, None), np.arange(2 * classes - 2))
        and (children < np.arange(classes, 2 * classes - 1)[:, None]).all()
    )
    if not is_tree:
        raise ValueError("its classes do not form a tree")
    return children
