"""Chinese people's names: making up more of them, and telling them from other words."""

import random
from collections import Counter

import numpy as np

from nlpcore.chinese.segmentation.characters import Characters, number_codes
from nlpcore.chinese.segmentation.names import DICTIONARY_TAGS, NameWeights
from nlpcore.chinese.segmentation.training import tag_numbers
from nlpcore.core.arrays import UInt32s, offsets_of
from nlpcore.core.strings import Strings
from nlpcore.linear import softmax

import labelled
import sources

MADE_UP = 120_000
FAMILIAR = 2000
SHORT_SHARE = 0.15  # This share of given names are cut to one character.
COMPOUND_SHARE = 0.01  # This share of surnames have two characters.
MOSTLY_ALONE = 5  # how many times likelier a character is as a word than at the end of a name
EPOCHS, RATE, FIRST_SQUARE = 10, 0.5, 0.3
STEPS = 8  # Weights are rounded to this many steps in a nat.


def compound_surnames() -> list[str]:
    return sorted(name for name in sources.cedict_surnames() if len(name) == 2)


def listed(text: labelled.Labelled) -> list[str]:
    """What jieba's dictionary gives as people, and starts with a surname."""
    return [word for word, entry in text.dictionary.items() if entry.tag == "nr"]


def defined(text: labelled.Labelled) -> list[str]:
    """The Chinese people that CC-CEDICT has and the text lacks."""
    surnames, in_text = sources.cedict_surnames(), text.words()
    people = (word for word, kinds in text.kinds.items() if kinds == {"person"})
    return [
        word for word in people if len(word) <= 3 and word[0] in surnames and word not in in_text
    ]


def run_together(text: labelled.Labelled) -> set[str]:
    """The listed and labelled people that are more likely a short name and the word after it.

    jieba's dictionary has many, such as 曹丕自, and names made from them would teach that mistake.
    """
    alone = Counter(word for sentence in text.training for word, _ in sentence if len(word) == 1)
    known = [word for word, kinds in text.kinds.items() if "person" in kinds]
    labelled_people = list(map("".join, text.people))
    last = Counter(name[-1] for name in known + labelled_people)
    most_alone = MOSTLY_ALONE * alone.total() / last.total()
    return {
        name
        for name in listed(text) + labelled_people
        if len(name) == 3 and alone[name[-1]] > most_alone * (last[name[-1]] + 0.1)
    }


def made_up(text: labelled.Labelled) -> list[str]:
    """Names that no list has, from the surnames and given names of the text and the dictionary."""
    people = text.people + [(word[0], word[1:]) for word in listed(text) if len(word) == 3]
    surnames, mistakes = sources.cedict_surnames(), run_together(text)
    people = [name for name in people if name[0] in surnames and "".join(name) not in mistakes]
    rng, compound, names = random.Random(0), compound_surnames(), set()
    for _ in range(MADE_UP):
        surname = rng.choice(compound) if rng.random() < COMPOUND_SHARE else rng.choice(people)[0]
        given = rng.choice(people)[1]
        names.add(surname + (given[-1] if rng.random() < SHORT_SHARE else given))
    return sorted(names - text.words() - text.dictionary.keys())


def familiar(people: list[str]) -> list[str]:
    """Forms such as 小明, 老王 and 阿强, which chat is full of and the text nearly lacks."""
    rng = random.Random(0)
    return [
        rng.choice(["小" + name[-1], "小" + name[0], "老" + name[0], "阿" + name[-1]])
        for name in rng.sample(people, FAMILIAR)
    ]


def weights(text: labelled.Labelled, others: list[str], codes: UInt32s) -> NameWeights:
    """Fit to each word of the text once, and to as many of the made-up `others` as it has names."""
    counts = Counter(pair for sentence in text.training for pair in sentence)
    tags = {word: tag for (word, tag), _ in reversed(counts.most_common()) if 2 <= len(word) <= 4}
    people = set(map("".join, text.people))
    labels = {word: tag == "nr" and word in people for word, tag in tags.items()}
    labels |= dict.fromkeys(random.Random(0).sample(others, len(people)), True)

    numbers, symbols = tag_numbers(text.dictionary), number_codes(codes)
    characters = Characters.shipped()
    spelled, rows = characters.fold(Strings(labels)), []
    for index, word in enumerate(labels):
        tag = numbers.get(text.dictionary[word].tag, 1) if word in text.dictionary else 0
        places = np.array([0, *[1] * (len(word) - 2), 2])
        by_character = 3 * (DICTIONARY_TAGS + symbols[spelled[index]]) + places
        rows.append([3 * tag + len(word) - 2, *by_character])
    features = np.concatenate(rows).astype(np.int32), offsets_of(np.array(list(map(len, rows))))
    targets = np.eye(2, dtype=np.float32)[np.array(list(labels.values()), int)]
    learnt = np.zeros((3 * (DICTIONARY_TAGS + len(codes)), 2), np.float32)
    squares, rng = np.full_like(learnt, FIRST_SQUARE), np.random.default_rng(0)
    for _ in range(EPOCHS):
        softmax.train(learnt, squares, *features, targets, rng.permutation(len(rows)), RATE)
    odds = (np.rint((learnt[:, 1] - learnt[:, 0]) * STEPS) / STEPS).reshape(-1, 3)
    compound = characters.fold(Strings(compound_surnames())).values.reshape(-1, 2)
    return NameWeights(odds[DICTIONARY_TAGS:], odds[:DICTIONARY_TAGS], compound)
