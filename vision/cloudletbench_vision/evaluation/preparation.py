"""All that happens before the first domain, from the source alone, and the model that then serves."""

import contextlib
import hashlib
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cloudletbench.errors import CloudletbenchError, InputError
from cloudletbench.plan.vision_checks import vision_findings
from cloudletbench.resources.data_sets import CorruptionName
from cloudletbench.resources.methods import SHIFTS_WITH_MISSING, SHIFTS_WITH_UNKNOWNS, Workload
from cloudletbench.resources.vision import Vision
from cloudletbench.results.device import MethodInfo, SearchResult
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.data import SEARCH_CORRUPTIONS, corrupt
from cloudletbench_vision.data.corruptions import definition
from cloudletbench_vision.evaluation.adaptation import DomainSequence, ValidationDomain
from cloudletbench_vision.evaluation.learner import DivergedError, Learner
from cloudletbench_vision.evaluation.scoring import Subset, score, source_threshold
from cloudletbench_vision.methods import method_class
from cloudletbench_vision.methods.base import Batch, Method, Setting
from cloudletbench_vision.methods.baselines import SourceOnly
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.models.checkpoints import Cache
from cloudletbench_vision.models.devices import starts_cold, wait_for
from cloudletbench_vision.models.source import SourceModel, source_model
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Image, Label, LabelledImages, Scenario, Shift, Stream, Task
from cloudletbench_vision.scores import headline

_LEAST_IMAGES = 6
_UNKNOWN_EVERY = 3
_TILES = 3


@dataclass(frozen=True)
class _Corrupted:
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


def validation_domains(
    validation: LabelledImages, task: Task, shift: Shift, classes: int, samples: int, seed: int
) -> list[ValidationDomain]:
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
            _Corrupted(Subset(validation, part), corruption, severity, unknown, int(random.integers(2**48)))
            for part in (indices[:half], indices[half : 2 * half])
        )
        stream = Stream([test, adapt], range(min(2 * half, samples)))
        found.append(ValidationDomain(f"{corruption}-{severity}", adapt, test, stream))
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


@dataclass(frozen=True)
class Prepared:
    sequence: DomainSequence
    source: Learner
    """The source model, which never learns."""
    info: MethodInfo
    scenario: Scenario
    """With all the classes that the model knows."""


@dataclass(frozen=True)
class _MethodFactory:
    """Makes the method afresh, for each trial and then for the domains."""

    scenario: Scenario
    vision: Vision
    kind: type[Method]
    model: Model
    threshold: float
    online: bool
    seed: int

    @property
    def workload(self) -> Workload:
        scenario = self.scenario
        side, batch_size = min(scenario.height, scenario.width), self.vision.batch_size_for(scenario.task)
        pretrained = self.vision.is_pretrained
        return Workload(scenario.task, len(scenario.classes), side, batch_size, self.online, pretrained)

    def sequence(self, chosen: Mapping[str, Any]) -> DomainSequence:
        scenario, vision = self.scenario, self.vision
        setting = Setting(
            task=scenario.task,
            shift=scenario.shift,
            classes=len(scenario.classes),
            parameters=vision.method.resolved_parameters(chosen, self.workload),
            batch_size=vision.batch_size_for(scenario.task),
            threshold=self.threshold,
            source=scenario.train,
            augment=vision.training is None or vision.training.augment,
        )
        seed = derive_seed(self.seed, "method")
        learner = Learner(vision.method.label, self.kind, self.model, setting, seed)
        reset, period = vision.state == "reset", scenario.period
        return DomainSequence(learner, online=self.online, reset=reset, period=period, seed=self.seed)

    def warm_up(self, chosen: Mapping[str, Any]) -> None:
        """A copy adapts to two batches of the source, or of noise, and is thrown away."""
        if not starts_cold(self.model.device):
            return
        images = Subset.of(self.scenario.examples, 2 * self.workload.batch_size)
        domain = ValidationDomain("source", images, images, Stream([images], range(len(images))))
        # So few images may not suit the method. A real fault shows again on the first domain.
        with contextlib.suppress(CloudletbenchError):
            self.sequence(chosen).adapt(0, domain)

    def search(self, folder: Path) -> SearchResult:
        from cloudletbench_vision.evaluation.search import best, run_trials  # Optuna is slow to import.

        scenario, method, search = self.scenario, self.vision.method, self.vision.search
        assert search is not None
        seed, metric = derive_seed(self.seed, "search"), headline(scenario.task, scenario.shift)
        domains = validation_domains(
            scenario.validation, scenario.task, scenario.shift, len(scenario.classes), search.samples, seed
        )
        space, own = self.vision.search_space(), method.resolved_parameters(workload=self.workload)
        has_own = method.name is not None or all(dimension.name in own for dimension in space)
        measure = partial(self._validate, domains=domains, metric=metric)
        trials = run_trials(search, space, own if has_own else None, measure, seed, folder)
        return SearchResult(
            sampler=search.import_ or search.sampler or "random",
            budget=search.trials,
            metric=metric,
            domains=[domain.name for domain in domains],
            corruption_definition=definition(scenario.height, scenario.width),
            trials=trials,
            chosen=best(trials),
        )

    def _validate(
        self, chosen: Mapping[str, Any], domains: list[ValidationDomain], metric: str
    ) -> float | None:
        sequence, values = self.sequence(chosen), []
        try:
            for index, domain in enumerate(domains):
                sequence.arrive()
                tally = sequence.adapt(index, domain)[1]
                scores = tally.result() if tally else score(domain.test, sequence.learner)[0]
                if metric not in scores.values:
                    reason = scores.unavailable[metric]
                    raise InputError(f"a search cannot judge {metric} on the source's images: {reason}")
                values.append(scores.values[metric])
        except DivergedError:
            return None
        return statistics.fmean(values)


