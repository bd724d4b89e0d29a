from nlpcore.core.arrays import Float32s, Int32s, Int64s
from nlpcore.topics._turns import Turns

class Chain:
    def __init__(
        self,
        tokens: Int32s,
        starts: Int64s,
        document_counts: Float32s,
        word_counts: Float32s,
        totals: Int32s,
    ) -> None: ...
    def advance(self, turns: Turns, alpha: Float32s, betas: Float32s, seed: int) -> None: ...
