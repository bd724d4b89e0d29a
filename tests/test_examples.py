import json
import re
import subprocess
import sys

import pytest

from support import ROOT


def output_of(name, *arguments):
    command = [sys.executable, "-X", "utf8", ROOT / "examples" / f"{name}.py", *arguments]
    return subprocess.check_output(command, encoding="utf-8")


@pytest.fixture
def texts(prose, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(prose[:2000]), "utf-8")
    return tmp_path / "texts.txt"


def test_the_demo_prefers_english_word_order():
    ordered, scrambled, _ = map(float, re.findall(r"^ *(-[\d.]+)  ", output_of("demo"), re.M))
    assert ordered > scrambled


def test_filter_corpus(texts, prose, tmp_path):
    good = [line for line in prose[:2000] if line.count(" ") > 9][:2]
    lines = [json.dumps({"text": text}) for text in [*good, good[0], "zq xv kkj", "buy v1agra"]]
    (crawl := tmp_path / "crawl.jsonl").write_text("\n".join(lines))
    assert "Dropped 1 " in output_of("filter_corpus", texts, crawl, kept := tmp_path / "kept.jsonl")
    assert [json.loads(line)["text"] for line in kept.read_bytes().splitlines()] == good


def test_search_site(tmp_path):
    (tmp_path / "a.html").write_text("<title>Foxes</title>The red fox <a href=b.html>and more</a>")
    (tmp_path / "b.html").write_text("<title>Hens</title>A brown hen")
    assert "Foxes (a.html)\nThe red [fox]" in output_of("search_site", tmp_path, "fox")


def test_cluster_news(texts):
    assert len(re.findall(r"^\d+ articles: \w", output_of("cluster_news", texts), re.M)) == 10


def test_find_topics(texts):
    assert len(re.findall(r"^\d+%  \w", output_of("find_topics", texts), re.M)) in (5, 10, 20)
