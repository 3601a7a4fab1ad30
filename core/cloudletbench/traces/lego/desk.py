"""Paints the desk from above: our own board art, a tray of loose bricks and a cable."""

from collections.abc import Mapping

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike, NDArray

from cloudletbench.traces.lego import geometry

Colour = tuple[float, float, float]
"""Blue, green and red, from 0 to 255."""

BRICK_COLOURS: Mapping[str, Colour] = {
    "1": (232, 236, 236),
    "2": (66, 128, 12),
    "3": (36, 196, 236),
    "4": (36, 30, 190),
    "5": (176, 88, 20),
    "6": (36, 34, 32),
}
TRAY_CENTRE = (400.0, -40.0)

_PIXELS_PER_MM = 2
_LEFT, _TOP, _RIGHT, _BOTTOM = -340, -300, 760, 200
DESK_TO_MM = np.array([[1 / _PIXELS_PER_MM, 0, _LEFT], [0, 1 / _PIXELS_PER_MM, _TOP], [0, 0, 1]])

_PAPER, _INK = (222, 225, 225), (40, 40, 40)
_SURFACES = ((196, 200, 202), (168, 190, 208), (190, 184, 176), (150, 172, 196))
_BITS = 4


def paint_desk(random: np.random.Generator) -> MatLike:
    size = ((_RIGHT - _LEFT) * _PIXELS_PER_MM, (_BOTTOM - _TOP) * _PIXELS_PER_MM)
    grain = random.normal(1, 0.015, (60, 12, 1)) * _SURFACES[random.integers(len(_SURFACES))]
    desk = cv2.resize(grain.astype(np.uint8), size)
    _paint_cable(desk, random)
    _paint_tray(desk, random)
    _paint_board(desk)
    # The camera's pixels are larger than these, and unsoftened dots would shimmer.
    return cv2.GaussianBlur(desk, (3, 3), 0.6)


def _pixels(points: ArrayLike) -> NDArray[np.int32]:
    return np.asarray(np.rint((np.asarray(points) - (_LEFT, _TOP)) * _PIXELS_PER_MM * 2**_BITS), np.int32)


def _box(desk: MatLike, centre: ArrayLike, size: ArrayLike, colour: Colour, angle: float = 0) -> None:
    cosine, sine = np.cos(angle), np.sin(angle)
    corners = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]) * np.asarray(size)
    outline = corners @ np.array([(cosine, sine), (-sine, cosine)]) + np.asarray(centre)
    cv2.fillConvexPoly(desk, _pixels(outline), colour, cv2.LINE_8, _BITS)


def _paint_board(desk: MatLike) -> None:
    card = np.array([geometry.CARD_WIDTH_MM, geometry.CARD_HEIGHT_MM])
    _box(desk, (0, 0), card + 2 * geometry.BORDER_MM, _INK)
    _box(desk, (0, 0), card, _PAPER)
    radius = round(geometry.DOT_DIAMETER_MM / 2 * _PIXELS_PER_MM * 2**_BITS * 0.8)  # Smoothing adds the rest.
    for row, column in np.ndindex(geometry.DOT_ROWS, geometry.DOT_COLUMNS):
        place = np.array([column - (geometry.DOT_COLUMNS - 1) / 2, row - (geometry.DOT_ROWS - 1) / 2])
        x, y = _pixels(place * geometry.DOT_PITCH_MM)
        cv2.circle(desk, (int(x), int(y)), radius, _INK, cv2.FILLED, cv2.LINE_AA, _BITS)
    for side in (-1, 1):
        for index, digit in enumerate("5432"):
            _box(desk, (side * (card[0] / 2 - 2.5), side * (index - 1.5) * 6), (5, 6), BRICK_COLOURS[digit])


def _paint_tray(desk: MatLike, random: np.random.Generator) -> None:
    angle = random.uniform(-0.25, 0.25)
    for size, colour in (
        ((290, 220), (120, 124, 128)),
        ((282, 212), (205, 208, 210)),
        ((250, 180), (96, 124, 150)),
    ):
        _box(desk, TRAY_CENTRE, size, colour, angle)
    for _ in range(170):
        centre = TRAY_CENTRE + random.uniform(-1, 1, 2) * (105, 68)
        brick = (geometry.CELL_WIDTH_MM * random.integers(1, 5), geometry.CELL_HEIGHT_MM)
        blue, green, red = np.array(BRICK_COLOURS[str(random.integers(1, 7))]) * random.uniform(0.7, 1)
        turn = random.uniform(0, np.pi)
        _box(desk, centre + np.array([1, 3]), brick, (blue * 0.4, green * 0.4, red * 0.4), turn)
        _box(desk, centre, brick, (blue, green, red), turn)


def _paint_cable(desk: MatLike, random: np.random.Generator) -> None:
    along = np.linspace(0, 1, 300)
    loops = 2 * np.pi * (random.uniform(4, 7) * along + random.random())
    path = np.column_stack([-300 + 600 * along + 45 * np.cos(loops), -185 + 35 * np.sin(loops)])
    cv2.polylines(desk, [_pixels(path)], False, (34, 32, 32), 4 * _PIXELS_PER_MM, cv2.LINE_AA, _BITS)
