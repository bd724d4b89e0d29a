from nlpcore.core.arrays import Int32s, UInt32s, UInt64s
from nlpcore.decode.segmentation._engine import Engine
from nlpcore.decode.trie import Trie
from nlpcore.text._strings import Strings

LAYOUT: dict[str, int]

class CharacterEngine(Engine):
    def __init__(self, trie: Trie, symbols: UInt32s, weights: UInt64s) -> None: ...
    def features(self, table: UInt32s, texts: Strings, out: Int32s) -> None: ...
