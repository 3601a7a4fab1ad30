"""All that the summary needs of one completed attempt, so that its samples are read only once."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from cloudletbench.results.attempt import BackendFailure
from cloudletbench.results.criteria import samples_needed
from cloudletbench.results.figures import Cluster
from cloudletbench.results.layout import AttemptPaths
from cloudletbench.results.runs import Verdict
from cloudletbench.results.shard import LinkProbe
from cloudletbench_analysis.summary.attempts import Span, StoredAttempt
from cloudletbench_analysis.summary.cache import cached, fingerprint
from cloudletbench_analysis.summary.foreign_load import ForeignLoad
from cloudletbench_analysis.summary.judging import Judged
from cloudletbench_analysis.summary.over_users import OverUsersSum, over_users
from cloudletbench_analysis.summary.resource_use import LevelSum, pool_use
from cloudletbench_analysis.summary.scan import PARTS, WHOLE, Scan
from cloudletbench_analysis.summary.strain import strains
from cloudletbench_analysis.summary.sums import BlockSum, OutcomeSum, ScopeSum, ShardSum, Sum
from cloudletbench_analysis.summary.validity import find_problems, shard_load, start_skew


@dataclass(frozen=True)
class RunSum(Sum):
    scopes: dict[str, ScopeSum] = field(default_factory=dict)
    left_out: OutcomeSum = field(default_factory=OutcomeSum)
    shards: ShardSum = field(default_factory=ShardSum)
    resources: dict[str, dict[str, LevelSum]] = field(default_factory=dict)
    """By pool."""
    over_users: OverUsersSum = field(default_factory=OverUsersSum)
    window_seconds: float = 0.0
    run_seconds: float = 0.0
    user_seconds: float = 0.0
    """That users spent in the window."""


@dataclass(frozen=True)
class RunFacts:
    """What is kept of each run after it has been pooled."""

    verdict: Verdict
    repetition: int
    objective_ms: float | None
    window: Span | None
    backend_failures: list[BackendFailure]
    failed_scopes: list[str]
    """Those whose users a failed instance served."""
    synthetic: bool
    cpu_share: float | None
    throttled_share: float | None
    start_skew: float | None
    foreign_cores: float | None
    steal_share: float | None
    shared_nodes: list[str]
    interfaces: list[str]
    congestion_control: list[str]
    probes: list[LinkProbe]
    instances: dict[str, int]
    """Like the next, by pool."""
    backend_nodes: dict[str, list[str]]
    pools: dict[str, str]
    """By instance."""


@dataclass(frozen=True)
class Digest:
    facts: RunFacts
    sums: RunSum
    blocks: dict[str, list[Cluster]]
    """By scope."""


_DIGEST = TypeAdapter(Digest)


def digest_of(folder: Path, paths: AttemptPaths) -> Digest:
    name = f"run-{paths.run}-{paths.attempt}"
    key = fingerprint(folder, paths)
    return cached(folder, name, key, _DIGEST, lambda: _digest(StoredAttempt(folder, paths)))


def cluster_of(run: int, block: int | None, sums: BlockSum) -> Cluster:
    frames = sums.outcomes.frames()
    return Cluster(
        run=run,
        block=block,
        feedback_rich=sums.rich.spread(),
        feedback_poor=sums.poor.spread(),
        stream_latency=sums.latency.spread(),
        sent=frames.sent,
        lost=frames.lost,
    )


def _digest(attempt: StoredAttempt) -> Digest:
    scan, use, foreign = Scan(attempt), pool_use(attempt), ForeignLoad(attempt)
    run, tasks = attempt.manifest.run, attempt.tasks
    crashed = {failure.instance for failure in attempt.manifest.backend_failures}
    failures = attempt.manifest.backend_failures + [
        failure for failure in scan.silence.hung_instances() if failure.instance not in crashed
    ]
    objective, drift = attempt.assignment.objective, scan.drift()
    drifted = drift is not None and drift.kind == "rising"
    judged = Judged(scan.scopes[WHOLE], objective, scan.parts("group"), bool(failures), drifted)
    has_tasks = judged.scope.has_tasks
    median, tail = _shares_of_deadline(scan, objective.percentile)
    verdict = Verdict(
        run=attempt.paths.run,
        attempt=attempt.paths.attempt,
        point=run.point.index,
        outcome="completed",
        problems=find_problems(
            attempt, scan, foreign, backend_failed=bool(failures), missed=judged.met is False
        ),
        tallies={name: t for name, t in judged.scope.tallies.items() if name != "missed"}
        | judged.counts.tallies,
        groups=judged.counts.groups,
        end=judged.counts.end,
        drift=drift,
        has_tasks=has_tasks,
        deadline_median=median,
        deadline_percentile=tail,
        rich_median_ms=judged.time_ms(50) if has_tasks else None,
        rich_percentile_ms=judged.time_ms() if has_tasks else None,
        backend_failed=bool(failures),
        strains=strains(attempt, scan.scopes, use),
    )
    sums = RunSum(
        scopes=dict(scan.scopes),
        left_out=scan.left_out,
        shards=sum(scan.shards.values(), ShardSum()),
        resources={pool: used.levels for pool, used in use.items()},
        over_users=over_users(attempt, scan.counts),
        user_seconds=float(attempt.stays["secondsInWindow"].sum()),
        window_seconds=attempt.window.seconds if attempt.window else 0.0,
        run_seconds=float(tasks["ended"].to_numpy().max(initial=0)),
    )
    blocks = {
        scope: [cluster_of(verdict.run, number, block) for number, block in enumerate(of_scope, 1)]
        for scope, of_scope in scan.blocks.items()
    }
    return Digest(_facts(attempt, scan, foreign, verdict, failures, judged.time_ms()), sums, blocks)


def _shares_of_deadline(scan: Scan, percentile: float) -> tuple[float | None, float | None]:
    """The median and the percentile of the answered frames of streams, for the group that fared worst."""
    streams = [group.stream for group in scan.parts("group").values() if group.stream.latency.count]
    telling = [stream for stream in streams if stream.latency.count >= samples_needed(percentile)] or streams
    shares = ([time / s.deadline_ms for time in s.latency.percentiles(50, percentile)] for s in telling)
    worst = max(shares, key=lambda pair: pair[1], default=None)
    return (worst[0], worst[1]) if worst else (None, None)


def _facts(
    attempt: StoredAttempt,
    scan: Scan,
    foreign: ForeignLoad,
    verdict: Verdict,
    failures: list[BackendFailure],
    objective_ms: float | None,
) -> RunFacts:
    reports = list(attempt.reports.values())
    seconds = attempt.window.seconds if attempt.window else 0.0
    loads = [shard_load(report, scan.shards[report.shard], seconds) for report in reports]
    let_down = attempt.seats[attempt.seats["instance"].isin([failure.instance for failure in failures])]
    instances = attempt.assignment.instances
    pools = {pool: [i for i in instances if i.pool == pool] for pool in {i.pool: None for i in instances}}
    return RunFacts(
        verdict=verdict,
        repetition=attempt.manifest.run.repetition,
        objective_ms=objective_ms,
        window=attempt.window,
        backend_failures=failures,
        failed_scopes=sorted({f"{c}/{name}" for c in PARTS for name in let_down[c]}),
        synthetic=attempt.assignment.trace.synthetic,
        cpu_share=max((load.cpu_share for load in loads if load.cpu_share is not None), default=None),
        throttled_share=max(
            (x.throttled_share for x in loads if x.throttled_share is not None), default=None
        ),
        start_skew=start_skew(attempt),
        foreign_cores=foreign.cores,
        steal_share=foreign.steal_share,
        shared_nodes=foreign.shared_nodes,
        interfaces=sorted({report.interface.name for report in reports if report.interface}),
        congestion_control=sorted({r.congestion_control for r in reports if r.congestion_control}),
        probes=worst_probes([probe for report in reports for probe in report.probes]),
        instances={pool: len(members) for pool, members in pools.items()},
        backend_nodes={pool: sorted({i.node for i in members if i.node}) for pool, members in pools.items()},
        pools={instance.name: instance.pool for instance in instances},
    )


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
