"""Frosted panes, drawn to stand in for the photographs that ImageNet-C lays over an image."""

from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from cloudletbench_vision.scenario import Image


class Pane(NamedTuple):
    """Measured on a photograph, but for `crystal`, which is judged by eye."""

    height: int
    width: int
    colour: tuple[int, int, int]
    contrast: tuple[float, ...]
    """The standard deviation of the grey level in each of `_octaves`."""
    crystal: int
    """A usual length in pixels. Negative where the ice is darker than the pane."""


_WHITE = Pane(315, 560, (201, 205, 214), (7.3, 4.1, 3.9, 3.4, 2.8, 2.4, 2.8, 12.4), -40)
PANES = (
    Pane(600, 900, (78, 149, 166), (6.7, 2.9, 2.0, 1.9, 2.4, 2.9, 3.6, 9.5), 40),
    _WHITE,
    _WHITE,  # Two of the photographs are the same.
    Pane(350, 527, (138, 153, 165), (12.3, 6.3, 5.1, 4.0, 2.8, 2.4, 4.1, 13.6), 16),
    Pane(495, 660, (112, 123, 135), (15.3, 8.0, 8.0, 7.8, 7.1, 5.1, 5.0, 22.5), 30),
    Pane(323, 485, (71, 95, 105), (14.0, 7.7, 6.7, 6.2, 6.5, 8.1, 8.3, 17.7), 70),
)


@cache
def drawn(pane: Pane) -> Image:
    random = RandomState(pane.height)
    grey = _crystals(pane, random) * np.sign(pane.crystal)
    # Octaves overlap, so that setting one moves its neighbours.
    for _ in range(3):
        octaves = zip(_octaves(grey - grey.mean()), pane.contrast, strict=True)
        grey = np.sum([octave * (wanted / octave.std()) for octave, wanted in octaves], axis=0)
    return np.asarray((grey[..., None] + pane.colour).clip(0, 255), np.uint8)


def _crystals(pane: Pane, random: RandomState) -> NDArray[Any]:
    """Feathers of ice: a stem, and barbs on both sides that shorten towards its tip."""
    canvas = random.randint(40, 130, (pane.height, pane.width)).astype(np.uint8)
    for _ in range(8 * canvas.size // pane.crystal**2):
        root = complex(random.uniform(0, pane.width), random.uniform(0, pane.height))
        stem = pane.crystal * random.uniform(0.4, 1.6) * np.exp(2j * np.pi * random.uniform())
        along = random.uniform(size=int(abs(stem) / 2))
        starts = root + stem * along
        barbs = 0.4 * stem * (1 - along) * np.exp(0.8j * (-1) ** np.arange(len(along)))
        ends = np.stack([[root, *starts], [root + stem, *(starts + barbs)]], axis=1)
        lines = np.stack([ends.real, ends.imag], axis=2).astype(np.int32)
        cv2.polylines(canvas, list(lines), False, (255 * random.uniform() ** 2,), lineType=cv2.LINE_AA)
    return canvas.astype(np.float32)


def _octaves(grey: NDArray[Any]) -> list[NDArray[Any]]:
    """The differences between Gaussian blurs of 0, 1, 2, 4 and so on to 64 pixels, and that last blur."""
    blurs = [grey]
    for sigma in (1, 2, 4, 8, 16, 32, 64):
        step = max(sigma // 4, 1)  # Wide blurs are far quicker on fewer pixels.
        coarse = cv2.resize(grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        blurs.append(cv2.resize(cv2.GaussianBlur(coarse, (0, 0), sigma / step), grey.shape[::-1]))
    return [*(finer - coarser for finer, coarser in pairwise(blurs)), blurs[-1]]
