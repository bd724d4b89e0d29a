"""What it costs to copy English from among pinyin. ``_english.pyx`` describes the model."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from nlpcore.chinese import english
from nlpcore.chinese.pinyin._english import English
from nlpcore.chinese.shipped import shipped
from nlpcore.decode.language import unigram_logprobs
from nlpcore.lm.symbols import UNKNOWN
from nlpcore.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel

# If a language model has this word, it stands for each number or foreign word that is copied.
FOREIGN_WORD = "<foreign>"

# A word of log10 probability p in English scores `_TERM + _FLATTENING * p` as a term. These were
# chosen on People's Daily and dialogues, typed word by word, with and without English put into it.
_TERM, _FLATTENING = -1.5, 0.5
_ALSO_PINYIN = -3.0  # Spaces mostly part whole words, so one that spells a Chinese word is that.
_OPENING = -0.9


def english_for(lm: "NgramModel | None", are_sounds: bool) -> English:
    """Only a language model can weigh English against hanzi, and codes for shapes are never it."""
    word = UNKNOWN if lm is None else lm.vocabulary_.get(FOREIGN_WORD, UNKNOWN)
    priors = (0, 0) if lm is None else unigram_logprobs(lm)[[word, UNKNOWN]]
    if lm is None or not are_sounds:
        nothing = np.zeros(1, np.float32)
        return English(Vocabulary().table, nothing, nothing, -np.inf, word, *priors)
    words, in_phrase = english.common_words(), np.log10(english.probabilities(), dtype=np.float32)
    alone = (_TERM + _FLATTENING * in_phrase).astype(np.float32)
    alone[words.ids(Vocabulary.load(shipped("also_pinyin")))] += _ALSO_PINYIN
    return English(words.table, in_phrase, alone, _OPENING, word, *priors)


@cache
def not_pinyin() -> Vocabulary:
    """The English words that look like unfinished pinyin, as "linux" does."""
    return Vocabulary.load(shipped("not_pinyin"))
