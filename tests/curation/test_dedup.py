import csv
import json
import subprocess
import sys
from itertools import pairwise

import pytest

import nlpcore as nc
from nlpcore.curation.dedup import frames
from nlpcore.similarity.sketches import Sketcher

from support import STORED, revisions, run

TEXTS = revisions(5, 600)
FOUND = nc.deduplicate(TEXTS)


def write_shards(folder, cuts):
    folder.mkdir()
    for number, (start, stop) in enumerate(pairwise(cuts)):
        lines = (json.dumps({"id": f"n{n}", "text": TEXTS[n]}) + "\n" for n in range(start, stop))
        (folder / f"{number}.jsonl").write_text("".join(lines))
    return folder


def rows_in(folder):
    return [int(name[1:]) for _, name in nc.read_texts(folder).with_values("id")]


def table(path):
    return list(csv.reader(path.read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize(
    ("cuts", "memory", "threads"), [([0, 600], None, 1), ([0, 1, 1, 250, 600], "64K", 3)]
)
def test_shards_give_what_memory_gives(tmp_path, cuts, memory, threads):
    texts = nc.read_texts(write_shards(tmp_path / "in", cuts))
    (scratch := tmp_path / "scratch").mkdir()
    options = {"report": tmp_path / "report.jsonl", "memory": memory, "temp_dir": scratch}
    with nc.config(threads=threads):
        found = nc.deduplicate_records(texts, tmp_path / "out", **options)
    rows = [tuple(json.loads(x).values()) for x in options["report"].read_text().splitlines()]
    assert found == (len(TEXTS), len(FOUND.kept), rows[:20])
    assert rows == [
        (new + 1, old + 1, pytest.approx(score, abs=1e-4), f"n{new}", f"n{old}")
        for new, old, score in zip(*FOUND[1:], strict=True)
    ]
    assert rows_in(tmp_path / "out") == FOUND.kept.tolist()
    assert not [*scratch.iterdir(), *tmp_path.rglob("*sketches*")]


def test_a_killed_run_resumes_and_its_files_are_removed(tmp_path, monkeypatch):
    source, out = write_shards(tmp_path / "in", [0, 200, 600]), tmp_path / "out"
    (scratch := tmp_path / "scratch").mkdir()
    program = """if True:
        import os, sys, nlpcore
        from nlpcore.curation.dedup import job
        job.write_judged = lambda *arguments: os._exit(9)
        nlpcore.deduplicate_records(*sys.argv[1:3], memory="64K", temp_dir=sys.argv[3])
    """
    killed = subprocess.run([sys.executable, "-c", program, source, out, scratch], check=False)
    assert (killed.returncode, len([*scratch.iterdir()])) == (9, 1)
    monkeypatch.delattr(Sketcher, "sketches")
    nc.deduplicate_records(source, out, temp_dir=scratch)
    assert rows_in(out) == FOUND.kept.tolist()
    assert not [*scratch.iterdir(), *out.rglob("*sketches*")]


def test_crawls_in_turn_give_what_they_give_together(tmp_path):
    against, kept, report = [], [], []
    for start in 0, 200, 400:
        source = write_shards(tmp_path / f"in{start}", [start, start + 90, start + 200])
        out, saved, dropped = (tmp_path / f"{name}{start}" for name in ("out", "saved", "dropped"))
        run("dedup", source, "-o", out, "--save", saved, "--report", dropped, *against)
        against += ["--against", saved]
        kept, report = kept + rows_in(out), report + table(dropped)[1:]
    assert kept == FOUND.kept.tolist()
    expected = zip(FOUND.dropped, FOUND.originals, strict=True)
    assert [[row[1] == "0", *row[3:]] for row in report] == [
        [new // 200 > old // 200, f"n{new}", f"n{old}"] for new, old in expected
    ]


def test_a_file_that_an_earlier_version_saved_still_matches(tmp_path):
    (path := tmp_path / "new.txt").write_text(
        "the bank raised its rates by half a point on monday and shares fell at once today\n"
        "今天北京的天气很好我们一起去颐和园划船然后去吃烤鸭吧\nHi!\nsomething else\n",
        "utf-8",
    )
    assert run("dedup", path, "--against", STORED / "kept.sketches").stdout == "something else\n"


def test_saved_files_are_checked(tmp_path):
    whole, path = (STORED / "kept.sketches").read_bytes(), tmp_path / "saved"
    for content, sketcher, message in [
        (whole, Sketcher.checked(0.7), "threshold=0.8 and shingle_size=3"),
        (whole, Sketcher.checked(exact=True), "use the same"),
        (whole[:-40], Sketcher.checked(), "cut short"),
        (whole[:99] + b"??" + whole[101:], Sketcher.checked(), "damaged"),
        (b"", Sketcher.checked(), "is not a file that"),
    ]:
        path.write_bytes(content)
        with pytest.raises(nc.InputError, match=message):
            frames.saved_frames(path, sketcher)


def test_the_report_names_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("url,text\n=u,x = 1\nv,X = 1\nw,x = 1\n")
    run("dedup", "a.csv", "--exact", "--report", "r.tsv")
    assert table(tmp_path / "r.tsv") == [
        ["dropped", "kept", "jaccard", "dropped_id", "kept_id"],
        ["3", "1", "1.0", "a.csv:3", "a.csv:1"],
    ]
    run("dedup", "a.csv", "--id-field", "url", "--report", "r.tsv")
    assert [row[3:] for row in table(tmp_path / "r.tsv")[1:]] == [["v", "'=u"], ["w", "'=u"]]
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n')
    assert "no 'url'" in run("dedup", "a.jsonl", "--id-field", "url", "--save", "s").stderr
    assert "is an input" in run("dedup", "a.csv", "--against", "r.tsv", "--save", "r.tsv").stderr


def test_no_output_replaces_an_input_or_another_output(tmp_path):
    source, out = write_shards(tmp_path / "in", [0, 9]), tmp_path / "out"
    packed, saved = tmp_path / "packed", tmp_path / "saved"
    nc.deduplicate_records(source, packed, save=saved, suffix=".jsonl.gz")
    for options, message in [
        ({"against": saved, "save": saved}, "is an input"),
        ({"report": source / "0.jsonl"}, "is an input"),
        ({"report": out / "0.jsonl"}, "written twice"),
        ({"report": out / "dropped.tsv"}, "would read .* as a shard"),
        ({"report": tmp_path / "dropped.html"}, "a table is written as"),
        ({"report": saved, "save": saved}, "written twice"),
    ]:
        with pytest.raises(ValueError, match=message):
            nc.deduplicate_records(source, out, **options)
    with pytest.raises(ValueError, match="is an input"):
        nc.deduplicate_records(source / "0.jsonl", saved, against=saved)
    assert rows_in(packed / "0.jsonl.gz") == [row for row in FOUND.kept if row < 9]


def test_an_empty_first_shard_hides_no_ids(tmp_path):
    source = write_shards(tmp_path / "in", [0, 0, 600])
    found = nc.deduplicate_records(source, tmp_path / "out", report=tmp_path / "r.tsv")
    assert found.examples[0].dropped_id == f"n{FOUND.dropped[0]}"


def test_records_without_ids_are_numbered_within_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("one\ntwo\n")
    (tmp_path / "b.txt").write_text("two\n")
    found = nc.deduplicate_records(["a.txt", "b.txt"], "out.txt", report="r.tsv")
    assert found.examples == [(3, 2, 1, "b.txt:1", "a.txt:2")]


def test_the_command_says_in_which_shards_its_examples_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in {"a.txt": "one\ntwo\n", "b.txt": "", "c.txt": "two\n"}.items():
        (tmp_path / name).write_text(content)
    done = run("dedup", "a.txt", "b.txt", "c.txt", "-o", "out/")
    assert "Dropped record c.txt:1: 100% like record a.txt:2" in done.stderr
