"""MNIST's format: a file of images and one of labels for each split, gzipped or not."""

import gzip
import math
import re
import tempfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.limits import MAX_TRACE_BYTES, format_size
from cloudletbench.traces.blocks import refuse_lfs_pointer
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
    labels = _files(Folder(folder.path), "labels")
    variants = {prefix: re.sub(r"[-_.]?(train|test|t10k|val\w*)$", "", prefix) for prefix in images}
    samples = []
    for prefix, path in images.items():
        if prefix not in labels:
            raise InputError(f"{path}: no {prefix}-labels-idx1-ubyte lies beside it")
        pixels, numbers = _array(path), _array(labels[prefix])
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


def _array(path: Path) -> NDArray[Any]:
    """Mapped, so that it need not fit in memory."""
    try:
        with path.open("rb") as file:
            refuse_lfs_pointer(path, start := file.read(64))
            if not start.startswith(b"\x1f\x8b"):
                return _mapped(file, path)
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
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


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
