import pytest

from support import random_corpus, train


@pytest.fixture(scope="session")
def corpus():
    return random_corpus(0, sentences=400, words=40)


@pytest.fixture(scope="session")
def model(corpus):
    return train(corpus, 3)


@pytest.fixture(scope="session")
def queries():
    """Includes unknown words and empty lines."""
    return random_corpus(1, sentences=50, words=50)


@pytest.fixture
def model_file(model, tmp_path):
    model.save(tmp_path / "model.nlpc")
    return tmp_path / "model.nlpc"
