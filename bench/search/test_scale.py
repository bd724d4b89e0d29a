"""Indexes of generated documents: how time and memory grow, and how many cores are kept busy."""

import json

import numpy as np
import pytest

import nlpcore as nc

from cache import cached
from cores import CORES, busy_cores
from harness import NLPCORE, Command, duration, timed

WORDS, LENGTH, AT_A_TIME = 1 << 21, 12, 250_000
SIZES = {"1M": 1_000_000, "10M": 10_000_000}


def letters(rng, texts, length):
    """A row of bytes for each text: words of five letters by Zipf's law, each with a space."""
    ranks = (WORDS ** rng.random((texts, length))).astype(np.int64)
    return SPELLINGS[ranks].view(np.uint8)


def spellings():
    codes = np.arange(WORDS) * 7_368_787 % 26**5  # which is a different one for each word
    table = np.full((WORDS, 6), ord(" "), np.uint8)
    for place in range(5):
        table[:, place] = codes // 26**place % 26 + ord("a")
    return table.view("S6")[:, 0]


SPELLINGS = spellings()


def lines(count):
    def write(path):
        rng = np.random.default_rng(0)
        with path.open("wb") as file:
            for _ in range(count // AT_A_TIME):
                rows = letters(rng, AT_A_TIME, LENGTH)
                rows[:, -1] = ord("\n")
                file.write(rows.data)

    return cached(f"zipf-{count}.txt", write, str((WORDS, LENGTH)))


def texts(count, length):
    return [row.tobytes().decode() for row in letters(np.random.default_rng(1), count, length)]


def pages(count):
    def write(path):
        rng = np.random.default_rng(0)
        with path.open("w") as file:
            for number in range(count):
                text = letters(rng, 1, 700).tobytes().decode()
                print(
                    json.dumps({"id": f"p{number}", "day": number % 365, "text": text}), file=file
                )

    return cached(f"zipf-{count}.jsonl", write, str(WORDS))


@pytest.mark.parametrize("size", SIZES)
def test_growth(record, size, tmp_path):
    output = tmp_path / "index.nlpc"
    command = Command(NLPCORE, "index", lines(SIZES[size]), "-o", output, "--threads", 1)
    record("`nlpcore index`, 12 words each", size, duration(timed(command)[0]))
    record("Its peak MB", size, f"{command.peak / 1e6:,.0f}")
    record("Its file's MB", size, f"{output.stat().st_size / 1e6:,.0f}")
    seconds, index = timed(lambda: nc.load(output))
    record("Loading", size, duration(seconds))
    assert len(index) == SIZES[size]
    queries = texts(200, 4)
    jobs = {
        "Top 10 of 4 words": index.search,
        "Top 10 of a phrase of 2 words": lambda x: index.search(f'"{x[:11]}"', syntax=True),
        "One `add` and a search": lambda x: (index.add([x]), index.search(x)),
        "One `delete` and a search": lambda x: index.delete(index.search(x)[0].id),
    }
    for name, job in jobs.items():
        rounds = (timed(lambda job=job: [*map(job, queries)])[0] for _ in range(2))
        record(name, size, duration(min(rounds) / len(queries)))
    output.unlink()


@pytest.mark.parametrize("source", ["lines", "records"])
def test_busy_cores(record, source, tmp_path):
    """The whole command, on 720 MB. The records have 700 words, an id and a stored field."""
    output = tmp_path / "index.nlpc"
    arguments = (
        [lines(SIZES["10M"])]
        if source == "lines"
        else [pages(170_000), "--id-field", "id", "--store", "day"]
    )
    cores = busy_cores([NLPCORE, "index", *arguments, "-o", output, "--threads", CORES])
    record(f"`nlpcore index` of {source}, cores busy of {CORES}", "10M", f"{cores:.1f}")
    output.unlink()
