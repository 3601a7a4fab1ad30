"""Points on the device: means and intervals over repetitions, and paired differences between points.

A repetition gives all points of a sweep the same seed.
"""

import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cloudletbench.resources.trace_info import TraceInfo
from cloudletbench.results.adaptation import (
    Contrast,
    DeviceFigures,
    DomainSummary,
    PairedDifference,
    RunFigures,
)
from cloudletbench.results.figures import FrameKind, Frames, StepCounts, Tasks, Users
from cloudletbench.results.runs import Point, Problem, Run
from cloudletbench.results.summary import EmulatorHealth, PointRun, PointSummary, Window
from cloudletbench_analysis.stats.distribution import significant
from cloudletbench_analysis.stats.intervals import mean_interval
from cloudletbench_analysis.verdict.device import (
    Field,
    MeasuredRun,
    Pairs,
    Values,
    pairs_of,
    point_problems,
    read_and_check,
)

NO_USERS = "it ran on the device, without users"


def summarise_points(
    folder: Path, completed: Iterable[Run], traces: Mapping[str, TraceInfo], confidence: float
) -> list[PointSummary]:
    by_point: dict[int, list[Run]] = {}
    for run in completed:
        by_point.setdefault(run.point.index, []).append(run)
    points: list[PointSummary] = []
    earlier: list[list[MeasuredRun]] = []
    for _, runs in sorted(by_point.items()):
        read = [read_and_check(folder, run) for run in runs]
        measured = [one for one, _ in read if one]
        problems = [problem for _, own in read for problem in own]
        problems += point_problems(measured, earlier) if measured else ()
        listed = [
            PointRun.of(run, own, counted=one is not None, window=None)
            for run, (one, own) in zip(runs, read, strict=True)
        ]
        point = _without_users(runs[0].point, traces[runs[0].point.trace_set], listed, problems)
        if measured:
            domains, whole = _domains(measured, confidence), _whole(measured, earlier, confidence)
            point = point.model_copy(update={"domains": domains, "device": whole})
            earlier.append(measured)
        points.append(point)
    return points


def _domains(runs: Sequence[MeasuredRun], confidence: float) -> list[DomainSummary]:
    """The TraceSet decides the domains and their order, so all repetitions have the same."""
    return [
        DomainSummary.model_validate(
            pool(values, confidence)
            | result.model_dump(include={"index", "name", "test_samples", "corruption", "stream"})
        )
        for result, *values in zip(runs[0].results, *(run.domains for run in runs), strict=False)
    ]


def _whole(
    runs: Sequence[MeasuredRun], earlier: Sequence[Sequence[MeasuredRun]], confidence: float
) -> DeviceFigures:
    own = [
        RunFigures(
            run=one.run.number,
            repetition=one.run.repetition,
            seed=one.run.seed,
            device=one.device,
            model=one.model,
            method=one.method,
            figures={
                ".".join(field): significant(v) for field, v in one.whole.items() if not isinstance(v, str)
            },
        )
        for one in runs
    ]
    contrasts = contrasts_of(runs, earlier, confidence)
    rest = {"metric": runs[0].method.metric, "runs": own, "contrasts": contrasts}
    return DeviceFigures.model_validate(pool([one.whole for one in runs], confidence) | rest)


def _without_users(
    point: Point, trace: TraceInfo, runs: list[PointRun], problems: list[Problem]
) -> PointSummary:
    """With the keys that every point has, so that one reader serves all results."""
    no_frames = FrameKind(count=0, rtt_ms=None, uplink_ms=None, processing_ms=None, downlink_ms=None)
    nulls = ("objectiveMet", "objectiveRttMs", "experience", "feedbackRich.rttMs", "feedbackPoor.rttMs")
    empty: dict[str, Any] = {
        **dict.fromkeys(("experience", "experience_shares", "objective_met", "objective_rtt_ms")),
        **{name: {} for name in ("intervals", "too_few_samples", "curves")},
        **{name: [] for name in ("criteria", "backend_failures", "probes", "clusters")},
        **{name: [] for name in ("steps", "groups", "pools", "nodes")},
    }
    return PointSummary(
        index=point.index,
        name=point.name,
        parameters=point.parameters,
        trace_set=point.trace_set,
        synthetic=trace.synthetic,
        valid=not problems,
        problems=problems,
        runs=runs,
        interval_basis="runs",
        unavailable=dict.fromkeys(nulls, NO_USERS),
        objective_message=NO_USERS,
        population_users=0,
        users=Users(),
        frames=Frames(),
        feedback_rich=no_frames,
        feedback_poor=no_frames,
        step_counts=StepCounts(),
        tasks=Tasks(),
        window=Window(seconds=0, run_seconds=0, overlapped=False, left_out=Frames(), left_out_share=None),
        emulator=EmulatorHealth(),
        objective_supported=False,
        **empty,
    )


