"""The calls and commands that have no peer: on a tiny input, a large one, and ten times that.

Each also shows how long Ctrl-C could go unanswered. All run on one thread.
"""

import ctypes
import gc
import json
import pickle
import signal
import time
import timeit
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import nlpcore as nc

from harness import NLPCORE, Command, duration, timed
from support import data_lines

SIZES = 20, 10_000, 100_000  # sentences, of about 22 words

pytestmark = pytest.mark.usefixtures("one_thread")


class Inputs:
    """Texts of one size, and what is made of them."""

    def __init__(self, size, folder, novels, news):
        self.texts, self.folder = novels[:size], folder
        self.segmented = [
            " ".join(word.rpartition("/")[0] for word in s.split()) for s in news[: size // 6]
        ]
        self.chinese = [line.replace(" ", "") for line in self.segmented]
        self.labels = [f"part {10 * row // size}" for row in range(size)]
        self.first = self.texts[0]

    def file(self, name):
        if not (path := self.folder / f"{name}.{SUFFIXES.get(name, 'txt')}").exists():
            path.write_text("\n".join(getattr(self, name)) + "\n", "utf-8")
        return path

    def saved(self, name):
        if not (path := self.folder / f"{name}.nlpc").exists():
            getattr(self, name).save(path)
        return path

    def __getattr__(self, name):
        if name not in MADE:
            raise AttributeError(name)
        vars(self)[name] = MADE[name](self)
        return vars(self)[name]


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


MADE = {
    "tokens": lambda x: [text.split() for text in x.texts],
    "words": lambda x: [word for words in x.tokens for word in words],
    "labelled": lambda x: [
        f"{label}\t{text}" for label, text in zip(x.labels, x.texts, strict=True)
    ],
    "tagged": lambda x: [[(word, str(len(word) % 12)) for word in words] for words in x.tokens],
    "slashed": lambda x: [" ".join(map("/".join, pairs)) for pairs in x.tagged],
    "edges": lambda x: [f"w{a}\tw{b}" for a, b in pairwise(x.corpus.ids.tolist())],
    "pinyin": lambda x: ["women xihuan beijing de qiutian"] * (len(x.texts) // 10),
    "corpus": lambda x: nc.Corpus.from_texts(x.texts),
    "counts": lambda x: nc.NgramCounts().fit(x.texts),
    "lm": lambda x: nc.NgramModel().fit(x.texts),
    "half": lambda x: nc.NgramModel().fit(x.texts[::2]),
    "speller": lambda x: nc.SpellingCorrector(x.lm).fit(),
    "channel": lambda x: nc.NoisyChannel({"the": {"the": 0.6, "a": 0.4}}, x.lm),
    "tagger": lambda x: nc.Tagger().fit(x.tagged),
    "hmm": lambda x: nc.HMM(16, max_iter=1).fit(x.corpus),
    "phrases": lambda x: nc.Collocations().fit(x.texts),
    "contexts": lambda x: nc.WordContexts().fit(x.texts),
    "senses": lambda x: nc.SenseClassifier().fit(x.texts, x.labels),
    "tfidf": lambda x: nc.TfidfVectorizer().fit(x.texts),
    "index": lambda x: nc.SearchIndex().fit(x.texts),
    "centroids": lambda x: nc.CentroidClassifier().fit(x.texts, x.labels),
    "linear": lambda x: nc.LinearClassifier().fit(x.texts, x.labels),
    "streamed": lambda x: nc.LinearClassifier().fit_stream(zip(x.texts, x.labels, strict=True)),
    "votes": lambda x: nc.NeighborsClassifier().fit(x.texts, x.labels),
    "prints": lambda x: nc.simhash(x.texts),
    "lda": lambda x: nc.LDA(20, max_iter=10).fit(x.texts),
    "lsa": lambda x: nc.LSA(10).fit(x.texts),
    "vectors": lambda x: nc.Word2Vec(epochs=1, min_count=1).fit(x.texts).vectors_,
    "pairs": lambda x: [(word, word) for word in list(x.vectors)[:2000]],
    "graph": lambda x: nc.Graph.from_edges(x.corpus.ids[:-1], x.corpus.ids[1:]),
    "records": lambda x: [json.dumps({"id": i, "text": text}) for i, text in enumerate(x.texts)],
    "table": lambda x: ["id,text", *(f"{i},{quoted(text)}" for i, text in enumerate(x.texts))],
    "word_counts": lambda x: [f"{word}\t{count}" for word, count in Counter(x.words).items()],
    "entries": lambda x: [f"{word} 5 n" for word in dict.fromkeys(" ".join(x.segmented).split())],
    "recipe": lambda x: nc.Recipe(
        [
            {"kind": "classifier", "model": x.streamed},
            {"kind": "rules", "preset": "gopher-repetition"},
            {"kind": "overlap", "texts": x.texts[::100], "n": 8},
            {"kind": "perplexity", "model": x.lm},
        ]
    ),
    "english": lambda x: nc.SpellingCorrector.pretrained(),
}
SUFFIXES = {"records": "jsonl", "table": "csv"}


CALLS = {
    "Corpus.from_texts": MADE["corpus"],
    "read_texts, JSONL": lambda x: list(nc.read_texts(x.file("records"))),
    "read_texts, CSV": lambda x: list(nc.read_texts(x.file("table"))),
    "NgramCounts.fit": MADE["counts"],
    "NgramCounts.merge": lambda x: nc.NgramCounts.merge([x.counts, x.counts]),
    "NgramCounts.most_common": lambda x: x.counts.most_common(),
    "NgramCounts.count_batch": lambda x: x.counts.count_batch([t[:3] for t in x.tokens]),
    "NgramModel.fit": MADE["lm"],
    "NgramModel.fit, Katz": lambda x: nc.NgramModel(smoothing="katz").fit(x.texts),
    "NgramModel.evaluate": lambda x: x.lm.evaluate(x.texts),
    "NgramModel.token_scores_batch": lambda x: x.lm.token_scores_batch(x.texts),
    "NgramModel.document_perplexity": lambda x: x.lm.document_perplexity(x.texts),
    "NgramModel.logprob_batch": lambda x: x.lm.logprob_batch(["the"] * len(x.texts), x.tokens),
    "NgramModel.next_words_batch": lambda x: x.lm.next_words_batch(x.texts[::10]),
    "NgramModel.complete": lambda x: x.lm.complete("it was th"),
    "NgramModel.sample": lambda x: x.lm.sample(len(x.texts) // 10, random_state=0),
    "NgramModel.rerank": lambda x: x.lm.rerank(x.texts),
    "NgramModel.compact": lambda x: x.lm.compact(8),
    "NgramModel.entropy_prune": lambda x: x.lm.entropy_prune(1e-6),
    "NgramModel.mix": lambda x: nc.NgramModel.mix([x.lm, x.half], held_out=x.texts[::50]),
    "NgramModel.restrict": lambda x: x.lm.restrict(x.words[::20]),
    "NgramModel, pickled and back": lambda x: pickle.loads(pickle.dumps(x.lm)),
    "NgramModel.handle": lambda x: pickle.dumps(nc.load(x.saved("lm")).handle()),
    "Recipe.apply, four steps": lambda x: x.recipe.apply(x.texts),
    "Recipe.run, JSONL": lambda x: x.recipe.run(x.file("records"), x.folder / "out.jsonl"),
    "score_records, CSV": lambda x: nc.score_records(x.lm, x.file("table"), x.folder / "out.csv"),
    "compare_models": lambda x: nc.compare_models(x.texts, orders=[2], smoothings=["katz"]),
    "text_signals": lambda x: nc.text_signals(x.texts),
    "without_repeated_lines": lambda x: nc.without_repeated_lines(x.texts),
    "select_texts": lambda x: nc.select_texts(x.texts[::10], x.texts, fraction=0.1),
    "Segmenter.fit, 2 epochs": lambda x: nc.Segmenter(epochs=2).fit(x.segmented),
    "Segmenter.cut_batch": lambda x: nc.Segmenter.pretrained().cut_batch(x.chinese, "search"),
    "Segmenter.evaluate": lambda x: nc.Segmenter.pretrained().evaluate(x.segmented),
    "Segmenter.load_dictionary": lambda x: nc.Segmenter.pretrained().load_dictionary(
        x.file("entries")
    ),
    "CharacterCoupling.fit": lambda x: nc.CharacterCoupling().fit(x.segmented),
    "discover_words": lambda x: nc.discover_words(x.chinese),
    "PinyinDecoder.decode_batch": lambda x: nc.PinyinDecoder.pretrained().decode_batch(x.pinyin),
    "SpellingCorrector.fit": MADE["speller"],
    "SpellingCorrector.correct_batch": lambda x: x.speller.correct_batch(x.texts[::100]),
    "SpellingCorrector.fit, a file": lambda x: nc.SpellingCorrector().fit(x.file("word_counts")),
    "SpellingCorrector.correct_batch, English": lambda x: x.english.correct_batch(x.texts),
    "NoisyChannel.decode_batch": lambda x: x.channel.decode_batch(x.texts),
    "tag": lambda x: [*map(nc.tag, x.chinese)],
    "keywords": lambda x: [*map(nc.keywords, x.chinese)],
    "keywords, TextRank": lambda x: [nc.keywords(text, method="textrank") for text in x.chinese],
    "Tagger.fit": MADE["tagger"],
    "Tagger.tag_batch": lambda x: x.tagger.tag_batch(x.texts),
    "HMM.posteriors_batch": lambda x: x.hmm.posteriors_batch(x.corpus),
    "HMM.sample": lambda x: x.hmm.sample(len(x.corpus.ids), 0),
    "Collocations.transform": lambda x: x.phrases.transform(x.texts),
    "WordContexts.fit": MADE["contexts"],
    "WordContexts.most_similar": lambda x: x.contexts.most_similar("the"),
    "SenseClassifier.fit": MADE["senses"],
    "SenseClassifier.predict": lambda x: x.senses.predict(x.texts),
    "info.text_statistics": lambda x: nc.info.text_statistics(x.texts),
    "info.compare_corpora": lambda x: nc.info.compare_corpora(x.texts[::2], x.texts[1::2]),
    "info.term_information": lambda x: nc.info.term_information(x.texts, x.labels),
    "TfidfVectorizer.transform": lambda x: x.tfidf.transform(x.texts),
    "TfidfVectorizer.keywords_batch": lambda x: x.tfidf.keywords_batch(x.texts),
    "SearchIndex.add, then search": lambda x: (x.index.add(x.texts[:1]), x.index.search("the")),
    "SearchIndex.search, a phrase": lambda x: x.index.search('"the old" -house', syntax=True),
    "SearchIndex.count": lambda x: x.index.count("the old house"),
    "SearchIndex.suggest": lambda x: x.index.suggest("the old huose"),
    "SearchIndex.complete": lambda x: x.index.complete("the old ho"),
    "SearchIndex.explain": lambda x: x.index.explain(x.first, 0),
    "SearchIndex.snippet": lambda x: x.index.snippet("the", x.first),
    "LinearClassifier.fit": MADE["linear"],
    "LinearClassifier.predict": lambda x: x.linear.predict(x.texts),
    "LinearClassifier.fit_stream": MADE["streamed"],
    "LinearClassifier.predict, hashed": lambda x: x.streamed.predict(x.texts),
    "CentroidClassifier.fit": MADE["centroids"],
    "CentroidClassifier.predict": lambda x: x.centroids.predict(x.texts),
    "NeighborsClassifier.predict, 20 texts": lambda x: x.votes.predict(x.texts[:20]),
    "KMeans.fit, 10 iterations": lambda x: nc.KMeans(10, max_iter=10).fit(x.texts),
    "ThresholdClustering.fit": lambda x: nc.ThresholdClustering().fit(x.texts),
    "deduplicate": lambda x: nc.deduplicate(x.texts),
    "simhash": MADE["prints"],
    "hamming_pairs": lambda x: nc.hamming_pairs(np.unique(x.prints)),
    "Graph.from_edges, integers": MADE["graph"],
    "Graph.from_edges, names": lambda x: nc.Graph.from_edges(x.words[:-1], x.words[1:]),
    "pagerank, undamped": lambda x: nc.pagerank(x.graph, 1),
    "LDA.fit, 10 sweeps": MADE["lda"],
    "LDA.transform": lambda x: x.lda.transform(x.texts),
    "LDA.perplexity": lambda x: x.lda.perplexity(x.texts),
    "LDA.coherence": lambda x: x.lda.coherence(x.texts),
    "LDA.similar_documents": lambda x: x.lda.similar_documents(x.first),
    "LSA.fit": MADE["lsa"],
    "LSA.clusters": lambda x: x.lsa.clusters(5),
    "Word2Vec.fit, 1 epoch": MADE["vectors"],
    "WordVectors.most_similar": lambda x: x.vectors.most_similar("the"),
    "WordVectors.embed": lambda x: x.vectors.embed(x.texts),
    "WordVectors.clusters": lambda x: x.vectors.clusters(10),
    "WordVectors.save, text": lambda x: x.vectors.save(x.folder / "out.vec"),
    "align_vectors": lambda x: nc.align_vectors(x.vectors, x.vectors, x.pairs).translate("the"),
}

# A name in braces is a file of `Inputs`.
COMMANDS = [
    "lm count {texts} -o {out}",
    "lm perplexity {lm} {texts}",
    "lm compact {lm} -o {out}",
    "lm prune {lm} --threshold 1e-6 -o {out}",
    "lm restrict {lm} --vocabulary {words} -o {out}",
    "lm filter {lm} {records} --max-percentile 50",
    "lm filter {lm} {table}",
    "lm mix {lm} {half} -o {out}",
    "lm predict {lm} the",
    "lm sample {lm}",
    "lm rerank {lm} {texts}",
    "lm select {texts} {texts} --fraction 0.1",
    "info {lm}",
    "tag --train {slashed} -o {out}",
    "tag --model {tagger} {texts}",
    "tag {chinese}",
    "keywords {chinese}",
    "pinyin {pinyin}",
    "spell --lm {lm} {pinyin}",
    "spell {texts}",
    "stats {texts}",
    "phrases {texts} --join",
    "index {texts} -o {out}",
    "search {index} the old house",
    "pagerank {edges} --top 10",
    "classify --train {labelled} -o {out}",
    "classify --model {centroids} {texts}",
    "cluster {texts} --clusters 10",
    "dedup {texts}",
    "dedup {records} --exact",
    "dedup {records} --lines",
    "topics {texts} --iterations 10",
    "vectors train {texts} --epochs 1 --min-count 1 -o {out}",
    "vectors query {vectors} the",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    sources = data_lines("lm/en.train.txt")[200_000:], data_lines("zh/pd199801.pos.txt")
    yield [Inputs(size, tmp_path_factory.mktemp("calls"), *sources) for size in SIZES]
    gc.unfreeze()


def kilobytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def watched(call):
    """The seconds, the megabytes that it adds at its peak, and its longest deafness to signals."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, heard = kilobytes("VmRSS"), [time.perf_counter()]
    handler = signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        seconds = timed(call)[0]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    wait = np.diff([*heard, time.perf_counter()]).max()
    return seconds, (kilobytes("VmHWM") - before) / 1000, wait


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.filterwarnings("ignore::nlpcore.DataWarning")
def test_call(record, inputs, name):
    tiny, small, large = (partial(CALLS[name], each) for each in inputs)
    tiny(), small()  # these make their inputs, which the large one is then given too
    for part in MADE.keys() & vars(inputs[1]).keys():
        getattr(inputs[2], part)
    gc.freeze()  # or the collector would walk all the other calls' inputs
    runs = [min(watched(call) for _ in range(2)) for call in (small, large)]
    times = min(timeit.repeat(tiny, number=1, repeat=9)), runs[0][0], runs[1][0]
    for size, seconds in zip(SIZES, times, strict=True):
        record(name, f"{size:,}", duration(seconds))
    record(name, "Added MB", f"{runs[0][1]:,.0f}, {runs[1][1]:,.0f}")
    record(name, "Ctrl-C", f"{runs[1][2]:.2f} s")


@pytest.mark.parametrize("line", COMMANDS)
@pytest.mark.filterwarnings("ignore::nlpcore.DataWarning")
def test_command(record, inputs, line, monkeypatch):
    monkeypatch.setenv("NLPCORE_THREADS", "1")
    job, peaks = line.replace("{", "").replace("}", ""), []
    for size, each in zip(SIZES, inputs, strict=True):
        command = Command(NLPCORE, *(argument(each, word) for word in line.split()))
        record(f"`{job}`", f"{size:,}", duration(timed(command)[0]))
        peaks.append(command.peak / 1e6)
    record(f"`{job}`", "Peak MB", f"{peaks[1]:,.0f}, {peaks[2]:,.0f}")


def argument(inputs, word):
    name = word.strip("{}")
    if name in (word, "out"):
        return inputs.folder / "out.nlpc" if word == "{out}" else word
    return inputs.file(name) if isinstance(getattr(inputs, name), list) else inputs.saved(name)
