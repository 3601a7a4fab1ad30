"""Feature shifts at five severities: ImageNet-C's, and CIFAR-10-C's for small images.

Both are by Hendrycks and Dietterich (ICLR 2019). ImageNet-C's take the form that Michaelis et al. (2019) gave
them for images of any size. The constants are in the order of each effect's parameters.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import RandomState
from PIL.Image import Resampling

from cloudletbench.resources.data_sets import CorruptionName
from cloudletbench_vision.data import effects
from cloudletbench_vision.scenario import Boxes, Image, Label

SEARCH_CORRUPTIONS: tuple[CorruptionName, ...] = ("speckleNoise", "gaussianBlur", "spatter", "saturate")
"""The four that the literature keeps for choosing hyperparameters."""

_Severities = list[tuple[Callable[..., effects.Array], tuple[Any, ...]]]


def _levels(
    effect: Callable[..., effects.Array], *constants: Any, always: tuple[Any, ...] = ()
) -> _Severities:
    return [(effect, (*(each if isinstance(each, tuple) else (each,)), *always)) for each in constants]


_IMAGENET_C: dict[CorruptionName, _Severities] = {
    "gaussianNoise": _levels(effects.gaussian_noise, 0.08, 0.12, 0.18, 0.26, 0.38),
    "shotNoise": _levels(effects.shot_noise, 60, 25, 12, 5, 3),
    "impulseNoise": _levels(effects.impulse_noise, 0.03, 0.06, 0.09, 0.17, 0.27),
    "speckleNoise": _levels(effects.speckle_noise, 0.15, 0.2, 0.35, 0.45, 0.6),
    "gaussianBlur": _levels(effects.gaussian_blur, 1, 2, 3, 4, 6),
    "defocusBlur": _levels(effects.defocus_blur, (3, 0.1), (4, 0.5), (6, 0.5), (8, 0.5), (10, 0.5)),
    "glassBlur": _levels(effects.glass_blur, (0.7, 1, 2), (0.9, 2, 1), (1, 2, 3), (1.1, 3, 2), (1.5, 4, 2)),
    "motionBlur": _levels(effects.motion_blur, (10, 3), (15, 5), (15, 8), (15, 12), (20, 15)),
    "zoomBlur": _levels(
        effects.zoom_blur, (1.11, 0.01), (1.16, 0.01), (1.21, 0.02), (1.26, 0.02), (1.31, 0.03)
    ),
    "snow": _levels(
        effects.snow,
        (0.1, 0.3, 3, 0.5, 10, 4, 0.8),
        (0.2, 0.3, 2, 0.5, 12, 4, 0.7),
        (0.55, 0.3, 4, 0.9, 12, 8, 0.7),
        (0.55, 0.3, 4.5, 0.85, 12, 8, 0.65),
        (0.55, 0.3, 2.5, 0.85, 12, 12, 0.55),
    ),
    "frost": _levels(
        effects.frost, (1, 0.4), (0.8, 0.6), (0.7, 0.7), (0.65, 0.7), (0.6, 0.75), always=(1.1, 6)
    ),
    "fog": _levels(effects.fog, (1.5, 2), (2, 2), (2.5, 1.7), (2.5, 1.5), (3, 1.4)),
    "spatter": [
        *_levels(
            effects.water, (0.65, 0.3, 4, 0.69, 0.6), (0.65, 0.3, 3, 0.68, 0.6), (0.65, 0.3, 2, 0.68, 0.5)
        ),
        *_levels(effects.mud, (0.65, 0.3, 1, 0.65, 1.5), (0.67, 0.4, 1, 0.65, 1.5)),
    ],
    "brightness": _levels(effects.brightness, 0.1, 0.2, 0.3, 0.4, 0.5),
    "contrast": _levels(effects.contrast, 0.4, 0.3, 0.2, 0.1, 0.05),
    "saturate": _levels(effects.saturate, (0.3, 0), (0.1, 0), (2, 0), (5, 0.1), (20, 0.2)),
    "elastic": _levels(effects.elastic, 12.5, 16.25, 21.25, 25, 30),
    "pixelate": _levels(effects.pixelate, 0.6, 0.5, 0.4, 0.3, 0.25, always=(Resampling.NEAREST,)),
    "jpeg": _levels(effects.jpeg, 25, 18, 15, 10, 7),
}
_CIFAR_10_C: dict[CorruptionName, _Severities] = {
    "gaussianNoise": _levels(effects.gaussian_noise, 0.04, 0.06, 0.08, 0.09, 0.1),
    "shotNoise": _levels(effects.shot_noise, 500, 250, 100, 75, 50),
    "impulseNoise": _levels(effects.impulse_noise, 0.01, 0.02, 0.03, 0.05, 0.07),
    "speckleNoise": _levels(effects.speckle_noise, 0.06, 0.1, 0.12, 0.16, 0.2),
    "gaussianBlur": _levels(effects.gaussian_blur, 0.4, 0.6, 0.7, 0.8, 1),
    "defocusBlur": _levels(effects.defocus_blur, (0.3, 0.4), (0.4, 0.5), (0.5, 0.6), (1, 0.2), (1.5, 0.1)),
    "glassBlur": _levels(
        effects.glass_blur, (0.05, 1, 1), (0.25, 1, 1), (0.4, 1, 1), (0.25, 1, 2), (0.4, 1, 2)
    ),
    "motionBlur": _levels(effects.motion_blur, (6, 1), (6, 1.5), (6, 2), (8, 2), (9, 2.5)),
    "zoomBlur": _levels(effects.zoom_blur, 1.06, 1.11, 1.16, 1.21, 1.26, always=(0.01,)),
    "snow": _levels(
        effects.snow,
        (0.1, 0.2, 1, 0.6, 8, 3, 0.95),
        (0.1, 0.2, 1, 0.5, 10, 4, 0.9),
        (0.15, 0.3, 1.75, 0.55, 10, 4, 0.9),
        (0.25, 0.3, 2.25, 0.6, 12, 6, 0.85),
        (0.3, 0.3, 1.25, 0.65, 14, 12, 0.8),
    ),
    "frost": _levels(
        effects.frost, (1, 0.2), (1, 0.3), (0.9, 0.4), (0.85, 0.4), (0.75, 0.45), always=(0.2, 5)
    ),
    "fog": _levels(effects.fog, (0.2, 3), (0.5, 3), (0.75, 2.5), (1, 2), (1.5, 1.75)),
    "spatter": [
        *_levels(
            effects.water, (0.62, 0.1, 0.7, 0.7), (0.65, 0.1, 0.8, 0.7), (0.65, 0.3, 1, 0.69), always=(0.5,)
        ),
        *_levels(effects.mud, (0.65, 0.1, 0.7, 0.69, 0.6), (0.65, 0.1, 0.5, 0.68, 0.6)),
    ],
    "brightness": _levels(effects.brightness, 0.05, 0.1, 0.15, 0.2, 0.3),
    "contrast": _levels(effects.contrast, 0.75, 0.5, 0.4, 0.3, 0.15),
    "saturate": _levels(effects.saturate, (0.3, 0), (0.1, 0), (1.5, 0), (2, 0.1), (2.5, 0.2)),
    "elastic": _levels(
        effects.affine_elastic,
        (0, 0, 0.08),
        (0.05, 0.2, 0.07),
        (0.08, 0.06, 0.06),
        (0.1, 0.04, 0.05),
        (0.1, 0.03, 0.03),
    ),
    "pixelate": _levels(effects.pixelate, 0.95, 0.9, 0.85, 0.75, 0.65, always=(Resampling.BOX,)),
    "jpeg": _levels(effects.jpeg, 80, 65, 58, 50, 40),
}
_DEFINITIONS = {"ImageNet-C": _IMAGENET_C, "CIFAR-10-C": _CIFAR_10_C}


def definition(height: int, width: int) -> str:
    """The benchmark whose constants an image of this size is corrupted with."""
    return "CIFAR-10-C" if is_small(height, width) else "ImageNet-C"


def is_small(height: int, width: int) -> bool:
    return min(height, width) <= 64


def corrupt(image: Image, name: CorruptionName, severity: int, seed: int) -> Image:
    """In a clip, noise changes from frame to frame, and weather and lens stay."""
    if not 1 <= severity <= 5:
        raise ValueError(f"a severity is from 1 to 5, not {severity}")
    if image.ndim == 4:
        varies = name.endswith("Noise")
        return np.stack([corrupt(frame, name, severity, seed + i * varies) for i, frame in enumerate(image)])
    table = _DEFINITIONS[definition(*image.shape[:2])]
    effect, constants = table[name][severity - 1]
    # Cut off, not rounded, as in the published sets.
    result = effect(image, _random(seed), *constants).clip(0, 255).astype(np.uint8, order="C")
    if table is _CIFAR_10_C and name != "saturate" and is_grey(image):
        # Digits have one channel. Noise in each of three would partly average out.
        return result[..., 1:2].repeat(3, axis=2)
    return result


def moved(label: Label, height: int, width: int, name: CorruptionName, severity: int, seed: int) -> Label:
    """The label of what `corrupt` gives. Only CIFAR-10-C's elastic takes objects from their places."""
    effect, constants = _DEFINITIONS[definition(height, width)][name][severity - 1]
    if effect is not effects.affine_elastic or isinstance(label, int):
        return label
    matrix = effects.random_affine(height, width, _random(seed), constants[-1])
    if not isinstance(label, Boxes):
        mask = cv2.warpAffine(
            label, matrix, (width, height), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT_101
        )
        return np.asarray(mask, np.uint8)
    # The ellipse in a box is moved, since the box's own corners would make it too large for most objects.
    starts, ends = label.corners[:, :2], label.corners[:, 2:]
    middles = ((starts + ends) / 2 - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5
    halves = np.sqrt(((ends - starts) / 2) ** 2 @ matrix[:, :2].T ** 2)
    corners = np.hstack([middles - halves, middles + halves]).clip(0, [width, height] * 2).astype(np.float32)
    seen = (corners[:, 2:] > corners[:, :2]).all(axis=1)
    return Boxes(corners[seen], label.classes[seen], crowd=None if label.crowd is None else label.crowd[seen])


def is_grey(image: Image) -> bool:
    return bool((image[..., 0] == image[..., 1]).all() and (image[..., 1] == image[..., 2]).all())


def _random(seed: int) -> RandomState:
    """Unlike a Generator, it gives the same numbers in every release of NumPy."""
    return RandomState(seed % 2**32)
