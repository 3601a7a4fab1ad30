"""NumPy's arrays of images beside one of labels, as CIFAR-10-C and CIFAR-100-C have them."""

import hashlib
import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.traces.blocks import refuse_lfs_pointer
from cloudletbench_vision.data.pictures import ArrayRow
from cloudletbench_vision.data.readers.base import Request, split_in
from cloudletbench_vision.data.readers.files import Folder
from cloudletbench_vision.data.samples import Listing, Sample

_SEVERITIES = 5
_CORRUPTION = re.compile(
    r".*_(noise|blur)|snow|frost|fog|spatter|brightness|contrast|saturate|elastic_transform|pixelate|jpeg_.*"
)


@dataclass(frozen=True, slots=True)
class _Corrupted(ArrayRow):
    original: Hashable

    @property
    def identity(self) -> Hashable:
        """One picture has one role, whatever was done to it."""
        return self.original


def read_npy(folder: Folder, request: Request) -> Listing | None:
    files = {path: labels for path in folder.ending({".npy"}) if (labels := labels_of(path))}
    samples = [s for path, labels in files.items() for s in _samples(folder, path, labels, len(files) == 1)]
    return Listing("npy", samples) if samples else None


def labels_of(images: Path) -> Path | None:
    names = (re.sub("data|images", "labels", images.name.lower()), "labels.npy")
    is_labels = "label" in images.name.lower()
    return None if is_labels else Folder(images.parent).file(*(name for name in names if "labels" in name))


def _samples(folder: Folder, path: Path, labels: Path, is_alone: bool) -> list[Sample]:
    pixels, numbers = _array(path), _array(labels)
    if pixels.ndim == 4 and pixels.shape[3] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype != np.uint8 or not (pixels.ndim == 3 or pixels.shape[3:] == (3,)) or not pixels.size:
        raise InputError(
            f"{path}: it holds {pixels.dtype} in the shape {pixels.shape}, not 8-bit images with colour last"
        )
    if numbers.dtype.kind not in "iu" or numbers.ndim == 0 or numbers.size != len(numbers):
        raise InputError(
            f"{labels}: it holds {numbers.dtype} in the shape {numbers.shape}, not class numbers"
        )
    classes = list(map(str, numbers.ravel().tolist()))
    is_corrupted = _CORRUPTION.fullmatch(path.stem.lower()) or re.search(r"[-_]c\b", folder.name.lower())
    start, split = folder.name_of(path.with_suffix("")), split_in(path.stem)
    parts = {start: None if is_alone or split else path.stem}
    # The severities follow each other, each with the same pictures. Some copies list the labels only once.
    once = classes[: len(pixels) // _SEVERITIES]
    if is_corrupted and len(once) * _SEVERITIES == len(pixels) and classes in (once, once * _SEVERITIES):
        classes, parts = once, {f"{start}/{n}": f"{path.stem}/{n}" for n in range(1, _SEVERITIES + 1)}
    if len(classes) * len(parts) != len(pixels):
        raise InputError(
            f"{labels}: it has {len(classes)} labels for the {len(pixels)} images of {path.name}"
        )
    originals = hashlib.sha256(" ".join(classes).encode()).digest()
    samples = []
    for place, (part, domain) in enumerate(parts.items()):
        for index, name in enumerate(classes):
            row = place * len(classes) + index
            picture = _Corrupted(pixels, row, (originals, index)) if is_corrupted else ArrayRow(pixels, row)
            samples.append(Sample(f"{part}/{index:08}", picture, name, split, domain))
    return samples


def _array(path: Path) -> NDArray[Any]:
    """Mapped, so that it need not fit in memory."""
    try:
        with path.open("rb") as file:
            refuse_lfs_pointer(path, file.read(64))
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"{path}: it is no array of numbers, or it is cut short ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
