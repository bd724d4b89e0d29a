from functools import partial

import pytest

import nlpcore as nc

from harness import NLPCORE, Command


@pytest.mark.parametrize("memory", [None, "500M"])
def test_text_to_arpa(race, setup, memory):
    if memory and setup.corpus != "en":
        pytest.skip("the corpus fits")
    our_output, their_output = setup.folder / "ours.arpa", setup.folder / "theirs.arpa"
    options = ["--order", setup.order, *(["--memory", memory] if memory else [])]
    ours = Command(NLPCORE, "lm", "train", setup.train, *options, "-o", our_output)
    sizes = [memory] if memory else ["500M", "1G", "4G"]
    peers = {f"`-S {size}`": setup.lmplz(size, their_output) for size in sizes}

    def remove_outputs():
        our_output.unlink(missing_ok=True)
        their_output.unlink(missing_ok=True)

    race(
        f"{setup.name}: text to ARPA{f' in {memory}' if memory else ''}",
        ours,
        peers,
        2,
        remove_outputs,
    )
    found, expected = (nc.NgramModel.load(path) for path in (our_output, setup.arpa))
    assert found.sizes_ == expected.sizes_
    assert found.score_batch(setup.test) == pytest.approx(expected.score_batch(setup.test), 1e-6)
    remove_outputs()


@pytest.mark.parametrize("threads", [1, 2])
def test_arpa_load(race, setup, threads):
    job = f"{setup.name}: ARPA load, {threads} thread(s)"
    peers = {"probing": partial(setup.kenlm, setup.arpa)}
    with nc.config(threads=threads):
        ours, theirs = race(job, partial(nc.NgramModel.load, setup.arpa), peers, 3)
    assert ours.score(setup.test[0]) == pytest.approx(theirs.score(setup.test[0]), 1e-5)


@pytest.mark.parametrize("threads", [1, 2])
def test_open(race, setup, threads):
    job = f"{setup.name}: open and verify, {threads} thread(s)"
    peers = {"READ": partial(setup.kenlm, setup.probing)}
    with nc.config(threads=threads):
        ours, theirs = race(job, partial(nc.load, setup.nlpc), peers, 9)
    assert ours.score(setup.test[0]) == pytest.approx(theirs.score(setup.test[0]), 1e-5)
    if threads == 2:
        race.sizes(f"{setup.name}: hashed", setup.nlpc, setup.probing, sum(ours.sizes_))
