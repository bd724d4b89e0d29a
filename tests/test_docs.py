"""The manual's examples run: ``pycon`` blocks as doctests, and ``sh`` blocks that use nlpcore.

A ``toml`` or ``python`` block that starts with a file's name in a comment is written to that file.
"""

import doctest
import gzip
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

import pytest

import nlpcore as nc

from fasttext_models import language_model
from support import ROOT, quietly, train

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(pycon|sh)\n(.*?)^```", re.M | re.S)
FILE = re.compile(r"^```(?:toml|python)\n# (\w+\.\w+)\n(.*?)^```", re.M | re.S)
GERMAN = ["der Wert ist nicht bekannt", "das ist ein Fehler", "die Antwort ist nicht da"]


def write_curation_inputs(lines):
    """A crawl, and small models of our own under the names of those that users download."""
    labels = ["en"] * 30 + ["de"] * 30
    nc.NeighborsClassifier().fit(lines[:30] + GERMAN * 10, labels).save("lid.176.ftz")
    pages = [". ".join(lines[start : start + 20]).encode() for start in range(0, 200, 20)]
    header = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: %d\r\n\r\n"
    records = (header % len(page) + page + b"\r\n\r\n" for page in pages)
    Path("wet").mkdir()
    Path("wet/0.warc.wet.gz").write_bytes(b"".join(map(gzip.compress, records)))


def examples(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(kind, code) for kind, code in blocks if kind == "pycon" or "nlpcore " in code]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    lines = re.findall(r"[a-z]+(?: [a-z]+){4,}", " ".join(topics.values()).lower())
    parts = {"corpus": lines[::2], "other": lines[1::4], "test": lines[3::4]}
    for name, part in parts.items():
        Path(f"{name}.txt").write_text("\n".join(part) + "\n")

    runner, names = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), {}
    for name, content in FILE.findall(page.read_text("utf-8")):
        Path(name).write_text(content, "utf-8")
    if page.name in ("README.md", "curation.md"):
        pytest.importorskip("pyarrow")
        write_curation_inputs(lines)
    for language in ("en", "de") if page.name == "curation.md" else ():
        pieces = shutil.copy(request.getfixturevalue("pieces_file"), f"{language}.sp.model")
        train(lines, tokenizer=nc.SentencePiece(pieces, "ccnet")).save("model.arpa")
        Path("model.arpa").rename(f"{language}.arpa.bin")
    for module in (
        ("dask", "datasets", "datatrove", "humanize", "polars") if page.stem == "frameworks" else ()
    ):
        pytest.importorskip(module)
    if page.name == "filtering.md":
        shutil.copy(request.getfixturevalue("pieces_file"), "en.sp.model")
    if page.name in ("classifying.md", "switching.md"):
        shutil.copy(language_model(), "lid.176.ftz")
    if page.name in ("classifying.md", "curation.md", "filtering.md", "deduplication.md"):
        Path("crawl").mkdir()
        Path("crawl/0.jsonl").write_text("".join(f'{{"text": "{x}"}}\n' for x in parts["test"]))
    if page.name in ("decontamination.md", "repeated-lines.md"):
        Path("crawl").mkdir()
        Path("crawl/0.jsonl").write_text("".join(f'{{"text": "Menu\\n{x}"}}\n' for x in lines))
        item = f'{{"question": "{max(lines, key=len)}", "answer": 7}}'
        Path("benchmarks.jsonl").write_text(item)
    if page.name in ("segmentation.md", "hmm.md", "information.md", "README.zh.md"):
        Path("news.txt").write_text("联想公司发布了新的大模型。\n", "utf-8")
        Path("names.txt").write_text("大模型 50 n\n", "utf-8")
        Path("segmented.txt").write_text("研究 生命 起源\n研究生 很 忙\n", "utf-8")
        Path("tagged.txt").write_text("the/DET dog/NOUN barks/VERB\n")
    if page.name == "sites.md":
        Path("site").mkdir()
        Path("site/fox.html").write_text("<title>Foxes</title><p>The red fox")
    if page.name == "storage.md":
        request.getfixturevalue("model_cache")
        shards = {f"s3://bucket/crawl/{name}.txt": "\n".join(parts[name]) for name in parts}
        for url, text in shards.items():
            request.getfixturevalue("s3_server").client.pipe_file(url, text.encode())
    if page.name in ("spark.md", "deduplication.md"):
        names["spark"] = request.getfixturevalue("session")
    for kind, code in examples(page):
        if kind == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            with quietly():
                assert not runner.run(test, clear_globs=False).failed
            names = test.globs
        elif os.name == "posix":
            subprocess.run(["sh", "-e"], input=code.encode(), check=True)


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "ARCHITECTURE.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "write_api.py"))["page"]()
    assert page == (ROOT / "docs" / "api.md").read_text("utf-8"), "run python dev.py docs"
