"""The estimators among scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone, is_clusterer
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.validation import check_is_fitted

import nlpcore as nc
from nlpcore.core.estimator import Estimator
from nlpcore.core.registry import PUBLIC
from nlpcore.similarity.features import VectorEstimator

from kinds import LABELS, TEXTS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLASSES = [x for x in map(nc.__getattr__, PUBLIC) if isinstance(x, type)]
ESTIMATORS = [
    kind(2) if kind is nc.HMM else kind() for kind in CLASSES if issubclass(kind, Estimator)
]
OF_MATRICES = [model for model in ESTIMATORS if isinstance(model, VectorEstimator)]

# Each of scikit-learn's other checks trains on a table of real numbers, which is no text.
CHECKS_WITHOUT_DATA = [
    estimator_checks.check_estimator_cloneable,
    estimator_checks.check_estimator_repr,
    estimator_checks.check_valid_tag_types,
    estimator_checks.check_no_attributes_set_in_init,
    estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
    estimator_checks.check_get_params_invariance,
    estimator_checks.check_set_params,
    estimator_checks.check_parameters_default_constructible,
]


@pytest.mark.parametrize("model", [*OF_MATRICES, nc.LinearClassifier("hinge")], ids=repr)
def test_models_of_matrices_pass_every_check(model):
    if "max_iter" in model.get_params():
        model = clone(model).set_params(max_iter=5)
    results = estimator_checks.check_estimator(model, on_fail=None)
    assert len(results) > 35
    assert [(x["check_name"], x["exception"]) for x in results if x["status"] == "failed"] == []


@pytest.mark.parametrize("model", [x for x in ESTIMATORS if x not in OF_MATRICES], ids=repr)
def test_models_of_text_pass_the_checks_that_need_no_numbers(model):
    assert not get_tags(model).input_tags.two_d_array
    for check in CHECKS_WITHOUT_DATA:
        check(type(model).__name__, model)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    with pytest.raises(NotFittedError):
        model.save("never.nlpc")


def test_an_untrained_linear_classifier_says_so():
    with pytest.raises(NotFittedError):
        nc.LinearClassifier().score(TEXTS, LABELS)
    with pytest.raises(NotFittedError):
        nc.LinearClassifier().predict_lists(TEXTS)


@pytest.mark.parametrize("model", [nc.KMeans(2), nc.LSA(2), nc.LDA(2), nc.PLSA(2)], ids=repr)
def test_the_checks_of_set_output(model):
    for check in ("set_output_transform_pandas", "global_output_transform_pandas"):
        getattr(estimator_checks, f"check_{check}")(type(model).__name__, model)


def test_a_pipeline_gives_tables_with_names_and_the_index():
    texts = pd.Series(TEXTS, list("uvwxyz"))
    pipeline = make_pipeline(nc.TfidfVectorizer(), nc.LSA(2))
    plain = pipeline.fit_transform(texts)
    pipeline = clone(pipeline.set_output(transform="pandas"))
    for table in (
        pipeline.fit_transform(texts),
        pickle.loads(pickle.dumps(pipeline)).transform(texts),
    ):
        assert (list(table), list(table.index)) == (["lsa0", "lsa1"], list("uvwxyz"))
        np.testing.assert_allclose(table, plain, atol=1e-6)
    weights = pipeline[0].transform(texts)
    assert weights.sparse.density < 0.5
    assert weights["cat"]["u"] > weights["cat"]["z"] == 0
    assert isinstance(pipeline.set_output(transform="default").transform(texts), np.ndarray)


def test_polars_tables():
    table = nc.KMeans(2).set_output(transform="polars").fit_transform(TEXTS)
    assert (type(table), table.columns) == (pl.DataFrame, ["kmeans0", "kmeans1"])
    with pytest.raises(ValueError, match="no sparse columns"):
        nc.TfidfVectorizer().set_output(transform="polars").fit_transform(TEXTS)


def test_the_global_choice_changes_only_dense_results_of_transform():
    with sklearn.config_context(transform_output="pandas"):
        assert nc.TfidfVectorizer().fit_transform(TEXTS).format == "csr"
        model = nc.KMeans(2).fit(TEXTS)
        assert isinstance(model.transform(TEXTS), pd.DataFrame)
        assert model.predict(TEXTS).tolist() == model.labels_.tolist()
    assert is_clusterer(model)


def test_a_column_transformer_joins_topics_to_other_columns():
    frame = pd.DataFrame({"text": TEXTS, "length": range(6)})
    columns = ColumnTransformer([("about", nc.LSA(2), "text")], remainder="passthrough")
    table = columns.set_output(transform="pandas").fit_transform(frame)
    assert list(table) == ["about__lsa0", "about__lsa1", "remainder__length"]


def test_a_search_sets_the_vectorizers_options_on_copies():
    model = nc.CentroidClassifier(nc.TfidfVectorizer(min_df=1))
    assert model.get_params()["vectorizer__min_df"] == 1
    assert list(model.get_params(deep=False)) == ["vectorizer"]
    grid = {"vectorizer__ngram_range": [(1, 2)]}
    best = GridSearchCV(model, grid, cv=2).fit(TEXTS, LABELS).best_estimator_
    assert "the cat" in best.vectorizer_.vocabulary_
    assert model.vectorizer.ngram_range == (1, 1)


def test_a_clone_keeps_a_trained_option():
    segmenter = nc.Segmenter.pretrained()
    segmenter.add_word("蓝瘦香菇")
    vectorizer = clone(nc.TfidfVectorizer(tokenizer=segmenter))
    assert "蓝瘦香菇" in vectorizer.fit(["今天蓝瘦香菇"]).vocabulary_


def test_a_flat_row_is_refused_but_as_a_query():
    rows = np.eye(3)
    with pytest.raises(nc.InputError, match="Reshape"):
        nc.KMeans(2).fit(rows).predict([1, 0, 0])
    assert nc.CosineNeighbors().fit(rows).query([0, 1, 0], 1)[0].tolist() == [1]
