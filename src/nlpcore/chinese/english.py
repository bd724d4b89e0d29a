"""How common English words are, for the English within Chinese text."""

from functools import cache

import numpy as np

from nlpcore.chinese.shipped import shipped
from nlpcore.core.arrays import Float64s
from nlpcore.text.vocabulary import Vocabulary

_ZIPF = 0.1  # The word of rank r has a probability of about this over r.
_UNLISTED = 10**-6.5


@cache
def common_words() -> Vocabulary:
    """The commonest words, in lower case and in order of rank."""
    return Vocabulary.load(shipped("english"))


@cache
def probabilities() -> Float64s:
    """The probability of each of `common_words`, and last, that of a word that it lacks."""
    return np.append(_ZIPF / np.arange(1, len(common_words()) + 1), _UNLISTED)
