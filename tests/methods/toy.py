"""A world small enough to adapt in within milliseconds: each class is a pattern, and a target is dim."""

import copy
import functools
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from cloudletbench.resources.methods import Workload
from cloudletbench.resources.vision import MethodChoice, Vision
from cloudletbench_vision.evaluation.learner import Learner
from cloudletbench_vision.methods import BUILT_IN, Setting
from cloudletbench_vision.models.base import Classifier
from cloudletbench_vision.models.training import Recipe, seeded, train
from cloudletbench_vision.scenario import Domain, Scenario, Stream

CLASSES, SIDE = 4, 9
PATTERNS = np.random.default_rng(0).uniform(40, 215, (8, SIDE, SIDE, 3))
KNOWN = (0, 1, 2, 3)


@dataclass
class Pictures:
    pixels: np.ndarray
    labels: list
    reads: list = field(default_factory=list)

    def __len__(self):
        return len(self.pixels)

    def image(self, index):
        self.reads.append(index)
        return self.pixels[index]

    def label(self, index):
        return self.labels[index]


def pictures(count, seed, classes=KNOWN, *, dim=False, noise=20):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.resize(classes, count))
    pixels = PATTERNS[labels] + random.normal(0, noise, (count, SIDE, SIDE, 3))
    pixels = pixels * 0.04 + 240 if dim else pixels
    return Pictures(pixels.clip(0, 255).astype(np.uint8), np.minimum(labels, CLASSES).tolist())


def domain(index, name="dim", classes=KNOWN, *, count=64):
    adapt, test = (pictures(count, 10 + 2 * index + part, classes, dim=name == "dim") for part in (0, 1))
    return Domain(index, name, adapt, test, Stream([test, adapt], range(2 * count)), [], [], [])


def scenario(*domains, shift="closeSet", period=None):
    return Scenario(
        *("classification", shift, list("abcd"), SIDE, SIDE, pictures(128, 1), pictures(60, 2)),
        *(domains or [domain(0)], period, "toy", "toy", True),
    )


def vision(method="sourceOnly", parameters=None, **fields):
    choice = {"import" if ":" in method else "name": method, "parameters": parameters}
    training = {"epochs": 6, "batchSize": 16, "augment": False}
    return Vision.parse({"method": choice, "training": training, "batchSize": 16, **fields})


@functools.cache
def _trained():
    with seeded(1):
        layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dropout(0.1)]
        for inputs in (4 * 49, 16):
            layers += [nn.Linear(inputs, 16), nn.BatchNorm1d(16), nn.ReLU()]
        model = Classifier(
            nn.Sequential(*layers, nn.Linear(16, 16), nn.BatchNorm1d(16)), nn.Linear(16, CLASSES), CLASSES
        )
    train(model, pictures(128, 1), Recipe(15, 32, 0.02, False), 1, None)
    return model


def model():
    return copy.deepcopy(_trained())


def learner(name, shift="closeSet", source=None, **parameters):
    workload = Workload("classification", CLASSES, SIDE, 32)
    resolved = MethodChoice(name=name, parameters=parameters).resolved_parameters(workload=workload)
    setting = Setting("classification", shift, CLASSES, resolved, 32, 0.0, pictures(128, 1), augment=False)
    return Learner(name, BUILT_IN[name], source or model(), setting, 1)


def batch_of(learner, images, progress=0.0):
    return learner.batch(list(images.pixels), range(len(images)), progress)


def step(learner, images, *, times=1, progress=0.0):
    """Gives the last losses."""
    return [learner.update(batch_of(learner, images, progress), 1.0, 1) for _ in range(times)][-1]


def weights(module):
    return torch.cat([parameter.detach().flatten() for parameter in module.parameters()])


def changed(module):
    """The names of the parameters that are no longer the source model's."""
    source = dict(_trained().named_parameters())
    return {name for name, value in module.named_parameters() if not torch.equal(value, source[name])}


def accuracy(learner, images):
    return np.mean(np.equal(learner.predict(list(images.pixels)), images.labels))
