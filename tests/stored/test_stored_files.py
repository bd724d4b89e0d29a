"""Files that released versions saved must keep opening. Never write these again: add a folder."""

from pathlib import Path

import pytest

import nlpcore as nc

V1 = Path(__file__).with_name("v1")


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("hashed", [-1.707681, -3.734054]),
        ("compact", [-1.707681, -3.734054]),
        ("quantised", [-1.807253, -3.734054]),
        ("characters", [-0.778151, -15.889196]),
    ],
)
def test_version_1_models(name, scores):
    assert nc.load(V1 / f"{name}.nlpc").score_batch(["the cat ran", "an emu sat"]) == pytest.approx(
        scores, abs=1e-5
    )


def test_version_1_counts_and_corpus():
    assert nc.load(V1 / "counts.nlpc").most_common(1, order=2) == [(("<s>", "the"), 2)]
    assert nc.load(V1 / "corpus.nlpc")[2] == ["a", "cat", "ran"]
