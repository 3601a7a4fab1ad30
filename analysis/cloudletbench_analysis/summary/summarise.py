"""A results folder's summary, from its stored files alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import TypeAdapter

from cloudletbench.errors import InputError
from cloudletbench.plan.applications import applications, name_if_alone
from cloudletbench.plan.setup import Setup
from cloudletbench.resources.experiment import ExperimentSpec
from cloudletbench.resources.objective import Objective
from cloudletbench.results import layout
from cloudletbench.results.accuracy import Scoring, accuracy_name
from cloudletbench.results.attempt import AttemptManifest, Provenance
from cloudletbench.results.files import list_attempts, read_record
from cloudletbench.results.formatting import format_price
from cloudletbench.results.labels import setting_labels
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.marks import marked, with_extrapolations
from cloudletbench.results.prediction import variant_folder
from cloudletbench.results.runs import Capacity, Conclusion, EndedAttempt, Point
from cloudletbench.results.summary import Bounds, OptionCapacity, PointSummary, Summary
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.samples.cache import cached, fingerprint
from cloudletbench_analysis.summary.accuracy import describe_accuracy, describe_caveats, scoring_of
from cloudletbench_analysis.summary.capacities import as_options, find_capacities
from cloudletbench_analysis.summary.decision import describe_decision
from cloudletbench_analysis.summary.device import summarise_points
from cloudletbench_analysis.summary.device_messages import describe_adaptation
from cloudletbench_analysis.summary.imported import as_imported
from cloudletbench_analysis.summary.interference import find_interference
from cloudletbench_analysis.summary.messages import all_converse, describe_points, worded
from cloudletbench_analysis.summary.point import (
    PointResult,
    pool_runs,
    summarise_application,
    summarise_point,
)
from cloudletbench_analysis.summary.ranges import (
    Variants,
    describe_capacity,
    is_met_by_any,
    ranged_points,
)
from cloudletbench_analysis.summary.served import summarise_served
from cloudletbench_analysis.summary.site import summarise_site


@dataclass(frozen=True, eq=False)
class Source:
    folder: Path
    summary: Summary
    provenance: Provenance
    """With what only the attempts know filled in."""
    name: str = ""
    """Tells it from the others. `read_sources` chooses it."""
    application: str = ""
    """Where its summary is that of one application of mixed points."""


DEFAULT_CONFIDENCE = 0.95

_POINT_RESULT = TypeAdapter(PointResult)


def read_provenance(folder: Path) -> Provenance:
    provenance = read_record(Provenance, folder / layout.PROVENANCE)
    if provenance is None:
        raise InputError(f"{folder} is not a results folder: it has no {layout.PROVENANCE}")
    if provenance.format_version > layout.FORMAT_VERSION:
        raise InputError(f"{folder} has results of format {provenance.format_version}: upgrade cloudletbench")
    return provenance


def read_setup(folder: Path) -> Setup:
    path = folder / layout.MANIFESTS
    try:
        return Setup.from_yaml(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path} is damaged, or is from a later release of cloudletbench") from error


def summarise(folder: Path) -> Source:
    """Writes nothing but its cache. Raises InputError if the folder's records cannot be read."""
    provenance, setup = read_provenance(folder), read_setup(folder)
    points: dict[int, Point] = {}
    completed: defaultdict[int, list[AttemptPaths]] = defaultdict(list)
    manifests, uncounted, images = [], [], dict(provenance.images)
    for paths in list_attempts(folder):
        if (manifest := read_record(AttemptManifest, folder / paths.manifest)) is None:
            continue
        manifests.append(manifest)
        images |= manifest.images
        if manifest.outcome != "completed":
            uncounted.append(
                EndedAttempt(**manifest.identity, reason=manifest.reason, message=manifest.message)
            )
        elif not manifest.run.takes_reference:
            points.setdefault(manifest.run.point.index, manifest.run.point)
            completed[manifest.run.point.index].append(paths)
    if setup.population is None:
        runs = (manifest.run for manifest in manifests if manifest.outcome == "completed")
        on_device = summarise_points(folder, runs, provenance.traces, DEFAULT_CONFIDENCE)
        results = [PointResult(point, [], []) for point in on_device]
    else:
        results = [_point_result(folder, setup.spec, points[i], completed[i]) for i in sorted(points)]
    algorithms = {name for result in results for name in result.congestion_control}
    summary = _summary(folder, setup, provenance, results, manifests, _variants(folder, provenance))
    summary = marked(summary.model_copy(update={"uncounted_attempts": uncounted}), provenance, manifests)
    learned = {
        "images": images,
        "congestion_control": sorted(algorithms.union(provenance.congestion_control)),
    }
    summary = as_imported(summary) if provenance.runner == "edgedroid" else summary
    return Source(folder, summary, provenance.model_copy(update=learned))


