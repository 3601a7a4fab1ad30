"""Stage 2, second part: lay a grid of brick-sized cells over the model."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cloudletbench.traces.lego.geometry import CELL_HEIGHT_MM, CELL_WIDTH_MM
from cloudletbench_backends.lego.board import PIXELS_PER_MM, Points
from cloudletbench_backends.lego.surface import Mask, Plane, Surface

STEPS = 10
"""Pixels along each side of a cell, in a picture that a grid has set upright."""

_CELL = np.array([CELL_WIDTH_MM, CELL_HEIGHT_MM]) * PIXELS_PER_MM


@dataclass(frozen=True)
class Grid:
    corner: Points
    """Where the first upright pixel is in the view."""
    axes: Points
    """The moves in the view to the next column and to the next row."""
    columns: int
    rows: int

    def upright(self, image: Plane, outside: int = cv2.BORDER_REPLICATE) -> Plane:
        matrix = np.column_stack([self.axes.T / STEPS, self.corner])
        size = (self.columns * STEPS, self.rows * STEPS)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(image, matrix, size, flags=flags, borderMode=outside), np.float32)

    def in_steps(self, move: Points) -> Points:
        return move @ np.linalg.inv(self.axes) * STEPS

    @property
    def step_area(self) -> float:
        return float(abs(np.linalg.det(self.axes))) / STEPS**2


@dataclass(frozen=True)
class _Fit:
    score: float
    angle: float
    grid: Grid


def fit_grid(
    surface: Surface, silhouette: Mask, side: Points, magnification: float
) -> tuple[Grid, Grid | None]:
    """The grid whose cells are most nearly of one colour each, and a sideways one if that fits as well."""
    left, top, width, height = cv2.boundingRect(silhouette.astype(np.uint8))
    window = np.s_[max(top - 4, 0) : top + height + 4, max(left - 4, 0) : left + width + 4]
    origin = np.array([window[1].start, window[0].start])
    features = _features(surface.colour[window], _face_weights(silhouette, side)[window])
    outline = cv2.convexHull(cv2.findNonZero(silhouette[window].astype(np.uint8))).reshape(-1, 2)

    def fit(angle: float, scale: float = magnification) -> _Fit:
        return _fit_position(features, outline.astype(np.float64), angle, scale)

    def best(*fits: _Fit) -> _Fit:
        return max(fits, key=lambda candidate: candidate.score)

    def in_view(found: _Fit) -> Grid:
        return replace(found.grid, corner=found.grid.corner + origin)

    found = fit(_edge_angle(features))
    for turn in (5, 2.5):
        found = best(found, fit(found.angle - turn), fit(found.angle + turn))
    # Boards are printed at slightly different sizes.
    if max(width, height) > 5 * _CELL[0]:
        found = best(found, fit(found.angle, magnification * 0.97), fit(found.angle, magnification * 1.03))
    sideways = fit(found.angle + 90)
    return in_view(found), in_view(sideways) if sideways.score > found.score else None


def _face_weights(silhouette: Mask, side: Points) -> Plane:
    """Half where the bricks' sides should be. That is enough to go by, and does no harm if they are not."""
    faces = silhouette.copy()
    for share in (0.5, 1.0):
        right, down = np.rint(side * share).astype(int)
        faces &= np.roll(silhouette, (-down, -right), axis=(0, 1))
    return np.asarray(0.5 * silhouette + 0.5 * faces, np.float32)


def _features(colour: Plane, weights: Plane) -> Plane:
    """Zero off the model, and about equally far apart for any two colours."""
    blue, green, red = np.moveaxis(colour, 2, 0)
    planes = [
        np.full_like(weights, 0.7),
        (blue + green + red) / 3 - 0.8,
        0.7 * (red - green),
        0.7 * ((red + green) / 2 - blue),
    ]
    return np.asarray(np.dstack(planes) * weights[..., None], np.float32)


def _edge_angle(features: Plane) -> float:
    """The direction that most edges share, give or take a right angle."""
    soft = cv2.GaussianBlur(features, (0, 0), 1.2)
    gradient = cv2.Scharr(soft, -1, 1, 0) + 1j * cv2.Scharr(soft, -1, 0, 1)
    squared = gradient * gradient
    return float(np.degrees(np.angle((squared * squared / (np.abs(squared) + 1e-6)).sum())) / 4)


def _fit_position(features: Plane, outline: Points, angle: float, scale: float) -> _Fit:
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    axes = np.array([(cosine, sine), (-sine, cosine)]) * (_CELL * scale)[:, None]
    in_cells = outline @ np.linalg.inv(axes)
    low, high = in_cells.min(axis=0), in_cells.max(axis=0)
    columns, rows = np.ceil(high - low + 1).astype(int)
    trial = Grid((low - 0.5) @ axes, axes, columns, rows)
    # The least variance within cells is the greatest sum of their squared means.
    means = cv2.blur(
        trial.upright(features, cv2.BORDER_CONSTANT), (STEPS, STEPS), borderType=cv2.BORDER_CONSTANT
    )
    energy = cv2.transform(means * means, np.ones((1, 4)))
    scores = energy.reshape(rows, STEPS, columns, STEPS).sum(axis=(0, 2))
    down, right = np.unravel_index(scores.argmax(), scores.shape)
    first = low - 1 + np.array([right, down]) / STEPS
    first -= np.ceil(first - low + 0.3)
    columns, rows = np.ceil(high - first + 0.3).astype(int)
    return _Fit(float(scores.max()) * scale**2, angle, Grid(first @ axes, axes, columns, rows))
