"""What the fuzzer feeds: each parser that we wrote, and then the kernels that trust its result.

A target takes any bytes. It returns, or raises ValueError; anything else is a fault.
"""

import json
import struct
from collections.abc import Callable
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from unittest import mock

import numpy as np
import xxhash

import nlpcore as nc
from nlpcore.core import modelfile
from nlpcore.core.arrays import read_only
from nlpcore.core.strings import Strings
from nlpcore.core.workspace import Workspace
from nlpcore.curation.dedup import frames
from nlpcore.curation.dedup.ids import IdTable
from nlpcore.curation.signals import clean_lines
from nlpcore.formats.records.base import Needs
from nlpcore.formats.runner import Task, Verdict, write_judged
from nlpcore.formats.shards import shards_of
from nlpcore.similarity.matching import partners
from nlpcore.similarity.sketches import Sketcher

import fasttext_models
from kinds import CHINESE, KINDS, QUERIES, TEXTS, made, results
from piece_models import BYTES, USER_DEFINED, field, one_rule, piece_model
from support import STORED, wet_record


class Target(NamedTuple):
    run: Callable  # of the bytes, and a path with no suffix that it may write to
    seeds: Callable  # of that path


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
        with _allowing(ValueError):
            use()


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


_FORGED = list(KINDS)
_EDIT = struct.Struct("<BHHB")
_NUMBERS = [0, 1, 2, 3, -1, -2, 7, 33, 255, 256, 2**16, 2**24, 2**31 - 1, 2**31, 2**32, 2**63 - 1]
_VALUES = [*_NUMBERS, 0.5, 1e300, float("nan"), float("inf"), None, True, "", "char", [], [1], {}]
_TYPES = ["<u1", "<i1", "<u2", "<i2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8", "|b1"]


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
    for edit in _EDIT.iter_unpack(data[1 : 1 + min((len(data) - 1) // _EDIT.size, 8) * _EDIT.size]):
        _apply(metadata, arrays, *edit)
    # AddressSanitizer sees the ends of arrays on the heap, but not within a mapping.
    contents = modelfile.Contents(metadata, [read_only(array.copy()) for array in arrays])
    with mock.patch.object(modelfile, "read", return_value=contents):
        model = nc.load(file)
    with _allowing(Exception):  # a forged model may fail in any way, but not in a kernel
        results(name, model)


def _apply(metadata, arrays, action, which, where, what):
    action %= 8
    if action < 2 or not arrays:
        slots = list(_slots(metadata))
        (parent, key), (other, other_key) = slots[which % len(slots)], slots[where % len(slots)]
        value = other[other_key] if action else _VALUES[what % len(_VALUES)]
        parent[key] = json.loads(json.dumps(value))
        return
    array = arrays[which % len(arrays)].copy()
    if action == 2:
        array = (
            array.ravel().view(np.uint8)[: array.nbytes // 8 * 8].view(_TYPES[what % len(_TYPES)])
        )
    elif action == 3:
        rows = [0, 1, len(array) - 1, len(array) + 1, 2 * len(array), where % 64][what % 6]
        array = np.resize(array, (max(rows, 0), *array.shape[1:]))
    elif action == 4:
        array = [array.ravel(), array.T.copy(), array[None], array[..., :-1].copy()][what % 4]
    elif array.size and action == 5:
        array.ravel().view(np.uint8)[where % array.nbytes] = what
    elif array.size:
        value = np.array(_VALUES[what % (len(_NUMBERS) + 4)]).astype(array.dtype)
        array.ravel()[where % array.size if action == 6 else slice(where % array.size, None)] = (
            value
        )
    arrays[which % len(arrays)] = array


def _slots(value):
    """Each place in some JSON, as a container and a key."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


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
            *(bytes([kind]) + _EDIT.pack(5, kind, 9, 1) for kind in range(len(_FORGED))),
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
