import json
import pickle
import time

import numpy as np
import pyarrow as pa
import pytest

import nlpcore as nc
from nlpcore.curation import recipe as recipes
from nlpcore.curation.signals import PRESETS
from nlpcore.curation.steps import classifier, rules

from fasttext_models import language_model
from support import data_lines, random_corpus, train

TEXTS = [f"{text} w0" for text in random_corpus(1, 200, 50)]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(recipes, "CHUNK_BYTES", 1000)


def apply(texts, *steps, **fields):
    return {name: x.tolist() for name, x in nc.Recipe(steps).apply(texts, fields).items()}


class Spelt:
    """A classifier of another library, whose texts spell out their probabilities."""

    classes_ = ("de", "en", "fr")

    def predict_proba(self, texts):
        return [list(map(float, text.split())) if " " in text else [1, 0, 0] for text in texts]


@pytest.mark.parametrize(
    ("options", "labels", "scores", "keep"),
    [
        ({}, "en de de", [0.7, 0.5, 0.97], [1, 1, 1]),
        ({"min": 0.7}, "en de de", [0.7, 0.5, 0.97], [1, 0, 1]),
        ({"labels": "en"}, "en de de", [0.7, 0.5, 0.97], [1, 0, 0]),
        ({"labels": ["en", "de"], "min": 0.65}, "en de de", [0.7, 0.5, 0.97], [1, 0, 1]),
        ({"labels": ["__label__fr"], "min": 0.018}, "en fr fr", [0.7, 0.1, 0.02], [0, 1, 1]),
        ({"labels": ["de"], "max": 0.5}, "de de de", [0.29, 0.5, 0.97], [1, 1, 0]),
    ],
)
def test_a_classifier(options, labels, scores, keep, monkeypatch):
    monkeypatch.setattr(classifier, "_MOST_PROBABILITIES", 3)
    step = {"kind": "classifier", "model": Spelt(), "name": "language", **options}
    assert apply([".29 .7 .01", ".5 .4 .1", ".97 .01 .02"], step) == {
        "language": labels.split(),
        "language_score": scores,
        "keep": keep,
        "reason": ["" if kept else "language" for kept in keep],
    }


def test_a_wanted_label_need_not_be_the_likeliest_of_several():
    texts = ["red fox", "red wolf", "red oak", "green pine"]
    labels = [["red", "animal"], ["red", "animal"], ["red"], []]
    model = nc.LinearClassifier().fit(texts * 9, labels * 9)
    for label, keep in ("animal", [1, 1, 0, 0]), ("red", [1, 1, 1, 0]):
        assert apply(texts, {"kind": "classifier", "model": model, "labels": label})["keep"] == keep


@pytest.mark.parametrize("kind", ["NeighborsClassifier", "CentroidClassifier", "LinearClassifier"])
def test_each_of_our_classifiers_is_read_from_its_file(kind, tmp_path):
    model = getattr(nc, kind)().fit(["red fox", "grey wolf", "oak tree"] * 9, [0, 0, 1] * 9)
    model.save(tmp_path / "kinds.nlpc")
    step = {"kind": "classifier", "model": tmp_path / "kinds.nlpc", "labels": [1]}
    found = apply(texts := ["old oak tree", "red fox"], step)
    assert (found["label"], found["keep"]) == (["1", "0"], [True, False])
    assert found["label_score"] == pytest.approx(model.predict_top(texts)[1][:, 0])


@pytest.fixture(scope="module")
def pages(prose):
    sizes = np.random.default_rng(0).integers(0, 40, 40)
    return ["\n".join(prose[50 * page :][:size]) for page, size in enumerate(sizes)]


def test_presets_in_a_row_measure_each_text_once(pages, monkeypatch):
    measured, signals_of = [], rules.signals_of

    def recording(texts, *arguments):
        measured.extend(texts.tolist())
        return signals_of(texts, *arguments)

    monkeypatch.setattr(rules, "signals_of", recording)
    presets = "gopher-repetition", "gopher-quality", "fineweb"
    found = apply(pages, *({"kind": "rules", "preset": preset} for preset in presets))
    assert sorted(measured) == sorted(pages)
    signals = nc.text_signals(pages)
    for row, reason in enumerate(found["reason"]):
        failed = [
            f"{preset}:{rule.rule}"
            for preset in presets
            for rule in PRESETS[preset]
            if not rule.least <= signals[rule.signal][row] <= rule.most
        ]
        assert reason == (failed[0] if failed else "")
    assert {reason.split(":")[0] for reason in found["reason"]} == {"", *presets}


