"""Proper nouns by their kind, from CC-CEDICT's definitions, GeoNames and THUOCL's lists.

jieba's dictionary and the text's labels both take much that is transliterated for a person.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import opencc

import nlpcore as nc

import sources

Kinds = dict[str, set[str]]  # Each name has the kinds of thing that it may stand for.

# The tag in the text of each kind of name but a person's.
TAGS = {"place": "ns", "company": "nt", "brand": "nz"}

# The words by which a definition shows its kind.
KINDS = {
    "person": r"""
        (?<=\()(?:c\.\ )?\d+\??(?:\ BC)?-[\d?c)].* | name(?=\)) | surname | emperor | empress | king
        | queen | president | minister | leader | politician | general | writer | author | novelist
        | poet | philosopher | \w+(?:cist|gist|tist|mist|cian) | actor | actress | singer | player
        | composer | painter | director | founder | character | god | goddess""",
    "place": r"""
        place | city | capital | town | township | village | county | district | prefecture
        | province | state | region | territory | republic | country | banner | port | resort
        | islands? | archipelago | peninsula | river | lake | sea | bay | gulf | strait
        | mountains? | mount | mt | volcano | desert | plateau | valley""",
    "company": r"""
        company | corporation | corp | inc | ltd | conglomerate | firm | \w*maker | manufacturer
        | retailer | chain | airlines?""",
    "brand": r"""
        brand | trademark | app | platform | website | portal | software | browser | engine
        | (?:networking|messaging|streaming|online)\ \w+ | operating\ system""",
}
ANY_KIND = re.compile(
    "|".join(rf"\b(?P<{kind}>{words})\b" for kind, words in KINDS.items()), re.I | re.X
)
# What follows these words is about something else, as in "novel by the poet".
ASIDE = re.compile(r" (?:by|in|of|for|from|at|on|about|with) .*")

# The English name comes before any comma or bracket.
HEAD = re.compile(r"[^,(]*")
FIRM = re.compile("(.{2,5}?)(?:汽车|电器|股份|有限|公司|集团|手机|轿车)+")

LARGE = 50_000  # Many towns with fewer people than this bear a better known person's name.
TOWN = re.compile("[一-鿿]{3,8}")  # Shorter names are also Japanese surnames, or ordinary words.


@cache
def kinds(data: Path) -> Kinds:
    found, places = defaultdict(set), english_places()
    for word, senses in sources.cedict_names():
        for sense in senses if len(word) > 1 else ():
            if match := ANY_KIND.search(ASIDE.sub("", sense)):
                found[word].add(match.lastgroup)
            elif HEAD.match(sense)[0].strip() in places:
                found[word].add("place")
    return {word: {"brand"} for word in brands(data)} | found


def brands(data: Path) -> list[str]:
    """jieba's proper nouns that start a firm's name, as in 戴尔公司, or are listed with cars."""
    listed, lines = sources.jieba_words(), nc.read_texts(data / "lex_thuocl.tsv.xz", format="lines")
    domains = {word.strip(): domain for word, _, domain in (line.split("\t") for line in lines)}
    firms = [firm[1] for word in [*listed, *domains] if (firm := FIRM.fullmatch(word))]
    cars = [word for word, domain in domains.items() if domain == "car"]
    proper = {word for word, entry in listed.items() if entry.tag.startswith(("nr", "nz"))}
    return sorted(proper.intersection(firms + cars) - sources.cedict_common_words())


def english_places() -> set[str]:
    """The countries and large towns, which CC-CEDICT often defines by their names alone."""
    large = (town for town in sources.geonames("cities15000") if town["population"] >= LARGE)
    return {place["name"] for place in [*large, *sources.geonames("countries")]}


@cache
def towns(are_large: bool = True) -> list[str]:
    """The Chinese names of the large towns outside China, or of the small ones."""
    simplify = opencc.OpenCC("t2s").convert
    names = (
        name
        for town in sources.geonames("cities15000")
        if town["countrycode"] != "CN" and (town["population"] >= LARGE) == are_large
        for name in town["alternatenames"]
    )
    return sorted(set(map(simplify, filter(TOWN.fullmatch, names))))


def classes(kinds: Kinds) -> dict[str, str]:
    """What the lists say of each name, as a class for the tagger."""
    defined = {word: " or ".join(sorted(found)) for word, found in kinds.items()}
    small = {town: "small town" for town in towns(are_large=False) if len(town) > 3}
    return small | dict.fromkeys(towns(), "town") | defined


def corrected(word: str, tag: str, kinds: Kinds) -> str:
    """Change the tag of a supposed person that is only known as something else."""
    found = kinds.get(word, {"person"})
    return TAGS[max(found)] if tag == "nr" and "person" not in found else tag
