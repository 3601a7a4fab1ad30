"""The runs of one point, added up one at a time, and the point's summary."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from cloudletbench.plan.applications import Application
from cloudletbench.plan.counts import Counts
from cloudletbench.plan.evidence import is_supported, only_guides
from cloudletbench.plan.load_level import is_unmeasurable
from cloudletbench.resources.objective import Objective
from cloudletbench.results.criteria import samples_needed
from cloudletbench.results.figures import (
    Cluster,
    Curve,
    Frames,
    InstanceFigures,
    PartFigures,
    PoolFigures,
    StepFigures,
)
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.metrics import NO_REPLY, NONE_PLANNED, metrics_of, none_answered
from cloudletbench.results.observed import observed_pools
from cloudletbench.results.runs import Point, Problem, Verdict
from cloudletbench.results.summary import EmulatorHealth, PointSummary, Window
from cloudletbench_analysis.metrics.aggregates import WHOLE, ScopeSum, ShardSum, parts_of
from cloudletbench_analysis.metrics.backend_metrics import backend_figures
from cloudletbench_analysis.metrics.collection import frame_counters
from cloudletbench_analysis.metrics.figures import cluster_of, clustered_metrics, publish
from cloudletbench_analysis.metrics.replicas import replica_figures
from cloudletbench_analysis.metrics.resource_use import resource_figures, why_unmeasured
from cloudletbench_analysis.samples.cache import recall, remember
from cloudletbench_analysis.stats.distribution import tidy
from cloudletbench_analysis.verdict.explanation import explain_objective, explain_unsteadiness
from cloudletbench_analysis.verdict.objective import Evaluation
from cloudletbench_analysis.verdict.run import (
    AnalysedRun,
    RunFacts,
    RunSum,
    analyse_run,
    highest,
    worst_probes,
)

_FEWEST_WORTH_KEEPING = 10


@dataclass
class Pooled:
    """Their sum, and a few figures of each."""

    sums: RunSum = field(default_factory=RunSum)
    runs: list[RunFacts] = field(default_factory=list)
    blocks: dict[str, list[Cluster]] = field(default_factory=dict)
    """Of the latest run. Like the next, by scope."""
    run_clusters: dict[str, list[Cluster]] = field(default_factory=dict)
    applications: dict[str, "Pooled"] = field(default_factory=dict)

    def add(self, run: AnalysedRun) -> None:
        for name, own in run.applications.items():
            self.applications.setdefault(name, Pooled()).add(own)
        self.sums += run.sums
        self.runs.append(run.facts)
        self.blocks = run.blocks
        clustered = clustered_metrics()
        for name, scope in run.sums.scopes.items():
            self.run_clusters.setdefault(name, []).append(
                cluster_of(run.facts.verdict.run, None, clustered, scope)
            )

    def clusters(self, scope: str) -> list[Cluster]:
        return (self.run_clusters if len(self.runs) > 1 else self.blocks).get(scope, [])

    def names(self, kind: str) -> list[str]:
        return list(parts_of(self.sums.scopes, kind))

    def measured(self, kind: str, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if f"{kind}/{name}" in self.sums.scopes]


@dataclass
class PointRuns:
    fingerprints: list[str] = field(default_factory=list)
    everything: Pooled = field(default_factory=Pooled)
    valid: Pooled = field(default_factory=Pooled)
    """Only in a search. Pilots are in it only until there is a run that speaks of a full window."""

    @property
    def counted(self) -> Pooled:
        valid, runs = sum(not run.verdict.problems for run in self.everything.runs), len(self.everything.runs)
        return (
            self.valid if self.valid.runs and not is_unmeasurable(valid=valid, runs=runs) else self.everything
        )

    def add_valid(self, run: AnalysedRun, objective: Objective) -> None:
        are_pilots = all(only_guides(earlier.verdict, objective) for earlier in self.valid.runs)
        if are_pilots and not only_guides(run.facts.verdict, objective):
            self.valid = Pooled()
        self.valid.add(run)

    def result(self, summary: PointSummary) -> "PointResult":
        runs = self.everything.runs
        algorithms = sorted({name for run in runs for name in run.congestion_control})
        return PointResult(summary, [run.verdict for run in runs], algorithms)


_POINT_RUNS = TypeAdapter(PointRuns)


def pool_runs(
    folder: Path, index: int, attempts: Mapping[AttemptPaths, str], objective: Objective, *, is_search: bool
) -> PointRuns:
    """`attempts` has each one's fingerprint. Earlier sums are carried on, if their files are the same."""
    name, key, fingerprints = f"pooled-{index}", str(is_search), list(attempts.values())
    runs = recall(folder, name, key, _POINT_RUNS)
    if runs is None or runs.fingerprints != fingerprints[: len(runs.fingerprints)]:
        runs = PointRuns()
    for paths in list(attempts)[len(runs.fingerprints) :]:
        run = analyse_run(folder, paths)
        runs.everything.add(run)
        if is_search and not run.facts.verdict.problems:
            runs.add_valid(run, objective)
    runs.fingerprints = fingerprints
    if len(attempts) >= _FEWEST_WORTH_KEEPING:
        remember(folder, name, key, _POINT_RUNS, runs)
    return runs


