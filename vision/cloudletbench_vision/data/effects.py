"""What each corruption does to an image, by the definitions of Hendrycks and Dietterich (ICLR 2019).

Each effect takes an RGB image, a source of random numbers and its constants, and gives levels from 0 to 255.
Random numbers are drawn in the order of the `imagecorruptions` package, so that `benchmarks.corruptions` can
compare even the random effects with it pixel by pixel.
"""

from functools import cache
from io import BytesIO
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.random import RandomState
from numpy.typing import NDArray
from PIL.Image import Resampling

from cloudletbench_vision.scenario import Image


class Pane(NamedTuple):
    """A frosted pane, drawn in place of a photograph that ImageNet-C lays over an image.

    All is measured on that photograph but for `crystal`, which is judged by eye.
    """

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


Array = NDArray[Any]

_WATER = np.array([175, 238, 238], np.float32) / 255
_MUD = np.array([63, 42, 20]) / 255
_EMBOSS = np.array([[-2, -1, 0], [-1, 1, 1], [0, 1, 2]])


def gaussian_noise(image: Image, random: RandomState, sigma: float) -> Array:
    return (image / 255 + random.normal(0, sigma, image.shape)) * 255


def shot_noise(image: Image, random: RandomState, photons: int) -> Array:
    return random.poisson(image / 255 * photons) / photons * 255


def impulse_noise(image: Image, random: RandomState, share: float) -> Array:
    is_hit, is_white = random.random_sample(image.shape) < share, random.random_sample(image.shape) < 0.5
    return np.where(is_hit, is_white * 255, image)


def speckle_noise(image: Image, random: RandomState, sigma: float) -> Array:
    light = image / 255
    return (light + light * random.normal(0, sigma, image.shape)) * 255


def gaussian_blur(image: Image, _: RandomState, sigma: float) -> Array:
    return _blurred(image / 255, sigma) * 255


def defocus_blur(image: Image, _: RandomState, radius: float, softness: float) -> Array:
    reach, window = (8, 3) if radius <= 8 else (int(radius), 5)
    disc = (np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius).astype(np.float32)
    lens = cv2.GaussianBlur(disc / disc.sum(), (window, window), softness)
    return cv2.filter2D(image / 255, -1, lens) * 255


def glass_blur(image: Image, random: RandomState, sigma: float, reach: int, rounds: int) -> Array:
    """From the last pixel to the first, each takes the colour that a neighbour has by then."""
    height, width = image.shape[:2]
    colours = gaussian_blur(image, random, sigma).astype(np.uint8).reshape(-1, 3)
    pixels = np.arange(height * width)
    inner = pixels.reshape(height, width)[reach + 1 : height - reach + 1, reach + 1 : width - reach + 1]
    visited = inner.ravel()[::-1]
    for _ in range(rounds):
        neighbour = pixels.copy()
        neighbour[visited] += random.randint(-reach, reach, (len(visited), 2)) @ (1, width)
        # A neighbour that was visited earlier passes on what it took, so follow each chain to its start.
        start = np.maximum(neighbour, pixels)
        while not np.array_equal(further := start[start], start):
            start = further
        colours = colours[neighbour[start]]
    return gaussian_blur(colours.reshape(image.shape), random, sigma)


def motion_blur(image: Image, random: RandomState, radius: int, sigma: float) -> Array:
    return _smeared(image, radius, sigma, random.uniform(-45, 45))


def zoom_blur(image: Image, _: RandomState, limit: float, step: float) -> Array:
    light = (image / 255).astype(np.float32)
    zooms = np.arange(1, limit, step)
    total = sum((_zoomed(light, float(zoom)) for zoom in zooms), np.zeros_like(light))
    return np.asarray((light + total) / (len(zooms) + 1) * 255)


def snow(
    image: Image,
    random: RandomState,
    mean: float,
    deviation: float,
    zoom: float,
    threshold: float,
    radius: int,
    sigma: float,
    clear: float,
) -> Array:
    field = _zoomed(random.normal(mean, deviation, (*image.shape[:2], 1)), zoom, trim=False)
    falling = _smeared(field.clip(0, 1) * (field >= threshold), radius, sigma, random.uniform(-135, -45))
    flakes = (falling[: image.shape[0], : image.shape[1]] * 255).round() / 255
    light = image.astype(np.float32) / 255
    whitened = np.maximum(light, cv2.cvtColor(light, cv2.COLOR_RGB2GRAY)[..., None] * 1.5 + 0.5)
    return np.asarray((clear * light + (1 - clear) * whitened + flakes + flakes[::-1, ::-1]) * 255)


