"""Which script a character belongs to. The kernels' faster test is in ``scripts.pxd``."""

import re

_HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
HAN_RUN = re.compile(f"[{_HAN}]+")

# The scripts that put no spaces between words, as the inside of a regular expression's character
# class: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = f"\u0e00-\u109f\u1780-\u17ff\u3005\u3006\u3040-\u30ff{_HAN}"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")


def has_han(text: str) -> bool:
    """Whether any character of the text is a Han (Chinese) character."""
    return HAN_RUN.search(text) is not None


def has_unspaced(text: str) -> bool:
    """Whether any character of the text is of a script that puts no spaces between words."""
    return _UNSPACED_RUN.search(text) is not None


def is_unspaced(word: str) -> bool:
    """Whether a word is wholly in scripts that put no spaces between words."""
    return _UNSPACED_RUN.fullmatch(word) is not None