def threshold_of(source: SourceModel, vision: Vision) -> float:
    if vision.reject_below is not None:
        return vision.reject_below
    batch_size = vision.batch_size_for(source.scenario.task)
    return source_threshold(source.model, source.scenario, vision.false_rejection, batch_size)


def prepared(
    scenario: Scenario,
    vision: Vision,
    seed: int,
    observer: Observer,
    *,
    served: bool,
    cache: Cache | None,
    folder: Path,
) -> Prepared:
    task, shift, has_source = scenario.task, scenario.shift, len(scenario.train) > 0
    if found := list(vision_findings(vision, task=task, shift=shift, served=served, has_source=has_source)):
        raise InputError("\n".join(message for _, message in found))
    kind, online = method_class(vision.method, folder), served or vision.protocol == "online"
    if online and kind.survey is not Method.survey:
        raise InputError(f"{vision.method.label} surveys a whole domain at once, so it cannot run online")
    if vision.quantisation and kind.uses_dropout:
        raise InputError(f"{vision.method.label} uses dropout, and a model under ONNX Runtime has none")
    batch_size, on_loss = vision.batch_size_for(scenario.task), observer.training_loss
    with observer.phase("source"):
        source = source_model(
            scenario,
            vision,
            seed,
            device=vision.device,
            cache=cache,
            folder=folder,
            on_loss=on_loss,
            keeps_batch_norm=vision.method.changes == "statistics",
        )
        scenario, threshold = source.scenario, threshold_of(source, vision)
    observer.source_model(source.record)
    factory, search = _MethodFactory(scenario, vision, kind, source.model, threshold, online, seed), None
    if vision.search_space():
        with observer.phase("search"):
            factory.warm_up({})
            search = factory.search(folder)
    with observer.phase("prepare"):
        chosen = search.trials[search.chosen].parameters if search else {}
        factory.warm_up(chosen)
        sequence = factory.sequence(chosen)
        setting = sequence.learner.setting
        unadapted = Learner("the source model", SourceOnly, source.model, setting, seed)
    info = MethodInfo(
        name=vision.method.label,
        parameters=dict(setting.parameters),
        protocol="online" if online else "heldOut",
        state=vision.state,
        batch_size=batch_size,
        metric=headline(scenario.task, scenario.shift),
        threshold=threshold or None,
        search=search,
        stream_digest=f"sha256:{hashlib.sha256(f'{scenario.digest}/{online}/{seed}'.encode()).hexdigest()}",
    )
    observer.method(info)
    return Prepared(sequence, unadapted, info, scenario)


class Adapter:
    """Predicts what users send, and then learns from it. For one thread at a time."""

    def __init__(self, ready: Prepared, seed: int) -> None:
        self._learner, self.info, self.scenario, self._seed = (
            ready.sequence.learner,
            ready.info,
            ready.scenario,
            seed,
        )
        self._waiting: list[Image] = []
        self._begun: Batch | None = None
        self.updates = 0

    def predict(self, images: Sequence[Image], *, will_learn: bool = False) -> list[Label]:
        """The fewer the images, the less their own statistics count.

        It changes nothing unless `will_learn` promises that `update` follows with the same images. If they
        are just that update's batch, one pass serves both.
        """
        learner, size = self._learner, self.info.batch_size
        if will_learn and learner.shares_pass and len(images) == size and not self._waiting:
            self._begun = learner.forward_pass(self._batch(images), 1.0, self._next_seed())
            return learner.predictions(self._begun.output)
        return learner.predict(images, min(len(images) / size, 1.0))

    def update(self, images: Sequence[Image]) -> dict[str, float] | None:
        """Learns once for each `batchSize` images, whatever the load. Gives the last losses, if it learnt."""
        if not self._learner.learns:
            return None
        self._waiting += images
        size, losses = self.info.batch_size, None
        while len(self._waiting) >= size:
            pixels, self._waiting = self._waiting[:size], self._waiting[size:]
            batch, self._begun = self._begun or self._batch(pixels), None
            losses = self._learner.update(batch, 1.0, self._next_seed())
            wait_for(self._learner.device)
            self.updates += 1
        return losses

    def _batch(self, images: Sequence[Image]) -> Batch:
        first = self.updates * len(images)
        return self._learner.batch(images, range(first, first + len(images)))

    def _next_seed(self) -> int:
        return derive_seed(self._seed, "update", self.updates)


def prepare(
    scenario: Scenario,
    vision: Vision,
    seed: int,
    observer: Observer | None = None,
    *,
    cache: Cache | None = None,
    folder: Path = Path(),
) -> Adapter:
    ready = prepared(scenario, vision, seed, observer or Observer(), served=True, cache=cache, folder=folder)
    return Adapter(ready, seed)
