"""One tiny model of every kind that can be saved, and calls that reach its kernels.

The tests of stored files, of threads and processes, and the fuzzer all work through `KINDS`.
"""

import copy
import io
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.chinese.segmentation.character_model import CharacterModel
from nlpcore.chinese.segmentation.names import DICTIONARY_TAGS, NameWeights
from nlpcore.classify import fasttext_file

import fasttext_models
from support import STORED, quietly, train

TEXTS = [
    "the cat sat",
    "the dog sat on the cat",
    "a cat ran",
    "cat dog pet",
    "bank loan rate",
    "the tax rate",
]
LABELS = ["pets"] * 4 + ["money"] * 2
QUERIES = ["the cat ran", "an emu sat", "", "dog tax rate"]
SEGMENTED = ["研究 生命 起源", "研究生 很 忙", "生命 很 长"]
CHINESE = "研究生命起源很忙，5G 长"
COUNTS = {"研究": 40, "研究生": 10, "生命": 30, "命": 9, "起源": 10}
PINYIN = [("西安", "xi1 an1", 5), ("先", "xian1", 9), ("人", "ren2", 9)]
POINTS = np.sin(np.arange(1, 41) ** 2).reshape(10, 4)


class Kind(NamedTuple):
    make: Callable
    use: Callable


def plain(value):
    """A flat list of the numbers and strings in a result."""
    value = value.toarray() if hasattr(value, "toarray") else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str | int | float | None):
        return [value]
    return [item for part in value for item in plain(part)]


@cache
def made(name):
    with quietly():
        return KINDS[name].make()


def results(name, model):
    return plain(KINDS[name].use(model))


