"""Directed graphs with weights."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nlpcore.core import _indexing
from nlpcore.core.arrays import (
    Float64s,
    Int32s,
    Int64s,
    check_indices,
    check_offsets,
    offsets_of,
    read_only,
)
from nlpcore.core.checks import check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.core.storable import State, Storable
from nlpcore.graph._arranging import by_target
from nlpcore.graph.edges import Edges, number_integers
from nlpcore.text.labels import number_samples

MAX_NODES = 2**31 - 2


class Graph(Storable):
    """Make one with `read` or one of the methods ``from_...``. Repeated edges add their weights.

    Attributes:
        nodes: What each node is called. Integers are in ascending order, and anything else in
            order of first occurrence.
    """

    def __init__(
        self, nodes: NDArray[Any], offsets: Int64s, sources: Int32s, weights: Float64s | None
    ) -> None:
        """The edges into node i come from ``sources[offsets[i]:offsets[i + 1]]``."""
        self.nodes, self._offsets, self._sources, self._weights = (
            read_only(nodes),
            offsets,
            sources,
            weights,
        )

    @classmethod
    def read(
        cls,
        path: PathLike,
        *,
        directed: bool = True,
        header: bool | None = None,
        weighted: bool | None = None,
        adjacency: bool = False,
        encoding: str = "utf-8",
    ) -> Self:
        """Read a file with a source, a target and perhaps a weight on each line.

        Args:
            path: It may be compressed. Tabs, semicolons, commas, bars or spaces separate its cells,
                and a line that starts with ``#`` or ``%`` is a comment.
            directed: If not, each edge goes both ways.
            header: Whether the first line names the columns. By default it does if it has names
                such as source and target, or words where the other lines have numbers.
            weighted: Whether there are weights. By default a third column without a name has them,
                or one that is named weight, count or value.
            adjacency: Whether each line is a source and all its targets.
            encoding: That of the file.
        """
        from nlpcore.graph.edge_files import read_edges

        return cls._of(read_edges(path, encoding, header, weighted, adjacency), directed)

    @classmethod
    def from_edges(
        cls,
        sources: Iterable[Hashable],
        targets: Iterable[Hashable],
        weights: ArrayLike | None = None,
        *,
        nodes: int | Iterable[Hashable] | None = None,
        directed: bool = True,
    ) -> Self:
        """With the nodes that the edges have, or else `nodes`: a list, or n for 0 to n - 1."""
        ends = [_as_array(column) for column in (sources, targets)]
        if len(ends[0]) != len(ends[1]):
            raise InputError(f"there are {len(ends[0]):,} sources and {len(ends[1]):,} targets")
        if isinstance(nodes, Integral):
            nodes = np.arange(check_integer("nodes", nodes, 0, MAX_NODES))
        listed = _as_array(() if nodes is None else nodes)  # type: ignore[arg-type]
        if nodes is None and all(end.dtype.kind in "iu" for end in ends):
            names, ends = number_integers(
                [end.astype(np.int64, casting="same_kind") for end in ends]
            )
        else:
            together = np.column_stack([end.astype(object) for end in ends]).ravel()
            ids, values = number_samples([*listed.tolist(), *together.tolist()])
            if not np.array_equal(ids[: len(listed)], np.arange(len(listed))):
                raise InputError("nodes has a node twice")
            if nodes is not None and len(values) > len(listed):
                raise InputError(f"{values[len(listed)]!r} has an edge, but is not among nodes")
            names, ends = _as_array(values), [ids[len(listed) + side :: 2] for side in (0, 1)]
        checked = None if weights is None else np.array(weights, np.float64)
        if checked is not None and checked.shape != ends[0].shape:
            raise InputError(f"expected {len(ends[0]):,} weights, one for each edge")
        return cls._of(Edges(names, ends[0], ends[1], checked), directed)

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """From a square matrix, sparse or not, whose [i, j] is the weight of the edge i to j."""
        from scipy.sparse import coo_array

        cells = coo_array(matrix)
        if cells.ndim != 2 or cells.shape[0] != cells.shape[1]:
            raise InputError(f"the matrix of a graph is square, unlike {cells.shape}")
        size = check_integer("the number of nodes", cells.shape[0], 0, MAX_NODES)
        weights = (
            None if (cells.data == 1).all() else cells.data.astype(np.float64, casting="same_kind")
        )
        return cls._of(Edges(np.arange(size), cells.row, cells.col, weights), True)

    @classmethod
    def from_networkx(cls, graph: Any, weight: str | None = "weight") -> Self:
        """From any of its four kinds of graph. An edge without the attribute `weight` weighs 1."""
        edges = list(graph.edges(data=weight or "", default=1))
        sources, targets, weights = ([edge[part] for edge in edges] for part in range(3))
        return cls.from_edges(
            sources, targets, weights, nodes=list(graph), directed=graph.is_directed()
        )

    @property
    def n_edges(self) -> int:
        return len(self._sources)

    def to_scipy(self) -> Any:
        """The inverse of `from_scipy`, as a CSR array."""
        from scipy.sparse import csc_array

        weights = np.ones(self.n_edges) if self._weights is None else self._weights
        matrix = csc_array((weights, self._sources, self._offsets), (len(self), len(self))).tocsr()
        matrix.sum_duplicates()
        return matrix

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"<Graph of {len(self):,} nodes and {self.n_edges:,} edges>"

    @classmethod
    def _of(cls, edges: Edges, directed: bool) -> Self:
        given = np.zeros(0) if edges.weights is None else edges.weights
        if (is_wrong := ~((given >= 0) & (given < np.inf))).any():
            at = is_wrong.argmax()
            source, target = edges.nodes[[edges.sources[at], edges.targets[at]]].tolist()
            raise InputError(
                f"the edge from {source!r} to {target!r} weighs {given[at]}: "
                "a weight is a finite number of at least 0"
            )
        nodes, sources, targets, weights = edges if directed else edges.both_ways()
        sources, targets = (np.ascontiguousarray(end, np.int32) for end in (sources, targets))
        offsets = offsets_of(_occurrences(targets, len(nodes)))
        graph = cls(nodes, offsets, *by_target(sources, targets, weights, offsets))
        _ = graph._out_weights  # which may object
        return graph

    @cached_property
    def _out_weights(self) -> Float64s:
        if self._weights is None:
            return _occurrences(self._sources, len(self)).astype(np.float64)
        sums = np.bincount(self._sources, self._weights, len(self)).astype(np.float64)
        if ((sums > 1e300) | ((sums > 0) & (sums < 1e-300))).any():
            raise InputError("the weights out of a node must add up to 0, or to 1e-300 to 1e300")
        return sums

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {node: index for index, node in enumerate(self.nodes.tolist())}

    def _state(self) -> State:
        nodes = self.nodes.tolist() if self.nodes.dtype == object else self.nodes
        return {
            "nodes": nodes,
            "offsets": self._offsets,
            "sources": self._sources,
            "weights": self._weights,
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        graph = cls(_as_array(state.pop("nodes")), **state)
        check_offsets(graph._offsets, graph.n_edges)
        check_indices("sources", graph._sources, len(graph))
        has_weights = graph._weights is None or len(graph._weights) == graph.n_edges
        if len(graph._offsets) != len(graph) + 1 or not has_weights:
            raise ValueError("its arrays do not fit together")
        return graph

    def save(self, path: PathLike) -> None:
        """Write a model file. The nodes must be strs or numbers."""
        if self.nodes.dtype == object and not all(
            isinstance(n, str | int | float) for n in self.nodes
        ):
            raise TypeError("only a graph whose nodes are strs or numbers can be saved")
        super().save(path)


def _as_array(values: Iterable[Hashable]) -> NDArray[Any]:
    """Of integers if they all are, and otherwise of the objects themselves."""
    if isinstance(values, str):
        raise TypeError("expected a list of nodes, not one str")
    if hasattr(values, "__array__") and (array := np.asarray(values)).ndim == 1:
        if array.dtype.kind in "iu" and not (len(array) and array.max() >= 2**63):
            return array
        values = array.tolist()
    items = list(values)
    is_integral = all(isinstance(x, Integral) and -(2**63) <= int(x) < 2**63 for x in items)
    return np.fromiter(items, np.int64 if is_integral else object, len(items))


def _occurrences(ids: Int32s, size: int) -> NDArray[np.integer[Any]]:
    if len(ids) >= 2**32:
        return np.bincount(ids, minlength=size)
    counts = np.zeros(size, np.uint32)
    _indexing.increment(counts, ids.view(np.uint32))
    return counts
