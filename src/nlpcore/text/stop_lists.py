"""The option ``stop_words=``: languages, a file, or the words themselves."""

import os
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import TypeAlias

from nlpcore.core.files import PathLike, place

LANGUAGES = ("english", "chinese")

StopWords: TypeAlias = PathLike | Iterable[str] | None


def names_languages(option: StopWords) -> bool:
    """Whether the option is one of `LANGUAGES`, or several with a plus between them."""
    return isinstance(option, str) and set(option.split("+")) <= set(LANGUAGES)


def stop_words_of(option: StopWords) -> set[str]:
    if not isinstance(option, str | os.PathLike):
        return set(() if option is None else option)
    if names_languages(option):
        return {word for language in str(option).split("+") for word in _shipped(language)}
    if isinstance(option, str) and not place(option).exists():
        raise ValueError(
            f"stop_words= is a language ({', '.join(LANGUAGES)}, or both with a +), "
            f"a file or a list, and {option!r} is none of those"
        )
    from nlpcore.formats.stop_lists import read_stop_list  # Its patterns take time to compile.

    return set(read_stop_list(option))


def could_be_content(word: str, stop_words: Collection[str]) -> bool:
    """Whether a word has a letter and two characters or more, and is no stop word in lower case."""
    return len(word) > 1 and word.lower() not in stop_words and any(map(str.isalpha, word))


@cache
def _shipped(language: str) -> list[str]:
    listed = (Path(__file__).with_name("stop_words") / f"{language}.txt").read_text("utf-8")
    return listed.split() + listed.replace("'", "’").split()
