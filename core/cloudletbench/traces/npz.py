"""EdgeDroid 2.0's traces: NumPy archives that hold a few decoded images for each step."""

import io
import math
import re
import tokenize
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_STEPS, check_pixels
from cloudletbench.resources.traceset import DEFAULT_FPS
from cloudletbench.traces.archives import DAMAGE, damaged, open_zip
from cloudletbench.traces.pictures import encoded_jpeg
from cloudletbench.traces.spool import spool
from cloudletbench.traces.trace import Step, Trace

_LONGEST_JPEG_SIDE = 65_500
_LONGEST_HEADER = 2**14
_TAGS = ("success", "blank", "low_confidence")
_ARRAY = re.compile(rf"step([0-9]{{2,9}})_({'|'.join(_TAGS)})\.npy")

# The mean time that its 40 participants took over a step, and then time enough for a frame to be seen.
_WORKING_FRAMES, _SHOWING_FRAMES = round(5.84 * DEFAULT_FPS), round(DEFAULT_FPS)
# Its frame model in outline: at each point of a step, the shares of frames that show the model as it was,
# and one that cannot be read with confidence. The others show none.
_PROGRESS = (0.02, 0.06, 0.22, 0.58, 0.74, 0.9, 0.98)
_SHARES = {
    "repeat": (0.87, 0.61, 0.3, 0.39, 0.31, 0.05, 0.01),
    "low_confidence": (0.05, 0.03, 0.01, 0.003, 0.005, 0.01, 0.02),
}


def read_npz(path: Path) -> Trace:
    try:
        with open_zip(path) as archive:
            by_step = _names_by_step(path, archive.namelist())
            names = ["initial.npy", *(step[tag] for step in by_step for tag in _TAGS)]
            frames = spool(path, (_jpeg(path, archive, name) for name in names))
    except DAMAGE as error:
        raise damaged(path, error) from None
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: the archive cannot be read: {error}") from None
    images, layout = dict(zip(names, frames, strict=True)), [*_working_tags(), *["success"] * _SHOWING_FRAMES]
    before = ["initial.npy", *(step["success"] for step in by_step)]
    shown = [step | {"repeat": repeat} for step, repeat in zip(by_step, before, strict=False)]
    return Trace.of([Step([images[step[tag]] for tag in layout], _WORKING_FRAMES) for step in shown])


def _names_by_step(path: Path, names: list[str]) -> list[dict[str, str]]:
    steps: dict[int, dict[str, str]] = {}
    for name in names:
        if match := _ARRAY.fullmatch(name):
            steps.setdefault(int(match[1]), {})[match[2]] = name
        elif name != "initial.npy":
            raise InputError(
                f"{path}: it holds {name.removesuffix('.npy')!r}, but a trace of EdgeDroid 2.0 has only "
                f"initial, and for each step from 00 {', '.join(f'step00_{tag}' for tag in _TAGS)}"
            )
    if "initial.npy" not in names:
        raise InputError(f"{path}: the array initial is missing")
    if (count := max(steps, default=0) + 1) > MAX_STEPS:
        raise InputError(f"{path}: the limit is {MAX_STEPS} steps")
    for number in range(count):
        if tag := next((tag for tag in _TAGS if tag not in steps.get(number, ())), None):
            raise InputError(f"{path}: the array step{number:02d}_{tag} is missing")
    return [steps[number] for number in range(count)]


def _jpeg(path: Path, archive: zipfile.ZipFile, name: str) -> bytes:
    """The header is judged before any pixel is read, so nothing is unpickled and no size is trusted."""
    array = f"{path}: the array {name.removesuffix('.npy')}"
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{array} is not compressed as NumPy does it")
    try:
        with archive.open(name) as file:
            start = io.BytesIO(file.read(_LONGEST_HEADER))
            shape, is_fortran = _image_header(start, array)
            content = start.read()
            content += file.read(max(0, math.prod(shape) - len(content)) + 1)
    except DAMAGE as error:
        raise InputError(f"{array} is damaged ({error})") from None
    if len(content) != math.prod(shape):
        raise InputError(f"{array} is damaged: its size is not that of its shape")
    pixels = np.atleast_3d(np.frombuffer(content, np.uint8).reshape(shape, order="F" if is_fortran else "C"))
    # They are OpenCV's images: blue, green, red.
    colours = pixels[..., 0] if pixels.shape[2] == 1 else np.ascontiguousarray(pixels[..., 2::-1])
    return encoded_jpeg(Image.fromarray(colours))


def _image_header(start: io.BytesIO, array: str) -> tuple[tuple[int, ...], bool]:
    """The shape, and whether columns come first."""
    npy = np.lib.format
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran, kind = read(start)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise InputError(f"{array} is damaged") from None
    if kind != np.uint8 or len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)) or min(shape) < 1:
        raise InputError(f"{array} is {kind} of shape {shape}, not an image of uint8")
    check_pixels(array, shape[1], shape[0])
    if max(shape) > _LONGEST_JPEG_SIDE:
        raise InputError(f"{array} is over the limit of {_LONGEST_JPEG_SIDE:,} pixels a side")
    return shape, is_fortran


def _working_tags() -> Iterator[str]:
    """Each frame takes the kind that is furthest behind its share, so that nothing is left to chance."""
    owed = dict.fromkeys((*_SHARES, "blank"), 0.0)
    for frame in range(_WORKING_FRAMES):
        progress = (frame + 0.5) / _WORKING_FRAMES
        shares = {tag: float(np.interp(progress, _PROGRESS, own)) for tag, own in _SHARES.items()}
        for tag, share in (shares | {"blank": 1 - sum(shares.values())}).items():
            owed[tag] += share
        tag = max(owed, key=owed.__getitem__)
        owed[tag] -= 1
        yield tag
