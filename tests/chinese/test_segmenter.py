import gzip
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.chinese.segmentation.lexicon import Lexicon
from nlpcore.chinese.shipped import shipped

from chinese_scores import whole_names
from support import data, data_lines, train

PIECES = [
    *"中国人民银行研究生命的了，。 \n\r\t-.:/%a1Ａ１́\u200d😀🇨𠮷\0\uffff",
    "http://",
    "臺灣",
    "ไทย",
]


def noise(seed, length=40):
    return "".join(random.Random(seed).choices(PIECES, k=length))


@pytest.fixture
def seg():
    return nc.Segmenter.pretrained()


def test_the_shipped_model():
    assert nc.segment("他来到了网易大厦") == ["他", "来到", "了", "网易", "大厦"]
    assert nc.segment("") == []
    assert len(gzip.compress(shipped("segmenter").read_bytes(), 6)) < 6e6


@pytest.mark.parametrize(
    ("name", "floor"), [("pku", 0.93), ("msr", 0.88), ("sxu", 0.915), ("cityu", 0.885)]
)
def test_the_accuracy_of_the_shipped_model(seg, name, floor):
    assert seg.evaluate(data(f"zh/{name}_test.seg.txt")).f1 >= floor


def test_most_names_are_one_token():
    shares = whole_names(nc.segment)
    assert shares["PER"] >= 0.83
    assert shares["LOC"] >= 0.84
    assert shares["ORG"] >= 0.65


@pytest.mark.parametrize(
    "words",
    [
        "以色列 空袭 黎巴嫩",
        "随着 经济 发展 ， 上半年",
        "小红书 和 拼多多",
        "原告 张伟 诉 被告",
        "总理 李强 会见 刘备",
        "王磊 犯 诈骗罪",
        "刘洋 犯 盗窃罪",
        "陈明 说",
    ],
)
def test_words_and_names_are_whole(words):
    assert nc.segment(words.replace(" ", "")) == words.split()


def test_a_name_seldom_takes_in_the_verb_after_it():
    names = ["孙浩", "吴倩", "杨帆", "赵宇", "李晓峰", "张雅琴"]
    predicates = ["拒收货物", "喊了一声", "偷了手机", "卖水果", "看电视", "给我打电话", "去北京"]
    are_whole = [name in nc.segment(name + rest) for name in names for rest in predicates]
    assert sum(are_whole) >= 0.9 * len(are_whole)


@pytest.mark.parametrize("name", ["李 强", "王 晓彤", "歐陽 修", "欧阳 娜娜", "卡尔 · 马克思"])
def test_finer_granularities_give_the_parts_of_a_name(seg, name):
    whole, parts = name.replace(" ", ""), name.split()
    assert seg.cut(f"请{whole}发言") == ["请", whole, "发言"]
    assert seg.cut(f"请{whole}发言", "fine") == ["请", *parts, "发言"]
    assert seg.cut(f"请{whole}发言", "search")[1:-1] == [*(x for x in parts if x != "·"), whole]
    seg.add_word(whole, force=True)
    assert seg.cut(whole, "fine") == [whole]


def test_a_word_that_starts_with_a_surname_is_not_parted(seg):
    words = ["高薪", "黄瓜", "马路", "周末", "张家界"]
    assert seg.cut("、".join(words), "fine")[::2] == words


def test_granularities(seg):
    assert seg.cut("联想公司成立") == ["联想公司", "成立"]
    assert seg.cut("联想公司成立", "fine") == ["联想", "公司", "成立"]
    assert seg.cut("联想公司成立", "search") == ["联想", "公司", "联想公司", "成立"]
    assert seg.cut("中华人民共和国", "fine") == ["中华", "人民", "共和国"]
    assert seg.cut("我在清华大学", "all") == ["我", "在", "清华", "清华大学", "华大", "大学"]
    with pytest.raises(ValueError, match="granularity"):
        seg.cut("好", "medium")


