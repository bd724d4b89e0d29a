import json
import pickle
import random
import re
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nlpcore as nc
from nlpcore.core.strings import Strings
from nlpcore.curation.overlap import index

from support import quietly

QUESTION = "Tom's shop sold 1,250 e-books in May, and twice as many in June. How many were sold?"
CHINESE = "小明有十二个苹果，他给了小红五个，请问他还剩下多少个苹果？"


def recipe(folder="", **options):
    return nc.Recipe([{"kind": "overlap", **options}], folder)


def matched(texts, /, **options):
    return recipe(**options).apply(texts)["overlap"].tolist()


def sentence(name, size=13):
    return " ".join(f"{name}{number}" for number in range(size))


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")


def test_a_worked_example():
    texts = ["So: the QUICK brown fox!", "the quick brown cat", "the quick brown foxes", ""]
    columns = recipe(items={"fox": "The quick brown fox jumps."}, n=4).apply(texts)
    assert {name: column.tolist() for name, column in columns.items()} == {
        "overlap": ["fox", None, None, None],
        "overlap_ngram": ["the quick brown fox", None, None, None],
        "keep": [False, True, True, True],
        "reason": ["overlap", "", "", ""],
    }


@pytest.mark.parametrize(
    "change",
    [
        str.upper,
        lambda text: re.sub(r"[^\w ]", "", text),
        lambda text: re.sub(r"\W", " ", text),
        lambda text: re.sub(r"\W", "", text),
        lambda text: text.replace(" ", "\u00a0\r\n").replace("'", "’"),
        lambda text: text.replace("shop", "sh\u00adop").replace("twice", "twi-\nce"),
        " ".join,
        lambda text: "".join(chr(ord(x) + 0xFEE0) if "!" <= x <= "~" else x for x in text),
    ],
)
def test_case_spacing_and_punctuation_do_not_matter(change):
    items, texts = [QUESTION, CHINESE], [f"Before. {change(x)} After." for x in (QUESTION, CHINESE)]
    assert matched(texts, items=items) == ["0", "1"]
    assert matched(items, items=list(map(change, items)), min_words=1)[1] == "1"


def test_letters_whose_capitals_are_other_letters_match():
    items = ["die große Straße", "kırmızı bir İnci", "τῷ λόγῳ ᾄδω", "ԵՒ ուրիշ բան"]
    for change in str.upper, str.lower:
        texts = [change(item).replace("i\u0307", "i") for item in items]
        assert matched(texts, items=items, n=3) == ["0", "1", "2", "3"]
    assert matched(["DIE GROẞE STRAẞE", "die grose Strase"], items=items, n=3) == ["0", None]


def test_a_chinese_character_is_a_word_and_a_thai_letter_a_third():
    found = recipe(items=[CHINESE]).apply(
        ["题：个苹果 他给了小红五个 请问他。", "个苹果他给了小红五个请问"]
    )
    assert found["overlap_ngram"].tolist() == ["个苹果他给了小红五个请问他", None]
    thai = "กขคงจฉชซญดตถทนบปผพฟมยรลวสหอฮ"
    assert matched([thai[2:14], thai[2:13]], items=[thai], n=4) == ["0", None]


def test_short_items_match_whole_and_tiny_ones_are_named():
    items = {"short": sentence("a", 8), "tiny": "Paris", "blank": "", "null": None}
    texts = [f"x {sentence('a', 8)} y", sentence("a", 7), "Paris"]
    with pytest.warns(nc.DataWarning, match="ignores 2 of 4 items, such as 'tiny'"):
        assert matched(texts, items=items) == ["short", None, None]
    del items["null"]
    assert matched(texts, items=items, min_words=1) == ["short", None, "tiny"]


def test_a_calendar_is_no_leak():
    days = " ".join(map(str, range(1, 32)))
    items = [f"Sum the numbers {days}", " ".join(map(str, range(100, 120)))]
    texts = [f"May {days}", items[0][:60], items[1][:60]]
    assert matched(texts, items=items) == [None, "0", "1"]


def test_no_ngram_spans_two_items_or_two_records():
    halves = [sentence("a", 9), sentence("b", 9)]
    across = " ".join(halves).split(" ", 1)[1].rsplit(" ", 1)[0]
    assert matched([across], items=halves) == [None]
    assert matched([across, *halves], items=[halves]) == ["0"] * 3
    assert matched(halves, items=[" ".join(halves)]) == [None, None]


def test_the_item_with_words_of_its_own_is_named_before_one_with_the_same_template():
    items = [f"{sentence('template')} {sentence(name)}" for name in "abc"]
    assert matched([*items, sentence("template")], items=items) == ["0", "1", "2", "0"]


def naive(items, n, least, text):
    """Each phrase in the text, with its items."""
    phrases = {}
    for number, parts in enumerate(items):
        words = " ".join(parts).split()
        wholes = [x for x in [words, *map(str.split, parts)] if len(x) >= least]
        ngrams = [words[at : at + n] for at in range(len(words) - n + 1)]
        for run in wholes + [x for x in ngrams if set(x) != {"0"} or set(words) == {"0"}]:
            phrases.setdefault("".join(run), set()).add(number)
    words = text.split()
    runs = ("".join(words[i:j]) for j in range(len(words) + 1) for i in range(j))
    return {run: phrases[run] for run in runs if run in phrases}


