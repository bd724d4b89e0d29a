"""The shipped segmenter: weights from the model-labelled text, words from jieba and CC-CEDICT."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import nlpcore as nc
from nlpcore.chinese.segmentation.character_model import CharacterModel
from nlpcore.chinese.segmentation.training import train

import gazetteer
import labelled
import names

# Chosen on the held-out text and on the first 17,000 lines of People's Daily of January 1998.
EPOCHS = 5
# For each name of a kind in the text, this many others are put in its place, on average.
OTHER_PEOPLE, OTHER_ORGANISATIONS, OTHER_BRANDS, OTHER_PLACES = 6, 2, 1, 0.3
LISTED_PEOPLE = 20_000  # This many people come from the dictionary, besides the made-up ones.
UNLISTED_PLACES = 0.2  # This share of the other places are small foreign towns.
NAMES_BEFORE = 12  # A word of one character follows this many names, times the root of its count.
SHORT_BEFORE = 0.5  # This share of those names have two characters.
SPELLED_OUT = 0.2  # This share of dates also come in Chinese numerals.
OBSCURE = 4  # A proper noun is obscure if jieba counts it at most this often.
CONTEXT = 3  # A made-up phrase keeps this many words on either side of its name.
LEAST_PAIR = 0.6  # A smaller model cuts faster, and this costs about 0.1 of F1.

AFTER_SUBJECT = "v", "d", "p"  # verbs, adverbs and prepositions

DATE = re.compile(r"([12][0-9]{3}(?=年)|[1-3]?[0-9](?=[月日]))([年月日])")


def in_numerals(digits: str, is_year: bool) -> str:
    numerals = ["〇一二三四五六七八九"[int(digit)] for digit in digits]
    if is_year or len(digits) == 1:
        return "".join(numerals)
    return numerals[0].lstrip("一") + "十" + numerals[1].lstrip("〇")


def variants(text: labelled.Labelled, people: list[str], brands: list[str]) -> Iterator[list[str]]:
    """Put other names between the neighbours of each name in the text.

    Its own people are mostly famous or long dead, and its long organisations are few.
    """
    rng, chinese = random.Random(0), set(map("".join, text.people))
    organisations = [word for word, entry in text.dictionary.items() if entry.tag == "nt"]
    places = [word for word, entry in text.dictionary.items() if entry.tag in ("ns", "ns+")]
    towns = gazetteer.towns(are_large=False)
    for sentence in text.training:
        words = [word for word, _ in sentence]
        for at, (word, tag) in enumerate(sentence):
            others = []
            if tag == "nr" and word in chinese:
                others = rng.sample(people, OTHER_PEOPLE)
            elif tag == "nt":
                others = rng.sample(organisations, OTHER_ORGANISATIONS)
            elif tag == "nz":
                others = rng.sample(brands, OTHER_BRANDS)
            elif tag == "ns" and rng.random() < OTHER_PLACES:
                others = [rng.choice(towns if rng.random() < UNLISTED_PLACES else places)]
            elif (date := DATE.fullmatch(word)) and rng.random() < SPELLED_OUT:
                others = [in_numerals(date[1], date[2] == "年") + date[2]]
            for other in others:
                yield [*words[max(at - CONTEXT, 0) : at], other, *words[at + 1 : at + 1 + CONTEXT]]


def subjects(text: labelled.Labelled, people: list[str]) -> Iterator[list[str]]:
    """Put names before each word of one character that can follow a subject.

    In the text, few such words ever follow a name, so the rest would be taken for its end.
    """
    rng, chinese = random.Random(0), set(map("".join, text.people))
    openings, predicates = [], defaultdict(list)
    for sentence in text.training:
        words = [word for word, _ in sentence]
        for at, (word, tag) in enumerate(sentence):
            if tag == "nr" and word in chinese:
                openings.append(words[max(at - CONTEXT, 0) : at])
            elif tag in AFTER_SUBJECT and len(word) == 1:
                predicates[word].append(words[at : at + rng.randint(1, CONTEXT + 1)])
    short, long = ([name for name in people if len(name) == length] for length in (2, 3))
    for uses in predicates.values():
        for predicate in rng.choices(uses, k=round(NAMES_BEFORE * len(uses) ** 0.5)):
            name = rng.choice(short if rng.random() < SHORT_BEFORE else long)
            yield [*rng.choice(openings), name, *predicate]


def obscure_names(text: labelled.Labelled) -> list[str]:
    """Proper nouns too rare to be worth listing. Unlisted, they stand in for new brands."""
    in_text = text.words()
    return [
        word
        for word, (count, tag) in text.dictionary.items()
        if tag in ("nz", "nrt") and count <= OBSCURE and len(word) == 3 and word not in in_text
    ]


def build(data: Path) -> CharacterModel:
    text = labelled.read(data)
    made_up, brands = names.made_up(text), obscure_names(text)
    text = text._replace(dictionary=dict(text.dictionary))
    mistakes = [name for name in names.run_together(text) if name[:2] in text.dictionary]
    for word in brands + mistakes:
        text.dictionary.pop(word, None)
    sentences = [[word for word, _ in sentence] for sentence in text.training]
    listed = random.Random(0).sample(sorted(set(names.listed(text)) - text.words()), LISTED_PEOPLE)
    people = made_up + listed + names.defined(text) + names.familiar(made_up)
    sentences += [*variants(text, people, brands), *subjects(text, people)]
    random.Random(0).shuffle(sentences)
    unlisted = people + brands + gazetteer.towns(are_large=False)
    state = train(sentences, text.dictionary, EPOCHS, 0, unlisted, LEAST_PAIR)._state()
    model = CharacterModel(**state, names=names.weights(text, made_up, state["codes"])._asdict())
    held_out = [[word for word, _ in sentence] for sentence in text.held_out]
    scores = nc.Segmenter()._adopt(model).evaluate(held_out)
    print(f"F1 of words against the held-out labels: {scores.f1:.4f}")
    return model
