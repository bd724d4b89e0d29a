import numpy as np

from nlpcore.lm._states import State
from nlpcore.lm.storage._packed import PackedTrie

class Sampler:
    def __init__(
        self, trie: PackedTrie, temperature: float, generator: np.random.Generator
    ) -> None: ...
    def sentence(self, state: State, most_words: int) -> list[int]: ...
