"""Training the linear classifier, in memory and on a stream."""

import json
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import nlpcore as nc
from nlpcore.classify.labelled import read_labelled
from nlpcore.linear import _dual, batch_training
from nlpcore.linear.calibration import calibrate
from nlpcore.linear.losses import Loss
from nlpcore.linear.targets import Targets, padded_width

from kinds import LABELS, TEXTS
from support import labelled_news, measures_memory, run

LOSSES = pytest.mark.parametrize("loss", ["logistic", "hinge"])


def topical(count, classes=3, seed=0, clarity=0.5, length=12):
    """Texts in which a share `clarity` of the words belong to the class."""
    rng = random.Random(seed)
    labels = [f"c{rng.randrange(classes)}" for _ in range(count)]

    def word(label):
        return (
            f"{label}w{rng.randrange(9)}" if rng.random() < clarity else f"any{rng.randrange(300)}"
        )

    return [" ".join(word(label) for _ in range(length)) for label in labels], labels


def fitted(how, texts, labels, **options):
    model = nc.LinearClassifier(**options)
    return (
        model.fit(texts, labels)
        if how == "memory"
        else model.fit_stream(zip(texts, labels, strict=True))
    )


WAYS = pytest.mark.parametrize("how", ["memory", "stream"])


def solved(matrix, labels, classes, loss, cost):
    """The weights at the minimum, without an intercept."""
    count, width = len(labels), padded_width(classes)
    targets = Targets(np.arange(count + 1), np.array(labels, np.int32), classes, True)
    squares = np.ones(count, np.float32)
    arrays = matrix.indptr.astype(np.int64), matrix.indices, matrix.data.astype(np.float32)
    examples = batch_training.Examples(*arrays, matrix.shape[1], squares, targets)
    weights = np.zeros((matrix.shape[1] + 1, width), np.float32)
    duals, rng = np.zeros((count, width), np.float32), np.random.default_rng(0)
    for _ in range(200):
        _dual.ascend(examples, rng.permutation(count), loss, cost, 0, 0, weights, duals)
    return weights[:-1, :classes]


def test_a_worked_example_of_the_hinge():
    # With one feature for each example, w^2 / 2 + C (1 - w)^2 is least at w = 2 C / (1 + 2 C).
    weights = solved(sparse.eye_array(2, format="csr"), [0, 1], 2, Loss.HINGE, 2)
    np.testing.assert_allclose(weights, [[0.8, -0.8], [-0.8, 0.8]], atol=1e-6)


@pytest.mark.parametrize("classes", [3, 9, 70])
def test_the_solver_reaches_the_minimum_that_scikit_learn_does(classes):
    matrix = normalize(sparse.random_array((140, 30), density=0.3, format="csr", rng=0))
    labels, options = np.arange(140) % classes, {"C": 3, "fit_intercept": False, "tol": 1e-9}
    expected = {
        Loss.SOFTMAX: LogisticRegression(**options).fit(matrix, labels).coef_,
        Loss.HINGE: LinearSVC(**options, dual=False).fit(matrix, labels).coef_,
        Loss.LOGISTIC: LogisticRegression(**options).fit(matrix, labels == 0).coef_,
    }
    for loss, weights in expected.items():
        found = solved(matrix, labels, classes, loss, 3).T[: len(weights)]
        np.testing.assert_allclose(found, weights, atol=1e-3)


def test_calibration_finds_the_factors_that_made_the_labels():
    rng = np.random.default_rng(0)
    first, second, useless = rng.normal(size=(3, 20_000, 4)).astype(np.float32)
    labels = (2 * first + 0.5 * second + rng.gumbel(size=first.shape)).argmax(1)
    truth = labels[:, None] == np.arange(4)
    found = calibrate([first, second, useless], [1, 1, 1], truth, truth.mean(0), True)
    np.testing.assert_allclose(found.factors, [2, 0.5, 0], atol=0.05)


@WAYS
@LOSSES
@pytest.mark.parametrize("classes", [2, 10])
def test_probabilities_are_calibrated(how, loss, classes):
    rng = np.random.default_rng(0)
    labels, shares = rng.integers(classes, size=9000), rng.dirichlet([8] * 200, classes)
    texts = [" ".join(map(str, row.nonzero()[0])) for row in rng.multinomial(20, shares[labels])]
    model = fitted(how, texts[:6000], labels[:6000], loss=loss)
    found, probabilities = (column[:, 0] for column in model.predict_top(texts[6000:]))
    is_right = found == labels[6000:]
    assert is_right.mean() > 1 / classes + 0.2
    for part in np.array_split(probabilities.argsort(), 3):
        assert is_right[part].mean() == pytest.approx(probabilities[part].mean(), abs=0.08)


@WAYS
@LOSSES
def test_a_handful_of_texts(how, loss):
    model = fitted(how, TEXTS, LABELS, loss=loss)
    assert model.predict([*TEXTS, "dog", "tax"]).tolist() == [*LABELS, "pets", "money"]
    assert model.predict([]).shape == (0,)
    assert fitted(how, ["good", "bad"], [1, 0], loss=loss).predict(["bad", "good"]).tolist() == [
        0,
        1,
    ]


