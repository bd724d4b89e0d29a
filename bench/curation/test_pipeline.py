"""A whole recipe beside the same in datatrove, from .jsonl.zst to .jsonl.zst, on one thread.

datatrove gets an even sample of the records, so the two are compared by the byte. Each side is
timed in a new process that has loaded its models on a warm-up file.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nlpcore as nc

from harness import NLPCORE, Command, timed
from recipes import english, pages, write_recipe, write_records

OURS = """
import sys, time
import nlpcore as nc
recipe, warm_up, source, target, threads = sys.argv[1:]
recipe = nc.Recipe.read(recipe)
with nc.config(threads=int(threads)):
    recipe.run(warm_up, target)
    start = time.perf_counter()
    recipe.run(source, target)
print(time.perf_counter() - start)
"""


# Each has the share of its records that datatrove gets.
CORPORA = {"web pages, 17% English": (pages, 1), "English posts and novels": (english, 20)}


def seconds_of(*command):
    return float(subprocess.check_output(list(map(str, command))).split()[-1])


def ids_in(path):
    return {int(json.loads(line)["id"]) for line in nc.read_texts(path, format="lines")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_recipe(folder := tmp_path_factory.mktemp("recipe"))
    yield folder
    shutil.rmtree(folder)


@pytest.mark.filterwarnings("ignore:Benchmark fixture was not used")
@pytest.mark.parametrize("corpus", CORPORA)
def test_against_datatrove(race, folder, corpus):
    if not (python := os.environ.get("DATATROVE_PYTHON")):
        pytest.skip("needs DATATROVE_PYTHON, a Python with datatrove, spaCy, fastText and KenLM")
    texts, step = CORPORA[corpus]
    records = list(enumerate(texts()))
    size = write_records(folder / "all.jsonl.zst", records)
    their_size = write_records(folder / "sample.jsonl.zst", sample := records[::step])
    ours, theirs = folder / "ours.jsonl.zst", folder / "theirs.jsonl.zst"

    recipe, source = folder / "recipe.toml", folder / "all.jsonl.zst"

    def best_seconds(threads):
        arguments = recipe, folder / "warm-up.jsonl.zst", source, ours, threads
        return min(seconds_of(sys.executable, "-c", OURS, *arguments) for _ in range(3))

    script = Path(__file__).with_name("datatrove_pipeline.py")
    their_seconds = seconds_of(python, script, folder, folder / "sample.jsonl.zst", theirs)
    their_seconds *= size / their_size
    one, two = best_seconds(1), best_seconds(2)
    job, case = "Language, three presets and perplexity", f"{size / 1e6:.0f} MB of {corpus}"
    race.enter(job, case, "datatrove", one, their_seconds)
    race.compare("MB/s", size / 1e6 / one, size / 1e6 / their_seconds, ".3g")
    race.note("MB/s on two threads", f"{size / 1e6 / two:.3g}")
    command = Command(NLPCORE, "curate", recipe, source, "-o", ours, "--threads", 1)
    seconds, _ = timed(command)
    race.note("the whole command", f"{seconds:.2f} s, {command.peak / 1e6:.0f} MB")

    kept, expected = ids_in(ours), ids_in(theirs)
    differing = sum((id in kept) != (id in expected) for id, _ in sample)
    race.note("same decision", f"{1 - differing / len(sample):.1%}")
    race.note("kept by datatrove", f"{len(expected) / len(sample):.0%}")
    assert differing < 0.02 * len(sample)
