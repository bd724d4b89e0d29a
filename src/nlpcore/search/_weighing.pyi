from enum import IntEnum

from nlpcore.core.arrays import Float64s, Int64s
from nlpcore.search._reading import Reader
from nlpcore.search.ranking import Scoring

class Method(IntEnum):
    BM25 = ...
    COSINE = ...
    SUBLINEAR = ...
    TEXTBOOK = ...

class Weigher:
    def __init__(
        self,
        reader: Reader,
        boosts: Float64s | None,
        scoring: Scoring,
        mean_length: float,
        least_boost: float,
    ) -> None: ...
    def fill(self, first: int, end: int) -> None: ...

def sums_of_squares(reader: Reader, method: Method, dfs: Int64s, documents: int) -> Float64s: ...
