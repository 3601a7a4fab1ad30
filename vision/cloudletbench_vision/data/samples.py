"""What a reader finds: images that are not yet read, with labels in the data set's own words."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cloudletbench.resources.data_sets import Split
from cloudletbench_vision.scenario import Image

BACKGROUND = "background"
"""In segmentation: the class of what no object covers."""


class Shape(NamedTuple):
    height: int
    width: int
    frames: int | None = None
    """Only clips have them."""

    @property
    def size_bytes(self) -> int:
        return self.height * self.width * 3 * (self.frames or 1)


class Picture(Protocol):
    @property
    def identity(self) -> Hashable:
        """Equal for two pictures that are the same, whichever data set they were reached by."""

    def size(self) -> tuple[int, int]:
        """Its own height and width."""

    def pixels(self, shape: Shape) -> Image: ...

    def content(self) -> bytes:
        """Changes whenever the pixels do, and is cheaper to get."""


class Objects(NamedTuple):
    corners: NDArray[np.float32]
    """Left, top, right and bottom, as fractions of the image."""
    names: tuple[str, ...]
    crowd: tuple[bool, ...]


class Regions(NamedTuple):
    values: Callable[[Shape], NDArray[np.uint16]]
    names: Mapping[int, str]
    """Of the values that occur in this mask. The others are void."""


Annotation = str | Objects | Regions


@dataclass(frozen=True, slots=True)
class Sample:
    name: str
    """Its path within the data set, or its row. It is the same on every machine."""
    picture: Picture
    annotation: Annotation
    split: Split | None = None
    domain: str | None = None
    group: str | None = None
    """Samples of one group, such as the clips cut from one video, are never divided."""

    @property
    def classes(self) -> tuple[str, ...]:
        if isinstance(self.annotation, str):
            return (self.annotation,)
        if isinstance(self.annotation, Objects):
            return self.annotation.names
        return tuple(self.annotation.names.values())


@dataclass
class Listing:
    format: str
    samples: list[Sample]
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed."""
    wrapper: str = ""
    """An archive's only top folder, with a slash. Names leave it out, since they decide the splits."""
    domains: list[str] | None = None
    """In order, where a catalogue entry has chosen them already."""
