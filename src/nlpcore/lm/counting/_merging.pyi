from typing import Any

from numpy.typing import NDArray

from nlpcore.core.arrays import Int64s, UInt32s, UInt64s

def merge_runs(
    keys: UInt64s, counts: UInt32s, suffixes: UInt32s, bounds: Int64s
) -> tuple[list[NDArray[Any]], UInt32s]: ...
