"""CoTTA (Wang et al., 2022): a student learns from a slow average of itself, and forgets at random."""

import copy
import dataclasses

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench_vision.methods.base import Batch, Losses, Method, Setting
from cloudletbench_vision.methods.learning import descend, optimiser_of, symmetric_cross_entropy
from cloudletbench_vision.methods.statistics import batch_statistics
from cloudletbench_vision.models.base import Model, Output


class Cotta(Method):
    """`model` is the teacher, which predicts."""

    def __init__(self, model: Model, setting: Setting) -> None:
        super().__init__(model.requires_grad_(False), setting)
        self.source, self.student = copy.deepcopy(model), copy.deepcopy(model).requires_grad_()
        self.optimiser = optimiser_of(setting, self.student.parameters(), nesterov=True)

    def forward_pass(self, inputs: Tensor) -> Output:
        """The teacher's, which is averaged over augmentations where the source model is unsure."""
        output, given = self.model(inputs), self.setting.parameters
        if not (count := given["augmentations"]):
            return output
        with batch_statistics(self.source), batch_statistics(self.model):
            anchor = self.source(inputs)
            if not self.source.confidence(anchor)[self.source.salient(anchor)].mean() < given["confidence"]:
                return output
            may_move = output.grid == (1, 1)
            views = (self.model(augmented(inputs, may_move=may_move)).logits for _ in range(count))
            return dataclasses.replace(output, logits=sum(views, torch.zeros_like(output.logits)) / count)

    def update(self, batch: Batch) -> Losses:
        given, taught = self.setting.parameters, batch.output.logits
        with batch_statistics(self.student):
            logits = self.student(batch.inputs).logits
        if given["symmetric"]:
            loss = symmetric_cross_entropy(logits, taught).mean()
        else:
            loss = functional.cross_entropy(logits, taught.softmax(1))
        descend(self.optimiser, loss)
        models = (self.model, self.student, self.source)
        with torch.no_grad():
            for teacher, student, source in zip(*(model.parameters() for model in models), strict=True):
                teacher.lerp_(student, 1 - given["teacherMomentum"])
                student.copy_(source.where(torch.rand_like(student) < given["restoreProbability"], student))
        return {"consistency": loss}


def augmented(inputs: Tensor, *, may_move: bool) -> Tensor:
    """Never mirrored, since a class may be a direction. A grid's places must stay where they are."""

    def about(middle: float, spread: float) -> Tensor:
        return middle + spread * (2 * torch.rand(len(inputs), device=inputs.device) - 1)

    planes = inputs.flatten(1, -3)
    gamma, brightness, contrast = (about(1, spread)[:, None, None, None] for spread in (0.3, 0.4, 0.3))
    planes = planes.pow(gamma) * brightness
    planes = torch.lerp(planes.mean((1, 2, 3), keepdim=True), planes, contrast)
    if may_move:
        angle, scale = about(0, 0.26), about(1, 0.1)
        cosine, sine = scale * angle.cos(), scale * angle.sin()
        matrices = torch.stack([cosine, -sine, about(0, 1 / 4), sine, cosine, about(0, 1 / 4)], 1)
        grid = functional.affine_grid(matrices.view(-1, 2, 3), list(planes.shape), align_corners=False)
        planes = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return (planes + 0.005 * torch.randn_like(planes)).clamp(0, 1).reshape(inputs.shape)