def _variants(folder: Path, provenance: Provenance) -> Variants:
    names = provenance.simulation.variants if provenance.simulation else []
    folders = {name: folder / variant_folder(name) for name in names}
    return {name: summarise(own).summary if own.is_dir() else None for name, own in folders.items()}


def _confidence(spec: ExperimentSpec) -> float:
    return spec.capacity.confidence if spec.capacity else DEFAULT_CONFIDENCE


def _point_result(folder: Path, spec: ExperimentSpec, point: Point, runs: list[AttemptPaths]) -> PointResult:
    objective, confidence, is_search = spec.effective_objective, _confidence(spec), spec.capacity is not None
    attempts = {paths: fingerprint(folder, paths) for paths in runs}

    def compute() -> PointResult:
        pooled = pool_runs(folder, point.index, attempts, objective, is_search=is_search)
        counted = [AttemptPaths(run.verdict.run, run.verdict.attempt) for run in pooled.counted.runs]

        def with_served(summary: PointSummary, application: str) -> PointSummary:
            own = (StoredAttempt(folder, paths).applications[application] for paths in counted)
            return summary.model_copy(update={"served": summarise_served(own, confidence)})

        if not point.is_mixed:
            return pooled.result(with_served(summarise_point(point, pooled, objective, confidence), ""))
        own = [
            with_served(
                summarise_application(each, pooled, each.objective or objective, confidence), each.name
            )
            for each in applications(point)
        ]
        return pooled.result(summarise_site(point, own, pooled.counted, objective, confidence))

    key = repr((objective, confidence, is_search, attempts))
    return cached(folder, f"point-{point.index}", key, _POINT_RESULT, compute)


def _summary(
    folder: Path,
    setup: Setup,
    provenance: Provenance,
    results: Sequence[PointResult],
    manifests: Sequence[AttemptManifest],
    variants: Variants,
) -> Summary:
    spec, conclusion = setup.spec, provenance.ending
    points = with_extrapolations((result.summary for result in results), manifests)
    points = points if spec.capacity else _with_settings(points)
    converses = any(trace.conversations for trace in provenance.traces.values())
    bounds, scoring = _bounds(spec.objective, points, converses), None
    if any(point.applications for point in points):
        points = _with_applications(folder, setup, points, manifests)
        stated = any(
            each.objective and each.objective.stated for point in points for each in point.applications
        )
        converses = all_converse(points)
        bounds = _bounds(spec.objective, [], converses).model_copy(update={"stated": stated})
    else:
        runs = [manifest.run for manifest in manifests if manifest.outcome == "completed"]
        scoring = scoring_of(folder, spec.accuracy, [run for run in runs if run.takes_reference], points)
    if variants:
        points = ranged_points(points, variants, bounds)
    verdicts = [verdict for result in results for verdict in result.verdicts]
    found = find_capacities(setup, verdicts, points, variants) if spec.capacity else []
    capacity = found[0] if found and not spec.sweep else None
    options, points = as_options(setup, found, points) if found and spec.sweep else ([], points)
    if variants and capacity and conclusion and conclusion.phase == "Complete":
        conclusion = conclusion.model_copy(update={"message": describe_capacity(capacity)})
    # An option whose search has not begun has nothing against it.
    judged: Sequence[Capacity | PointSummary]
    judged = [capacity] if capacity else [option for option in options if option.runs] or points
    return Summary(
        experiment=provenance.experiment,
        phase=conclusion.phase if conclusion else "Running",
        reason=conclusion.reason if conclusion else None,
        message=conclusion.message if conclusion else None,
        answer=_answer(points, capacity, options, conclusion, scoring),
        valid=bool(judged) and all(each.valid for each in judged),
        objective_met=_objective_met(points, found, conclusion),
        on_device=setup.population is None,
        objective=bounds,
        scoring=scoring,
        capacity=capacity,
        capacities=options,
        interference=find_interference(points, {m.run.point.index: m.run.point for m in manifests}),
        confidence=_confidence(spec),
        shaping=provenance.shaping,
        synthetic=any(trace.synthetic for trace in provenance.traces.values()),
        ranged=bool(variants),
        points=points,
    )


