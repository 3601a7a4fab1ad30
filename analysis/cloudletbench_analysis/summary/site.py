"""A mixed point's summary, from those of its applications. Counts are added up, and nothing else is."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic.alias_generators import to_camel

from cloudletbench.plan.counts import Counts
from cloudletbench.plan.evidence import is_supported
from cloudletbench.resources.objective import Objective
from cloudletbench.results.figures import Figures, Frames, PartFigures
from cloudletbench.results.metric_kinds import Counter
from cloudletbench.results.metrics import METRICS, metrics_of
from cloudletbench.results.runs import Point
from cloudletbench.results.summary import VERDICTS, EmulatorHealth, PointSummary, Window
from cloudletbench_analysis.metrics.aggregates import WHOLE, MetricSums
from cloudletbench_analysis.metrics.collection import frame_counters
from cloudletbench_analysis.metrics.figures import publish
from cloudletbench_analysis.stats.distribution import tidy
from cloudletbench_analysis.summary.point import Pooled, emulator_health

UNLIKE = "figures of unlike applications are not pooled; see applications"

_Part = TypeVar("_Part", bound=PartFigures)


def summarise_site(
    point: Point, applications: list[PointSummary], pooled: Pooled, objective: Objective, confidence: float
) -> PointSummary:
    first, verdicts = applications[0], [run.verdict for run in pooled.runs]
    met = Counts.pooled(map(Counts.of, verdicts)).meets(objective) if first.valid else None
    own: dict[str, Any] = {
        "name": point.name,
        "population_users": point.users - point.background_users,
        "background_users": point.background_users,
        "applications": applications,
        "objective": None,
        "scoring": None,
        "objective_message": _message(applications, met),
    }
    if len(applications) == 1:
        return first.model_copy(update=own)
    order = [group.name for group in point.groups]
    emulator = emulator_health(list(pooled.applications.values()))
    unsteady = (f"for {each.name}, {each.unsteadiness}" for each in applications if each.unsteadiness)
    figures = _counts(pooled, WHOLE)
    figures["unavailable"] |= {
        field: reason
        for field, reason in first.unavailable.items()
        if field.startswith(("emulator.", "window.")) and not _is_known(emulator, field)
    }
    figures["unavailable"] |= {} if met is not None else {"objectiveMet": own["objective_message"]}
    own |= {
        "trace_set": ", ".join(dict.fromkeys(each.trace_set for each in applications)),
        "has_conversations": all(each.has_conversations for each in applications),
        "synthetic": any(each.synthetic for each in applications),
        "objective_met": met,
        "objective_supported": met is not None and is_supported(verdicts, objective, confidence),
        "steady": all(each.steady for each in applications),
        "unsteadiness": "; ".join(unsteady),
        "unserved_users": sum(each.unserved_users or 0 for each in applications),
        "backend_failures": list(dict.fromkeys(f for each in applications for f in each.backend_failures)),
        "window": _window(applications, pooled),
        "groups": sorted(
            (g for each in applications for g in each.groups), key=lambda g: order.index(g.name)
        ),
        "pools": _parts(applications, pooled, "pool", lambda each: each.pools),
        "instances": _parts(applications, pooled, "instance", lambda each: each.instances),
        "nodes": _parts(applications, pooled, "node", lambda each: each.nodes),
        "emulator": emulator,
        "probes": [probe for each in applications for probe in each.probes],
        "runs": [
            run.model_copy(update={"objective_rtt_ms": None, "tallies": {}, "drift": None})
            for run in first.runs
        ],
        "steps": [],
        "clusters": [],
        "curves": {},
        "over_users": None,
        "served": None,
    }
    return _changed(first, figures | own)


def _is_known(emulator: EmulatorHealth, field: str) -> bool:
    return emulator.model_dump().get(field.removeprefix("emulator.")) is not None


def _message(applications: Sequence[PointSummary], met: bool | None) -> str:
    """As a clause. A miss is told of those that missed."""
    if not applications[0].valid:
        return applications[0].objective_message
    told = [each for each in applications if met is not False or each.objective_met is False]
    clauses = [f"for {each.name}, {each.objective_message}" for each in told]
    others = (each for each in applications if each not in told)
    return "; ".join(
        [*clauses, *(f"that of {each.name} is {VERDICTS[each.objective_met]}" for each in others)]
    )


def _counts(pooled: Pooled, scope: str) -> dict[str, Any]:
    """The fields of Figures, and those of a verdict that would need one objective."""
    sums = MetricSums()
    for each in pooled.applications.values():
        if own := each.sums.scopes.get(scope):
            sums.add({path: a for path, a in own.metrics.items() if isinstance(METRICS[path], Counter)})
    metrics = [metric for metric in metrics_of(step=False) if metric.scopes != "none"]
    counters = [
        metric for metric in metrics if isinstance(metric, Counter) and metric.users in ("all", "task")
    ]
    figures = publish(counters, sums)
    sections = {metric.path.partition(".")[0] for metric in counters}
    for metric in metrics:
        section = metric.path.partition(".")[0]
        if metric not in counters:
            figures.put(metric.path if section in sections else section, None, UNLIKE)
    for field in ("experience", "experienceShares", "objectiveRttMs"):
        figures.put(field, None, UNLIKE)
    return figures.values | {
        "criteria": [],
        "intervals": {},
        "too_few_samples": {},
        "unavailable": figures.unavailable,
    }


def _parts(
    applications: Sequence[PointSummary],
    pooled: Pooled,
    kind: str,
    of: Callable[[PointSummary], Sequence[_Part]],
) -> list[_Part]:
    by_name: dict[str, list[_Part]] = {}
    for part in (part for application in applications for part in of(application)):
        by_name.setdefault(part.name, []).append(part)
    return [
        own[0] if len(own) == 1 else _shared(own, _counts(pooled, f"{kind}/{name}"))
        for name, own in by_name.items()
    ]


def _shared(parts: list[_Part], figures: dict[str, Any]) -> _Part:
    """A pool, an instance or a node that several applications use."""
    verdicts = {part.objective_met for part in parts}
    met = False if False in verdicts else None if None in verdicts else True
    kept = ("resources.", "backendMetrics", "replicas", *(("objectiveMet",) if met is None else ()))
    figures["unavailable"] |= {
        field: reason
        for part in parts
        for field, reason in part.unavailable.items()
        if field.startswith(kept)
    }
    own = {"objective_met": met, "unserved_users": sum(part.unserved_users for part in parts)}
    return _changed(parts[0], figures | own)


_Figures = TypeVar("_Figures", bound=Figures)


def _changed(figures: _Figures, changes: dict[str, Any]) -> _Figures:
    """Keys are spelt as in Python or as in summary.json."""
    kept = {to_camel(name): value for name, value in figures}
    return type(figures).model_validate(kept | {to_camel(name): value for name, value in changes.items()})


def _window(applications: Sequence[PointSummary], pooled: Pooled) -> Window:
    windows = [each.window for each in applications]
    sums = sum((each.sums.left_out for each in pooled.applications.values()), MetricSums())
    left_out = Frames(**publish(frame_counters(), sums).values["frames"])
    sent = left_out.sent + sum(each.frames.sent for each in applications)
    users = [window.mean_users for window in windows if window.mean_users is not None]
    return Window(
        seconds=min(window.seconds for window in windows),
        run_seconds=max(window.run_seconds for window in windows),
        mean_users=tidy(sum(users)) if len(users) == len(windows) else None,
        overlapped=all(window.overlapped for window in windows),
        left_out=left_out,
        left_out_share=left_out.sent / sent if sent else None,
    )
