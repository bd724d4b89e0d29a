import json
import random

import networkx as nx
import pytest

import nlpcore as nc
from nlpcore.interop.jieba import analyse

from support import run

CHINESE = (
    "昨天，科学家在合肥发布了一台量子计算机。这台计算机有105个量子比特，我们已经可以用它解决问题。"
)
ENGLISH = (
    "The volcano erupted today, officials said. Iceland's police said that people had left, and "
    "said lava had reached the town. Lava from the volcano’s flank closed roads in Iceland in 2024."
)


def words(*arguments, **options):
    return [word for word, _ in nc.keywords(*arguments, **options)]


def test_a_worked_example(tmp_path):
    idf = {"cat": 1.0, "Dog": 4.5, "eel": 2.0}
    (path := tmp_path / "idf.txt").write_text("cat 1\nDog 4.5\neel 2.0\n")
    for table in idf, path:
        found = nc.keywords("Cat cat, the cat's dog fox 42 x", idf=table)
        assert [word for word, _ in found] == ["dog", "cat", "fox"]
        assert [weight for _, weight in found] == pytest.approx([4.5 / 5, 3 / 5, 2 / 5])


@pytest.mark.parametrize("method", ["tfidf", "textrank"])
def test_content_words_come_first(method):
    assert set(words(CHINESE, 3, method=method)) >= {"量子"}
    assert not {"昨天", "我们", "已经", "105", "这台"} & set(words(CHINESE, None, method=method))
    assert {"volcano", "lava"} < set(words(ENGLISH, 4, method=method))
    assert "said" not in words(ENGLISH, 5, method=method)
    assert {"量子", "volcano"} < set(words(CHINESE + ENGLISH, method=method))
    assert words("", method=method) == words("的 了 1 。", method=method) == []
    assert words("量子", method=method) == ["量子"]


@pytest.mark.parametrize("seed", range(10))
def test_textrank_agrees_with_networkx(seed):
    idf = {"aa": 1.0, "bb": 2.0, "cc": 3.0, "dd": 5.0, "ee": 0.5}
    text = random.Random(seed).choices([*idf, "the", "the", "the"], k=3 * seed + 5)
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(set(text) - {"the"})
    for i, first in enumerate(text):
        for second in text[max(i - 4, 0) : i + 5]:
            if first != second and "the" not in (first, second):
                graph.add_edge(first, second, weight=idf[second])
    ranks = nx.pagerank(graph, tol=1e-12, max_iter=1000)
    expected = {word: rank / max(ranks.values()) for word, rank in ranks.items()}
    assert dict(nc.keywords(text, method="textrank", idf=idf)) == pytest.approx(expected, abs=1e-6)


def test_people_are_keywords():
    assert (
        set(words("总理李强会见刘备", 2))
        == set(words("总理李强会见刘备", tags="nr"))
        == {"李强", "刘备"}
    )


def test_tags_stop_words_and_added_words():
    assert words(CHINESE, tags="ns") == words(CHINESE, tags=["ns", "nr"]) == ["合肥"]
    assert words(CHINESE, tags="nr, ns,nt") == ["合肥"]
    assert words([("dogs", "NOUN"), ("bark", "VERB")], tags=["NOUN"]) == ["dogs"]
    assert "量子" not in words(CHINESE, stop_words=["量子"])
    segmenter = nc.Segmenter.pretrained()
    segmenter.add_word("量子比特", tag="term")
    assert words(CHINESE, tags="term", segmenter=segmenter) == ["量子比特"]


def test_forms_of_one_word_count_together_and_share_stop_words():
    found = nc.keywords("圖書館和图书馆和圖書館，ＡＩ和AI和AI", idf={"圖書館": 2, "ai": 1})
    assert found == [("圖書館", 1.0), ("AI", 0.5)]
    text = "我們因為沒有圖書館。They've said it's Kim's, and won't"
    assert set(words(text)) == {"圖書館", "said", "Kim"}
    assert set(analyse.extract_tags(text)) == {"圖書館", "said", "Kim's"}


@pytest.mark.parametrize(
    "lines",
    ["cat 1e-05\ndog 2.5\neel -0.25\nice cream 0\n", "word,idf\ncat,1e-5\ndog,2.5\neel,-0.25"],
)
def test_an_idf_may_be_tiny_or_negative(tmp_path, lines):
    (path := tmp_path / "idf.txt").write_text(lines)
    found = dict(nc.keywords("cat dog eel", idf=path))
    assert found == pytest.approx({"cat": 1e-5 / 3, "dog": 2.5 / 3, "eel": -0.25 / 3})
    assert words("cat dog eel", 1, idf=path, method="textrank") == ["dog"]
    path.write_text("cat 1\ndog\n")
    with pytest.raises(nc.InputError, match="line 2"):
        nc.keywords("cat", idf=path)


@pytest.mark.parametrize("command", ["segment", "tag", "keywords"])
def test_commands_read_dictionaries_alike(tmp_path, command):
    (path := tmp_path / "terms.txt").write_text("量子比特 0\n蓝瘦 0\n香菇 0\n奥利给 5\n", "gbk")
    options = "-u", path, "--dictionary-encoding", "gbk", "--zero-counts", "keep"
    assert "量子比特" in run(command, *options, stdin=CHINESE.encode()).stdout


def test_bad_arguments():
    with pytest.raises(TypeError, match="a word or a"):
        nc.keywords([["one", "whole", "text"]])
    for text in None, b"bytes":
        with pytest.raises(TypeError, match="a str or a list"):
            nc.keywords(text)
    with pytest.raises(nc.InputError, match="tags="):
        nc.keywords(["dogs"], tags="n")
    with pytest.raises(nc.InputError, match="a number for each"):
        nc.keywords("dogs", idf={})
    with pytest.raises(ValueError, match="textrank"):
        nc.keywords("dogs", method="rake")


def test_the_command():
    text = f"{CHINESE}\n\n{ENGLISH}\n".encode()
    lines = ["\t".join(words(line, 3)) for line in (CHINESE, "", ENGLISH)]
    assert run("keywords", "-k", 3, stdin=text).stdout.splitlines() == lines
    options = "--whole", "--json", "--tags", "ns", "--method", "textrank"
    assert json.loads(run("keywords", *options, stdin=text).stdout)["合肥"] > 0


@pytest.mark.parametrize(
    "address",
    [
        "https://www.example.com/news/item?id=7&ref=home",
        "https://zh.example.org/wiki/力学 ",
        "example.de/docs/intro",
        "news.example.com",
        "10.0.0.1:8080/admin",
        "jane.roe+list@mail.example.org",
        "mailto:12345@example.cn",
    ],
)
def test_addresses_and_their_pieces_are_left_out(address):
    text = f"量子见{address}芯片"
    assert set(words(text)) == set(words(text, method="textrank")) == {"量子", "芯片"}
    assert set(analyse.extract_tags(text)) == {"量子", "芯片"}
    assert words(["量子", address]) == ["量子"]


def test_names_with_dots_or_digits_stay_but_quantities_do_not():
    names = ["Node.js", "Vue.js", "setup.py", "ASP.NET", "5G"]
    assert set(words("Node.js/Vue.js, setup.py, ASP.NET, 5G, 16GB, 3.5ms")) == set(names)
