"""Stage 2, third part: decide which cells hold a brick, by drawing the guess and comparing it with the view.

A cell's own colour is not enough. From an angle, the side of one brick and the studs of another can fill
most of the gap between them. A drawing has those too.
"""

import colorsys
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.resources.lego_tasks import Bitmap, trim
from cloudletbench.traces.lego.geometry import CELL_HEIGHT_MM, CELL_WIDTH_MM
from cloudletbench_backends.lego.board import Points
from cloudletbench_backends.lego.grid import STEPS, Grid
from cloudletbench_backends.lego.surface import Mask, Plane, Surface

WHITE, GREEN, YELLOW, RED, BLUE, BLACK = range(1, 7)

# Degrees of hue. The gaps between them hold skin, and mixtures of two bricks.
_HUES = {RED: (-35, 16), YELLOW: (32, 76), GREEN: (92, 182), BLUE: (194, 265)}


def name_colour(colour: Plane) -> tuple[int, bool]:
    """The digit of the brick colour nearest to one relative to the board, and whether to rely on it."""
    blue, green, red = map(float, colour[:3])
    # Restoring the contrast can push a channel below zero, which does not change the hue.
    floor = min(blue, green, red)
    hue, _, chroma = colorsys.rgb_to_hsv(red - floor, green - floor, blue - floor)
    lightness = (blue + green + red) / 3
    saturation = chroma / max(floor + chroma, 0.05)
    if lightness > 0.8 and saturation < 0.33:
        return WHITE, lightness > 1.1 and saturation < 0.28
    if chroma < 0.25:
        return BLACK, lightness < 0.55 and chroma < 0.21
    outside = {
        digit: abs((hue * 360 - (low + high) / 2 + 180) % 360 - 180) - (high - low) / 2
        for digit, (low, high) in _HUES.items()
    }
    digit = min(outside, key=outside.__getitem__)
    return digit, outside[digit] <= 0 and chroma > 0.29 and saturation > 0.38


Digits = NDArray[np.uint8]

_SIDE, _STUD = 7, 14  # Added to a digit in a drawing.
_USUAL_SIDE_SHADE, _STUD_SHADE = 0.42, 0.85
_DOTS_WEIGHT = 0.4
_DOTS_MISFIT = 0.55 / _DOTS_WEIGHT  # Dots that are all missing count as this much wrong colour.
# What averaging over a dot pitch, and the camera, do to an edge.
_SOFT_ACROSS = np.convolve(np.ones(5) / 5, (0.25, 0.5, 0.25))
_SOFT_DOWN = np.convolve(np.array([0.6, 1, 1, 1, 0.6]) / 4.2, (0.2, 0.6, 0.2))
_MOST_SWEEPS = 4
_STIFFNESS = 400


@dataclass(frozen=True)
class Explanation:
    bitmap: Bitmap
    explained: float
    """How much of the view's squared difference from a bare board the drawing accounts for."""
    doubt: float
    """For the least certain cell, how far the view leans to the other answer: 0 not at all, 0.5 as much."""
    misfit: float
    """For the worst cell, the distance between the view's colour and the drawing's."""
    colours_clear: bool
    refine: Callable[[], "Explanation"]
    """Tries again, with the grid and the shade of the sides moved to agree better with the view."""


def explain(
    surface: Surface, silhouette: Mask, grid: Grid, side: Points, shade: float = _USUAL_SIDE_SHADE
) -> Explanation:
    """`side` leads, in the view, from a brick's face to where the brick meets the board."""
    dots = np.zeros_like(surface.chroma) if surface.dots is None else surface.dots
    seen = np.dstack([grid.upright(surface.colour), np.clip(grid.upright(dots), 0, 1) * _DOTS_WEIGHT])
    board = np.array([1, 1, 1, 0 if surface.dots is None else _DOTS_WEIGHT], np.float32)
    coverage = _cell_means(grid.upright(silhouette.astype(np.float32)), STEPS)
    colours = _cell_means(seen, 2)
    candidates, clear = np.zeros(coverage.shape, np.uint8), np.zeros(coverage.shape, np.bool_)
    for cell in zip(*np.nonzero(coverage > 0.25), strict=True):
        candidates[cell], clear[cell] = name_colour(colours[cell])
    digits = candidates * (clear & (coverage > 0.7))
    faces = _face_colours(colours, candidates, digits)
    painter = _Painter(board, faces, grid.in_steps(side), shade)
    digits, drawing, doubt = _settle(seen, painter, digits, candidates)
    error = seen - drawing
    cell_errors = np.sqrt(np.abs(_cell_means(np.square(error), 6)[coverage > 0.05]))
    colour_misfit, dots_misfit = cell_errors[:, :3].mean(axis=1), _DOTS_MISFIT * cell_errors[:, 3]

    def refine() -> Explanation:
        lighter = _Painter(board, faces, painter.side, shade + 1).paint(digits) - drawing
        closer_shade = shade + float(_dot(error, lighter).sum() / (_dot(lighter, lighter).sum() + 1))
        return explain(
            surface, silhouette, _align(grid, seen, drawing), side, min(max(closer_shade, 0.15), 0.8)
        )

    return Explanation(
        bitmap=trim(["".join(map(str, row)) for row in digits]),
        explained=float((_dot(seen - board, seen - board) - _dot(error, error)).sum()) * grid.step_area,
        doubt=doubt,
        misfit=float(np.maximum(colour_misfit, dots_misfit).max(initial=0)),
        colours_clear=bool(clear[digits > 0].all()),
        refine=refine,
    )


