from nlpcore.core.arrays import Float32s, Int32s, Int64s, UInt64s
from nlpcore.text._strings import Strings, Tokens

SIGNATURE_SIZE: int

def shingles(texts: Strings | None, tokens: Tokens, size: int) -> tuple[UInt64s, Int64s]: ...
def band_keys(hashes: UInt64s, counts: Int64s, band_size: int) -> Int64s: ...
def sim_hashes(hashes: UInt64s, counts: Int64s) -> UInt64s: ...
def match(
    buckets: Int32s,
    bucket_count: int,
    hashes: UInt64s,
    offsets: Int64s | None,
    least: float,
    drops: bool,
) -> tuple[Int64s, Int64s, Float32s]: ...
