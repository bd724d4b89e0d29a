"""Scoring records as CCNet does, and choosing text for a domain."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import nlpcore as nc

from harness import NLPCORE, Command, on, program
from support import data, data_lines, labelled_news, quietly

sentencepiece = pytest.importorskip("sentencepiece")


def news(part):
    return labelled_news("20news", part)[0]


def wiki():
    return data_lines("zh/wiki_cmrc.raw.txt")


CORPORA = {
    "43 MB of 1.9 kB posts": lambda: (news("train"), news("test")),
    "51 MB of 0.3 kB Chinese lines": lambda: (wiki(), data_lines("zh/news_2022_2025.raw.txt")),
}
INPUT_BYTES = 40e6  # rounded to whole copies of the test texts


def write_records(path, texts, size):
    lines = [
        json.dumps({"id": i, "text": t}, ensure_ascii=False) + "\n" for i, t in enumerate(texts)
    ]
    content = "".join(lines).encode()
    path.write_bytes(content * max(round(size / len(content)), 1))


@pytest.fixture(scope="module", params=CORPORA)
def crawl(request, tmp_path_factory):
    """A folder with a 32,000-piece tokenizer, a 5-gram probing file and records."""
    folder, (training, test) = tmp_path_factory.mktemp("crawl"), CORPORA[request.param]()
    normalizer = nc.Tokenizer(normalize="ccnet")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(" ".join(normalizer.tokenize(text)) for text in training),
        model_prefix=folder / "pieces",
        vocab_size=32_000,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    with quietly():
        model = nc.NgramModel(5, tokenizer=nc.SentencePiece(folder / "pieces.model", "ccnet"))
        model.fit(training).save(folder / "model.arpa")
    Command(program("build_binary"), folder / "model.arpa", folder / "model.bin")()
    write_records(folder / "in.jsonl", test, INPUT_BYTES)
    yield request.param, folder
    shutil.rmtree(folder)


def filter_command(folder, source, *options):
    tokenizer = ["--tokenizer", folder / "pieces.model", "--normalize", "ccnet"]
    files = [folder / "model.bin", folder / source, "-o", folder / "ours.jsonl"]
    return Command(NLPCORE, "lm", "filter", *files, *tokenizer, *options)


@pytest.mark.parametrize("threads", [1, 2])
def test_jsonl_to_scored_jsonl(race, crawl, threads):
    pytest.importorskip("cc_net")
    name, folder = crawl
    files = [folder / file for file in ("model.bin", "pieces.model", "in.jsonl", "theirs.jsonl")]
    peer = Command(sys.executable, Path(__file__).with_name("ccnet_pipeline.py"), *files)
    ours = filter_command(folder, "in.jsonl", "--threads", threads)
    race(f"`lm filter`, JSONL{on(threads)}", name, ours, {"CCNet's steps": peer}, 2)
    found = [
        [json.loads(line)["perplexity"] for line in (folder / file).read_bytes().splitlines()]
        for file in ("ours.jsonl", "theirs.jsonl")
    ]
    np.testing.assert_allclose(*np.log(found), 1e-3)  # KenLM sums long documents in float32


def test_memory_at_ten_times_the_input(record, crawl):
    name, folder = crawl
    (folder / "large.jsonl").write_bytes((folder / "in.jsonl").read_bytes() * 10)
    small, large = (
        filter_command(folder, f, "--buckets", "30,60") for f in ("in.jsonl", "large.jsonl")
    )
    small(), large()
    job = "Peak MB with buckets, on this / ten times the input"
    record(job, name, f"{small.peak / 1e6:.0f} / {large.peak / 1e6:.0f}")
    assert (folder / "ours.jsonl").stat().st_size > (folder / "large.jsonl").stat().st_size


def test_selection_against_a_random_sample(record):
    """Wall Street Journal text as the domain, and a pool of other news, posts and novels."""
    pool = [line.split("\t")[-1] for line in data_lines("ir/agnews.train.tsv")]
    pool += [line for text in news("train") for line in text.split("\n")]
    tokenizer = nc.Tokenizer(normalize="datatrove")
    with quietly():
        pool = nc.Corpus.from_texts(pool + data_lines("lm/en.train.txt"), tokenizer)
    domain = nc.Corpus.from_texts(data("lm/ptb/ptb.train.txt"), tokenizer)
    chosen = pool.take(nc.select_texts(domain, pool, fraction=0.05).indices)
    shuffled = pool.take(np.random.default_rng(0).permutation(len(pool)))
    sample = shuffled.take(shuffled.offsets[1:] <= len(chosen.ids))
    with quietly():
        models = [nc.NgramModel(vocabulary=domain.vocabulary).fit(t) for t in (chosen, sample)]
    ours, theirs = (m.evaluate(data("lm/ptb/ptb.test.txt")).perplexity_without_oov for m in models)
    job = f"Perplexity on 5% of {len(pool.ids) / 1e6:.0f}M tokens, selected / random"
    record(job, "", f"{ours:,.0f} / {theirs:,.0f}")
    assert ours < theirs
