import os
import subprocess
import sys

import numpy as np
import pytest

from nlpcore.lm.smoothing import _smoothing

from support import ROOT, random_corpus, run


def environment(target):
    return os.environ | {"NLPCORE_SIMD": target}


@pytest.mark.parametrize("target", ["avx2", "baseline", "scalar"])
def test_kernel_tests_pass_on_the_portable_paths(target):
    code = "from nlpcore.core import _simd; print(_simd.TARGET, end='')"
    chosen = subprocess.check_output([sys.executable, "-c", code], env=environment(target)).decode()
    if (target, chosen) == ("avx2", "baseline"):
        pytest.skip("needs AVX2")
    assert chosen == target
    tests = ["text/test_tokenizer.py", "formats/test_lines.py", "lm/test_scoring.py"]
    tests += ["lm/test_kenlm_binaries.py::test_scores_match_the_recorded_ones"]
    tests += ["core/test_encoding.py"]
    tests += ["text/test_vocabulary.py::test_similar_words_of_every_length_stay_apart"]
    tests += ["hmm/test_hmm.py", "similarity/test_neighbors.py", "graph", "stored"]
    tests += ["curation/test_signals.py::test_random_texts_are_measured_like_the_reference"]
    tests += ["classify/test_fasttext.py::test_probabilities_equal_a_naive_reference"]
    tests += ["classify/test_linear.py::test_the_solver_reaches_the_minimum_that_scikit_learn_does"]
    command = [sys.executable, "-m", "pytest", "-q", *(ROOT / "tests" / name for name in tests)]
    done = subprocess.run(command, env=environment(target), capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode()


def test_every_target_writes_the_same_bytes(tmp_path):
    text = "\n".join(random_corpus(0, 3000, 500, 30)).encode()
    outputs = set()
    for target in ("", "baseline", "scalar"):
        run("lm", "train", "-o", tmp_path / f"{target}m", stdin=text, env=environment(target))
        outputs.add((tmp_path / f"{target}m").read_bytes())
    assert len(outputs) == 1


def test_a_bad_setting_is_named():
    assert "NLPCORE_SIMD" in run("lm", "train", "-o", "-", env=environment("mmx")).stderr


def test_log10_is_accurate_to_the_float():
    rng = np.random.default_rng(0)
    values = np.concatenate([10 ** rng.uniform(-300, 300, 9999), rng.uniform(0.5, 2, 9999), [1]])
    np.testing.assert_allclose(_smoothing.log10(values), np.log10(values), rtol=6.1e-8)
