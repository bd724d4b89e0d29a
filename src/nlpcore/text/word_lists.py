"""The option ``vocabulary=``: some words, or a file with one on each line."""

import os
from collections.abc import Iterable, Set
from typing import TypeAlias

from nlpcore.core.bad_records import reject
from nlpcore.core.errors import InputError
from nlpcore.core.files import PathLike, display_name
from nlpcore.core.strings import Strings
from nlpcore.formats.readers import read_texts
from nlpcore.text.tokenizer import WHITESPACE
from nlpcore.text.vocabulary import Vocabulary, as_strings

WordList: TypeAlias = Iterable[str] | PathLike


def listed_words(word_list: WordList) -> Strings:
    if isinstance(word_list, str | os.PathLike):
        word_list = read_word_list(word_list)
    elif isinstance(word_list, dict):
        word_list = Vocabulary(word_list)
    # The order of a set changes from one process to the next.
    words = as_strings(sorted(word_list) if isinstance(word_list, Set) else word_list)
    if not len(words):
        raise InputError("the vocabulary is empty")
    if words[0].endswith("\n"):
        raise InputError("the vocabulary's words end in line breaks: pass the file's path")
    return words


def read_word_list(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """Read a word from each line. Any token is a word, so a comment is # and several words."""
    words: list[str] = []
    for number, line in enumerate(read_texts(path, encoding=encoding, format="lines"), 1):
        if len(found := WHITESPACE.tokenize(line)) < 2:
            words += found
        elif not found[0].startswith("#"):
            problem = f"expected one word a line, not {line!r:.60}"
            reject(InputError(f"{display_name(path)}, line {number}: {problem}"))
    return words
