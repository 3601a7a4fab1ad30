"""An evaluation on the device: score, adapt and score again, domain after domain."""

from functools import partial
from pathlib import Path

from pydantic.alias_generators import to_camel

from cloudletbench.errors import InputError
from cloudletbench.resources.vision import Vision
from cloudletbench.results.device import Adaptation, DomainResult, MetricScores, StreamInfo
from cloudletbench_vision.evaluation.forgetting import Forgetting
from cloudletbench_vision.evaluation.preparation import prepared
from cloudletbench_vision.evaluation.scoring import score
from cloudletbench_vision.models.checkpoints import Cache
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Domain, Scenario
from cloudletbench_vision.scores import Scores


def evaluate(
    scenario: Scenario,
    vision: Vision,
    seed: int,
    observer: Observer | None = None,
    *,
    cache: Cache | None = None,
    folder: Path = Path(),
) -> list[DomainResult]:
    """`folder` is the manifest's, where a user's own code is looked for."""
    observer = observer or Observer()
    _check_enough_images(scenario, vision)
    ready = prepared(scenario, vision, seed, observer, served=False, cache=cache, folder=folder)
    journey, learner = ready.journey, ready.journey.learner
    forgetting, results = Forgetting(scenario, journey, ready.source, reset=vision.state == "reset"), []
    for domain in scenario.domains:
        with observer.phase("score", domain):
            journey.arrive()
            forgetting.arrive()
            source, before = score(journey.scored(domain), ready.source, learner)
        with observer.phase("adapt", domain):
            adaptation, tally = journey.adapt(domain.index, domain, partial(observer.loss, domain))
        with observer.phase("score", domain):
            metrics, after = [*source.values, *source.unavailable], before
            if learner.learns:
                after = tally.result() if tally else score(domain.test, learner)[0]
            readings = {
                "source": source,
                "before": before,
                "after": after,
                "forgetting": forgetting.of_source(learner, metrics),
                "forgetting_earlier": forgetting.of_earlier(learner, domain, metrics),
            }
        results.append(_result(domain, metrics, readings, adaptation, online=journey.online))
        observer.domain(results[-1])
    return results


def _check_enough_images(scenario: Scenario, vision: Vision) -> None:
    """Or a method would seem to gain nothing, where it never ran."""
    for domain in scenario.domains:
        count = len(domain.stream if vision.protocol == "online" else domain.adapt)
        if count < 2 and vision.method.name != "sourceOnly":
            raise InputError(
                f"{vision.method.label} needs 2 or more images to adapt on, and {domain.name} has {count}"
            )


def _result(
    domain: Domain, metrics: list[str], readings: dict[str, Scores], adaptation: Adaptation, *, online: bool
) -> DomainResult:
    stream = StreamInfo(images="whole" if domain.stream.whole else "test", order=domain.stream.order)
    return DomainResult(
        index=domain.index,
        name=domain.name,
        test_samples=len(domain.stream if online else domain.test),
        corruption=domain.corruption,
        stream=stream if online else None,
        metrics={
            metric: MetricScores(**{name: scores.values.get(metric) for name, scores in readings.items()})
            for metric in metrics
        },
        adaptation=adaptation,
        unavailable={
            f"metrics.{metric}.{to_camel(name)}": reason
            for name, scores in readings.items()
            for metric, reason in scores.unavailable.items()
        },
    )
