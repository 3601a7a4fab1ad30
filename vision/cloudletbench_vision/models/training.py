"""Training on the source's labelled images, from a seed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch

from cloudletbench.errors import InputError, RunError
from cloudletbench.resources.models import Training
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.scenario import VOID, Boxes, Image, Label, LabelledImages, Task

_SCALE = 1.2
_SHIFT = 0.08
_LEAST_VISIBLE = 0.3


def moved(
    image: Image, label: Label, random: np.random.Generator, model: Model | None = None
) -> tuple[Image, Label]:
    """Scaled and shifted at random, but never mirrored, since a class may be a direction or a letter.

    Colours and noise are left alone: they are the shifts under test.
    """
    height, width = image.shape[-3:-1]
    sides = np.array([width, height])
    scale = _SCALE ** random.uniform(-1, 1)
    offset = sides * ((1 - scale) / 2 + random.uniform(-_SHIFT, _SHIFT, 2))
    # Boxes count from a pixel's corner, and OpenCV from its centre.
    matrix = np.column_stack([np.eye(2) * scale, offset + (scale - 1) / 2])
    if isinstance(label, Boxes):
        warped = cv2.warpAffine(image, matrix, (width, height), borderValue=(128, 128, 128))
        rows, columns = (model and model.preprocessing and model.preprocessing.label_size) or (height, width)
        offset *= np.array([columns, rows]) / sides
        return np.asarray(warped, np.uint8), _moved_boxes(label, scale, offset.tolist(), (columns, rows))
    if isinstance(label, np.ndarray):
        mask = cv2.warpAffine(label, matrix, (width, height), flags=cv2.INTER_NEAREST, borderValue=(VOID,))
        label = np.asarray(mask, np.uint8)
    frames = [
        cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        for frame in image.reshape(-1, height, width, 3)
    ]
    return np.asarray(frames, np.uint8).reshape(image.shape), label


def _moved_boxes(boxes: Boxes, scale: float, offset: list[float], sides: tuple[int, int]) -> Boxes:
    whole = boxes.corners.reshape(-1, 4) * scale + np.tile(offset, 2)
    visible = whole.clip(0, np.tile(sides, 2))
    whole_area, area = ((corners[:, 2:] - corners[:, :2]).prod(1) for corners in (whole, visible))
    # What is left of a box that has mostly gone is neither an object nor background.
    crowd = (area < _LEAST_VISIBLE * whole_area) | boxes.is_crowd
    kept = area > 0
    return Boxes(visible[kept].astype(np.float32), boxes.classes[kept], crowd=crowd[kept])


OnLoss = Callable[[int, int, float], None]
"""Is told of each step: its number from 1, how many there are, and its loss."""


class _Defaults(NamedTuple):
    batch_size: int
    epochs: int
    least_steps: int


_DEFAULTS: dict[Task, _Defaults] = {
    "classification": _Defaults(64, 8, 200),
    "action": _Defaults(16, 8, 200),
    "detection": _Defaults(8, 10, 500),
    "segmentation": _Defaults(8, 10, 500),
}
_RATE_FROM_SCRATCH, _RATE_PRETRAINED = 5e-3, 5e-4
_WEIGHT_DECAY = 0.05
_REMEMBERED_BYTES = 64 * 2**20
_WARM_UP = 0.1
_LONGEST_GRADIENT = 10.0


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    augment: bool


def recipe_for(
    given: Training | None, task: Task, images: int, *, pretrained: bool, rate: float | None = None
) -> Recipe:
    """`rate` is the model's own, for when it is `pretrained`."""
    given, defaults = given or Training(), _DEFAULTS[task]
    if not images:
        return Recipe(0, 0, 0.0, augment=False)
    batch_size = min(given.batch_size or defaults.batch_size, images)
    epochs = max(defaults.epochs, math.ceil(defaults.least_steps / (images // batch_size)))
    rate = given.learning_rate or (rate or _RATE_PRETRAINED if pretrained else _RATE_FROM_SCRATCH)
    return Recipe(epochs if given.epochs is None else given.epochs, batch_size, rate, given.augment)


def fine_tuning_recipe(given: Training | None, before: Recipe, task: Task, images: int) -> Recipe:
    """What is not given follows the training before, which was twice as long."""
    given = given or Training()
    epochs = before.epochs or recipe_for(None, task, images, pretrained=True).epochs
    return Recipe(
        epochs=math.ceil(epochs / 2) if given.epochs is None else given.epochs,
        batch_size=min(given.batch_size or before.batch_size, images),
        learning_rate=given.learning_rate or before.learning_rate,
        augment=given.augment and before.augment,
    )


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Afterwards torch's generators are as before, so a run draws the same whether or not it had to train."""
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()  # type: ignore[no-untyped-call]
    with torch.random.fork_rng(devices=devices):
        torch.default_generator.manual_seed(seed)
        if devices:
            torch.cuda.manual_seed_all(seed)
        yield


def train(model: Model, images: LabelledImages, recipe: Recipe, seed: int, on_loss: OnLoss | None) -> None:
    """The last step's weights are kept: no epoch is picked by a score."""
    if not recipe.epochs:
        return
    if len(images) < 2:
        raise InputError(f"training needs at least 2 images, and the source has {len(images)} to train on")
    steps = recipe.epochs * (len(images) // recipe.batch_size)
    learnt = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [each for each in learnt if each.squeeze().ndim > 1], "weight_decay": _WEIGHT_DECAY},
        {"params": [each for each in learnt if each.squeeze().ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    random = np.random.default_rng(seed)
    sample = _remembering(images)
    model.train()
    with seeded(seed):
        for step, batch in enumerate(_batches(len(images), recipe, random), 1):
            samples = [sample(index) for index in batch]
            if recipe.augment:
                samples = [moved(image, label, random, model) for image, label in samples]
            pixels, labels = zip(*samples, strict=True)
            loss = model.loss(model(model.inputs(pixels)), labels)
            if not math.isfinite(value := loss.item()):
                raise RunError(f"training diverged at step {step} of {steps}: give it a lower learningRate")
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * _share_of_rate(step / (steps + 1))
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(learnt, _LONGEST_GRADIENT)
            optimiser.step()
            optimiser.zero_grad()
            if on_loss:
                on_loss(step, steps, value)
    model.eval()


def _remembering(images: LabelledImages) -> Callable[[int], tuple[Image, Label]]:
    """Decoding can take longer than learning, so the first images that fit the allowance are kept."""
    kept: dict[int, tuple[Image, Label]] = {}

    def sample(index: int) -> tuple[Image, Label]:
        image, label = kept.get(index) or (images.image(index), images.label(index))
        if len(kept) * image.nbytes < _REMEMBERED_BYTES:
            kept[index] = image, label
        return image, label

    return sample


def _batches(count: int, recipe: Recipe, random: np.random.Generator) -> Iterator[list[int]]:
    """Only full ones, since a few images would make poor statistics."""
    for _ in range(recipe.epochs):
        order = random.permutation(count)[: count - count % recipe.batch_size]
        for batch in order.reshape(-1, recipe.batch_size):
            yield batch.tolist()


def _share_of_rate(progress: float) -> float:
    return min(progress / _WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
