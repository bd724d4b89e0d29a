from collections.abc import Sequence

from nlpcore.core.arrays import UInt32s
from nlpcore.search._reading import Reader
from nlpcore.search.inverted import Inverted

class Sources:
    def __init__(
        self, readers: Sequence[Reader], first_rows: Sequence[int], row_starts: UInt32s
    ) -> None: ...

class Range:
    @property
    def sizes(self) -> tuple[int, int, int, int]: ...
    def __init__(self, sources: Sources, low: int, high: int) -> None: ...
    def write(self, merged: Inverted, sizes_before: Sequence[int]) -> None: ...