@WAYS
def test_the_calls_agree(how):
    model, texts = fitted(how, *topical(200)), ["", "unseen", *topical(20, seed=1, clarity=0.1)[0]]
    probabilities = model.predict_proba(texts)
    np.testing.assert_allclose(softmax(model.decision_function(texts), 1), probabilities, atol=1e-6)
    labels, best = model.predict_top(texts, 9)
    np.testing.assert_array_equal(best, -np.sort(-probabilities))
    np.testing.assert_array_equal(labels[:, 0], model.predict(texts))
    assert list(map(model.classify, texts)) == list(zip(labels[:, 0], best[:, 0], strict=True))
    np.testing.assert_array_equal(model.predict_proba([x.split() for x in texts]), probabilities)
    assert all(word.startswith("c1w") for word, _ in model.top_features("c1", 5))
    with pytest.raises(ValueError, match=r"'c7'.*'c0', 'c1', 'c2'"):
        model.predict_top(texts, among=["c7"])


def test_columns_in_any_units():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 3))
    labels, rows = points[:, 0] + points[:, 1] > 0, points * [1e-3, 50, 1e4] + [0, 2000, 0]
    model = nc.LinearClassifier().fit(rows[:400], labels[:400])
    assert model.score(rows[400:], labels[400:]) > 0.96
    by_hand = (rows @ model.coef_.T + model.intercept_)[:, 0]
    np.testing.assert_allclose(model.decision_function(rows), by_hand, atol=1e-2)


@WAYS
@LOSSES
def test_several_labels(how, loss):
    rng = random.Random(0)
    labels = [sorted(rng.sample("abcd", rng.randrange(3))) for _ in range(600)]
    texts = [" ".join([*(f"{x}{rng.randrange(3)}" for x in row), "filler"]) for row in labels]
    model = fitted(how, texts, labels, loss=loss)
    assert model.predict(["a0 c1 filler", "filler"]) == [["a", "c"], []]
    assert model.score(texts, labels) == 1
    assert model.predict_proba(["a0 c1 filler"]).round().tolist() == [[1, 0, 1, 0]]


@WAYS
def test_class_weights_multiply_the_odds(how, tmp_path):
    texts, labels = topical(300, 2)
    labels = [int(label == "c1" and i % 3 == 0) for i, label in enumerate(labels)]
    plain = fitted(how, texts, labels).decision_function(texts)
    for weights, factor in ({1: 5}, 5), ("balanced", labels.count(0) / labels.count(1)):
        fitted(how, texts, labels, class_weight=weights).save(tmp_path / "m.nlpc")
        model = nc.load(tmp_path / "m.nlpc")
        assert model.class_weight == weights
        np.testing.assert_allclose(
            model.decision_function(texts) - plain, np.log(factor), atol=1e-4
        )


@WAYS
@pytest.mark.parametrize(
    ("texts", "labels", "options", "message"),
    [
        ([], [], {}, "no texts|nothing to train on"),
        (["a", "b"], ["x", "x"], {}, "one class, 'x'"),
        (["a", "b"], [[], []], {}, "no class"),
        (["a", "b"], [0.5, 1], {}, "continuous"),
        (["a", "b"], ["x", None], {}, "all strs or all numbers"),
        (["a", "b"], ["x", "y"], {"class_weight": {"z": 2}}, "'z', which is not among"),
        (["a", "b"], ["x", "y"], {"loss": "log"}, "loss must be one of"),
    ],
)
def test_mistakes_are_named(how, texts, labels, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fitted(how, texts, labels, **options)


def test_too_many_classes_are_refused_at_once():
    rows = sparse.eye_array(10**6, format="csr")
    with pytest.raises(nc.InputError, match=r"1,000,000 classes.*fit_stream"):
        nc.LinearClassifier().fit(rows, np.arange(10**6))


def test_an_untrained_model_raises_an_error_that_pickles():
    with pytest.raises(nc.NotFittedError) as caught:
        nc.LinearClassifier().predict(["a"])
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), nc.NotFittedError)


@pytest.mark.parametrize("classes", [4, 300])
def test_a_stream_that_is_sorted_by_label(classes):
    pairs = sorted(zip(*topical(30_000, classes, length=20), strict=True), key=lambda pair: pair[1])
    with nc.config(threads=2):
        model = nc.LinearClassifier().fit_stream(iter(pairs), buckets=20_001, epochs=2)
    assert model.score(*topical(500, classes, 1, length=20)) > 0.98


def test_character_and_word_ngrams():
    stems = [f"{a}{b}" for a in "bcdfg" for b in "aeiou"]
    pairs = [(stem + ending, ending) for stem in stems for ending in ("ung", "tion")]
    model = nc.LinearClassifier().fit_stream(pairs, character_ngrams=(2, 4))
    assert model.predict(["zeitung", "nation"]).tolist() == ["ung", "tion"]
    model = nc.LinearClassifier().fit_stream([("上海", "city"), ("海上", "sea")] * 20)
    assert model.predict(["海上", "上海"]).tolist() == ["sea", "city"]


