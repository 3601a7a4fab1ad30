"""Stage 2, first part: measure a view of the board against the board itself, whatever the light.

Averaging over exactly one dot pitch turns the bare board into an even grey. Dividing by that grey takes
out exposure, colour cast and shadows, and leaves white bricks lighter than the board and black ones darker.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench.traces.lego.geometry import DOT_COLUMNS, DOT_PITCH_MM, DOT_ROWS
from cloudletbench_backends.lego.board import PIXELS_PER_MM, VIEW_SIZE, Board

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]

PITCH = round(DOT_PITCH_MM * PIXELS_PER_MM)
_WIDTH, _HEIGHT = VIEW_SIZE
_MARGIN_X = (_WIDTH - (DOT_COLUMNS - 1) * PITCH) // 2 + 2
_MARGIN_Y = (_HEIGHT - (DOT_ROWS - 1) * PITCH) // 2 + 2
FIELD = np.zeros((_HEIGHT, _WIDTH), np.bool_)
"""Where the board has nothing but dots. Its corners may carry a logo or text."""
FIELD[_MARGIN_Y:-_MARGIN_Y, _MARGIN_X + 3 * PITCH : -_MARGIN_X - 3 * PITCH] = True
FIELD[6 * PITCH : -6 * PITCH, _MARGIN_X:-_MARGIN_X] = True

# Half weights at both ends keep an even pitch centred on its pixel.
_PITCH_KERNEL = np.convolve(np.ones(PITCH), (0.5, 0.5)) / PITCH
_FAINTEST_DOTS = 0.02
_MOST_UNEVEN_DOTS = 0.45
_USUAL_PAPER = 1.26
_PAPER_RANGE = (1.06, 2.2)


@dataclass(frozen=True)
class Surface:
    colour: Plane
    """Blue, green and red, averaged over a dot pitch; the bare board is 1, 1, 1."""
    lightness: Plane
    """1 for the bare board, about 1.3 for its paper and 0.25 for its ink."""
    chroma: Plane
    dots: Plane | None
    """How clearly the dots show, about 1 on the bare board. None in a picture too blurred to show them."""


def measure(board: Board) -> Surface | None:
    """Returns None for something that is not the board."""
    view = board.view.astype(np.float32) + 1  # Never zero, since it divides.
    smooth = _pitch_mean(view)
    sharp_grey = _grey(view)
    ripples = _ripples(sharp_grey, _grey(smooth))
    # Dots at the right pitch both ways prove the board and its scale. Failing that, its strips have to.
    if len(ripples) < 2 and not _has_colour_strips(smooth):
        return None
    dots = _dots(ripples)
    bare = FIELD & (_like_most_of_the_field(smooth) if dots is None else dots > 0.6)
    # Edges inside a model can pass for board, but only in small patches.
    patches = cv2.morphologyEx(bare.astype(np.uint8), cv2.MORPH_OPEN, np.ones((11, 11), np.uint8))
    bare = cv2.erode(patches, np.ones((7, 7), np.uint8)) > 0
    if bare.sum() < 0.3 * FIELD.sum():
        return None
    background = _spread(smooth, bare)
    paper = _paper_level(sharp_grey, _grey(background))
    if not _PAPER_RANGE[0] < paper < _PAPER_RANGE[1]:
        return None
    colour = _with_usual_contrast(smooth / background, paper)
    return Surface(colour, _grey(colour), _chroma(colour), dots)


def _with_usual_contrast(colour: Plane, paper: float) -> Plane:
    """Haze and a camera's tone curve change the contrast, and the paper shows by how much."""
    if paper < _USUAL_PAPER * 1.05:
        stretch = min((_USUAL_PAPER - 1) / (paper - 1), 2.0)
        return np.asarray(cv2.addWeighted(colour, stretch, colour, 0, 1 - stretch), np.float32)
    return np.asarray(cv2.pow(colour, max(math.log(_USUAL_PAPER, paper), 0.5)), np.float32)


def _blur(image: Plane, size: int) -> Plane:
    return np.asarray(cv2.blur(image, (size, size)), np.float32)


def _quantile(values: Plane, share: float) -> float:
    # numpy's own takes five times as long, and imports a module in the middle of the first frame.
    rank = int(share * (values.size - 1))
    return float(np.partition(values.ravel(), rank)[rank])


def _sample_field(image: Plane) -> Plane:
    return image[::4, ::4][FIELD[::4, ::4]]


def _usual_colour(smooth: Plane) -> Plane:
    return np.array([_quantile(channel, 0.5) for channel in _sample_field(smooth).T], np.float32)


def _pitch_mean(image: Plane) -> Plane:
    return np.asarray(cv2.sepFilter2D(image, -1, _PITCH_KERNEL, _PITCH_KERNEL), np.float32)


