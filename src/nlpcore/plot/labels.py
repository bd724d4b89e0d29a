"""Labels beside the points of a map, placed so that none covers another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nlpcore.core.arrays import Float64s
from nlpcore.plot.figures import label_style

# Lengths are in points, which keep their proportions at any resolution.
_MARGIN = 1.5  # around a label
_DOT_RADIUS = 2.5
_NEAR = 4.0  # the least gap between a dot and its label
_FAR = 6.0  # the gap beyond which a line joins them
_LINE = {"color": "0.6", "linewidth": 0.6, "zorder": 0, "scalex": False, "scaley": False}

# Where a label's edge may lie from its dot, nearest first: rings of 24 directions.
_RINGS = np.outer(_NEAR * 1.2 ** np.arange(30), np.exp(2j * np.pi * np.arange(24) / 24)).ravel()
_EDGES = np.column_stack([_RINGS.real, _RINGS.imag])


def label_points(axes: Any, words: Sequence[str], points: Float64s) -> None:
    """Give each point its word, at the nearest free place. The figure's layout must be final.

    The most crowded points choose first, so that lines to far labels stay few and short.
    """
    in_points = 72 / axes.figure.dpi
    dots, frame = axes.transData.transform(points) * in_points, axes.bbox.extents * in_points
    taken = np.hstack([dots - _DOT_RADIUS, dots + _DOT_RADIUS])
    style = label_style(words) | {"textcoords": "offset points", "ha": "center", "va": "center"}
    crowding = np.exp(-np.linalg.norm(dots[:, None] - dots, axis=2) / 30).sum(1)
    for index in np.argsort(-crowding, kind="stable").tolist():
        label = axes.annotate(words[index], points[index], (0, 0), **style)
        half = label.get_window_extent().size * in_points / 2 + _MARGIN
        offsets = _EDGES + half * _EDGES / np.abs(_EDGES).max(1, keepdims=True)
        boxes = np.hstack([dots[index] + offsets - half, dots[index] + offsets + half])
        best = int(_clashes(boxes, taken, frame).argmin())
        label.set_position(offsets[best])
        taken = np.vstack([taken, boxes[best]])
        if abs(_RINGS[best]) > _FAR:
            edge = axes.transData.inverted().transform((dots[index] + _EDGES[best]) / in_points)
            axes.plot(*np.transpose([points[index], edge]), **_LINE)


def _clashes(boxes: Float64s, taken: Float64s, frame: Float64s) -> Float64s:
    """How many taken boxes each box covers, or infinity if it leaves the frame."""
    covers = (boxes[:, None, :2] < taken[:, 2:]) & (boxes[:, None, 2:] > taken[:, :2])
    is_inside = ((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:])).all(1)
    return np.where(is_inside, covers.all(2).sum(1), np.inf)
