"""Arrays and strs that kernels do not expect give the plain form's result, or a clear error."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import nlpcore as nc

from kinds import TEXTS, made, plain
from support import measures_memory, posix_only, quietly

COUNTS = np.array([[1, 0, 2, 0], [0, 3, 1, 1], [2, 2, 0, 0], [0, 1, 0, 4]])

OF_A_MATRIX = {
    "neighbours": lambda m: nc.CosineNeighbors().fit(m).query(m, 2),
    "k-means": lambda m: nc.KMeans(2).fit(m).transform(m),
    "levels": lambda m: nc.ThresholdClustering().fit_predict(m),
    "votes": lambda m: nc.NeighborsClassifier().fit(m, list("abab")).predict_proba(m),
    "centroids": lambda m: nc.CentroidClassifier().fit(m, list("abab")).similarities(m),
    "LSA": lambda m: nc.LSA(2).fit(m).singular_values_,
    "PLSA": lambda m: nc.PLSA(2, 3).fit(m).transform(m),
    "LDA": lambda m: nc.LDA(2, max_iter=3).fit(m).transform(m),
    "PageRank": nc.pagerank,
    "entropy": lambda m: (nc.info.entropy(m), nc.info.entropy(m, axis=1)),
    "divergence": lambda m: nc.info.js_divergence(m, COUNTS.T),
    "mutual information": nc.info.mutual_information,
    "capacity": lambda m: nc.info.channel_capacity(m).capacity,
}

OF_AN_ARRAY = OF_A_MATRIX | {
    "HMM tables": lambda m: nc.HMM.from_parameters(m[0] / 3, *[m / m.sum(1)[:, None]] * 2).score(
        [1]
    ),
    "HMM symbols": lambda m: (made("hmm").decode(m[0]), made("hmm").score_batch(m[::2])),
    "word vectors": lambda m: nc.WordVectors(list("abcd"), m).most_similar(m[1]),
    "edges": lambda m: nc.pagerank(nc.Graph.from_edges(m[0], m[1], m[2]), restart=m[3]),
    "corpus": lambda m: list(nc.Corpus(m[0], [0, 4], nc.Vocabulary(list("abc")))),
    "fingerprints": lambda m: (nc.hamming_pairs(m[1], 1), nc.hamming_search(m[1], 1, 1)),
    "quality": lambda m: nc.SearchIndex().fit(TEXTS[:4], quality=m[1]).search("cat")[0].score,
}


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "strided": lambda m: m.repeat(2, 1)[:, ::2],
    "reversed": lambda m: m[::-1, ::-1].copy()[::-1, ::-1],
    "by column": np.asfortranarray,
    "read-only": lambda m: np.broadcast_to(m, m.shape),
    "unaligned": unaligned,
    "big-endian": lambda m: m.astype(">i4"),
    "narrow": lambda m: m.astype(np.uint8),
}


@pytest.mark.parametrize("name", OF_AN_ARRAY)
def test_the_layout_of_an_array_does_not_matter(name):
    use = OF_AN_ARRAY[name]
    for form in FORMS.values():
        assert plain(use(form(COUNTS))) == pytest.approx(plain(use(COUNTS)), abs=1e-6)
    if name in OF_A_MATRIX:
        assert plain(use(unaligned(COUNTS.astype(np.float32)))) == pytest.approx(
            plain(use(COUNTS)), abs=1e-6
        )


@pytest.mark.parametrize("name", OF_AN_ARRAY)
@pytest.mark.parametrize("wrong", [COUNTS + 1j, COUNTS * np.nan, COUNTS.astype("M8[s]")])
def test_an_array_of_other_things_is_refused(name, wrong):
    with pytest.raises((TypeError, ValueError)):
        OF_AN_ARRAY[name](wrong)


def spoilt(form, part, change):
    matrix = form(COUNTS.astype(float))
    setattr(matrix, part, change(getattr(matrix, part)))
    return matrix


MALFORMED = [
    *(
        spoilt(form, *damage)
        for form in (sparse.csr_array, sparse.csc_matrix, sparse.bsr_array)
        for damage in [
            ("indices", lambda a: a + 2**30),
            ("indices", lambda a: a - 2**30),
            ("indptr", lambda a: a * 2**20),
            ("indptr", lambda a: a[:-1]),
            ("indptr", lambda a: a * 2**20 * (a < a[-1])),
            ("data", lambda a: a[:-1]),
        ]
    ),
    spoilt(sparse.coo_array, "row", lambda a: a + 2**30),
    spoilt(sparse.coo_array, "data", lambda a: a[:-1]),
    spoilt(sparse.lil_array, "data", lambda a: a[::-1] * 9),
]


@pytest.mark.parametrize("name", OF_A_MATRIX)
def test_a_malformed_sparse_matrix_is_refused(name):
    for matrix in MALFORMED:
        with pytest.raises(nc.InputError, match="malformed"):
            OF_A_MATRIX[name](matrix)


@pytest.mark.parametrize("name", OF_A_MATRIX)
def test_every_sparse_format_and_repeated_cells_give_one_result(name):
    use, rows = OF_A_MATRIX[name], sparse.csr_array(COUNTS)
    halves = rows.data.repeat(2) / 2, rows.indices.repeat(2), 2 * rows.indptr
    for matrix in [
        *map(rows.asformat, ["csc", "coo", "bsr", "dia", "lil", "dok"]),
        sparse.csr_array(halves),
    ]:
        assert plain(use(matrix)) == pytest.approx(plain(use(rows)), abs=1e-6)


OF_A_TEXT = {
    "score": lambda t: (made("hashed").score(t), made("hashed").next_words(t)),
    "n-grams": lambda t: nc.NgramModel(tokenizer="char").fit([t]).sample(2),
    "segment": lambda t: (nc.segment(t), made("segmenter").cut_batch([t])),
    "train a segmenter": lambda t: nc.Segmenter().fit([t]).cut(t),
    "tag_stream": lambda t: list(nc.Tagger.pretrained().tag_stream([t])),
    "pinyin": lambda t: made("pinyin").decode(t),
    "spelling": lambda t: made("spelling").correct(t),
    "channel": lambda t: made("channel").decode(t),
    "tag": lambda t: made("tagger").tag([t]),
    "collocations": lambda t: list(nc.Collocations(min_count=1).fit([t]).transform([t])),
    "statistics": lambda t: len(nc.discover_words([t] * 9)),
    "TF-IDF": lambda t: nc.TfidfVectorizer().fit_transform([t]),
    "search": lambda t: nc.SearchIndex().fit([t]).search(t)[0].text,
    "duplicates": lambda t: (nc.near_duplicates([t, t]), nc.simhash([t])),
    "topics": lambda t: nc.LDA(2, max_iter=1).fit([t]).top_words(),
    "embed": lambda t: made("words").embed([t]),
}


@pytest.mark.parametrize("name", OF_A_TEXT)
def test_nul_is_text_and_a_lone_surrogate_is_not(name):
    with quietly():
        assert plain(OF_A_TEXT[name]("the\0cat 研\0究 \0"))
        with pytest.raises(nc.InputError, match="surrogate"):
            OF_A_TEXT[name]("the cat\udc80 研究")


def test_the_calls_that_stand_in_for_jieba_take_any_str():
    text = "the\0cat\udc80 研究"
    assert "".join(word for word, _ in nc.tag(text)) == "".join(nc.segment(text)) == text
    for method in "tfidf", "textrank":
        assert dict(nc.keywords(text, method=method)).keys() == {"cat", "研究"}


@posix_only
def test_a_command_that_is_deaf_to_ctrl_c_still_ends_and_leaves_no_draft(tmp_path):
    code = """
