"""The calls that decoders make."""

import heapq
from functools import partial

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.interop import kenlm as look_alike

kenlm = pytest.importorskip("kenlm")


def base_scores(module, model, sentences):
    total, score, state, after = 0, model.BaseScore, module.State(), module.State()
    for words in sentences:
        model.BeginSentenceWrite(state)
        for word in words:
            total += score(state, word, after)
            state, after = after, state
    return total


def sentence_scores(module, model, sentences):
    return sum(map(model.score, sentences))


@pytest.mark.parametrize("file", ["probing", "arpa"])
@pytest.mark.parametrize("call", ["score", "score of two words", "BaseScore"])
def test_look_alike(race, setup, file, call):
    texts = [line.split() for line in setup.test[:20_000]]
    if call != "BaseScore":
        texts = [" ".join(words if call == "score" else words[:2]) for words in texts]
    loop = base_scores if call == "BaseScore" else sentence_scores
    ours = partial(loop, look_alike, look_alike.Model(getattr(setup, file)), texts)
    peers = {
        name: partial(loop, kenlm, m, texts) for name, m in setup.kenlms(setup.probing).items()
    }
    job = f"Look-alike's {call}, {file} file"
    np.testing.assert_allclose(*race(job, setup.name, ours, peers), 1e-6)


def test_next_words(race, setup):
    model, peer = nc.load(setup.nlpc), setup.kenlm(setup.probing)
    words = [word for word in model.vocabulary_ if word != "<s>"]
    contexts = [line.split()[: index % 9] for index, line in enumerate(setup.test[:100])]
    model.next_words()  # builds the index

    def scan(context):
        state, after = kenlm.State(), kenlm.State()
        peer.BeginSentenceWrite(state)
        for word in context:
            peer.BaseScore(state, word, after)
            state, after = after, state
        score = peer.BaseScore
        return heapq.nlargest(10, [score(state, word, after) for word in words])

    ours, theirs = race(
        "`next_words`, 100 contexts",
        setup.name,
        lambda: [model.next_words(["<s>", *context]) for context in contexts],
        {"KenLM in a loop": lambda: list(map(scan, contexts))},
        2,
    )
    np.testing.assert_allclose([[logprob for _, logprob in row] for row in ours], theirs, 0, 1e-4)
