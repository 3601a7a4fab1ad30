"""Feature shifts at five severities.

The kinds are those of Hendrycks and Dietterich (ICLR 2019), and the noises have their strengths. Lengths are
fractions of the image's shorter side, so that a digit of 16 pixels is affected as a photograph is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cloudletbench.plan.seeds import derive_seed
from cloudletbench.resources.data_sets import CorruptionName
from cloudletbench_vision.scenario import Image, Label, LabelledImages

SEARCH_CORRUPTIONS: tuple[CorruptionName, ...] = ("speckleNoise", "gaussianBlur", "spatter", "saturate")
"""The four that the literature keeps for choosing hyperparameters."""

_Pixels = NDArray[Any]
"""Height, width and one or three channels, from 0 to 1."""
_SMALLEST_SIDE = 24
"""A smaller image gets this one's lengths, or the weakest blurs would be under a pixel."""
_DISC_SAMPLES = 8


def definition(height: int, width: int) -> str:
    """The benchmark whose constants an image of this size is corrupted with."""
    return "CIFAR-10-C" if min(height, width) <= 64 else "ImageNet-C"


def corrupt(image: Image, name: CorruptionName, severity: int, seed: int) -> Image:
    """In a clip, noise changes from frame to frame, and weather and lens stay."""
    if not 1 <= severity <= 5:
        raise ValueError(f"a severity is from 1 to 5, not {severity}")
    if image.ndim == 4:
        varies = name.endswith("Noise")
        return np.stack([corrupt(frame, name, severity, seed + i * varies) for i, frame in enumerate(image)])
    effect, strengths = _EFFECTS[name]
    # Noise in each channel of a grey image would partly average out.
    channels = image[..., :1] if name != "saturate" and is_grey(image) else image
    result = effect(channels.astype(np.float32) / 255, strengths[severity - 1], np.random.default_rng(seed))
    levels = (result.clip(0, 1) * 255).round().astype(np.uint8).reshape(channels.shape)
    return np.broadcast_to(levels, image.shape).copy()


@dataclass(frozen=True)
class CorruptedImages:
    """A view of labelled images. An index always gives the same noise."""

    images: LabelledImages
    name: CorruptionName
    severity: int
    seed: int

    def __len__(self) -> int:
        return len(self.images)

    def image(self, index: int) -> Image:
        return corrupt(self.images.image(index), self.name, self.severity, derive_seed(self.seed, int(index)))

    def label(self, index: int) -> Label:
        return self.images.label(index)


def corrupted(images: LabelledImages, name: CorruptionName, severity: int, seed: int) -> LabelledImages:
    return CorruptedImages(images, name, severity, seed)


def is_grey(image: Image) -> bool:
    return bool((image[..., 0] == image[..., 1]).all() and (image[..., 1] == image[..., 2]).all())


def _length(pixels: _Pixels, fraction: float) -> float:
    return float(max(min(pixels.shape[:2]), _SMALLEST_SIDE) * fraction)


def _blurred(pixels: _Pixels, sigma: float) -> _Pixels:
    return cv2.GaussianBlur(pixels, (0, 0), sigma).reshape(pixels.shape)


def _field(pixels: _Pixels, grain: float, random: Generator) -> _Pixels:
    """Smooth noise with mean 0 and deviation 1, whose features are `grain` pixels across."""
    height, width = pixels.shape[:2]
    coarse = random.standard_normal((int(height / grain) + 2, int(width / grain) + 2), np.float32)
    field: _Pixels = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray((field - field.mean()) / field.std())[..., None]


def _streak(length: float, angle: float) -> _Pixels:
    reach = int(np.ceil(length / 2)) + 1
    ys, xs = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    along, across = xs * np.cos(angle) + ys * np.sin(angle), ys * np.cos(angle) - xs * np.sin(angle)
    return np.asarray((length / 2 + 0.5 - abs(along)).clip(0, 1) * (1 - abs(across)).clip(0, 1))


