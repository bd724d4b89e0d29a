"""Indexing, changes, phrases and filters, against tantivy with its index in memory."""

import itertools
import random
from functools import partial

import pytest
import tantivy
from search_corpora import documents, queries
from tantivy import Occur, Query

import nlpcore as nc

from corpora import cases, corpora

pytestmark = pytest.mark.usefixtures("one_thread")

SECONDS = 10**9  # the range of the documents' times
CHANGES = 20  # in a round


class Tantivy:
    def __init__(self, texts, times=None):
        builder = tantivy.SchemaBuilder().add_text_field("text", index_option="position")
        if times is not None:
            builder.add_integer_field("id", indexed=True).add_integer_field("time", fast=True)
        self.schema = builder.build()
        self.index = tantivy.Index(self.schema)
        self.index.config_reader("manual")
        self.writer = self.index.writer(512_000_000, 1)
        for id, text in enumerate(texts):
            others = {} if times is None else {"id": id, "time": times[id]}
            self.writer.add_document(tantivy.Document(text=text, **others))
        self.commit()

    def commit(self):
        self.writer.commit()
        self.index.reload()
        self.searcher = self.index.searcher()

    def any_of(self, text):
        terms = (Query.term_query(self.schema, "text", word, "freq") for word in text.split())
        return Query.boolean_query([(Occur.Should, term) for term in terms])

    def top_10(self, query):
        return self.searcher.search(query, 10, count=False).hits

    def count(self, query):
        return self.searcher.search(query, 1).count


@corpora("120k", "860k")
def test_indexing(race, corpus):
    texts = documents(corpus)
    peers, ours = {"tantivy": partial(Tantivy, texts)}, lambda: nc.SearchIndex().fit(texts)
    index, peer = race("Indexing with positions", corpus, ours, peers, 2)
    assert len(index) == peer.searcher.num_docs


@pytest.fixture(scope="module", params=cases("120k", "500k"))
def engines(request):
    texts, rng = documents(request.param), random.Random(0)
    times = [rng.randrange(SECONDS) for _ in texts]
    index = nc.SearchIndex().fit(texts, fields={"time": times})
    return request.param, index, Tantivy(texts, times)


@pytest.mark.parametrize("words", [2, 4])
def test_phrases(race, engines, words):
    size, index, peer = engines
    rng, phrases = random.Random(words), []
    for tokens in map(str.split, rng.sample(documents(size), 600)):
        if len(tokens) >= words and max(map(len, tokens)) < 40:  # tantivy drops longer words
            phrases.append(tokens[(start := rng.randint(0, len(tokens) - words)) : start + words])
    typed = [f'"{" ".join(phrase)}"' for phrase in phrases]
    parsed = partial(Query.phrase_query, peer.schema, "text")
    race(
        f"Top 10 of phrases of {words} words",
        size,
        lambda: [index.search(query, syntax=True) for query in typed],
        {"tantivy": lambda: [peer.top_10(parsed(phrase)) for phrase in phrases]},
        3,
    )
    counts = [peer.count(parsed(phrase)) for phrase in phrases]
    assert [index.count(query, syntax=True) for query in typed] == counts


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_range_filters(race, engines, share):
    size, index, peer = engines
    rng, texts, width = random.Random(0), queries(size, "short")[:300], int(share * SECONDS)
    lows = [rng.randrange(SECONDS - width) for _ in texts]
    wheres = [{"time": {"$gte": low, "$lte": low + width}} for low in lows]

    def filtered(text, low):
        within = Query.range_query(peer.schema, "time", tantivy.FieldType.Integer, low, low + width)
        parts = peer.any_of(text), Query.const_score_query(within, 0)
        return Query.boolean_query([(Occur.Must, part) for part in parts])

    asked, parsed = list(zip(texts, wheres, strict=True)), list(map(filtered, texts, lows))
    race(
        f"Top 10 within a range of {share:.0%} of the documents",
        size,
        lambda: [index.search(text, where=where) for text, where in asked],
        {"tantivy": lambda: [*map(peer.top_10, parsed)]},
        2,
    )
    assert [index.count(text, where=where) for text, where in asked] == [*map(peer.count, parsed)]


@pytest.mark.parametrize("change", ["add", "delete"])
def test_a_change_and_a_search(race, engines, change):
    size, index, peer = engines
    texts, asked = documents(size), queries(size, "short")
    our_steps, their_steps = itertools.count(), itertools.count()

    def ours():
        for step in itertools.islice(our_steps, CHANGES):
            if change == "add":
                index.add([texts[step]], fields=[{"time": step}])
            else:
                index.delete(7 * step)
            index.search(asked[step])

    def theirs():
        for step in itertools.islice(their_steps, CHANGES):
            if change == "add":
                peer.writer.add_document(tantivy.Document(text=texts[step], time=step))
            else:
                peer.writer.delete_documents_by_term("id", 7 * step)
            peer.commit()
            peer.top_10(peer.any_of(asked[step]))

    race(f"{CHANGES} times one `{change}` and a search", size, ours, {"tantivy": theirs})
    assert len(index) == peer.searcher.num_docs
    assert index.count(asked[0]) == peer.count(peer.any_of(asked[0]))
