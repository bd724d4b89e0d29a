from itertools import combinations

import numpy as np
import pytest

import nlpcore as nc
from nlpcore import plot

pytest.importorskip("matplotlib")


def crowded_vectors(count):
    """Tight groups of words of many lengths, some with the very same vector."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4, 8))[np.arange(count) % 4] + rng.normal(0, 0.03, (count, 8))
    rows[:20:4] = rows[0]
    return nc.WordVectors([f"{'word' * (1 + i % 3)}{i}" for i in range(count)], rows)


@pytest.mark.parametrize(("count", "dpi"), [(2, 100), (50, 100), (50, 300), (120, 130)])
def test_labels_stay_apart_and_inside(count, dpi):
    vectors = crowded_vectors(count)
    words = list(vectors.words)
    figure = plot.word_map(vectors, words + words[:1])
    figure.set_dpi(dpi)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert sorted(label.get_text() for label in axes.texts) == sorted(words)
    boxes = [label.get_window_extent() for label in axes.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(axes.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_every_colour_has_a_legend():
    vectors = crowded_vectors(20)
    words = list(vectors.words)
    alignment = nc.align_vectors(vectors, vectors, [(word, word) for word in words])
    model = nc.NgramModel(1, "laplace").fit(["the cat sat"])
    figures = plot.two_languages(alignment, words[:5]), plot.surprisal(model, "the emu")
    legends = [[text.get_text() for text in figure.legends[0].texts] for figure in figures]
    assert legends == [["source words", "translations"], ["known word", "unknown word"]]