def test_web_pages_get_the_decisions_of_datatrove():
    presets = "gopher-repetition", "gopher-quality", "fineweb"
    records = [
        json.loads(x) for name in ("pages", "articles") for x in data_lines(f"web/{name}.jsonl")
    ]
    expected = {row["id"]: row for row in map(json.loads, data_lines("web/expected.jsonl"))}
    rows = [expected[record["id"]] for record in records]
    found = apply(
        [record["text"] for record in records],
        {"kind": "classifier", "model": language_model(), "labels": ["en"], "min": 0.65},
        *({"kind": "rules", "preset": preset} for preset in presets),
    )
    assert found["label"] == [row["language"] for row in rows]
    assert found["label_score"] == pytest.approx([row["probability"] for row in rows], abs=1e-3)
    agreements = [
        kept == (row["probability"] > 0.65 and not any(row[x.replace("-", "_")] for x in presets))
        for kept, row in zip(found["keep"], rows, strict=True)
        if row["language"] == "en"
    ]
    assert np.mean(agreements) >= 0.98


def test_thresholds_are_moved_switched_off_and_added():
    texts = ["the cat and dog", "the cat and the other cat", "one two three four", "cat dog"]
    step = {"kind": "rules", "preset": "gopher-quality", "add": ["words"]}
    found = apply(texts, step | {"min": {"words": 3, "stop_words": -np.inf}, "max": {"length": 20}})
    assert found["words"] == [4, 6, 4, 2]
    assert found["reason"] == [
        "",
        "gopher-quality:max_length",
        "",
        "gopher-quality:gopher_short_doc",
    ]


def test_steps_with_other_options_do_not_share_a_signal():
    steps = [
        {"kind": "rules", "name": word, "stop_words": [word], "min": {"stop_words": 1}}
        for word in ("cat", "dog")
    ]
    reasons = apply(["cat", "dog", "cat dog"], *steps)["reason"]
    assert reasons == ["dog:min_stop_words", "cat:min_stop_words", ""]


def test_later_steps_see_what_c4_leaves():
    good = "\n".join(f"This is sentence number {number}." for number in range(5))
    texts = [
        f"Home\n{good}\nLog in",
        "Home\nJust one sentence here.",
        f"{good}\nAnd here is one more.",
    ]
    short = {"kind": "rules", "max": {"lines": 5}}
    found = apply(texts, {"kind": "rules", "preset": "c4"}, short)
    assert found["text"] == [good, *texts[1:]]
    assert found["reason"] == ["", "c4:too_few_sentences", "rules:max_lines"]
    lenient = {"kind": "rules", "lines": {"min_words_per_line": 2, "require_punctuation": False}}
    assert apply(texts[:1], lenient)["text"] == [f"{good}\nLog in"]


def test_each_language_has_its_model_and_its_percentiles(model, corpus, tmp_path):
    models = {"en": model, "de": train(corpus[:99], 2)}
    for language, own in models.items():
        own.save(tmp_path / f"{language}.nlpc")
    languages, years = np.resize(["en", "de", "fr"], 200), np.arange(200)
    found = apply(
        TEXTS,
        {"kind": "threshold", "field": "year", "min": 20},
        {
            "kind": "perplexity",
            "model": f"{tmp_path}/{{}}.nlpc",
            "by": "language",
            "groups": {"en": {}, "de": {"percentiles": [10, 100], "buckets": [20, 50]}},
            "percentiles": [0, 50],
        },
        language=languages,
        year=years,
    )
    found = {name: np.array(column) for name, column in found.items()}
    for language, kept in ("en", slice(30)), ("de", slice(6, None)):
        rows = np.flatnonzero((languages == language) & (years >= 20))
        scores = models[language].document_perplexity([TEXTS[row] for row in rows])
        assert found["perplexity"][rows].tolist() == scores.tolist()
        ranking = rows[scores.argsort(kind="stable")]
        assert rows[found["keep"][rows]].tolist() == sorted(ranking[kept])
    assert found["bucket"][ranking].tolist() == ["head"] * 12 + ["middle"] * 18 + ["tail"] * 30
    assert set(found["reason"][20::3]) == {"perplexity:other_language"}
    assert np.isnan(found["perplexity"][:21]).all()


def test_other_groups_can_pass_unscored(model):
    step = {"kind": "perplexity", "model": model, "max": 1, "by": "id", "groups": ["7"]}
    assert apply(["w0", "w0"], step | {"others": "keep"}, id=[7, None])["keep"] == [False, True]
    with pytest.warns(nc.DataWarning, match="groups by 'id', which a whole batch lacks"):
        apply(["w0"], step, id=[None])


