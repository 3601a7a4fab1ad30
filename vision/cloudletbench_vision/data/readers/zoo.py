"""torchvision's data sets by name. It is imported only when a manifest names one."""

import inspect
import re
import sys
from collections.abc import Collection, Hashable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import Split, Zoo
from cloudletbench.traces.pictures import upright_pixels
from cloudletbench_vision.data.names import choices
from cloudletbench_vision.data.pictures import ImageFile, resized
from cloudletbench_vision.data.readers import read_data_set
from cloudletbench_vision.data.readers.base import Request
from cloudletbench_vision.data.samples import Listing, Sample, Shape
from cloudletbench_vision.scenario import Image

_SPLITS: dict[str, dict[Split, Any]] = {
    "train": {"train": True, "test": False},
    "split": {"train": "train", "validation": "val", "test": "test"},
}
_TRAINING_SPLITS = {"OxfordIIITPet": "trainval"}


@dataclass(frozen=True, slots=True)
class _Entry:
    data_set: Any
    index: int
    identity: Hashable

    def _array(self) -> NDArray[np.uint8]:
        try:
            image = self.data_set[self.index][0]
        except (OSError, ValueError) as error:
            raise InputError(f"{type(self.data_set).__name__}: image {self.index}: {error}") from None
        if not isinstance(image, Pillow.Image):
            raise InputError(f"{type(self.data_set).__name__} is no set of single images")
        return upright_pixels(image, on_white=True)

    def size(self) -> tuple[int, int]:
        height, width = self._array().shape[:2]
        return height, width

    def pixels(self, shape: Shape) -> Image:
        # torchvision leaves EMNIST's rows and columns exchanged.
        return resized(self._array().T if type(self.data_set).__name__ == "EMNIST" else self._array(), shape)

    def content(self) -> bytes:
        return self._array().tobytes()


def list_zoo(zoo: Zoo, root: Path, request: Request) -> Listing:
    kind = _class_named(zoo.name)
    given, accepted = zoo.parameters or {}, _parameters(kind)
    if request.task != "classification":
        # torchvision only fetches these, since each class has its own form of label.
        if "download" in accepted:
            _open(kind, root, given, accepted)
        return read_data_set(root, request)
    chooser = next((name for name in _SPLITS if name in accepted and name not in given), None)
    samples = [] if chooser else _samples(_open(kind, root, given, accepted), zoo, None)
    for split, value in _SPLITS[chooser].items() if chooser else ():
        value = _TRAINING_SPLITS.get(kind.__name__, value) if split == "train" else value
        with suppress(_NoSuchSplit):
            data_set = _open(kind, root, {**given, str(chooser): value}, accepted, value)
            samples += _samples(data_set, zoo, split)
    if not samples:
        raise InputError(f"zoo: {kind.__name__} has no train, val or test split; name one under parameters")
    return Listing("zoo", samples)


class _NoSuchSplit(Exception):
    pass


def _class_named(name: str) -> Any:
    try:
        from torchvision import datasets
    except ImportError:
        raise InputError("zoo needs torchvision: pip install 'cloudletbench[zoo]'") from None
    names = [n for n in datasets.__all__ if n[0].isupper()]
    if found := next((n for n in names if n.lower() == name.lower()), None):
        return getattr(datasets, found)
    raise InputError(f"zoo: torchvision has no data set {name}; {choices(name, names)}")


def _parameters(kind: Any) -> set[str]:
    """With those that it passes on to its base."""
    names: set[str] = set()
    for base in kind.__mro__:
        parameters = inspect.signature(base.__init__).parameters.values()
        names |= {parameter.name for parameter in parameters}
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return names


def _open(
    kind: Any, root: Path, arguments: dict[str, Any], accepted: Collection[str], split: Any = None
) -> Any:
    try:
        with redirect_stdout(sys.stderr):
            try:
                return kind(root=str(root), **arguments)
            except (RuntimeError, OSError):
                if "download" not in accepted or "download" in arguments:
                    raise
                return kind(root=str(root), download=True, **arguments)
    except Exception as error:  # Each class has its own.
        if isinstance(error, ValueError) and f"Unknown value '{split}'" in str(error):
            raise _NoSuchSplit from None
        raise InputError(f"zoo: {kind.__name__} in {root}: {' '.join(str(error).split())}") from None


def _samples(data_set: Any, zoo: Zoo, split: Split | None) -> list[Sample]:
    def attribute(*names: str) -> Any:
        found = (getattr(data_set, name, None) for name in names)
        return next((value for value in found if value is not None), None)

    # Reading every image for its label is the last resort.
    labels = attribute("targets", "labels", "_labels", "y")
    if labels is None or np.shape(labels) != (len(data_set),):
        labels = [data_set[index][1] for index in range(len(data_set))]
    numbers = np.asarray(labels)
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
        raise InputError(f"zoo: {type(data_set).__name__} does not give one class for each image")
    names = [_plain(name) for name in attribute("classes", "categories") or ()]
    files = attribute("imgs")  # Those that build on ImageFolder.
    place = repr((type(data_set).__name__, zoo.parameters, split))
    samples = []
    for index, number in enumerate(numbers.tolist()):
        if number >= 0:
            picture = ImageFile(Path(files[index][0])) if files else _Entry(data_set, index, (place, index))
            name = names[number] if names else str(number)
            samples.append(Sample(f"{split or 'all'}:{index:08}", picture, name, split))
    return samples


def _plain(name: Any) -> str:
    """MNIST has "0 - zero", Caltech-256 "001.ak47", and ImageNet a tuple of synonyms."""
    text = ", ".join(name) if isinstance(name, tuple) else str(name)
    return re.sub(r"^(\d) - [a-z]+$", r"\1", re.sub(r"^\d{3}\.", "", text))
