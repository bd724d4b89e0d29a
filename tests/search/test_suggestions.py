"""Suggestions, completion and snippets."""

import pytest

import nlpcore as nc

TEXTS = [
    "VACUUM reclaims storage. Run vacuum after replication stops.",
    "create table; create trigger; the table and the tablespace",
    "the type of the text, the type of pg_dump and pg_dumpall",
    "Un café près de la bibliothèque",
    "資料庫的索引和資料表",
    "the cart and the horse",
    "the card and the card game",
    "a card",
]


@pytest.fixture(
    params=[{}, {"stemmer": "english", "stop_words": "english"}], ids=["plain", "stems"]
)
def index(request):
    return nc.SearchIndex(**request.param).fit(TEXTS)


@pytest.mark.parametrize(
    ("query", "better"),
    [
        ("vacum", "vacuum"),
        ("the Replicaton, VACUM?", "the Replication, VACUUM?"),
        ("bibliotheqe", "bibliothèque"),
        ("pg_dupm", "pg_dump"),
        ("carx horse", "cart horse"),
        ("carx game", "card game"),
        *((query, None) for query in ("vacuum", "cafe", "zebra", "", "资料", "1234")),
    ],
)
def test_suggestions(index, query, better):
    assert index.suggest(query) == better


def test_a_suggestion_keeps_the_operators(index):
    better = index.suggest('text:vacum "creat tabel" -tabel tabel*', syntax=True)
    assert better.replace("create", "creat") == 'text:vacuum "creat table" -tabel tabel*'


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("Vac", ["Vacuum"]),
        ("replicati", ["replication"]),
        ("create t", ["create table", "create trigger"]),
        ("pg_d", ["pg_dump", "pg_dumpall"]),
        ("biblio", ["bibliothèque"]),
        ("un 索", ["un 索引"]),
        ("资", ["資料"]),
        ("如何建立索", ["如何建立索引"]),
    ],
)
def test_completions(index, query, first):
    found = index.complete(query)[: len(first)]
    assert sorted(x[: len(y)] for x, y in zip(found, first, strict=True)) == first


def test_nothing_to_complete(index):
    assert [index.complete(query) for query in ("", "vacuum ", "vacuum", "zeb", "猫")] == [[]] * 5


def test_a_rare_word_is_offered_after_the_word_that_it_follows():
    common = " ".join(f"a{number}" for number in range(100))
    index = nc.SearchIndex().fit([common, common, "the write-ahead log"])
    assert index.complete("write-a") == ["write-ahead"]


@pytest.mark.parametrize("options", [{}, {"stemmer": "english"}])
def test_both_know_the_other_fields_and_keep_to_the_one_that_is_named(options):
    index = nc.SearchIndex(field_weights={"title": 2}, **options)
    index.fit(["card", "card", "card"], fields={"title": ["Cart", "Cafés", None]})
    assert (index.complete("caf"), index.suggest("caffes")) == (["cafés"], "cafés")
    assert index.complete("title:car", syntax=True) == ["title:cart"]
    assert index.suggest("title:carx", syntax=True) == "title:cart"


def test_both_follow_changes(index):
    assert (index.suggest("zebar"), index.complete("hors")) == (None, ["horse"])
    index.add(["a zebra"])
    index.delete([0, 5])
    assert (index.suggest("zebar"), index.complete("zeb")) == ("zebra", ["zebra"])
    assert (index.suggest("vacum"), index.complete("hors")) == (None, [])


def test_without_stored_texts_the_terms_are_shown():
    index = nc.SearchIndex(store_text=False).fit(TEXTS)
    assert (index.suggest("bibliotheqe"), index.complete("索")) == ("bibliotheque", [])


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("cafe 资料", "Un Café, 資料庫, 材料", "Un [Café], [資料]庫, 材料"),
        ("pg_dump", "dump it with pg_dump", "dump it with [pg_dump]"),
        ("dump", "use pg_dump", "use pg_[dump]"),
        ("tab*", "Tables: a table", "Tables: a [table]"),
        ('"card game"', "game, a card " + "x " * 30 + "card game", "… x x x x [card] [game]"),
    ],
)
def test_snippets(query, text, marked):
    snippet = nc.SearchIndex().fit(TEXTS).snippet(query, text, 25, syntax=True)
    shown = "".join(f"[{text}]" if is_match else text for text, is_match in snippet)
    assert shown.replace(" x", "") == marked.replace(" x", "")