@pytest.mark.parametrize(
    "unit",
    [
        *[
            "12.5%",
            "5G",
            "1,000",
            "３．１４",
            "-7.5",
            "8:30",
            "2024-01-02",
            "1/100",
            "138@163.com",
            "привет",
            "naïve",
            "e\u0301te\u0301",
        ],
        *["don't", "COVID-19", "C++", "C#", "me@example.org", "https://a.example/b_(c)?d=1&e=%20"],
        *["www.example.org/x", "👨‍👩‍👧", "👍🏽", "🇨🇳", "1️⃣", "❤️"],
    ],
)
def test_units_stay_whole(seg, unit):
    assert unit in seg.cut(f"他说：{unit}。")
    assert unit in nc.Segmenter.from_dictionary(["他", "说"]).cut(f"他说{unit}他")


def test_what_is_not_one_unit(seg):
    assert seg.cut("他说привет мир")[2:] == ["привет", " ", "мир"]
    assert seg.cut("50-60岁") == ["50", "-", "60", "岁"]
    assert seg.cut("§的", "all") == ["§", "的"]
    assert seg.cut("2019，2020") == ["2019", "，", "2020"]
    assert seg.cut("(http://a.example/b).") == ["(", "http://a.example/b", ")", "."]
    assert seg.cut("🇨🇳🇫🇷😀😀") == ["🇨🇳", "🇫🇷", "😀", "😀"]
    assert seg.cut("a\r\n\n  b") == ["a", "\r\n", "\n", " ", " ", "b"]
    assert "-5" not in "|".join(nc.Segmenter.from_dictionary(["月"]).cut("3月-5月，3-5"))


def test_traditional_and_full_width_forms_are_folded_for_the_model_only(seg):
    simple, other = "台湾大学的学生在图书馆里读了12本书", "臺灣大學的學生在圖書館裡讀了１２本書"
    np.testing.assert_array_equal(seg.spans(other), seg.spans(simple))
    assert "".join(seg.cut(other)) == other


def test_every_call_gives_the_same_tokens(seg):
    seg.add_word("银行研")
    texts = ["增长12.5%的5G用户", "", *map(noise, range(300)), noise(0, 80_000).replace("\n", "")]
    assert seg.cut(texts[0]) == nc.segment(texts[0]) == ["增长", "12.5%", "的", "5G", "用户"]
    for granularity in ("coarse", "fine", "search", "all"):
        tokens = [seg.cut(text, granularity) for text in texts]
        assert seg.cut_batch(texts, granularity) == tokens
        batch = seg.spans_batch(texts, granularity)
        for text, row, spans in zip(texts, tokens, batch, strict=True):
            assert [text[start:end] for start, end in spans] == row
            np.testing.assert_array_equal(spans, seg.spans(text, granularity))
            assert granularity in ("search", "all") or "".join(row) == text
    words = [[w for w in seg.cut(text) if w.strip(" \n\r\t\0")] for text in texts]
    assert list(nc.Corpus.from_texts(texts, seg)) == words


def test_lines_do_not_affect_each_other(seg):
    lines = [noise(seed).replace("\r", "") for seed in range(100)]
    assert seg.cut("\n".join(lines)) == [w for line in lines for w in [*seg.cut(line), "\n"]][:-1]


@pytest.mark.parametrize("word", ["哈", "中国", "图书馆", "a", "-1", "😀"])
def test_one_word_many_times(seg, word):
    tokens = seg.cut(word * 200_000)
    assert "".join(tokens) == word * 200_000
    assert len(word) == 1 or word == "-1" or set(tokens) == {word}


@pytest.mark.parametrize(
    "word", ["*ST海星", "[微笑]", "A/B测试", "Blue Sky认证", "𠮷野家", "石墨烯电池"]
)
def test_added_words_come_out_whole(seg, word):
    seg.add_word(word)
    assert word in seg.cut(f"我们今天看到{word}的消息")


def test_an_added_word_does_not_break_its_neighbours(seg):
    seg.load_dictionary(["和服", "ST海星"])
    assert seg.cut("产品和服务") == ["产品", "和", "服务"]
    assert seg.cut("BEST海星")[0] == "BEST"


