"""Shards side by side, replaced texts, dropped records, and outputs in another format."""

import bz2
import csv
import gzip
import io
import json
import lzma
import math
import random
import signal
import threading
from contextlib import nullcontext

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nlpcore as nc
from nlpcore.core import files, packing
from nlpcore.core.strings import Strings
from nlpcore.formats import passes
from nlpcore.formats.records.base import Needs
from nlpcore.formats.rewriting import rewriting
from nlpcore.formats.runner import Task, Verdict, write_judged
from nlpcore.formats.shards import shards_of

from support import posix_only, random_corpus, random_json, wet_record

TEXTS = [f'{text}, "é"\n{number}' for number, text in enumerate(random_corpus(0, 200, 50))]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(passes, "BATCH_BYTES", 1000)
    monkeypatch.setattr(packing, "_PIECE_BYTES", dict.fromkeys(packing._PIECE_BYTES, 2500))


def save(path, texts):
    path.parent.mkdir(exist_ok=True)
    rows = [{"n": number, "text": text, "z": "a,b"} for number, text in enumerate(texts)]
    with files.writing(path) as stream:
        if ".parquet" in path.suffixes:
            pq.write_table(pa.Table.from_pylist(rows), stream)
        elif ".wet" in path.suffixes:
            stream.writelines(wet_record("conversion", x.encode(), n) for n, x in enumerate(texts))
        elif ".csv" in path.suffixes:
            csv.writer(table := io.StringIO()).writerows([rows[0], *map(dict.values, rows)])
            stream.write(table.getvalue().encode())
        else:
            stream.writelines(json.dumps(row).encode() + b"\n" for row in rows)
    return path


def number_and_drop(batch, first):
    numbers = np.arange(first, first + batch.size)
    texts = Strings(text.upper() for text in batch.text_list())
    return Verdict({"at": numbers}, numbers % 3 > 0, texts, ["third"] * batch.size)


def run(source, target, judge=number_and_drop, added={"at": int}, **options):  # noqa: B006
    texts = nc.read_texts(source, format=options.pop("format", None))
    reason = "why" if "dropped" in options else None
    task = Task(Needs("text", added=added), judge, None, reason_field=reason)
    with shards_of(texts, target, False, **options) as shards:
        return write_judged(shards.own, [task] * len(shards.own))


def copy(source, target, **options):
    return run(source, target, lambda batch, first: Verdict({}), {}, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((name, name) for name in ("jsonl.zst", "wet.gz", "csv", "parquet")),
        ("wet", "jsonl.gz"),
        ("wet.gz", "parquet"),
        ("jsonl", "parquet"),
    ],
)
def test_kept_and_dropped_records_are_the_same_on_any_threads(source, target, tmp_path):
    for name, texts in {"a": TEXTS, "b": TEXTS[:1], "c": TEXTS[:50]}.items():
        save(tmp_path / "in" / f"{name}.{source}", texts)
    found = []
    for threads in (1, 2, 7):
        kept, dropped = tmp_path / f"kept{threads}", tmp_path / f"dropped{threads}"
        with nc.config(threads=threads):
            outcomes = run(tmp_path / "in", kept, dropped=dropped, suffix=target)
        found.append((contents(kept), contents(dropped)))
        assert [outcome[:2] for outcome in outcomes] == [(200, 133), (1, 0), (50, 33)]
    assert found[0] == found[1] == found[2]
    written = nc.read_texts(kept / f"a.{target}").with_values("at")
    assert [(text, int(at)) for text, at in written] == [
        (text.upper(), at) for at, text in enumerate(TEXTS) if at % 3
    ]
    assert list(nc.read_texts(dropped / f"a.{target}").with_values("why")) == [
        (text, "third") for text in TEXTS[::3]
    ]
    if "wet" not in source:
        assert {z for _, z in nc.read_texts(kept).with_values("z")} == {"a,b"}


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize("texts", [TEXTS, []], ids=["many", "none"])
def test_other_readers_take_an_output_that_is_packed_in_pieces(suffix, texts, tmp_path):
    expected, path = (save(tmp_path / name, texts) for name in ("a.jsonl", f"a.jsonl.{suffix}"))
    if module := {"gz": gzip, "bz2": bz2, "xz": lzma}.get(suffix):
        assert module.decompress(path.read_bytes()) == expected.read_bytes()
    assert list(nc.read_texts(path)) == texts
    if suffix != "xz":
        assert pa.input_stream(path).read() == expected.read_bytes()


