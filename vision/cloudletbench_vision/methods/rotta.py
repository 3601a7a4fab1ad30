"""RoTTA (Yuan et al., 2023): statistics and weights learn from a memory in which all classes are alike."""

import copy
import math
from collections import Counter
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.cotta import augmented
from cloudletbench_vision.methods.learning import descend, entropy, optimiser_of, train_only_norms
from cloudletbench_vision.methods.statistics import moving_statistics
from cloudletbench_vision.models.base import Model, Output


class Remembered(NamedTuple):
    image: Tensor
    label: int
    uncertainty: float
    """Its entropy, as a share of the greatest."""
    arrival: int


class Memory:
    """Has room for as many images of each predicted class. Old and uncertain ones go first."""

    def __init__(self, size: int, classes: int) -> None:
        self.size, self.classes, self.offered = size, classes, 0
        self.held: list[Remembered] = []

    def age(self, item: Remembered) -> float:
        return (self.offered - item.arrival) / self.size

    def offer(self, image: Tensor, label: int, uncertainty: float) -> None:
        new, counts = Remembered(image.clone(), label, uncertainty, self.offered), Counter[int]()
        counts.update(item.label for item in self.held)
        crowded = {label} if counts[label] >= self.size / self.classes else set()
        if not crowded and len(self.held) == self.size:
            most = max(counts.values())
            crowded = {each for each, count in counts.items() if count == most}
        self.held.append(new)
        if crowded:
            rivals = [-1, *(place for place, item in enumerate(self.held[:-1]) if item.label in crowded)]
            del self.held[max(rivals, key=lambda place: self._staleness(self.held[place]))]
        self.offered += 1

    def _staleness(self, item: Remembered) -> float:
        return 1 / (1 + math.exp(-self.age(item))) + item.uncertainty


class Rotta(Method):
    """`model` is the teacher, which predicts. It learns by the count of images, not of batches."""

    follows_statistics = False

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model.requires_grad_(False), setting)
        self.student = copy.deepcopy(model)
        self.optimiser = optimiser_of(setting, train_only_norms(self.student), nesterov=True)
        self.memory = Memory(setting.parameters["memorySize"], setting.classes)

    def forward_pass(self, inputs: Tensor) -> Output:
        return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        logits, losses = batch.output.logits, {}
        labels, uncertainties = logits.argmax(1), entropy(logits) / math.log(logits.shape[1])
        for offered in zip(batch.inputs, labels.tolist(), uncertainties.tolist(), strict=True):
            self.memory.offer(*offered)
            if self.memory.offered % self.setting.parameters["updateEvery"] == 0:
                losses["consistency"] = self.rehearse()
        return losses

    def rehearse(self) -> Tensor:
        given, held = self.setting.parameters, self.memory.held
        images, rate = torch.stack([item.image for item in held]), given["statisticsRate"]
        with moving_statistics(self.model, rate), moving_statistics(self.student, rate):
            taught, logits = self.model(images).logits, self.student(augmented(images, may_move=True)).logits
        timeliness = logits.new_tensor([-self.memory.age(item) for item in held]).sigmoid()
        loss = (timeliness * functional.cross_entropy(logits, taught.softmax(1), reduction="none")).mean()
        descend(self.optimiser, loss)
        with torch.no_grad():
            for teacher, student in zip(self.model.parameters(), self.student.parameters(), strict=True):
                if student.requires_grad:
                    teacher.lerp_(student, 1 - given["teacherMomentum"])
        return loss
