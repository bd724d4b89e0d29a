import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Float32s, Int32s, Int64s, UInt8s
from nlpcore.decode.beam_search import Grammar

MAX_WORDS: int

class Suggester:
    def __init__(
        self,
        letters: NDArray[np.uint16],
        offsets: Int64s,
        priors: Float32s,
        alphabet: NDArray[np.uint16],
        table: UInt8s,
        classes: int,
    ) -> None: ...
    def suggest(self, words: list[str], k: int) -> tuple[Int32s, Float32s]: ...
    def best(self, word: str, least: float) -> tuple[int, float]: ...

def choose(
    grammar: Grammar, offsets: Int64s, tokens: Int32s, words: Int32s, scores: Float32s
) -> Int32s: ...
