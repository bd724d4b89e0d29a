from functools import partial

import numpy as np
import pytest

import nlpcore as nc

from corpora import cases
from harness import NLPCORE, Command, on, program

# The models of the novels also score lines of posts and of web pages, with many unknown words.
OTHER_TEXTS = [f"en-{order}-{text}" for order in (3, 5) for text in ("posts", "web")]
on_every_text = pytest.mark.parametrize(
    "setup", cases("en-3", "en-5", "ptb-5", "zh-5", *OTHER_TEXTS), indirect=True
)


def score_each(model, texts):
    return list(map(model.score, texts))


def peer_loops(setup, path):
    return {name: partial(score_each, m, setup.test) for name, m in setup.kenlms(path).items()}


def assert_same_scores(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)  # KenLM sums in float32


def race_batch(race, job, case, setup, our_file, their_file, threads=1):
    ours = partial(nc.NgramModel.load(our_file).score_batch, setup.test)
    with nc.config(threads=threads):
        assert_same_scores(*race(job, case, ours, peer_loops(setup, their_file)))


@on_every_text
@pytest.mark.parametrize("threads", [1, 2])
def test_score_batch(race, setup, threads):
    job = f"`score_batch`{on(threads)}"
    race_batch(race, job, setup.name, setup, setup.nlpc, setup.probing, threads)


@on_every_text
def test_score_batch_on_a_probing_file(race, setup):
    job = "`score_batch` on KenLM's file"
    race_batch(race, job, setup.name, setup, setup.probing, setup.probing)


@on_every_text
def test_score(race, setup):
    ours, peers = (
        partial(score_each, nc.load(setup.nlpc), setup.test),
        peer_loops(setup, setup.probing),
    )
    assert_same_scores(*race("`score`, a sentence a call", setup.name, ours, peers, 3))


@pytest.mark.parametrize(
    ("setup", "text"),
    [("en-5", "novels"), ("en-5-posts", "posts"), ("en-5-web", "web")],
    indirect=["setup"],
)
def test_score_batch_on_a_large_probing_file(race, setup, text):
    path = setup.large_probing
    job = f"`score_batch` on KenLM's file of {path.stat().st_size / 1e9:.1f} GB"
    race_batch(race, job, text, setup, path, path)


def test_score_command(race, setup):
    our_output, their_output = setup.folder / "ours.txt", setup.folder / "theirs.txt"
    text, query = setup.large_text, [program("query"), "-v", "sentence", setup.probing]
    ours = Command(NLPCORE, "lm", "score", setup.nlpc, text, "--threads", 2, stdout=our_output)
    peers = {
        f"query, {method}": Command(*query, "-l", method, stdin=text, stdout=their_output)
        for method in ("populate", "read")
    }
    race("`lm score`, 2 threads", setup.name, ours, peers, 2)
    race.note("MB of text", f"{text.stat().st_size / 1e6:.0f}")
    assert_same_scores(np.loadtxt(our_output), np.loadtxt(their_output, usecols=1))


@pytest.mark.parametrize("bits", [None, 8])
def test_compact(race, setup, bits):
    exact, path, theirs = nc.load(setup.nlpc), setup.folder / "compact.nlpc", setup.tries[bits]
    exact.compact(bits).save(path)
    model, job = nc.load(path), f"`score_batch` of `compact({bits or ''})`"
    ours, peers = partial(model.score_batch, setup.test), peer_loops(setup, theirs)
    with nc.config(threads=1):
        scores = race(job, setup.name, ours, peers, 2)
    sizes = (file.stat().st_size / sum(model.sizes_) for file in (path, theirs))
    race.compare("bytes per n-gram", *sizes, ".2f")
    if bits:
        # The two sides round to different levels, so each is compared with the exact scores.
        errors = [np.abs(found - exact.score_batch(setup.test)).mean() for found in scores]
        race.compare("mean error of a score", *errors)
        assert errors[0] < 2 * errors[1]
        before, after = (form.evaluate(setup.test).perplexity for form in (exact, model))
        race.note("change in perplexity", f"{after / before - 1:+.2%}")
    else:
        assert_same_scores(*scores)
