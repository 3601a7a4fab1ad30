"""All that happens before the first domain, from the source alone."""

import hashlib
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cloudletbench.errors import InputError
from cloudletbench.plan.vision_checks import vision_findings
from cloudletbench.resources.methods import Workload
from cloudletbench.resources.vision import Vision
from cloudletbench.results.device import MethodInfo, SearchResult
from cloudletbench.seeds import derive_seed
from cloudletbench_vision.data.corruptions import definition
from cloudletbench_vision.evaluation.journey import Journey
from cloudletbench_vision.evaluation.learner import DivergedError, Learner
from cloudletbench_vision.evaluation.rehearsal import Rehearsal, rehearsals
from cloudletbench_vision.evaluation.scoring import score, source_threshold
from cloudletbench_vision.methods.base import Method, Setting
from cloudletbench_vision.methods.baselines import SourceOnly
from cloudletbench_vision.methods.catalogue import method_class
from cloudletbench_vision.models.base import Model
from cloudletbench_vision.models.checkpoints import Cache
from cloudletbench_vision.models.source import source_model
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Scenario
from cloudletbench_vision.scores import headline


@dataclass(frozen=True)
class Prepared:
    journey: Journey
    source: Learner
    """The source model, which never learns."""
    info: MethodInfo


@dataclass(frozen=True)
class _Workshop:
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
        return Workload(scenario.task, len(scenario.classes), side, batch_size)

    def journey(self, chosen: Mapping[str, Any]) -> Journey:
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
        learner = Learner(
            vision.method.label, self.kind, self.model, setting, derive_seed(self.seed, "method")
        )
        reset = vision.state == "reset"
        return Journey(learner, online=self.online, reset=reset, period=scenario.period, seed=self.seed)

    def search(self, folder: Path) -> SearchResult:
        from cloudletbench_vision.evaluation.search import best, run_trials  # Optuna is slow to import.

        scenario, method, search = self.scenario, self.vision.method, self.vision.search
        assert search is not None
        seed, metric = derive_seed(self.seed, "search"), headline(scenario.task, scenario.shift)
        domains = rehearsals(
            scenario.validation, scenario.task, scenario.shift, len(scenario.classes), search.samples, seed
        )
        space, own = self.vision.search_space(), method.resolved_parameters(workload=self.workload)
        has_own = method.name is not None or all(dimension.name in own for dimension in space)
        trials = run_trials(
            search,
            space,
            own if has_own else None,
            lambda chosen: self._rehearse(chosen, domains, metric),
            seed,
            folder,
        )
        return SearchResult(
            sampler=search.import_ or search.sampler or "random",
            budget=search.trials,
            metric=metric,
            domains=[domain.name for domain in domains],
            corruption_definition=definition(scenario.height, scenario.width),
            trials=trials,
            chosen=best(trials),
        )

    def _rehearse(self, chosen: Mapping[str, Any], domains: list[Rehearsal], metric: str) -> float | None:
        journey, values = self.journey(chosen), []
        try:
            for index, domain in enumerate(domains):
                journey.arrive()
                tally = journey.adapt(index, domain)[1]
                scores = tally.result() if tally else score(domain.test, journey.learner)[0]
                if metric not in scores.values:
                    reason = scores.unavailable[metric]
                    raise InputError(f"a search cannot judge {metric} on the source's images: {reason}")
                values.append(scores.values[metric])
        except DivergedError:
            return None
        return statistics.fmean(values)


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
    if found := list(vision_findings(vision, task=scenario.task, shift=scenario.shift, served=served)):
        raise InputError("\n".join(message for _, message in found))
    kind, online = method_class(vision.method, folder), served or vision.protocol == "online"
    if online and kind.survey is not Method.survey:
        raise InputError(f"{vision.method.label} surveys a whole domain at once, so it cannot run online")
    batch_size = vision.batch_size_for(scenario.task)
    with observer.phase("source"):
        source = source_model(
            scenario,
            vision,
            seed,
            device=vision.device,
            cache=cache,
            folder=folder,
            on_loss=observer.training_loss,
        )
        threshold = source_threshold(source.model, scenario, vision.false_rejection, batch_size)
    observer.source_model(source.record)
    workshop, search = _Workshop(scenario, vision, kind, source.model, threshold, online, seed), None
    if vision.search_space():
        with observer.phase("search"):
            search = workshop.search(folder)
    with observer.phase("prepare"):
        journey = workshop.journey(search.trials[search.chosen].parameters if search else {})
        setting = journey.learner.setting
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
    return Prepared(journey, unadapted, info)