def _sentencepiece():
    model = io.BytesIO()
    pytest.importorskip("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        vocab_size=25,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    with TemporaryDirectory() as folder:
        (path := Path(folder, "pieces.model")).write_bytes(model.getvalue())
        return nc.SentencePiece(path)


def _with_user_words():
    segmenter = nc.Segmenter().fit(SEGMENTED)
    segmenter.add_word("起源很")
    segmenter.add_word("5G", force=True)
    segmenter.del_word("生命")
    return segmenter


def _with_a_lexicon():
    """Only the lexicon tells how to tag its last two words."""
    tags = {f"w{n}": "AB"[n // 3 % 2] for n in range(40)}
    lexicon = tags | {"wolf": "A", "lynx": "B"}
    return nc.Tagger().fit([[pair] for pair in tags.items()], lexicon=lexicon)


def _like_the_shipped_tagger():
    """It folds words, and its segmenter has weights for names and an added word with a tag."""
    state = nc.Segmenter().fit(SEGMENTED)._method._state()
    names = NameWeights(
        by_character=np.ones((len(state["codes"]), 3), np.float32),
        by_tag=np.zeros((DICTIONARY_TAGS, 3), np.float32),
        compound_surnames=np.array([[ord("欧"), ord("阳")]], np.uint32),
    )
    segmenter = nc.Segmenter()._adopt(CharacterModel(**state, names=names._asdict()))
    segmenter.add_word("起源很", tag="nz", force=True)
    tagger = nc.Tagger(segmenter.as_tokenizer("fine"))
    tagger.fit([[("生命", "n"), ("很", "d")], [("很", "d"), ("长", "a")]])
    return tagger._keep(**tagger._fitted, folding=state["characters"])


def _changed_index():
    """It has two segments, and a deleted document in each."""
    texts = [*TEXTS, "pg_dump the Café", "研究生命起源"] * 3
    fields = [
        {
            "title": TEXTS[n % 5],
            "year": 2000 + n,
            "day": f"2020-01-{n + 1:02}",
            "tags": ["a", n % 2],
        }
        for n in range(len(texts))
    ]
    index = nc.SearchIndex(field_weights={"title": 2})
    index.fit(texts, fields=fields, quality=range(len(texts)))
    index.upsert(TEXTS, [1, *"abcde"], fields={"title": TEXTS[::-1]}, quality=[2] * len(TEXTS))
    index.delete("c")
    index.metadata_["note"] = "kept"
    return index


def _words(matrix=POINTS):
    return nc.WordVectors(
        ["cat", "dog", "pet", "the", "sat", "ran", "bank", "loan", "tax", "rate"], matrix
    )


def _score(lm):
    steps = lm.advance(lm.advance(lm.start(), "the")[1], "cat")[0]
    return lm.score_batch(QUERIES), lm.token_scores_batch(QUERIES)[:3], steps


def _predict(lm):
    return _score(lm), lm.next_words("the", k=2), lm.complete("the c")


def _cut(segmenter):
    cuts = [segmenter.cut(CHINESE, size) for size in ("coarse", "fine", "search", "all")]
    return cuts, segmenter.spans_batch([CHINESE]).values, segmenter.candidates(CHINESE, 2)


def _tokenize(tokenizer):
    return [tokenizer.tokenize(text) for text in ("The cat's pet", CHINESE)]


def _search(index):
    hits = [hit for query in QUERIES for hit in index.search(query, 3)]
    return [(hit.id, hit.score, hit.text) for hit in hits], index.explain("cat", hits[0].id)


def _search_and_change(index):
    queries = ['"the cat" -ran', "+ca* title:dog", '"the d"*', "pg_dump cafe", "生命起源"]
    hits = [hit for query in queries for hit in index.search(query, 3, syntax=True)]
    where = {"year": {"$gte": 2003}, "day": {"$lt": "2020-01-20"}}
    # A change merges the stored segments with new ones, which reads all their postings.
    changed = copy.copy(index)
    changed.delete(changed.ids_[::2])
    for text in TEXTS[:3]:
        changed.add([text], quality=[1])
    return (
        [(hit.id, hit.score, hit.text, hit.fields.get("title")) for hit in hits],
        (index.count("cat", where=where), index.count_by("tags").items()),
        (index.suggest("teh dog"), index.complete("the c"), index.metadata_.items()),
        _search(changed),
    )


def _topics(model):
    return model.transform(QUERIES), model.top_words(2), model.similar_documents("cat", 1)


def _mixtures(model):
    return _topics(model), model.perplexity(["cat dog pet " * 9])


def _neighbours(table):
    return table.most_similar("cat", 2), table.embed(QUERIES)


def _streamed():
    pairs = [(text, [label, text[0]]) for text, label in zip(TEXTS, LABELS, strict=True)]
    return nc.LinearClassifier().fit_stream(pairs, character_ngrams=(3, 3), buckets=101)


def _fasttext():
    model = fasttext_models.Model(fasttext_models.HIERARCHICAL, is_quantised=True, is_pruned=True)
    with TemporaryDirectory() as folder, mock.patch.object(fasttext_file, "_LARGEST_DECODED", 0):
        return copy.deepcopy(nc.LinearClassifier.load(model.save(Path(folder, "m.ftz"))))


def _classes(model):
    texts = [*QUERIES, CHINESE]
    return model.predict_proba(texts), model.predict_top(texts, 2), model.classify("cat")


def _hmm(hmm):
    rows = [[0, 1, 2], [], [2, 2, 0, 1]]
    return hmm.decode_batch(rows), hmm.score_batch(rows), hmm.posteriors(rows[0])


KINDS = {
    "tokenizer": Kind(lambda: nc.Tokenizer("char+space", "ccnet"), _tokenize),
    "sentencepiece": Kind(_sentencepiece, _tokenize),
    "function": Kind(lambda: train(TEXTS, tokenizer=str.split), lambda m: m.score_batch(QUERIES)),
    "analyzer": Kind(lambda: nc.Analyzer(stop_words=["the"], ngram_range=(1, 2)), _tokenize),
    "folding": Kind(
        lambda: nc.Analyzer(stop_words=["起源"], fold=True, identifiers=True),
        lambda m: m.tokenize("pg_dump Café 國語起源"),
    ),
    "shipped-segmenter": Kind(
        lambda: nc.Analyzer("words"), lambda m: m.tokenize("总理李强会见刘备 Paris")
    ),
    "segmenting": Kind(lambda: made("dictionary").as_tokenizer("fine"), _tokenize),
    "vocabulary": Kind(
        lambda: nc.Vocabulary(["cat", "猫"]), lambda m: (list(m), m.ids(["猫", "a"]))
    ),
    "corpus": Kind(lambda: nc.Corpus.from_texts(TEXTS), lambda m: (list(m), m.take([2, 0]).ids)),
    "documents": Kind(
        lambda: nc.Corpus.from_texts(["the cat\nsat", "a dog"]),
        lambda m: (list(m), made("hashed").score_batch(m)),
    ),
    "counts": Kind(
        lambda: nc.NgramCounts().fit(TEXTS),
        lambda m: (m.most_common(2, order=2), m.count("the cat"), m.total()),
    ),
    "hashed": Kind(lambda: train(TEXTS), _predict),
    "compact": Kind(lambda: train(TEXTS).compact(), _predict),
    "quantised": Kind(lambda: train(TEXTS).compact(2), _predict),
    "characters": Kind(lambda: train(TEXTS, 4, tokenizer="char+space"), _score),
    "probing": Kind(lambda: nc.NgramModel.load(STORED / "kenlm" / "probing.bin"), _score),
    "segmenter": Kind(_with_user_words, _cut),
    "dictionary": Kind(lambda: nc.Segmenter.from_dictionary(COUNTS), _cut),
    "word-lattice": Kind(lambda: nc.Segmenter.from_language_model(train(SEGMENTED, 2)), _cut),
    "coupling": Kind(
        lambda: nc.CharacterCoupling().fit(SEGMENTED),
        lambda m: (m.cut(CHINESE), m.degree("究", "生")),
    ),
    "hmm": Kind(lambda: nc.HMM(2, max_iter=3).fit([[0, 1, 2, 2, 1, 0, 0]]), _hmm),
    "tagger": Kind(
        lambda: nc.Tagger().fit([[(w, "AB"[len(w) % 2]) for w in t.split()] for t in TEXTS]),
        lambda m: m.tag_batch(QUERIES),
    ),
    "lexicon-tagger": Kind(_with_a_lexicon, lambda m: m.tag_batch(["wolf", "lynx"])),
    "chinese-tagger": Kind(_like_the_shipped_tagger, lambda m: list(m.tag_stream([CHINESE, "長"]))),
    "channel": Kind(
        lambda: nc.NoisyChannel({"le chat": {"the cat": 0.6, "a cat": 0.4}}, train(TEXTS)),
        lambda m: (m.decode("le chat sat"), m.candidates("le chat ran", 2)),
    ),
    "pinyin": Kind(
        lambda: nc.PinyinDecoder(PINYIN),
        lambda m: (m.decode_batch(["xi'an ren", "xian1 x!", "9426"]), m.candidates("xianren", 2)),
    ),
    "fuzzy-pinyin": Kind(
        lambda: nc.PinyinDecoder(PINYIN, fuzzy=["en/eng"]),
        lambda m: (m.decode("xian reng"), m.candidates("xianreng", 2)),
    ),
    "spelling": Kind(
        lambda: nc.SpellingCorrector(train(TEXTS)).fit(errors=[("kat", "cat")]),
        lambda m: (m.correct("Teh kat sat."), m.candidates("raet", 2)),
    ),
    "collocations": Kind(
        lambda: nc.Collocations(min_count=2, threshold=0).fit(TEXTS),
        lambda m: (m.top(2), list(m.transform(QUERIES))),
    ),
    "contexts": Kind(
        lambda: nc.WordContexts().fit(TEXTS),
        lambda m: (m.divergence("cat", "dog"), m.most_similar("cat", 2)),
    ),
    "senses": Kind(
        lambda: nc.SenseClassifier().fit(TEXTS, LABELS), lambda m: m.predict_proba(QUERIES)
    ),
    "graph": Kind(
        lambda: nc.Graph.from_edges(list("abcad"), list("bcaca"), [1, 2, 3, 4, 5]),
        lambda m: (nc.pagerank(m), m.to_scipy(), list(m.nodes)),
    ),
    "tfidf": Kind(lambda: nc.TfidfVectorizer().fit(TEXTS), lambda m: m.transform(QUERIES)),
    "fixed-vocabulary": Kind(
        lambda: nc.TfidfVectorizer(vocabulary=["tax", "emu", "cat"]).fit(TEXTS),
        lambda m: (m.transform(QUERIES), m.get_feature_names_out()),
    ),
    "search": Kind(lambda: nc.SearchIndex().fit(TEXTS), _search),
    "segments": Kind(_changed_index, _search_and_change),
    "cosine-search": Kind(lambda: nc.SearchIndex("cosine", store_text=False).fit(TEXTS), _search),
    "neighbors": Kind(lambda: nc.CosineNeighbors().fit(TEXTS), lambda m: m.query("cat", 2)),
    "dense": Kind(lambda: nc.CosineNeighbors().fit(POINTS), lambda m: m.query(POINTS[:2] + 1, 2)),
    "votes": Kind(
        lambda: nc.NeighborsClassifier().fit(TEXTS, LABELS), lambda m: m.predict_proba(QUERIES)
    ),
    "centroids": Kind(
        lambda: nc.CentroidClassifier().fit(TEXTS, LABELS), lambda m: m.similarities(QUERIES)
    ),
    "linear": Kind(lambda: nc.LinearClassifier().fit(TEXTS, LABELS), _classes),
    "streamed": Kind(_streamed, _classes),
    "fasttext": Kind(_fasttext, _classes),
    "kmeans": Kind(lambda: nc.KMeans(2).fit(TEXTS), lambda m: m.transform(QUERIES)),
    "levels": Kind(lambda: nc.ThresholdClustering().fit(TEXTS), lambda m: m.levels_),
    "lsa": Kind(lambda: nc.LSA(2).fit(TEXTS), _topics),
    "plsa": Kind(lambda: nc.PLSA(2, 5).fit(TEXTS), _mixtures),
    "lda": Kind(lambda: nc.LDA(2, max_iter=5).fit(TEXTS), _mixtures),
    "content-words": Kind(
        lambda: nc.LDA(2, max_iter=5).fit([*TEXTS, *SEGMENTED]),
        lambda m: (_mixtures(m), m.transform(SEGMENTED), list(m.vocabulary_)),
    ),
    "words": Kind(_words, _neighbours),
    "word2vec": Kind(
        lambda: nc.Word2Vec(4, min_count=1, sample=0).fit(TEXTS), lambda m: _neighbours(m.vectors_)
    ),
    "chinese-word2vec": Kind(
        lambda: nc.Word2Vec(4, min_count=1, sample=0).fit(["总理李强 Paris", *TEXTS]),
        lambda m: (m.tokenizer_.tokenize("李强 Paris"), m.vectors_.embed(["总理李强"])),
    ),
    "alignment": Kind(
        lambda: nc.align_vectors(_words(), _words(POINTS[:, ::-1]), [(w, w) for w in _words()]),
        lambda m: m.translate("cat", 2),
    ),
}
