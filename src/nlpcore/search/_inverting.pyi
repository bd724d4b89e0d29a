from typing import Any

from numpy.typing import NDArray

from nlpcore.core.arrays import Int32s, Int64s
from nlpcore.core.strings import Strings

MAX_POSITIONS: int

def check_size(size: int) -> None: ...
def new_arrays(
    terms: int, spelled: int, postings: int, positions: int
) -> tuple[NDArray[Any], ...]: ...

class Inversion:
    def __init__(self, words: Strings, ids: Int32s, places: Int32s, sizes: Int64s) -> None: ...
    def arrays(self) -> tuple[NDArray[Any], ...]: ...
