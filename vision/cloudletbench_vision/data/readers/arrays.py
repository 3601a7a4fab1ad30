"""Arrays of images beside their labels: MNIST's IDX files, gzipped or not, and CIFAR-10-C's NumPy files."""

import gzip
import hashlib
import math
import re
import tempfile
import zlib
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_TRACE_BYTES, format_size
from cloudletbench.traces.blocks import opened_file
from cloudletbench_vision.data.pictures import ArrayRow
from cloudletbench_vision.data.readers.base import Request, split_in
from cloudletbench_vision.data.readers.files import Folder
from cloudletbench_vision.data.samples import Listing, Sample

_FILE = re.compile(r"(.*?)[-_.]?(images|labels)[-_.]idx\d[-_.](?:ubyte|int)(?:\.gz)?", re.IGNORECASE)
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4"}


def read_idx(folder: Folder, request: Request) -> Listing | None:
    images = _files(folder, "images")
    if not images:
        return None
    if variant := request.variant:
        images = {prefix: path for prefix, path in images.items() if prefix.startswith(variant)}
        if not images:
            raise InputError(f"{folder.path}: the name of no IDX file starts with {variant}")
    labels = _files(Folder(folder.path), "labels")
    variants = {prefix: re.sub(r"[-_.]?(train|test|t10k|val\w*)$", "", prefix) for prefix in images}
    samples = []
    for prefix, path in images.items():
        if prefix not in labels:
            raise InputError(f"{path}: no {prefix}-labels-idx1-ubyte lies beside it")
        pixels, numbers = _idx_array(path), _idx_array(labels[prefix])
        is_colour = pixels.ndim == 4 and pixels.shape[3] == 3
        if pixels.dtype != np.uint8 or not (pixels.ndim == 3 or is_colour):
            raise InputError(f"{path}: it holds {pixels.dtype} in the shape {pixels.shape}, not 8-bit images")
        if len(numbers) != len(pixels) or numbers.ndim > 2:
            raise InputError(f"{labels[prefix]}: it has {len(numbers)} labels for {len(pixels)} images")
        if prefix.startswith("emnist"):  # Its rows and columns are exchanged.
            pixels = pixels.swapaxes(1, 2)
        start, split = folder.name_of(folder.path / prefix), split_in(prefix)
        domain = variants[prefix] if len(set(variants.values())) > 1 else None
        samples += [
            Sample(f"{start}:{row:08}", ArrayRow(pixels, row), str(number), split, domain)
            for row, number in enumerate(numbers.reshape(len(numbers), -1)[:, 0].tolist())
        ]
    return Listing("idx", samples)


def _files(folder: Folder, kind: str) -> dict[str, Path]:
    """Of a file and its gzipped twin, the first."""
    matches = ((_FILE.fullmatch(path.name), path) for path in reversed(folder.files))
    return dict(sorted({m[1].lower(): path for m, path in matches if m and m[2].lower() == kind}.items()))


def _idx_array(path: Path) -> NDArray[Any]:
    """Mapped, so that it need not fit in memory."""
    with opened_file(path) as file:
        if file.read(2) != b"\x1f\x8b":
            return _mapped(file, path)
        try:
            with gzip.open(path) as packed, tempfile.TemporaryFile() as plain:
                kind, shape = _header(packed, path)
                if (size := packed.tell() + math.prod(shape) * kind.itemsize) > MAX_TRACE_BYTES:
                    raise InputError(f"{path}: it unpacks to over {format_size(MAX_TRACE_BYTES)}")
                packed.seek(0)
                while plain.tell() <= size and (block := packed.read(2**20)):
                    plain.write(block)
                return _mapped(plain, path)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path}: the file is damaged or cut short ({error})") from None


def _header(file: IO[bytes] | gzip.GzipFile, path: Path) -> tuple[np.dtype[Any], tuple[int, ...]]:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 0 < magic[3] <= 4:
        raise InputError(f"{path}: it is no IDX file of whole numbers")
    return np.dtype(_TYPES[magic[2]]), tuple(int.from_bytes(file.read(4)) for _ in range(magic[3]))


def _mapped(file: IO[bytes], path: Path) -> NDArray[Any]:
    size = file.seek(0, 2)
    file.seek(0)
    kind, shape = _header(file, path)
    offset = 4 + 4 * len(shape)
    if 0 in shape or size != offset + math.prod(shape) * kind.itemsize:
        raise InputError(f"{path}: its header announces {shape}, which does not fit its {size} bytes")
    return np.asarray(np.memmap(file, kind, "r", offset, shape))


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
    pixels, numbers = _npy_array(path), _npy_array(labels)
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


def _npy_array(path: Path) -> NDArray[Any]:
    """Mapped, so that it need not fit in memory."""
    try:
        with opened_file(path):
            return np.asarray(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"{path}: it is no array of numbers, or it is cut short ({error})") from None
