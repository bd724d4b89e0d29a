import inspect
import json
import sys
from functools import partial

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import nlpcore as nc

from cache import cached_lines
from cores import CORES, busy_cores
from corpora import HAN_OR_WORD, OWN, characters_and_pairs, corpora, is_chinese, own_texts
from generated import NOVELS
from harness import Command, on
from support import data_lines, news

# What the vectorizer adds to the peak of a process that has imported it and read the texts.
MEMORY = """
import json, resource, sys, scipy.sparse
{imports}
texts = [json.loads(line) for line in open(sys.argv[1])]
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
matrix = {vectorizer}.fit_transform(texts)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""

# It leaves without freeing its texts, which is no part of the call.
BUSY = """
import os, pathlib, sys, scipy.sparse, nlpcore as nc
file, started = map(pathlib.Path, sys.argv[1:])
texts, vectorizer = {texts}, nc.TfidfVectorizer()
started.touch()
with nc.config(threads={threads}):
    matrix = vectorizer.fit_transform(texts)
os._exit(0)
"""


def texts_in(language):
    if language == OWN:
        return own_texts()
    if language == "English":
        return [post["text"] for part in ("train", "test") for post in news(part)]
    return data_lines("zh/news_2022_2025.raw.txt")[:40_000]


@pytest.mark.parametrize("threads", [1, 2])
@corpora("English", "Chinese")
def test_fit_transform(race, corpus, threads):
    texts, has_pairs = texts_in(corpus), is_chinese() if corpus == OWN else corpus == "Chinese"
    options = {"analyzer": characters_and_pairs} if has_pairs else {}
    theirs = TfidfVectorizer(sublinear_tf=True, **options)
    peers = {"scikit-learn": partial(theirs.fit_transform, texts)}
    with nc.config(threads=threads):
        ours = partial(nc.TfidfVectorizer().fit_transform, texts)
        matrices = race(f"TF-IDF from text{on(threads)}", corpus, ours, peers, 3)
    assert matrices[0].nnz == pytest.approx(matrices[1].nnz, 0.2 if corpus == OWN else 0.1)
    # The peer cuts words a little differently, and drops those of one letter. Given our terms, it
    # must give our matrix.
    exact = TfidfVectorizer(sublinear_tf=True, analyzer=nc.Analyzer().tokenize)
    assert abs(matrices[0] - exact.fit_transform(texts)).max() < 1e-6


@pytest.mark.parametrize("source", ["a file", "a list"])
def test_busy_cores(record, source, tmp_path):
    """Of the call alone, on 95 MB of lines."""
    file, started = cached_lines("en.txt", data_lines(NOVELS)), tmp_path / "started"
    texts = "file" if source == "a file" else "file.read_text('utf-8').splitlines()"
    code = BUSY.format(texts=texts, threads=CORES)
    cores = busy_cores([sys.executable, "-c", code, file, started], started)
    record(f"TF-IDF from {source}, cores busy of {CORES}", "English", f"{cores:.1f}")


@pytest.mark.parametrize("language", ["English", "Chinese"])
def test_memory(record, language, tmp_path):
    (tmp_path / "texts").write_text("\n".join(map(json.dumps, texts_in(language))))
    analyzer = (
        f"import re; HAN_OR_WORD = {HAN_OR_WORD!r}\n{inspect.getsource(characters_and_pairs)}"
    )
    sides = [
        ("import nlpcore as nc; nc.TfidfVectorizer", "nc.TfidfVectorizer()"),
        (
            f"from sklearn.feature_extraction.text import TfidfVectorizer\n{analyzer}",
            f"TfidfVectorizer({'analyzer=characters_and_pairs' * (language == 'Chinese')})",
        ),
    ]
    peaks = []
    for imports, vectorizer in sides:
        code = MEMORY.format(imports=imports, vectorizer=vectorizer)
        Command(sys.executable, "-c", code, tmp_path / "texts", stdout=tmp_path / "peak")()
        peaks.append(int((tmp_path / "peak").read_text()) / 1000)
    record("MB that TF-IDF adds, ours / scikit-learn's", language, "{:.0f} / {:.0f}".format(*peaks))
