import gc
import shutil
import socket
import sys
from pydoc_data.topics import topics

import pytest

import servers
from support import random_corpus, train

# One worker gets all the tests that use such a fixture, or have it or a page of it as a parameter.
_SERVERS = {"session": ["spark.md", "deduplication.md"], "s3_server": ["storage.md"]}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items if config.pluginmanager.hasplugin("xdist") else ():
        for fixture, pages in _SERVERS.items():
            endings = tuple(f"[{name}]" for name in (fixture, *pages))
            if fixture in item.fixturenames or item.name.endswith(endings):
                item.add_marker(pytest.mark.xdist_group(fixture))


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


@pytest.fixture(scope="session")
def prose():
    """English with capitals, digits and punctuation, that comes with Python."""
    return [line.strip() for line in "\n".join(topics.values()).split("\n") if line.strip()]


@pytest.fixture(scope="session")
def pieces_file(prose, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("pieces") / "en.sp"
    pytest.importorskip("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=map(str.lower, prose[:3000]),
        model_prefix=prefix,
        vocab_size=800,
        character_coverage=0.99,
        minloglevel=2,
    )
    return prefix.with_name("en.sp.model")


@pytest.fixture(scope="session")
def connect_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def session(tmp_path_factory, connect_port):
    """A classic session, whose driver is a Connect server too."""
    pyspark = pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("spark"))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        # On jobs as small as these, the optimising compiler of each JVM costs more than it saves.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
        settings = {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(connect_port),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "30",
        }
        started = builder.config(map=settings).getOrCreate()
    with started:
        yield started


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with servers.s3(tmp_path_factory.mktemp("s3")) as gate:
        yield gate


@pytest.fixture
def model_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NLPCORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_collections():
    """Commands collect rarely, so a cycle must not hold anything large."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()
