from enum import IntEnum

from nlpcore.core.arrays import Float32s, Float64s, Int32s, Int64s, UInt32s
from nlpcore.terms.term_counts import TermCounts

class Frequency(IntEnum):
    PRESENT = ...
    RAW = ...
    SUBLINEAR = ...

def count_rows(ids: Int32s, lengths: Int64s, id_count: int) -> tuple[Int32s, UInt32s, Int64s]: ...
def copy_rows(
    rows: TermCounts,
    ids: Int32s | None,
    first_cell: int,
    ends: Int64s,
    terms: Int32s,
    counts: UInt32s,
    lengths: Int64s,
) -> None: ...
def renumber(terms: Int32s, counts: UInt32s, ends: Int64s, first: int, ids: Int32s) -> None: ...
def weigh(
    rows: TermCounts,
    start: int,
    stop: int,
    frequency: Frequency,
    term_factors: Float64s,
    row_factors: Float64s,
    normalises: bool,
    out: Float32s | Float64s,
) -> None: ...
def heaviest(offsets: Int64s, weights: Float32s, k: int) -> Int64s: ...