@pytest.mark.parametrize("threads", [1, 5])
def test_the_first_bad_record_is_the_one_that_is_named(threads, tmp_path):
    for name, texts in {"a": TEXTS[:9], "b": [*TEXTS, 1, *TEXTS[:20], 2], "c": [3, "x"]}.items():
        save(tmp_path / "in" / f"{name}.jsonl", texts)
    first = r"b\.jsonl, line 201"
    with nc.config(threads=threads):
        with pytest.raises(nc.InputError, match=first):
            run(tmp_path / "in", tmp_path / "out")
        assert list(contents(tmp_path / "out")) == ["a.jsonl"]
        with pytest.warns(nc.DataWarning, match=f"3 bad.*{first}"), nc.config(bad_records="skip"):
            assert [outcome.bad for outcome in run(tmp_path / "in", tmp_path / "out")] == [0, 2, 1]


@posix_only
@pytest.mark.parametrize("shards", [1, 3])
def test_ctrl_c_leaves_no_draft_and_no_thread(shards, tmp_path):
    for number in range(shards):
        save(tmp_path / "in" / f"{number}.jsonl.gz", TEXTS)
    before, once, is_seen = threading.active_count(), threading.Lock(), threading.Event()

    def interrupt(*_):
        is_seen.set()
        raise KeyboardInterrupt

    def judge(batch, first):
        if first and once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        if first:
            is_seen.wait(60)
        return number_and_drop(batch, first)

    outer = signal.signal(signal.SIGUSR1, interrupt)
    try:
        with nc.config(threads=4), pytest.raises(KeyboardInterrupt):
            run(tmp_path / "in", tmp_path / "out", judge)
    finally:
        signal.signal(signal.SIGUSR1, outer)
    assert threading.active_count() == before
    for name in contents(tmp_path / "out"):  # A shard may have finished meanwhile.
        assert len(list(nc.read_texts(tmp_path / "out" / name))) == 133


@pytest.mark.parametrize("size", [199, 201])
def test_an_input_that_changes_between_passes_is_refused(size, tmp_path):
    source = save(tmp_path / "a.jsonl", TEXTS)
    with rewriting(nc.read_texts(source), tmp_path / "b.jsonl") as job:
        assert list(job.texts) == TEXTS
        save(source, (TEXTS * 2)[:size])
        with pytest.raises(nc.InputError, match=r"a\.jsonl changed"):
            job.write()
    assert not (tmp_path / "b.jsonl").exists()


def test_rows_are_copied_from_many_shards(tmp_path):
    for name in "ab":
        save(tmp_path / "in" / f"{name}.jsonl", TEXTS)
    nc.read_texts(tmp_path / "in").copy(tmp_path / "out", np.array([5, 203]))
    assert list(nc.read_texts(tmp_path / "out")) == [TEXTS[5], TEXTS[3]]


