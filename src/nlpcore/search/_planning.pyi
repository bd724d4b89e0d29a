from collections.abc import Sequence
from enum import IntEnum

from nlpcore.core.arrays import Float32s, UInt8s
from nlpcore.core.strings import Tokens

class Role(IntEnum):
    SUPPORTING = ...
    OPTIONAL = ...
    REQUIRED = ...
    EXCLUDED = ...

class Queries:
    def __init__(
        self, tokens: Tokens, weights: Float32s | None = None, roles: UInt8s | None = None
    ) -> None: ...

def parsed_query(
    clauses: Sequence[tuple[Sequence[str], Sequence[int], int, bool, Role, float]],
) -> Queries: ...
