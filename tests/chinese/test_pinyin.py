import gzip
import pickle
import random
import unicodedata

import pytest

import nlpcore as nc
from nlpcore.chinese.shipped import shipped

from support import data_lines, train


@pytest.fixture(scope="module")
def decoder():
    return nc.PinyinDecoder.pretrained()


@pytest.mark.parametrize(
    "typed",
    [
        *["zhong guo ren", "zhongguoren", "zhong'guo’ren", "ZhongGuo REN", " zhong1guo2 ren2 "],
        *[
            "zhōngguórén",
            unicodedata.normalize("NFD", "ZHŌNG GUÓ RÉN"),
            "ｚｈｏｎｇ　ｇｕｏ　ｒｅｎ",
        ],
        *["94664486736", "94664 486 736", "9466414861736"],
    ],
)
def test_ways_to_type(decoder, typed):
    assert decoder.decode(typed) == "中国人"


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        *[(f"{lv} se", "绿色") for lv in ("lv", "lü", "LÜ", "lǜ", "lu:4", "lu\u0308")],
        *[(f"ce {lve}", "策略") for lve in ("lue", "lve", "lüe")],
        ("xve xi", "学习"),
        ("xi'an", "西安"),
        ("xian zai", "现在"),
        ("mai3 cai4", "买菜"),
        ("mài cài", "卖菜"),
        ("wo ai Python 3.12, ni ne?", "我爱Python 3.12,你呢?"),
        ("2024 nian", "2024年"),
        ("我 ai ni😀", "我爱你😀"),
        ("ni hao\n\nNBA\t110", "你好\n\nNBA\t110"),
        ("10086", "10086"),
        ("", ""),
        ("dangao", "蛋糕"),
        ("gai nian", "概念"),
        ("bing ren", "病人"),
        ("qingbangwo", "请帮我"),
    ],
)
def test_details(decoder, typed, text):
    assert decoder.decode(typed) == text


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("mingtian3dianjian", "明天3点见"),
        ("woyou2ge", "我有2个"),
        ("wo3men ming2tian1 xiawu3dianjian", "我们明天下午3点见"),
        ("ni3hao", "你好"),
        ("nihao3", "你好"),
        ("beijing2008nian", "北京2008年"),
        ("di 3 ge", "第3个"),
        ("di3ge", "第3个"),
        ("3yue5hao", "3月5号"),
        ("2024nian3yue5hao", "2024年3月5号"),
        ("xia4wu3 3dian3", "下午3点"),
        ("di4tian", "第4天"),
        ("di３ge", "第３个"),
        ("xie4xie", "谢谢"),
        ("mai3dong1xi", "买东西"),
        ("mai4dong1xi", "卖东西"),
    ],
)
def test_digits_are_tones_or_numbers(decoder, typed, text):
    assert decoder.decode(typed) == text


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        *[(typed, "你好吗") for typed in ("nihaom", "ni hao m", "ni3 hao3 m ")],
        ("zhongg", "中国"),
        ("weishenm", "为什么"),
        ("wo bu zhid", "我不知道"),
        *[(f"wo yong {word}", f"我用{word}") for word in ("linux", "redis", "python", "C", "Lanz")],
        ("m", "m"),
        ("nihaom women", "nihaom我们"),
    ],
)
def test_the_last_syllable_may_be_unfinished_but_english_is_copied(decoder, typed, text):
    assert decoder.decode(typed) == text


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        *[(typed, "北京大学") for typed in ("bjdx", "beijdx", "b j d x", "bj'daxue")],
        ("zhgr", "中国人"),
        ("wo xiang qu bj", "我想去北京"),
        ("beijin", "北京"),
    ],
)
def test_initials_and_longer_syllables_are_among_the_candidates(decoder, typed, text):
    first, second = decoder.candidates(typed, 2)
    assert first.text == decoder.decode(typed) != second.text == text


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("wo ai china", "我爱china"),
        ("wo ai China!", "我爱China!"),
        ("i love you", "i love you"),
        ("he said  you can", "he said  you can"),
        ("xie xie ni, see you", "谢谢你, see you"),
        ("ni hao\ni love you\nzai jian", "你好\ni love you\n再见"),
        ("women", "我们"),
        ("women you wenti", "我们有问题"),
        ("ta de phone you wenti", "他的phone有问题"),
        ("wo yong linux he python", "我用linux和python"),
        ("change san hao", "嫦娥三号"),
        ("gu piao xia die", "股票下跌"),
    ],
)
def test_english_that_reads_as_pinyin_is_told_by_its_context(decoder, typed, text):
    assert decoder.decode(typed) == text


def test_english_and_its_reading_are_both_candidates(decoder):
    assert {"我爱china", "我爱吃那"} < {text for text, _ in decoder.candidates("wo ai china", 10)}


