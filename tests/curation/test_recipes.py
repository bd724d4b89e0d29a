import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.formats import passes
from nlpcore.lm.backoff import BackoffModel

from support import random_corpus, run

TEXTS = [f"{text} W0 é" for text in random_corpus(1, 240, 50)]
RECORDS = [{"id": n, "text": text, "meta": {"n": -(n % 17)}} for n, text in enumerate(TEXTS)]
NAMES = "a.jsonl", "b.jsonl", "c.jsonl"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(passes, "BATCH_BYTES", 2000)


@pytest.fixture(autouse=True)
def crawl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("crawl").mkdir()
    for number, name in enumerate(NAMES):
        write_jsonl(Path("crawl", name), RECORDS[80 * number :][:80])


def write_jsonl(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def read_folder(folder):
    lines = b"".join(Path(folder, name).read_bytes() for name in NAMES).splitlines()
    return list(map(json.loads, lines))


def tidy(texts):
    parities = ["odd" if len(text) % 2 else "even" for text in texts]
    return {"text": [text.lower()[:-3] for text in texts], "parity": parities}


def steps_with(model, function=tidy):
    """Every kind of measure is needed again by a later pass."""
    own = {"function": function, "adds": {"parity": "str"}, "rewrites": True, "version": 1}
    return [
        {"kind": "rules", "min": {"words": 4}, "max": {"words": 10}},
        {"kind": "function", "name": "tidy", **own},
        {"kind": "threshold", "field": "meta.n", "percentiles": [20, 100]},
        {
            "kind": "perplexity",
            "model": model,
            "by": "parity",
            "groups": ["odd", "even"],
            "percentiles": [0, 70],
            "buckets": [30, 60],
        },
        {"kind": "rules", "name": "last", "max": {"length": 25}},
    ]


def test_a_run_writes_what_apply_gives_and_scores_nothing_twice(model, monkeypatch):
    given, scored, perplexities = [], [], BackoffModel.text_perplexities

    def counting(self, texts):
        scored.extend(found := perplexities(self, texts))
        return found

    found = nc.Recipe(steps_with(model)).apply(TEXTS, {"meta": [r["meta"] for r in RECORDS]})
    monkeypatch.setattr(BackoffModel, "text_perplexities", counting)
    recipe = nc.Recipe(steps_with(model, lambda texts: given.extend(texts) or tidy(texts)))
    report = recipe.run("crawl", "clean", dropped="dropped")

    def expected(row, *names):
        values = {name: found[name][row] for name in ("parity", "perplexity", "bucket", *names)}
        return RECORDS[row] | {name: x if x == x else None for name, x in values.items()}

    assert read_folder("clean") == [expected(row, "text") for row in found["keep"].nonzero()[0]]
    assert read_folder("dropped") == [expected(r, "reason") for r in (~found["keep"]).nonzero()[0]]
    assert sorted(given) == sorted(text for text in TEXTS if 4 <= len(text.split()) <= 10)
    assert len(scored) == np.isfinite(found["perplexity"]).sum() == len(given) - len(given) // 5

    sizes = np.array([len(text.encode()) for text in found["text"]])
    for rule in report.rules:
        is_dropped = found["reason"] == rule.name
        assert (rule.records, rule.bytes) == (is_dropped.sum(), sizes[is_dropped].sum())
    assert sum(rule.records > 0 for rule in report.rules) == 6
    assert (report.records, report.written) == (240, found["keep"].sum())
    assert report.bytes_read == len("".join(TEXTS).encode())
    assert report.bytes_written == sizes[found["keep"]].sum()
    assert report.removed == {"tidy": 4 * len(given)}


def test_parquet_has_a_null_for_each_step_that_a_record_skipped(model):
    parquet = pytest.importorskip("pyarrow.parquet")
    recipe = nc.Recipe(steps_with(model))
    recipe.run("crawl", "clean", dropped="dropped")
    recipe.run("crawl", "clean2", dropped="dropped2", suffix=".parquet")
    for folder in "clean", "dropped":
        assert parquet.read_table(f"{folder}2").to_pylist() == read_folder(folder)


def test_parquet_is_judged_as_jsonl_is(model):
    parquet, pa = pytest.importorskip("pyarrow.parquet"), pytest.importorskip("pyarrow")
    records = [
        record | {"text": record["text"] * 9} for record in RECORDS
    ]  # several chunks a batch
    parquet.write_table(pa.Table.from_pylist(records), "a.parquet")
    write_jsonl("a.jsonl", records)
    recipe = nc.Recipe(steps_with(model)[1:-1])
    assert recipe.run("a.parquet", "b.parquet").rules == recipe.run("a.jsonl", "c.parquet").rules
    assert (
        parquet.read_table("b.parquet").to_pylist() == parquet.read_table("c.parquet").to_pylist()
    )


def test_threads_ranks_and_resuming_change_neither_the_records_nor_the_page(model):
    recipe = nc.Recipe(steps_with(model))
    with nc.config(threads=1):
        recipe.run("crawl", "one", report="one.html")
    with nc.config(threads=4):
        first = recipe.run("crawl", "ranks", 1, 2, report="ranks.html")
        assert (first.records, first.unfinished_shards) == (80, 2)
        assert "2 of 3 shards" in str(first)
        assert not Path("ranks.html").exists()
        assert recipe.run("crawl", "ranks", 0, 2, report="ranks.html").records == 240
    Path("one/b.jsonl").unlink()
    assert recipe.run("crawl", "one", report="resumed.html").skipped_shards == 2
    assert read_folder("one") == read_folder("ranks")
    assert len({Path(f"{name}.html").read_bytes() for name in ("one", "ranks", "resumed")}) == 1


def test_a_new_percentile_scores_nothing_again(model, monkeypatch):
    step = {"kind": "perplexity", "model": model}
    nc.Recipe([step | {"percentiles": [0, 50]}]).run("crawl", "clean")
    monkeypatch.delattr(BackoffModel, "text_perplexities")
    step |= {"percentiles": [0, 25], "buckets": [5, 10]}
    assert nc.Recipe([step]).run("crawl", "clean").written == 60


def test_a_rerun_trusts_a_function_only_with_a_version_and_the_same_code():
    def skipped(limit, *ranks, **options):
        Path("own.py").write_text(f"def short(texts): return [len(t) < {limit} for t in texts]")
        recipe = nc.Recipe([{"kind": "function", "function": "own.py:short", **options}])
        report = recipe.run("crawl", "clean", *ranks)
        assert report.written == sum(len(text) < limit for text in TEXTS)
        return report.skipped_shards

    assert [skipped(20), skipped(20)] == [0, 0]
    assert [skipped(20, version=1), skipped(20, version=1)] == [0, 3]
    assert [skipped(30, version=1), skipped(30, version=2)] == [0, 0]
    with pytest.raises(ValueError, match="give a function a version"):
        skipped(20, 0, 2)


def test_a_rerun_notices_any_other_threshold_or_option():
    def skipped(**options):
        step = {"kind": "rules", "min": {"stop_words": 1}, "stop_words": ["w1"]} | options
        return nc.Recipe([step]).run("crawl", "clean").skipped_shards

    assert [skipped(), skipped(), skipped(stop_words=["w2"])] == [0, 3, 0]
    assert skipped(stop_words=["w2"], min={"stop_words": 2}) == 0


def test_a_missing_field_is_named_with_its_record():
    with pytest.raises(nc.InputError, match=r"a\.jsonl, record 1: 'meta\.m' is missing"):
        nc.Recipe([{"kind": "threshold", "field": "meta.m", "min": 0}]).run("crawl", "all.jsonl")
    assert not Path("all.jsonl").exists()


def test_a_trial_samples_every_file_and_writes_no_records():
    seen = []

    def noting(texts, ids):
        seen.extend(ids)
        return [id < 80 for id in ids]

    recipe = nc.Recipe([{"kind": "function", "function": noting, "fields": "id"}])
    report = recipe.trial("crawl", 100, report="trial.json")
    assert sorted(seen) == [*range(34), *range(80, 113), *range(160, 193)]
    assert json.loads(Path("trial.json").read_text()) == report.as_dict()
    assert (report.records, report.written) == (100, 34)
    assert {path.name for path in Path().iterdir()} == {"crawl", "trial.json"}
    assert recipe.trial("crawl").records == 240


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_shows_both_sides_of_a_threshold_as_text():
    markup = '</p><script src="x">alert(1)</script><img onerror=x> &amp; <!-- body -->'
    write_jsonl("a&b.jsonl", [{"text": f"{markup}\0{n}", "<i>": n} for n in range(300)])
    step = {"kind": "threshold", "field": "<i>", "name": "<u>", "min": 100}
    nc.Recipe([step]).run("a&b.jsonl", "clean.jsonl", report="report.html")
    page = Page("report.html")
    assert not page.tags & {"script", "src", "img", "onerror", "i", "u", "link"}
    shown = [int(text[len(markup) + 1 :]) for text in page.texts if text.startswith(markup)]
    failed, passed = shown[: shown.index(100)], shown[shown.index(100) :]
    assert (failed[:2], passed[:2]) == ([99, 98], [100, 101])
    assert max(failed[2:]) < 100 <= min(passed[2:])
    assert {"a&b.jsonl, record 100", "100 of 300 fail"} <= set(page.texts)
    bars = re.findall(r"about ([\d,]+) (passed|failed)", Path("report.html").read_text("utf-8"))
    assert sum(int(count) for count, side in bars if side == "failed") == 100


@pytest.mark.parametrize(
    "values",
    [
        [],
        [0],
        [-5.5] * 3,
        [1e308, -1e308],
        [1e-320, 2e-320],
        [1e18, 1e18 + 256],
        [1, 9e99],
        [0, 1e400],
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_any_values_can_be_drawn(values):
    write_jsonl("a.jsonl", [{"text": "", "x": value} for value in values])
    for limits in {}, {"max": 0}, {"buckets": [0, 100]}:
        nc.Recipe([{"kind": "threshold", "field": "x", **limits}]).trial("a.jsonl", report="a.html")
        assert ("rect" in Page("a.html").tags) == bool(values)
        assert "nan" not in Path("a.html").read_text("utf-8")


def test_no_dropped_text_stays_in_the_output_folder_unless_a_page_is_asked_for():
    write_jsonl("crawl/a.jsonl", [{"text": "a secret text"}])
    recipe = nc.Recipe([{"kind": "rules", "max": {"words": 2}}])
    with pytest.raises(ValueError, match=r"as a shard: name it _counts\.json"):
        recipe.run("crawl", "clean", report="clean/counts.json")
    recipe.run("crawl", "clean", report="clean/_counts.json")
    assert not [x for x in Path("clean").rglob("*") if x.is_file() and b"secret" in x.read_bytes()]


RULES = '[[step]]\nkind = "rules"\n'
MODEL = '[[step]]\nkind = "perplexity"\nmodel = "model.nlpc"\n'
LABELS = '[[step]]\nkind = "classifier"\nmodel = "labels.nlpc"\n'
MISTAKES = {
    "": "at least one",
    '[[steps]]\nkind = "rules"': "unknown key 'steps'. Did you mean 'step'",
    '[step]\nkind = "rules"': "double brackets",
    '[[step]]\nkind = "rule"': "step 1: unknown kind 'rule'. Did you mean 'rules'",
    '[[step]]\npreset = "c4"': "'kind' is missing",
    '[[step]]\nkind = "threshold"\nfeild = "a"': "Did you mean 'field'",
    '[[step]]\nkind = "threshold"': "'field' is missing",
    '[[step]]\nkind = "function"\nfunction = "json:dump_s"': "Did you mean 'dumps'",
    '[[step]]\nkind = "function"\nfunction = "absent.py:f"': "absent.py, and there is no such",
    "[[step]]\nkind = “rules”": "not TOML: .*line 2",
    RULES: "name a preset",
    RULES + 'preset = "gopher"': "unknown preset 'gopher'",
    RULES + "min = 50": "min must be a table",
    RULES + "min = { word = 50 }": "Did you mean 'words'",
    RULES + 'max.words = "50"': "max.words must be a number, not '50'",
    RULES + 'preset = "gopher-quality"\nmax.words = 10': "words are in the wrong order",
    RULES + 'preset = "c4"\nlines.min_words = 1': "Did you mean 'min_words_per_line'",
    (RULES + "min.words = 1\n") * 2: "step 2: its rule 'rules:min_words' clashes",
    MODEL + "max = nan": "max must be a finite number",
    MODEL + "percentiles = 30": "two percentiles",
    MODEL + "buckets = [60, 30]": "wrong order",
    MODEL + 'normalize = "ccnet"': "part of a tokenizer",
    MODEL + 'by = "language"': "by and groups go together",
    MODEL + 'by = "x"\ngroups.en.maxx = 1': r"group 'en': unknown key 'maxx'. Did you mean 'max'",
    MODEL + 'by = "label"\ngroups = ["a"]\n' + LABELS: "reads 'label' before step 2",
    MODEL * 2: "step 2: its field 'perplexity' clashes",
    MODEL + 'name = "label.x"\n' + LABELS: "'label' clashes with the field 'label.x'",
    MODEL.replace("model.nlpc", "en.bin"): r"step 1 \(perplexity\): model names .*en.bin",
    MODEL.replace("model.nlpc", r"lm\new.bin"): "single quotes",
    MODEL.replace("model.nlpc", r"C:\lm\en.bin"): "single quotes",
    MODEL.replace("model.nlpc", "labels.nlpc"): "not NgramModel",
    LABELS + 'labels = ["animals"]': "unknown label 'animals'. Did you mean 'animal'",
    LABELS + "min = 65": "min must be a finite number from 0 to 1",
}


@pytest.fixture
def recipe_file(model, tmp_path):
    """It lies beside its models, in another folder than the working one."""
    (folder := tmp_path / "recipes").mkdir()
    model.save(folder / "model.nlpc")
    nc.NeighborsClassifier().fit(["fox", "oak"], ["animal", "tree"]).save(folder / "labels.nlpc")
    return folder / "recipe.toml"


def test_mistakes_are_named_when_the_recipe_is_read(recipe_file):
    for content, message in MISTAKES.items():
        recipe_file.write_text(content, "utf-8")
        with pytest.raises((ValueError, OSError), match=rf"recipe\.toml: .*{message}"):
            nc.Recipe.read(recipe_file)


def test_a_recipe_its_model_and_its_report_may_be_at_urls(recipe_file, monkeypatch, tmp_path):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    recipe_file.write_text(MODEL + "percentiles = [0, 50]")
    memory.put(str(recipe_file.parent), "/curating", recursive=True)
    recipe = nc.Recipe.read("memory://curating/recipe.toml")
    recipe.run("crawl", "memory://curating/clean/", report="memory://curating/report.json")
    assert json.loads(memory.cat("/curating/report.json"))["written"] == 120
    memory.rm("/curating", recursive=True)


def test_a_recipe_as_windows_saves_it(recipe_file, model):
    recipe_file.write_text(f"# Größe\n{MODEL}", "utf-8-sig", newline="\r\n")
    found = nc.Recipe.read(recipe_file).apply(TEXTS)
    assert found["perplexity"].tolist() == model.document_perplexity(TEXTS).tolist()
    recipe_file.write_text(MODEL, "utf-16")
    with pytest.raises(nc.InputError, match="must be saved as UTF-8"):
        nc.Recipe.read(recipe_file)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "recipes/model.nlpc"}, "is an input too"),
        ({"report": "report.txt"}, r"ends in \.html or \.json"),
        ({"report": "absent/report.html"}, "No such file"),
        ({"target": "out.json", "report": "out.json"}, "must differ"),
        ({"dropped": "dropped.jsonl", "reason_field": "perplexity"}, "another reason_field"),
    ],
)
def test_a_mistake_in_the_outputs_writes_nothing(recipe_file, options, message):
    recipe_file.write_text(MODEL)
    with pytest.raises((ValueError, OSError), match=message):
        nc.Recipe.read(recipe_file).run("crawl/a.jsonl", **{"target": "out.jsonl"} | options)
    assert {path.name for path in Path().iterdir()} == {"crawl", "recipes"}


