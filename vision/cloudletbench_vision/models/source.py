"""The model that meets the domains: built, trained, compressed and measured, or found in the cache."""

import hashlib
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from cloudletbench.cache import code_digest, default_cache
from cloudletbench.errors import InputError
from cloudletbench.plan.vision_checks import untrained_model_findings
from cloudletbench.resources.models import ModelSettings
from cloudletbench.results.device import ModelCost, ModelRecord, QuantisationInfo
from cloudletbench.results.files import ResultsFolder
from cloudletbench_vision.models import checkpoints
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.models.building import build_model
from cloudletbench_vision.models.checkpoints import Cache, Checkpoint, Notes, state_of, weights_digest
from cloudletbench_vision.models.devices import choose_device, wait_for
from cloudletbench_vision.models.pruning import prune
from cloudletbench_vision.models.quantisation import LIBRARIES, Exporter
from cloudletbench_vision.models.runtime import OnnxModule, onnx_library
from cloudletbench_vision.models.training import OnLoss, Recipe, fine_tuning_recipe, recipe_for, seeded, train
from cloudletbench_vision.scenario import Boxes, Image, Scenario
from cloudletbench_vision.scores import scorer_for

_WARM_UPS = 3
_LEAST_PASSES, _MOST_PASSES, _TIMING_SECONDS = 5, 50, 0.5
_BATCH = 16


