from nlpcore.core.arrays import Float32s, Float64s, Int32s, Int64s
from nlpcore.linear.batch_training import Examples
from nlpcore.linear.losses import Loss

def ascend(
    examples: Examples,
    order: Int64s,
    loss: Loss,
    cost: float,
    bias: float,
    least_change: float,
    weights: Float32s,
    duals: Float32s,
) -> None: ...
def sum_by_class(examples: Examples, order: Int64s, sums: Float32s, totals: Float64s) -> None: ...
def pool_rows(
    offsets: Int64s, features: Int32s, values: Float32s, chosen: Int64s, weights: Float32s
) -> Float32s: ...
