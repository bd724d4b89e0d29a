from nlpcore.core.arrays import Int32s
from nlpcore.core.strings import Strings, Tokens

PAIRS: int
CHARACTERS: int
CHARACTERS_AND_SIGNS: int
RUNS: int

def split_terms(
    texts: Strings, lowers: bool, unspaced: int, folds: bool = False, keeps_signs: bool = False
) -> Tokens: ...
def trace_terms(
    text: str, lowers: bool, unspaced: int, folds: bool, keeps_signs: bool
) -> tuple[str, Tokens, Int32s]: ...
def places_of(terms: Tokens, origins: Int32s) -> Int32s: ...
