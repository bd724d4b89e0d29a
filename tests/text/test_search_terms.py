"""Identifiers, folded forms, positions and places."""

import hashlib
import random
import re

import pytest

import nlpcore as nc
from nlpcore.core.strings import Strings, Tokens
from nlpcore.text.folding import folded_form

SEARCH = {"fold": True, "identifiers": True}


def placed(text, **options):
    terms, positions, _ = nc.Analyzer(**SEARCH, **options).placed(Strings([text]))
    return " ".join(f"{term}@{at}" for term, at in zip(terms.tolist(), positions, strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see pg_hba.conf.", "see@0 pg_hba.conf@1 pg_hba@1 pg@1 hba@2 conf@3"),
        ("C++17, C#. C", "c++@0 c@0 17@1 c#@2 c@2 c@3"),
        ("__init__ a+b page#top", "__init__@0 init@0 a@1 b@2 page@3 top@4"),
        ("用Ｃ＃写a。b", "用@0 c#@1 c@1 写@2 a@3 b@4"),
        ("資料庫.x", "资@0 资料@0 料@1 料库@1 库@2 x@3"),
        ("Straße cœur Łódź İ e\u0301 ἀρχή", "strasse@0 coeur@1 lodz@2 i@3 e@4 αρχη@5"),
        ("мои\u0306 ёж が कि كَتَبَ", "мой@0 еж@1 が@2 कि@3 كتب@4"),
    ],
)
def test_terms_and_positions(text, expected):
    assert placed(text) == expected


def test_other_options_keep_positions():
    text = "The cats of pg_dump ran"
    stems = placed(text, stop_words="english", stemmer="english")
    assert stems == "cat@1 pg_dump@3 pg@3 dump@4 ran@5"
    assert placed("a b c", ngram_range=(1, 2)) == "a@0 b@1 c@2 a b@0 b c@1"
    assert placed("Café C++", tokenizer="whitespace") == "cafe@0 c++@1"
    assert placed("學習pg_dump", tokenizer="words") == "学习@0 pg_dump@1 pg@1 dump@2"
    assert placed("Où est", stop_words=["où"]) == "est@1"


def test_lists_of_tokens_are_folded_as_strs_are():
    terms = nc.Analyzer(**SEARCH).terms_of(Tokens([["Café", "臺灣"], [], ["pg_dump"]]))
    assert terms.joined(b" ").decode() == "cafe 台湾\n\npg_dump\n"


def test_without_the_options_nothing_changes():
    assert nc.Analyzer().tokenize("Café pg_dump 臺") == ["café", "pg", "dump", "臺"]


def naive(text):
    """The terms and positions of a text of a, b, 1, é and signs, by regular expressions."""
    name = r"_*[a-z0-9][a-z0-9_]*(?:(?:\+\+|#)(?![a-z]))?"
    found, position = [], 0
    for path in re.findall(rf"{name}(?:\.{name})*", text.lower().replace("é", "e")):
        found += [(path, position)] if "." in path else []
        for whole in path.split("."):
            found += [] if whole.isalnum() else [(whole, position)]
            for word in re.findall(r"[a-z0-9]+", whole):
                found.append((word, position))
                position += 1
    return found, position


@pytest.mark.parametrize("letters", ["aB1", "aB1é"])
def test_against_regular_expressions(letters):
    rng, analyzer = random.Random(0), nc.Analyzer(**SEARCH)
    signs = [*letters * 3, *"__.. +#-", "++"]
    texts = ["".join(rng.choices(signs, k=rng.choice([0, 2, 9, 90]))) for _ in range(2000)]
    terms, positions, _ = result = analyzer.placed(Strings(texts))
    lengths = result.lengths()
    expected = list(map(naive, texts))
    pairs = list(zip(terms.tolist(), positions.tolist(), strict=True))
    assert pairs == [pair for found, _ in expected for pair in found]
    assert lengths.tolist() == [length for _, length in expected]
    for text, (found, _) in zip(texts[:300], expected, strict=False):
        _, _, places = analyzer.located(text)
        written = [text[start:end].lower().replace("é", "e") for start, end in places]
        assert written == [term for term, _ in found]


@pytest.mark.parametrize(
    ("options", "text", "written"),
    [
        (SEARCH, "Straße, 臺灣", ["Straße", "臺", "臺灣", "灣"]),
        ({}, "ﬁne so\xadft e\u0301", ["fine", "so\xadft", "é"]),
        ({"stemmer": "english", "stop_words": "english"}, "the Cats", ["Cats"]),
        ({"tokenizer": "whitespace"}, "a,  b a,", ["a,", "b", "a,"]),
        ({"tokenizer": "words"}, "去北京旅游", ["去", "北京", "旅游"]),
    ],
)
def test_places(options, text, written):
    text, _, places = nc.Analyzer(**options).located(text)
    assert [text[start:end] for start, end in places] == written


def test_a_folded_form_is_final():
    for point in [*range(0x2000), *range(0x2C00, 0xD800), *range(0xF900, 0x10000)]:
        form = folded_form(chr(point))
        assert len(form) < 2 or (len(form) == 2 and form.isascii())
        assert "".join(map(folded_form, form)) == form, hex(point)


def test_the_forms_of_han_stay_as_saved_indexes_have_them():
    forms = "".join(folded_form(chr(point)) for point in range(0x3400, 0xA000))
    assert hashlib.sha256(forms.encode()).hexdigest()[:16] == "0b84d11918bee472"
