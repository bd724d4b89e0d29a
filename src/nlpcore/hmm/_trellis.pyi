from nlpcore.core.arrays import Float64s, Int32s, Int64s

class Trellis:
    def __init__(
        self, start: Float64s, transitions: Float64s, emitted: Float64s, in_logs: bool
    ) -> None: ...
    @property
    def width(self) -> int: ...
    def score(self, symbols: Int32s, offsets: Int64s, scores: Float64s) -> None: ...
    def decode(self, symbols: Int32s, offsets: Int64s, scores: Float64s, paths: Int32s) -> None: ...
    def smooth(
        self,
        symbols: Int32s,
        offsets: Int64s,
        scores: Float64s,
        states: Float64s,
        transitions: Float64s | None = None,
        starts: Float64s | None = None,
    ) -> None: ...