_CURVE = [0.0, 1, 2, *range(5, 91, 5), 92, 94, 95, 96, 97, 98, 99, 99.5, 99.8, 99.9, 100]
_CURVES: dict[Any, str] = {kind: f"{kind}.rttMs" for kind in ("feedbackRich", "feedbackPoor")}
_CURVES |= {kind: f"generation.{kind}Ms" for kind in ("firstToken", "betweenTokens")}
_CURVES["streamLatency"] = "stream.latencyMs"


@dataclass(frozen=True)
class PointResult:
    summary: PointSummary
    verdicts: list[Verdict]
    congestion_control: list[str]


def summarise_point(point: Point, runs: PointRuns, objective: Objective, confidence: float) -> PointSummary:
    return _PointSummariser(point, runs.counted, objective, confidence).summary(runs.everything.runs)


def summarise_application(
    application: Application, runs: PointRuns, objective: Objective, confidence: float
) -> PointSummary:
    own, everything = (each.applications[application.name] for each in (runs.counted, runs.everything))
    summary = _PointSummariser(application.point, own, objective, confidence).summary(everything.runs)
    return summary.model_copy(update={"name": application.name})


class _PointSummariser:
    def __init__(self, point: Point, pooled: Pooled, objective: Objective, confidence: float) -> None:
        self._point, self._pooled, self._objective, self._confidence = point, pooled, objective, confidence
        self._problems = _problems(pooled.runs)
        self._failed_scopes = {scope for run in pooled.runs for scope in run.failed_scopes}
        counts, scopes = Counts.pooled(Counts.of(run.verdict) for run in pooled.runs), pooled.sums.scopes
        groups = parts_of(scopes, "group")
        self._whole = Evaluation(scopes[WHOLE], objective, groups, counts.backend_failed, counts.drifted)

    def summary(self, all_runs: list[RunFacts]) -> PointSummary:
        point, pooled, objective, sums = self._point, self._pooled, self._objective, self._pooled.sums
        whole = sums.scopes[WHOLE]
        failures = list(dict.fromkeys(failure for run in pooled.runs for failure in run.backend_failures))
        verdicts = [run.verdict for run in pooled.runs]
        evaluation = self._whole
        met, rtt = None if self._problems else evaluation.met, evaluation.time_ms()
        message = explain_objective(
            evaluation,
            sums.scopes,
            failures,
            len(verdicts),
            valid=not self._problems,
            against=pooled.runs[0].against,
        )
        unsteadiness = explain_unsteadiness(evaluation, verdicts)
        emulator, counted = emulator_health([pooled]), {run.verdict.run for run in pooled.runs}
        pools = {instance.name: instance.pool for instance in pooled.runs[0].instances}
        groups = [group.name for group in point.groups]
        too_short = "the window was too short to tell"
        gaps = {
            "objectiveMet": (met, message),
            "objectiveRttMs": _objective_time(evaluation),
            "window.meanUsers": (sums.window_seconds or None, "there was no window"),
            "emulator.latenessMs": (emulator.lateness_ms, "no frame was sent while all users ran"),
            "emulator.linkLatenessMs": (emulator.link_lateness_ms, "no answered frame took a modelled link"),
            "emulator.cpuShare": (emulator.cpu_share, too_short),
            "emulator.throttledShare": (emulator.throttled_share, f"no CPU limit was found, or {too_short}"),
            "emulator.foreignCpuCores": (emulator.foreign_cpu_cores, "the backend's machine was not read"),
            "emulator.stealShare": (emulator.steal_share, "no emulator's machine reported it"),
            "emulator.startSkewMs": (emulator.start_skew_ms, "the shards did not report their starts"),
        }
        return PointSummary(
            **self._figures(WHOLE, evaluation, gaps),
            index=point.index,
            name=point.name,
            parameters=point.parameters,
            population_users=point.users - point.background_users,
            background_users=point.background_users,
            trace_set=point.trace_set,
            has_conversations=whole.has_conversations,
            synthetic=any(run.synthetic for run in pooled.runs),
            valid=not self._problems,
            problems=self._problems,
            objective_met=met,
            objective_supported=met is not None and is_supported(verdicts, objective, self._confidence),
            objective_message=message,
            criteria=evaluation.criteria(valid=not self._problems),
            objective_rtt_ms=rtt,
            unserved_users=whole.tallies["unserved"].bad,
            steady=not unsteadiness,
            unsteadiness=unsteadiness,
            over_users=sums.over_users.figures(),
            backend_failures=failures,
            window=self._window(whole),
            steps=[self._step(step) for step in sorted(map(int, pooled.names("step")))],
            groups=[PartFigures(**self._part("group", name)) for name in pooled.measured("group", groups)],
            pools=[self._backend_pool(name) for name in pooled.measured("pool", pools.values())],
            instances=[
                InstanceFigures(**self._part("instance", n), pool=pools[n])
                for n in pooled.measured("instance", pools)
            ],
            nodes=[PartFigures(**self._part("node", name)) for name in sorted(pooled.names("node"))],
            emulator=emulator,
            probes=worst_probes([probe for run in pooled.runs for probe in run.probes]),
            runs=[run.listed.model_copy(update={"counted": run.verdict.run in counted}) for run in all_runs],
            interval_basis="runs" if len(pooled.runs) > 1 else "blocks",
            clusters=pooled.clusters(WHOLE),
            curves={
                kind: Curve(percentiles=_CURVE, rtt_ms=times.percentiles(*_CURVE))
                for kind, path in _CURVES.items()
                if (times := whole.distribution(path)).count
                and not (whole.has_conversations and path.endswith("rttMs"))
            },
        )

    def _figures(
        self, scope: str, evaluation: Evaluation, gaps: Mapping[str, tuple[object, str]]
    ) -> dict[str, Any]:
        """`gaps` has further fields of the scope: each one's value, and the reason if that is null."""
        metrics = metrics_of(step=scope.startswith("step/"))
        figures = publish(
            metrics,
            evaluation.scope,
            self._pooled.clusters(scope),
            self._confidence,
            self._pooled.sums.window_seconds,
        )
        figures.unavailable |= {field: reason for field, (value, reason) in gaps.items() if value is None}
        if accuracy := figures.values["accuracy"]:
            accuracy["against"] = self._pooled.runs[0].against
        if generation := figures.values["generation"]:
            whole, by_chunks = (
                generation["replies"] - generation["interrupted"],
                generation["countedByChunks"],
            )
            basis = "chunks" if by_chunks == whole else "both" if by_chunks else "usage"
            figures.put("generation.tokensCountedBy", basis if whole else None, "no reply was heard out")
        if evaluation.worst is None:
            reason = none_answered("feedbackRich") if evaluation.scope.has_tasks else NONE_PLANNED
            reason = NO_REPLY if evaluation.scope.has_conversations else reason
            figures.unavailable |= dict.fromkeys(("experience", "experienceShares"), reason)
        elif evaluation.worst.count < (needed := samples_needed(self._objective.percentile)):
            figures.too_few_samples["experience"] = needed
        return figures.values | {
            "experience": evaluation.experience,
            "experience_shares": evaluation.experience_shares(),
            "intervals": figures.intervals,
            "too_few_samples": figures.too_few_samples,
            "unavailable": figures.unavailable,
        }

    def _step(self, step: int) -> StepFigures:
        scope = f"step/{step}"
        evaluation = Evaluation(self._pooled.sums.scopes[scope], self._objective)
        gaps = {"stepCounts.wrong": (None, "it is not counted by step")}
        return StepFigures(**self._figures(scope, evaluation, gaps), step=step)

    def _part(self, kind: str, name: str, **gaps: tuple[object, str]) -> dict[str, Any]:
        scope, scopes = f"{kind}/{name}", self._pooled.sums.scopes
        evaluation = Evaluation(
            scopes[scope], self._objective, backend_failed=scope in self._failed_scopes, is_part=True
        )
        if scopes[scope].count("users.started") == scopes[WHOLE].count("users.started"):
            evaluation = self._whole
        met = None if self._problems else evaluation.met
        gaps["objectiveMet"] = met, "the measurement is not valid" if self._problems else "too few samples"
        gaps["objectiveRttMs"] = _objective_time(evaluation)
        return {
            **self._figures(scope, evaluation, gaps),
            "name": name,
            "objective_met": met,
            "objective_rtt_ms": evaluation.time_ms(),
            "unserved_users": scopes[scope].tallies["unserved"].bad,
            "criteria": evaluation.criteria(valid=not self._problems),
        }

    def _backend_pool(self, name: str) -> PoolFigures:
        runs = self._pooled.runs
        resources = resource_figures(self._pooled.sums.resources.get(name, {}))
        has_gpu = name in self._point.backend.pools_with_gpus()
        observe = observed_pools(self._point.backend).get(name)
        gaps = {
            f"resources.{field}": (value, why_unmeasured(field, has_gpu=has_gpu, observe=observe))
            for field, value in resources.model_dump().items()
        }
        observed = [run.observed[name] for run in runs if name in run.observed]
        replicas = replica_figures(observed)
        gaps["replicas"] = replicas, "they were not read" if observe else "backend.observe is not set"
        if replicas:
            gaps["replicas.mean"] = replicas.mean, "they were not read while all users ran"
        nodes = {i.node for run in runs for i in run.instances if i.pool == name and i.node}
        scraped = None
        if metrics := self._point.backend.metrics:
            sums = self._pooled.sums
            own = {instance.name for instance in runs[0].instances if instance.pool == name}
            scrapes = [each for run in runs for each in run.scrapes if each.instance in own]
            levels = sums.backend_metrics.get(name, {})
            scraped, reasons = backend_figures(metrics, levels, scrapes, sums.window_seconds)
            gaps |= {f"backendMetrics.{field}": (None, reason) for field, reason in reasons.items()}
        gaps["backendMetrics"] = scraped, "backend.metrics is not set"
        return PoolFigures(
            **self._part("pool", name, **gaps),
            instances=sum(instance.pool == name for instance in runs[0].instances),
            nodes=sorted(nodes.union(*(run.nodes for run in observed))),
            resources=resources,
            replicas=replicas,
            backend_metrics=scraped,
        )

    def _window(self, whole: ScopeSum) -> Window:
        sums = self._pooled.sums
        left_out = Frames(**publish(frame_counters(), sums.left_out).values["frames"])
        sent = left_out.sent + whole.count("frames.sent")
        return Window(
            seconds=round(sums.window_seconds, 3),
            run_seconds=round(sums.run_seconds, 3),
            mean_users=tidy(sums.user_seconds / sums.window_seconds) if sums.window_seconds else None,
            overlapped=all(run.overlapped for run in self._pooled.runs),
            left_out=left_out,
            left_out_share=left_out.sent / sent if sent else None,
        )


