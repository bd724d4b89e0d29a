"""200 million tokens to ARPA in 1 GB. Needs some 40 GB of disk and ten minutes."""

import shutil

import numpy as np
import pytest

from generated import write_generated
from harness import NLPCORE, Command, program


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    write_generated(folder / "text.txt", copies=10)
    yield folder / "text.txt"
    shutil.rmtree(folder)


def unigrams(path):
    """The header's sizes, and the numbers on the first 1-gram lines."""
    with path.open() as file:
        lines = [next(file).split() for _ in range(50_000)]
    sizes = [line[1] for line in lines if line[:1] == ["ngram"]]
    return sizes, [(float(line[0]), float(line[2])) for line in lines if len(line) == 3]


@pytest.mark.parametrize("order", [3, 5])
def test_training_in_one_gigabyte(race, text, order):
    output, folder, found = text.with_name("model.arpa"), text.parent, []
    options = ["--order", order, "--memory", "1G", "--temp-dir", folder]
    ours = Command(NLPCORE, "lm", "train", text, *options, "-o", output)
    their_options = ["-o", order, "-S", "1G", "-T", folder, "--discount_fallback"]
    lmplz = Command(program("lmplz"), *their_options, stdin=text, stdout=output)

    def take_output():
        if output.exists():
            found.append(unigrams(output))
            output.unlink()

    race("200M tokens to ARPA in 1 GB", f"order {order}", ours, {"lmplz": lmplz}, 1, take_output)
    take_output()
    assert found[0][0] == found[1][0]
    np.testing.assert_allclose(found[0][1], found[1][1], 0, 1e-4)
