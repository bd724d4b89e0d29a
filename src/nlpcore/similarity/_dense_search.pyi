from nlpcore.core.arrays import Float32s, Float64s, Int64s
from nlpcore.terms.matrices import Dense

MAX_COLUMNS: int
CACHED_CELLS: int

class DenseSearch:
    def __init__(self, rows: Float32s, factors: Float64s, is_cosine: bool) -> None: ...
    def search(
        self, queries: Dense, first: int, end: int, k: int, least: float, looks_ahead: bool
    ) -> tuple[Int64s, Int64s, Float32s]: ...
