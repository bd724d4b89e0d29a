"""How syllables are spelled, in a lexicon and by those who type them."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from string import ascii_lowercase, digits
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nlpcore.chinese.pinyin import _reading, foreign
from nlpcore.chinese.pinyin.spellings import Spellings, are_sounds
from nlpcore.core.errors import InputError

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel

_TONES = {"\u0304": 1, "\u0301": 2, "\u030c": 3, "\u0306": 3, "\u0300": 4}
_DIAERESIS = "\u0308"
_NUMBERED = re.compile(r"([a-z]+)([0-5])")
_TONE_NUMBER = re.compile("[0-5]")
_OTHER_DIGIT = re.compile(r"(?:^|[\s\d])\d|[6-9]")
_CODE = re.compile(rf"[a-z0-9]{{1,{_reading.LONGEST_SYLLABLE}}}")
_MARKED_SYLLABLES = 10


def has_no_digit_but_tones(reading: str) -> bool:
    return not _OTHER_DIGIT.search(reading)


def parse_reading(reading: str, has_tone_numbers: bool = True) -> tuple[list[str], int]:
    """The syllables without their tones, and the tones as the marks of a `PhraseTable`."""
    spaced = _TONE_NUMBER.sub(r"\g<0> ", reading) if has_tone_numbers else reading
    parsed = [_parse_syllable(part, has_tone_numbers) for part in spaced.replace("'", " ").split()]
    marks = sum(tone << 3 * i for i, (_, tone) in enumerate(parsed[:_MARKED_SYLLABLES]))
    return [syllable for syllable, _ in parsed], marks


@cache
def _parse_syllable(written: str, has_tone_numbers: bool) -> tuple[str, int]:
    spelled = unicodedata.normalize("NFKD", written.lower())
    if sum(sign in _TONES for sign in spelled) > 1:
        raise InputError(f"put spaces between the syllables of {written!r}")
    tone = max(_TONES.get(sign, 0) for sign in spelled)
    spelled = "".join(sign for sign in spelled if sign not in _TONES)
    spelled = spelled.replace("u" + _DIAERESIS, "v").replace("u:", "v").replace("e\u0302", "e")
    if has_tone_numbers and (numbered := _NUMBERED.fullmatch(spelled)):
        spelled, tone = numbered[1], int(numbered[2]) or 5
    if not _CODE.fullmatch(spelled):
        raise InputError(f"a syllable or a code is made of letters and digits, unlike {written!r}")
    return {"lue": "lve", "nue": "nve"}.get(spelled, spelled), tone


def reader_of(
    syllables: Collection[str], fuzzy: list[str], lm: "NgramModel | None", is_loose: bool
) -> _reading.SyllableReader:
    """Make a reader in which syllable i becomes symbol i + 1."""
    spellings, is_pinyin = Spellings.of(syllables, fuzzy), all(map(str.isalpha, syllables))
    english = foreign.english_for(lm, are_sounds(syllables))
    return _reading.SyllableReader(
        _letters(), spellings, is_pinyin, foreign.not_pinyin().table, english, is_loose
    )


@cache
def _letters() -> NDArray[np.uint16]:
    table = np.zeros(_reading.TABLE_SIZE, np.uint16)
    for point in range(len(table)):
        base, *signs = list(unicodedata.normalize("NFD", chr(point).lower()))
        if base == "u" and _DIAERESIS in signs:
            base, signs = "v", signs[1:]
        if base in ascii_lowercase + digits + ":" and set(signs) <= _TONES.keys():
            table[point] = (_TONES[signs[0]] if signs else 0) << 8 | ord(base)
        elif base in " \xa0'ʼ":
            table[point] = _reading.SEPARATOR
    for sign, tone in _TONES.items():
        table[ord(sign)] = tone << 8 | _reading.TONE_MARK
    table[ord(_DIAERESIS)] = _reading.DIAERESIS
    return table
