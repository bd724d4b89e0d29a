"""What queries are taken to mean."""

import random

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.search._planning import Occur
from nlpcore.search.query import parse

SIGNS = {Occur.OPTIONAL: "", Occur.REQUIRED: "+", Occur.EXCLUDED: "-", Occur.SUPPORTING: "~"}


def spelled(query, **options):
    analyzer = nc.Analyzer(fold=True, identifiers=True, **options)
    fields = {"text": "text", "title": "title"}
    return [
        SIGNS[clause.occur]
        + (f"{clause.field}:" if clause.field else "")
        + " ".join(f"{t}@{at}" if at else t for t, at in zip(*clause[:2], strict=True))
        + ("*" if clause.prefix else "")
        for clause in parse(query, analyzer, fields, lambda terms: np.ones(len(terms)))
    ]


@pytest.mark.parametrize(
    ("query", "clauses"),
    [
        ('"Red fox" +must -not pre* or', ["+red fox@1", "+must", "-not", "pre*", "or"]),
        ('Title:a -title:"b c" text:d*', ["+title:a", "-title:b c@1", "+text:d*"]),
        ("“red fox” 「北京人」", ["+red fox@1", "+北京 京人@1"]),
        ('a "never closed', ["+never closed@1", "a"]),
        ('"red fo"* "red fo*"', ["+red fo@1*"] * 2),
        ("-pg_dump +built-in", ["-pg_dump", "+built in@1"]),
        ("pg_* foo-ba*", ["pg_*", "ba*", "foo"]),
        ("--force a - b e-mail count(*) *", ["force", "a", "b", "e", "mail", "count"]),
        ('http://x std::y error:"no room"', ["+no room@1", "http", "x", "std", "y", "error"]),
        ("-name", ["+name"]),
        ('ls -l -"c" -x1 -v', ["-c", "-x1", "ls", "l", "v"]),
        ("北京* 猫", ["北京*", "猫"]),
        ("北京", ["~北", "北京", "~京"]),
        ('"" + - : title:', ["title"]),
    ],
)
def test_the_syntax(query, clauses):
    assert spelled(query) == clauses


@pytest.mark.parametrize("options", [{}, {"ngram_range": (1, 2)}, {"tokenizer": "chinese"}])
def test_a_prefix_finds_its_word_under_any_analyzer(options):
    index = nc.SearchIndex(**options).fit(["red fox", "run pg_dump", "大学生", "学生"])
    for id, query in enumerate(['"red fo*"', "pg_d*", "大学*"]):
        assert [hit.id for hit in index.search(query, syntax=True)] == [id]
    assert "tokenizer" in options or index.count("pg_*", syntax=True) == 1


def test_the_syntax_with_stop_words_and_stems():
    options = {"stop_words": "english", "stemmer": "english"}
    found = spelled('"points in time" +the the* connections* happy*', **options)
    assert found == ["+point time@2", "the*", "connect*", "happi*"]


@pytest.mark.parametrize(
    ("query", "ids"),
    [("fly*", [0, 1]), ("dying*", [4]), ("+text -dying*", [5]), ('"old fly*"', [0, 1])],
)
def test_a_prefix_finds_its_stem_and_the_words_that_start_with_it(query, ids):
    texts = ["old flies", "old flywheel", "old flight", "floor", "dying text", "dog text"]
    index = nc.SearchIndex(stemmer="english").fit(texts)
    assert sorted(hit.id for hit in index.search(query, syntax=True)) == ids


@pytest.mark.parametrize(
    "options", [{}, {"stemmer": "english", "ngram_range": (1, 2)}, {"tokenizer": "whitespace"}]
)
def test_no_query_is_an_error(options):
    index = nc.SearchIndex(field_weights={"title": 2}, **options)
    index.fit(["a_b c 北京", "café c++"], fields={"title": ["a", None]})
    rng, signs = random.Random(0), [*'"“”+-*:._# \n\0\u0301\\(abc北京é', "title:", "cafe", "ﬁ"]
    for _ in range(300):
        query = "".join(rng.choices(signs, k=rng.randrange(9)))
        assert len(index.search(query, syntax=True)) == index.count(query, syntax=True)
        index.snippet(query, query, syntax=True)
        index.suggest(query, syntax=True), index.complete(query, syntax=True)


def found(texts, query, **options):
    return [hit.id for hit in nc.SearchIndex(**options).fit(texts).search(query)]


def test_a_whole_identifier_ranks_before_its_parts():
    texts = ["max wal size " * 3, "max_wal_size " + "word " * 2000, "C++ " * 5, "C# is a language"]
    assert found(texts, "max_wal_size") == [1, 0]
    assert found(texts, "wal size") == [0, 1]
    assert (found(texts, "C#"), found(texts, "c++")) == ([3, 2], [2, 3])
    assert found(["pg hba", "a pg_hba b", "edit the pg_hba.conf"], "pg_hba.conf") == [2, 1, 0]


def test_the_parts_of_an_identifier_that_no_document_has_count_fully():
    index = nc.SearchIndex().fit(["user id", "other", "user"])
    assert index.search("user_id other") == index.search("user id other")


def test_scripts_and_accents_find_each_other():
    texts = ["資料庫", "数据", "café", "naive"]
    assert [found(texts, x) for x in ("资料库", "數據", "cafe", "naïve")] == [[0], [1], [2], [3]]
    assert found(texts, "cafe 资料", fold=False) == []


def test_stray_characters_make_no_hit_but_add_to_a_score():
    texts = ["北京", "北京的猫", "南京以北", "猫"]
    assert (found(texts, "北京"), found(texts, "北京猫")) == ([0, 1], [1, 0])
    assert (found(texts, "猫"), len(found(texts, "北 京"))) == ([3, 1], 3)


@pytest.mark.parametrize("options", [{}, {"stop_words": "english"}, {"ngram_range": (1, 2)}])
def test_a_phrase_lies_within_one_item_of_a_list(options, monkeypatch):
    monkeypatch.setattr("nlpcore.search.building._CHUNK_BYTES", 20)
    tags = [["big red", "fox den"], [], "red fox", ["", "pg_dump", "a red fox"], ["red", "the fox"]]
    index = nc.SearchIndex(field_weights={"tags": 2}, **options)
    index.fit(["text"] * 5, fields={"tags": tags})

    def found(query):
        return sorted(hit.id for hit in index.search(query, syntax=True))

    assert found('"red fox"') == [2, 3]
    assert found('"red the fox"') == []
    assert found('"fox den" "big red"') == [0]
    assert found("+red +fox") == [0, 2, 3, 4]


def test_a_time_in_nanoseconds_is_stored_as_a_time():
    index = nc.SearchIndex().fit(["a"], fields=[{"at": np.datetime64("2021-03-01T08:00", "ns")}])
    assert index.search("a")[0].fields == {"at": "2021-03-01T08:00:00"}
