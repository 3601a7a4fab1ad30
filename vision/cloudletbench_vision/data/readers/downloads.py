"""The files in which CIFAR, STL-10 and SVHN are published, each of which has a layout of its own."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cloudletbench.errors import InputError
from cloudletbench.traces.blocks import opened_file
from cloudletbench_vision.data.pictures import ArrayRow
from cloudletbench_vision.data.readers.base import Request, split_in
from cloudletbench_vision.data.readers.files import Folder
from cloudletbench_vision.data.samples import Listing, Sample

_CIFAR_LABEL_BYTES = {
    **{f"data_batch_{number}.bin": 1 for number in range(1, 6)},
    "test_batch.bin": 1,
    "train.bin": 2,  # CIFAR-100 has a coarse label, and then the fine one.
    "test.bin": 2,
}
_CIFAR_SHAPE, _STL_SHAPE = (3, 32, 32), (3, 96, 96)


def read_cifar(folder: Folder, request: Request) -> Listing | None:
    if folder.file("data_batch_1", "test_batch") or (folder.file("meta") and folder.file("train", "test")):
        raise InputError(
            f"{folder.path}: this is CIFAR's Python version, whose pickles could run any code; download the "
            "binary version, or let torchvision check and read this one with zoo"
        )
    samples = []
    for name, label_bytes in _CIFAR_LABEL_BYTES.items():
        if path := folder.file(name):
            rows = _rows(path, label_bytes + math.prod(_CIFAR_SHAPE))
            pixels = rows[:, label_bytes:].reshape(-1, *_CIFAR_SHAPE).transpose(0, 2, 3, 1)
            samples += _samples(folder, path, pixels, rows[:, label_bytes - 1])
    return Listing("cifar", samples) if samples else None


def read_stl10(folder: Folder, request: Request) -> Listing | None:
    samples = []
    for split in ("train", "test"):
        if path := folder.file(f"{split}_X.bin"):
            if (labels := Folder(folder.path).file(f"{split}_y.bin")) is None:
                raise InputError(f"{path}: no {split}_y.bin lies beside it")
            # Each colour is stored by columns, and the classes count from 1.
            pixels = _rows(path, math.prod(_STL_SHAPE)).reshape(-1, *_STL_SHAPE).transpose(0, 3, 2, 1)
            samples += _samples(folder, path, pixels, _rows(labels, 1)[:, 0].astype(int) - 1)
    return Listing("stl10", samples) if samples else None


def read_svhn(folder: Folder, request: Request) -> Listing | None:
    samples = []
    for path in filter(None, map(folder.file, ("train_32x32.mat", "test_32x32.mat"))):
        content = _matlab_arrays(path)
        pixels, digits = content.get("X"), content.get("y")
        if pixels is None or digits is None or pixels.dtype != np.uint8 or pixels.shape[2:-1] != (3,):
            raise InputError(f"{path}: it needs 8-bit colour images in X, and their digits in y")
        digits = np.where(digits == 10, 0, digits).astype(int).ravel()
        samples += _samples(folder, path, pixels.transpose(3, 0, 1, 2), digits)
    return Listing("svhn", samples) if samples else None


def _matlab_arrays(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat  # It is slow to import.

    with opened_file(path) as file:
        try:
            return dict(loadmat(file, variable_names=["X", "y"]))
        except Exception as error:  # Which one depends on where the file ends.
            raise InputError(f"{path}: it is no MATLAB file, or it is cut short ({error})") from None


def _rows(path: Path, length: int) -> NDArray[np.uint8]:
    """Mapped, so that it need not fit in memory."""
    with opened_file(path) as file:
        size = file.seek(0, 2)
        if size == 0 or size % length:
            raise InputError(f"{path}: its {size} bytes are no rows of {length}, so it may be cut short")
        return np.asarray(np.memmap(file, np.uint8, "r", shape=(size // length, length)))


def _samples(folder: Folder, path: Path, pixels: NDArray[np.uint8], labels: NDArray[Any]) -> list[Sample]:
    if len(labels) != len(pixels):
        raise InputError(f"{path}: there are {len(labels)} labels for its {len(pixels)} images")
    start, split = folder.name_of(path.with_suffix("")), split_in(path.stem) or "train"
    return [
        Sample(f"{start}:{row:08}", ArrayRow(pixels, row), str(label), split)
        for row, label in enumerate(labels.tolist())
    ]