def test_a_threshold_takes_any_numbers_in_any_column():
    step = {"kind": "threshold", "field": "meta.score", "percentiles": [25, 75]}
    rows = [{"score": score} for score in (0.0, -3.5, 1e300, -1e-300)]
    for fields in {"meta": rows}, pa.table({"meta": rows}), {"meta.score": ["0", -3, 9, "-1e-9"]}:
        assert nc.Recipe([step]).apply(list("abcd"), fields)["keep"].tolist() == [1, 0, 0, 1]
    with pytest.raises(ValueError, match=r"pass its values in fields="):
        apply(["a"], step)
    for texts in [], ["a"] * 3, ["a"] * 5:
        with pytest.raises(ValueError, match="4 values, not one for each text"):
            apply(texts, step, meta=rows)


@pytest.mark.parametrize("value", [None, "", "many", [1], float("nan")])
def test_a_value_that_is_no_number_stops_the_job_unless_the_step_says_otherwise(value):
    step, values = {"kind": "threshold", "field": "n", "percentiles": [50, 100]}, [1, value, 2]
    with pytest.raises(nc.InputError, match=r"row 1: 'n' is .* missing = "):
        apply(list("abc"), step, n=values)
    assert apply(list("abc"), step | {"missing": "keep"}, n=values)["keep"] == [0, 1, 1]
    reasons = apply(list("abc"), step | {"missing": "drop"}, n=values)["reason"]
    assert reasons == ["threshold:n", "threshold:n:missing", ""]


def test_a_function_adds_drops_and_rewrites():
    def tidy(texts, urls):
        assert "" not in texts
        is_safe = [url.startswith("https") for url in urls]
        return {"text": [t.strip() for t in texts], "size": np.char.str_len(texts), "keep": is_safe}

    step = {"kind": "function", "function": tidy, "fields": ["url"], "adds": {"size": int}}
    steps = lambda texts: list(map(bool, texts)), step | {"rewrites": True}
    assert apply([" a ", "", " b"], *steps, url=["https://a", "", "http://b"]) == {
        "size": [3, None, 2],
        "keep": [True, False, False],
        "reason": ["", "function", "tidy"],
        "text": ["a", "", " b"],
    }


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "not a list with a value for each text"),
        ([True], "1 values for 2 texts"),
        ([0.2, 0.9], "holds float values, not bool"),
        ([True, None], "holds NoneType values"),
        ({"score": [1, 2]}, 'adds = { score = "float" }'),
        ({"text": ["a", "b"]}, "rewrites = true"),
    ],
)
def test_a_wrong_result_is_named(result, message):
    with pytest.raises(ValueError, match=f"the step 'function': .*{message}"):
        apply(["a", "b"], lambda texts: result)


def test_a_failure_in_a_function_names_its_line(tmp_path):
    (path := tmp_path / "own.py").write_text(
        "import json\ndef parse(text):\n    return json.loads(text)\n"
        "def own(texts):\n    return [parse(text) for text in texts]\n"
    )
    step = {"kind": "function", "function": f"{path}:own"}
    with pytest.raises(nc.InputError, match=r"'own' failed at .*own\.py, line 3: JSON") as failure:
        apply(["a"], step)
    assert failure.value.__cause__.doc == "a"
    path.write_text("\nunknown")
    with pytest.raises(nc.InputError, match=r"step 1 .*own\.py, line 2: NameError"):
        nc.Recipe([step])


def test_a_step_whose_rules_are_all_off_keeps_everything():
    steps = [{"kind": "rules", "min": {"words": least}} for least in (2, -float("inf"))]
    assert apply(["a b", "a", "c d"], *steps)["keep"] == [True, False, True]


def test_a_function_is_called_by_one_thread_at_a_time():
    running = []

    def alone(texts):
        running.append(texts)
        time.sleep(0.002)
        is_alone = len(running) == 1
        running.remove(texts)
        return [is_alone] * len(texts)

    with nc.config(threads=4):
        assert all(apply(TEXTS, alone)["keep"])


def test_no_texts_give_empty_columns(model):
    found = apply([], {"kind": "perplexity", "model": model, "buckets": [30, 60]})
    assert found == {"perplexity": [], "bucket": [], "keep": [], "reason": []}


def test_a_pickle_holds_the_models_and_the_code(model_file, pages):
    (folder := model_file.parent).joinpath("own.py").write_text(
        "def is_odd(texts):\n    return [len(text) % 2 == 1 for text in texts]\n"
    )
    (folder / "stop.txt").write_text("the\n")
    steps = [
        {"kind": "function", "function": "own.py:is_odd"},
        {"kind": "rules", "min": {"stop_words": 1}, "stop_words": "stop.txt"},
        {"kind": "perplexity", "model": model_file.name},
    ]
    recipe = nc.Recipe(steps, folder)
    expected, pickled = recipe.apply(pages), pickle.dumps(recipe)
    for name in "own.py", "stop.txt":
        (folder / name).unlink()
    assert 0 < expected["keep"].sum() < len(pages)
    np.testing.assert_equal(pickle.loads(pickled).apply(pages), expected)
