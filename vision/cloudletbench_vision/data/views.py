"""Samples as a model sees them: at one size, corrupted, and with the scenario's class numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cloudletbench.resources.data_sets import CorruptionName
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.cropping import centre_crop
from cloudletbench_vision.data.corruptions import corrupt, is_small, moved
from cloudletbench_vision.data.samples import Objects, Regions, Sample, Shape
from cloudletbench_vision.scenario import VOID, Boxes, Image, Images, Label

_SAMPLED_IMAGES = 16


@dataclass(frozen=True, eq=False)
class Numbering:
    """From the names in one data set's files. A name that is in neither has no label."""

    scored: Mapping[str, int]
    ignored: Mapping[str, int]
    """Classes that the model knows, and that this set leaves out. To find one is no mistake."""

    def keeps(self, sample: Sample) -> bool:
        """An image without any object stays, as an example of that."""
        is_empty = isinstance(sample.annotation, Objects) and not sample.classes
        return is_empty or any(name in self.scored for name in sample.classes)

    def label(self, sample: Sample, shape: Shape) -> Label:
        annotation = sample.annotation
        if isinstance(annotation, str):
            return self.scored[annotation]
        if isinstance(annotation, Regions):
            values = annotation.values(shape)
            table = np.full(max([int(values.max()), *annotation.names]) + 1, VOID, np.uint8)
            for value, name in annotation.names.items():
                table[value] = self.scored.get(name, VOID)
            return table[values]
        numbers = np.array([self.scored.get(n, self.ignored.get(n, -1)) for n in annotation.names], np.int64)
        ignored = np.array([name in self.ignored for name in annotation.names], bool)
        corners = annotation.corners * np.array([shape.width, shape.height] * 2, np.float32)
        kept = numbers >= 0
        return Boxes(corners[kept], numbers[kept], crowd=(np.array(annotation.crowd, bool) | ignored)[kept])


class Item(NamedTuple):
    sample: Sample
    numbering: Numbering


@dataclass(frozen=True, eq=False)
class View:
    items: Sequence[Item]
    shape: Shape
    corruption: tuple[CorruptionName, int] | None = None
    seed: int = 0
    own_sizes: bool = False
    """Whether images keep them. Labels are for `shape` all the same."""

    def __len__(self) -> int:
        return len(self.items)

    def image(self, index: int) -> Image:
        sample = self.items[index].sample
        image = sample.picture.pixels(self._shape_of(sample))
        if self.corruption is None:
            return image
        if self._is_cropped(sample):
            image = centre_crop(image)
        return corrupt(image, *self.corruption, self._seed_of(sample))

    @property
    def size_bytes(self) -> int:
        """Of all its pixels. Where sizes differ, it is estimated from a few images."""
        some = [item.sample for item in self.items[:: len(self) // _SAMPLED_IMAGES + 1]]
        shapes = [self.shape if self._is_cropped(sample) else self._shape_of(sample) for sample in some]
        return len(self) * sum(shape.size_bytes for shape in shapes) // max(len(shapes), 1)

    def label(self, index: int) -> Label:
        sample, numbering = self.items[index]
        label = numbering.label(sample, self.shape)
        if self.corruption is None:
            return label
        return moved(label, self.shape.height, self.shape.width, *self.corruption, self._seed_of(sample))

    def stored_order(self) -> list[int]:
        """Reading in it takes each block of a Parquet file once."""
        names = [item.sample.name for item in self.items]
        return sorted(range(len(names)), key=names.__getitem__)

    def _is_cropped(self, sample: Sample) -> bool:
        """ImageNet-C was made from centre crops, and its constants are for their size."""
        is_large = not is_small(*self.shape[:2])
        return self.own_sizes and bool(self.corruption) and is_large and isinstance(sample.annotation, str)

    def _shape_of(self, sample: Sample) -> Shape:
        if not self.own_sizes:
            return self.shape
        own = Shape(*sample.picture.size())
        # A domain has one definition of its corruption, and an image's size chooses that.
        is_odd = self.corruption and (is_small(*own[:2]) or is_small(*self.shape[:2]))
        return self.shape if is_odd and not self._is_cropped(sample) else own

    def _seed_of(self, sample: Sample) -> int:
        return derive_seed(self.seed, *(self.corruption or ()), sample.name)


class Unlabelled:
    """All that a method gets of a domain."""

    def __init__(self, images: Images) -> None:
        self._count = len(images)
        self._image = images.image

    def __len__(self) -> int:
        return self._count

    def image(self, index: int) -> Image:
        return self._image(index)
