"""The domains that a search is judged on: the source's validation images, corrupted."""

from dataclasses import dataclass

import numpy as np

from cloudletbench.errors import InputError
from cloudletbench.resources.data_sets import CorruptionName
from cloudletbench.resources.methods import SHIFTS_WITH_MISSING, SHIFTS_WITH_UNKNOWNS
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.data import SEARCH_CORRUPTIONS, corrupt
from cloudletbench_vision.evaluation.scoring import Subset
from cloudletbench_vision.scenario import Image, Label, LabelledImages, Shift, Stream, Task

_LEAST_IMAGES = 6
_UNKNOWN_EVERY = 3
_TILES = 3


@dataclass(frozen=True)
class Rehearsal:
    name: str
    adapt: LabelledImages
    test: LabelledImages
    stream: Stream


@dataclass(frozen=True)
class _Disguised:
    """Where `unknown` is a class, every third image stands in for it, with its tiles shuffled."""

    images: LabelledImages
    corruption: CorruptionName
    severity: int
    unknown: int | None
    seed: int

    def __len__(self) -> int:
        return len(self.images)

    def image(self, index: int) -> Image:
        image, seed = self.images.image(index), derive_seed(self.seed, index)
        if self.unknown is not None and index % _UNKNOWN_EVERY == 0:
            image = _shuffled_tiles(image, np.random.default_rng(seed))
        return corrupt(image, self.corruption, self.severity, seed)

    def label(self, index: int) -> Label:
        if self.unknown is not None and index % _UNKNOWN_EVERY == 0:
            return self.unknown
        return self.images.label(index)


def rehearsals(
    validation: LabelledImages, task: Task, shift: Shift, classes: int, samples: int, seed: int
) -> list[Rehearsal]:
    """Where an image has one class, they imitate the label shift too, or a search would tune it away."""
    random, one_label = np.random.default_rng(seed), task in ("classification", "action")
    unknown = classes if one_label and shift in SHIFTS_WITH_UNKNOWNS else None
    found = []
    for corruption in SEARCH_CORRUPTIONS:
        indices = random.permutation(len(validation)).tolist()
        if one_label and shift in SHIFTS_WITH_MISSING:
            present = set(random.permutation(classes)[: (classes + 1) // 2].tolist())
            indices = [index for index in indices if validation.label(index) in present]
        if len(indices) < _LEAST_IMAGES:
            raise InputError(
                f"a search needs {_LEAST_IMAGES} or more of the source's validation images, "
                f"and has {len(indices)}"
            )
        severity, half = int(random.integers(1, 6)), min(len(indices) // 2, samples)
        adapt, test = (
            _Disguised(Subset(validation, part), corruption, severity, unknown, int(random.integers(2**48)))
            for part in (indices[:half], indices[half : 2 * half])
        )
        stream = Stream([test, adapt], range(min(2 * half, samples)))
        found.append(Rehearsal(f"{corruption}-{severity}", adapt, test, stream))
    return found


def _shuffled_tiles(image: Image, random: np.random.Generator) -> Image:
    """Each tile goes to another's place. A clip's frames are shuffled too, since its class is a motion."""
    height, width = (side // _TILES for side in image.shape[-3:-1])
    places = [
        np.s_[..., row * height : (row + 1) * height, column * width : (column + 1) * width, :]
        for row, column in (divmod(tile, _TILES) for tile in random.permutation(_TILES**2))
    ]
    shuffled = image.copy()
    for place, other in zip(places, [*places[1:], places[0]], strict=True):
        shuffled[place] = image[other]
    return random.permutation(shuffled) if image.ndim == 4 else shuffled