def _with_settings(points: Sequence[PointSummary]) -> list[PointSummary]:
    """Most points read the same by themselves, and are left as they are."""
    labels = setting_labels([point.parameters for point in points])
    return [
        point if [own] == setting_labels([point.parameters]) else point.model_copy(update={"settings": own})
        for point, own in zip(points, labels, strict=True)
    ]


def _bounds(stated: Objective | None, points: Sequence[PointSummary], converses: bool) -> Bounds:
    objective = stated or Objective()
    return Bounds(
        stated=stated is not None,
        flawless_ms=round(objective.flawless_bound * 1000, 6),
        unusable_ms=round(objective.unusable_bound * 1000, 6),
        percentile=objective.percentile,
        max_lost=objective.max_lost,
        max_rewound=objective.max_rewound,
        max_gave_up=objective.max_gave_up,
        max_unserved=objective.max_unserved,
        max_wrong=objective.max_wrong,
        min_accuracy=objective.min_accuracy,
        has_tasks=any(c.name == "slow" for point in points for c in point.criteria)
        if points
        else not converses,
        has_conversations=converses,
        first_token_ms=_ms(objective.first_token_bound if converses else objective.first_token),
        between_tokens_ms=_ms(objective.between_tokens),
        whole_reply_ms=_ms(objective.stated_flawless if converses else None),
        deadlines_ms=sorted({g.stream.deadline_ms for point in points for g in point.groups if g.stream}),
    )


def _with_applications(
    folder: Path, setup: Setup, points: Sequence[PointSummary], manifests: Sequence[AttemptManifest]
) -> list[PointSummary]:
    """Gives each its objective and its scoring. A point that is not mixed, beside some that are, has one."""
    completed = [manifest.run for manifest in manifests if manifest.outcome == "completed"]
    by_number, by_point = {run.number: run for run in completed}, {run.point.index: run for run in completed}

    def described(point: PointSummary) -> Iterator[PointSummary]:
        run = by_point[point.index]
        alone = point.model_copy(update={"name": name_if_alone(run.point)})
        for application, own in zip(applications(run.point), point.applications or [alone], strict=True):
            spec = application.spec(setup.spec)
            number = run.reference_runs.get(application.name, run.reference_run)
            references = [by_number[number]] if number else []
            scoring = scoring_of(folder, spec.accuracy, references, [own], application.name)
            bounds = _bounds(spec.objective, [own], own.has_conversations)
            yield own.model_copy(update={"objective": bounds, "scoring": scoring})

    return [point.model_copy(update={"applications": list(described(point))}) for point in points]


def _objective_met(
    points: Sequence[PointSummary], capacities: Sequence[Capacity], conclusion: Conclusion | None
) -> bool | None:
    if capacities:  # One option that serves somebody is enough.
        met = set(map(is_met_by_any, capacities))
        return True if True in met else None if None in met else False
    verdicts = {point.objective_met for point in points}
    if False in verdicts:
        return False
    # The points that a failure cut off might have missed it.
    return True if verdicts == {True} and not (conclusion and conclusion.phase == "Failed") else None


def _answer(
    points: Sequence[PointSummary],
    capacity: Capacity | None,
    options: Sequence[OptionCapacity],
    conclusion: Conclusion | None,
    scoring: Scoring | None,
) -> str:
    if any(point.population_users == 0 for point in points):
        finding = describe_adaptation(points)
    elif options and points:
        finding = describe_decision(options, accuracy_name(scoring)) + describe_accuracy([], scoring)
    elif capacity and points:
        own = (each for point in points for each in point.applications)
        limiting = next((each.scoring for each in own if each.name == capacity.limiting_application), None)
        finding = describe_capacity(capacity, accuracy_name(scoring or limiting))
        finding = worded(finding, conversations=all_converse(points))
        edge = next((point for point in points if point.population_users == capacity.fails_at), None)
        if edge and edge.unsteadiness and any(r.drift and r.drift.kind == "coldStart" for r in edge.runs):
            finding += f" With {edge.label}, {edge.unsteadiness}."
        if (price := capacity.price_per_user_hour) is not None:
            finding += f" With {capacity.users:,}, a user-hour costs {format_price(price)}."
        finding += describe_accuracy([], scoring)
    else:
        finding = describe_points(points) + describe_accuracy(points, scoring)
    finding += describe_caveats(points)
    if conclusion and conclusion.phase == "Complete":
        return finding
    so_far = finding[0].lower() + finding[1:]
    if conclusion is None:
        return f"So far, {so_far}"
    failure = f"The experiment did not finish: {conclusion.message.rstrip('.')}."
    return f"{failure} Until then, {so_far}" if points else failure


def _ms(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 1000, 6)
