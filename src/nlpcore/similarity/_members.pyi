from nlpcore.core.arrays import Int64s, UInt64s

HEADER_WORDS: int

def members(
    hashes: UInt64s, counts: Int64s, groups: Int64s, first: int, bins: int, rows: Int64s
) -> Int64s: ...