def _filtered(pixels: _Pixels, kernel: _Pixels) -> _Pixels:
    return cv2.filter2D(pixels, -1, (kernel / kernel.sum()).astype(np.float32)).reshape(pixels.shape)


def _places(pixels: _Pixels) -> _Pixels:
    """Each pixel's x and y."""
    return np.indices(pixels.shape[:2])[::-1].transpose(1, 2, 0)


def _displaced(pixels: _Pixels, offsets: _Pixels) -> _Pixels:
    places = (_places(pixels) + offsets).astype(np.float32)
    moved = cv2.remap(pixels, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return moved.reshape(pixels.shape)


def _covered(pixels: _Pixels, opacity: _Pixels | float, colour: _Pixels | float) -> _Pixels:
    return np.asarray(pixels * (1 - opacity) + colour * opacity)


def _impulse_noise(pixels: _Pixels, share: float, random: Generator) -> _Pixels:
    return np.where(random.random(pixels.shape) < share, random.integers(2, size=pixels.shape), pixels)


def _defocus_blur(pixels: _Pixels, radius: float, _: Generator) -> _Pixels:
    radius = _length(pixels, radius)
    side = 2 * int(np.ceil(radius)) + 1
    fine = (np.arange(side * _DISC_SAMPLES) + 0.5) / _DISC_SAMPLES - side / 2
    disc = np.hypot(*np.meshgrid(fine, fine)) <= radius
    return _filtered(pixels, disc.reshape(side, _DISC_SAMPLES, side, _DISC_SAMPLES).mean(axis=(1, 3)))


def _glass_blur(pixels: _Pixels, reach: float, random: Generator) -> _Pixels:
    reach = _length(pixels, reach)
    return _blurred(_displaced(pixels, random.uniform(-reach, reach, (*pixels.shape[:2], 2))), reach / 4)


def _motion_blur(pixels: _Pixels, length: float, random: Generator) -> _Pixels:
    return _filtered(pixels, _streak(_length(pixels, length), random.uniform(-np.pi / 4, np.pi / 4)))


def _zoom_blur(pixels: _Pixels, zoom: float, _: Generator) -> _Pixels:
    """In and out alike, so that objects stay where their labels are."""
    outwards = _places(pixels) - (np.array(pixels.shape[1::-1]) - 1) / 2
    return np.asarray(
        np.mean([_displaced(pixels, outwards * -z / (1 + z)) for z in np.linspace(-zoom, zoom, 9)], axis=0)
    )


def _snow(pixels: _Pixels, amount: float, random: Generator) -> _Pixels:
    field = _field(pixels, max(1.0, _length(pixels, 0.015)), random)
    flakes = (field > np.quantile(field, 1 - 0.15 * amount)).astype(np.float32)
    falling = _filtered(flakes, _streak(_length(pixels, 0.08), random.uniform(np.pi / 3, 2 * np.pi / 3)))
    return _covered(_covered(pixels, 0.35 * amount, 0.9), (2 * falling).clip(0, 1), 1.0)


def _frost(pixels: _Pixels, amount: float, random: Generator) -> _Pixels:
    ridges = [
        1 - abs(_field(pixels, _length(pixels, grain), random)).clip(0, 1) for grain in (0.25, 0.1, 0.05)
    ]
    return _covered(pixels, amount * (0.4 + 0.6 * np.max(ridges, axis=0) ** 4), 0.92)


def _fog(pixels: _Pixels, amount: float, random: Generator) -> _Pixels:
    clouds = np.sum([_field(pixels, _length(pixels, g), random) * g for g in (0.5, 0.25, 0.125)], axis=0)
    return _covered(pixels, amount, (0.65 + 0.25 * clouds).clip(0, 1))


def _spatter(pixels: _Pixels, share: float, random: Generator) -> _Pixels:
    field = _field(pixels, _length(pixels, 0.08), random)
    mud = np.array([0.45, 0.35, 0.25] if pixels.shape[2] == 3 else [0.37])
    return _covered(pixels, ((field - np.quantile(field, 1 - share)) * 5 + 0.5).clip(0, 0.9), mud)


def _contrast(pixels: _Pixels, factor: float, _: Generator) -> _Pixels:
    return _covered(pixels, 1 - factor, pixels.mean(axis=(0, 1)))


def _saturate(pixels: _Pixels, gain: float, _: Generator) -> _Pixels:
    """The offset tints a grey image, which no gain would change."""
    colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
    colours[..., 1] = (colours[..., 1] * gain + 0.06 * gain).clip(0, 1)
    return cv2.cvtColor(colours, cv2.COLOR_HSV2RGB)


def _elastic(pixels: _Pixels, reach: float, random: Generator) -> _Pixels:
    offsets = np.dstack([_field(pixels, _length(pixels, 0.15), random) for _ in range(2)])
    return _displaced(pixels, offsets * _length(pixels, reach))


def _pixelate(pixels: _Pixels, scale: float, _: Generator) -> _Pixels:
    height, width = pixels.shape[:2]
    size = (max(1, int(width * scale)), max(1, int(height * scale)))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_AREA)


