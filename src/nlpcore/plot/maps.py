"""Words on the plane of their first two principal components."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nlpcore.core.arrays import Float32s
from nlpcore.core.errors import InputError
from nlpcore.embeddings.alignment import Alignment
from nlpcore.embeddings.word_vectors import WordVectors
from nlpcore.plot.figures import new_figure
from nlpcore.plot.labels import label_points
from nlpcore.terms.matrices import Dense

_ROOMY_WORDS = 40  # A map of more words grows in area with their number.
_MOST_LABELS = 500


def word_map(vectors: WordVectors, words: Sequence[str]) -> Any:
    """Draw words on a plane, with similar ones close together. The first 500 get labels."""
    words = list(dict.fromkeys(words))
    return _maps([_Group("words", words, _units(vectors, words))])


def two_languages(alignment: Alignment, words: Sequence[str]) -> Any:
    """Draw source words and their best translations side by side, on the same axes."""
    words = list(dict.fromkeys(words))
    translations = list(dict.fromkeys(alignment.translate(word, 1)[0][0] for word in words))
    source = _Group("source words", words, _units(alignment.source, words))
    target = _Group("translations", translations, _units(alignment.target, translations))
    return _maps([source, target])


class _Group(NamedTuple):
    name: str
    words: Sequence[str]
    rows: Float32s


def _maps(groups: Sequence[_Group]) -> Any:
    """A panel and a colour for each group. The first is the largest."""
    plane = _on_a_plane(np.vstack([group.rows for group in groups]))
    parts = np.split(plane, np.cumsum([len(group.words) for group in groups])[:-1])
    scale = math.sqrt(np.clip(len(groups[0].words), _ROOMY_WORDS, _MOST_LABELS) / _ROOMY_WORDS)
    figure = new_figure((3 + 5 * len(groups)) * scale, 6 * scale)
    panels = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    for number, (axes, group, points) in enumerate(zip(panels, groups, parts, strict=True)):
        axes.scatter(*points.T, s=16, color=f"C{number}", label=group.name)
        axes.margins(0.15, 0.1)
        axes.set(xticks=[], yticks=[], xlabel="first principal component")
    panels[0].set_ylabel("second principal component")
    if len(groups) > 1:
        figure.legend(loc="outside upper center", ncols=len(groups))
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # The labels are placed for this layout.
    for axes, group, points in zip(panels, groups, parts, strict=True):
        label_points(axes, group.words[:_MOST_LABELS], points[:_MOST_LABELS].astype(np.float64))
    return figure


def _units(vectors: WordVectors, words: Sequence[str]) -> Float32s:
    rows = np.array([vectors[word] for word in words], np.float32)
    return Dense(rows.reshape(len(words), vectors.matrix.shape[1])).unit().values


def _on_a_plane(rows: Float32s) -> Float32s:
    if min(rows.shape) < 2:
        raise InputError("a map needs at least two words and two dimensions")
    left, values, _ = np.linalg.svd(rows - rows.mean(0), full_matrices=False)
    return np.asarray(left[:, :2] * values[:2])