def test_wet_becomes_columns(tmp_path):
    record = wet_record("conversion", "é\n\1".encode()).replace(
        b"Content", b"WARC-Date: 2024\r\nContent"
    )
    (source := tmp_path / "a.wet").write_bytes(wet_record("warcinfo", b"about") + record)
    expected = {"id": None, "url": "http://example.org/0", "date": "2024"}
    expected |= {"content_language": None, "text": "é\n\1"}
    copy(source, tmp_path / "b.jsonl")
    copy(source, tmp_path / "b.parquet")
    assert json.loads((tmp_path / "b.jsonl").read_bytes()) == expected
    assert pq.read_table(tmp_path / "b.parquet").to_pylist() == [expected]
    with pytest.raises(nc.InputError, match="'url' already"):
        run(source, tmp_path / "c.jsonl", added={"url.host": str})


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ("1 null 2.5", "double", [1, None, 2.5]),
        (f"1 {2**63 - 1}", "int64", [1, 2**63 - 1]),
        ('"2024-01-02" null', "string", ["2024-01-02", None]),
        ("null null", "string", [None, None]),
        ("[] [null,1] [2.5]", "list<element: double>", [[], [None, 1], [2.5]]),
        ('{"a":1,"a":2} {}', "struct<a: int64>", [{"a": 2}, {"a": None}]),
        ("0.1 Infinity", "double", [0.1, math.inf]),
        (f"0.5 {2**53 + 1}", "string", ["0.5", str(2**53 + 1)]),
        (f"1 {2**64}", "string", ["1", str(2**64)]),
        ('1 "1" true', "string", ["1", '"1"', "true"]),
        ("{} null", "string", ["{}", None]),
    ],
)
def test_shards_get_one_type_that_holds_all_values(values, kind, expected, tmp_path):
    (source := tmp_path / "in").mkdir()
    (source / "0.jsonl").write_text('{"text": "lacks it"}')
    for number, value in enumerate(values.split(), 1):
        (source / f"{number}.jsonl").write_text(f'{{"text": "", "x": {value}}}')
    is_mixed = expected[0] in ("0.5", "1")
    for rank in range(2):
        with pytest.warns(nc.DataWarning, match="'x'") if is_mixed else nullcontext():
            copy(source, tmp_path / "out", suffix="parquet", rank=rank, world_size=2)
    column = pq.read_table(tmp_path / "out")["x"]
    assert (str(column.type), column.to_pylist()) == (kind, [None, *expected])


def is_same(value, stored):
    """A missing member is null, and what fits no type is a string of JSON."""
    if isinstance(stored, dict):
        return value.keys() <= stored.keys() and all(
            is_same(value.get(k), stored[k]) for k in stored
        )
    if isinstance(stored, list):
        return len(value) == len(stored) and all(map(is_same, value, stored))
    return value == stored or json.loads(stored) == value


@pytest.mark.filterwarnings("ignore::nlpcore.DataWarning")
def test_no_value_is_lost_on_the_way_to_parquet(tmp_path):
    rng, source, target = random.Random(0), tmp_path / "a.jsonl", tmp_path / "a.parquet"
    for _ in range(100):
        records = [{"text": "", rng.choice("xyz"): random_json(rng, 3)} for _ in range(3)]
        source.write_text("\n".join(map(json.dumps, records)))
        copy(source, target)
        assert is_same(records, pq.read_table(target).to_pylist()), records


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"text": "", "title": "\ud83d"}], "lone surrogate"),
        ([{"text": "", str(number): 0} for number in range(1000)], "too many"),
    ],
)
def test_what_parquet_cannot_hold_is_refused(records, message, tmp_path):
    (source := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    with pytest.raises(nc.InputError, match=message):
        copy(source, tmp_path / "a.parquet")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("ranks", [{}, {"rank": 1, "world_size": 2}])
def test_a_rerun_in_another_format_does_not_double_the_records(ranks, tmp_path):
    for name in "ab":
        save(tmp_path / "in" / f"{name}.warc.wet.gz", TEXTS[:3])
    copy(tmp_path / "in", out := tmp_path / "out", suffix=".parquet")
    with pytest.raises(ValueError, match=r"a\.parquet, whose records a\.warc\.wet\.gz would"):
        copy(tmp_path / "in", out, **ranks)
    assert list(nc.read_texts(out)) == TEXTS[:3] * 2


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("out/", {"dropped": "leaks.jsonl"}, "dropped= must be one too"),
        ("out/", {"dropped": "-"}, "dropped= must be one too"),
        ("out.jsonl", {"dropped": "leaks/"}, "dropped= must be one too"),
        ("out/", {"suffix": ".zst"}, "must name a format"),
        ("out/", {"suffix": ".parqet"}, "must name a format"),
    ],
)
def test_no_output_gets_a_name_that_misleads(target, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in" / "a.jsonl", TEXTS[:3])
    with pytest.raises(ValueError, match=message):
        copy("in", target, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_compressed_name_is_one_file(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name in "ab":
        (folder / name).write_text(f"{name}\n")
    copy(folder, tmp_path / "out.gz")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"a\nb\n"


def test_added_headers_are_not_left_out_in_silence(tmp_path):
    run(save(tmp_path / "a.wet", TEXTS[:3]), tmp_path / "b.wet")
    with pytest.warns(nc.DataWarning, match="the header 'at' of WET gets no column"):
        copy(tmp_path / "b.wet", tmp_path / "c.jsonl")
