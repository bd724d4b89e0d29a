import pickle

import numpy as np
import pytest
import scipy.sparse
from scipy import sparse

import nlpcore as nc

from support import data_lines, random_corpus, run

TEXTS = ["cat dog pet vet", "dog pet cat fur", "bank loan rate debt", "loan rate bank tax"] * 10


def planted(documents=400, topics=5, alpha=0.1):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(200, 0.05), topics)
    mixes = rng.dirichlet(np.full(topics, alpha), documents)
    return sparse.csr_array(rng.multinomial(250, mixes @ truth)), truth


@pytest.mark.parametrize("sweeps", [1, 2, 3, 40])
def test_annealing_ends_at_the_given_beta(sweeps):
    assert nc.LDA(3, beta=1e-4, max_iter=sweeps).fit(planted()[0]).beta_ == 1e-4


@pytest.mark.parametrize("kind", [nc.LDA, nc.PLSA])
def test_planted_topics_are_found_on_any_threads(kind):
    counts, truth = planted()
    with nc.config(threads=1):
        model = kind(5).fit(counts)
    with nc.config(threads=3):
        again = kind(5).fit(counts)
    np.testing.assert_array_equal(model.components_, again.components_)
    assert abs(truth[:, None] - model.components_).sum(2).min(1).max() < 0.15
    assert abs(model.transform(counts) - model.document_topics_).mean() < 0.01
    ten = model.perplexity(counts[:10])
    assert model.perplexity(sparse.vstack([counts[:10]] * 100)) == pytest.approx(ten, 1e-5)
    assert ten < kind(1).fit(counts).perplexity(counts[:10]) / 1.5


@pytest.mark.parametrize("method", ["lda", "plsa", "lsa"])
def test_separate_processes_save_the_same_file(method, tmp_path):
    text = "\n".join(random_corpus(0, 6000, 300, 40)).encode()  # enough for two threads
    options = [
        "-k",
        4,
        "--method",
        method,
        "--threads",
        2,
        *["--iterations", 3] * (method != "lsa"),
    ]
    for name in "ab":
        run("topics", *options, "-o", tmp_path / name, stdin=text)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("kind", [nc.LDA, nc.PLSA])
def test_a_grid_search_prefers_two_topics_for_two_subjects(kind):
    searching = pytest.importorskip("sklearn.model_selection")
    texts = ["cat dog vet pet " * 3, "bank loan rate debt " * 3] * 6
    search = searching.GridSearchCV(kind(), {"n_components": [1, 2]}, cv=2).fit(texts)
    assert search.best_params_ == {"n_components": 2}
    assert search.score(texts) == pytest.approx(-np.log(search.best_estimator_.perplexity(texts)))


def test_priors_are_learnt():
    model = nc.LDA(5, alpha=1, beta=1, learn_priors=True).fit(planted()[0])
    assert model.alpha_.mean() == pytest.approx(0.1, abs=0.04)
    assert model.beta_ == pytest.approx(0.05, abs=0.03)


def test_a_plsa_step_is_naive_em():
    counts = planted(30)[0].toarray()
    before, after = (nc.PLSA(3, steps).fit(counts) for steps in (4, 5))
    joint = before.document_topics_[:, :, None].astype(float) * before.components_
    expected = counts[:, None] * joint / joint.sum(1, keepdims=True)
    words = expected.sum(0)
    np.testing.assert_allclose(after.components_, words / words.sum(1)[:, None], atol=1e-6)
    np.testing.assert_allclose(after.document_topics_, expected.sum(2) / 250, atol=1e-5)


def test_coherence_by_hand():
    model = nc.PLSA(1, content_words=False).fit(["a a a b b c"])
    assert model.coherence(["a b", "a", "c", "c"], 2) == pytest.approx(0.5)
    assert model.coherence(["a", "c"], 2) == -1
    assert model.coherence(["a b"], 2) == 1


@pytest.mark.parametrize("kind", [nc.LSA, nc.PLSA, nc.LDA])
def test_conventions(kind, tmp_path):
    with pytest.raises(nc.NotFittedError):
        pickle.loads(pickle.dumps(kind(2))).transform(["cat"])
    with pytest.raises(nc.NotFittedError):
        kind(2).save(tmp_path / "m.nlpc")
    model = kind(2, stop_words=["tax"]).fit(iter(TEXTS))
    model.save(tmp_path / "m.nlpc")
    loaded = nc.load(tmp_path / "m.nlpc")
    queries = ["Cat vet", "", "emu"]
    np.testing.assert_array_equal(loaded.transform(queries), model.transform(queries))
    assert loaded.similar_documents("emu") == []
    assert "tax" not in loaded.vocabulary_
    assert {index % 4 for index, _ in loaded.similar_documents("cat", 5)} <= {0, 1}
    assert 2 not in dict(loaded.similar_documents(2, 39))
    assert "北京" in kind(1).fit(["我爱北京天安门"]).vocabulary_
    with pytest.raises(nc.InputError):
        kind(2).fit(np.zeros((3, 3)))


