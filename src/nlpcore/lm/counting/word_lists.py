"""Settling a model's vocabulary: by a list of words, by a least count, or both."""

import numpy as np

from nlpcore.core.arrays import Int64s
from nlpcore.core.strings import Strings
from nlpcore.lm.symbols import MARKERS
from nlpcore.text.vocabulary import Vocabulary
from nlpcore.text.word_lists import WordList, listed_words


def with_markers(word_list: WordList | None) -> Vocabulary | None:
    if word_list is None:
        return None
    return Vocabulary.from_strings(Strings(MARKERS), listed_words(word_list))


def frequent_words(
    candidates: Vocabulary, seen: Vocabulary, counts: Int64s, min_count: int
) -> Vocabulary:
    """Keep the markers, and the candidates whose count among the `seen` reaches `min_count`."""
    is_kept = np.append(counts, 0)[seen.ids(candidates)] >= min_count
    is_kept[: len(MARKERS)] = True
    return candidates.only(is_kept)