_SIGNED_SCORES = ("gain", "forgetting", "forgettingEarlier")
_SHARES = ("gpuUtilization", "stoppedByPeriod")


def pool(runs: Sequence[Values], confidence: float) -> dict[str, Any]:
    """A figure that one repetition could not measure is null, since the others are no fair sample."""
    pooled: dict[str, Any] = {"intervals": {}, "deviations": {}, "unavailable": {}}
    for field in dict.fromkeys(field for run in runs for field in run):
        found = [run[field] for run in runs if field in run]
        numbers = [value for value in found if not isinstance(value, str)]
        parent = pooled
        for name in field[:-1]:
            parent = parent.setdefault(name, {})
        if len(numbers) < len(found):
            parent[field[-1]] = None
            pooled["unavailable"][".".join(field)] = next(v for v in found if isinstance(v, str))
            continue
        parent[field[-1]] = significant(statistics.fmean(numbers))
        if len(numbers) > 1:
            pooled["deviations"][".".join(field)] = significant(statistics.stdev(numbers))
        if interval := mean_interval(numbers, confidence):
            low, high = _range_of(field)
            pooled["intervals"][".".join(field)] = max(interval[0], low), min(interval[1], high)
    return pooled


def _range_of(field: Field) -> tuple[float, float]:
    if "losses" in field:
        return float("-inf"), float("inf")
    if field[0] == "metrics" or "validation" in field or field[-1] in _SHARES:
        return -1.0 if field[-1] in _SIGNED_SCORES else 0.0, 1.0
    return 0.0, float("inf")


MAX_BASELINES = 16
_COSTS: tuple[Field, ...] = (
    ("adaptation", "seconds"),
    *(("use", name) for name in ("seconds", "cpuSeconds")),
    *(("use", name) for name in ("peakMemoryBytes", "peakGpuMemoryBytes", "energyJoules")),
    *(("model", name) for name in ("parameters", "operations", "sizeBytes", "latencyMs")),
)


def contrasts_of(
    runs: Sequence[MeasuredRun], earlier: Sequence[Sequence[MeasuredRun]], confidence: float
) -> list[Contrast]:
    """Against the first point on the same TraceSet, and each earlier one that differs in one setting."""
    point = runs[0].run.point
    alike = [other for other in earlier if other[0].run.point.trace_set == point.trace_set]
    baselines = [b for b in alike if b is alike[0] or len(_varies(b[0].run.point, point)) == 1]
    paired = (pairs_of(baseline, runs) for baseline in baselines[:MAX_BASELINES])
    return [_contrast(pairs, confidence) for pairs in paired if pairs]


def _varies(one: Point, other: Point) -> list[str]:
    paths = one.parameters | other.parameters
    return [path for path in paths if one.parameters.get(path) != other.parameters.get(path)]


def _contrast(pairs: Pairs, confidence: float) -> Contrast:
    first, second = pairs[0]
    scores = [
        ("metrics", metric, name) for metric in second.results[0].metrics for name in ("after", "forgetting")
    ]
    differences = list(
        _differences([(a.whole, b.whole) for a, b in pairs], [*scores, *_COSTS], None, confidence)
    )
    for place, result in enumerate(second.results[: len(first.results)]):
        values = [(a.domains[place], b.domains[place]) for a, b in pairs]
        differences += _differences(
            values, [("metrics", second.method.metric, "after")], result.index, confidence
        )
    return Contrast(
        baseline=first.run.point.index,
        varies=_varies(first.run.point, second.run.point),
        pairs=len(pairs),
        same_checkpoint=all(a.model.digest == b.model.digest for a, b in pairs),
        same_stream=all(a.method.stream_digest == b.method.stream_digest for a, b in pairs),
        same_search_budget=_search_budget(first) == _search_budget(second),
        differences=differences,
    )


def _search_budget(measured: MeasuredRun) -> tuple[int, int] | None:
    vision = measured.run.point.backend.vision
    return (vision.search.trials, vision.search.samples) if vision and vision.search else None


def _differences(
    pairs: Sequence[tuple[Values, Values]], fields: Sequence[Field], domain: int | None, confidence: float
) -> Iterator[PairedDifference]:
    for field in fields:
        both = [(before.get(field, ""), after.get(field, "")) for before, after in pairs]
        changes = [b - a for a, b in both if not isinstance(a, str) and not isinstance(b, str)]
        if len(changes) == len(pairs):
            interval = mean_interval(changes, confidence)
            yield PairedDifference(
                figure=".".join(field),
                domain=domain,
                mean=significant(statistics.fmean(changes)),
                interval=interval,
                supported=interval is not None and not interval[0] <= 0 <= interval[1],
            )
