"""The word list of the English spelling corrector: SCOWL's words, with wordfreq's frequencies.

SCOWL has no misspellings, but lacks many names and new words. wordfreq has those, and the usual
misspellings too. So a word that only wordfreq has is kept if it is too frequent to be a slip.
"""

import lzma
import math
import re
from collections.abc import Iterator
from pathlib import Path

import nlpcore as nc
from nlpcore.spelling.dictionary import PRIOR_WEIGHT
from nlpcore.spelling.words import CONTRACTION, without_accents

import sources

LISTS = re.compile(
    r"(english|american|british|british_z|canadian|australian|variant_1|british_variant_1)"
    r"-(words|upper|proper-names|contractions|abbreviations)\.(\d+)"
)
WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")
LARGEST_SIZE, SIZE_OF_PLAIN_WORDS = 70, 60  # SCOWL's sizes grow with the rarity of their words.
TOKENS = 1e9
LEAST_COUNT = 3  # for a word that wordfreq has not seen
LEAST_NEW_COUNT = 60
# The commonest misspellings are this many times likelier than the error model has them.
MOST_SURPRISE = 30


def build(scowl: Path) -> bytes:
    """Lines of a word and its count in a billion words, packed."""
    seen = {word: round(share * TOKENS) for word, share in sources.wordfreq("en").items()}
    forms: dict[str, str] = {}
    for word, size in listed(scowl):
        key = word.lower()
        if WORD.fullmatch(key) and (size <= SIZE_OF_PLAIN_WORDS or key in seen):
            forms[key] = key if key == word else forms.get(key, word)
    forms |= {word: word for word in seen if CONTRACTION.fullmatch(word) and word not in forms}
    counts = {form: seen.get(key, LEAST_COUNT) for key, form in forms.items()}
    corrector, total = nc.SpellingCorrector().fit(counts), sum(counts.values())
    new = {
        word: count
        for word, count in seen.items()
        if count >= LEAST_NEW_COUNT and word not in forms and re.fullmatch("[a-z]{3,}", word)
        if not is_slip(word, count, corrector, counts, total)
    }
    counts |= new
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return lzma.compress("".join(f"{word}\t{counts[word]}\n" for word in ranked).encode())


def listed(scowl: Path) -> Iterator[tuple[str, int]]:
    """Each word with its list's size. Possessives are left out, as the corrector allows them."""
    for path in sorted(scowl.iterdir()):
        if (match := LISTS.fullmatch(path.name)) and (size := int(match[3])) <= LARGEST_SIZE:
            for word in path.read_text("utf-8").split():
                if match[2] == "contractions" or not word.endswith("'s"):
                    yield without_accents(word), size


def is_slip(
    word: str, count: int, corrector: nc.SpellingCorrector, counts: dict[str, int], total: int
) -> bool:
    first, *others = corrector.correct(word).split()
    if others and counts.get(first, 0) > 1e-3 * total:  # as in alot and infact
        return True
    for meant, score in corrector.candidates(word, 3):
        slip = 10 ** (score - PRIOR_WEIGHT * math.log10(counts[meant] / total))
        if count < counts[meant] * min(MOST_SURPRISE * slip, 1) or meant.replace("'", "") == word:
            return True
    return False
