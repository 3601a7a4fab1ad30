"""An evaluation on the device: score, adapt and score again, domain after domain."""

import statistics
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from pydantic.alias_generators import to_camel

from cloudletbench.errors import InputError
from cloudletbench.plan.vision_checks import stream_findings
from cloudletbench.resources.vision import Vision
from cloudletbench.results.device import Adaptation, DomainResult, MetricScores, StreamInfo
from cloudletbench_vision.evaluation.adaptation import DomainSequence
from cloudletbench_vision.evaluation.interleaving import Turn, turns_of
from cloudletbench_vision.evaluation.learner import Learner
from cloudletbench_vision.evaluation.preparation import prepared
from cloudletbench_vision.evaluation.scoring import Subset, Tally, score
from cloudletbench_vision.evaluation.unquantised import unquantised_scores
from cloudletbench_vision.models.checkpoints import Cache
from cloudletbench_vision.observer import Observer
from cloudletbench_vision.scenario import Domain, Label, Scenario, Stream
from cloudletbench_vision.scores import Scores

SOURCE_IMAGES, EARLIER_IMAGES = 2000, 500
"""Each is scored again after every domain, so a long stream would spend most of its time here."""


class Forgetting:
    """What adapting has cost on the source, and on the domains before.

    Each score is taken as the protocol predicts: online, with each batch's own statistics.
    The stored ones are then those of the latest domain, which a returning one would never meet.
    """

    def __init__(self, scenario: Scenario, sequence: DomainSequence, source: Learner, *, reset: bool) -> None:
        self._validation = Subset.of(scenario.validation, SOURCE_IMAGES)
        self._sequence, self._reset, self._last = sequence, reset, len(scenario.domains) - 1
        self._unadapted = sequence.learner if sequence.online else source
        self._mixed = scenario.transition == "mixed"
        self._at_first: Scores | None = None
        self._earlier: dict[str, tuple[Subset, Scores]] = {}

    def arrive(self) -> None:
        """Call it before each domain is adapted to."""
        self._at_first = self._at_first or self._score(self._validation, self._unadapted)

    def of_source(self, learner: Learner, metrics: list[str]) -> Scores:
        assert self._at_first is not None
        if not len(self._validation):
            return _mean_drops([], metrics, "the TraceSet has no source images")
        now = self._score(self._validation, learner) if learner.learns else self._at_first
        drops = _mean_drops([(self._at_first, now)], metrics, "")
        reasons = {name: f"on the source, {now.unavailable.get(name)}" for name in drops.unavailable}
        return Scores(drops.values, reasons)

    def of_earlier(self, learner: Learner, domain: Domain, metrics: list[str]) -> Scores:
        """Call it as each domain leaves. A target that came more than once counts by its last arrival."""
        if self._reset:
            return _mean_drops([], metrics, "each domain starts from the source model")
        if self._mixed:
            return _mean_drops([], metrics, "mixed domains all last to the end, so none is earlier")
        pairs = [
            (then, self._score(images, learner) if learner.learns else then)
            for name, (images, then) in self._earlier.items()
            if name != domain.name
        ]
        if domain.index < self._last:
            images = Subset.of(self._sequence.scored(domain), EARLIER_IMAGES)
            self._earlier[domain.name] = images, self._score(images, learner)
        otherwise = "no earlier domain has it" if pairs else "no other domain came before"
        return _mean_drops(pairs, metrics, otherwise)

    def _score(self, images: Subset, learner: Learner) -> Scores:
        return score(images, learner, own_statistics=float(self._sequence.online))[0]


def _mean_drops(pairs: list[tuple[Scores, Scores]], metrics: list[str], otherwise: str) -> Scores:
    result = Scores()
    for name in metrics:
        if drops := [then.values[name] - now.values[name] for then, now in pairs if name in then.values]:
            result.values[name] = statistics.fmean(drops)
        else:
            result.unavailable[name] = otherwise
    return result


