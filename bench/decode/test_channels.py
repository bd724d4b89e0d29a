import re
from collections import Counter
from functools import partial

import pytest
from Pinyin2Hanzi import DefaultDagParams, dag, simplify_pinyin
from symspellpy import SymSpell, Verbosity
from symspellpy.editdistance import DistanceAlgorithm, EditDistance

import nlpcore as nc

from support import data_lines, labelled_news


def columns(name):
    return zip(*(line.split("\t") for line in data_lines(name)), strict=True)


def accuracies(wanted, *results):
    return (sum(map(str.__eq__, found, wanted)) / len(wanted) for found in results)


@pytest.mark.parametrize("name", ["pku", "pud"])
def test_pinyin(race, name):
    typed, texts = columns(f"zh/pinyin_{name}.tsv")
    syllables, tables = (
        [[*map(simplify_pinyin, text.split())] for text in typed],
        DefaultDagParams(),
    )
    decode = nc.PinyinDecoder.pretrained().decode
    peers = {"Pinyin2Hanzi": lambda: [dag(tables, s, path_num=1, log=True) for s in syllables]}
    ours, theirs = race(
        "Pinyin, a clause a call", name.upper(), lambda: [*map(decode, typed)], peers
    )
    found = ("".join(paths[0].path) if paths else "" for paths in theirs)
    paths = (text.ljust(len(s))[: len(s)] for text, s in zip(found, syllables, strict=True))
    race.compare("characters right", *accuracies(*map("".join, (texts, ours, paths))), ".1%")


@pytest.fixture(scope="module")
def symspell():
    """With the English word list that it ships."""
    peer = SymSpell(2, 7, distance_comparer=EditDistance(DistanceAlgorithm.DAMERAU_OSA_FAST))
    for word, count in zip(*columns("zh/lex_en_freq.tsv"), strict=True):
        peer.create_dictionary_entry(word, int(count))
    return partial(peer.lookup, verbosity=Verbosity.TOP, include_unknown=True)


@pytest.mark.parametrize("name", ["norvig1", "norvig2", "wikipedia"])
def test_spelling(race, symspell, name):
    typed, meant = columns(f"zh/spell_{name}.tsv")
    correct = nc.SpellingCorrector.pretrained().correct
    peers = {"symspellpy": lambda: [symspell(word)[0].term for word in typed]}
    ours, theirs = race("Spelling, a word a call", name, lambda: [*map(correct, typed)], peers)
    race.compare("words right", *accuracies(meant, map(str.lower, ours), theirs), ".1%")


@pytest.mark.parametrize("name", ["bbc", "agnews"])
def test_spelling_of_correct_text(race, symspell, name):
    texts, corrector = labelled_news(name, "test")[0], nc.SpellingCorrector.pretrained()

    def mended(word):
        best = symspell(word[0].lower())[0].term
        return word[0] if best == word[0].lower() else best

    peers = {"symspellpy": lambda: [re.sub(r"[A-Za-z]{2,}", mended, text) for text in texts]}
    results = race("Spelling of news", name, lambda: corrector.correct_batch(texts), peers)
    before, *after = (Counter(" ".join(side).split()) for side in (texts, *results))
    changed = (1000 * (before - words).total() / before.total() for words in after)
    race.compare("words changed in 1,000", *changed, ".1f")