def test_segmenters_are_independent(seg):
    other, text = nc.Segmenter.pretrained(), "今天天气很好，图书馆开门"
    before = seg.cut(text)
    seg.add_word("很好，图", 10**7)
    seg.del_word("今天")
    assert "很好，图" in seg.cut(text)
    assert "今天" not in seg.cut(text)
    assert other.cut(text) == nc.segment(text) == before
    seg.add_word("很好，图", 1e-9)
    assert "很好，图" not in seg.cut(text)


def test_a_forced_word_cannot_be_undone(seg):
    seg.add_word("直肠", force=True)
    seg.load_dictionary({"直肠癌": 10**12, "肠癌术后": 10**15, "无关": 10**17, "直肠": 1})
    seg.add_word("直腸", 5)
    seg.add_word("阿里巴巴", force=True)
    assert seg.cut("阿里巴巴", "fine") == ["阿里巴巴"]
    assert seg.cut("直肠癌术后")[0] == "直肠"
    assert {candidate.words[0] for candidate in seg.candidates("直肠癌术后")} == {"直肠"}


def test_a_deleted_word_is_never_given(seg):
    assert "王晓彤" in seg.cut("请王晓彤发言")  # which no dictionary has
    seg.del_word("王晓彤")
    assert "王晓彤" not in seg.cut("请王晓彤发言")


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_a_deleted_word_does_not_become_part_of_an_unknown_one(release):
    seg = nc.Segmenter.pretrained(release)
    seg.load_dictionary({"太贵": 0, "清华": 0})
    assert seg.cut("这家店的东西太贵了")[-4:] == ["东西", "太", "贵", "了"]
    assert seg.cut("清华大学") == ["清华大学"]


@pytest.mark.parametrize("seed", range(10))
def test_words_added_one_by_one_act_as_if_compiled_together(seed):
    rng, letters = random.Random(seed), "研究生命起源国國"
    seg, text = nc.Segmenter.from_dictionary(["研究", "生命"]), "".join(rng.choices(letters, k=300))
    for _ in range(40):
        word = "".join(rng.choices(letters[rng.choice([0, 5]) :], k=rng.randint(1, 3)))
        seg.add_word(word, rng.choice([None, 0, 0.001, 5]), force=rng.random() < 0.3)
        together = pickle.loads(pickle.dumps(seg))
        for granularity in "coarse", "all":
            assert seg.cut(text, granularity) == together.cut(text, granularity)


def test_adding_a_word_does_not_compile_the_earlier_ones_again(seg, monkeypatch):
    seg.load_dictionary({f"词{number}": 5 for number in range(2000)})
    seg.cut("词")
    compiled, build = [], Lexicon.of
    monkeypatch.setattr(Lexicon, "of", lambda *a: compiled.append(len(a[1])) or build(*a))
    seg.add_word("量子纠缠态")
    assert seg.cut("量子纠缠态词1999") == ["量子纠缠态", "词1999"]
    assert compiled == [1]


def test_threads_see_a_new_word(seg):
    texts = ["我们研究量子纠缠态的性质"] * 20_000
    with nc.config(threads=3), ThreadPoolExecutor(4) as pool:
        before = seg.cut_batch(texts)
        seg.add_word("量子纠缠态")
        assert seg.cut_batch(texts) == list(pool.map(seg.cut, texts)) != before


def test_candidates_start_with_the_cut(seg):
    for text in ["南京市长江大桥", "", *map(noise, range(100))]:
        found = seg.candidates(text, 6)
        assert found[0].words == seg.cut(text) or found[0].score == pytest.approx(found[1].score)
        assert len({tuple(words) for words, _ in found}) == len(found)
        assert all("".join(words) == text for words, _ in found)
        assert (np.diff([score for _, score in found]) <= 1e-9).all()
    with pytest.raises(nc.InputError, match="4,096"):
        seg.candidates("好" * 5000)


def test_evaluation():
    seg = nc.Segmenter.from_dictionary(["研究", "生命", "起源"])
    scores = seg.evaluate(
        ["研究生 命 起源", "", ["生命"], "研究\u3000新"], ["起源", "生命", "研究"]
    )
    assert scores == pytest.approx((4 / 6, 4 / 6, 4 / 6, 1 / 3, 6))
    assert seg.evaluate(["研究 生命"]).oov_recall is None


