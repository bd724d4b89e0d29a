from nlpcore.core.arrays import Float64s, Int32s, Int64s, UInt32s

def count_ends(
    sources: Int32s, targets: Int32s, out_degrees: UInt32s, in_degrees: UInt32s
) -> None: ...
def scatter(
    sources: Int32s,
    targets: Int32s,
    weights: Float64s | None,
    numbers: Int32s,
    cursors: UInt32s,
    sorted_sources: Int32s,
    sorted_weights: Float64s | None,
) -> None: ...
def components(offsets: Int64s, sources: Int32s) -> tuple[Int32s, Int32s]: ...
