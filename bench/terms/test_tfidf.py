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

# The call is measured for as long as the mark exists.
BUSY = """
import pathlib, sys, scipy.sparse, nlpcore as nc
file, mark = map(pathlib.Path, sys.argv[1:])
texts, vectorizer = {texts}, nc.TfidfVectorizer()
mark.touch()
with nc.config(threads={threads}):
    matrix = vectorizer.fit_transform(texts)
mark.unlink()
"""
SOURCES = {
    "files": "nc.read_texts([file] * 30)",
    "a list": "[line for _ in range(30) for line in file.read_text('utf-8').splitlines()]",
}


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


@pytest.mark.parametrize("source", SOURCES)
def test_busy_cores(record, source, tmp_path):
    """Of the call alone, on thirty copies of the novels, which take it about ten CPU seconds."""
    file, mark = cached_lines("en.txt", data_lines(NOVELS)), tmp_path / "mark"
    code = BUSY.format(texts=SOURCES[source], threads=CORES)
    cores = busy_cores([sys.executable, "-c", code, file, mark], mark)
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