def emulator_health(several: list[Pooled]) -> EmulatorHealth:
    shards = sum((pooled.sums.shards for pooled in several), ShardSum())
    runs = [run.emulator for pooled in several for run in pooled.runs]
    numbers = ("cpu_share", "throttled_share", "start_skew_ms", "foreign_cpu_cores", "steal_share")
    return EmulatorHealth(
        lateness_ms=shards.lateness.spread(),
        link_lateness_ms=shards.link_lateness.spread() if shards.link_lateness.largest > 0 else None,
        interfaces=sorted({name for run in runs for name in run.interfaces}),
        shared_nodes=sorted({name for run in runs for name in run.shared_nodes}),
        **{name: highest(getattr(run, name) for run in runs) for name in numbers},
    )


def _objective_time(evaluation: Evaluation) -> tuple[float | None, str]:
    never = (
        f"too many {'turns' if evaluation.scope.has_conversations else 'planned frames'} were never answered"
    )
    return evaluation.time_ms(), none_answered("feedbackRich") if evaluation.scope.has_tasks else never


def _problems(runs: list[RunFacts]) -> list[Problem]:
    """The first of each reason, saying which runs had it."""
    by_reason = defaultdict(list)
    for run in runs:
        for problem in run.verdict.problems:
            by_reason[problem.reason].append((run.verdict.run, problem))
    problems = []
    for (number, problem), *others in by_reason.values():
        where = f" (Run {number}{f' and {len(others)} more' if others else ''}.)" if len(runs) > 1 else ""
        problems.append(problem.model_copy(update={"message": problem.message + where}))
    return problems
