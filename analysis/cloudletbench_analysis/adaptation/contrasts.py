"""Paired differences between the points of a sweep. A repetition gives all points the same seed."""

import statistics
from collections.abc import Iterator, Sequence

from cloudletbench.results.adaptation import Contrast, PairedDifference
from cloudletbench.results.runs import Point
from cloudletbench_analysis.adaptation.readings import Field, MeasuredRun, Values
from cloudletbench_analysis.adaptation.statistics import mean_interval
from cloudletbench_analysis.summary.distribution import significant

MAX_BASELINES = 16
_COSTS: tuple[Field, ...] = (
    ("adaptation", "seconds"),
    *(
        ("use", name)
        for name in ("seconds", "cpuSeconds", "peakMemoryBytes", "peakGpuMemoryBytes", "energyJoules")
    ),
    *(("model", name) for name in ("parameters", "operations", "sizeBytes", "latencyMs")),
)
Pairs = Sequence[tuple[MeasuredRun, MeasuredRun]]


def contrasts_of(
    runs: Sequence[MeasuredRun], earlier: Sequence[Sequence[MeasuredRun]], confidence: float
) -> list[Contrast]:
    """Against the first point on the same TraceSet, and each earlier one that differs in one setting."""
    point = runs[0].run.point
    alike = [other for other in earlier if other[0].run.point.trace_set == point.trace_set]
    baselines = [b for b in alike if b is alike[0] or len(_varies(b[0].run.point, point)) == 1]
    paired = (pairs_of(baseline, runs) for baseline in baselines[:MAX_BASELINES])
    return [_contrast(pairs, confidence) for pairs in paired if pairs]


def pairs_of(baseline: Sequence[MeasuredRun], runs: Sequence[MeasuredRun]) -> Pairs:
    by_seed = {measured.run.seed: measured for measured in baseline}
    return [(by_seed[measured.run.seed], measured) for measured in runs if measured.run.seed in by_seed]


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