_PEAK = """
import resource, sys, nlpcore as nc
pairs = ((f"word{i} and {i % 7} " * 30, i % 2) for i in range(int(sys.argv[1])))
with nc.config(threads=1):
    nc.LinearClassifier().fit_stream(pairs, buckets=1001, epochs=1)
print(next(x for x in open("/proc/self/status") if x.startswith("VmHWM")).split()[1])
"""


@measures_memory
def test_the_memory_of_a_stream_does_not_grow():
    small, large = (
        int(subprocess.check_output([sys.executable, "-c", _PEAK, n])) for n in ("20000", "120000")
    )
    assert large - small < 12_000  # kB; the corpus grows by 50 MB


@pytest.mark.parametrize(
    ("name", "of_svm"),
    [("20news", 0.8623), ("r8", 0.9744), ("agnews", 0.8847), ("thucnews", 0.8612)],
)
def test_accuracy_on_news(name, of_svm):
    train, test = (labelled_news(name, part) for part in ("train", "test"))
    assert nc.LinearClassifier().fit(*train).score(*test) > of_svm


def test_swapped_columns_are_refused(tmp_path):
    (path := tmp_path / "t.tsv").write_text("good one\tpos\nbad one\tneg\na b\tpos\nc d\tneg\n")
    with pytest.raises(nc.InputError, match="put the label first"):
        read_labelled(nc.read_texts(path), "label")


def test_fasttexts_lines(tmp_path):
    lines = "# note\r\n__label__a one two\r\n\r\n#3 __label__b\n"
    lines += "__label__a\t__label__c_ x__label__y\n"
    (path := tmp_path / "train.txt").write_bytes(lines.encode())
    texts, labels = read_labelled(nc.read_texts(path), "label")
    assert (texts, labels) == (["one two", "#3 ", "x__label__y"], ["a", "b", ("a", "c_")])
    for wrong in "__label__ lost\n", "__label__a,__label__b joined\n":
        path.write_text(lines + wrong)
        with pytest.raises(nc.InputError, match=r"line 6: .*__label__"):
            read_labelled(nc.read_texts(path), "label")
    path.write_text("__label__a\u3000一\n__label__A\xa0two\n", "utf-8")
    with pytest.warns(nc.DataWarning, match="'A' and 'a'"):
        assert read_labelled(nc.read_texts(path), "label") == (["一", "two"], ["a", "A"])


@pytest.mark.parametrize("method", [[], ["--method", "hashed", "--character-ngrams", 2, 3]])
def test_the_command_trains_labels_and_evaluates(method, tmp_path):
    lines = "".join(f"__label__{y} {x}\n" for x, y in zip(*topical(90), strict=True)).encode()
    run("classify", "--train", "-", "-o", model := tmp_path / "m.nlpc", *method, stdin=lines)
    assert type(nc.load(model)) is nc.LinearClassifier
    facts = run("classify", "-m", model, "--evaluate", "--json", "-", stdin=lines).stdout
    assert json.loads(facts)["accuracy"] == 1
    top = run("classify", "-m", model, "--top", 2, "-", stdin=b"c2w0 c2w1 c1w0").stdout.split()
    assert (top[::2], float(top[1]) > float(top[3])) == (["c2", "c1"], True)
    added = "--format", "jsonl", "--add-field", "topic"
    record = json.loads(run("classify", "-m", model, "-", *added, stdin=b'{"text": "c2w0"}').stdout)
    assert (record["topic"], record["topic_score"]) == pytest.approx(
        nc.load(model).classify("c2w0")
    )


def test_the_command_with_lists_of_labels(tmp_path):
    rows = [("red", ["colour"]), ("big", ["size"]), ("big red", ["size", "colour"]), ("a", [])] * 30
    lines = (json.dumps({"text": text, "label": label}) + os.linesep for text, label in rows)
    (train := tmp_path / "t.jsonl").write_text("".join(lines))
    run("classify", "--train", train, "-o", model := tmp_path / "m.nlpc")
    assert run("classify", "-m", model, "-", stdin=b"red big\na\n").stdout == "colour, size\n\n"
    facts = json.loads(run("classify", "-m", model, "--evaluate", "--json", train).stdout)
    assert facts == {"texts": 120, "accuracy": 1, "precision": 1, "recall": 1}


def test_the_number_of_neighbours_asks_for_that_method(tmp_path):
    options = "classify", "--train", "-", "-o", tmp_path / "m.nlpc", "-k", 3
    run(*options, stdin=b"a\tone two\nb\tthree four\n")
    assert nc.load(tmp_path / "m.nlpc").n_neighbors == 3
    assert "does not go with --method linear" in run(*options, "--method", "linear").stderr
