import io
import pickle

import numpy as np
import pytest
from gensim.models import KeyedVectors

import nlpcore as nc
from nlpcore.embeddings._replica import Replica
from nlpcore.embeddings._training import Trainer, alias_table

from support import data, data_lines, run


def themed(prefixes="abc"):
    rng = np.random.default_rng(0)
    return [[f"{p}{n}" for n in rng.integers(8, size=9)] for p in prefixes * 150]


def table(size=60, width=7):
    words = ["中文", "a\xa0b", "1", *(f"w{n}" for n in range(size - 3))]
    return nc.WordVectors(words, np.random.default_rng(0).normal(size=(size, width)))


@pytest.mark.parametrize("is_cbow", [False, True])
@pytest.mark.parametrize(("negative", "copied"), [(1, 0), (5, 0), (5, 1), (5, 9)])
def test_steps_agree_with_the_formulas(is_cbow, negative, copied):
    inputs, outputs = np.random.default_rng(0).normal(0, 0.3, (2, 4, 16)).astype(np.float32)
    x, y, loss = inputs.astype(float), outputs.astype(float), 0
    for word, context in (0, [1]), (1, [0, 2]), (2, [1]):
        targets, signs = [word] + [3] * negative, np.array([-1] + [1] * negative)
        given = x[context].mean(0, keepdims=True) if is_cbow else x[context]
        products = signs * (given @ y[targets].T)
        steps = -0.1 * signs / (1 + np.exp(-products))
        loss += np.logaddexp(0, products).sum()
        change = steps @ y[targets]
        np.add.at(y, targets, steps.T @ given)
        x[context] += change
    rows, bars = np.arange(4, dtype=np.int32), np.full(4, 1 << 32)
    noise = alias_table(np.array([0.0, 0, 0, 1]))
    trainer = Trainer(rows, bars, noise, 1, negative, is_cbow)
    replicas = [Replica(table, copied, 2) for table in (inputs, outputs)]
    found = trainer.train(*replicas, np.array([0, 1, 2, -1, 3], np.int32), 0.1, 0.1, 0)
    for replica in replicas:
        replica.merge_all()
    assert found == (pytest.approx(loss, 0.02), 3 if is_cbow else 4)
    np.testing.assert_allclose([inputs, outputs], [x, y], atol=2e-3)


def test_aliases_keep_the_distribution():
    weights = np.random.default_rng(0).random(50) ** 4
    bars, aliases = alias_table(weights).T
    shares = bars / 2**32 + np.bincount(aliases, 1 - bars / 2**32, 50)
    np.testing.assert_allclose(shares / 50, weights / weights.sum(), atol=1e-8)


@pytest.mark.parametrize(("method", "negative"), [("skip-gram", 5), ("cbow", 13)])
def test_training_and_training_on(method, negative, tmp_path):
    model = nc.Word2Vec(12, 3, negative, method=method, sample=0).fit(iter(themed()))
    again = nc.Word2Vec(**model.get_params()).fit(themed())
    np.testing.assert_array_equal(model.vectors_.matrix, again.vectors_.matrix)
    assert {word[0] for word, _ in model.vectors_.most_similar("a0", 7)} == {"a"}
    assert sorted(len({word[0] for word in c}) for c in model.vectors_.clusters(3)) == [1] * 3
    assert 0 < model.losses_[-1] < model.losses_[0]
    model.save(tmp_path / "m.nlpc")
    more = nc.load(tmp_path / "m.nlpc").partial_fit(themed("ad"))
    assert {word[0] for word, _ in more.vectors_.most_similar("d0", 7)} == {"d"}
    assert (len(more.losses_), len(nc.WordVectors.load(tmp_path / "m.nlpc"))) == (10, 24)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_loss_stays_right_past_the_precision_of_float32(threads):
    """With no learning, each of 65 targets costs ln 2, and 3M predictions pass 2^27."""
    ids = np.random.default_rng(0).integers(500, size=3_100_000)
    corpus = nc.Corpus(ids, [0, len(ids)], nc.Vocabulary(map(str, range(500))))
    model = nc.Word2Vec(1, 1, 64, 1, "cbow", sample=0, learning_rate=0)
    with nc.config(threads=threads):
        assert model.fit(corpus).losses_ == [pytest.approx(65 * np.log(2), 0.01)]


