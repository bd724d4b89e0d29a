"""The one form under which the spellings of a letter find each other.

Latin and Greek letters lose their accents, Hebrew and Arabic their optional vowel points, and
Traditional Chinese characters become Simplified. Marks that make another letter stay, as do those
of Russian й, of kana, and of the scripts of India and South-East Asia.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from nlpcore.core import registry
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text._rewriting import in_rows_of
from nlpcore.text.normalization import by_character
from nlpcore.text.scripts import has_han

_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")
# Unicode does not decompose a letter with a stroke or a hook, but its name gives the base.
_LATIN_BASE = re.compile(r"LATIN \w+ LETTER (?:DOTLESS )?([A-Z])(?: WITH (?!SMALL LETTER).*)?")
_RESPELLED = {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "ё": "е"}


def folded_form(character: str) -> str:
    """A character without its accent, in the same case: nothing, one letter, or two of ASCII."""
    if has_han(character):
        character = unicodedata.normalize("NFC", character)  # for the compatibility ideographs
        return _han_forms()(character)
    if unicodedata.combining(character):
        return _OPTIONAL_MARK.sub("", character)
    name = unicodedata.name(character, "")
    if name.startswith(("LATIN", "GREEK")) and character.isalpha():
        character = unicodedata.normalize("NFD", character)[0]
    base = _LATIN_BASE.fullmatch(name)
    form = base[1].lower() if base else _RESPELLED.get(character.lower())
    if form is None:
        return character
    return form.upper() if character.isupper() else form


def folded(tokens: Tokens) -> Tokens:
    """The same rows with every character in its folded form."""
    return in_rows_of(tokens, _folder()(tokens))


@cache
def _folder() -> Callable[[Strings], Strings]:
    return by_character(folded_form)


@cache
def _han_forms() -> Callable[[str], str]:
    form_of: Callable[[str], str] = registry.resolve("Characters").shipped().form_of
    return form_of
