"""What a method is, and all that it is given. Nothing here leads to a target's labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from cloudletbench.errors import InputError
from cloudletbench_vision.models.base import Model, Output
from cloudletbench_vision.models.training import moved
from cloudletbench_vision.scenario import Label, LabelledImages, Shift, Task

Losses = Mapping[str, float | Tensor]


@dataclass(frozen=True)
class Batch:
    """Unlabelled images of the target: at least two, unless `batchSize` is 1."""

    inputs: Tensor
    indices: Tensor
    """Which of the domain's images they are. An image keeps its index in every epoch. Indices are given out
    at random, since the place in a sorted set would tell the class."""
    progress: float
    """The share of the domain's planned updates that are done. Online it is 0."""
    _output: Output | None = None

    @property
    def output(self) -> Output:
        """What the method's `forward_pass` made of the inputs."""
        if self._output is None:
            raise AttributeError("only update gets an output, and only if the method has a forward_pass")
        return self._output


@dataclass(frozen=True)
class Setting:
    task: Task
    shift: Shift
    classes: int
    """How many the source has, which is also the index of the unknown class."""
    parameters: Mapping[str, Any]
    """By their names in the manifest."""
    batch_size: int
    threshold: float
    """The confidence below which the source model says unknown. It is 0 where no class is unknown."""
    source: LabelledImages
    """What the model was trained on."""
    augment: bool = True

    def source_batch(self, model: Model, size: int) -> tuple[Tensor, list[Label]]:
        """Inputs and labels drawn at random from the source, moved as in its training."""
        if not len(self.source):
            raise InputError("the method asks for source images, and the TraceSet has no sources")
        random = np.random.default_rng(int(torch.randint(2**62, ())))
        indices = random.choice(len(self.source), size, replace=size > len(self.source)).tolist()
        samples = [(self.source.image(index), self.source.label(index)) for index in indices]
        if self.augment:
            samples = [moved(image, label, random, model) for image, label in samples]
        return model.inputs([image for image, _ in samples]), [label for _, label in samples]

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Method(ABC):
    """It owns a copy of the source model, in evaluation mode, and draws from torch's seeded generator.

    `copy.deepcopy` must copy all that it has learnt, since that is how it is reset.
    """

    follows_statistics: ClassVar[bool] = True
    """Whether the BatchNorm layers of `model` use each batch's statistics while it learns, and keep them."""
    uses_dropout: ClassVar[bool] = False
    """Whether the dropout layers of `model` are on while it learns."""
    remembers: ClassVar[bool] = True
    """Whether anything of a batch outlasts it. If not, a backend saves the update."""

    def __init__(self, model: Model, setting: Setting) -> None:
        self.model, self.setting = model, setting

    def survey(self, batches: Iterable[Batch]) -> None:  # noqa: B027
        """Before each epoch: a look at the whole domain. It is never called online."""

    def forward_pass(self, inputs: Tensor) -> Output | None:
        """The pass with which each update starts, if it has one. `update` gets it as `batch.output`.

        Online it also gives the batch's predictions, unless the method has a `predict` of its own.
        """
        return None

    @abstractmethod
    def update(self, batch: Batch) -> Losses:
        """Learns from one batch. What it returns is recorded by name."""

    def predict(self, inputs: Tensor) -> list[Label]:
        """One for each image, from one image up. It must change nothing."""
        return self.model.predictions(self.model(inputs), self.setting.threshold)

    def predict_together(self, output: Output) -> list[Label]:
        """Online, where a batch's images may inform each other's predictions. It must change nothing."""
        return self.model.predictions(output, self.setting.threshold)
