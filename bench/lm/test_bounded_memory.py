"""200 million tokens to ARPA in 1 GB. Needs some 40 GB of disk and ten minutes."""

import os
import shutil
import subprocess
from itertools import islice

import numpy as np
import pytest

from generated import write_generated
from harness import NLPCORE, Command, held_to, program

FIRST_WORD = "window"


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    write_generated(folder / "text.txt", copies=10)
    yield folder / "text.txt"
    shutil.rmtree(folder)


def sample(path):
    """The header's sizes, and the numbers of some n-grams of every order, which grep picks."""
    with path.open() as file:
        sizes = [line for line in islice(file, 20) if line.startswith("ngram ")]
    grep = ["grep", "-F", f"\t{FIRST_WORD}", path]
    lines = subprocess.check_output(grep, env=os.environ | {"LC_ALL": "C"}).splitlines()
    entries = (line.split(b"\t") for line in lines)
    return sizes, {ngram: list(map(float, [logprob, *rest])) for logprob, ngram, *rest in entries}


@pytest.mark.parametrize("order", [3, 5])
def test_training_in_one_gigabyte(race, text, order):
    output, folder, found = text.with_name("model.arpa"), text.parent, []
    options = ["--order", order, "--memory", "1G", "--temp-dir", folder, "--threads", 2]
    ours = Command(NLPCORE, "lm", "train", text, *options, "-o", output)
    their_options = ["-o", order, "-S", "1G", "-T", folder, "--discount_fallback"]
    lmplz = Command(program("lmplz"), *their_options, stdin=text, stdout=output)

    def take_output():
        if output.exists():
            found.append(sample(output))
            output.unlink()

    job = "200M tokens to ARPA in 1 GB, 2 threads"
    with held_to(2):
        race(job, f"order {order}", ours, {"lmplz": lmplz}, 1, take_output)
    take_output()
    (their_sizes, theirs), (our_sizes, ours) = found
    assert our_sizes == their_sizes
    assert ours.keys() == theirs.keys()
    assert {ngram.count(b" ") + 1 for ngram in ours} == set(range(1, order + 1))
    numbers = (np.concatenate([side[ngram] for ngram in ours]) for side in (ours, theirs))
    np.testing.assert_allclose(*numbers, 0, 1e-4)