def test_queries_keep_their_case_if_the_training_tokens_did():
    tokens = [["Paris", "France"], ["Rome", "italy"]] * 9
    assert nc.LDA(2).fit(tokens).similar_documents("Rome!", 1)[0][0] == 1
    assert nc.SearchIndex().fit(tokens).search("Rome")[0].id == 1
    assert nc.Word2Vec(4, sample=0).fit(tokens).vectors_.embed(["Rome", "ITALY"]).all()
    for texts in [["rome"]], ["Rome", ["Paris"]]:
        assert nc.SearchIndex().fit(texts).search("Rome")[0].id == 0


def test_a_corpus_brings_its_tokenizer():
    corpus = nc.Corpus.from_texts(["图书馆开门", "今天下雨"], "chinese")
    assert nc.SearchIndex().fit(corpus).search("图书馆")[0].id == 0
    assert nc.LSA(2).fit(corpus).similar_documents("图书馆", 1)[0][0] == 0
    trained = nc.Word2Vec(2, min_count=1, sample=0, tokenizer="char").fit(["abc"])
    for refusing in (
        nc.TfidfVectorizer(tokenizer="char").fit,
        nc.LDA(tokenizer="char").fit,
        trained.partial_fit,
    ):
        with pytest.raises(ValueError, match="was cut by"):
            refusing(corpus)


def test_a_mix_has_every_topic():
    mix = nc.LDA(100, max_iter=5).fit(TEXTS).transform(["cat"])
    assert (mix.shape, mix.sum()) == ((1, 100), pytest.approx(1))


@pytest.mark.parametrize("matrix", [[[0.5, 1]], [[-1, 2]], [[1e7, 1e7]]])
def test_lda_needs_counts(matrix):
    with pytest.raises(nc.InputError):
        nc.LDA(2).fit(np.array(matrix))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("shape", "rank"), [((9, 14), 3), ((700, 500), 3), ((500, 700), 40), ((500, 700), None)]
)
def test_lsa_agrees_with_lapack(shape, rank, form):
    rng = np.random.default_rng(0)
    matrix = rng.random(shape) * (rng.random(shape) < 0.02)
    if rank:
        matrix = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))
    model, exact = nc.LSA(8).fit(form(matrix)), np.linalg.svd(matrix, compute_uv=False)[:8]
    np.testing.assert_allclose(model.singular_values_, exact, 1e-4, 1e-5 * exact[0])
    np.testing.assert_allclose(
        model.transform(matrix), model.document_vectors_, atol=2e-3 * exact[0]
    )


def test_lsa_beside_one_huge_value():
    values = np.append(1e4, np.linspace(1, 0.01, 499))
    found = nc.LSA(5).fit(sparse.diags_array(values)).singular_values_
    np.testing.assert_allclose(found, values[:5], 1e-4)


def test_lsa_clusters_pair_words_with_documents():
    model = nc.LSA(2).fit(TEXTS)
    words, documents = model.clusters(2)
    assert words[model.vocabulary_["cat"]] == documents[0] != documents[2]


def test_lsa_on_newsgroups():
    texts = [line.split("\t")[2].split() for line in data_lines("semantics/20ng.tsv")]
    model = nc.LSA(100).fit(nc.TfidfVectorizer("scikit-learn").fit_transform(texts))
    exact = list(map(float, data_lines("semantics/20ng.sv100.txt")))
    np.testing.assert_allclose(model.singular_values_, exact, 1e-4)


def test_the_command_keeps_text_as_text(tmp_path):
    page, text = tmp_path / "t.html", "".join(f"<script> {line}\n" for line in TEXTS)
    done = run("topics", "-k", 2, "--html", page, stdin=text.encode())
    assert done.stdout.count("\n") == 2
    assert "&lt;script&gt;" in page.read_text()
    assert "<script" not in page.read_text()


def test_lsa_finds_every_copy_of_a_singular_value():
    values = np.concatenate([[9.0] * 70, np.linspace(5, 1, 2930)])
    found = nc.LSA(80).fit(scipy.sparse.diags_array(values).tocsr()).singular_values_
    np.testing.assert_allclose(found, values[:80], 1e-3)
