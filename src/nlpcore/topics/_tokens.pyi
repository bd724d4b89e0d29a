from nlpcore.core.arrays import Float32s, Float64s, Int32s, Int64s, UInt8s
from nlpcore.terms.matrices import Sparse

GROUP: int

def margins(rows: Sparse, documents: slice) -> tuple[Float64s, Float64s]: ...
def deal(
    rows: Sparse,
    documents: slice,
    word_parts: UInt8s,
    topics: int,
    seed: int,
    tokens: Int32s,
    sizes: Int64s,
    document_counts: Float32s,
) -> None: ...
def tally_words(
    tokens: Int32s, starts: Int64s, ends: Int64s, word_counts: Float32s, totals: Int32s
) -> None: ...
