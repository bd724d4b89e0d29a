import os
import re
import subprocess
import sys

import numpy as np
import pytest

from nlpcore.lm.smoothing import _smoothing

from support import ROOT, random_corpus, run

# Tests that run on every target, and the kernels that each checks against a reference.
KERNEL_TESTS = {
    "text/test_tokenizer.py": "split_words",
    "core/test_encoding.py": "encode_utf8",
    "text/test_vocabulary.py::test_similar_words_of_every_length_stay_apart": "find_words",
    "formats/test_lines.py": "find_byte is_utf8",
    "terms/test_tfidf.py::test_ascii_takes_the_same_path_as_the_rest": "fold_ascii",
    "lm/test_scoring.py": "take_unigrams back_off take_found find_ngrams insert_ngrams",
    "lm/test_kenlm_binaries.py::test_scores_match_the_recorded_ones": "find_kenlm_ngrams",
    "core/test_simd.py::test_log10_is_accurate_to_the_float": "log10_floats",
    "hmm/test_hmm.py": "markov_forward markov_backward markov_viterbi markov_trace",
    "info/test_measures.py::test_agrees_with_scipy": "x_log_x",
    "graph": "read_integer_pairs",
    "search/test_index.py::test_the_best_documents_exactly": "scan_impacts",
    "similarity/test_neighbors.py": "screen_rows precise_dot squared_distance",
    "similarity/test_sketches.py": "min_hashes",
    "topics/test_sampler.py": "sample_topics",
    "topics/test_topics.py::test_a_plsa_step_is_naive_em": "pair_products sparse_times_dense",
    "embeddings/test_embeddings.py::test_steps_agree_with_the_formulas": (
        "target_products descend average_rows spread_change"
    ),
    "curation/test_signals.py::test_random_texts_are_measured_like_the_reference": (
        "mark_non_letters weighted_length find_phrase"
    ),
    "classify/test_fasttext.py::test_probabilities_equal_a_naive_reference": (
        "subword_rows sum_rows exponentials"
    ),
    "classify/test_linear.py::test_the_solver_reaches_the_minimum_that_scikit_learn_does": (
        "add_to_rows"
    ),
    "stored": "",
}


def environment(target):
    return os.environ | {"NLPCORE_SIMD": target}


def test_every_kernel_has_a_test():
    declared = re.findall(r"\(\*(\w+)\)\(", (ROOT / "csrc/simd/kernels.h").read_text())
    assert sorted(declared) == sorted(" ".join(KERNEL_TESTS.values()).split())


@pytest.mark.parametrize("target", ["avx2", "baseline", "scalar"])
def test_kernel_tests_pass_on_the_portable_paths(target):
    for reference in "gensim", "sklearn":  # The wheels are tested without them.
        pytest.importorskip(reference)
    code = "from nlpcore.core import _simd; print(_simd.TARGET, end='')"
    chosen = subprocess.check_output([sys.executable, "-c", code], env=environment(target)).decode()
    if (target, chosen) == ("avx2", "baseline"):
        pytest.skip("needs AVX2")
    assert chosen == target
    tests = [ROOT / "tests" / name for name in KERNEL_TESTS]
    command = [sys.executable, "-m", "pytest", "-q", *tests]
    done = subprocess.run(command, env=environment(target), capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode()


@pytest.mark.parametrize("command", [["lm", "train"], ["topics", "--iterations", 9]], ids=str)
def test_every_target_writes_the_same_bytes(tmp_path, command):
    text = "\n".join(random_corpus(0, 3000, 500, 30)).encode()
    outputs = set()
    for target in ("", "baseline", "scalar"):
        run(*command, "-o", tmp_path / f"{target}m", stdin=text, env=environment(target))
        outputs.add((tmp_path / f"{target}m").read_bytes())
    assert len(outputs) == 1


def test_a_bad_setting_is_named():
    assert "NLPCORE_SIMD" in run("lm", "train", "-o", "-", env=environment("mmx")).stderr


def test_log10_is_accurate_to_the_float():
    rng = np.random.default_rng(0)
    values = np.concatenate([10 ** rng.uniform(-300, 300, 9999), rng.uniform(0.5, 2, 9999), [1]])
    np.testing.assert_allclose(_smoothing.log10(values), np.log10(values), rtol=6.1e-8)
