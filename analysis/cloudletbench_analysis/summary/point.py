"""The summary of one point, from its pooled runs."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cloudletbench.plan.counts import Counts
from cloudletbench.plan.evidence import is_supported
from cloudletbench.resources.objective import Objective
from cloudletbench.results.figures import Curve, InstanceFigures, PartFigures, PoolFigures, StepFigures
from cloudletbench.results.runs import Point, Problem, Verdict
from cloudletbench.results.summary import EmulatorHealth, PointRun, PointSummary, Window
from cloudletbench_analysis.summary.digest import RunFacts, worst_probes
from cloudletbench_analysis.summary.distribution import Distribution, tidy
from cloudletbench_analysis.summary.explanation import explain_objective, explain_unsteadiness
from cloudletbench_analysis.summary.figures import none_answered, scope_figures
from cloudletbench_analysis.summary.judging import Judged
from cloudletbench_analysis.summary.pooling import PointRuns, Pooled
from cloudletbench_analysis.summary.resource_use import resource_figures, why_unmeasured
from cloudletbench_analysis.summary.scan import WHOLE, parts_of
from cloudletbench_analysis.summary.sums import ScopeSum
from cloudletbench_analysis.summary.tasks import task_figures

_CURVE = [0.0, 1, 2, *range(5, 91, 5), 92, 94, 95, 96, 97, 98, 99, 99.5, 99.8, 99.9, 100]


@dataclass(frozen=True)
class PointResult:
    summary: PointSummary
    verdicts: list[Verdict]
    congestion_control: list[str]


def summarise_point(point: Point, runs: PointRuns, objective: Objective, confidence: float) -> PointResult:
    everything = runs.everything.runs
    return PointResult(
        _Writer(point, runs.counted, objective, confidence).summary(everything),
        [run.verdict for run in everything],
        sorted({name for run in everything for name in run.congestion_control}),
    )


class _Writer:
    def __init__(self, point: Point, pooled: Pooled, objective: Objective, confidence: float) -> None:
        self._point, self._pooled, self._objective, self._confidence = point, pooled, objective, confidence
        self._problems = _problems(pooled.runs)
        self._failed_scopes = {scope for run in pooled.runs for scope in run.failed_scopes}
        counts, scopes = Counts.pooled(Counts.of(run.verdict) for run in pooled.runs), pooled.sums.scopes
        groups = parts_of(scopes, "group")
        self._whole = Judged(scopes[WHOLE], objective, groups, counts.backend_failed, counts.drifted)

    def summary(self, all_runs: list[RunFacts]) -> PointSummary:
        point, pooled, objective, sums = self._point, self._pooled, self._objective, self._pooled.sums
        whole = sums.scopes[WHOLE]
        failures = list(dict.fromkeys(failure for run in pooled.runs for failure in run.backend_failures))
        verdicts = [run.verdict for run in pooled.runs]
        judged = self._whole
        met, rtt = None if self._problems else judged.met, judged.time_ms()
        message = explain_objective(judged, sums.scopes, failures, len(verdicts), valid=not self._problems)
        unsteadiness = explain_unsteadiness(judged, verdicts)
        tasks, gaps_of_tasks = task_figures(whole)
        emulator, counted = self._emulator(), {run.verdict.run for run in pooled.runs}
        gaps = {
            "objectiveMet": (met, message),
            "objectiveRttMs": _objective_time(judged),
            **gaps_of_tasks,
            "window.meanUsers": (sums.window_seconds or None, "there was no window"),
            "emulator.latenessMs": (emulator.lateness_ms, "no frame was sent while all users ran"),
            "emulator.linkLatenessMs": (emulator.link_lateness_ms, "no answered frame took a modelled link"),
            "emulator.cpuShare": (emulator.cpu_share, "the window was too short to tell"),
            "emulator.throttledShare": (
                emulator.throttled_share,
                "no CPU limit was found, or the window was too short to tell",
            ),
            "emulator.foreignCpuCores": (emulator.foreign_cpu_cores, "the backend's machine was not read"),
            "emulator.stealShare": (emulator.steal_share, "no emulator's machine reported it"),
            "emulator.startSkewMs": (emulator.start_skew_ms, "the shards did not report their starts"),
        }
        return PointSummary(
            **self._figures(WHOLE, judged, gaps),
            index=point.index,
            name=point.name,
            parameters=point.parameters,
            population_users=point.population.users,
            trace_set=point.trace_set,
            synthetic=any(run.synthetic for run in pooled.runs),
            valid=not self._problems,
            problems=self._problems,
            objective_met=met,
            objective_supported=met is not None and is_supported(verdicts, objective, self._confidence),
            objective_message=message,
            criteria=judged.criteria(valid=not self._problems),
            objective_rtt_ms=rtt,
            unserved_users=whole.tallies["unserved"].bad,
            steady=not unsteadiness,
            unsteadiness=unsteadiness,
            over_users=sums.over_users.figures(),
            backend_failures=failures,
            tasks=tasks,
            window=self._window(whole),
            steps=[self._step(step) for step in sorted(map(int, pooled.names("step")))],
            groups=[PartFigures(**self._part("group", name)) for name in self._groups()],
            pools=[
                self._backend_pool(name) for name in pooled.runs[0].instances if name in pooled.names("pool")
            ],
            instances=[
                InstanceFigures(**self._part("instance", name), pool=pool)
                for name, pool in pooled.runs[0].pools.items()
                if f"instance/{name}" in sums.scopes
            ],
            nodes=[PartFigures(**self._part("node", name)) for name in sorted(pooled.names("node"))],
            emulator=emulator,
            probes=worst_probes([probe for run in pooled.runs for probe in run.probes]),
            runs=[_point_run(run, counted=run.verdict.run in counted) for run in all_runs],
            interval_basis="runs" if len(pooled.runs) > 1 else "blocks",
            clusters=pooled.clusters(WHOLE),
            curves={
                name: _curve(kind.rtt)
                for name, kind in (("feedbackRich", whole.rich), ("feedbackPoor", whole.poor))
                if kind.rtt.count
            },
        )

    def _figures(self, scope: str, judged: Judged, gaps: Mapping[str, tuple[object, str]]) -> dict[str, Any]:
        """`gaps` has further fields of the scope: each one's value, and the reason if that is null."""
        clusters = self._pooled.clusters(scope)
        figures = scope_figures(judged, clusters, self._confidence)
        reasons = {field: reason for field, (value, reason) in gaps.items() if value is None}
        return {**dict(figures), "unavailable": figures.unavailable | reasons}

    def _groups(self) -> list[str]:
        names = self._pooled.names("group")
        return [group.name for group in self._point.population.resolved_groups() if group.name in names]

    def _step(self, step: int) -> StepFigures:
        scope = f"step/{step}"
        judged = Judged(self._pooled.sums.scopes[scope], self._objective)
        transition = judged.scope.transition.spread()
        gaps = {"transitionMs": (transition, "the step was not completed while all users ran")}
        return StepFigures(**self._figures(scope, judged, gaps), step=step, transition_ms=transition)

    def _part(self, kind: str, name: str, **gaps: tuple[object, str]) -> dict[str, Any]:
        scope, scopes = f"{kind}/{name}", self._pooled.sums.scopes
        judged = Judged(
            scopes[scope], self._objective, backend_failed=scope in self._failed_scopes, is_part=True
        )
        if scopes[scope].users_started == scopes[WHOLE].users_started:
            judged = self._whole
        met = None if self._problems else judged.met
        gaps["objectiveMet"] = met, "the measurement is not valid" if self._problems else "too few samples"
        gaps["objectiveRttMs"] = _objective_time(judged)
        tasks, gaps_of_tasks = task_figures(scopes[scope])
        return {
            **self._figures(scope, judged, gaps | gaps_of_tasks),
            "name": name,
            "tasks": tasks,
            "objective_met": met,
            "objective_rtt_ms": judged.time_ms(),
            "unserved_users": scopes[scope].tallies["unserved"].bad,
            "criteria": judged.criteria(valid=not self._problems),
        }

    def _backend_pool(self, name: str) -> PoolFigures:
        runs = self._pooled.runs
        resources = resource_figures(self._pooled.sums.resources.get(name, {}))
        has_gpu = name in self._point.backend.pools_with_gpus()
        gaps = {
            f"resources.{field}": (value, why_unmeasured(field, has_gpu=has_gpu))
            for field, value in resources.model_dump().items()
        }
        return PoolFigures(
            **self._part("pool", name, **gaps),
            instances=runs[0].instances[name],
            nodes=sorted({node for run in runs for node in run.backend_nodes.get(name, ())}),
            resources=resources,
        )

    def _window(self, whole: ScopeSum) -> Window:
        sums = self._pooled.sums
        left_out = sums.left_out.frames()
        sent = left_out.sent + whole.outcomes.frames().sent
        return Window(
            seconds=round(sums.window_seconds, 3),
            run_seconds=round(sums.run_seconds, 3),
            mean_users=tidy(sums.user_seconds / sums.window_seconds) if sums.window_seconds else None,
            overlapped=all(run.window and run.window.basis == "overlap" for run in self._pooled.runs),
            left_out=left_out,
            left_out_share=left_out.sent / sent if sent else None,
        )

    def _emulator(self) -> EmulatorHealth:
        pooled = self._pooled
        link_lateness = pooled.sums.shards.link_lateness
        skew = pooled.worst(lambda run: run.start_skew)
        return EmulatorHealth(
            lateness_ms=pooled.sums.shards.lateness.spread(),
            link_lateness_ms=link_lateness.spread() if link_lateness.largest > 0 else None,
            cpu_share=pooled.worst(lambda run: run.cpu_share),
            throttled_share=pooled.worst(lambda run: run.throttled_share),
            start_skew_ms=None if skew is None else tidy(skew * 1000),
            interfaces=sorted({name for run in pooled.runs for name in run.interfaces}),
            foreign_cpu_cores=pooled.worst(lambda run: run.foreign_cores),
            steal_share=pooled.worst(lambda run: run.steal_share),
            shared_nodes=sorted({name for run in pooled.runs for name in run.shared_nodes}),
        )


def _objective_time(judged: Judged) -> tuple[float | None, str]:
    never = "too many planned frames were never answered"
    return judged.time_ms(), none_answered("feedbackRich") if judged.scope.has_tasks else never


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


def _point_run(run: RunFacts, *, counted: bool) -> PointRun:
    return PointRun(
        run=run.verdict.run,
        attempt=run.verdict.attempt,
        repetition=run.repetition,
        valid=not run.verdict.problems,
        counted=counted,
        problems=[problem.reason for problem in run.verdict.problems],
        window=(run.window.start, run.window.end) if run.window else None,
        drift=run.verdict.drift,
        objective_rtt_ms=run.objective_ms,
        tallies={name: tally for name, tally in run.verdict.tallies.items() if tally.total},
    )


def _curve(rtt: Distribution) -> Curve:
    return Curve(percentiles=_CURVE, rtt_ms=rtt.percentiles(*_CURVE))