@dataclass
class _Met:
    """A domain from its first image on, until both its last image and its own turn are over."""

    source: Scores
    before: Scores
    tally: Tally
    """Of the predictions online."""
    adaptation: Adaptation | None = None
    forgetting: Scores = field(default_factory=Scores)
    forgetting_earlier: Scores = field(default_factory=Scores)

    @property
    def metrics(self) -> list[str]:
        return [*self.source.values, *self.source.unavailable]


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
    _check_streams(scenario, vision)
    _check_enough_images(scenario, vision)
    ready = prepared(scenario, vision, seed, observer, served=False, cache=cache, folder=folder)
    sequence, learner, domains = ready.sequence, ready.sequence.learner, scenario.domains
    unquantised = unquantised_scores(scenario, ready, vision, seed, observer, cache=cache, folder=folder)
    forgetting = Forgetting(scenario, sequence, ready.source, reset=vision.state == "reset")
    turns = turns_of(scenario, seed) if sequence.online else None
    present = (
        [np.unique(turn.domains).tolist() for turn in turns] if turns else [[i] for i in range(len(domains))]
    )
    last_turn = {each: place for place, found in enumerate(present) for each in found}
    met: dict[int, _Met] = {}
    results: list[DomainResult] = []
    for place, domain in enumerate(domains):
        with observer.phase("score", domain):
            sequence.arrive()
            forgetting.arrive()
            for each in sorted({place, *present[place]} - set(met)):
                images = sequence.scored(domains[each])
                source, before = score(images, ready.source, learner)
                met[each] = _Met(source, before, Tally(learner, images))
        with observer.phase("adapt", domain):
            adaptation = sequence.adaptation(domain.index, partial(observer.loss, domain))
            if turns:
                whole = Stream([turns[place]], range(len(turns[place])), "stored")
                adaptation.online(whole, partial(_credit, turns[place], met))
            else:
                adaptation.held_out(domain.adapt)
        with observer.phase("score", domain):
            own = met[place]
            own.adaptation = adaptation.record()
            own.forgetting = forgetting.of_source(learner, own.metrics)
            own.forgetting_earlier = forgetting.of_earlier(learner, domain, own.metrics)
            done = len(results)
            # A domain's images may still come in later turns.
            while len(results) <= place and last_turn[len(results)] <= place:
                left, own = domains[len(results)], met.pop(len(results))
                after = own.before
                if learner.learns:
                    after = own.tally.result() if turns else score(left.test, learner)[0]
                result = _result(scenario, left, own, after, online=sequence.online)
                results.append(result.model_copy(update={"unquantised": unquantised.get(left.index, {})}))
        for result in results[done:]:
            observer.domain(result)
    return results


def _credit(turn: Turn, met: dict[int, _Met], place: int, prediction: Label) -> None:
    domain, index = turn.origin(place)
    met[domain].tally.add(index, prediction)


def _check_streams(scenario: Scenario, vision: Vision) -> None:
    """`validate` cannot see into a TraceSet that is named by its digest."""
    orders = {each.name: each.stream.order for each in scenario.domains if each.stream.whole}
    if found := list(stream_findings(vision, orders, scenario.transition)):
        raise InputError("\n".join(message for _, message in found))


def _check_enough_images(scenario: Scenario, vision: Vision) -> None:
    """Or a method would seem to gain nothing, where it never ran."""
    counts = [len(each.stream if vision.protocol == "online" else each.adapt) for each in scenario.domains]
    for domain, count in zip(scenario.domains, counts, strict=True):
        if count < 2 and vision.method.name != "sourceOnly":
            raise InputError(
                f"{vision.method.label} needs 2 or more images to adapt on, and {domain.name} has {count}"
            )
    if vision.method.name == "rotta":
        given = vision.method.resolved_parameters()
        seen = given["epochs"] * (min(counts) if vision.state == "reset" else sum(counts))
        # Online, the step after the last image would serve no prediction.
        if seen < given["updateEvery"] + (vision.protocol == "online"):
            raise InputError(
                f"rotta learns once in {given['updateEvery']} images, and would get only {seen}; "
                "give it more, or lower updateEvery"
            )


def _result(scenario: Scenario, domain: Domain, met: _Met, after: Scores, *, online: bool) -> DomainResult:
    assert met.adaptation is not None
    readings = {
        "source": met.source,
        "before": met.before,
        "after": after,
        "forgetting": met.forgetting,
        "forgetting_earlier": met.forgetting_earlier,
    }
    stream = StreamInfo(
        images="whole" if domain.stream.whole else "test",
        order=domain.stream.order,
        concentration=domain.stream.concentration,
        transition=scenario.transition,
        overlap=scenario.overlap,
    )
    return DomainResult(
        index=domain.index,
        name=domain.name,
        test_samples=len(domain.stream if online else domain.test),
        corruption=domain.corruption,
        stream=stream if online else None,
        metrics={
            metric: MetricScores(**{name: scores.values.get(metric) for name, scores in readings.items()})
            for metric in met.metrics
        },
        adaptation=met.adaptation,
        unavailable={
            f"metrics.{metric}.{to_camel(name)}": reason
            for name, scores in readings.items()
            for metric, reason in scores.unavailable.items()
        },
    )