def test_the_command(recipe_file):
    recipe_file.write_text(f"{RULES}min.words = 3\n{MODEL}")
    stdin = b'{"body": "w0 w1 w2"}\n{"body": "w0"}\n'
    done = run("curate", recipe_file, "--format", "jsonl", "--field", "body", stdin=stdin)
    assert list(json.loads(done.stdout)) == ["body", "perplexity"]
    assert done.stderr.splitlines() == [
        "                   records          text          keeps",
        "read                     2  100.0%  10 B  100.0%",
        "- rules:min_words        1   50.0%   2 B   20.0%  words >= 3",
        "kept                     1   50.0%   8 B   80.0%",
    ]
    trial = run("curate", recipe_file, "crawl", "--trial", 9, "--json", "--report", "trial.html")
    assert json.loads(trial.stdout)["records"] == 9
    assert "svg" in Page("trial.html").tags
    recipe_file.write_text(MODEL + 'max = "high"')
    assert run("curate", recipe_file, "crawl", "-o", "clean").stderr == (
        f"nlpcore: error: {recipe_file}: step 1 (perplexity): max must be a number, not 'high'\n"
    )


def test_dropped_records_cannot_lie_where_the_kept_ones_are_read(tmp_path):
    (source := tmp_path / "in.txt").write_text("kept\ndropped\n")
    recipe = nc.Recipe([lambda texts: [text == "kept" for text in texts]])
    with pytest.raises(ValueError, match="would read the dropped records"):
        recipe.run(source, f"{tmp_path}/out/", dropped=tmp_path / "out/dropped")
    recipe.run(source, f"{tmp_path}/out/", dropped=tmp_path / "out/_dropped")
    assert list(nc.read_texts(tmp_path / "out")) == ["kept"]


