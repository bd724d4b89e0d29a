"""The cores kept busy by commands that print a result for each line, over the whole command.

Each reads its file many times over, which changes no thread's share of the work. Start-up and exit
are serial, so a shorter job than these keeps fewer cores busy.
"""

import os

import pytest

import nlpcore as nc

from cache import cached, cached_lines, our_code
from cores import CORES, busy_cores
from fasttext_models import language_model
from generated import NOVELS
from harness import NLPCORE, Command
from support import data_lines, quietly

NEWS = "zh/news_2022_2025.raw.txt"


def trigrams():
    def train(path):
        with quietly():
            nc.NgramModel(3).fit(data_lines(NOVELS)[::2]).save(path)

    return cached("half-of-the-novels-3.nlpc", train, our_code())


# Each has its further arguments, its text, and the gigabytes of that which it reads.
COMMANDS = {
    "lm score": (lambda: [trigrams()], NOVELS, 8),
    "segment": (list, NEWS, 2),
    "tag": (list, NEWS, 1),
    "classify": (lambda: ["--model", language_model()], NOVELS, 3),
}


@pytest.mark.parametrize("destination", ["discarded", "to a file"])
@pytest.mark.parametrize("name", COMMANDS)
def test_busy_cores(record, tmp_path, name, destination):
    """One thread must write standard output, so the speed of the file system may limit the rest."""
    arguments, corpus, gigabytes = COMMANDS[name]
    text = cached_lines(corpus.replace("/", "-"), data_lines(corpus))
    copies = round(gigabytes * 1e9 / text.stat().st_size)
    command = [NLPCORE, *name.split(), *arguments()]
    output = os.devnull if destination == "discarded" else tmp_path / "many.txt"
    cores = busy_cores(Command(*command, *[text] * copies, "--threads", CORES, stdout=output))
    job = f"`{name}` on {gigabytes} GB of lines, cores busy of {CORES}"
    record(job, f"output {destination}", f"{cores:.1f}")
    if destination == "discarded":
        return

    Command(*command, text, "--threads", 1, stdout=tmp_path / "one.txt")()
    expected = (tmp_path / "one.txt").read_bytes()
    with output.open("rb") as found:
        assert [found.read(len(expected)) == expected for _ in range(copies)] == [True] * copies
    output.unlink()
