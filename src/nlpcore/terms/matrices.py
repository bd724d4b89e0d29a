"""Sparse and dense float32 matrices behind one interface, checked for the kernels."""

from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, Self, TypeAlias

import numpy as np

from nlpcore.core.arrays import (
    Float32s,
    Float64s,
    Int32s,
    Int64s,
    aligned_zeros,
    check_indices,
    check_offsets,
    own,
)
from nlpcore.core.errors import InputError
from nlpcore.core.sparse import is_sparse, well_formed
from nlpcore.core.storable import State
from nlpcore.core.threads import row_slices, run_chunks, slices
from nlpcore.terms import _products

MAX_WIDTH = 2**31 - 1
MAX_EMPTY_COLUMNS = 2**24

_LARGEST = 1e15  # squares must fit in float32
_PRODUCTS_AT_A_TIME = 1 << 23


def padded_zeros(rows: int, columns: int) -> Float32s:
    """A matrix of zeros whose width is rounded up to what the SIMD kernels need."""
    width = -(-columns // _products.LANES) * _products.LANES
    return aligned_zeros(rows * width, np.float32).reshape(rows, width)


def padded(matrix: Any) -> Float32s:
    result = padded_zeros(*matrix.shape)
    result[:, : matrix.shape[1]] = matrix
    return result


def column_sums(*factors: Float32s) -> Float64s:
    """The column sums of a matrix, or of a cell-wise product, added in blocks for precision."""
    formula, sums = ",".join(["ij"] * len(factors)) + "->j", np.zeros(factors[0].shape[1])
    for part in slices(len(factors[0]), 4096):
        sums += np.einsum(formula, *(factor[part] for factor in factors))
    return sums


def inverse(values: Float64s) -> Float64s:
    """1 / x, with 0 where x is 0."""
    return np.asarray(np.divide(1, values, out=np.zeros(values.shape), where=values > 0))


@dataclass(frozen=True, eq=False)
class Sparse:
    """A sparse matrix in CSR form. No row has a column twice."""

    offsets: Int64s
    terms: Int32s
    weights: Float32s
    width: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def norms(self) -> Float64s:
        return _products.norms(self.offsets, self.weights)

    def unit(self) -> Self:
        """Scale each row to length 1. A row of zeros stays as it is."""
        factors = inverse(self.norms()).repeat(np.diff(self.offsets))
        return replace(self, weights=(self.weights * factors).astype(np.float32))

    def times(self, matrix: Float32s) -> Float32s:
        """The product with a dense matrix, which must be `padded`."""
        if matrix.shape[0] != self.width or matrix.shape[1] % _products.LANES:
            raise ValueError("the matrices do not fit together")
        out = np.empty((len(self), matrix.shape[1]), np.float32)
        parts = row_slices(self.offsets, _PRODUCTS_AT_A_TIME // matrix.shape[1] + 1)
        run_chunks(lambda rows: _products.multiply(self, rows.start, matrix, out[rows]), parts)
        return out

    def transposed(self) -> Self:
        columns = self.plain().tocsc()
        offsets, terms = columns.indptr.astype(np.int64), columns.indices.astype(np.int32)
        return type(self)(offsets, terms, columns.data, len(self))

    def add_to(self, sums: Float32s, rows: Int64s, columns: Int64s, sign: float = 1) -> None:
        """Add ``sign`` times row ``rows[i]`` to column ``columns[i]`` of `sums`, for each i."""
        _products.add_rows(self, rows, columns.astype(np.int64), sign, sums)

    def plain(self) -> Any:
        """A copy as a SciPy array. The arrays are not shared, because SciPy sorts them in place."""
        from scipy.sparse import csr_array

        return csr_array(
            (self.weights, self.terms, self.offsets), (len(self), self.width), copy=True
        )


@dataclass(frozen=True, eq=False)
class Dense:
    values: Float32s

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def __len__(self) -> int:
        return len(self.values)

    def norms(self) -> Float64s:
        return _products.norms(
            np.arange(len(self) + 1, dtype=np.int64) * self.width, self.values.ravel()
        )

    def unit(self) -> Self:
        return type(self)((self.values * inverse(self.norms())[:, None]).astype(np.float32))

    def times(self, matrix: Float32s) -> Float32s:
        return self.values @ matrix

    def transposed(self) -> Self:
        return type(self)(self.values.T)

    def add_to(self, sums: Float32s, rows: Int64s, columns: Int64s, sign: float = 1) -> None:
        sums += sign * (grouping(columns, rows, sums.shape[1], len(self)) @ self.values).T

    def plain(self) -> Float32s:
        return self.values


Matrix: TypeAlias = Sparse | Dense


def grouping(groups: Any, rows: Any, group_count: int, row_count: int) -> Any:
    """An indicator matrix G, such that ``G @ matrix`` sums the matrix's rows by group."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows), np.float32), (groups, rows)), (group_count, row_count))


def is_matrix(data: Any) -> bool:
    """Whether `data` is a numeric matrix and not a collection of texts."""
    if is_sparse(data):
        return True
    if isinstance(data, list | tuple):
        first = next((row for row in data if not hasattr(row, "__len__") or len(row)), "")
        cell = first[0] if isinstance(first, list | tuple | np.ndarray) else first
        return isinstance(cell, int | float | np.number)
    if hasattr(data, "iloc"):  # a pandas table has a type for each column
        types = data.dtypes if data.ndim > 1 else [data.dtype]
        if len(data) and all(dtype.kind in "biuf" for dtype in types):
            return True
    shape = getattr(data, "shape", None if hasattr(data, "__len__") else (0, 0))
    if not (hasattr(data, "__array__") and (len(shape or ()) == 2 or isinstance(data, np.ndarray))):
        return False
    if (array := np.asarray(data)).dtype == object and array.ndim == 2:
        return any(isinstance(cell, Number) for cell in array[:1].flat) and not any(
            isinstance(cell, str) for cell in array[:1].flat
        )
    return array.dtype.kind in "biufc"


def as_matrix(data: Any, width: int | None = None) -> Matrix:
    """Check and convert a sparse or dense matrix. A flat array is taken as one row."""
    if hasattr(data, "columns") and hasattr(data, "sparse"):  # a pandas table of sparse columns
        data = data.sparse.to_coo()
    if hasattr(data, "iloc") and is_matrix(data) and np.asarray(data.iloc[:1]).dtype == object:
        data = data.to_numpy(np.float64, na_value=np.nan)
    matrix = (
        _as_sparse(data) if is_sparse(data) else Dense(_as_floats(np.atleast_2d(np.asarray(data))))
    )
    if isinstance(matrix, Dense) and (matrix.values.ndim != 2 or not matrix.width):
        found = f"the shape {np.shape(data)}"
        if not matrix.width:  # scikit-learn's checks ask for these words.
            found = f"0 feature(s) (shape={np.shape(data)}) while a minimum of 1 is required."
        raise InputError(f"expected a matrix with a row for each item, not {found}")
    if width not in (None, matrix.width):
        raise InputError(f"expected {width:,} columns, as in training, not {matrix.width:,}")
    return matrix


def check_width(width: int, values: int) -> None:
    """Refuse a matrix of mostly empty columns, since models take memory for every column."""
    if width > values + MAX_EMPTY_COLUMNS:
        raise InputError(
            f"the matrix has {width:,} columns for {values:,} values, and at most "
            f"{MAX_EMPTY_COLUMNS:,} more are allowed: drop the empty ones"
        )


def as_kind(matrix: Matrix, model: type[Matrix]) -> Any:
    if isinstance(matrix, model):
        return matrix
    from scipy.sparse import csr_array

    if isinstance(matrix, Dense):
        return as_matrix(csr_array(matrix.values))
    return as_matrix(matrix.plain().toarray())


def matrix_state(matrix: Matrix) -> State:
    return dict(vars(matrix))


def matrix_from(state: State) -> Matrix:
    if "values" in state:
        return as_matrix(state["values"])
    matrix = replace(Sparse(**state), weights=_as_floats(state["weights"]))
    check_width(matrix.width, len(matrix.terms))
    check_offsets(matrix.offsets, len(matrix.terms))
    check_indices("its column indices", matrix.terms, matrix.width)
    if len(matrix.weights) != len(matrix.terms) or _has_repeats(matrix):
        raise ValueError("its matrix has not one value for each cell")
    return matrix


def _as_sparse(data: Any) -> Sparse:
    if data.ndim > 2 or data.shape[-1] > MAX_WIDTH:
        raise InputError(f"expected rows of at most {MAX_WIDTH:,} columns, not {data.shape}")
    data = well_formed(data)
    rows = (data.reshape(1, -1) if data.ndim == 1 else data).tocsr()
    arrays = rows.indptr.astype(np.int64), np.array(rows.indices, np.int32), _as_floats(rows.data)
    matrix = Sparse(*arrays, rows.shape[1])
    if not _has_repeats(matrix):
        return matrix
    summed = matrix.plain()
    summed.sum_duplicates()
    return _as_sparse(summed)


def _has_repeats(matrix: Sparse) -> bool:
    return _products.has_repeats(matrix.offsets, matrix.terms, matrix.width)


def _as_floats(values: Any) -> Float32s:
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported: expected a matrix of real numbers")
    if values.dtype == object:
        values = values.astype(np.float64)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"expected a matrix of real numbers, not of {values.dtype}")
    if values.size and not -_LARGEST <= float(values.min()) <= float(values.max()) <= _LARGEST:
        raise InputError(f"the matrix has NaN, infinity or a number beyond {_LARGEST:g}")
    return own(values, np.float32)