def test_percentiles_that_look_like_fractions_are_mentioned():
    with pytest.warns(nc.DataWarning, match="from 0 to 100"):
        nc.Recipe([{"kind": "threshold", "field": "score", "percentiles": [0, 0.9]}])


def test_a_record_is_numbered_within_its_own_file():
    write_jsonl("crawl/c.jsonl", [*RECORDS[:70], {"text": "It has no id."}])
    with pytest.raises(nc.InputError, match=r"c\.jsonl, record 71: 'id' is missing"):
        nc.Recipe([{"kind": "threshold", "field": "id", "min": 0}]).run("crawl", "all.jsonl")


def test_the_input_in_place_of_the_recipe_is_explained():
    with pytest.raises(nc.InputError, match="comes before the input"):
        nc.Recipe.read("crawl")


@pytest.mark.parametrize(
    "job",
    [
        nc.Recipe([lambda texts: [text.islower() for text in texts]]).run,
        nc.deduplicate_records,
        nc.remove_repeated_lines,
    ],
)
def test_every_job_takes_a_field_or_the_result_of_read_texts(job):
    write_jsonl("in.jsonl", [{"body": "one"}, {"body": "ONE"}])
    texts = nc.read_texts("in.jsonl", "body")
    assert job("in.jsonl", "a.jsonl", field="body").written == job(texts, "b.jsonl").written == 1
    with pytest.raises(ValueError, match="give its options to that call"):
        job(texts, "c.jsonl", field="other")