@pytest.mark.parametrize("method", ["skip-gram", "cbow"])
def test_threads_learn_as_much_as_one(method):
    """Two threads train copies of the rows, and eight the rows themselves."""
    texts, losses = themed() * (200_000 // sum(map(len, themed()))), {}
    for threads in 1, 2, 8:
        with nc.config(threads=threads):
            losses[threads] = nc.Word2Vec(8, 5, 5, 2, method, sample=0).fit(texts).losses_[-1]
    assert losses == pytest.approx(dict.fromkeys(losses, losses[1]), rel=0.05)


def test_a_wide_window_of_frequent_words_does_not_overshoot():
    words = np.random.default_rng(0).zipf(1.3, 20_000).clip(max=500).astype(str).tolist()
    assert nc.Word2Vec(16, 100, epochs=1, sample=0).fit([words]).losses_[0] < 6 * np.log(2)


def test_a_word_too_rare_to_be_merged_in_passing_is_trained():
    texts = [["a0", "rare", "a1"], *themed() * (100_000 // sum(map(len, themed())))]
    options = {"dim": 8, "epochs": 1, "min_count": 1, "sample": 0}
    with nc.config(threads=2):
        untrained = nc.Word2Vec(**options, learning_rate=0).fit(texts).vectors_
        assert (nc.Word2Vec(**options).fit(texts).vectors_["rare"] != untrained["rare"]).any()


def test_neighbours_follow_further_training():
    model = nc.Word2Vec(8, sample=0).fit(themed())
    before = model.vectors_.most_similar("a0", 1)
    word, cosine = model.partial_fit(themed()).vectors_.most_similar("a0", 1)[0]
    assert cosine == pytest.approx(model.vectors_.similarity("a0", word), abs=1e-6)
    assert cosine != before[0][1]


def test_the_end_of_a_long_sentence_is_trained():
    words = [word for group in "ab" for text in themed(group) * 40 for word in text]
    vectors = nc.Word2Vec(8, epochs=1, sample=0).fit([words]).vectors_
    assert np.linalg.norm(vectors["b0"]) > 0.5


def test_bad_training():
    with pytest.raises(ValueError, match="negative"):
        nc.Word2Vec(negative=0).fit(themed())
    with pytest.raises(nc.InputError, match="single words"):
        nc.Word2Vec().fit(["cat", "dog"] * 9)
    for texts in [], ["too rare"]:
        with pytest.raises(nc.InputError, match="min_count"):
            nc.Word2Vec().fit(texts)


@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.bin.gz", "glove.txt.gz"])
def test_files_and_queries_agree_with_gensim(name, tmp_path):
    ours, path = table(), tmp_path / name
    binary, is_glove = ".bin" in name, "glove" in name
    ours.save(path, "glove" if is_glove else None)
    theirs = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=is_glove)
    theirs.save_word2vec_format(str(path), binary=binary, write_header=not is_glove)
    loaded = pickle.loads(pickle.dumps(nc.WordVectors.load(path)))
    assert list(loaded) == list(ours)
    np.testing.assert_array_equal(loaded.matrix, ours.matrix)
    assert len(nc.WordVectors.load(path, limit=2)) == 2
    assert dict(ours.most_similar("w1")) == pytest.approx(dict(theirs.most_similar("w1")), 1e-4)
    analogy = dict(theirs.most_similar(["w2", "w3"], ["w1"]))
    assert dict(ours.analogy("w1", "w2", "w3")) == pytest.approx(analogy, 1e-4)


def test_untidy_text(tmp_path):
    (path := tmp_path / "v").write_bytes(b"\xef\xbb\xbf\n. . 3e0 -4\r\n\r\na\t1 2 \r\na 5 6")
    with pytest.warns(nc.DataWarning, match="repeats"):
        loaded = nc.WordVectors.load(path)
    assert (list(loaded), loaded.matrix.tolist()) == ([". .", "a"], [[3, -4], [1, 2]])


@pytest.mark.parametrize(
    "content",
    [b"", b"a 1 2\nb 3", b"a 1 2\nb 3 4 5", b"a 1 nan", b"2 2\na 1 2\n", b"2 1\na \0\0\0\0b \0"],
)
def test_damaged_files(content, tmp_path):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(nc.InputError):
        nc.WordVectors.load(tmp_path / "v")


def test_a_word_cut_within_a_character(tmp_path):
    (path := tmp_path / "v").write_bytes(b"2 1\na \0\0\0\0\n\xe4\xb8 \0\0\x80?\n")
    with pytest.raises(nc.InputError, match=r"entry 2.*skip"):
        nc.WordVectors.load(path)
    assert list(nc.WordVectors.load(path, errors="skip")) == ["a"]
    assert nc.WordVectors.load(path, errors="replace")["\ufffd"] == 1


def test_embedding_texts():
    vectors = nc.WordVectors(["the", "cat"], np.eye(2), [999, 1])
    assert vectors.embed(["The cat!", "emu"], weighted=False).tolist() == [[0.5, 0.5], [0, 0]]
    cased = nc.WordVectors(["us", "US", "cat"], np.eye(3))
    assert cased.embed(["US", "Us", "CAT"], weighted=False).argmax(1).tolist() == [1, 0, 2]
    np.testing.assert_allclose(vectors.embed(["the cat"]), [[0.001 / 0.501, 0.5 / 0.501]], 1e-5)


def test_evaluation(tmp_path):
    vectors = nc.WordVectors(list("abcde"), [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [-1] * 3])
    rated = [("a", "B", 9), ("a", "c", 5), ("a", "e", 1), ("a", "emu", 2)]
    assert vectors.evaluate_similarity(rated) == (pytest.approx(1), 3, 4)
    (tmp_path / "q").write_text(": section\nA b c d\na b c e\na b c emu\n")
    assert vectors.evaluate_analogies(tmp_path / "q") == (0.5, 2, 3)


def test_a_rotation_is_found_and_csls_is_exact():
    source = table()
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(7, 7)))[0]
    target = nc.WordVectors(source, source.matrix @ rotation)
    pairs = [(word, word) for word in source]
    for method in "least-squares", "procrustes":
        aligned = pickle.loads(pickle.dumps(nc.align_vectors(source, target, pairs[:20], method)))
        assert aligned.evaluate(pairs[20:], 2) == (1, 40, 40)
    cosines = aligned.source.matrix @ aligned.target.matrix.T
    csls = 2 * cosines[0] - np.sort(cosines, 0)[-10:].mean(0) - np.sort(cosines[0])[-10:].mean()
    scores = [score for _, score in aligned.translate("中文", 60)]
    np.testing.assert_allclose(scores, np.sort(csls)[::-1], atol=1e-5)


