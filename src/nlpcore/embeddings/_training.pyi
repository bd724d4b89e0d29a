from nlpcore.core.arrays import Float32s, Float64s, Int32s, Int64s, UInt32s

MAX_WINDOW: int
MAX_NEGATIVE: int
BREAK: int

def alias_table(weights: Float64s) -> UInt32s: ...

class Trainer:
    def __init__(
        self,
        inputs: Float32s,
        outputs: Float32s,
        rows: Int32s,
        bars: Int64s,
        noise: UInt32s,
        window: int,
        negative: int,
        is_cbow: bool,
    ) -> None: ...
    def train(
        self, tokens: Int32s, rate: float, last_rate: float, seed: int
    ) -> tuple[float, int]: ...
