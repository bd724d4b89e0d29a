"""The shipped tagger: an HMM of the model-labelled text, which leans on the dictionary's tags."""

import math
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nlpcore as nc
from nlpcore.chinese.segmentation.characters import Characters
from nlpcore.core.arrays import offsets_of
from nlpcore.core.strings import Tokens

import gazetteer
import labelled
import names
import sources

STEPS = 4  # Scores are rounded to this many steps in a nat.
LEAST_USES = 25  # A character spells foreign sounds if this many towns' names have it.
LEAST_ODDS = 1  # Weaker log odds are not worth a feature.
CERTAIN = 20  # A weight of this many nats outweighs all others.
# These are the shapes of times, scores, dates and negative numbers. U is a sign beyond ASCII.
NUMBER_SHAPES = ["x0:0", "x0:0:0", "x0U0", "x0/0", "x0/0/0", "x0-0-0"] + [
    f"x{minus}{number}"
    for minus in "-U"
    for number in ("0", "0.0", "0%", "0.0%", "0,0", "0,0.0", "0,0,0")
]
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


def numerals() -> list[str]:
    """Characters such as ①, ½ and Ⅳ."""
    characters = map(chr, range(sys.maxunicode + 1))
    return [numeral for numeral in characters if unicodedata.category(numeral) in ("No", "Nl")]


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


def sure_towns(text: labelled.Labelled) -> list[str]:
    """The large foreign towns that are not known as anything else, or as a part of anyone's name.

    The labels take many towns for people, so neither they nor a guess from them can be trusted.
    """
    known = text.words() | {word for word, _ in sources.cedict_readings()}
    others = {part for word in known if "·" in word for part in word.split("·")}
    others |= {word for word, kinds in text.kinds.items() if kinds != {"place"}}
    others |= sources.cedict_common_words()
    return [town for town in gazetteer.towns() if town not in others]


def fix_tags(tagger: nc.Tagger, tags: Mapping[str, str]) -> None:
    """Give each of these words one tag, whatever its context."""
    tables = tagger._fitted["tables"]
    tag_of = dict(zip(folded(list(tags)), map(tagger.tags_.index, tags.values()), strict=True))
    is_kept = np.array([word not in tag_of for word in tagger.vocabulary_])
    lengths, ones = np.diff(tables["offsets"]), np.ones(len(tag_of), np.int64)
    kept_choices = is_kept.repeat(lengths)
    changed = {
        "offsets": offsets_of(np.r_[lengths[is_kept], ones]),
        "tags": np.r_[tables["tags"][kept_choices], np.int32(list(tag_of.values()))],
        "emissions": np.pad(tables["emissions"][kept_choices], (0, len(tag_of))),
    }
    words = nc.Vocabulary([*compress(tagger.vocabulary_, is_kept), *tag_of])
    tagger._keep(**tagger._fitted | {"tables": tables | changed, "vocabulary": words})


def add_weights(tagger: nc.Tagger, weights: Mapping[tuple[str, str], float]) -> None:
    """Add to the weight that each spelling feature has for a tag."""
    tables, learned = tagger._fitted["tables"], tagger._fitted["clues"]
    named, tags = zip(*weights, strict=True)
    features = nc.Vocabulary(dict.fromkeys([*learned, *named]))
    table = np.pad(tables["clue_weights"], [(0, len(features) - len(learned)), (0, 0)])
    places = features.ids(named), list(map(tagger.tags_.index, tags))
    table[places] += rounded(np.array(list(weights.values()), np.float32))
    tagger._keep(**tagger._fitted | {"tables": tables | {"clue_weights": table}, "clues": features})


def settled_features(tagger: nc.Tagger) -> dict[tuple[str, str], float]:
    """Weights for the signs and the shapes of numbers that the tagger has not learned."""
    settled = [*signs(), *((shape, "m") for shape in NUMBER_SHAPES)]
    return {pair: CERTAIN for pair in settled if pair[0] not in tagger._fitted["clues"]}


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
    as_person = tables["tags"] == tagger.tags_.index("nr")
    tables["emissions"][is_ruled_out.repeat(np.diff(tables["offsets"])) & as_person] -= CERTAIN
    tagger._keep(**tagger._fitted | {"tables": tables}, folding=Characters.shipped())
    fix_tags(tagger, dict.fromkeys(sure_towns(text), "ns") | dict.fromkeys(numerals(), "m"))
    add_weights(tagger, settled_features(tagger))
    add_weights(tagger, {(feature, "nx"): CERTAIN for feature in foreign_features()})
    add_weights(tagger, {(key, "nr"): odds for key, odds in unlikely_openings(lexicon).items()})
    print(f"Tags as in the held-out labels: {tagger.evaluate(text.held_out).accuracy:.4f}")
    return tagger
