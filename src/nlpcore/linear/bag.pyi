from nlpcore.core.arrays import Float32s
from nlpcore.core.strings import Tokens
from nlpcore.linear.hasher import Hasher
from nlpcore.linear.row_table import RowTable

class Bag:
    def __init__(self, hasher: Hasher, table: RowTable) -> None: ...
    def pool(
        self, texts: Tokens, first: int, stop: int, result: Float32s | None = None
    ) -> Float32s: ...
