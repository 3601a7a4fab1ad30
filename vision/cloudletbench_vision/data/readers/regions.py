"""Draws masks, and brings them to size."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from cloudletbench_vision.data.samples import Shape


def fitted(values: NDArray[np.generic], shape: Shape) -> NDArray[np.uint16]:
    size = (shape.width, shape.height)
    return np.asarray(cv2.resize(values.astype(np.uint16), size, interpolation=cv2.INTER_NEAREST_EXACT))


def painted(
    polygons: Iterable[tuple[NDArray[np.float64], int]], canvas: NDArray[np.uint16]
) -> NDArray[np.uint16]:
    """Takes points in pixels, where a pixel's middle is at a half."""
    for points, value in polygons:
        cv2.fillPoly(canvas, [((points - 0.5) * 16).round().astype(np.int32)], (value,), shift=4)
    return canvas
