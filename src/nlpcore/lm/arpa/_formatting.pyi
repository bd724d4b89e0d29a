from nlpcore.lm.trie import BackoffLevel
from nlpcore.text._strings import Strings

def format_entries(levels: list[BackoffLevel], vocabulary: Strings) -> memoryview: ...
