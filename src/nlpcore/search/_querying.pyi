from collections.abc import Iterator
from typing import Any

from nlpcore.core.arrays import Float64s, UInt8s
from nlpcore.search.documents import Documents, Id
from nlpcore.text._strings import Tokens
from nlpcore.text._word_table import WordTable
from nlpcore.vectors._rows import Frequency
from nlpcore.vectors.postings import Postings

class Hit:
    @property
    def id(self) -> Id: ...
    @property
    def score(self) -> float: ...
    @property
    def relevance(self) -> float: ...
    @property
    def quality(self) -> float: ...
    @property
    def text(self) -> str | None: ...
    @property
    def fields(self) -> dict[str, Any]: ...
    def __iter__(self) -> Iterator[Any]: ...

class Searcher:
    def __init__(
        self,
        postings: Postings,
        documents: Documents,
        table: WordTable,
        factors: Float64s,
        frequency: Frequency,
        normalises: bool,
    ) -> None: ...
    def search(self, queries: Tokens, k: int, allowed: UInt8s | None) -> list[list[Hit]]: ...
    def weights(self, queries: Tokens) -> dict[int, float]: ...