def _grey(image: Plane) -> Plane:
    return np.asarray(cv2.transform(image, np.full((1, 3), 1 / 3)), np.float32)


def _chroma(image: Plane) -> Plane:
    blue, green, red = cv2.split(image)
    return np.asarray(cv2.max(cv2.max(blue, green), red) - cv2.min(cv2.min(blue, green), red), np.float32)


def _ripples(grey: Plane, mean: Plane) -> list[Plane]:
    """The ripple at the dots' pitch that is in step with the dots nearby, across and down.

    A direction is left out if blur or motion has smeared its dots.
    """
    ripple = (grey - mean) / np.maximum(mean, 0.5 * _quantile(_sample_field(mean), 0.5))
    ripple *= FIELD
    ways = [_in_step(ripple, position) for position in np.ogrid[:_HEIGHT, :_WIDTH]]
    levels = [_quantile(_sample_field(way), 0.6) for way in ways]
    faintest = max(_FAINTEST_DOTS, 0.3 * max(levels))
    return [way / level for way, level in zip(ways, levels, strict=True) if level > faintest]


def _dots(ripples: list[Plane]) -> Plane | None:
    if not ripples:
        return None
    # A brick's edge ripples too, but one way only.
    dots = np.minimum(ripples[0], ripples[-1])
    # Dots near the size of a pixel come and go with the pixel grid, and then say nothing about bricks.
    # The largest model hides nearly half of them.
    low, usual, high = (_quantile(_sample_field(dots), share) for share in (0.52, 0.65, 0.95))
    return np.asarray(dots / usual, np.float32) if high - low < _MOST_UNEVEN_DOTS * usual else None


def _in_step(ripple: Plane, position: NDArray[np.intp]) -> Plane:
    phase = (position * (2 * np.pi / PITCH)).astype(np.float32)
    cosine, sine = _pitch_mean(ripple * np.cos(phase)), _pitch_mean(ripple * np.sin(phase))
    # The dots' phase drifts slowly, with the lens and with errors in the corners, so a coarse map will do.
    wide_cosine, wide_sine = _blur(cosine[1::3, 1::3], 15), _blur(sine[1::3, 1::3], 15)
    strength = np.hypot(wide_cosine, wide_sine) + np.float32(1e-6)
    along = cosine * cv2.resize(wide_cosine / strength, VIEW_SIZE) + sine * cv2.resize(
        wide_sine / strength, VIEW_SIZE
    )
    return np.asarray(along, np.float32)


def _has_colour_strips(smooth: Plane) -> bool:
    saturation = _chroma(smooth / _usual_colour(smooth)) > 0.13
    middle = slice(_HEIGHT * 2 // 5, _HEIGHT * 3 // 5)
    return bool(min(saturation[middle, 3].mean(), saturation[middle, -4].mean()) > 0.3)


def _like_most_of_the_field(smooth: Plane) -> Mask:
    """Finds the bare board without its dots: what agrees with a gentle gradient of light."""
    y, x = (np.mgrid[:_HEIGHT, :_WIDTH] / _WIDTH).astype(np.float32)
    terms = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    sampled = FIELD[::PITCH, ::PITCH]
    known, seen = terms[::PITCH, ::PITCH][sampled], smooth[::PITCH, ::PITCH][sampled]
    fitted = _usual_colour(smooth)
    for _ in range(4):
        error = np.abs(seen / np.maximum(fitted, 1) - 1).max(axis=1)
        close = error <= _quantile(error, 0.65)
        weights = np.linalg.lstsq(known[close], seen[close])[0]
        fitted = known @ weights
    error = np.abs(smooth / np.maximum(terms @ weights, 1) - 1)
    return cv2.inRange(error, np.zeros(3), np.full(3, 0.1)) > 0


def _spread(smooth: Plane, bare: Mask) -> Plane:
    """The bare board's colour everywhere: under bricks and hands, that of the nearest bare parts."""
    weight = bare[1::3, 1::3, None].astype(np.float32)
    known = np.dstack([smooth[1::3, 1::3] * weight, weight])
    total = np.float32(1e-5) * np.array(cv2.mean(known), np.float32)
    for size, share in ((3, 1.0), (7, 0.1), (21, 0.005)):
        total = total + np.float32(share) * _blur(_blur(known, size), size)
    return np.asarray(cv2.resize(total[..., :3] / total[..., 3:], VIEW_SIZE), np.float32)


def _paper_level(grey: Plane, bare: Plane) -> float:
    """How much lighter the undotted side margins are than the dotted field. It follows the contrast."""
    margins = [(grey[:, side] / bare[:, side]).max(axis=1) for side in (slice(4, 8), slice(-8, -4))]
    return _quantile(np.array(margins), 0.6)