def test_training_reproduces_a_small_text():
    sentences = [
        ["我们", "喜欢", "自然语言"],
        ["他", "喜欢", "我们", "的", "语言"],
        ["自然", "很", "美"],
    ]
    seg = nc.Segmenter().fit(sentences)
    assert seg.cut_batch(map("".join, sentences)) == sentences
    assert seg.fingerprint() == nc.Segmenter().fit(map(" ".join, sentences)).fingerprint()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "no text"),
        (["没有空格的句子"], "spaces"),
        (["我/r 爱/v 北京/ns 天安门/ns"], "read_tagged"),
    ],
)
def test_bad_training_text(texts, message):
    with pytest.raises(nc.InputError, match=message):
        nc.Segmenter().fit(texts)


def test_training_on_peoples_daily():
    tagged = nc.read_tagged(data("zh/pd199801.pos.txt"))
    seg = nc.Segmenter().fit([word for word, _ in sentence] for sentence in tagged)
    assert seg.evaluate(data_lines("zh/pku_test.seg.txt")).f1 >= 0.955


def test_a_clone_of_a_model_keeps_its_segmenter_trained(seg):
    clone = pytest.importorskip("sklearn.base").clone(nc.NgramModel(1, tokenizer=seg))
    assert clone.tokenizer.cut("来到北京") == ["来到", "北京"]


def test_saving_and_pickling(seg, tmp_path):
    model = train(["研究 生命 起源", "研究生 很 忙"], 2)
    others = [
        nc.Segmenter.from_dictionary({"研究": 5, "生命": 2}),
        nc.Segmenter.from_language_model(model),
        nc.Segmenter().fit(["研究 生命 起源"]),
    ]
    assert len(pickle.dumps(seg.handle())) < 2000
    for original in [seg, *others]:
        original.load_dictionary({"起源很": None, "生命": 0})
        original.add_word("忙研", force=True)
        original.save(tmp_path / "seg.nlpc")
        loaded, text = nc.load(tmp_path / "seg.nlpc"), "研究生命起源很忙研究"
        assert (
            loaded.cut(text) == pickle.loads(pickle.dumps(original)).cut(text) == original.cut(text)
        )
        loaded.add_word("研究生命", force=True)
        assert pickle.loads(pickle.dumps(loaded)).cut(text)[0] == "研究生命"


def test_a_model_keeps_its_segmenter(seg, tmp_path):
    seg.add_word("深度求索")
    model = train(["深度求索发布了新模型", "我们使用 新模型"], 2, tokenizer=seg)
    seg.del_word("深度求索")
    model.save(tmp_path / "lm.nlpc")
    assert (tmp_path / "lm.nlpc").stat().st_size < 1.1 * shipped("segmenter").stat().st_size
    for copy in (model, nc.load(tmp_path / "lm.nlpc")):
        assert [token.word for token in copy.token_scores("深度求索 发布", eos=False)] == [
            "深度求索",
            "发布",
        ]
    assert model.tokenizer_ == nc.load(tmp_path / "lm.nlpc").tokenizer_ != seg.as_tokenizer()
    assert "模型" in train(["我们使用模型"], 1, tokenizer="chinese").vocabulary_


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda seg: seg.cut(b"abc"), "str"),
        (lambda seg: seg.cut_batch("一句话"), r"\[text\]"),
        (lambda seg: seg.cut_batch([["词"]]), "not as a list"),
        (lambda seg: seg.add_word(""), "1 to 255"),
        (lambda seg: seg.add_word("长" * 256), "1 to 255"),
        (lambda seg: seg.add_word("词", -1), "count"),
        (lambda seg: nc.Segmenter().cut("好"), "not trained"),
        (lambda seg: nc.Segmenter.from_dictionary([]), "no words"),
    ],
)
def test_bad_input_is_named(seg, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(seg)


def test_tagged_text_is_refused_though_it_starts_with_a_number():
    with pytest.raises(nc.InputError, match="read_tagged"):
        nc.Segmenter().fit(["19980101-01-001-001/m [中国/ns 政府/n]nt 希望/v"])
