"""Finding the words of a text that may be corrected, and giving corrections their form."""

import re
import unicodedata
from enum import IntEnum

from nlpcore.text.scripts import has_unspaced

# Vowel signs, accents and the joiners of Indic and Persian words are no letters to `re`.
_MARKS = "\u200c\u200d" + "".join(
    mark for mark in map(chr, range(0x300, 0xE00)) if unicodedata.category(mark).startswith("M")
)
_LETTERS = rf"[^\W\d_]+(?:[{_MARKS}]+[^\W\d_]*)*"
_JOINER = r"://|:(?=[\w.]{1,64}@)|&#"  # as in a URL, mailto:a@b.org and caf&#233;
# A word is left alone if it touches a digit, or is part of an address, a path, an identifier or
# markup, as in &nbsp; and {name}.
TOKEN = re.compile(
    rf"((?!\w:\\){_LETTERS}(?:['’]{_LETTERS})*(?![\w{_MARKS}]|[.@/\\]\w|{_JOINER})"
    rf"|(?:[@#$\\]|~?/|\w:\\|\w)[\w{_MARKS}]*(?:(?:[.@/\\'’]|{_JOINER})\S*\w)?"
    r"|&#?\w+;|\{\w+\}|\S)"
)
_WORD = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*")
APOSTROPHE = re.compile("(['’])")
# Lists of words often lack these, and the nearest that they have means something else.
CONTRACTION = re.compile(
    r"(?:i|you|he|she|it|we|they|that|there|here|who|what|where|how|let)'(?:s|ll|re|ve|d|m)"
    r"|(?:could|would|should|must|might)(?:'ve|n't|n't've)"
    r"|(?:do|does|did|is|are|was|were|has|have|had|need|ought|ca|wo|sha|ai)n't"
)
_OPENING_QUOTE = re.compile(r"(?<!\w)['‘]\w")
_ACCENT = re.compile("[\u0300-\u036f]")
# How people write these letters where a keyboard lacks them.
_SPELLED_OUT = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "å": "aa", "ø": "oe", "æ": "ae", "œ": "oe"}
)
# A word up to this long is too near too many others for a correction to be likelier than a name.
_SHORT_NAME = 6
_LONGEST_PREFIX = 4
_NEARBY = 400  # This many parts of `TOKEN.split` are some 200 words.


class Doubt(IntEnum):
    """How strongly its form and its place suggest that an unknown word is meant as it is."""

    NONE = 0
    SOME = 1  # a capital that starts a sentence, or a part of a compound
    NAME = 2  # a long word with a capital that its place does not explain
    CERTAIN = 3  # a short name or acronym, a prefix as in pre-tax, or an elision as in goin'


def is_correctable(token: str) -> bool:
    """Whether a token is a word, and not a lone letter, a name like iPhone or unspaced script."""
    has_usual_case = token[1:] == token[1:].lower() or token.isupper()
    is_word = len(token) > 1 and _WORD.fullmatch(token) and not has_unspaced(token)
    return bool(is_word and has_usual_case)


def words_in(text: str) -> list[str]:
    """The words of a dictionary entry, which may have come with punctuation."""
    return [text] if text.isalpha() else list(filter(_WORD.fullmatch, TOKEN.findall(text)))


def doubt_at(parts: list[str], at: int) -> Doubt:
    """Judge a token among the parts of `TOKEN.split`, in which tokens and gaps alternate."""
    token = parts[at]
    as_name = Doubt.CERTAIN if len(token) <= _SHORT_NAME else Doubt.NAME
    if token.isupper():
        near = [x for x in parts[max(at - 5, 1) | 1 : at + 5 : 2] if x.lower() != x.upper()]
        if len(near) > 1 and all(map(str.isupper, near)):  # The text itself is in capitals.
            return Doubt.SOME
        return as_name
    is_before_hyphen = parts[at + 1 : at + 4] == ["", "-", ""]
    if is_before_hyphen and len(token) <= _LONGEST_PREFIX:
        return Doubt.CERTAIN
    if parts[at + 1 : at + 3] in (["", "'"], ["", "’"]) and not _is_in_quotation(parts, at):
        return Doubt.CERTAIN
    if not token[0].isupper():
        is_after_hyphen = at > 3 and parts[at - 3 : at] == ["", "-", ""]
        return Doubt.SOME if is_before_hyphen or is_after_hyphen else Doubt.NONE
    follows_title = at > 3 and parts[at - 4].istitle() and len(parts[at - 4]) < 4
    if not _starts_sentence(parts, at) or (follows_title and parts[at - 2] == "."):
        return as_name
    recurs = parts[max(at - _NEARBY, 0) : at + _NEARBY].count(token) > 1
    is_first_name = parts[at + 1] == " " and "".join(parts[at + 2 : at + 3]).istitle()
    return as_name if recurs or is_first_name else Doubt.SOME


def _is_in_quotation(parts: list[str], at: int) -> bool:
    return _OPENING_QUOTE.search("".join(parts[max(at - _NEARBY, 0) : at + 1])) is not None


def _starts_sentence(parts: list[str], at: int) -> bool:
    """Whether a token is the first word of its line or sentence, after any bullet or bracket."""
    while at > 1 and "\n" not in parts[at - 1] and parts[at - 2] not in '.!?"“':
        at -= 2
        if any(map(str.isalpha, parts[at])):
            return False
    return True


def without_accents(word: str) -> str:
    """Take off accents, and spell out ligatures and full-width letters."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", word)))


def plain_spellings(key: str) -> set[str]:
    """The ways to type a word in plain letters, such as fur and fuer for für, or dont."""
    spellings = key, key.translate(_SPELLED_OUT)
    return {without_accents(spelling).replace("'", "") for spelling in spellings} - {key}


def key_of(word: str) -> str:
    """The form of a word under which the dictionary lists it."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word).lower().replace("’", "'")


def keys_of(words: list[str]) -> list[str]:
    return key_of("\n".join(words)).split("\n")


def cased_like(typed: str, word: str) -> str:
    """`word` with the capitals and the apostrophe of what was typed."""
    if "’" in typed:
        word = word.replace("'", "’")
    if typed.isupper():
        return word.upper()
    return word[0].upper() + word[1:] if typed[0].isupper() else word
