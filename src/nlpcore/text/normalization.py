"""The text normalisation of the corpus pipelines whose published models people filter with.

CCNet and datatrove lower-case, drop accents and control characters (line breaks too), and put ASCII
for some punctuation. CCNet turns each digit into 0, and datatrove each whole number. The
edugp/kenlm models follow CCNet but keep case and accents, and NeMo Curator's copy of their scorer
also keeps the curly apostrophe. Nearly all of that depends on one character at a time, so Python
says once what becomes of each, for a kernel to apply.
"""

import unicodedata
from collections.abc import Callable
from functools import cache, partial

from nlpcore.core.checks import check_choice
from nlpcore.core.strings import Strings
from nlpcore.text._normalizer import Kind, Normalizer

_ASCII_FOR = {
    ",": "，、",
    ".": "。",
    '"': "„”“«»１」「《》",
    "'": "´’",
    ":": "∶：",
    "?": "？",
    "!": "！",
    "(": "（",
    ")": "）",
    ";": "；",
    "-": "–━►",
    " - ": "—",
    ". ": "．",
    "~": "～",
    "...": "…",
    "<": "〈",
    ">": "〉",
    "[": "【",
    "]": "】",
    "%": "％",
}
_CONTROLS = [*range(32), *range(127, 160)]
_LAST_STEP = dict.fromkeys(_CONTROLS, "") | {
    ord(mark): plain for plain, marks in _ASCII_FOR.items() for mark in marks
}

_DECIMAL_POINTS = ".,\u060c\u066b\u2396\u2397\u2398"

# No preset changes a character of these categories, unless it has case or accents or is listed.
_PLAIN_CATEGORIES = {"Lo", "Ll", "So", "Sm", "Cn", "Co"}
_PUNCTUATION = frozenset("".join(_ASCII_FOR.values()) + _DECIMAL_POINTS)


def _ccnet(character: str) -> tuple[str, int]:
    plain = "".join("0" if part.isdecimal() else part for part in _unaccented(character))
    return plain.translate(_LAST_STEP), _kind(character, character.isspace())


def _edugp(character: str) -> tuple[str, int]:
    plain = "0" if character.isdecimal() else character.translate(_LAST_STEP)
    return plain, Kind.STRIPPED if character.isspace() else 0


def _nemo_curator(character: str) -> tuple[str, int]:
    return (character, 0) if character == "’" else _edugp(character)


def _datatrove(character: str) -> tuple[str, int]:
    if character.isdecimal():
        return "0", Kind.DIGIT
    # It strips the text after dropping accents, so those at its ends go with the white space.
    plain = _unaccented(character)
    kind = _kind(character, not plain.strip())
    return plain.translate(_LAST_STEP), kind | (Kind.POINT if character in _DECIMAL_POINTS else 0)


def _unaccented(character: str) -> str:
    parts = unicodedata.normalize("NFD", character.lower())
    return "".join(part for part in parts if unicodedata.category(part) != "Mn")


def _kind(character: str, is_stripped: bool) -> int:
    # Σ has two lower cases, and NFD sorts marks, of which a few are kept.
    in_context = character == "Σ" or any(map(unicodedata.combining, _unaccented(character)))
    return (Kind.STRIPPED if is_stripped else 0) | (Kind.IN_CONTEXT if in_context else 0)


def _settle_context(text: str) -> str:
    return unicodedata.normalize("NFD", text.lower())


def _rules(preset: Callable[[str], tuple[str, int]], page: str) -> dict[str, tuple[str, int]]:
    # Letters without case or accents, such as Han, and symbols are most of Unicode.
    if set(map(unicodedata.category, page)) <= _PLAIN_CATEGORIES and _has_plain_form(page):
        return {}
    return {
        character: preset(character)
        for character in page
        if not (unicodedata.category(character) in _PLAIN_CATEGORIES and _has_plain_form(character))
    }


def _has_plain_form(text: str) -> bool:
    is_plain = text == text.lower() and unicodedata.is_normalized("NFD", text)
    return is_plain and _PUNCTUATION.isdisjoint(text)


# Data-Juicer changes no character. Like the others, it takes a whole document as one sentence.
_PRESETS = {
    "ccnet": _ccnet,
    "datatrove": _datatrove,
    "edugp": _edugp,
    "nemo-curator": _nemo_curator,
    "data-juicer": None,
}


@cache
def normalizer(preset: str) -> Normalizer | None:
    rule = _PRESETS[check_choice("normalize", preset, _PRESETS)]
    return None if rule is None else Normalizer(partial(_rules, rule), _settle_context)


def by_character(replace: Callable[[str], str]) -> Callable[[Strings], Strings]:
    """A kernel that replaces each character of texts, which may grow up to threefold."""
    return Normalizer(lambda page: {each: (replace(each), 0) for each in page}, str).apply
