"""Inverse document frequencies for keywords: estimated without a corpus, or read from a table."""

import math
import os
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from nlpcore.chinese import english
from nlpcore.chinese.segmentation.segmenter import Segmenter
from nlpcore.core.arrays import Float64s
from nlpcore.core.checks import check_number
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike
from nlpcore.formats.numbers import Notation
from nlpcore.formats.tables import Table
from nlpcore.text.scripts import has_han

IdfLike: TypeAlias = PathLike | Mapping[str, float]

# A word of probability p is in a share 1 - exp(-n p) of documents of n words.
_DOCUMENT_WORDS = 400
_RAREST = 10**-6.5  # Rarer words are alike, so that no slip of the segmenter outweighs a name.


def estimated_idf(segmenter: Segmenter, terms: list[str]) -> Float64s:
    """Estimate from the segmenter's dictionary for Chinese, and from a word's rank for English."""
    is_chinese = np.array(list(map(has_han, terms)), bool)
    probabilities = english.probabilities()[english.common_words().ids(map(str.lower, terms))]
    chinese = [term for term, is_han in zip(terms, is_chinese, strict=True) if is_han]
    probabilities[is_chinese] = 10 ** segmenter.dictionary_scores(chinese)
    return np.asarray(-np.log(-np.expm1(-_DOCUMENT_WORDS * probabilities.clip(_RAREST))))


def read_idf(source: IdfLike, encoding: str = "utf-8") -> dict[str, float]:
    """Check a map of words to numbers, or read lines of a word and its number.

    A number may be negative, as log(N / (df + 1)) is for a word that every document has.
    """
    if isinstance(source, str | os.PathLike):
        table = _IdfTable(source, encoding).numbers()
    elif hasattr(source, "items"):
        table = {word: check_number("an idf", value, -math.inf) for word, value in source.items()}
    else:
        raise TypeError(f"idf is a file or a map of words to numbers, not {type(source).__name__}")
    if not table:
        raise InputError("a table of idf needs words, and a number for each")
    return table


class _IdfTable(Table):
    columns = "word|token|term|词|词语", "idf|weight|权重"
    number_places = range(1, 2)

    def numbers(self) -> dict[str, float]:
        word_at, idf_at = self.required_places
        sample = (cell for row in self.sample for cell in row.cells[idf_at : idf_at + 1])
        notation, table = Notation.of(sample, self.separator), {}
        for row in self.rows():
            # Between spaces, the number is the last cell and the word is all the rest.
            cells = row.cells if self.separator or self.header else row.line.strip().rsplit(None, 1)
            is_full = len(cells) == max(len(self.header), 2)
            if is_full and math.isfinite(idf := notation.read(cells[idf_at])):
                table[cells[word_at]] = idf
            else:
                self.reject(row, "a word and a number")
        return table
