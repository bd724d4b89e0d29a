import os
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

import numpy as np
import pytest

import nlpcore as nc

from cores import CORES, busy_cores
from corpora import cases
from harness import NLPCORE, Command, held_to, on


def training(setup, output, threads, memory=None):
    options = [
        "--order",
        setup.order,
        "--threads",
        threads,
        *(["--memory", memory] if memory else []),
    ]
    return Command(NLPCORE, "lm", "train", setup.train, *options, "-o", output)


def check_same_model(setup, ours, theirs):
    found, expected = map(nc.NgramModel.load, (ours, theirs))
    assert found.sizes_ == expected.sizes_
    assert found.score_batch(setup.test) == pytest.approx(expected.score_batch(setup.test), 1e-6)


def check_same_scores(setup, ours, kenlm):
    assert ours.score_batch(setup.test) == pytest.approx(list(map(kenlm.score, setup.test)), 1e-5)


@pytest.mark.parametrize("memory", [None, "500M"])
def test_text_to_arpa(race, setup, memory):
    our_output, their_output = setup.folder / "ours.arpa", setup.folder / "theirs.arpa"
    sizes = [memory] if memory else ["500M", "1G", "4G"]
    peers = {f"lmplz, {size}": setup.lmplz(size, their_output) for size in sizes}

    def set_outputs_aside():
        """Neither side is to pay for replacing a file. The peer's latest is kept as its answer."""
        our_output.unlink(missing_ok=True)
        if their_output.exists():
            their_output.replace(setup.folder / "answer.arpa")

    job = f"Text to ARPA{f' in {memory}' if memory else ''}, 2 threads"
    with held_to(2):
        race(job, setup.name, training(setup, our_output, 2, memory), peers, 2, set_outputs_aside)
    check_same_model(setup, our_output, setup.folder / "answer.arpa")


@pytest.mark.parametrize(("name", "memory"), [(".nlpc", None), ("ARPA", None), ("ARPA", "2G")])
def test_busy_cores(record, setup, name, memory):
    """The whole command, of which start-up is a large share on a small corpus."""
    output = setup.folder / f"ours.{name.lower().strip('.')}"
    cores = busy_cores(training(setup, output, CORES, memory))
    job = f"Text to {name}{f' in {memory}' if memory else ''}, cores busy of {CORES}"
    record(job, setup.name, f"{cores:.1f}")
    check_same_model(setup, output, setup.arpa)


@pytest.fixture(scope="module")
def tokengrams():
    """Its compiled module alone, on one thread. The package would import transformers too."""
    if not (package := find_spec("tokengrams")):
        pytest.skip("needs tokengrams")
    os.environ["RAYON_NUM_THREADS"] = "1"
    return module_from_spec(PathFinder.find_spec("tokengrams", package.submodule_search_locations))


def test_counts(race, setup, tokengrams, one_thread):
    """Both start from word ids. The peer builds a suffix array, which serves any order."""
    corpus, file = nc.Corpus.from_texts(setup.train, "whitespace"), setup.folder / "ids"
    end = len(corpus.vocabulary)
    np.insert(corpus.ids, corpus.offsets[1:], end).astype("<u2" if end < 2**16 else "<u4").tofile(
        file
    )
    index = partial(tokengrams.InMemoryIndex.from_token_file, str(file), vocab=end + 1)
    ours, theirs = race(
        "Count n-grams",
        setup.name,
        partial(nc.NgramCounts(setup.order).fit, corpus),
        {"tokengrams": index},
        2,
    )
    starts = [line.split()[:order] for line in setup.test for order in (1, 2, setup.order)]
    ngrams = [words for words in starts if words and all(w in corpus.vocabulary for w in words)]
    expected = [theirs.count(corpus.vocabulary.ids(words).tolist()) for words in ngrams]
    assert ours.count_batch(ngrams).tolist() == expected


@pytest.mark.parametrize("setup", cases("en-3", "en-5", "ptb-5", "zh-5", "ptb-3"), indirect=True)
@pytest.mark.parametrize("threads", [1, 2])
def test_arpa_load(race, setup, threads):
    job = f"ARPA load{on(threads)}"
    peers = {"KenLM": partial(setup.kenlm, setup.arpa)}
    with nc.config(threads=threads):
        ours, theirs = race(job, setup.name, partial(nc.NgramModel.load, setup.arpa), peers, 3)
    check_same_scores(setup, ours, theirs)


@pytest.mark.parametrize("threads", [1, 2])
def test_open(race, setup, threads):
    job = f"Open and verify{on(threads)}"
    peers = {"KenLM": partial(setup.kenlm, setup.probing)}
    with nc.config(threads=threads):
        ours, theirs = race(job, setup.name, partial(nc.load, setup.nlpc), peers, 9)
    check_same_scores(setup, ours, theirs)
    if threads == 2:
        sizes = (path.stat().st_size / sum(ours.sizes_) for path in (setup.nlpc, setup.probing))
        race.compare("bytes per n-gram", *sizes, ".1f")
