import random

import numpy as np
import pytest

import nlpcore as nc

from support import train

ODD = [
    "",
    " \n",
    "今天天气很好，温度２３．５度。",
    "Ångström\x07 naïve\r\n1,024.5 µm",
    "z😀q 😀",
    "<unk> </s>",
]


@pytest.fixture(scope="module")
def documents(prose):
    rng = random.Random(0)
    return ODD + ["\n".join(rng.sample(prose + ODD * 99, rng.randint(1, 9))) for _ in range(200)]


@pytest.fixture(scope="module")
def arpa(prose, pieces_file, tmp_path_factory):
    """As CCNet builds one: on the pieces as strings, so it knows some unknown ones too."""
    tokenizer = nc.SentencePiece(pieces_file, "ccnet")
    path = tmp_path_factory.mktemp("model") / "en.arpa"
    train([tokenizer.tokenize(line) for line in prose[:5000] + ODD[:-1]], 4).save(path)
    return path


def test_perplexity_is_over_words_and_lines(model):
    lines = ["w0 w1", "", "w2"]
    expected = 10 ** -(model.score_batch(lines).sum() / (3 + 3))
    found = model.document_perplexity(["\n".join(lines), "\r\n".join(lines), "", ["w0", "w1"]])
    singles = [model.evaluate([text]).perplexity for text in ("", "w0 w1")]
    assert found.tolist() == pytest.approx([expected, expected, *singles])


def test_pieces_are_those_of_sentencepiece(pieces_file, documents):
    peer = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_file=str(pieces_file))
    assert list(nc.Corpus.from_texts(documents, pieces_file)) == peer.encode_as_pieces(documents)


def assert_same(model, documents, expected):
    # The peers sum in float32 and round to one decimal.
    np.testing.assert_allclose(model.document_perplexity(documents), expected, 1e-4, 0.05)


def test_ccnets_own_numbers(arpa, pieces_file, documents):
    steps = pytest.importorskip("cc_net.perplexity")
    tokenize = steps.MultiSentencePiece({"en": pieces_file}, "raw", normalize=True)
    score = steps.DocLM({"en": arpa}, "tokenized", normalize=False)
    documents = [
        text for text in documents if text.strip()
    ]  # it gives an empty document no perplexity
    results = [score.do(tokenize.do({"raw": text, "language": "en"})) for text in documents]
    model = nc.NgramModel.load(arpa, tokenizer=nc.SentencePiece(pieces_file, "ccnet"))
    assert_same(model, documents, [result["perplexity"] for result in results])


def test_datatroves_own_numbers(arpa, pieces_file, documents):
    peer = pytest.importorskip("datatrove.utils.perplexity").KenlmModel("", "")
    peer._model = pytest.importorskip("kenlm").Model(str(arpa))
    peer.tokenizer._model = pytest.importorskip("sentencepiece").SentencePieceProcessor(
        str(pieces_file)
    )
    model = nc.NgramModel.load(arpa, tokenizer=nc.SentencePiece(pieces_file, "datatrove"))
    assert_same(model, documents, list(map(peer.get_perplexity, documents)))


def test_the_pieces_travel_with_a_model_file_but_not_with_arpa(prose, pieces_file, tmp_path):
    model = train(prose[:500], tokenizer=pieces_file)
    for name in ("m.nlpc", "m.arpa"):
        model.save(tmp_path / name)
    assert nc.load(tmp_path / "m.nlpc").score("the statement") == model.score("the statement")
    assert "▁" not in model.sample(prompt="the statement", random_state=0)[0]
    with pytest.raises(nc.ModelFileError, match="tokenizer="):
        nc.NgramModel.load(tmp_path / "m.arpa")


def test_another_file_is_no_sentencepiece_model(model_file):
    pytest.importorskip("sentencepiece")
    with pytest.raises(nc.ModelFileError, match="not a SentencePiece model"):
        nc.SentencePiece(model_file)


def test_forgetting_the_pieces_draws_a_warning(arpa):
    with pytest.warns(nc.DataWarning, match="SentencePiece"):
        nc.NgramModel.load(arpa).document_perplexity(["the statement"])