import hashlib, os, signal, threading
from nlpcore.cli import interrupts
from nlpcore.core import files
interrupts.install()
with files.writing("out"):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGTERM)).start()
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # for many minutes
"""
    assert subprocess.call([sys.executable, "-c", code], cwd=tmp_path, timeout=100) == 130
    assert not list(tmp_path.iterdir())


@posix_only
def test_a_kill_during_a_save_leaves_the_old_file(tmp_path):
    made("hashed").save(path := tmp_path / "model.nlpc")
    before = path.read_bytes()
    code = """
import resource, signal, sys, nlpcore as nc
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
nc.Vocabulary(map(str, range(99_999))).save(sys.argv[1])
"""
    assert subprocess.call([sys.executable, "-B", "-c", code, path]) < 0
    assert path.read_bytes() == before
    assert sorted(file.stat().st_size for file in tmp_path.iterdir()) == [len(before), 9999]


PAST_A_LIMIT = r"""
import resource, pathlib, numpy as np, scipy.sparse, nlpcore as nc
def file(content):
    pathlib.Path("file").write_bytes(content)
    return "file"
wide = scipy.sparse.csr_array(([1.0], [0], [0, 1]), (1, 2**40))
used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + (1 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for call in [
    lambda: nc.NgramModel(33).fit(iter(lambda: "a b", 0)),
    lambda: nc.NgramModel.load(file(b"\\data\\\nngram 1=2000000000\n\n\\1-grams:\n-1\ta\n")),
    lambda: nc.HMM(10**6).fit([[0, 1]]),
    lambda: nc.HMM(2).fit([[0, 2**40]]),
    lambda: nc.Tagger().fit([[("a", str(tag)) for tag in range(10**5)]]),
    lambda: nc.LDA(10**6).fit(["a b"]),
    lambda: nc.LDA(2).fit(np.array([[2**40]])),
    lambda: nc.KMeans(10**9).fit(np.eye(2)),
    lambda: nc.CosineNeighbors().fit(wide),
    lambda: nc.LDA(2).fit(wide[:, : 2**30]),
    lambda: nc.Word2Vec(10**6).fit(iter(lambda: "a b", 0)),
    lambda: nc.WordVectors.load(file(b"999999999999 99999\na \0\0\0\0")),
    lambda: nc.WordVectors.load(file(b"10 " * 30_000_000)),
    lambda: nc.Graph.read(file(b"10 " * 30_000_000), weighted=True),
    lambda: nc.Graph.from_edges([0], [1], nodes=2**40),
    lambda: nc.TfidfVectorizer(ngram_range=(1, 10**6)).fit(["a"]),
    lambda: nc.Segmenter.from_dictionary({"字" * 10**6: 1}),
    lambda: nc.Segmenter.pretrained().candidates("字" * 10**7),
    lambda: nc.PinyinDecoder.pretrained().candidates("shi " * 10**6),
    lambda: nc.NoisyChannel({"a " * 10**6: {"b": 1}}, nc.NgramModel(1).fit(["b"])),
    lambda: list(nc.read_texts(file(b'text\n"' + b"a" * 70_000_000), format="csv")),
    lambda: nc.PinyinDecoder.pretrained().decode("shi " * 10**7),
    lambda: nc.Tagger().fit([[("a", "A")]]).tag("a " * 10**7),
    lambda: nc.SpellingCorrector().fit(["a"]).correct("a " * 10**7),
    lambda: nc.config(threads=10**6).__enter__(),
]:
    try:
        call()
    except ValueError:
        continue
    raise AssertionError(f"line {call.__code__.co_firstlineno} was not refused")
"""


@measures_memory
def test_input_past_a_limit_is_refused_in_little_memory(tmp_path):
    subprocess.run([sys.executable, "-W", "ignore", "-c", PAST_A_LIMIT], cwd=tmp_path, check=True)