def test_a_long_english_text_is_copied_with_its_spaces(decoder):
    text = " ".join(["she said he can see you like a man"] * 20)
    assert decoder.decode(text) == text


def test_fuzzy_sounds(decoder, tmp_path):
    typed, texts = (
        ["zong guo ren", "beijin", "liunai", "zuangtai"],
        ["中国人", "北京", "牛奶", "状态"],
    )
    assert not set(decoder.decode_batch(typed)) & set(texts)
    assert nc.PinyinDecoder(fuzzy=True).decode_batch(typed) == texts
    assert nc.PinyinDecoder(fuzzy=True).decode("zongli") == "总理"
    assert set(nc.PinyinDecoder(fuzzy="ing/in").decode_batch(typed)) & set(texts) == {"北京"}
    assert decoder.decode("beijin") != "北京"
    nc.PinyinDecoder([("张", "zhang")], fuzzy=["z/zh", "an/ang"]).save(tmp_path / "own.nlpc")
    assert nc.load(tmp_path / "own.nlpc").decode("zan") == "张"
    with pytest.raises(ValueError, match="z/zh"):
        nc.PinyinDecoder(fuzzy=["b/p"])


def test_candidates(decoder):
    found = decoder.candidates("shi", 30)
    assert found[0].text == "是"
    assert len({text for text, _ in found}) == 30
    assert [score for _, score in found] == sorted((score for _, score in found), reverse=True)
    assert "西安" in dict(decoder.candidates("xian", 50))


def test_any_input_gets_an_answer(decoder):
    pieces = [*"aeinuvgz 12507':üǎ,好\0\u0301", "zhong", "xian"]
    texts = ["".join(random.Random(seed).choices(pieces, k=seed % 12)) for seed in range(3000)]
    decoded = decoder.decode_batch(texts)
    assert decoded == list(map(decoder.decode, texts))
    assert all(new or not text.strip(" '") for text, new in zip(texts, decoded, strict=True))
    assert all(decoder.candidates(text, 2)[0].text == decoder.decode(text) for text in texts[:300])
    assert decoder.decode("zhongguo" * 20_000) == "中国" * 20_000


@pytest.mark.parametrize(("name", "floor"), [("pku", 0.91), ("pud", 0.915)])
def test_accuracy(decoder, name, floor):
    typed, texts = zip(*(x.split("\t") for x in data_lines(f"zh/pinyin_{name}.tsv")), strict=True)
    pairs = zip("".join(decoder.decode_batch(typed)), "".join(texts), strict=True)
    assert sum(a == b for a, b in pairs) >= floor * len("".join(texts))


@pytest.mark.parametrize(
    "address",
    ["http://baidu.com/tieba?ye=ni3", "www.taobao.com", "li.hua@sina.com.cn", "li3@ma1.cn"],
)
def test_addresses_are_copied(decoder, address):
    assert decoder.decode(address) == address
    assert decoder.decode(f"qing kan {address} xiexie,nihao") == f"请看{address}谢谢,你好"


def test_dots_and_mentions_alone_make_no_address(decoder):
    assert decoder.decode("nihao.xiexie @women.zaijian") == "你好.谢谢@我们.再见"


def test_size():
    assert len(gzip.compress(shipped("pinyin").read_bytes(), 6)) < 11.5e6


@pytest.mark.parametrize("tokenizer", ["whitespace", "char", "chinese"])
def test_a_language_model_of_ones_own(tokenizer):
    lm = train(["石室 诗士 施氏"] * 20 + ["我们 很 好"], 3, tokenizer=tokenizer)
    own = nc.PinyinDecoder(lm=lm)
    assert own.decode("shi shi shi shi shi shi") == "石室诗士施氏"
    assert own.decode("zhong guo") == "中国"  # which the model lacks


def test_stroke_codes(tmp_path):
    (tmp_path / "strokes.txt").write_text(
        "十\t12\t9\n丁\t12\t1\n人\t34\t9\n人丁\t34 12\t9\n", "utf-8"
    )
    strokes = nc.PinyinDecoder(tmp_path / "strokes.txt")
    strokes.save(tmp_path / "strokes.nlpc")
    for copy in (strokes, nc.load(tmp_path / "strokes.nlpc"), pickle.loads(pickle.dumps(strokes))):
        assert copy.decode_batch(["12 34", "3412", "12 5"]) == ["十人", "人丁", "十5"]
    assert nc.PinyinDecoder([("甲", "a1"), ("丙", "a7")]).decode("a1 a7") == "甲丙"
    assert nc.PinyinDecoder([("你好", "ni3hao3"), ("吗", "ma5")]).decode("nihao ma5") == "你好吗"
    with pytest.raises(nc.InputError, match="letters and digits"):
        nc.PinyinDecoder([("shi", "十")])
