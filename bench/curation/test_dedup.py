"""De-duplication: against peers, on awkward shapes, and past memory.

``python test_dedup.py FOLDER MEGABYTES SHARDS`` writes a crawl for other measurements.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import pyarrow as pa
import pytest

import nlpcore as nc
from nlpcore.similarity.sketches import Sketcher
from nlpcore.text.sources import map_texts

from cores import CORES, busy_cores
from harness import NLPCORE, Command, duration, timed
from support import data_lines, labelled_news, listings, templated_pages

pytestmark = pytest.mark.filterwarnings("ignore:Benchmark fixture was not used")

RUSSIAN = Path(os.environ.get("RUSSIAN_FORTUNES", "/usr/share/games/fortunes/ru"))


@cache
def real_texts(corpus):
    if corpus == "posts":
        return [text for part in ("train", "test") for text in labelled_news("20news", part)[0]]
    if corpus == "Chinese":
        return [line.split("\t")[-1] for line in data_lines("ir/drcd.docs.tsv")]
    if corpus == "Russian":
        if not (paths := sorted(RUSSIAN.glob("*.u8"))):
            pytest.skip("needs Debian's fortunes-ru, or its folder as RUSSIAN_FORTUNES")
        text = " ".join(word for x in paths for word in x.read_text("utf-8").split() if word != "%")
        return [text[at : at + 3000] for at in range(0, len(text), 3000)]
    return [json.loads(line)["text"] for line in data_lines("web/articles.jsonl")]


def pages_of_passages(count, lengths=(5,), menus=0):
    """A real template of 300 words, any one of some menus, and real passages of ten words."""
    rng, words = random.Random(0), " ".join(real_texts("posts")).split()

    def passage(size):
        return " ".join(words[(at := rng.randrange(len(words) - size)) : at + size])

    template = passage(300)
    heads = [f"{template} {passage(30)}" for _ in range(menus)] or [template]
    return [
        " ".join([rng.choice(heads), *(passage(10) for _ in range(rng.choice(lengths)))])
        for _ in range(count)
    ]


def write_crawl(folder, megabytes, shards):
    """Documents of 3 kB from random real passages. A tenth are edits, and a twentieth copies."""
    words = " ".join(real_texts("posts") + real_texts("articles")).split()
    passages = [
        json.dumps(" ".join(words[at : at + 30]), ensure_ascii=False)[1:-1].encode()
        for at in range(0, len(words), 30)
    ]
    folder.mkdir()
    rng, number = random.Random(0), 0
    for shard in range(shards):
        with (folder / f"{shard:03}.jsonl").open("wb") as file:
            while file.tell() < megabytes * 1e6 / shards:
                number, kind = number + 1, rng.random()
                own = random.Random(rng.randrange(number) if kind < 0.15 else number)
                parts = own.choices(passages, k=own.randrange(4, 28))
                parts += [b"%d" % number] if kind < 0.1 else []
                file.write(b'{"id": "%d", "text": "%b"}\n' % (number, b" ".join(parts)))
    return folder


def best(call, rounds=3):
    """The least CPU time on one thread."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        with nc.config(threads=1):
            call()
        times.append(time.process_time() - start)
    return min(times)


def test_against_datatrove(race, tmp_path):
    if not (python := os.environ.get("DATATROVE_PYTHON")):
        pytest.skip("needs DATATROVE_PYTHON, a Python with datatrove and spaCy")
    source, ours, theirs = (
        write_crawl(tmp_path / "in", 6, 2),
        tmp_path / "ours",
        tmp_path / "theirs",
    )

    def deduplicate():
        with nc.config(threads=1):
            nc.deduplicate_records(source, ours)

    def fresh_seconds():
        shutil.rmtree(ours, ignore_errors=True)
        return timed(deduplicate)[0]

    script = Path(__file__).with_name("datatrove_dedup.py")
    printed = subprocess.check_output([python, script, source, theirs], stderr=subprocess.DEVNULL)
    seconds = min(fresh_seconds() for _ in range(5))
    race.enter("De-duplicating shards", "6 MB", "datatrove", seconds, float(printed))
    our_kept, their_kept = (len(list(nc.read_texts(folder))) for folder in (ours, theirs))
    race.compare("records kept", our_kept, their_kept, ",")
    assert our_kept == pytest.approx(their_kept, rel=0.02)