def frost(image: Image, random: RandomState, clear: float, ice: float, scale: float, panes: int) -> Array:
    height, width = image.shape[:2]
    pane = drawn(PANES[random.randint(panes)])
    scale = max(scale, 1.1 * height / pane.shape[0], 1.1 * width / pane.shape[1])
    interpolation = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR
    sheet = cv2.resize(pane, None, fx=scale, fy=scale, interpolation=interpolation)
    top, left = (random.randint(max(spare, 1)) for spare in np.subtract(sheet.shape, image.shape)[:2])
    return np.asarray(clear * image + ice * sheet[top : top + height, left : left + width], float)


def fog(image: Image, random: RandomState, thickness: float, decay: float) -> Array:
    height, width = image.shape[:2]
    light = image / 255
    clouds = _plasma(1 << max(height - 1, width - 1, 1).bit_length(), decay, random)[:height, :width, None]
    return np.asarray((light + thickness * clouds) * light.max() / (light.max() + thickness) * 255)


def water(
    image: Image,
    random: RandomState,
    mean: float,
    deviation: float,
    sigma: float,
    threshold: float,
    gloss: float,
) -> Array:
    field = _blurred(random.normal(mean, deviation, image.shape[:2]), sigma)
    # Through a wider type, since a cast that overflows differs between processors.
    drops = (field * (field >= threshold) * 255).astype(np.int64).astype(np.uint8)
    to_rim = cv2.distanceTransform(~cv2.Canny(drops, 50, 150), cv2.DIST_L2, 5).clip(0, 20)
    relief = cv2.filter2D(cv2.equalizeHist(cv2.blur(to_rim, (3, 3)).astype(np.uint8)), cv2.CV_8U, _EMBOSS)
    shine = drops * cv2.blur(relief, (3, 3)).astype(np.float32)
    shine = shine / max(shine.max(), 1) * gloss
    return np.asarray((image.astype(np.float32) / 255 + shine[..., None] * _WATER) * 255)


def mud(
    image: Image,
    random: RandomState,
    mean: float,
    deviation: float,
    sigma: float,
    threshold: float,
    softness: float,
) -> Array:
    field = _blurred(random.normal(mean, deviation, image.shape[:2]), sigma)
    cover = _blurred((field > threshold).astype(np.float32), softness)[..., None]
    cover[cover < 0.8] = 0
    return np.asarray((image.astype(np.float32) / 255 * (1 - cover) + _MUD * cover) * 255)


def brightness(image: Image, _: RandomState, gain: float) -> Array:
    """Adds to the value of HSV."""
    value, saturation, hue = _hsv(image)
    return _rgb(np.minimum(value + gain, 1), saturation, hue)


def saturate(image: Image, _: RandomState, gain: float, offset: float) -> Array:
    value, saturation, hue = _hsv(image)
    return _rgb(value, np.minimum(saturation * gain + offset, 1), hue)


def contrast(image: Image, _: RandomState, factor: float) -> Array:
    light = image / 255
    mean = light.mean(axis=(0, 1))
    return np.asarray(((light - mean) * factor + mean) * 255)


def elastic(image: Image, random: RandomState, strength: float) -> Array:
    """As Michaelis et al. (2019) made it for images of any size. Objects stay where they are."""
    height, width = image.shape[:2]
    return _rippled(image, random, 0.005 * height, (0.01 * height, 0.01 * width), strength)


def affine_elastic(image: Image, random: RandomState, strength: float, sigma: float, shift: float) -> Array:
    """Its constants are shares of the shorter side. Objects move, by `random_affine`."""
    height, width = image.shape[:2]
    matrix, side = random_affine(height, width, random, shift), min(height, width)
    warped = cv2.warpAffine(
        image.astype(np.float32), matrix, (width, height), borderMode=cv2.BORDER_REFLECT_101
    )
    return _rippled(warped, random, 1, (sigma * side, sigma * side), strength * side)


