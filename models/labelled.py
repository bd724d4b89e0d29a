"""The model-labelled text and the dictionary that the segmenter and the tagger learn from.

The labels follow Peking University's standard, which parts a surname from a given name and cuts a
long organisation into its words. Users want both whole, so they are joined here. The labels also
take some places and brands for people, which the gazetteer puts right.
"""

import random
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nlpcore as nc
from nlpcore.chinese.segmentation.dictionaries import Entry

import gazetteer
import sources

Sentence = list[tuple[str, str]]

TEXTS = "wiki", "gov", "kdconv", "ntrex", "cases"
HELD_OUT = 3000  # sentences
IN_CEDICT = "+"  # This ends the tag of a word that CC-CEDICT has, and so is no mere phrase.
WHOLE_TAGS = {"nt", "nt+", "ns+"}  # organisations, and places that both lists have
MOST_PARTS = 8  # the most words in such a name
BRAND = "brand"  # the dictionary's tag for a brand or a company
BRAND_COUNT = 50  # jieba's counts are older than most brands, which would lose to their parts.
TOWN_COUNT = 3  # as for jieba's rarest words


class Labelled(NamedTuple):
    training: list[Sentence]
    held_out: list[Sentence]
    dictionary: dict[str, Entry]
    people: list[tuple[str, str]]  # the surname and given name of each Chinese name in the text
    kinds: gazetteer.Kinds

    def words(self) -> set[str]:
        return {word for sentence in self.training for word, _ in sentence}


@cache
def read(data: Path) -> Labelled:
    paths = (data / "open" / f"{name}.model-labelled.pos.txt.xz" for name in TEXTS)
    kinds = gazetteer.kinds(data)
    sentences = [
        [(word, gazetteer.corrected(word, tag, kinds)) for word, tag in sentence]
        for path in paths
        for sentence in nc.read_tagged(path, "slash")
    ]
    random.Random(0).shuffle(sentences)
    dictionary, people = word_list(data, {word for s in sentences for word, _ in s}), []
    sentences = [
        list(with_whole_names(list(with_whole_people(sentence, people)), dictionary))
        for sentence in sentences
    ]
    training, held_out = sentences[HELD_OUT:], sentences[:HELD_OUT]
    return Labelled(training, held_out, dictionary, sorted(set(people)), kinds)


def word_list(data: Path, in_text: set[str]) -> dict[str, Entry]:
    """jieba's and CC-CEDICT's words, less phrases, but with all of jieba's organisations.

    jieba's tag for people is on anything that its corpus tagger did not know, so it is checked.
    """
    rows = (
        row.split("\t")
        for row in nc.read_texts(data / "open/segmenter_dictionary.tsv.xz", format="lines")
    )
    names = {word for word, pinyin in sources.cedict_readings() if pinyin[0].isupper()}
    common, surnames, words = sources.cedict_common_words(), sources.cedict_surnames(), {}
    for word, count, tag in rows:
        has_surname = (len(word) <= 3 and word[0] in surnames) or word[:2] in surnames
        if tag[:2] in ("nr", "ns") and word in common and word not in names:
            tag = "new"
        elif tag == "nr" and not has_surname:
            if len(word) == 2 and word not in in_text:
                continue
            tag = "nrt"
        elif tag == "nr+" and not has_surname:
            tag = "nrt+"
        words[word] = Entry(float(count), tag)
    for word, entry in sources.jieba_words().items():
        if entry.tag == "nt":
            words.setdefault(word, entry)
    words |= listed_names(words, gazetteer.kinds(data), common)
    # 中国政府 is a phrase, in which the place should be found.
    places = (word for word, entry in words.items() if entry.tag.startswith("ns"))
    for phrase in [place + noun for place in places for noun in ("政府", "公司", "关系")]:
        words.pop(phrase, None)
    return words


def listed_names(
    words: Mapping[str, Entry], kinds: gazetteer.Kinds, common: set[str]
) -> dict[str, Entry]:
    """The entries of the gazetteer's places and brands, but for those that are `common` words."""
    names = {town: Entry(TOWN_COUNT, "ns") for town in gazetteer.towns() if town not in words}
    for word in filter(lambda word: word in words and word not in common, kinds):
        count, tag = words[word]
        if kinds[word] == {"place"} and tag.startswith("nr"):
            names[word] = Entry(count, "ns+")
        elif kinds[word] <= {"company", "brand"} and not tag.startswith("nt"):
            names[word] = Entry(max(count, BRAND_COUNT) if len(word) > 2 else count, BRAND)
    return names


def with_whole_people(
    sentence: Sentence, people: list[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    """Join each surname to its given name, and note the two in `people`."""
    at, compound = 0, sources.cedict_surnames()
    while at < len(sentence):
        (word, tag), (given, next_tag) = sentence[at], (sentence[at + 1 : at + 2] or [("", "")])[0]
        if tag == next_tag == "nr" and (len(word) == 1 or word in compound) and len(given) <= 2:
            people.append((word, given))
            word, at = word + given, at + 1
        yield word, tag
        at += 1


def with_whole_names(
    sentence: Sentence, dictionary: Mapping[str, Entry]
) -> Iterator[tuple[str, str]]:
    """Join the words of each organisation or place that the dictionary has, longest first."""
    start = 0
    while start < len(sentence):
        (name, tag), end = sentence[start], start + 1
        text = name
        for at in range(start + 1, min(start + MOST_PARTS, len(sentence))):
            text += sentence[at][0]
            listed = dictionary[text].tag if text in dictionary else ""
            if listed in WHOLE_TAGS:
                name, tag, end = text, listed.rstrip(IN_CEDICT), at + 1
            elif listed == BRAND and len(text) > 2:
                name, tag, end = text, "nz", at + 1
            elif listed == "name" and len(text) > 2 and len(sentence[start][0]) == 1:
                name, tag, end = text, "nz", at + 1  # a mistake of the labels, such as 中/国人
        yield name, tag
        start = end
