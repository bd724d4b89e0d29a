from functools import partial

import numpy as np
import pytest

import nlpcore as nc

from harness import NLPCORE, Command, on, program


def score_each(model, texts):
    return list(map(model.score, texts))


def peer_loops(setup, path, texts):
    return {name: partial(score_each, model, texts) for name, model in setup.kenlms(path).items()}


def assert_same_scores(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)  # KenLM sums in float32


@pytest.mark.parametrize("threads", [1, 2])
def test_score_batch(race, setup, threads):
    ours = partial(nc.load(setup.nlpc).score_batch, setup.test)
    job, peers = f"`score_batch`{on(threads)}", peer_loops(setup, setup.probing, setup.test)
    with nc.config(threads=threads):
        assert_same_scores(*race(job, setup.name, ours, peers, 7))


def test_score(race, setup):
    ours = partial(score_each, nc.load(setup.nlpc), setup.test)
    peers = peer_loops(setup, setup.probing, setup.test)
    assert_same_scores(*race("`score`, a sentence a call", setup.name, ours, peers, 7))


def test_score_command(race, setup):
    our_output, their_output = setup.folder / "ours.txt", setup.folder / "theirs.txt"
    ours = Command(NLPCORE, "lm", "score", setup.nlpc, setup.large_text, stdout=our_output)
    query = [program("query"), "-v", "sentence", setup.probing]
    peers = {
        f"query, {method}": Command(
            *query, "-l", method, stdin=setup.large_text, stdout=their_output
        )
        for method in ("populate", "read")
    }
    race("`lm score`, 100 MB, 2 threads", setup.name, ours, peers, 2)
    assert_same_scores(np.loadtxt(our_output), np.loadtxt(their_output, usecols=1))


@pytest.mark.parametrize("bits", [None, 8])
def test_compact(race, setup, bits):
    exact, path, theirs = nc.load(setup.nlpc), setup.folder / "compact.nlpc", setup.tries[bits]
    exact.compact(bits).save(path)
    model, job = nc.load(path), f"`score_batch` of `compact({bits or ''})`"
    ours, peers = partial(model.score_batch, setup.test), peer_loops(setup, theirs, setup.test)
    with nc.config(threads=1):
        scores = race(job, setup.name, ours, peers, 3)
    assert scores[0].sum() == pytest.approx(sum(scores[1]), 0.005 if bits else 1e-6)
    sizes = (file.stat().st_size / sum(model.sizes_) for file in (path, theirs))
    race.compare("bytes per n-gram", *sizes, ".2f")
    if bits:
        before, after = (form.evaluate(setup.test).perplexity for form in (exact, model))
        race.note("change in perplexity", f"{after / before - 1:+.2%}")


def test_score_batch_on_a_probing_file(race, setup):
    ours = partial(nc.NgramModel.load(setup.probing).score_batch, setup.test)
    job, peers = "`score_batch` on KenLM's file", peer_loops(setup, setup.probing, setup.test)
    with nc.config(threads=1):
        assert_same_scores(*race(job, setup.name, ours, peers))