def random_affine(height: int, width: int, random: RandomState, shift: float) -> Array:
    """It shifts three corners of a square about the image's middle."""
    side = min(height, width)
    corners = np.array([[1, 1], [1, -1], [-1, -1]]) * max(side // 3, 1) + (width // 2, height // 2)
    shifted = corners + random.uniform(-shift * side, shift * side, corners.shape)
    return cv2.getAffineTransform(corners.astype(np.float32), shifted.astype(np.float32))


def pixelate(image: Image, _: RandomState, scale: float, enlarging: Resampling) -> Array:
    picture = PIL.Image.fromarray(image)
    size = (max(int(picture.width * scale), 1), max(int(picture.height * scale), 1))
    return np.asarray(picture.resize(size, Resampling.BOX).resize(picture.size, enlarging))


def jpeg(image: Image, _: RandomState, quality: int) -> Array:
    PIL.Image.fromarray(image).save(file := BytesIO(), "JPEG", quality=quality)
    return np.asarray(PIL.Image.open(file))


def _blurred(pixels: Array, sigma: float) -> Array:
    kernel = _gaussian(sigma, 4)
    return cv2.sepFilter2D(pixels, -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE)


def _gaussian(sigma: float, sigmas_wide: int) -> Array:
    return cv2.getGaussianKernel(2 * int(sigmas_wide * sigma + 0.5) + 1, sigma)


def _smeared(pixels: Array, radius: int, sigma: float, degrees: float) -> Array:
    """ImageMagick's motion blur: a trail to one side, which fades as half a Gaussian does."""
    length, (height, width) = 2 * radius + 1, pixels.shape[:2]
    steps, angle = np.arange(length), np.radians(degrees)
    weights = np.exp(-(steps**2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)
    corners = np.ceil(np.outer(steps, (np.sin(angle), np.cos(angle))) - 0.5).astype(int) + length
    padded = np.pad(pixels, ((length, length), (length, length), (0, 0)), mode="edge")
    trail = np.zeros(pixels.shape)
    for weight, (top, left) in zip(weights / weights.sum(), corners, strict=True):
        trail += weight * padded[top : top + height, left : left + width]
    return trail


def _zoomed(pixels: Array, zoom: float, *, trim: bool = True) -> Array:
    """The middle, enlarged. Unless it is trimmed, it may be a few pixels larger than the whole was."""
    result = pixels
    for _ in range(2):
        side = len(result)
        kept = int(np.ceil(side / zoom))
        places = np.linspace(0, kept - 1, round(kept * zoom))[: side if trim else None] + (side - kept) // 2
        before, part = places.astype(int), (places % 1)[:, None, None]
        after = np.minimum(before + 1, side - 1)
        result = (result[before] * (1 - part) + result[after] * part).swapaxes(0, 1)
    return result.astype(pixels.dtype)


def _plasma(side: int, decay: float, random: RandomState) -> Array:
    """A diamond-square fractal from 0 to 1 that wraps around. Each round doubles the grid's side."""
    grid, roughness = np.zeros((1, 1), np.float32), 100.0

    def between(first: Array, second: Array) -> Array:
        noise = roughness * random.uniform(-roughness, roughness, first.shape)
        return np.asarray((first + second) / 4 + noise, np.float32)

    while len(grid) < side:
        down, across = grid + np.roll(grid, -1, 0), grid + np.roll(grid, -1, 1)
        finer = np.empty((2 * len(grid), 2 * len(grid)), np.float32)
        finer[::2, ::2] = grid
        finer[1::2, 1::2] = middles = between(down, np.roll(down, -1, 1))
        finer[::2, 1::2] = between(middles + np.roll(middles, 1, 0), across)
        finer[1::2, ::2] = between(middles + np.roll(middles, 1, 1), down)
        grid, roughness = finer, roughness / decay
    return np.asarray((grid - grid.min()) / np.ptp(grid))


def _hsv(image: Image) -> tuple[Array, Array, Array]:
    """The hue is how far each channel lies from the strongest towards the weakest. Grey's hue is red."""
    light = image / 255
    value = np.maximum.reduce(np.split(light, 3, axis=2))
    chroma = value - np.minimum.reduce(np.split(light, 3, axis=2))
    hue = np.divide(value - light, chroma, np.full_like(light, (0, 1, 1)), where=chroma > 0)
    return value, np.divide(chroma, value, np.zeros_like(value), where=value > 0), hue


def _rgb(value: Array, saturation: Array, hue: Array) -> Array:
    return np.asarray(value * (1 - hue * saturation) * 255)


def _rippled(
    pixels: Array, random: RandomState, reach: float, sigmas: tuple[float, float], strength: float
) -> Array:
    down, across = (_gaussian(sigma, 3) for sigma in sigmas)
    noises = random.uniform(-reach, reach, (2, *pixels.shape[:2]))
    offsets = [cv2.sepFilter2D(noise, -1, across, down, borderType=cv2.BORDER_REFLECT) for noise in noises]
    xs, ys = (np.indices(pixels.shape[:2])[::-1] + strength * np.array(offsets)).astype(np.float32)
    light = pixels.astype(np.float32) / 255
    return cv2.remap(light, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) * 255