def test_english_to_french():
    sides = [nc.WordVectors.load(data(f"semantics/europarl.{side}.vec")) for side in ("en", "fr")]
    rows = [line.split("\t") for line in data_lines("semantics/dict.en-fr.tsv")]
    train, test = ([row[:2] for row in rows if row[2] == part] for part in ("train", "test"))
    assert nc.align_vectors(*sides, train).evaluate(test).value == pytest.approx(0.273, abs=0.001)


def test_commands(tmp_path):
    path, text = tmp_path / "v.bin", "\n".join(map(" ".join, themed())).encode()
    run("vectors", "train", "-o", path, "--sample", 0, stdin=text)
    assert run("vectors", "query", path, "b1", "-k", 1).stdout.startswith("b1\tb")
    assert "'b1' has" in run("vectors", "query", path, "B1").stderr
    (pairs := tmp_path / "p").write_text("a0\ta1\t9\na0\tb0\t1\n")
    assert "\t1.0000\t" in run("vectors", "evaluate", path, "--similarity", pairs).stdout
    align = "vectors", "align", path, path, pairs
    assert "P@5" in run(*align, "--test", pairs).stdout
    assert run(*align, "b3", "--plot", tmp_path / "map.svg").stdout.startswith("b3\t")
    assert "b3" in (tmp_path / "map.svg").read_text("utf-8")


def test_a_label_is_not_mathematics():
    from nlpcore import plot

    words = ["$\\no$", "b", "c"]
    figure = plot.word_map(nc.WordVectors(words, np.eye(3)), words)
    figure.savefig(io.BytesIO())
    assert [text.get_text() for text in figure.axes[0].texts] == words


@pytest.mark.parametrize(
    "text",
    ["\t0\t1\t2\na\t1\t2\t3\n", "word\t0\t1\t2\n", "1 2\na\t1\t2\t3\n", "0.1\t0.2\t0.3\n"],
)
def test_tables_that_would_lose_a_dimension_are_refused(tmp_path, text):
    (tmp_path / "v").write_text(text)
    with pytest.raises(nc.InputError):
        nc.WordVectors.load(tmp_path / "v")


def test_seeds_are_tried_in_lower_case_and_too_few_are_warned_of():
    vectors, words = table(), [f"w{n}" for n in range(30)]
    pairs = pytest.importorskip("polars").DataFrame({"a": list(map(str.upper, words)), "b": words})
    assert nc.align_vectors(vectors, vectors, pairs).translate("w40")[0][0] == "w40"
    with pytest.warns(nc.DataWarning, match="only 1 pairs"):
        nc.align_vectors(vectors, vectors, [("w1", "w1"), *((f"x{w}", w) for w in words)])