@pytest.mark.parametrize("corpus", ["posts", "articles", "Russian", "Chinese"])
def test_signatures_against_daft(race, corpus):
    daft = pytest.importorskip("daft")
    texts = pa.array(real_texts(corpus), pa.large_string())
    # daft splits at spaces alone, so it gets Chinese with spaces that cost it nothing to put in.
    spaced = list(map(" ".join, real_texts(corpus))) if corpus == "Chinese" else real_texts(corpus)
    series = daft.Series.from_arrow(pa.array(spaced, pa.large_string()))
    ours = best(lambda: list(map_texts(Sketcher.checked().sketches, texts, "")), 5)
    theirs = min(
        best(lambda name=name: series.minhash(128, 3, hash_function=name))
        for name in ("xxhash", "murmurhash3")
    )
    race.enter("MinHash signatures", corpus, "daft", ours, theirs)


@pytest.mark.parametrize(
    ("shape", "make", "count"),
    [
        ("templated pages", templated_pages, 8000),
        ("templated pages at 0.797", lambda n: templated_pages(n, [38]), 8000),
        ("templated pages of all lengths", lambda n: templated_pages(n, range(200)), 8000),
        ("pages of real passages", pages_of_passages, 8000),
        ("pages with menus", lambda n: pages_of_passages(n, range(3, 12), 20), 8000),
        ("listings of as many products", lambda n: listings(n, n), 8000),
        ("listings of 2,000 products", listings, 8000),
        ("copies", lambda n: templated_pages(1, [0]) * n, 100_000),
        ("blank and tiny texts", lambda n: ["", *map(str, range(99))] * (n // 100), 500_000),
    ],
)
def test_ten_times_the_texts(race, shape, make, count):
    few, many = (
        best(lambda texts=make(n): nc.deduplicate(texts), 2)  # noqa: B008
        for n in (count, 10 * count)
    )
    race.enter("De-duplicating a tenth as many", f"{count:,} {shape}", "all of them", few, many)
    race.note("all of them", duration(many))


def test_ten_times_one_site_past_memory(race, tmp_path):
    """The larger site's text is one and a half times the budget."""
    pages, seconds = pages_of_passages(160_000), []
    for count in 16_000, 160_000:
        (source := tmp_path / "site.txt").write_text("\n".join(pages[:count]), "utf-8")
        run = partial(nc.deduplicate_records, source, tmp_path / "kept.txt", memory="200M")
        seconds.append(best(run, 1))
    race.enter("De-duplicating a tenth as many", "16,000 pages in 200 MB", "all of them", *seconds)
    race.note("all of them", duration(seconds[1]))


@pytest.mark.parametrize("megabytes", [1500, 5000])
def test_busy_cores(record, tmp_path, megabytes):
    source, out = write_crawl(tmp_path / "in", megabytes, 64), tmp_path / "out"
    cores = busy_cores([NLPCORE, "dedup", source, "-o", out, "--threads", str(CORES)])
    shutil.rmtree(source)
    shutil.rmtree(out)
    record(f"dedup, cores busy of {CORES}", f"{megabytes:,} MB in 64 shards", f"{cores:.1f}")


def test_past_memory(race, tmp_path):
    megabytes = int(os.environ.get("DEDUP_MEGABYTES", "1000"))
    source, out = write_crawl(tmp_path / "in", megabytes, 32), tmp_path / "out"
    runs = []
    for memory in "500M", "75%":
        command = Command(NLPCORE, "dedup", source, "-o", out, "--memory", memory)
        seconds = timed(command)[0]
        runs.append(
            (seconds, command.peak / 1e6, [x.stat().st_size for x in sorted(out.glob("0*"))])
        )
        shutil.rmtree(out)
    shutil.rmtree(source)
    seconds, peaks, sizes = zip(*runs, strict=True)
    race.enter("dedup --memory 500M", f"{megabytes:,} MB", "the default budget", *seconds)
    race.compare("peak MB", *peaks, ",.0f")
    assert sizes[0] == sizes[1]


if __name__ == "__main__":
    write_crawl(Path(sys.argv[1]), *map(int, sys.argv[2:]))