def _face_colours(colours: Plane, candidates: Digits, digits: Digits) -> Plane:
    """The colours of the drawing, taken from the view."""
    faces = np.zeros((_SIDE, 4), np.float32)
    for digit in set(candidates[candidates > 0].tolist()):
        examples = colours[(digits if (digits == digit).any() else candidates) == digit, :3]
        # Sides are darker than faces, so the lighter half of the examples are the true ones.
        by_lightness = examples[examples.sum(axis=1).argsort()]
        faces[digit, :3] = by_lightness[0 if digit == BLACK else len(examples) // 2 :].mean(axis=0)
    return faces


class _Painter:
    def __init__(self, board: Plane, faces: Plane, side: Points, shade: float) -> None:
        self._palette = np.concatenate([faces, faces * shade, faces * _STUD_SHADE])
        self._palette[0] = board
        self.side = side
        shares = np.linspace(1, 0, int(np.abs(side).max() / 3) + 1, endpoint=False)
        self._side_shifts = [np.rint(side * share).astype(int) for share in shares]

    def paint(self, digits: Digits) -> Plane:
        faces = digits.repeat(STEPS, axis=1).repeat(STEPS, axis=0)
        drawing = np.zeros_like(faces)
        for right, down in self._side_shifts:
            _overlay(drawing, faces, _SIDE, right, down)
        studs = faces.copy()
        studs.reshape(len(studs), -1, STEPS)[..., [0, 1, -2, -1]] = 0
        _overlay(drawing, studs, _STUD, 0, -2 if self.side[1] < 2.5 else -1)
        _overlay(drawing, faces, 0, 0, 0)
        sharp = self._palette.take(drawing, axis=0)
        soft = np.asarray(cv2.sepFilter2D(sharp, -1, _SOFT_ACROSS, _SOFT_DOWN), np.float32)
        # Dots need a whole pitch of bare board to show, so they fade faster near an edge than colours do.
        soft[..., 3] *= soft[..., 3] / _DOTS_WEIGHT
        return soft


def _overlay(drawing: Digits, layer: Digits, offset: int, right: int, down: int) -> None:
    height, width = layer.shape
    source = layer[max(-down, 0) : height - max(down, 0), max(-right, 0) : width - max(right, 0)]
    target = drawing[max(down, 0) : height - max(-down, 0), max(right, 0) : width - max(-right, 0)]
    np.copyto(target, source + offset, where=source > 0)


def _settle(
    seen: Plane, painter: _Painter, digits: Digits, candidates: Digits
) -> tuple[Digits, Plane, float]:
    """Adds and removes bricks while that brings the drawing closer. Cells two apart are tried at once."""
    rows, columns = np.indices(digits.shape)
    groups = [(candidates > 0) & (rows % 2 * 2 + columns % 2 == group) for group in range(4)]
    groups = [group for group in groups if group.any()]
    y = np.clip(((rows + 0.5) * STEPS + painter.side[1] / 2).astype(int), 0, seen.shape[0] - 1)
    x = np.clip(((columns + 0.5) * STEPS + painter.side[0] / 2).astype(int), 0, seen.shape[1] - 1)

    def around_cells(values: Plane) -> Plane:
        means = cv2.blur(values, (2 * STEPS - 2,) * 2, borderType=cv2.BORDER_CONSTANT)
        return np.asarray(means[y, x], np.float32)

    drawing = painter.paint(digits)
    doubts: list[float] = []
    for group in groups * _MOST_SWEEPS:
        change = painter.paint(np.where(group, candidates - digits, digits)) - drawing
        leaning = around_cells(_dot(seen - drawing, change)) / (around_cells(_dot(change, change)) + 1e-6)
        flips = group & (leaning > 0.5)
        if flips.any():
            digits = np.where(flips, candidates - digits, digits)
            drawing = painter.paint(digits)
            doubts = []
        doubts.append(float(np.where(flips, 1 - leaning, leaning)[group].max()))
        if len(doubts) == len(groups):
            return digits, drawing, max(doubts)
    return digits, drawing, 0.5


def _align(grid: Grid, seen: Plane, drawing: Plane) -> Grid:
    """One Gauss-Newton step for a shift, a turn and a stretch each way."""
    mean = (seen + drawing) / 2
    across, down = (cv2.Sobel(mean, -1, *order, scale=1 / 8)[1::2, 1::2] for order in ((1, 0), (0, 1)))
    centre = (np.array(seen.shape[1::-1]) - 1) / 2
    y, x = np.ogrid[1 : seen.shape[0] : 2, 1 : seen.shape[1] : 2]
    x, y = (x - centre[0])[..., None], (y - centre[1])[..., None]
    aspect = CELL_HEIGHT_MM / CELL_WIDTH_MM
    effects = np.stack([across, down, down * x / aspect - across * y * aspect, across * x, down * y]).reshape(
        5, -1
    )
    # A small model says little about its size, which the board has already given.
    normal = effects @ effects.T + np.diag([1e-3, 1e-3, 1, _STIFFNESS, _STIFFNESS])
    *shift, turn, wider, taller = np.linalg.solve(normal, effects @ (drawing - seen)[1::2, 1::2].ravel())
    wider, taller = np.clip([wider, taller], -0.03, 0.03)
    change = np.array([(wider, turn / aspect), (-turn * aspect, taller)])
    corner = grid.corner + (np.clip(shift, -3, 3) - centre @ change) @ grid.axes / STEPS
    return replace(grid, corner=corner, axes=grid.axes + change @ grid.axes)


def _dot(first: Plane, second: Plane) -> Plane:
    return np.asarray(cv2.transform(first * second, np.ones((1, 4))), np.float32)


def _cell_means(upright: Plane, size: int) -> Plane:
    """The mean of a square of `size` steps in the middle of each cell."""
    return np.asarray(cv2.blur(upright, (size, size)), np.float32)[STEPS // 2 :: STEPS, STEPS // 2 :: STEPS]
