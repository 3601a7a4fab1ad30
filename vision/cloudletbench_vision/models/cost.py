"""What a model costs to keep and to run, and how good it is."""

import statistics
import time
from itertools import chain

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from cloudletbench.results.device import ModelCost
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.models.devices import wait_for
from cloudletbench_vision.scenario import Image, Scenario
from cloudletbench_vision.scores import scorer_for

_WARM_UPS = 3
_LEAST_PASSES, _MOST_PASSES, _TIMING_SECONDS = 5, 50, 0.5
_BATCH = 16


def measure_cost(model: Model, image: Image, validation: dict[str, float], operations: int) -> ModelCost:
    return ModelCost(
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        operations=operations,
        size_bytes=sum(tensor.nbytes for tensor in chain(model.parameters(), model.buffers())),
        latency_ms=_latency(model, model.inputs([image])) * 1000,
        validation=validation,
    )


def count_operations(model: Model, image: Image) -> int:
    # Fused attention hides its products from the counter. It is not used where gradients are on.
    with model.evaluating(), torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
        with FlopCounterMode(display=False) as counter:
            model(model.inputs([image]))
        return int(counter.get_total_flops()) // 2


def validation_scores(model: Model, scenario: Scenario) -> dict[str, float]:
    images, scorer = scenario.validation, scorer_for(scenario.task, len(scenario.classes))
    for start in range(0, len(images), _BATCH):
        batch = range(start, min(start + _BATCH, len(images)))
        for index, prediction in zip(batch, model.predict([images.image(i) for i in batch]), strict=True):
            scorer.add(prediction, images.label(index))
    return scorer.result().values


def _latency(model: Model, inputs: Tensor) -> float:
    seconds: list[float] = []
    with model.evaluating():
        for _ in range(_WARM_UPS):
            model(inputs)
        while len(seconds) < _LEAST_PASSES or (
            len(seconds) < _MOST_PASSES and sum(seconds) < _TIMING_SECONDS
        ):
            wait_for(inputs.device)
            start = time.perf_counter()
            model(inputs)
            wait_for(inputs.device)
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)
