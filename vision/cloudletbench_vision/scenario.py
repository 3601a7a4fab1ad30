"""A source and the domains that follow it, with one numbering of classes and one image size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cloudletbench.resources.domains import Shift as Shift
from cloudletbench.resources.domains import Task as Task
from cloudletbench.resources.domains import Transition
from cloudletbench.resources.trace_info import AppliedCorruption, StreamOrder

Image = NDArray[np.uint8]
"""Height, width and RGB. A clip has its frames in front of those."""

VOID = 255
"""In a mask: a pixel that is neither learnt from nor scored."""
_MOST_SLOTS = 100


class Boxes(NamedTuple):
    corners: NDArray[np.float32]
    """A row for each box: left, top, right and bottom, in pixels of the image."""
    classes: NDArray[np.int64]
    scores: NDArray[np.float32] | None = None
    """Only in predictions."""
    crowd: NDArray[np.bool_] | None = None
    """Only in labels: boxes that count neither as found nor as missed."""

    @property
    def is_crowd(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.classes), bool) if self.crowd is None else self.crowd


Label = int | Boxes | NDArray[np.uint8]
"""A class, boxes, or a mask of classes. Predictions take the same forms."""


class Images(Protocol):
    """Read on demand, so that a set may be larger than memory. An index always gives the same image."""

    def __len__(self) -> int: ...

    def image(self, index: int) -> Image: ...


class LabelledImages(Images, Protocol):
    def label(self, index: int) -> Label: ...


@dataclass(frozen=True)
class Stream:
    """The images that arrive online, each to be predicted and then learnt from."""

    parts: Sequence[LabelledImages]
    """The test images and then, if it has any of them, those to adapt on."""
    places: Sequence[int]
    """Of each image, counted through the parts."""
    order: StreamOrder = "shuffled"
    groups: Sequence[int] | None = None
    """Where the order follows them, each image's own class. Its label would not tell unknown ones apart."""
    whole: bool = True
    """False for a file of version 0.1, which has labels for the test images only."""
    concentration: float | None = None
    """Under `dirichlet`."""

    def __len__(self) -> int:
        return len(self.places)

    def image(self, index: int) -> Image:
        part, index = self.find(self.places[index])
        return part.image(index)

    def label(self, index: int) -> Label:
        part, index = self.find(self.places[index])
        return part.label(index)

    def find(self, place: int) -> tuple[LabelledImages, int]:
        for part in self.parts:
            if place < len(part):
                return part, place
            place -= len(part)
        raise IndexError(place)

    def drawn(self, seed: int) -> list[int]:
        """Its indices, in an order of their own for each seed unless that is `stored`."""
        if self.order == "stored":
            return list(range(len(self)))
        random = np.random.default_rng(seed)
        indices: list[int] = random.permutation(len(self)).tolist()
        if (groups := self.groups) and self.concentration:
            return _in_runs(indices, groups, self.concentration, random)
        if groups:
            ranks = random.permutation(max(groups) + 1).tolist()
            indices.sort(key=lambda index: ranks[groups[index]])
        return indices


def _in_runs(
    indices: list[int], groups: Sequence[int], concentration: float, random: np.random.Generator
) -> list[int]:
    """As in RoTTA: a Dirichlet draw spreads each class over slots, and within a slot it stays together."""
    members: dict[int, list[int]] = {}
    for index in indices:
        members.setdefault(groups[index], []).append(index)
    slots = min(len(members), _MOST_SLOTS)
    runs: list[tuple[int, float, list[int]]] = []
    for own in members.values():
        cuts = (random.dirichlet([concentration] * slots).cumsum()[:-1] * len(own)).round().astype(int)
        runs += [(slot, random.random(), run.tolist()) for slot, run in enumerate(np.split(own, cuts))]
    return [index for *_, run in sorted(runs) for index in run]


@dataclass(frozen=True)
class Domain:
    index: int
    """Its place in the order of arrival, from 0. A target may arrive more than once."""
    name: str
    adapt: Images
    """What a method learns from while `test` is held out. It has no labels, and no image of `test`."""
    test: LabelledImages
    stream: Stream
    shared: Sequence[str]
    missing: Sequence[str]
    """Classes that the source has, and this domain lacks."""
    unknown: Sequence[str]
    """Classes that only this domain has. They all bear `Scenario.unknown_class`."""
    corruption: AppliedCorruption | None = None


@dataclass(frozen=True)
class _Noise:
    task: Task
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return 128

    def image(self, index: int) -> Image:
        return np.random.default_rng(index).integers(256, size=self.shape, dtype=np.uint8)

    def label(self, index: int) -> Label:
        if self.task == "detection":
            return Boxes(np.zeros((0, 4), np.float32), np.zeros(0, np.int64))
        return np.zeros(self.shape[:2], np.uint8) if self.task == "segmentation" else 0


@dataclass(frozen=True)
class Scenario:
    task: Task
    shift: Shift
    classes: Sequence[str]
    """What the source model knows. A label is an index into it."""
    height: int
    width: int
    train: LabelledImages
    """Of the merged source. It is empty, as is `validation`, where a pretrained model goes without."""
    validation: LabelledImages
    """Of the merged source, apart from `train`."""
    domains: Sequence[Domain]
    period: float | None
    """Seconds for which each domain lasts."""
    source_digest: str
    """Covers all that decides `train` and `validation`, and nothing of the targets' images."""
    digest: str
    synthetic: bool
    clip_frames: int = 0
    own_sizes: bool = False
    """Whether each image has its own size, for the model to resize. Boxes, labelled or predicted, are then
    as if it were stretched to `height` and `width`."""
    targets_only: bool = False
    """Whether nothing names the source's classes. `classes` are then the targets', and a model has more."""
    transition: Transition | None = None
    """None where it is abrupt."""
    overlap: float | None = None

    @property
    def image_shape(self) -> tuple[int, ...]:
        return (*[self.clip_frames] * bool(self.clip_frames), self.height, self.width, 3)

    @property
    def examples(self) -> LabelledImages:
        """To try a model on, to time it and to warm it up, none of which may show it a target."""
        return self.train if len(self.train) else _Noise(self.task, self.image_shape)

    @property
    def unknown_class(self) -> int:
        return len(self.classes)
