from nlpcore.core.arrays import Int64s
from nlpcore.core.columns import Column

WORDS_PER_POSTING: float

class Matcher:
    def __init__(
        self,
        threshold: float,
        band_size: int,
        settled: int,
        lists_pairs: bool,
        pieces: list[Column],
        prefixes: Int64s,
        postings: int,
    ) -> None: ...
    def match(self, later: Int64s | None = None) -> None: ...
    def pairs(self) -> Int64s: ...
