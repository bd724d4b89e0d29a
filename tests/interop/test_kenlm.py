import copy
import pickle
import re
import sys

import numpy as np
import pytest

from nlpcore.interop import kenlm

from support import ROOT, train


@pytest.fixture
def arpa(model, tmp_path):
    model.save(tmp_path / "m.arpa")
    return tmp_path / "m.arpa"


def walk(module, model, text, bos):
    state, results = module.State(), []
    (model.BeginSentenceWrite if bos else model.NullContextWrite)(state)
    for word in [*text.split(), "</s>"]:
        after = module.State()
        full = model.BaseFullScore(state, word, after)
        results += [model.BaseScore(state, word, after), full.log_prob, full.ngram_length, full.oov]
        state = after
    return results


@pytest.mark.parametrize(
    ("bos", "eos"), [(True, True), (True, False), (False, True), (False, False)]
)
def test_every_call_agrees_with_kenlm(arpa, queries, bos, eos):
    real = pytest.importorskip("kenlm")
    ours, theirs = kenlm.Model(arpa), real.Model(str(arpa))
    assert (ours.order, ours.path, repr(ours)[:11]) == (
        theirs.order,
        theirs.path,
        repr(theirs)[:11],
    )
    for text in [*queries, "<unk> w0\xa0w1\tw2 今天天气很好我们出去玩吧"]:
        assert ours.score(text, bos, eos) == pytest.approx(theirs.score(text, bos, eos), abs=1e-4)
        assert ours.perplexity(text.encode()) == pytest.approx(theirs.perplexity(text), rel=1e-5)
        np.testing.assert_allclose(
            *(list(m.full_scores(text, bos, eos)) for m in (ours, theirs)), 1e-6
        )
        np.testing.assert_allclose(
            walk(kenlm, ours, text, bos), walk(real, theirs, text, bos), 1e-6
        )
    for word in ("w0", b"w1", "zebra", "<unk>", "<s>"):
        assert (word in ours) == (word in theirs)


def test_states_hash_compare_copy_and_pickle(arpa):
    model, one, two = kenlm.Model(arpa), kenlm.State(), kenlm.State()
    model.BeginSentenceWrite(one)
    assert one != two
    assert (one < two) != (two < one)
    for twin in (copy.copy(one), copy.deepcopy(one), pickle.loads(pickle.dumps(one))):
        assert (twin, hash(twin)) == (one, hash(one))
        assert model.BaseScore(twin, "w0", twin) == model.score("w0", eos=False)
        assert twin != one


def test_loading_as_ccnet_does_and_failing_as_kenlm_does(model, model_file, tmp_path):
    config = kenlm.Config()
    config.load_method, config.arpa_complain = 2, kenlm.ARPALoadComplain.NONE
    loaded = pickle.loads(pickle.dumps(kenlm.LanguageModel(str(model_file), config)))
    assert loaded.score("w0 w1") == model.score("w0 w1")
    (tmp_path / "text").write_text("no model")
    for name in ("text", "absent"):
        with pytest.raises(OSError, match=name):
            kenlm.Model(tmp_path / name)


def test_pyctcdecode_decodes_to_the_same_text(monkeypatch, prose, tmp_path):
    pytest.importorskip("kenlm")
    package = pytest.importorskip("pyctcdecode")
    lines = [
        " ".join(w for w in line.lower().split() if w.isascii() and w.isalpha()) for line in prose
    ]
    (model := train(lines[:4000], 4)).save(path := tmp_path / "m.arpa")
    labels, rng = ["", *" abcdefghijklmnopqrstuvwxyz"], np.random.default_rng(0)
    sounds = []
    for line in [line for line in lines[4000:] if len(line) > 30][:8]:
        frames = [index for letter in line for index in (labels.index(letter), 0)]
        sounds.append(
            rng.normal(0, 1.4, (len(frames), len(labels))) + 6 * np.eye(len(labels))[frames]
        )

    def decode(decoder):
        return [decoder.decode(sound, beam_width=20) for sound in sounds]

    expected = decode(package.build_ctcdecoder(labels, str(path)))
    for name in ("pyctcdecode.decoder", "pyctcdecode.language_model"):
        monkeypatch.setattr(sys.modules[name], "kenlm", kenlm)
    assert decode(package.build_ctcdecoder(labels, str(path))) == expected
    assert decode(package.build_ctcdecoder(labels)) != expected

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "kenlm", sys.modules["kenlm"])  # The example replaces it.
    model.save("model.nlpc")
    page = (ROOT / "docs/switching.md").read_text("utf-8")
    exec(re.findall(r"# speech.py\n(.*?)```", page, re.S)[0], names := {})
    assert decode(names["decoder"]) == expected
