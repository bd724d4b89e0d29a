"""Arrays of unknown length that threads fill."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nlpcore.core._resizing import resize
from nlpcore.core.threads import Errands


class Appender:
    """Arrays that grow in place. The caller only allots each new part, and any thread writes it.

    Attributes:
        sizes: The items that have been allotted in each array.
    """

    def __init__(self, *dtypes: DTypeLike) -> None:
        self._dtypes = [np.dtype(dtype) for dtype in dtypes]
        self._memories = [bytearray() for _ in dtypes]
        self._writes = Errands()
        self.sizes = [0] * len(dtypes)

    def append(self, write: Callable[..., None], *sizes: int) -> None:
        """Add `sizes` items to the arrays. `write` gets a view of each new part, and keeps none."""
        starts = self.sizes
        stops = self.sizes = [start + size for start, size in zip(starts, sizes, strict=True)]
        for memory, dtype, stop in zip(self._memories, self._dtypes, stops, strict=True):
            if stop * dtype.itemsize > len(memory):
                self._writes.finish()  # The memory may move.
                resize(memory, max(stop * dtype.itemsize, 2 * len(memory)))
        self._writes.do(lambda: write(*self._views(starts, stops)))

    def finished(self) -> list[NDArray[Any]]:
        self._writes.finish()
        return self._views([0] * len(self.sizes), self.sizes)

    def close(self) -> None:
        self._writes.close()

    def _views(self, starts: list[int], stops: list[int]) -> list[NDArray[Any]]:
        return [
            np.frombuffer(memory, dtype, stop - start, start * dtype.itemsize)
            for memory, dtype, start, stop in zip(
                self._memories, self._dtypes, starts, stops, strict=True
            )
        ]
