"""What the fuzzer feeds: each parser that we wrote, and then the kernels that trust its result.

A target takes any bytes. It returns, or raises ValueError; anything else is a fault.
"""

import bz2
import copy
import gzip
import json
import lzma
import re
from collections.abc import Callable
from contextlib import closing, contextmanager
from functools import cache
from itertools import islice
from typing import NamedTuple
from unittest import mock

import numpy as np
import xxhash

import nlpcore as nc
from nlpcore.classify.labelled import read_labelled
from nlpcore.core import modelfile
from nlpcore.core.arrays import read_only
from nlpcore.core.packing import zstd
from nlpcore.core.strings import Strings
from nlpcore.core.workspace import Workspace
from nlpcore.curation.dedup import frames
from nlpcore.curation.dedup.ids import IdTable
from nlpcore.curation.signals import clean_lines
from nlpcore.formats.records.base import Needs
from nlpcore.formats.runner import Task, Verdict, write_judged
from nlpcore.formats.shards import shards_of
from nlpcore.formats.unpacking import read_blocks
from nlpcore.similarity.matching import partners
from nlpcore.similarity.sketches import Sketcher

import fasttext_models
from forging import EDIT, apply_edit
from kinds import CHINESE, KINDS, QUERIES, TEXTS, made, results
from piece_models import BYTES, USER_DEFINED, field, one_rule, piece_model
from support import STORED, wet_record


class Target(NamedTuple):
    run: Callable  # of the bytes, and a path with no suffix that it may write to
    seeds: Callable  # of that path
    needs: tuple[str, ...] = ()  # the modules of extras


def feed(target, data, path):
    """Whether the data was accepted."""
    with _allowing(ValueError):
        target.run(data, path)
        return True
    return False


@contextmanager
def _allowing(kind):
    """But not a failed bounds check, which loading may have reworded."""
    try:
        yield
    except kind as error:
        if "Out of bounds on buffer access" in str(error):
            raise


@contextmanager
def _refusing_nothing():
    try:
        yield
    except ValueError as error:
        raise AssertionError("no text is an error here") from error


def _written(data, path, suffix=""):
    """A new file, as the last one may still be mapped."""
    path = path.with_suffix(suffix)
    path.unlink(missing_ok=True)
    path.write_bytes(data)
    return path


def _saved(model, path, *options):
    model.save(path, *options)
    return path.read_bytes()


def _language_model(data, path):
    model = nc.NgramModel.load(_written(data, path))
    results("probing", model)
    with _allowing(ValueError):  # a probing file cannot list its n-grams
        results("hashed", model.compact(4))


def _graph(data, path):
    for options in {}, {"directed": False, "header": False}, {"adjacency": True}:
        with _allowing(ValueError):
            ranks = nc.pagerank(nc.Graph.read(_written(data, path), **options))
            assert abs(ranks.sum() - 1) < 1e-6


def _dictionaries(data, path):
    text = CHINESE + data.decode(errors="ignore")[:60]
    for suffix in ".txt", ".csv":
        with _allowing(ValueError):
            segmenter = nc.Segmenter.from_dictionary(file := _written(data, path, suffix))
            segmenter.load_dictionary(file, force=len(data) % 2)
            assert "".join(segmenter.cut(text)) == text
    file = _written(data, path, ".txt")
    for use in (
        lambda: nc.PinyinDecoder(file).decode("xian ren " + text),
        lambda: nc.SpellingCorrector().fit(file).correct("teh kat " + text),
        lambda: nc.NoisyChannel(file, made("hashed")).decode("le chat " + text),
        lambda: nc.Tagger().fit(nc.read_tagged(file)).tag(text),
        lambda: nc.LinearClassifier().fit_stream(file, character_ngrams=(1, 3)).classify(text),
    ):
        with _allowing((ValueError, FileNotFoundError)):  # Rime's tables may import others.
            use()


def _tables(data, path):
    file, words = _written(data, path, [".txt", ".csv", ".tsv"][len(data) % 3]), made("words")
    for use in (
        lambda: read_labelled(nc.read_texts(file), "label"),
        lambda: nc.SpellingCorrector().fit(TEXTS, file).correct("teh kat"),
        lambda: nc.align_vectors(words, words, file),
        lambda: words.evaluate_similarity(file),
        lambda: words.evaluate_analogies(file),
        lambda: nc.keywords(TEXTS[1], idf=file),
        lambda: nc.TfidfVectorizer(stop_words=file).fit(TEXTS),
        lambda: nc.TfidfVectorizer(vocabulary=file).fit(TEXTS),
        lambda: nc.NgramCounts(vocabulary=file).fit(TEXTS),
        lambda: list(nc.read_tagged(file)),
        lambda: nc.Graph.read(file),
    ):
        with _allowing(ValueError), nc.config(bad_records="skip" if len(data) % 2 else "stop"):
            use()


