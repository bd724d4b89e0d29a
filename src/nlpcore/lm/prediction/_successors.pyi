from nlpcore.core.arrays import Float32s, Int32s, UInt8s
from nlpcore.lm._states import State
from nlpcore.lm.storage._packed import PackedTrie

def logprobs(trie: PackedTrie, state: State) -> Float32s: ...
def best_words(
    trie: PackedTrie, state: State, k: int, candidates: Int32s, is_candidate: UInt8s | None
) -> tuple[Int32s, Float32s]: ...
