"""Helpers that tests and benchmarks share."""

import json
import lzma
import os
import random
import re
import subprocess
import sys
import warnings
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

import nlpcore as nc

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("NLPCORE_DATA", ROOT.parent / "shared" / "data"))
STORED = ROOT / "tests" / "stored"
COMMAND = [sys.executable, "-m", "nlpcore"]

IS_SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or IS_SANITIZED, reason="needs Linux, and no sanitizer's own memory"
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes or limits")


def data(name):
    """The path of a reference file, or skip the test."""
    path = DATA / f"{name}.xz"
    if not path.exists():
        pytest.skip(f"needs the reference data {name} (set NLPCORE_DATA)")
    return path


def data_lines(name):
    return lzma.decompress(data(name).read_bytes()).decode().removesuffix("\n").split("\n")


def random_corpus(seed, sentences=60, words=12, longest=9):
    """Zipf-distributed words, so that n-grams repeat. Some sentences are empty."""
    rng = random.Random(seed)
    vocabulary = [f"w{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) for rank in range(words)]
    lengths = [longest] + [rng.randint(0, longest) for _ in range(sentences - 1)]
    return [" ".join(rng.choices(vocabulary, weights, k=length)) for length in lengths]


@contextmanager
def quietly():
    """Tiny corpora use fallback discounts, and say so."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nc.DataWarning)
        yield


def train(texts, *args, **options):
    with quietly():
        return nc.NgramModel(*args, **options).fit(texts)


def run(*arguments, stdin=b"", **options):
    """Run the command line. Output comes back as text."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, check=False, **options)
    done.stdout, done.stderr = (
        (done.stdout or b"").decode(),
        done.stderr.decode().replace(os.linesep, "\n"),
    )
    return done


def news(part):
    """The posts of 20 Newsgroups, as records."""
    return [json.loads(line) for line in data_lines(f"ir/20news.{part}.jsonl")]


def plain_tokens(text):
    return re.findall("[a-z0-9]{2,}", text.lower())


@cache
def paragraphs():
    posts = (post["text"] for part in ("train", "test") for post in news(part))
    pieces = (piece for post in posts for piece in re.split(r"\n[ \t>]*\n", post)[1:])
    return [" ".join(tokens) for tokens in map(plain_tokens, pieces) if len(tokens) >= 5]


def labelled_news(name, part):
    """The texts and their labels."""
    if name == "20news":
        rows = [(post["label"], post["text"]) for post in news(part)]
    else:
        rows = [line.split("\t", 1) for line in data_lines(f"ir/{name}.{part}.tsv")]
    return [text for _, text in rows], [label for label, _ in rows]


def mapped_files(model):
    """A task for a spawned worker, which can import this module but no module of tests."""
    model = model.open() if isinstance(model, nc.ModelHandle) else model
    return model.score("w1"), Path("/proc/self/maps").read_text()


def random_json(rng, depth):
    """A value of any of JSON's types, in which the keys a and b are common."""
    if depth and rng.random() < 0.5:
        keys = rng.sample(["a", "b", '"}', "é"], rng.randint(0, 3))
        return {key: random_json(rng, depth - 1) for key in keys}
    if depth and rng.random() < 0.3:
        return [random_json(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    text = "".join(rng.choices(["plain words ", *'"\\\n\t\1/é中😀'], k=rng.randint(0, 6)))
    return rng.choice([None, True, 0, -12, 2**60, 1.5e-7, '{"a": null}', text, text, text])


def revisions(seed, count=400):
    """Texts that are edits of earlier ones, so that they form chains, copies and near misses."""
    rng, rows = random.Random(seed), [[]]
    while len(rows) < count:
        row = list(rng.choice(rows[-rng.choice([3, count]) :]))
        if not row or rng.random() < 0.05:
            row = [f"w{rng.randrange(300)}" for _ in range(rng.choice([0, 1, 5, 30, 60, 90]))]
        for _ in range(rng.choice([0, 1, 1, 2]) if row else 0):
            at = rng.randrange(len(row))
            row[at : at + rng.randrange(3)] = [f"w{rng.randrange(300)}"]
        rows.append(row)
    return list(map(" ".join, rows))


def templated_pages(count, own=(60,), seed=0):
    """The pages of one site: 300 words that all share, and one of some numbers of their own."""
    rng, template = random.Random(seed), " ".join(f"t{n}" for n in range(300))
    return [
        " ".join([template, *(f"w{rng.getrandbits(16)}" for _ in range(rng.choice(own)))])
        for _ in range(count)
    ]


def listings(count, products=2000, seed=0):
    """The pages of a shop: a template, and a choice of 20 from some products of ten words each."""
    rng, (template,) = random.Random(seed), templated_pages(1, [0])
    names = [" ".join(f"p{product}.{n}" for n in range(10)) for product in range(products)]
    return [" ".join([template, *rng.choices(names, k=20)]) for _ in range(count)]


def wet_record(kind, body, number=0):
    headers = f"WARC-Type: {kind}\r\nWARC-Target-URI: http://example.org/{number}\r\n"
    return f"WARC/1.0\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body + b"\r\n\r\n"
