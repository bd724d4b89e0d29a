import pickle
import random

import pytest

import nlpcore as nc

from chinese_scores import tagging_f1

TEXT = "总理李强在北京会见联合国秘书长"


def test_people_places_and_organisations():
    pairs = " ".join(map("/".join, nc.tag(TEXT)))
    assert pairs == "总理/n 李强/nr 在/p 北京/ns 会见/v 联合国/nt 秘书长/n"


@pytest.mark.parametrize("name", ["小红书", "拼多多", "华为", "顿涅茨克", "加沙", "伊斯坦布尔"])
def test_brands_and_foreign_places_are_not_people(name):
    for text in f"我在{name}看到了他", f"{name}的消息":
        assert dict(nc.tag(text))[name] in ("n", "ns", "nt", "nz")


@pytest.mark.parametrize("town", ["扎波罗热", "哈尔科夫", "纳布卢斯", "阿勒颇", "瓜亚基尔"])
def test_a_large_foreign_town_is_a_place_even_where_a_person_could_stand(town):
    assert (town, "ns") in nc.tag(f"他们说{town}很好")


@pytest.mark.parametrize("number", ["-5", "-3.5", "-12%", "−0.7%", "-1,200", "－５", "½", "Ⅻ"])
def test_negative_numbers_and_numerals_are_numbers(number):
    assert (number, "m") in nc.tag(f"结果是{number}。")


def test_the_accuracy_on_peoples_daily():
    scores = tagging_f1(nc.tag)
    assert scores["all"] >= 0.86
    assert scores["nr"] >= 0.79


def test_traditional_and_full_width_forms_are_tagged_as_the_usual_ones():
    usual, other = "2024年,他们在台湾开会", "２０２４年，他們在臺灣開會"
    assert [tag for _, tag in nc.tag(other)] == [tag for _, tag in nc.tag(usual)]
    assert nc.Tagger.pretrained().tag(other) == nc.Tagger.pretrained().tag(usual)


def test_half_of_an_emoji_is_a_sign():
    assert nc.tag("北京\ud83d很好")[:2] == [("北京", "ns"), ("\ud83d", "w")]
    assert [word for word, _ in nc.keywords("北京\ud83d很好")] == ["北京"]


def test_what_is_not_chinese():
    wanted = {"Python": "nx", "Привет": "nx", "€": "w", "12.5": "m", " ": "x", "👍🏽": "w"}
    assert wanted.items() <= set(nc.tag("用Python和Привет花了€12.5 👍🏽"))


@pytest.mark.parametrize(
    "word", ["https://nasa.gov", "http://a.com/x/1", "a@b.com", "state-of-the-art", "café"]
)
def test_foreign_words_and_addresses_are_not_people(word):
    for text in f"见{word}。", f"总理 {word} 说", f"mail {word} now":
        assert (word, "nx") in nc.tag(text)


def test_every_call_gives_the_segmenters_words_and_the_same_tags():
    rng, tagger = random.Random(0), nc.Tagger.pretrained()
    pieces = [*TEXT, *"的了，。 \t\r\0a1😀𠮷臺", "http://"]
    lines = ["".join(rng.choices(pieces, k=length)) + "\n" for length in range(100)]
    rows = list(map(nc.tag, lines))
    assert [[word for word, _ in row] for row in rows] == list(map(nc.segment, lines))
    assert nc.tag("".join(lines)) == [pair for row in rows for pair in row]
    assert list(tagger.tag_stream(lines)) == [[x for x in row if x[1] != "x"] for row in rows]
    assert nc.tag("") == []


def test_a_line_may_be_longer_than_a_taggers_sentence():
    assert nc.tag("，" * 1_000_001)[-1] == ("，", "w")


def test_the_tags_of_added_words_are_obeyed(tmp_path):
    (tmp_path / "words.txt").write_text("云计算 5 tech\n北京 city\n很好\n", "utf-8")
    seg = nc.Segmenter.pretrained()
    seg.load_dictionary(tmp_path / "words.txt")
    assert nc.tag("北京的雲計算", seg) == [("北京", "city"), ("的", "u"), ("雲計算", "tech")]
    seg.add_word("云计算", 1000)
    seg.add_word("的", 10**6, tag="de")
    seg.del_word("北京")
    seg.add_word("北京")
    nc.Tagger.pretrained(seg).save(tmp_path / "tagger.nlpc")
    for each in seg, pickle.loads(pickle.dumps(seg)):
        assert [tag for _, tag in nc.tag("北京的雲計算", each)] == ["ns", "de", "tech"]
    assert nc.load(tmp_path / "tagger.nlpc").tag_batch(["臺灣的雲計算"]) == [["ns", "de", "tech"]]
    assert nc.tag("的") == [("的", "u")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nc.tag(["北京"]), "expected a str"),
        (lambda: nc.tag("北京", "fine"), "expected a Segmenter"),
        (lambda: nc.Segmenter.pretrained().add_word("北京", tag=3), "a tag is a str"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()
