from nlpcore.core.arrays import Float32s
from nlpcore.text.word_table import WordTable

class English:
    def __init__(
        self,
        words: WordTable,
        in_phrase: Float32s,
        alone: Float32s,
        opening: float,
        foreign_word: int,
        foreign_prior: float,
        unknown_prior: float,
    ) -> None: ...
