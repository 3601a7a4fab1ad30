import copy
from dataclasses import replace
from functools import cache

from benchmarks._scenarios import synthetic_scenario
from cloudletbench.resources.models import ModelSettings
from cloudletbench_vision.models.source import source_model

TASKS = ("classification", "detection", "segmentation", "action")
BRIEF = {"epochs": 1, "batchSize": 4}


class Held:
    """The first images of a set, drawn once."""

    def __init__(self, images, count):
        self.samples = [(images.image(index), images.label(index)) for index in range(count)]

    def __len__(self):
        return len(self.samples)

    def image(self, index):
        return self.samples[index][0]

    def label(self, index):
        return self.samples[index][1]


class MemoryCache(dict):
    def put(self, name, content):
        self[name] = content


@cache
def _tiny(task):
    scenario = synthetic_scenario(task, images=60, target_images=20, looks=("dusk",))
    return replace(
        scenario, train=Held(scenario.train, 4), validation=Held(scenario.validation, 2), domains=()
    )


def tiny(task="classification"):
    """It has no domains, so nothing that works with it can have looked at a target."""
    return copy.deepcopy(_tiny(task))


def made(scenario, seed=1, *, cache=None, folder=None, device="cpu", on_loss=None, **settings):
    options = {"cache": MemoryCache() if cache is None else cache, "device": device, "on_loss": on_loss}
    if folder:
        options["folder"] = folder
    return source_model(scenario, ModelSettings.parse({"training": BRIEF, **settings}), seed, **options)


def output_of(model, scenario):
    with model.evaluating():
        return model(model.inputs([scenario.train.image(0), scenario.train.image(1)]))
