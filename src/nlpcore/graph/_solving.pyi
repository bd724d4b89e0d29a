from nlpcore.core.arrays import Float64s, Int32s, Int64s

class Solver:
    def __init__(
        self,
        offsets: Int64s,
        sources: Int32s,
        weights: Float64s | None,
        restart: Float64s,
        shares: Float64s,
    ) -> None: ...
    @property
    def ranks(self) -> Float64s: ...
    @property
    def sent(self) -> Float64s: ...
    def receive(self, first: int, out: Float64s) -> None: ...
    def solve_components(
        self, order: Int32s, starts: Int32s, allowed: float, most: int
    ) -> bool: ...
