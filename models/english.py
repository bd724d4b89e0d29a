"""The shipped lists of English words, from wordfreq."""

import re
from collections.abc import Iterable

import nlpcore as nc

import sources

COMMON_WORDS = 30_000
LEAST_RARE_LETTERS = 5  # Shorter rare words are mostly acronyms, which pinyin should win over.


def ranked_words() -> list[str]:
    return [word for word in sources.wordfreq("en") if re.fullmatch("[a-z]{2,}|a|i", word)]


def common_words() -> nc.Vocabulary:
    """The commonest words, in order, so that Zipf's law gives their frequencies."""
    return nc.Vocabulary(ranked_words()[:COMMON_WORDS])


def not_pinyin(syllables: Iterable[str]) -> nc.Vocabulary:
    """The words that are not pinyin, but would be with more letters."""
    whole = set(syllables)
    starts = {syllable[:end] for syllable in whole for end in range(2, len(syllable))}
    pinyin = f"(?:{'|'.join(sorted(whole))})*"
    is_pinyin = re.compile(pinyin).fullmatch
    is_unfinished = re.compile(f"{pinyin}(?:[^iuv]|{'|'.join(sorted(starts))})").fullmatch
    return nc.Vocabulary(
        word
        for rank, word in enumerate(ranked_words())
        if len(word) >= (3 if rank < COMMON_WORDS else LEAST_RARE_LETTERS)
        if is_unfinished(word) and not is_pinyin(word)
    )


def also_pinyin() -> nc.Vocabulary:
    """The common words that spell a Chinese word of several syllables, as "change" does 嫦娥."""
    readings = (pinyin.lower() for word, pinyin in sources.cedict_readings() if len(word) > 1)
    spelled = {re.sub("[ 1-5]", "", pinyin) for pinyin in readings}
    return nc.Vocabulary(word for word in common_words() if word in spelled)