@pytest.mark.parametrize("hash_mask", [2**64 - 1, 0b1110])
@pytest.mark.parametrize("seed", range(12))
def test_it_equals_a_naive_search_even_if_hashes_collide(seed, hash_mask, monkeypatch):
    monkeypatch.setattr(index, "Phrases", partial(index.Phrases, hash_mask=hash_mask))
    rng, n = random.Random(seed), 1 + seed // 2
    words = ["a", "b", "ab", "é", "0", "longer" * 2, "longest" * 5] + list("cdefgh") * (n < 4)

    def text(most):
        return " ".join(rng.choices(words, k=rng.randint(0, most)))

    items = [[text(n + 2) for _ in range(rng.randint(0, 2))] for _ in range(n**2)] + [["a b"]]
    texts, least = [text(25) for _ in range(150)], max(n - 2, 1)
    found, ngrams = index.NgramIndex(items, n, least).find(Strings(texts))
    assert 0 < (found >= 0).sum() < len(texts)
    for each, item, ngram in zip(texts, found, ngrams.tolist(), strict=True):
        expected = naive(items, n, least, each)
        assert item in expected[ngram.replace(" ", "")] if expected else item == -1


def test_files_fields_and_ids(tmp_path):
    quiz = [
        {"id": 7, "q": sentence("a"), "choices": ["no", {"text": sentence("b")}]},
        {"q": sentence("c"), "choices": None},
    ]
    write_jsonl(tmp_path / "sets/quiz/test.jsonl", quiz)
    pq.write_table(
        pa.table({"q": [sentence("d")], "choices": [["x"]]}), tmp_path / "sets/a.parquet"
    )
    (tmp_path / "sets/code.csv").write_text(f"task,prompt\nT/1,{sentence('é')}\n", "cp1252")
    (tmp_path / "sets/plain.txt").write_text(f"\n{sentence('f')}\n")
    code = {"file": "sets/code.csv", "field": "prompt", "id_field": "task", "encoding": "cp1252"}
    texts = ["sets/quiz", "sets/*.parquet", code, {"file": "sets/plain.txt", "field": "text"}]
    found = matched(map(sentence, "abcdéfg"), folder=tmp_path, texts=texts, field=["q", "choices"])
    assert found == [
        *("quiz/test.jsonl:7", "quiz/test.jsonl:7", "quiz/test.jsonl:2", "a.parquet:1"),
        *("code.csv:T/1", "plain.txt:2", None),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either texts"),
        ({"texts": "absent.jsonl"}, "absent.jsonl, and there is no such file"),
        ({"texts": ["set.jsonl", "empty.jsonl"]}, "empty.jsonl has no items"),
        ({"items": pa.table({"text": [QUESTION]})}, "one column"),
        ({"texts": "set.jsonl", "field": "question"}, "no field 'question' among 'text'"),
        ({"texts": "set.jsonl", "field": ["text", "answer"]}, "no field 'answer'"),
        ({"texts": "set.jsonl", "id_field": "key"}, "no field 'key'"),
        ({"texts": [{"file": "set.jsonl", "feild": "a"}]}, "Did you mean 'field'"),
        ({"texts": "cut.jsonl"}, "cut.jsonl, line 2"),
        ({"items": ["too short"]}, "none of the 1 items has 8 words"),
        ({"items": []}, "none of the 0 items"),
        ({"items": "a text"}, "list of texts"),
        ({"items": [QUESTION], "n": 0}, "n must be"),
        ({"items": [QUESTION], "min_words": 14}, "min_words must be"),
        ({"items": [QUESTION], "action": "keep"}, "drop, mark"),
    ],
)
def test_mistakes_are_named(options, message, tmp_path):
    write_jsonl(tmp_path / "set.jsonl", [{"text": QUESTION}])
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "cut.jsonl").write_text(json.dumps({"text": QUESTION}) + '\n{"text": "cu')
    with nc.config(bad_records="skip"), pytest.raises(Exception, match=f"step 1.*{message}"):
        recipe(tmp_path, **options)


def test_marking_and_pickling():
    marks = pickle.loads(pickle.dumps(recipe(items=[QUESTION], action="mark", name="leak")))
    columns = marks.apply([QUESTION, "clean"])
    assert (columns["leak"].tolist(), columns["keep"].tolist()) == (["0", None], [True, True])


def test_a_rerun_notices_another_benchmark_or_other_ids(tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", [{"text": sentence(name)} for name in "ab"])

    def dropped(id, name):
        write_jsonl(tmp_path / "set.jsonl", [{"id": id, "text": sentence(name)}])
        with quietly():
            step = recipe(tmp_path, texts="set.jsonl")
            step.run(tmp_path / "in", tmp_path / "out", dropped=tmp_path / "leaks")
        record = json.loads((tmp_path / "leaks/a.jsonl").read_text())
        return record["text"][0], record["overlap"]

    assert dropped(1, "a") == ("a", "set.jsonl:1")
    assert dropped(1, "b") == ("b", "set.jsonl:1")
    assert dropped(2, "b") == ("b", "set.jsonl:2")
    with pytest.raises(ValueError, match=r"set\.jsonl"):
        recipe(tmp_path, texts="set.jsonl").run(tmp_path / "in/a.jsonl", tmp_path / "set.jsonl")


def test_advice_on_a_benchmark_names_the_key_of_the_step(tmp_path):
    (path := tmp_path / "b.jsonl").write_text('{"question": "Why?"}\n')
    with pytest.raises(nc.InputError, match=r"text with the step's key 'field'$"):
        nc.Recipe([{"kind": "overlap", "texts": path}])
