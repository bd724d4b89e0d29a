import pickle

import pytest

import nlpcore as nc

from support import ROOT, labelled_news, run

KINDS = nc.LDA, nc.PLSA, nc.LSA
TEXTS = ["The cat said it didn't see 12 dogs in the 1990s", "记者表示，2024年银行的利率和 3D 债券"]


def words(texts, kind=nc.LSA, **options):
    return set(kind(2, **options).fit(texts).vocabulary_)


def many(size=200):
    """Each text has a word of its own, one that all have, and one that two have."""
    return [f"own{row} everywhere pair{row // 2}" for row in range(size)]


@pytest.mark.parametrize("kind", KINDS)
def test_only_content_words_are_kept(kind):
    assert words(TEXTS, kind) == {"cat", "dogs", "银行", "利率", "3d", "债券"}
    assert words(TEXTS, kind, stop_words=["cat"], stemmer="english") >= {"dog", "银行"}
    assert not words(TEXTS, kind, stop_words=["cat"]) & {"cat", "the"}
    assert words(TEXTS, kind, content_words=False) >= {"the", "said", "12", "的"}


def test_stop_words_are_known_in_any_case_and_by_their_stems():
    assert words(["The Cat", "This Dog"], lowercase=False) == {"Cat", "Dog"}
    assert words(["very many cats", "only dogs, because"], stemmer="english") == {"cat", "dog"}


def test_rare_and_common_words_go_unless_limits_are_given():
    pairs = {f"pair{number}" for number in range(100)}
    assert words(many()) == pairs
    assert words(many(), max_df=1.0) == pairs | {"everywhere"}
    assert len(words(many(), min_df=1)) == 300


@pytest.mark.parametrize("size", [20, 150])
def test_a_small_corpus_keeps_its_rare_and_common_words(size):
    assert words(many(size)) >= {"own0", "everywhere"}


def test_texts_without_content_words_keep_what_they_have():
    assert words(["to be or not", "it is"]) == {"to", "be", "or", "not", "it", "is"}
    assert len(words([[*"abcdefghijklmnopqrst", "word"]] * 2)) == 21
    assert words([["17", "4"], ["4", "230"]]) == {"17", "4", "230"}


def test_the_command_has_the_defaults_of_python(tmp_path):
    texts, path = [*many(), *TEXTS * 2], tmp_path / "m.nlpc"
    for arguments, options in [
        ([], {}),
        (["--all-words"], {"content_words": False}),
        (["--stemmer", "english", "--max-df", 1], {"stemmer": "english", "max_df": 1.0}),
    ]:
        run("topics", "-k", 2, "-o", path, *arguments, stdin="\n".join(texts).encode())
        model, loaded = nc.LDA(2, **options).fit(texts), nc.load(path)
        assert loaded.get_params() == model.get_params()
        assert loaded.top_words() == model.top_words()
        assert (loaded.transform(TEXTS) == pickle.loads(pickle.dumps(model)).transform(TEXTS)).all()


def test_a_model_of_0_1_0_keeps_its_settings():
    model = nc.load(ROOT / "tests/stored/v1/lda.nlpc")
    assert (model.content_words, model.min_df, model.max_df) == (False, 1, 1.0)


def test_the_topics_of_news_are_coherent():
    texts = labelled_news("bbc", "test")[0]
    model = nc.LDA(4).fit(texts)
    assert not {word for topic in model.top_words() for word, _ in topic} & {"the", "said", "mr"}
    assert model.coherence(texts) > 0.15


def test_clusters_are_described_by_content_words_if_they_have_any():
    vectorizer = nc.TfidfVectorizer(stemmer="english")
    matrix = vectorizer.fit_transform(["Mr Lee really said 2010 banks", "1 2"])
    found = nc.describe_clusters(matrix, [0, 1], vectorizer)
    assert [set(cluster.keywords) for cluster in found] == [{"lee", "bank"}, {"1", "2"}]
