"""Puts a label beside each mark of a scatter plot, where it covers no other."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from cloudletbench_analysis.report.charts import canvas
from cloudletbench_analysis.report.charts.canvas import MUTED, Style

Place = tuple[float, float]

_HEIGHT, _MARK_RADIUS = 9.5, 4.5
"""Like all lengths here, in points."""
_DISTANCES = (7, 15, 25, 36, 48, 62, 78)
_DEGREES = (35, 0, 90, 145, 180, -35, -145, -90, 60, 120, -60, -120)
"""In order of preference."""
_COVERS_A_LABEL, _CROSSES_A_LINE = 1000, 30
"""As bad as being that much further from its mark."""


def label_marks(
    figure: Figure,
    axes: Axes,
    labels: Sequence[tuple[Place, str, Style]],
    marks: Sequence[Place],
    lines: Sequence[Sequence[Place]],
) -> None:
    """Places are in the data's units. The first labels choose first, and the figure must be complete."""
    canvas.lay_out(figure)
    scale = 72 / figure.dpi

    def in_points(place: Place) -> Place:
        x, y = axes.transData.transform(place) * scale
        return float(x), float(y)

    frame = Bbox(axes.bbox.get_points() * scale)
    spots = [Bbox([spot, spot]).padded(_MARK_RADIUS) for spot in map(in_points, marks)]
    strokes = [_dots(*pair) for line in lines for pair in itertools.pairwise(map(in_points, line))]
    dots = np.concatenate([np.empty((0, 2)), *strokes])
    written: list[Bbox] = []
    for place, text, style in labels:
        x, y = anchor = in_points(place)
        width = canvas.text_width(text) * (1.15 if style.get("weight") == "bold" else 1)
        others = [spot for spot in spots if not spot.contains(x, y)]
        # Between marks that touch, only a line says whose label it is.
        is_crowded = any(0.5 < math.dist(anchor, in_points(mark)) < 2 * _MARK_RADIUS for mark in marks)
        _, distance, box, end = min(
            (
                (
                    distance + order / 4 + _trouble(box, anchor, end, frame, [*written, *others], dots),
                    distance,
                    box,
                    end,
                )
                for order, distance, box, end in _candidates(
                    anchor, width, _DISTANCES[1:] if is_crowded else _DISTANCES
                )
            ),
            key=lambda candidate: candidate[0],
        )
        written.append(box.padded(1.5))
        # Held by the side that faces the mark, since the viewer's font may be narrower.
        side = "left" if box.x0 >= end[0] - 1 else "right" if box.x1 <= end[0] + 1 else "center"
        offset = end[0] - x, (box.y0 + box.y1) / 2 - y
        at: Style = {"textcoords": "offset points", "in_layout": False, "zorder": 7}
        axes.annotate(text, place, offset, ha=side, va="center", **at, **style)
        if distance > _DISTANCES[0]:
            leader = {"arrowstyle": "-", "color": MUTED, "lw": 0.4, "shrinkA": 1, "shrinkB": _MARK_RADIUS}
            axes.annotate("", place, (end[0] - x, end[1] - y), arrowprops=leader, **at)
            dots = np.concatenate([dots, _dots(anchor, end)])


def _candidates(
    anchor: Place, width: float, distances: Sequence[float]
) -> Iterator[tuple[int, float, Bbox, Place]]:
    """Each with the place on its edge that faces the mark."""
    for distance, (order, degrees) in itertools.product(distances, enumerate(_DEGREES)):
        right, up = (round(way(math.radians(degrees)), 3) for way in (math.cos, math.sin))
        x, y = anchor[0] + distance * right, anchor[1] + distance * up
        left, bottom = x + width * (np.sign(right) - 1) / 2, y + _HEIGHT * (np.sign(up) - 1) / 2
        yield order, distance, Bbox.from_bounds(left, bottom, width, _HEIGHT), (x, y)


def _trouble(
    box: Bbox, anchor: Place, end: Place, frame: Bbox, taken: Sequence[Bbox], dots: np.ndarray
) -> float:
    is_inside = frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1)
    covered = box.count_overlaps(taken) + 2 * (not is_inside)
    leader = _dots(anchor, end)[3:]
    crossed = bool(box.padded(1).count_contains(dots)) + 2 * sum(
        bool(b.count_contains(leader)) for b in taken
    )
    # Next to another mark, it could be taken for that one's.
    return float(
        _COVERS_A_LABEL * covered + _CROSSES_A_LINE * crossed + 3 * box.padded(4).count_overlaps(taken)
    )


def _dots(start: Place, end: Place) -> np.ndarray:
    return np.linspace(start, end, 2 + int(math.dist(start, end) / 2))
