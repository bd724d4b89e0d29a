"""Agreement with KenLM and with published figures."""

import numpy as np
import pytest

import nlpcore as nc

import reference
from support import data, data_lines, train


@pytest.mark.parametrize(("name", "prune"), [("kn3", None), ("kn3.prune011", [0, 1, 1])])
def test_kneser_ney_matches_lmplz(tmp_path, name, prune):
    nc.NgramModel(3, prune=prune).fit(data("lm/golden/golden.train.txt")).save(tmp_path / "m.arpa")
    ours = reference.parse_arpa(tmp_path / "m.arpa")
    theirs = reference.parse_arpa("\n".join(data_lines(f"lm/golden/golden.{name}.arpa")))
    assert ours.keys() == theirs.keys()
    np.testing.assert_allclose([ours[g] for g in theirs], list(theirs.values()), 0, 1e-5)


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("golden/golden.kn3", "golden/golden.test.txt"),
        ("golden/golden.kn3.prune011", "golden/golden.test.txt"),
        ("golden/golden.katz3", "golden/golden.test.txt"),
        ("kenlm_test/test", "kenlm_test/sentences.txt"),
        ("kenlm_test/test_nounk", "kenlm_test/sentences.txt"),
    ],
)
def test_scores_match_kenlms(name, texts):
    model, texts = nc.NgramModel.load(data(f"lm/{name}.arpa")), data_lines(f"lm/{texts}")
    rows = [line.split("\t") for line in data_lines(f"lm/{name}.scores.tsv")[1:]]
    np.testing.assert_allclose(model.score_batch(texts), [float(row[1]) for row in rows], 0, 1e-4)
    for text, (_, _, without_oov, tokens, oovs, lengths) in zip(texts, rows, strict=True):
        result = model.evaluate([text])
        assert result.logprob_without_oov == pytest.approx(float(without_oov), abs=1e-4)
        assert (result.tokens, result.oovs) == (int(tokens), int(oovs))
        assert "".join(str(score.length) for score in model.token_scores(text)) == lengths


@pytest.mark.parametrize(
    ("smoothing", "order", "perplexity"),
    [
        ("kneser-ney", 3, 148.28),
        ("kneser-ney", 5, 141.19),
        ("katz", 3, 165.23),
        ("katz", 5, 162.25),
    ],
)
def test_penn_treebank_perplexities(smoothing, order, perplexity):
    model = nc.NgramModel(order, smoothing).fit(data("lm/ptb/ptb.train.txt"))
    result = model.evaluate(data("lm/ptb/ptb.test.txt"))
    assert result.perplexity == pytest.approx(perplexity, abs=0.01)


def test_discounts_match_lmplz_where_it_departs_from_the_textbook():
    discounts = nc.NgramModel(3).fit(data("lm/ptb/ptb.train.txt")).discounts_
    np.testing.assert_allclose(discounts[0], [0.25656, 0.82888, 1.26492], 0, 1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"order": 1},
        {"order": 5},
        {"order": 4, "smoothing": "katz"},
        {"order": 3, "prune": [9, 9, 999]},
        {"order": 3, "tokenizer": "char+space"},
    ],
    ids=str,
)
def test_kenlm_reads_our_arpa(tmp_path, corpus, queries, options):
    kenlm = pytest.importorskip("kenlm")
    model = train(corpus, **options)
    model.save(tmp_path / "m.arpa")
    peer = kenlm.Model(str(tmp_path / "m.arpa"))
    for text in queries:
        theirs = list(peer.full_scores(" ".join(model.tokenizer_.tokenize(text))))
        ours = [(pytest.approx(s.logprob, abs=1e-5), *s[2:]) for s in model.token_scores(text)]
        assert theirs == ours
