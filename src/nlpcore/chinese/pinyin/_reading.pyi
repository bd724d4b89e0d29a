import numpy as np
from numpy.typing import NDArray

from nlpcore.chinese.pinyin._english import English
from nlpcore.chinese.pinyin.spellings import Spellings
from nlpcore.decode.transducer import Reader
from nlpcore.text.word_table import WordTable

SEPARATOR: int
TONE_MARK: int
DIAERESIS: int
TABLE_SIZE: int
LONGEST_SYLLABLE: int

class SyllableReader(Reader):
    def __init__(
        self,
        letters: NDArray[np.uint16],
        spellings: Spellings,
        is_pinyin: bool,
        not_pinyin: WordTable,
        english: English,
        is_loose: bool,
    ) -> None: ...
