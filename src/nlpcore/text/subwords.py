"""Keeps a model from scoring text that was not cut into its kind of token.

A model of subwords or characters from another tool comes without its tokenizer. Cut into words,
plain text would be largely unknown to it, and get scores that look like numbers and mean nothing.
The same holds for subwords under a model of words.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from nlpcore.core.arrays import split_rows
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Tokens
from nlpcore.text.encoder import row_lengths
from nlpcore.text.tokenizer import BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary

_CUT_FIRST = "cut the text with the model's tokenizer first"

# These mark the piece that starts a word, so that every sentence has some.
_WORD_STARTS = {
    "▁": "SentencePiece's pieces: name its .model file with tokenizer=",
    "Ġ": f"byte-level BPE pieces: {_CUT_FIRST}",
}
# These mark the joints within a word, so that a sentence of common words has none.
_JOINTS = {"@@": f"BPE pieces: {_CUT_FIRST}", "##": f"WordPiece's pieces: {_CUT_FIRST}"}

# A quarter or more of the pieces have the mark, and under a tenth only in models of Chinese.
_LEAST_MARKED_SHARE = 0.02
_LEAST_JOINED_SHARE = 0.1
_FEWEST_LETTERS = 24
_FEWEST_UNKNOWN = 3
_SAMPLED_WORDS = 400


def check_for(
    vocabulary: Vocabulary, tokenizer: BaseTokenizer, is_chinese: bool
) -> Callable[[Tokens], None] | None:
    """A function that refuses the wrong kind of token, if the model's words call for one."""
    step = 1 + len(vocabulary) // _SAMPLED_WORDS
    sample = vocabulary.strings.take(np.arange(0, len(vocabulary), step, dtype=np.int32)).tolist()
    words = [word for word in sample if not _is_marker(word)]
    if tokenizer.marks_words:
        has_pieces = "▁" in vocabulary or not _lacks("▁", words)
        remedy = "whole words: leave tokenizer= out, or name the model's own"
        return None if has_pieces else partial(_refuse_most, _has_pieces, "cut into pieces", remedy)
    for mark, remedy in _WORD_STARTS.items():
        marked = sum(word.startswith(mark) and word != mark for word in words if mark in word)
        if marked > _LEAST_MARKED_SHARE * len(words):
            return partial(_refuse_most, partial(_lacks, mark), "plain text", remedy)
    for mark, remedy in _JOINTS.items():
        joined = sum(_is_joint(mark, word) for word in words if mark in word)
        if joined > _LEAST_JOINED_SHARE * len(words):
            return partial(_refuse_unjoined, vocabulary, mark, remedy)
    # Chinese has a check of its own, which knows that a query may be one unknown name.
    is_of_letters = len(words) >= _FEWEST_LETTERS and all(len(word) == 1 for word in words)
    if is_of_letters and tokenizer.splits_at_spaces and not is_chinese:
        kind = "char+space" if "▁" in vocabulary else "char"
        remedy = f"single characters: name the tokenizer {kind} with tokenizer="
        return partial(_refuse_most, _has_long_words, "plain text", remedy)
    return None


def _refuse_most(
    is_wrong: Callable[[list[str]], bool], fault: str, remedy: str, tokens: Tokens
) -> None:
    every = tokens.tolist()
    rows = [every] if tokens.rows == 1 else split_rows(every, row_lengths(tokens))
    wrong = [row for row in rows if is_wrong(row) and not all(map(_is_marker, row))]
    if wrong and 2 * len(wrong) > sum(not all(map(_is_marker, row)) for row in rows):
        raise _mismatch(wrong[0], fault, remedy)


def _refuse_unjoined(vocabulary: Vocabulary, mark: str, remedy: str, tokens: Tokens) -> None:
    """Subwords are hardly ever unknown, so unknown tokens with no joint anywhere are words."""
    words = tokens.tolist()
    if mark not in "".join(words):
        unknown = [word for word in words if word not in vocabulary and not _is_marker(word)]
        if len(unknown) >= _FEWEST_UNKNOWN:
            raise _mismatch(words, "plain text", remedy)


def _mismatch(words: list[str], fault: str, remedy: str) -> InputError:
    return InputError(f"{' '.join(words)!r:.40} is {fault}, but the model's words are {remedy}")


def _is_marker(word: str) -> bool:
    return word.startswith("<") and word.endswith(">")


def _is_joint(mark: str, word: str) -> bool:
    return word.strip(mark).isalnum() and (word.startswith(mark) or word.endswith(mark))


def _lacks(mark: str, words: list[str]) -> bool:
    return not any(word.startswith(mark) for word in words)


def _has_pieces(words: list[str]) -> bool:
    return not _lacks("▁", words)


def _has_long_words(words: list[str]) -> bool:
    spelled = [word for word in words if not _is_marker(word)]
    return 2 * sum(len(word) > 1 for word in spelled) > len(spelled)
