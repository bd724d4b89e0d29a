from typing import Any

from numpy.typing import NDArray

from nlpcore.core.arrays import Int64s, UInt32s

def take(values: NDArray[Any], indices: UInt32s) -> NDArray[Any]: ...
def increment(counts: UInt32s, indices: UInt32s, is_shared: bool = False) -> None: ...
def group_by_window(
    indices: UInt32s, window_bits: int, windows: int
) -> tuple[UInt32s, UInt32s, Int64s]: ...
