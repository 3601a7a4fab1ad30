"""The centre crop by which ImageNet's images are evaluated, pixel for pixel as torchvision makes it."""

import numpy as np
from PIL import Image as Pillow

from cloudletbench_vision.scenario import Image

IMAGENET_RESIZE, IMAGENET_CROP = 256, 224


def centre_crop(
    image: Image, resize: int = IMAGENET_RESIZE, crop: int = IMAGENET_CROP, interpolation: str = "bilinear"
) -> Image:
    """The shorter side is brought to `resize` first. An image of the crop's size has been cropped already."""
    height, width = image.shape[:2]
    if height == width == crop:
        return image
    size = [int(resize * side / min(height, width)) for side in (width, height)]
    left, top = (round((side - crop) / 2) for side in size)
    resized = Pillow.fromarray(image).resize(size, Pillow.Resampling[interpolation.upper()])
    return np.array(resized.crop((left, top, left + crop, top + crop)))


def stretched(image: Image, height: int, width: int) -> Image:
    """A clip always has the size already."""
    if image.shape[-3:-1] == (height, width):
        return image
    return np.array(Pillow.fromarray(image).resize((width, height), Pillow.Resampling.BILINEAR))
