"""The shipped tagger: an HMM of the model-labelled text, which leans on the dictionary's tags."""

import math
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nlpcore as nc
from nlpcore.chinese.segmentation.characters import Characters
from nlpcore.core.strings import Tokens

import gazetteer
import labelled
import names

STEPS = 4  # in a nat
LEAST_USES = 25  # in the names of foreign towns, of a character that spells foreign sounds
LEAST_ODDS = 1  # nats
CERTAIN = 20  # nats
NUMBER_SHAPES = "x0:0", "x0:0:0", "x0U0", "x0/0", "x0/0/0", "x0-0-0"  # times, scores and dates
SCRIPTS = "LATIN", "GREEK", "CYRILLIC", "ARABIC", "THAI", "HIRAGANA", "KATAKANA"


def rounded(table: NDArray[Any]) -> NDArray[Any]:
    """Scores with few distinct values compress well."""
    return np.rint(table * STEPS) / STEPS + 0.0 if table.dtype == np.float32 else table


def folded(words: list[str]) -> list[str]:
    return Characters.shipped().fold_tokens(Tokens([words])).tolist()


def signs() -> Iterator[tuple[str, str]]:
    """Spelling features, as ``tagging/_features.pyx`` names them, that settle a word's tag.

    The text has few signs or emoji, so those that it lacks would be guessed to be nouns.
    """
    for character in map(chr, range(0x80, sys.maxunicode + 1)):
        category = unicodedata.category(character)
        if category[0] in "PS" or category == "Me":  # A keycap is an enclosing mark.
            yield "s" + character, "w"
        if category == "So":  # An emoji may end in a modifier.
            yield "p" + character, "w"


def foreign_features() -> Iterator[str]:
    """The features of a foreign word or a URL. By the text alone, a long one would be a person."""
    yield from ("phtt", "pwww")
    for character in map(chr, range(sys.maxunicode + 1)):
        name = unicodedata.name(character, "")
        if character.isalpha() and name.startswith(SCRIPTS):
            yield "s" + character


def word_classes(text: labelled.Labelled) -> dict[str, str]:
    """Each word's class in the gazetteer or the dictionary, whose doubtful people stand apart."""
    classes = {word: entry.tag for word, entry in text.dictionary.items()}
    uses = Counter("".join(gazetteer.towns() + gazetteer.towns(are_large=False)))
    for word, tag in classes.items():
        if tag.startswith("nrt") and any(uses[character] < LEAST_USES for character in word):
            classes[word] = "not transliterated"
    classes |= dict.fromkeys(sorted(names.run_together(text) & classes.keys()), "run together")
    return classes | gazetteer.classes(text.kinds)


def unlikely_openings(lexicon: dict[str, str]) -> dict[str, float]:
    """For a length and a first character, the log odds against a person that the lexicon shows.

    The text has too few rare words to tell which characters never start a person's name.
    """
    words, people = Counter[str](), Counter[str]()
    for word, kind in lexicon.items():
        if 2 <= len(word) <= 4:
            words[f"{len(word)}{word[0]}"] += 1
            people[f"{len(word)}{word[0]}"] += kind.startswith("nr") or "person" in kind
    share = people.total() / words.total()
    odds = {key: math.log((people[key] + 1) / (share * count + 1)) for key, count in words.items()}
    return {key: value for key, value in odds.items() if value < -LEAST_ODDS}


def build(data: Path) -> nc.Tagger:
    text = labelled.read(data)
    sentences = [
        list(zip(folded([word for word, _ in pairs]), [tag for _, tag in pairs], strict=True))
        for pairs in text.training
    ]
    classes = word_classes(text)
    lexicon = dict(zip(folded(list(classes)), classes.values(), strict=True))
    tagger = nc.Tagger().fit(sentences, lexicon=lexicon)
    tables = {name: rounded(table) for name, table in tagger._fitted["tables"].items()}
    not_people = set(folded([word for word, kinds in text.kinds.items() if "person" not in kinds]))
    is_ruled_out = np.array([word in not_people for word in tagger.vocabulary_])
    person = tagger.tags_.index("nr")
    as_person = tables["tags"] == person
    tables["emissions"][is_ruled_out.repeat(np.diff(tables["offsets"])) & as_person] -= CERTAIN
    learned = tagger._fitted["clues"]
    settled = {clue: tag for clue, tag in signs() if clue not in learned}
    settled |= {shape: "m" for shape in NUMBER_SHAPES if shape not in learned}
    settled |= dict.fromkeys(foreign_features(), "nx")
    openings = unlikely_openings(lexicon)
    clues = nc.Vocabulary(dict.fromkeys([*learned, *settled, *openings]))
    weights = np.pad(tables["clue_weights"], [(0, len(clues) - len(learned)), (0, 0)])
    weights[clues.ids(settled), list(map(tagger.tags_.index, settled.values()))] += CERTAIN
    weights[clues.ids(openings), person] += rounded(np.array(list(openings.values()), np.float32))
    changes = {"tables": tables | {"clue_weights": weights}, "clues": clues}
    tagger._keep(**tagger._fitted | changes, folding=Characters.shipped())
    print(f"Tags as in the held-out labels: {tagger.evaluate(text.held_out).accuracy:.4f}")
    return tagger
