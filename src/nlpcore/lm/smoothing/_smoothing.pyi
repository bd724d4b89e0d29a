from nlpcore.core.arrays import Float32s, Float64s, Int64s, UInt8s, UInt32s
from nlpcore.lm.smoothing.estimation import Formula

def tally_counts(counts: UInt32s, largest: int) -> Int64s: ...
def log10(values: Float64s) -> Float32s: ...
def smooth(
    parents: UInt32s,
    counts: UInt32s,
    kept: UInt8s,
    lower: Float64s,
    formula: Formula,
    vocabulary_size: int,
) -> tuple[Float64s, Float64s]: ...