def _compressed(data, path):
    """Blocks of any size have the same content, up to the same damage."""
    file, contents = _written(data, path), []
    for size in 1 << 16, 1 << 18:
        content = bytearray()
        with _allowing(ValueError), closing(read_blocks(file, size)) as blocks:
            for block in islice(blocks, 2 * _MOST_UNPACKED // size):
                content += block
        contents.append(content[:_MOST_UNPACKED])
    assert contents[0] == contents[1]


def _compressed_files(path):
    text = "\n".join(TEXTS).encode()
    long_frame, skipped_frame = zstd.compress(text * 4000), b"\x50\x2a\x4d\x18\2\0\0\0ab"
    return [
        gzip.compress(text, mtime=0) * 2,
        bz2.compress(text) * 2,
        (lzma.compress(text, preset=0) + bytes(4)) * 2,
        skipped_frame + zstd.compress(text),
        long_frame * 2 + zstd.compress(text),
    ]


def _search(data, path):
    """The first line is a query. Any others are added to an index, and some deleted again."""
    query, *texts = data.decode(errors="ignore").split("\n", 12)
    with _refusing_nothing():
        index = copy.copy(made("segments")) if texts else made("segments")
        for number, text in enumerate(texts):
            index.upsert([text], [number % 5], fields={"title": [text[:9]]}, quality=[number])
        for syntax in False, True:
            hits = index.search(query, 99, syntax=syntax)
            assert len(hits) == index.count(query, syntax=syntax)
            best = index.search(query, 2, syntax=syntax)
            assert [hit.id for hit in best] == [hit.id for hit in hits[:2]]
            for hit in best:
                explained = index.explain(query, hit.id, syntax=syntax)
                assert np.isclose(explained.score, hit.score, rtol=1e-4)
                index.snippet(query, hit.text, 20, syntax=syntax)
            index.suggest(query, syntax=syntax), index.complete(query, syntax=syntax)


def _filters(data, path):
    """The JSON is a filter, and the fields of a document too."""
    if not isinstance(where := json.loads(data), dict):
        return
    index = copy.copy(made("segments"))
    with _allowing((ValueError, TypeError)):
        index.add(["cat"], fields=[where], quality=[1])
        [index.count_by(field) for field in where]
    with _allowing(TypeError):
        assert len(index.search("cat", 99, where=where)) == index.count("cat", where=where)


def _recipe(data, path):
    # Without these, a recipe can name no function, no URL and no file outside its folder.
    if re.search(rb"[/\\:~]|\.\.", data):
        return
    fields = {"language": ["en", "de", None, "en"], "score": [1, -2.5, 3, 3]}
    with _allowing(OSError):
        recipe = nc.Recipe.read(_written(data, path, ".toml"))
        columns = recipe.apply([*QUERIES[:3], f"{TEXTS[1]}.\n{CHINESE}"], fields)
        assert {len(column) for column in columns.values()} == {4}


def _recipes(path):
    made("linear").save(path.with_name("topic.nlpc"))
    made("hashed").save(path.with_name("en.nlpc"))
    path.with_name("items.jsonl").write_text('{"id": "q", "text": "the dog sat on the cat"}\n')
    steps = [
        'kind="classifier"\nmodel="topic.nlpc"\nname="a"\nlabels=["pets"]\nmin=0.5',
        'kind="rules"\npreset="c4"\nmin={words=2}\nmax={words=inf}\nadd=["words"]',
        'kind="rules"\npreset="gopher-quality"\nstop_words=["the"]\nshort_line_length=9',
        'kind="perplexity"\nmodel="{}.nlpc"\nby="language"\ngroups.en={max=99}\nbuckets=[30,60]',
        'kind="threshold"\nfield="score"\npercentiles=[25,100]\nmissing="keep"',
        'kind="overlap"\ntexts=[{file="items.jsonl"}]\nn=3\nmin_words=2\naction="mark"',
    ]
    seeds = [f"[[step]]\n{step}\n".encode() for step in steps]
    return [*seeds, b"".join(seeds[3:])]


def _site(data, path):
    """The bytes are a crawl, an HTTP response in one, or a page in a folder."""
    if data.startswith(b"HTTP"):
        data = wet_record("response", data)
    if data.startswith(b"WARC"):
        source = _written(data, path, ".warc")
    else:
        (source := path.with_name("site")).mkdir(exist_ok=True)
        for name in "index.html", "a.html", "b.md":
            (source / name).write_bytes(data)
    site = nc.read_site(source)
    with _refusing_nothing():
        site.index().search("cat")


def _sites(path):
    page = b"""<meta charset=gbk><base href="/"><title>A</title><meta name=robots content=all>
        <nav><a href="a.html#b">dog</a></nav><main><h1>cat</h1><a href="../b?c=%41">\xc3\xa8</a>"""
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=latin-1\r\n"
    moved = b"HTTP/1.1 301 Moved\r\nLocation: /1\r\n\r\n"
    return [
        page,
        head + b"Content-Encoding: zstd\r\n\r\n" + zstd.compress(page),
        head + b"Transfer-Encoding: chunked\r\n\r\n3\r\ncat\r\n0\r\n\r\n",
        wet_record("response", moved) + wet_record("response", head + b"\r\n" + page, 1),
    ]


def _vectors(data, path):
    table = nc.WordVectors.load(_written(data, path), errors="skip" if len(data) % 2 else "strict")
    table.most_similar(next(iter(table)))
    table.save(path.with_suffix(".vec"))


def _tokenizers(data, path):
    text = data.decode(errors="ignore")
    for tokenizer in _all_tokenizers():
        tokens = tokenizer.tokenize(text)
        assert all(tokens)
        if isinstance(tokenizer, nc.Analyzer):
            tokenizer.placed(Strings([text])), tokenizer.located(text)
    for segmenter in nc.Segmenter.pretrained(), made("segmenter"), made("word-lattice"):
        assert "".join(tokens := segmenter.cut(text)) == text
        assert segmenter.cut_batch([text]) == [tokens]
        segmenter.cut(text, "search"), segmenter.cut(text, "all")
    made("pinyin").decode(text), made("spelling").correct(text), made("tagger").tag([text])
    nc.near_duplicates([text, text[1:]])
    nc.text_signals([text]), clean_lines(Strings([text]))
    for suffix in ".txt", ".jsonl", ".csv", ".tsv":
        with _allowing(ValueError):
            made("characters").score_batch(_written(data, path, suffix))


def _shipped_models(data, path):
    text = data.decode(errors="ignore")[:300]
    with _refusing_nothing():
        assert "".join(word for word, _ in nc.tag(text)) == text
        nc.segment(text, "fine"), nc.keywords(text), nc.keywords(text, method="textrank")
        decoder, corrector = _shipped_decoders()
        decoder.decode(text), decoder.candidates(text[:12], 3), corrector.correct(text)


@cache
def _shipped_decoders():
    return nc.PinyinDecoder(fuzzy=True), nc.SpellingCorrector.pretrained()


def _documents(data, path):
    """Semicolons part the documents, which are compared with each other."""
    texts = data.decode(errors="ignore").split(";")
    with _refusing_nothing():
        nc.text_signals(texts), clean_lines(Strings(texts)), nc.deduplicate(texts, 0.5)
        for loose in False, True:
            assert len(nc.without_repeated_lines(texts, loose=loose)) == len(texts)
    nc.Recipe([{"kind": "overlap", "items": texts[:2], "n": 3}]).apply(texts)


@cache
def _all_tokenizers():
    kinds = [("whitespace", None), ("char", "ccnet"), ("char+space", "datatrove")]
    analyzers = [nc.Analyzer(unspaced=unspaced) for unspaced in ("characters", "words")]
    analyzers.append(nc.Analyzer(fold=True, identifiers=True))
    return [*(nc.Tokenizer(*kind) for kind in kinds), *analyzers, made("analyzer")]


def _records(data, path):
    """JSONL or WET is read, and written back with another text and a nested field."""

    def judge(batch, first):
        return Verdict({"a.b.c": [first] * batch.size}, texts=Strings(batch.text_list()[::-1]))

    source = _written(data, path, suffix := ".wet" if data.startswith(b"W") else ".jsonl")
    task = Task(Needs("text", ["a.0", "url"], {"a.b.c": int}), judge, None)
    for target in (path.with_name(f"copy{x}") for x in (suffix, ".parquet")):
        with shards_of(nc.read_texts(source, bad_records="skip"), target, False) as shards:
            (outcome,) = write_judged(shards, [task])
        assert len(list(nc.read_texts(target))) == outcome.written


def _pieces(data, path):
    text = " ".join([*TEXTS, CHINESE, "áb  <b>▁ abab", data.decode(errors="ignore")[:200]])
    with _allowing(ImportError):  # The bytes may name a kind of model that needs the library.
        tokenizer = nc.SentencePiece(data)
        tokens = tokenizer.tokenize(text)
        assert all(tokens)
        assert tokenizer.tokenize(text) == tokens
        tokenizer.join(tokens)


def _piece_models(path):
    pieces = [("▁", -2), ("a", -2), ("▁a", -3), ("ab", -1), ("生命", -4), ("<b>", 0, USER_DEFINED)]
    rule = one_rule("á".encode(), b"a ")
    return [
        piece_model(pieces),
        piece_model(pieces, field(24, True), rule, one_rule(b"a", b"")),
        piece_model(pieces + BYTES, field(35, True), rule + field(4, False)),
    ]


def _fasttext(data, path):
    results("fasttext", nc.LinearClassifier.load(_written(data, path)))


def _fasttext_models(path):
    options = [{"width": 2}, {"loss": 4, "width": 16, "labels": 2, "buckets": 3}]
    options += [{"loss": 1, "width": 1, "is_quantised": True, "is_pruned": True}]
    return [bytes(fasttext_models.Model(**some)) for some in options]


_MOST_UNPACKED = 1 << 20
_FORGED = list(KINDS)


def _model_file(data, path):
    """Damage never gets past the checksums, so the bytes are mostly edits to make before them."""
    if data.startswith(modelfile.MAGIC[:1]):
        with (file := _written(b"", path)).open("wb") as stream:
            body = memoryview(data[:24] + len(data).to_bytes(8, "little") + data[32:])
            modelfile._write_checksummed(stream, [body], True)
        nc.load(file)
        return
    name = _FORGED[sum(data[:1]) % len(_FORGED)]
    metadata, arrays = modelfile.read(file := next(STORED.glob(f"v*/{name}.nlpc")))
    for edit in EDIT.iter_unpack(data[1 : 1 + min((len(data) - 1) // EDIT.size, 8) * EDIT.size]):
        apply_edit(metadata, arrays, *edit)
    # AddressSanitizer sees the ends of arrays on the heap, but not within a mapping.
    contents = modelfile.Contents(metadata, [read_only(array.copy()) for array in arrays])
    with mock.patch.object(modelfile, "read", return_value=contents):
        model = nc.load(file)
    with _allowing(Exception):  # a forged model may fail in any way, but not in a kernel
        results(name, model)


def _texts(*texts):
    return lambda path: [text.encode() for text in texts]


def _saved_sketches(data, path):
    """The digest is made to fit, so that the damage reaches the frames."""
    sketcher = Sketcher.checked()
    saved = frames.saved_frames(_written(data + xxhash.xxh3_64_digest(data), path), sketcher)
    partners([x.frame for x in saved * 2], sketcher, Workspace())
    ids = IdTable(saved, Workspace())
    [ids[row] for row in range(sum(x.records for x in saved))]


def _sketches_seeds(path):
    texts, sketcher = Strings([*TEXTS, "", " ".join(TEXTS)]), Sketcher.checked()
    ids = frames.Ids(*texts.to_arrays())
    frames.save(path, sketcher, [frames.packed(sketcher.sketches(texts), ids)])
    return [path.read_bytes()[:-8]]


TARGETS = {
    "sketches": Target(_saved_sketches, _sketches_seeds),
    "arpa": Target(
        _language_model,
        lambda path: [_saved(made(n), path.with_suffix(".arpa")) for n in ("hashed", "characters")],
    ),
    "kenlm": Target(
        _language_model, lambda path: [f.read_bytes() for f in sorted(STORED.glob("kenlm/*.bin"))]
    ),
    "model": Target(
        _model_file,
        lambda path: [
            *(bytes([kind]) + EDIT.pack(5, kind, 9, 1) for kind in range(len(_FORGED))),
            (STORED / "v1" / "hashed.nlpc").read_bytes()[:-8],
        ],
    ),
    "fasttext": Target(_fasttext, _fasttext_models),
    "pieces": Target(_pieces, _piece_models),
    "records": Target(
        _records,
        lambda path: [
            rb'{"text": "a\n\u732b\ud83d\ude00", "a": {"b": null, "\u0030": [1, -2.5e3, NaN]}}',
            b'{"url": true, "text": null}\r\n\n{"a": {"b": {}}, "text": "\xc3\xa9", "c": [{}]}\n',
            b"".join(
                wet_record(kind, b"a\nb") for kind in ("warcinfo", "conversion", "conversion")
            ),
        ],
        ("pyarrow",),
    ),
    "compressed": Target(_compressed, _compressed_files),
    "recipes": Target(_recipe, _recipes),
    "sites": Target(_site, _sites, ("selectolax", "w3lib", "warcio")),
    "search": Target(
        _search,
        _texts(
            '+"the c"* -ran title:dog pg_du* teh',
            "「生命」 研究",
            'C++ "a.b c" caf\nC++ a.b c\nthe Café\n國語 a_b\n\ncat cat cat',
        ),
    ),
    "filters": Target(
        _filters,
        _texts(
            '{"year": {"$gte": 2003, "$lt": "2020"}, "tags": ["a", 1, null]}',
            '{"day": {"$gt": "2020-01-03T10:00+01:00"}, "year": {"$ne": 2.5}}',
        ),
    ),
    "tables": Target(
        _tables,
        _texts(
            'Title\n\nword1;word2;score\ncat;dog;0,5\n"pet";tax;1 200\n',
            'sep=,\r\nlabel,text\r\na,"the\ncat"\r\nb,dog\r\n',
            "# a comment\n#ai\t5\ncat\t50%\nTotal\t5.5\n",
            ": animals\ncat dog pet the | a comment\n",
            "# global.columns = FORM UPOS\ndog\tNOUN\n\n",
            ";P;Q\nP;0;2\nQ;1;0\n",
            "% sym unweighted\n1 2 {'weight': 3}\n",
        ),
    ),
    "shipped": Target(
        _shipped_models,
        _texts(
            "总理李强会见欧阳修，2020年5月 iPhone's",
            "wo ai china, xi'an lv4 zhg 9426 shan",
            "Teh quickbrown fox isn't do ne, O'Neil.",
        ),
    ),
    "documents": Target(
        _documents,
        _texts(
            "Home\n- the cat sat on it...\n# 1;HOME\n- the cat sat on it.[1]\n\n{ 2;",
            f"{CHINESE}。\nไทยไทย Straße;{CHINESE}\nSTRASSE lorem ipsum",
        ),
    ),
    "edges": Target(
        _graph,
        _texts(
            "# SNAP\n0\t1\n1\t2\n2\t0\n3\t1\n",
            'source,target,weight\r\na,"b, c",0.5\r\nb,a,2e1\r\n',
            "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1.5\n3 1 2\n",
            "a b c\nb\nc a\n",
        ),
    ),
    "dictionaries": Target(
        _dictionaries,
        _texts(
            "研究 40 n\n云原生\nBlue Sky认证 200 nz\n生命 0\n",
            "word,count\nthe,900\ncat,5\n",
            "---\nname: x\n...\n西安\txi an\t5\n人\tren2\t9\n",
            "---\ncolumns:\n  - code\n  - text\nimport_tables: []\n...\nren\t人\n\t人人\n",
            "le chat\tthe cat\t0.5\n",
            "the/DET dog/NOUN\n",
            "__label__a the cat\n__label__b __label__a 研究 __label__c\n",
            "1\tdog\tdog\tNOUN\tNN\t_\t0\troot\t_\t_\n\n",
        ),
    ),
    "vectors": Target(
        _vectors, lambda path: [_saved(made("words"), path, f) for f in ("text", "binary", "glove")]
    ),
    "tokenizers": Target(
        _tokenizers,
        _texts(
            "\n".join([*TEXTS, *QUERIES]),
            CHINESE
            + "12.5% a@b.cn http://x.cn/y привет 👩‍👧 e\u0301 İß ＡＢ カタカナ ไทย xi'an lǜ4 9426",
            '{"text": "a\\u732b"}\n{"text": null}\n',
            'id,text\r\n1,"a ""b""\nc"\r\n',
        ),
    ),
}