def measure_cost(model: Model, image: Image, notes: Notes) -> ModelCost:
    return ModelCost(
        parameters=notes.parameters,
        operations=notes.operations,
        size_bytes=sum(tensor.nbytes for tensor in chain(model.parameters(), model.buffers()))
        + sum(part.graph_bytes for part in model.modules() if isinstance(part, OnnxModule)),
        latency_ms=_latency(model, model.inputs([image])) * 1000,
        validation=notes.validation,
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
        while len(seconds) < (_MOST_PASSES if sum(seconds) < _TIMING_SECONDS else _LEAST_PASSES):
            wait_for(inputs.device)
            start = time.perf_counter()
            model(inputs)
            wait_for(inputs.device)
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


_SAMPLED_IMAGES = 8
_CALIBRATION_IMAGES = 256


@dataclass(frozen=True)
class SourceModel:
    model: Model
    """On the device, in evaluation mode, and the caller's to change."""
    record: ModelRecord
    scenario: Scenario
    """With all the classes that the model knows."""


def source_model(
    scenario: Scenario,
    settings: ModelSettings,
    seed: int,
    *,
    device: str = "cpu",
    cache: Cache | None = None,
    folder: Path = Path(),
    on_loss: OnLoss | None = None,
    keeps_batch_norm: bool = False,
) -> SourceModel:
    """It sees nothing of the targets. `folder` is the manifest's, where a factory and weights may be.

    Quantisation folds BatchNorm into the layers before it, unless it `keeps_batch_norm` for a method.
    """
    place = choose_device(device)
    if not len(scenario.train) and (found := list(untrained_model_findings(settings))):
        raise InputError(found[0][1])
    cache = ResultsFolder(default_cache() / "models") if cache is None else cache
    with seeded(seed):
        built = build_model(scenario, settings, folder)
        model, images, scenario = built.model, len(scenario.train), replace(scenario, classes=built.classes)
        stages = _Stages(model.to(place).eval(), scenario, seed, cache, on_loss)
        recipe = recipe_for(
            settings.training, scenario.task, images, pretrained=built.pretrained, rate=model.learning_rate
        )
        code = code_digest("cloudletbench_vision.models", "cloudletbench_vision.scores")
        stages.advance([built.origin, code, torch.__version__, _data(scenario), place.type], recipe)
        uncompressed = None
        if pruning := settings.pruning:
            uncompressed = stages.cost()
            prune(model, model.inputs([scenario.examples.image(0)] * 2), pruning)
            recipe = fine_tuning_recipe(pruning.fine_tune, recipe, scenario.task, images)
            stages.advance([stages.notes[0].key, weights_digest(model.state_dict())], recipe)
        cost, digest, of_quantisation = stages.cost(), stages.notes[-1].digest, dict[str, Any]()
        if settings.quantisation:
            of_quantisation["unquantised"], uncompressed = cost, uncompressed or cost
            of_quantisation |= _quantise(stages, settings, folds=not keeps_batch_norm)
            model, cost = stages.model, stages.cost()
        record = ModelRecord(
            name=settings.model,
            digest=digest,
            seed=seed,
            cached=not stages.trained,
            trained_on=stages.notes[-1].trained_on,
            training_seconds=sum(notes.seconds for notes in stages.notes),
            cost=cost,
            uncompressed=uncompressed,
            classes=len(scenario.classes),
            preprocessing=model.preprocessing.description if model.preprocessing else None,
            **of_quantisation,
        )
    return SourceModel(model, record, scenario)


@dataclass
class _Stages:
    """Each stage of training is kept apart, so a sweep over compression trains the whole model once."""

    model: Model
    scenario: Scenario
    seed: int
    cache: Cache
    on_loss: OnLoss | None
    notes: list[Notes] = field(default_factory=list)
    trained: bool = False

    def advance(self, origin: object, recipe: Recipe) -> None:
        key = self._key(origin, asdict(recipe))
        if not len(self.scenario.train):  # Its weights are in a file already.
            self.notes.append(self._notes(key, weights_digest(self.model.state_dict()), 0.0))
            return
        self.model.load_state_dict(self._kept(key, partial(self._trained, key, recipe)))

    def convert(self, origin: object, exporter: Exporter, make: Callable[[], bytes]) -> bytes:
        """From here on the model runs the graph that `make` gives."""
        before = self.notes[-1]
        key = self._key(before.key, before.digest, origin)

        def made() -> Checkpoint:
            started, graph = time.perf_counter(), make()
            state = {"graph": torch.frombuffer(bytearray(graph), dtype=torch.uint8)}
            own = {"key": key, "digest": weights_digest(state), "seconds": time.perf_counter() - started}
            validation = validation_scores(exporter.running(graph), self.scenario)
            return Checkpoint(state, before.model_copy(update=own | {"validation": validation}))

        graph = self._kept(key, made)["graph"].numpy().tobytes()
        self.model = exporter.running(graph)
        return graph

    def _key(self, *decisive: object) -> str:
        return hashlib.sha256(json.dumps([*decisive, self.seed], sort_keys=True).encode()).hexdigest()

    def _kept(self, key: str, make: Callable[[], Checkpoint]) -> dict[str, Tensor]:
        with checkpoints.only_trainer(self.cache, key):
            if (found := checkpoints.find(self.cache, key)) is None:
                own, self.trained = make(), True
                # Where there is no lock, another may have finished meanwhile, and runs have started from it.
                if (found := checkpoints.find(self.cache, key)) is None:
                    checkpoints.keep(self.cache, found := own)
        self.notes.append(found.notes)
        return found.state

    def cost(self) -> ModelCost:
        return measure_cost(self.model, self.scenario.examples.image(0), self.notes[-1])

    def _trained(self, key: str, recipe: Recipe) -> Checkpoint:
        model, started = self.model, time.perf_counter()
        train(model, self.scenario.train, recipe, self.seed, self.on_loss)
        state = state_of(model)
        return Checkpoint(state, self._notes(key, weights_digest(state), time.perf_counter() - started))

    def _notes(self, key: str, digest: str, seconds: float) -> Notes:
        model = self.model
        return Notes(
            key=key,
            seconds=seconds,
            digest=digest,
            trained_on=model.device.type,
            parameters=sum(parameter.numel() for parameter in model.parameters()),
            operations=count_operations(model, self.scenario.examples.image(0)),
            validation=validation_scores(model, self.scenario),
        )


def _quantise(stages: _Stages, settings: ModelSettings, *, folds: bool) -> dict[str, Any]:
    """Gives the fields of the model's record. The float graph is a stage of its own, and is measured too."""
    given, examples, train = settings.quantisation, stages.scenario.examples, stages.scenario.train
    assert given is not None
    images = [examples.image(index % len(examples)) for index in range(3)]
    exporter = Exporter(stages.model, settings.model, images, folds=folds)
    is_static = given.asks_for_calibration or (len(train) > 0 and not exporter.is_transformer)
    mode = given.mode or ("static" if is_static else "dynamic")
    graph = stages.convert([code_digest(libraries=LIBRARIES), folds], exporter, exporter.exported)
    exported, bits, count = None, None, None
    if mode != "float":
        exported, bits = stages.cost(), given.weight_bits
        make = partial(exporter.dynamic, graph, bits)
        if mode == "static":
            count = min(given.calibration_images or _CALIBRATION_IMAGES, len(train))
            drawn = np.random.default_rng(stages.seed).permutation(len(train))[:count].tolist()
            make = partial(exporter.static, graph, map(train.image, drawn), bits)
        stages.convert([mode, bits, count], exporter, lambda: exporter.check_quantised(make()))
    info = QuantisationInfo(
        mode=mode,
        weight_bits=bits,
        calibration_images=count,
        batch_norm_layers=sum(
            len(part.norms) for part in stages.model.modules() if isinstance(part, OnnxModule)
        ),
        onnx_runtime=onnx_library("onnxruntime").__version__,
    )
    return {"quantisation": info, "exported": exported}


def _data(scenario: Scenario) -> list[object]:
    """A few images as they arrive here, besides the digest: they show a change in how files are read."""
    sample = hashlib.sha256()
    for images in (scenario.train, scenario.validation):
        for index in range(0, len(images), len(images) // _SAMPLED_IMAGES + 1):
            label = images.label(index)
            for part in (images.image(index), *(label[:2] if isinstance(label, Boxes) else [label])):
                sample.update(np.asarray(part).tobytes())
    shape = [scenario.task, list(scenario.classes), scenario.height, scenario.width, scenario.own_sizes]
    return [scenario.source_digest, shape, len(scenario.train), len(scenario.validation), sample.hexdigest()]
