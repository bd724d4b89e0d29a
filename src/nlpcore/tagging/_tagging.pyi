from nlpcore.core.arrays import Int32s
from nlpcore.tagging._features import FeatureFinder
from nlpcore.tagging.tagger_tables import TaggerTables
from nlpcore.text.encoder import Encoded
from nlpcore.text.word_table import WordTable

MAX_CHOICES: int
MAX_TAGS: int

class Decoder:
    def __init__(
        self, tables: TaggerTables, finder: FeatureFinder, features: WordTable
    ) -> None: ...
    def tag(self, words: Encoded, names: tuple[str, ...]) -> list[str]: ...
    def tag_ids(self, words: Encoded) -> Int32s: ...
