import re
from functools import cache, partial

import bm25q
import bm25s
import numpy as np
import pandas as pd
import pytest
import tantivy
from pyterrier_pisa import PisaIndex

import nlpcore as nc

from corpora import OWN, cases, corpora, own_words
from support import data_lines, news, paragraphs, plain_tokens

pytestmark = pytest.mark.usefixtures("one_thread")


@cache
def documents(size):
    if size == OWN:
        return own_words()
    if size == "120k":
        return paragraphs()
    sentences = map(plain_tokens, data_lines("lm/en.train.txt"))
    return [*paragraphs(), *(" ".join(s) for s in sentences if len(s) >= 5)][:860_000]


@cache
def queries(size, length):
    if size == OWN:
        texts, words = own_words(), 18 if length == "long" else 4
        return [" ".join(text.split()[-words:]) for text in texts[:: len(texts) // 2000 + 1]]
    if length == "long":
        lines = data_lines("ir/cranfield.queries.tsv")
        starts = (text.split()[:18] for text in paragraphs()[::97] if text.count(" ") > 18)
        return [
            " ".join(tokens)
            for tokens in [*(plain_tokens(x.split("\t")[1]) for x in lines), *starts]
        ]
    posts = (post["text"] for part in ("train", "test") for post in news(part))
    subjects = (re.search("^Subject:(.*)", post, re.M) for post in posts)
    words = ([w for w in dict.fromkeys(plain_tokens(s[1])) if w != "re"] for s in subjects if s)
    return [*dict.fromkeys(" ".join(tokens) for tokens in words if len(tokens) > 1)][::3][:2000]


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


def tantivy_index(texts):
    schema = tantivy.SchemaBuilder().add_text_field("text", index_option="freq").build()
    index = tantivy.Index(schema)
    writer = index.writer(512_000_000, 1)
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    index.reload()
    return index


@corpora("120k", "860k")
def test_indexing(race, corpus):
    texts = documents(corpus)
    peers = {"tantivy": partial(tantivy_index, texts)}
    ours, theirs = race("Indexing", corpus, lambda: nc.SearchIndex().fit(texts), peers, 3)
    assert len(ours) == theirs.searcher().num_docs
