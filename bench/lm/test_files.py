from functools import partial

import pytest

import nlpcore as nc

from harness import NLPCORE, Command, on


@pytest.mark.parametrize("memory", [None, "500M"])
def test_text_to_arpa(race, setup, memory):
    our_output, their_output = setup.folder / "ours.arpa", setup.folder / "theirs.arpa"
    options = ["--order", setup.order, *(["--memory", memory] if memory else [])]
    ours = Command(NLPCORE, "lm", "train", setup.train, *options, "-o", our_output)
    sizes = [memory] if memory else ["500M", "1G", "4G"]
    peers = {f"lmplz, {size}": setup.lmplz(size, their_output) for size in sizes}

    def remove_outputs():
        our_output.unlink(missing_ok=True)
        their_output.unlink(missing_ok=True)

    job = f"Text to ARPA{f' in {memory}' if memory else ''}, 2 threads"
    race(job, setup.name, ours, peers, 2, remove_outputs)
    found, expected = (nc.NgramModel.load(path) for path in (our_output, setup.arpa))
    assert found.sizes_ == expected.sizes_
    assert found.score_batch(setup.test) == pytest.approx(expected.score_batch(setup.test), 1e-6)
    remove_outputs()


@pytest.mark.parametrize("threads", [1, 2])
def test_arpa_load(race, setup, threads):
    job = f"ARPA load{on(threads)}"
    peers = {"KenLM": partial(setup.kenlm, setup.arpa)}
    with nc.config(threads=threads):
        ours, theirs = race(job, setup.name, partial(nc.NgramModel.load, setup.arpa), peers, 3)
    assert ours.score(setup.test[0]) == pytest.approx(theirs.score(setup.test[0]), 1e-5)


@pytest.mark.parametrize("threads", [1, 2])
def test_open(race, setup, threads):
    job = f"Open and verify{on(threads)}"
    peers = {"KenLM": partial(setup.kenlm, setup.probing)}
    with nc.config(threads=threads):
        ours, theirs = race(job, setup.name, partial(nc.load, setup.nlpc), peers, 9)
    assert ours.score(setup.test[0]) == pytest.approx(theirs.score(setup.test[0]), 1e-5)
    if threads == 2:
        sizes = (path.stat().st_size / sum(ours.sizes_) for path in (setup.nlpc, setup.probing))
        race.compare("bytes per n-gram", *sizes, ".1f")
