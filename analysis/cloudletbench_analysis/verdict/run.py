"""All that the summary needs of one completed attempt, so that its samples are read only once."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from cloudletbench.plan.windows import drift_horizon
from cloudletbench.resources.accuracy import Against
from cloudletbench.results.attempt import BackendFailure, RunningInstance
from cloudletbench.results.backend_metrics import Scrapes
from cloudletbench.results.criteria import CRITERIA, samples_needed
from cloudletbench.results.figures import Cluster
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Drift, Verdict
from cloudletbench.results.shard import LinkProbe
from cloudletbench.results.summary import EmulatorHealth, PointRun
from cloudletbench_analysis.metrics.aggregates import WHOLE, MetricSums, ScopeSum, ShardSum, Sum
from cloudletbench_analysis.metrics.backend_metrics import pool_metrics
from cloudletbench_analysis.metrics.collection import RunMetrics
from cloudletbench_analysis.metrics.figures import cluster_of, clustered_metrics
from cloudletbench_analysis.metrics.replicas import ObservedRun, histories
from cloudletbench_analysis.metrics.resource_use import LevelSum, PoolUse, pool_use
from cloudletbench_analysis.metrics.shared_cores import SharedCores
from cloudletbench_analysis.metrics.user_counts import OverUsersSum, over_users
from cloudletbench_analysis.samples.attempts import StoredAttempt
from cloudletbench_analysis.samples.cache import cached, fingerprint
from cloudletbench_analysis.stats.distribution import Distribution, tidy
from cloudletbench_analysis.verdict.foreign_load import ForeignLoad
from cloudletbench_analysis.verdict.objective import Evaluation
from cloudletbench_analysis.verdict.site import site_verdict
from cloudletbench_analysis.verdict.utilization import utilization
from cloudletbench_analysis.verdict.validity import find_problems, shard_load, start_skew


@dataclass(frozen=True)
class RunSum(Sum):
    scopes: dict[str, ScopeSum] = field(default_factory=dict)
    left_out: MetricSums = field(default_factory=MetricSums)
    shards: ShardSum = field(default_factory=ShardSum)
    resources: dict[str, dict[str, LevelSum]] = field(default_factory=dict)
    backend_metrics: dict[str, dict[str, LevelSum]] = field(default_factory=dict)
    """Both by pool."""
    over_users: OverUsersSum = field(default_factory=OverUsersSum)
    window_seconds: float = 0.0
    run_seconds: float = 0.0
    user_seconds: float = 0.0
    """That users spent in the window."""


@dataclass(frozen=True)
class RunFacts:
    """What is kept of each run after it has been pooled."""

    verdict: Verdict
    listed: PointRun
    overlapped: bool
    backend_failures: list[BackendFailure]
    failed_scopes: list[str]
    """Those whose users a failed instance served."""
    synthetic: bool
    against: Against
    emulator: EmulatorHealth
    """Without the spreads, which are pooled from their samples."""
    congestion_control: list[str]
    probes: list[LinkProbe]
    instances: list[RunningInstance]
    scrapes: list[Scrapes]
    observed: dict[str, ObservedRun]
    """By pool."""


@dataclass(frozen=True)
class AnalysedRun:
    facts: RunFacts
    sums: RunSum
    blocks: dict[str, list[Cluster]]
    """By scope."""
    applications: dict[str, "AnalysedRun"] = field(default_factory=dict)
    """Of a mixed point, which has no sums of its own."""


_ANALYSED_RUN = TypeAdapter(AnalysedRun)


def analyse_run(folder: Path, paths: AttemptPaths) -> AnalysedRun:
    name = f"run-{paths.run}-{paths.attempt}"
    key = fingerprint(folder, paths)
    return cached(folder, name, key, _ANALYSED_RUN, lambda: _analysed_site(StoredAttempt(folder, paths)))


def _analysed_site(site: StoredAttempt) -> AnalysedRun:
    cores = SharedCores(site)
    use = cores.added_up(pool_use(site))
    runs = {name: _analysed(attempt, use) for name, attempt in site.applications.items()}
    whole = site_verdict(site, cores, {name: run.facts.verdict for name, run in runs.items()})

    def judged(run: AnalysedRun, verdict: Verdict) -> AnalysedRun:
        reasons = [problem.reason for problem in verdict.problems]
        listed = {"valid": not reasons, "problems": reasons, "stopped_early": verdict.stopped_early}
        listed_run = run.facts.listed.model_copy(update=listed)
        return replace(run, facts=replace(run.facts, verdict=verdict, listed=listed_run))

    first = judged(next(iter(runs.values())), whole)
    own = {name: judged(runs[name], verdict) for name, verdict in whole.applications.items()}
    algorithms = sorted({name for run in runs.values() for name in run.facts.congestion_control})
    return (
        AnalysedRun(replace(first.facts, congestion_control=algorithms), RunSum(), {}, own) if own else first
    )


def _analysed(attempt: StoredAttempt, use: dict[str, PoolUse]) -> AnalysedRun:
    metrics, foreign = RunMetrics(attempt), ForeignLoad(attempt)
    run, scraped = attempt.manifest.run, pool_metrics(attempt)
    crashed = {failure.instance for failure in attempt.manifest.backend_failures}
    failures = attempt.manifest.backend_failures + [
        failure for failure in metrics.silence.hung_instances() if failure.instance not in crashed
    ]
    objective, horizon = attempt.objective, drift_horizon(run, attempt.assignment.trace)
    drift = find_drift(metrics, float(attempt.bounds_ms.min()), horizon)
    drifted = drift is not None and drift.kind == "rising"
    evaluation = Evaluation(metrics.scopes[WHOLE], objective, metrics.parts("group"), bool(failures), drifted)
    has_tasks = evaluation.scope.has_tasks
    median, tail = _shares_of_deadline(attempt, metrics)
    verdict = Verdict(
        run=attempt.paths.run,
        attempt=attempt.paths.attempt,
        point=run.point.index,
        outcome="completed",
        problems=find_problems(
            attempt, metrics, foreign, backend_failed=bool(failures), missed=evaluation.met is False
        ),
        tallies={name: t for name, t in evaluation.scope.tallies.items() if CRITERIA[name].users == "task"}
        | evaluation.counts.tallies,
        groups=evaluation.counts.groups,
        end=evaluation.counts.end,
        drift=drift,
        has_tasks=has_tasks,
        deadline_median=median,
        deadline_percentile=tail,
        rich_median_ms=evaluation.time_ms(50) if has_tasks else None,
        rich_percentile_ms=evaluation.time_ms() if has_tasks else None,
        backend_failed=bool(failures),
        utilization=utilization(attempt, metrics.scopes, use, scraped),
        length=run.length if run.length and attempt.coverage < 1 else "full",
        coverage=attempt.coverage,
        users_before_onset=metrics.overload.users_before_onset(),
        answer_rate=metrics.overload.answer_rate()
        if evaluation.scope.has_streams and not has_tasks
        else None,
    )
    sums = RunSum(
        scopes=dict(metrics.scopes),
        left_out=metrics.left_out,
        shards=sum(metrics.shards.values(), ShardSum()),
        resources={pool: used.levels for pool, used in use.items()},
        backend_metrics={pool: own.levels for pool, own in scraped.items()},
        over_users=over_users(attempt, metrics.counts),
        user_seconds=float(np.nansum(attempt.stays["secondsInWindow"])),
        window_seconds=attempt.window_seconds,
        run_seconds=attempt.run_seconds,
    )
    clustered = clustered_metrics()
    blocks = {
        scope: [cluster_of(verdict.run, number, clustered, block) for number, block in enumerate(of_scope, 1)]
        for scope, of_scope in metrics.blocks.items()
    }
    failed, reports = {failure.instance for failure in failures}, attempt.reports.values()
    affected = [place for place, seat in enumerate(attempt.assignment.seats) if seat.instance in failed]
    facts = RunFacts(
        verdict=verdict,
        listed=PointRun.of(
            run,
            verdict.problems,
            counted=True,
            window=attempt.window_edges if attempt.window else None,
            length=verdict.length if run.steady else None,
            stopped_early=verdict.stopped_early,
            drift=drift,
            objective_rtt_ms=evaluation.time_ms(),
            tallies={name: tally for name, tally in verdict.tallies.items() if tally.total},
        ),
        overlapped=attempt.window is not None and attempt.window.basis == "overlap",
        backend_failures=failures,
        failed_scopes=sorted(
            {f"{k}/{part.of(seat)}" for k, part in attempt.parts.items() for seat in affected}
        ),
        synthetic=attempt.assignment.trace.synthetic,
        against=run.scored_against,
        emulator=_emulator_health(attempt, metrics, foreign),
        congestion_control=sorted({r.congestion_control for r in reports if r.congestion_control}),
        probes=worst_probes([probe for report in reports for probe in report.probes]),
        instances=attempt.assignment.instances,
        scrapes=[each for report in reports for each in report.scrapes],
        observed={pool: own.summed(*attempt.window_edges) for pool, own in histories(attempt).items()},
    )
    return AnalysedRun(facts, sums, blocks)


_BOUNDS = {
    "stream.latencyMs": "deadlineMs",
    "generation.firstTokenMs": "firstTokenBoundMs",
    "generation.betweenTokensMs": "betweenTokensBoundMs",
    "generation.replyMs": "replyBoundMs",
}


def _shares_of_deadline(attempt: StoredAttempt, metrics: RunMetrics) -> tuple[float | None, float | None]:
    """The median and the percentile of streams and of replies in parts, for the group that fared worst."""
    percentile = attempt.objective.percentile
    seat_of = {seat.group: place for place, seat in enumerate(attempt.assignment.seats)}
    streams = [
        (latency, bound)
        for name, group in metrics.parts("group").items()
        for path, column in _BOUNDS.items()
        if (latency := group.distribution(path)).count
        and (bound := float(attempt.user_kinds[column][seat_of[name]])) > 0
    ]
    enough = [stream for stream in streams if stream[0].count >= samples_needed(percentile)] or streams
    shares = (
        [time / deadline for time in latency.percentiles(50, percentile)] for latency, deadline in enough
    )
    worst = max(shares, key=lambda pair: pair[1], default=None)
    return (worst[0], worst[1]) if worst else (None, None)


def _emulator_health(attempt: StoredAttempt, metrics: RunMetrics, foreign: ForeignLoad) -> EmulatorHealth:
    reports, skew = attempt.reports.values(), start_skew(attempt)
    loads = [shard_load(report, metrics.shards[report.shard], attempt.window_seconds) for report in reports]
    return EmulatorHealth(
        cpu_share=highest(load.cpu_share for load in loads),
        throttled_share=highest(load.throttled_share for load in loads),
        start_skew_ms=None if skew is None else tidy(round(skew, 4) * 1000),
        interfaces=sorted({report.interface.name for report in reports if report.interface}),
        foreign_cpu_cores=foreign.cores,
        steal_share=foreign.steal_share,
        shared_nodes=foreign.shared_nodes,
    )


def highest(values: Iterable[float | None]) -> float | None:
    return max((round(value, 4) for value in values if value is not None), default=None)


def deviation(probe: LinkProbe) -> tuple[bool, float]:
    """Sorts the probe that is furthest off last."""
    return probe.as_asked is False, -1 if probe.measured is None else abs(probe.measured - (probe.asked or 0))


def worst_probes(probes: list[LinkProbe]) -> list[LinkProbe]:
    """One for each group and quantity."""
    worst: dict[tuple[str, str], LinkProbe] = {}
    for probe in probes:
        key = probe.group, probe.quantity
        worst[key] = max(worst.get(key, probe), probe, key=deviation)
    return list(worst.values())


_RISE, _COLD = 1.5, 2.0
_OF_THE_BOUND = 0.1
"""A smaller change is no matter, whatever its ratio."""
_FEWEST_FRAMES = 3


def find_drift(metrics: RunMetrics, bound_ms: float, horizon: float) -> Drift | None:
    # Pools and nodes are only sums of instances and groups.
    parts = [f"{kind}/{name}" for kind in ("instance", "group") for name in metrics.parts(kind)]
    scopes = {scope: metrics.blocks[scope] for scope in (WHOLE, *parts) if scope in metrics.blocks}
    cold, converses = None, metrics.scopes[WHOLE].has_conversations
    for number, (scope, blocks) in enumerate(scopes.items()):
        where = scope.replace("/", " ", 1) if number else None
        medians = [_median(block.round_trips(of_conversations=converses)) for block in blocks]
        first, *later = medians
        known = [median for median in later if median is not None]
        if len(known) < 2:
            continue
        # Not the first block where that is cold, or the rise after it would not show.
        start, end = min(known[0], first or known[0]), known[-1]
        nears = end + horizon * (end - start) > bound_ms
        # Where much is extrapolated, a rise that would break the bound counts however high it began.
        if _is_above(end, start, 1 if nears and horizon > 1 else _RISE, bound_ms) and end >= 0.9 * max(known):
            return Drift(kind="rising", where=where, start_ms=start, end_ms=end, nears_bound=nears)
        start = max(first or 0, 0 if number else _median(metrics.opening) or 0)
        if cold is None and _is_above(start, end, _COLD, bound_ms) and start >= max(known):
            cold = Drift(kind="coldStart", where=where, start_ms=start, end_ms=end)
    return cold


def _median(times: Distribution) -> float | None:
    return times.percentile(50) if times.count >= _FEWEST_FRAMES else None


def _is_above(high: float, low: float, factor: float, bound_ms: float) -> bool:
    return high >= factor * low and high - low > _OF_THE_BOUND * bound_ms
