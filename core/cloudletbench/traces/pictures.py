"""Image files as a viewer shows them, for recordings, data sets and backends alike."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from cloudletbench.errors import InputError, reading
from cloudletbench.limits import MAX_IMAGE_FILE_BYTES, check_pixels, format_size
from cloudletbench.traces.blocks import opened_file

JPEG_QUALITY = 90
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
UPRIGHT = 1
# For each EXIF orientation: whether to exchange rows and columns, and then their directions.
_TURNS = {
    UPRIGHT: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_ASPECT_TOLERANCE = 0.03
Labelled = Literal["asStored", "upright", "unknown"]


def read_file(path: Path, limit: int = MAX_IMAGE_FILE_BYTES) -> bytes:
    with reading(path):
        if not path.is_file():
            raise InputError(f"{path}: it is not a file, or it links to none")
        if path.stat().st_size > limit:
            raise InputError(f"{path}: it is over the limit of {format_size(limit)}")
    with opened_file(path) as file:
        return file.read()


@contextmanager
def opened(content: bytes | Path, name: object, formats: tuple[str, ...] = FORMATS) -> Iterator[Image.Image]:
    """Only its header is read so far. Whatever goes wrong with it becomes an InputError."""
    source = content if isinstance(content, Path) else io.BytesIO(content)
    try:
        # Pillow warns of odd EXIF tags, and of sizes refused below.
        with warnings.catch_warnings(action="ignore"), Image.open(source, "r", formats) as image:
            check_pixels(name, *image.size)
            yield image
    except InputError:
        raise
    except UnidentifiedImageError:
        problem = f"it is no image of a known format ({', '.join(formats)})" if content else "it is empty"
        is_heif = str(name).lower().endswith((".heic", ".heif"))
        raise InputError(f"{name}: {problem}{'; export it as JPEG' if is_heif else ''}") from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise InputError(f"{name}: the image cannot be read: {error}") from None


def orientation_of(image: Image.Image, *, header_only: bool = False) -> int:
    """The turn that its pixels still need. A PNG may have its tag after them, so it is decoded to find it."""
    if image.format == "TIFF":  # Pillow turns these itself.
        return UPRIGHT
    tag = (Image.Image.getexif(image) if header_only else image.getexif()).get(ExifTags.Base.Orientation)
    return tag if tag in _TURNS else UPRIGHT


def turned(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    is_sideways, down, across = _TURNS[orientation]
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if is_sideways else pixels)[::down, ::across])


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if _TURNS[orientation][0] else size


def orientation_for(*, is_sideways: bool, down: int, across: int) -> int:
    """Of an exchange of rows and columns, followed by these directions."""
    return next(tag for tag, turn in _TURNS.items() if turn == (is_sideways, down, across))


def same_aspect(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) < _ASPECT_TOLERANCE


def labelled_way(labelled_at: tuple[float, float], stored: tuple[int, int], orientation: int) -> Labelled:
    """The size that labels state shows whether their tool turned the image, if the turn is a quarter."""
    fits_stored = same_aspect(labelled_at, stored)
    if fits_stored == same_aspect(labelled_at, turned_size(stored, orientation)):
        return "unknown"
    return "asStored" if fits_stored else "upright"


def turned_boxes(corners: NDArray[np.float32], orientation: int) -> NDArray[np.float32]:
    """Each is left, top, right and bottom, as fractions of the image."""
    is_sideways, down, across = _TURNS[orientation]
    points = corners.reshape(-1, 2, 2)[..., :: -1 if is_sideways else 1]
    return np.sort(np.where([across < 0, down < 0], 1 - points, points), axis=1).reshape(-1, 4)


def upright_pixels(image: Image.Image, *, on_white: bool = False) -> NDArray[np.uint8]:
    """Grey or RGB, of 8 bits. Transparency is ignored, as backends ignore it, or else shows white."""
    orientation = orientation_of(image)
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers of no known range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        return turned((np.asarray(image).clip(0, 65535) / 257).round().astype(np.uint8), orientation)
    if on_white and image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return turned(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")), orientation)


def encoded_jpeg(image: Image.Image, quality: int = JPEG_QUALITY, **options: Any) -> bytes:
    image.save(encoded := io.BytesIO(), "JPEG", quality=quality, **options)
    return encoded.getvalue()
