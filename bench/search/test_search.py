from functools import partial

import bm25q
import bm25s
import numpy as np
import pandas as pd
import pytest
from pyterrier_pisa import PisaIndex
from search_corpora import documents, queries

import nlpcore as nc

from corpora import OWN, cases

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture(scope="module", params=cases("120k", "860k"))
def engines(request, tmp_path_factory):
    texts = documents(request.param)
    tokens = [text.split() for text in texts]
    exact = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
    quantised = bm25q.BM25(k1=1.2, b=0.75, backend="numba", quantize=True)
    for engine in (exact, quantised):
        engine.index(tokens, show_progress=False)
    pisa = PisaIndex(
        str(tmp_path_factory.mktemp("pisa")),
        stemmer="none",
        stops="none",
        threads=1,  # its indexer has crashed on two
        overwrite=True,
    )
    pisa.index({"docno": str(number), "text": text} for number, text in enumerate(texts))
    return (
        request.param,
        nc.SearchIndex().fit(tokens if request.param == OWN else texts),
        exact,
        quantised,
        pisa,
    )


@pytest.mark.parametrize("length", ["short", "long"])
@pytest.mark.parametrize("call", ["search", "search_batch"])
def test_top_10(race, engines, length, call):
    size, index, exact, quantised, pisa = engines
    texts = queries(size, length)
    tokens, frame = [t.split() for t in texts], pd.DataFrame({"qid": texts, "query": texts})
    options = {"k": 10, "show_progress": False, "n_threads": 1}
    peers = {
        "bm25s": partial(exact.retrieve, tokens, **options),
        "bm25q": partial(quantised.retrieve, tokens, **options),
    }
    for algorithm in ("maxscore", "block_max_wand", "block_max_maxscore"):
        ranker = pisa.bm25(k1=1.2, b=0.75, num_results=10, threads=1, query_algorithm=algorithm)
        peers[f"PISA, {algorithm}"] = partial(ranker.transform, frame)
    texts = tokens if size == OWN else texts  # the default terms of Chinese are not the peers'
    ours = (
        partial(index.search_batch, texts)
        if call == "search_batch"
        else lambda: [*map(index.search, texts)]
    )
    found, _ = race(f"`{call}`, top 10, {length} queries", size, ours, peers, 3)
    scores = [[hit.score for hit in hits] + [0] * (10 - len(hits)) for hits in found]
    np.testing.assert_allclose(scores, peers["bm25s"]().scores, rtol=1e-5)
