from enum import IntEnum

from nlpcore.core.arrays import Float32s, Int32s, UInt8s, UInt32s
from nlpcore.core.strings import Tokens

class Role(IntEnum):
    SUPPORTING = ...
    OPTIONAL = ...
    REQUIRED = ...
    EXCLUDED = ...

class Queries:
    def __init__(
        self,
        tokens: Tokens,
        weights: Float32s | None = None,
        roles: UInt8s | None = None,
        shapes: Int32s | None = None,
        offsets: UInt32s | None = None,
    ) -> None: ...
