import json

import pytest

from support import run, train


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("in new york\n" * 5 + "in a city\n\nin in\n")
    (tmp_path / "b.txt").write_text("in old york\n")
    (tmp_path / "counts.txt").write_text("the 9\ncat 5\n")


def test_pinyin():
    assert run("pinyin", stdin=b"zhongguo\n\nni hao\n").stdout == "中国\n\n你好\n"
    assert run("pinyin", "-k", 3, stdin=b"shi").stdout.count("\t") == 2
    assert run("pinyin", "--fuzzy", "z/zh,in/ing", stdin=b"beijin").stdout == "北京\n"


def test_spell():
    assert run("spell", "--words", "counts.txt", "-o", "s.nlpc").returncode == 0
    assert run("spell", "-m", "s.nlpc", stdin=b"Teh\tcta.\n\n").stdout == "The\tcat.\n\n"
    train(["in new york"] * 9, 2).save("lm.nlpc")
    assert run("spell", "--lm", "lm.nlpc", stdin=b"in nwe York").stdout == "in new York\n"
    assert "--words" in run("spell", "-m", "saved", "--words", "words").stderr


def test_stats():
    facts = json.loads(run("stats", "a.txt", "b.txt", "--json").stdout)
    assert (facts["words"], facts["top_words"][0][0]) == (20, "old")
    assert "word entropy given 2" in run("stats", "a.txt", "b.txt").stdout
    assert (
        json.loads(run("stats", "--json", stdin="我们来到了北京的天安门广场".encode()).stdout)[
            "words"
        ]
        > 4
    )
    assert run("stats", "a.txt", "--similar", "new", "-k", 1).stdout.count("\n") == 1


def test_phrases():
    assert run("phrases", "a.txt", "-k", 1).stdout == "new york\t5\t1.0000\n"
    done = run("phrases", "a.txt", "--join", "--threshold", 0.9)
    assert done.stdout == "in new_york\n" * 5 + "in a city\n\nin in\n"
    raw = "".join(
        f"{chr(0x5000 + i)}蓝瘦{chr(0x6000 + i)}丁丁丁丁丁丁丁丁\n" for i in range(9)
    ).encode()
    assert run("phrases", "--discover", "--known", "chinese", stdin=raw).stdout.startswith("蓝瘦 ")