def _jpeg(pixels: _Pixels, quality: float, _: Generator) -> _Pixels:
    levels = (pixels[..., ::-1] * 255).round().astype(np.uint8)
    encoded = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    decoded = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), np.float32) / 255
    return decoded.reshape(pixels.shape)[..., ::-1]


_Effect = Callable[[_Pixels, float, Generator], _Pixels]
_EFFECTS: dict[CorruptionName, tuple[_Effect, tuple[float, ...]]] = {
    "gaussianNoise": (lambda x, sigma, r: x + r.normal(0, sigma, x.shape), (0.08, 0.12, 0.18, 0.26, 0.38)),
    "shotNoise": (lambda x, photons, r: np.asarray(r.poisson(x * photons) / photons), (60, 25, 12, 5, 3)),
    "impulseNoise": (_impulse_noise, (0.03, 0.06, 0.09, 0.17, 0.27)),
    "speckleNoise": (lambda x, sigma, r: x + x * r.normal(0, sigma, x.shape), (0.15, 0.2, 0.35, 0.45, 0.6)),
    "gaussianBlur": (lambda x, sigma, _: _blurred(x, _length(x, sigma)), (0.017, 0.024, 0.032, 0.042, 0.055)),
    "defocusBlur": (_defocus_blur, (0.03, 0.042, 0.056, 0.075, 0.1)),
    "glassBlur": (_glass_blur, (0.02, 0.032, 0.045, 0.06, 0.08)),
    "motionBlur": (_motion_blur, (0.07, 0.11, 0.15, 0.2, 0.26)),
    "zoomBlur": (_zoom_blur, (0.06, 0.1, 0.15, 0.2, 0.27)),
    "snow": (_snow, (0.2, 0.4, 0.6, 0.8, 1.0)),
    "frost": (_frost, (0.25, 0.4, 0.52, 0.64, 0.75)),
    "fog": (_fog, (0.3, 0.45, 0.57, 0.68, 0.78)),
    "spatter": (_spatter, (0.05, 0.1, 0.16, 0.24, 0.34)),
    "brightness": (lambda x, light, _: x + light, (0.1, 0.2, 0.3, 0.4, 0.5)),
    "contrast": (_contrast, (0.4, 0.3, 0.2, 0.1, 0.05)),
    "saturate": (_saturate, (1.4, 2, 3, 5, 9)),
    "elastic": (_elastic, (0.008, 0.014, 0.021, 0.029, 0.038)),
    "pixelate": (_pixelate, (0.6, 0.48, 0.38, 0.3, 0.2)),
    "jpeg": (_jpeg, (25, 18, 13, 9, 5)),
}
