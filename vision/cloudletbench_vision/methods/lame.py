"""LAME (Boudiaf et al., 2022): the model stays as it is, and a batch's similar images are labelled alike."""

import torch
from torch import Tensor
from torch.nn import functional

from cloudletbench_vision.methods.base import Batch, Losses, Method
from cloudletbench_vision.methods.learning import likeliest
from cloudletbench_vision.models.base import Output
from cloudletbench_vision.scenario import Label

_MOST_ROUNDS, _SETTLED = 100, 1e-5


class Lame(Method):
    follows_statistics = remembers = False

    def forward_pass(self, inputs: Tensor) -> Output:
        with torch.no_grad():
            return self.model(inputs)

    def update(self, batch: Batch) -> Losses:
        return {}

    def predict_together(self, output: Output) -> list[Label]:
        affinities, own = self.affinities(output.features), output.logits.log_softmax(1)
        shares = own.exp()
        for _ in range(_MOST_ROUNDS):
            before, shares = shares, (own + affinities @ shares).softmax(1)
            if (shares - before).abs().max() < _SETTLED:
                break
        return likeliest(self, output, shares)

    def affinities(self, features: Tensor) -> Tensor:
        points, given = functional.normalize(features, dim=1), self.setting.parameters
        distances = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
        if given["affinity"] == "rbf":
            # As in the authors' code, an image is the first of its own neighbours here.
            width = distances.kthvalue(min(given["neighbours"], len(points))).values.mean()
            return (-(distances / width.clamp(min=1e-6)).square() / 2).exp()
        count = min(given["neighbours"], len(points) - 1)
        nearest = distances.fill_diagonal_(torch.inf).topk(count, largest=False).indices
        return torch.zeros_like(distances).scatter(1, nearest, 1.0)
